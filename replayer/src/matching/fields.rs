//! A request's query and body as a list of fields, free of ordering, layout and boundaries that carry no meaning.

use std::{borrow::Cow, collections::BTreeMap};

use memchr::memmem;
use percent_encoding::percent_decode;
use reenact_store::event::{Request, header};
use serde_json::value::RawValue;

/// JSON nested deeper than this is compared as it was written.
const MAX_JSON_DEPTH: usize = 32;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Field<'a> {
    pub role: Role,
    pub name: String,
    pub value: Cow<'a, [u8]>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    Query,
    Form,
    Part,
    JsonString,
    JsonLiteral,
    /// A body in no known format.
    Whole,
    /// Brackets and the headers of parts, which give the other fields their places.
    Structure,
}

/// The URL up to its query, and the query.
pub(super) fn split_url(url: &str) -> (&str, &str) {
    let url = url.split_once('#').map_or(url, |(url, _)| url);
    url.split_once('?').unwrap_or((url, ""))
}

/// The URL with its query in order of the names. Values of one name keep their order, which may matter.
pub(crate) fn with_sorted_query(url: &str) -> String {
    let (place, query) = split_url(url);
    if query.is_empty() {
        return place.to_owned();
    }
    let mut pairs: Vec<_> = query.split('&').collect();
    pairs.sort_by_key(|pair| pair.split('=').next());
    format!("{place}?{}", pairs.join("&"))
}

pub(super) fn of<'a>(request: &Request, body: &'a [u8]) -> Vec<Field<'a>> {
    let mut fields = url_encoded(Role::Query, split_url(&request.url).1.as_bytes());
    if !body.is_empty() {
        let content_type = header(&request.headers, "content-type").unwrap_or_default();
        let is = |essence: &str| content_type.split(';').next().is_some_and(|e| e.trim().eq_ignore_ascii_case(essence));
        // Beacons and older libraries send JSON under any type.
        let parsed = json(body)
            .or_else(|| is("application/x-www-form-urlencoded").then(|| url_encoded(Role::Form, body)))
            .or_else(|| is("multipart/form-data").then(|| multipart(content_type, body))?);
        fields.extend(parsed.unwrap_or_else(|| vec![field(Role::Whole, "", body)]));
    }
    fields
}

fn field<'a>(role: Role, name: &str, value: impl Into<Cow<'a, [u8]>>) -> Field<'a> {
    Field { role, name: name.to_owned(), value: value.into() }
}

/// Decodes to bytes, since a form in a legacy encoding is not UTF-8.
fn url_encoded(role: Role, text: &[u8]) -> Vec<Field<'static>> {
    let decode = |part: &[u8]| {
        let spaced: Vec<u8> = part.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
        percent_decode(&spaced).collect::<Vec<u8>>()
    };
    let pairs = text.split(|&byte| byte == b'&').filter(|pair| !pair.is_empty());
    let mut fields: Vec<_> = pairs
        .map(|pair| {
            let mut halves = pair.splitn(2, |&byte| byte == b'=').map(decode);
            let name = halves.next().unwrap_or_default().escape_ascii().to_string();
            Field { role, name, value: halves.next().unwrap_or_default().into() }
        })
        .collect();
    fields.sort_by(|a, b| a.name.cmp(&b.name));
    fields
}

fn json(body: &[u8]) -> Option<Vec<Field<'_>>> {
    let mut fields = Vec::new();
    flatten_json("", serde_json::from_slice(body).ok()?, 0, &mut fields).ok()?;
    Some(fields)
}

/// Numbers keep their digits: as floats, two long ids could come out equal.
fn flatten_json<'a>(name: &str, value: &'a RawValue, depth: usize, out: &mut Vec<Field<'a>>) -> serde_json::Result<()> {
    let text = value.get();
    match text.as_bytes()[0] {
        b'{' if depth < MAX_JSON_DEPTH => {
            out.push(field(Role::Structure, name, b"{"));
            for (key, member) in serde_json::from_str::<BTreeMap<String, &RawValue>>(text)? {
                flatten_json(&key, member, depth + 1, out)?;
            }
            out.push(field(Role::Structure, "", b"}"));
        }
        b'[' if depth < MAX_JSON_DEPTH => {
            out.push(field(Role::Structure, name, b"["));
            for item in serde_json::from_str::<Vec<&RawValue>>(text)? {
                flatten_json("", item, depth + 1, out)?;
            }
            out.push(field(Role::Structure, "", b"]"));
        }
        b'"' => out.push(field(Role::JsonString, name, serde_json::from_str::<String>(text)?.into_bytes())),
        _ => out.push(field(Role::JsonLiteral, name, text.as_bytes())),
    }
    Ok(())
}

fn multipart<'a>(content_type: &str, body: &'a [u8]) -> Option<Vec<Field<'a>>> {
    let delimiter = format!("\r\n--{}", parameter(content_type, "boundary")?);
    let mut rest = body.strip_prefix(&delimiter.as_bytes()[2..])?;
    let mut parts = Vec::new();
    while !rest.starts_with(b"--") {
        let end = memmem::find(rest, delimiter.as_bytes())?;
        let head_end = memmem::find(&rest[..end], b"\r\n\r\n")?;
        let (head, content) = (&rest[..head_end], &rest[head_end + 4..end]);
        let name = parameter(&String::from_utf8_lossy(head), "name")?.to_owned();
        parts.push([field(Role::Structure, &name, head), field(Role::Part, &name, content)]);
        rest = &rest[end + delimiter.len()..];
    }
    parts.sort_by(|[a, _], [b, _]| a.name.cmp(&b.name));
    Some(parts.into_flattened())
}

fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut parameters = header.split([';', '\r']).filter_map(|parameter| parameter.trim().split_once('='));
    parameters.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim_matches('"'))
}
