//! Whether text that equals a weak password is that password, judging by where it stands.

use std::{cell::OnceCell, ops::Range};

use percent_encoding::percent_decode;

use super::{
    secret::{Reach, Secret},
    shape::{IDENTITY_FIELD, PASSWORD_FIELD},
};

/// How far back a field's name is looked for.
const CONTEXT_BYTES: usize = 160;
/// In model traffic, these hold the protocol's own words and opaque data.
const STRUCTURAL_KEYS: &str = "type role id call_id tool_use_id model object status name action button detail \
    environment effort summary media_type mime_type mimeType stop_reason finishReason previous_response_id \
    encrypted_content signature thoughtSignature";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Scripts, documents and what a page shows. A replay needs them as they were.
    Content,
    /// What people and models wrote.
    Prose,
    /// A piece of model traffic, which may begin inside a JSON string.
    ModelJson { in_string: bool },
    /// URLs, headers and data: text made of named fields.
    Fields,
    /// Like `Fields`, but sent by the page, which may have any name for a password.
    Submission,
    /// An attached agent's command. One that prepares a field may hold the password that is about to be typed.
    Script { leads_to_password: bool, sets_password: bool },
}

/// A text in its place, within event `seq`.
pub struct Site<'a> {
    text: &'a [u8],
    place: Place,
    seq: u64,
    strings: OnceCell<Vec<Range<usize>>>,
}

impl<'a> Site<'a> {
    pub fn new(text: &'a [u8], place: Place, seq: u64) -> Self {
        Self { text, place, seq, strings: OnceCell::new() }
    }

    pub fn holds(&self, secret: &Secret, at: Range<usize>) -> bool {
        let is_mention = || match &secret.reach {
            Reach::Fragment { quoted_in } => {
                // Later requests to the model repeat its call.
                let is_repeat = self.place != Place::Prose && self.seq >= quoted_in.end;
                (quoted_in.contains(&self.seq) || is_repeat) && self.is_quoted(&at)
            }
            _ => self.is_word(&at) && !self.is_in_path(&at),
        };
        match self.place {
            _ if secret.reach == Reach::Everywhere => true,
            Place::Content => false,
            Place::Prose => is_mention(),
            Place::ModelJson { in_string } => is_mention() && self.is_json_text(&at, in_string),
            Place::Script { leads_to_password, sets_password } => {
                let is_argument = |name: String| {
                    let holds_values = name == "v" || name.ends_with("value") || PASSWORD_FIELD.is_match(&name);
                    holds_values || (sets_password && !is_structural_key(name.as_bytes()))
                };
                (leads_to_password || self.seq >= secret.since)
                    && self.is_quoted(&at)
                    && self.field_name(&at).is_some_and(is_argument)
            }
            Place::Fields | Place::Submission => {
                let carries = |name: String| PASSWORD_FIELD.is_match(&name) || secret.fields.contains(&name);
                self.is_userinfo(&at) || (self.seq >= secret.since && self.field_name(&at).is_some_and(carries))
            }
        }
    }

    /// Whether a field that is not named like a password could be how the page sends one.
    pub fn could_submit(&self, at: &Range<usize>) -> bool {
        self.field_name(at).is_some_and(|name| !IDENTITY_FIELD.is_match(&name))
    }

    /// The name, in lower case, of the field of which this is the whole value. It suits forms, JSON, multipart, XML and
    /// plain commands alike, by taking the last word before the value.
    pub fn field_name(&self, at: &Range<usize>) -> Option<String> {
        let before = unescape(&self.text[at.start.saturating_sub(CONTEXT_BYTES)..at.start]);
        let after = unescape(&self.text[at.end..self.text.len().min(at.end + 24)]);
        let ends_line = after.is_empty() || after.starts_with(['\r', '\n']);
        let starts_value = before.is_empty()
            || before.ends_with(['"', '\'', '>', '\n'])
            || before.trim_end().ends_with(['=', ':', ',', '['])
            || (before.ends_with(' ') && ends_line);
        let ends_value = ends_line || after.starts_with(['&', '"', '\'', '<', ',', '}', ']', ')', ';', '#']);
        let is_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
        let name = before.rsplit(|c| !is_name(c)).find(|word| !word.is_empty()).unwrap_or_default();
        (starts_value && ends_value && !after.starts_with("\":")).then(|| name.to_lowercase())
    }

