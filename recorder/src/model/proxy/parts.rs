//! Cuts a body so that what the next one repeats, wherever it stands, need not be logged again.

use std::{collections::HashMap, ops::Range};

use base64::{
    Engine,
    prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};
use bytes::Bytes;
use reenact_store::{Blob, Frame, Hash, event::BodyPart};

/// How PNG, JPEG, GIF, WebP and PDF files begin in base64. Google's SDK uses the alphabet for URLs.
const FILE_STARTS: [&str; 6] = ["iVBORw0KGgo", "/9j/", "_9j_", "R0lGOD", "UklGR", "JVBERi"];
/// The rest of a body with more is one part. The log takes only so many.
const MAX_PARTS: usize = 1 << 20;

#[derive(Default)]
pub struct Cutter {
    /// Those of the last body by the hash of their base64, so that a resent picture is not decoded again.
    files: HashMap<Hash, BodyPart>,
}

impl Cutter {
    /// Cuts after each line of a string, after each object or list, and around each file. No secret spans such a place.
    pub fn cut(&mut self, body: &Bytes) -> Vec<BodyPart> {
        let Ok(text) = str::from_utf8(body) else { return vec![BodyPart::File(Blob::new(body.clone()))] };
        let known = std::mem::take(&mut self.files);
        let (mut parts, mut start, mut in_string, mut escaped) = (Vec::new(), 0, false, None);
        for at in memchr::memchr3_iter(b'"', b'\\', b',', body) {
            let mut file = None;
            let end = match body[at] {
                _ if escaped == Some(at) => continue,
                b'\\' => {
                    escaped = Some(at + 1);
                    text[at + 1..].starts_with('n').then_some(at + 2)
                }
                b',' if !in_string => text[..at].ends_with(['}', ']']).then_some(at + 1),
                byte => {
                    in_string ^= byte == b'"';
                    if in_string && (byte == b'"' || text[..at].ends_with(";base64")) {
                        file = self.file(&text[at + 1..], &known);
                    }
                    file.is_some().then_some(at + 1)
                }
            };
            let Some(end) = end.filter(|_| parts.len() < MAX_PARTS) else { continue };
            parts.push(BodyPart::Text(text[start..end].to_owned()));
            start = end + file.as_ref().map_or(0, |(_, len)| *len);
            parts.extend(file.map(|(part, _)| part));
        }
        parts.extend((start < text.len()).then(|| BodyPart::Text(text[start..].to_owned())));
        parts
    }

    /// The file that the rest of a string spells, and the length of that.
    fn file(&mut self, rest: &str, known: &HashMap<Hash, BodyPart>) -> Option<(BodyPart, usize)> {
        FILE_STARTS.iter().find(|start| rest.starts_with(**start))?;
        let spelled = &rest[..memchr::memchr(b'"', rest.as_bytes())?];
        let decode = || {
            let digits = spelled.trim_end_matches('=');
            let bytes = BASE64_STANDARD_NO_PAD.decode(digits).or_else(|_| BASE64_URL_SAFE_NO_PAD.decode(digits));
            let bytes = Bytes::from(bytes.ok()?);
            Some(
                Frame::from_png(bytes.clone(), None).map_or_else(|_| BodyPart::File(Blob::new(bytes)), BodyPart::Image),
            )
        };
        let hash = Hash::of(spelled.as_bytes());
        let part = known.get(&hash).cloned().or_else(decode)?;
        self.files.insert(hash, part.clone());
        Some((part, spelled.len()))
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Content<'a> {
    Text(&'a str),
    File(Hash),
    Earlier(&'a Range<u32>),
}

fn content(part: &BodyPart) -> Content<'_> {
    match part {
        BodyPart::Text(text) => Content::Text(text),
        BodyPart::Image(frame) => Content::File(frame.png_hash),
        BodyPart::File(blob) => Content::File(blob.hash),
        BodyPart::Earlier(range) => Content::Earlier(range),
    }
}

/// `parts`, with references in place of those that `previous` has.
pub fn after(parts: &[BodyPart], previous: &[BodyPart]) -> Vec<BodyPart> {
    let places: HashMap<_, _> =
        (0..previous.len() as u32).zip(previous).rev().map(|(at, part)| (content(part), at)).collect();
    let mut logged = Vec::new();
    for part in parts {
        let is_at = |at: u32| previous.get(at as usize).is_some_and(|earlier| content(earlier) == content(part));
        match logged.last_mut() {
            Some(BodyPart::Earlier(range)) if is_at(range.end) => range.end += 1,
            _ => logged
                .push(places.get(&content(part)).map_or_else(|| part.clone(), |&at| BodyPart::Earlier(at..at + 1))),
        }
    }
    logged
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use reenact_store::event::ModelRequest;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_is_rebuilt_from_its_parts(bodies in prop::array::uniform2(r#"(\\n|\\|"|\},|,|é|n|;base64,){0,40}"#)) {
            let [previous, now] = bodies.clone().map(|body| Cutter::default().cut(&body.into()));
            let (provider, model, url, headers) = Default::default();
            let request = ModelRequest { provider, model, url, headers, attempt: 1, kept_parts: 0, parts: after(&now, &previous) };
            let whole = request.whole_body(&previous.iter().collect::<Vec<_>>()).unwrap();
            let text = whole.into_iter().map(|part| if let BodyPart::Text(text) = part { text.as_str() } else { "?" });
            prop_assert_eq!(&text.collect::<String>(), &bodies[1]);
        }
    }
}
