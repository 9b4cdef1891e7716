//! The named values in a body or a query.

use serde_json::Value;

/// Larger bodies are data, not sign-ins.
const MAX_BODY_BYTES: usize = 1 << 20;

/// Every string in JSON, with the key nearest to it, or else the fields of a form.
pub fn of_body(body: &[u8]) -> Vec<(String, String)> {
    let mut fields = Vec::new();
    if body.len() <= MAX_BODY_BYTES {
        // Socket.IO puts a number before its JSON.
        let json = &body[body.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
        match serde_json::from_slice(json) {
            Ok(value) => collect("", value, &mut fields),
            Err(_) => fields.extend(url::form_urlencoded::parse(body).into_owned()),
        }
    }
    fields
}

/// The fields of its query and its fragment.
pub fn of_url(url: &str) -> Vec<(String, String)> {
    url.split(['?', '#']).skip(1).flat_map(|part| url::form_urlencoded::parse(part.as_bytes()).into_owned()).collect()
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