    fn is_word(&self, at: &Range<usize>) -> bool {
        let (before, word, after) = (&self.text[..at.start], &self.text[at.clone()], &self.text[at.end..]);
        let joins = |a: Option<&u8>, b: Option<&u8>| {
            a.zip(b).is_some_and(|(a, b)| [a, b].map(u8::is_ascii_alphanumeric) == [true; 2])
        };
        let follows_escape =
            matches!(before, [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _]);
        let ends_escape = matches!(self.place, Place::ModelJson { .. })
            && before.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
        (follows_escape || !joins(before.last(), word.first())) && !joins(word.last(), after.first()) && !ends_escape
    }

    /// As in `/admin/` and `http://host/admin`, but not in `admin/admin`. To replace it would give the password away.
    fn is_in_path(&self, at: &Range<usize>) -> bool {
        let before = &self.text[at.start.saturating_sub(CONTEXT_BYTES)..at.start];
        let word = before.rsplit(|byte| b" \t\r\n\"'`(".contains(byte)).next().unwrap_or_default();
        let is_path = word.starts_with(b"/") || memchr::memmem::find(word, b"://").is_some();
        is_path && word.ends_with(b"/") && word != b"/" || word == b"/" && self.text[at.end..].starts_with(b"/")
    }

    /// In quotes, or as the argument that ends a command such as `type a`.
    fn is_quoted(&self, at: &Range<usize>) -> bool {
        let close = self.text[at.end..].iter().find(|byte| **byte != b'\\');
        match (&self.text[..at.start], &self.text[at.end..]) {
            ([.., open @ (b'"' | b'\'' | b'`')], _) if Some(open) == close => true,
            ([.., b' ' | b'+'], [] | [b'"', ..]) => true,
            _ => false,
        }
    }

    fn is_userinfo(&self, at: &Range<usize>) -> bool {
        let before = &self.text[at.start.saturating_sub(CONTEXT_BYTES)..at.start];
        let slash = memchr::memrchr(b'/', before);
        self.text[at.end..].starts_with(b"@")
            && before.ends_with(b":")
            && slash.is_some_and(|slash| before[..slash].ends_with(b":/"))
    }

    /// Within a string that is neither a key nor part of the protocol.
    fn is_json_text(&self, at: &Range<usize>, in_string: bool) -> bool {
        let strings = self.strings.get_or_init(|| json_strings(self.text, in_string).0);
        let index = strings.partition_point(|string| string.end < at.end);
        let Some(string) = strings.get(index).filter(|string| string.start <= at.start) else { return false };
        let is_key = |string: &Range<usize>| {
            self.text.get(string.end + 1..).is_some_and(|after| after.trim_ascii_start().starts_with(b":"))
        };
        let is_structural = index.checked_sub(1).map(|index| &strings[index]).is_some_and(|key| {
            self.text[key.end + 1..string.start - 1].trim_ascii() == b":" && is_structural_key(&self.text[key.clone()])
        });
        // A tool call's arguments are JSON within a string.
        let is_nested_key = self.text[at.end..].starts_with(b"\\\":")
            && matches!(self.text[..at.start], [.., b'{' | b',', b'\\', b'"'] | [.., b',', b' ', b'\\', b'"']);
        !is_key(string) && !is_structural && !is_nested_key
    }
}

pub fn is_structural_key(key: &[u8]) -> bool {
    STRUCTURAL_KEYS.split(' ').any(|name| name.as_bytes() == key)
}

/// What lies between the quotes of each string in a piece of JSON, and whether the piece ends inside one.
pub fn json_strings(json: &[u8], in_string: bool) -> (Vec<Range<usize>>, bool) {
    let (mut strings, mut open, mut escaped) = (Vec::new(), in_string.then_some(0), None);
    for at in memchr::memchr2_iter(b'"', b'\\', json) {
        match open {
            _ if escaped == Some(at) => {}
            _ if json[at] == b'\\' => escaped = Some(at + 1),
            Some(start) => {
                strings.push(start..at);
                open = None;
            }
            None => open = Some(at + 1),
        }
    }
    strings.extend(open.map(|start| start..json.len()));
    (strings, open.is_some())
}

/// Enough unescaping to see the punctuation around a value.
fn unescape(text: &[u8]) -> String {
    let once: Vec<u8> = percent_decode(text).collect();
    percent_decode(&once).decode_utf8_lossy().replace("\\n", "\n").replace("\\r", "\r").replace('\\', "")
}
