//! The named values in a body, a query or headers.

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;

use super::{
    cookies,
    shape::{CREDENTIAL_HEADER, CREDENTIAL_PARAMETER, MULTIPART_FIELD, SCRIPT_TOKEN},
};
use crate::event::Headers;

/// Larger bodies are data, not sign-ins.
const MAX_BODY_BYTES: usize = 1 << 20;

/// Every string in JSON, with the key nearest to it, or else the fields of a form, multipart or not.
pub fn of_body(body: &[u8]) -> Vec<(String, String)> {
    let mut fields = Vec::new();
    if body.len() <= MAX_BODY_BYTES {
        // Socket.IO puts a number before its JSON.
        let json = &body[body.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
        match serde_json::from_slice(json) {
            Ok(value) => collect("", value, &mut fields),
            Err(_) if body.starts_with(b"--") => fields = pairs(&MULTIPART_FIELD, &String::from_utf8_lossy(body)),
            Err(_) => fields.extend(url::form_urlencoded::parse(body).into_owned()),
        }
    }
    fields
}

/// The fields of its query and its fragment.
pub fn of_url(url: &str) -> Vec<(String, String)> {
    url.split(['?', '#']).skip(1).flat_map(|part| url::form_urlencoded::parse(part.as_bytes()).into_owned()).collect()
}

/// A request's cookies, and those of its headers that are not credentials by their name alone.
pub fn of_headers(headers: &Headers) -> Vec<(String, String)> {
    let mut fields = Vec::new();
    for (name, value) in headers.iter().filter(|(name, _)| !CREDENTIAL_HEADER.is_match(name)) {
        let cookies = cookies::of_header(name, value);
        if name.eq_ignore_ascii_case("sec-websocket-protocol") {
            // Real protocols have names such as `graphql-ws` or `v1.kernel.example.org`.
            let may_be_token =
                |offered: &&str| offered.contains(|c: char| c.is_ascii_digit()) && !offered.contains('.');
            fields.extend(value.split(", ").filter(may_be_token).map(|token| ("token".into(), token.into())));
        } else if cookies.is_empty() {
            fields.push((name.clone(), value.clone()));
        }
        for cookie in cookies {
            collect(cookie.name, percent_decode_str(cookie.value).decode_utf8_lossy().into(), &mut fields);
        }
    }
    fields
}

/// The `headers` among a command's parameters.
pub fn headers_in(parameters: &Value) -> Headers {
    let headers = parameters["headers"].as_object().into_iter().flatten();
    headers.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect()
}

/// The strings that a script gives under names which suggest a token.
pub fn of_script(script: &str) -> Vec<(String, String)> {
    pairs(&SCRIPT_TOKEN, script)
}

/// The parameters of a credential such as `token="…", nonce="…"`.
pub fn of_credential(credential: &str) -> Vec<(String, String)> {
    pairs(&CREDENTIAL_PARAMETER, credential)
}

fn pairs(pattern: &Regex, text: &str) -> Vec<(String, String)> {
    pattern.captures_iter(text).map(|found| (found[1].to_owned(), found[2].to_owned())).collect()
}

pub fn collect(name: &str, value: Value, fields: &mut Vec<(String, String)>) {
    match value {
        Value::Object(object) => object.into_iter().for_each(|(name, value)| collect(&name, value, fields)),
        Value::Array(items) => items.into_iter().for_each(|item| collect(name, item, fields)),
        Value::String(text) => match text.starts_with(['{', '[', '"']).then(|| serde_json::from_str(&text)) {
            Some(Ok(nested)) => collect(name, nested, fields),
            _ => fields.push((name.to_owned(), text)),
        },
        _ => {}
    }
}
