//! Secrets within a longer text that is in base64, such as a whole login that a page passed through `btoa`.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use percent_encoding::percent_decode;
use regex::bytes::Regex;

/// A longer stretch is a file, which starts where the stretch does.
const MAX_UNALIGNED_DIGITS: usize = 4096;

static STRETCH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(?:[A-Za-z0-9+/_-]|%2[BbFf]|\\/){16,}").expect("it is valid"));

/// Applies `replace`, which keeps lengths, to what each stretch of base64 in `text` decodes to.
pub fn replace_within(text: &[u8], replace: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let (mut result, mut copied) = (Vec::new(), 0);
    for stretch in STRETCH.find_iter(text) {
        let spelled = stretch.as_bytes();
        let digits: Vec<u8> = percent_decode(spelled).filter(|byte| *byte != b'\\').collect();
        // The stretch may begin with something else, such as a path.
        let starts = if digits.len() > MAX_UNALIGNED_DIGITS { 0..1 } else { 0..4 };
        let Some((start, new)) = starts.into_iter().find_map(|at| Some((at, recode(&digits[at..], &replace)?))) else {
            continue;
        };
        let style = Style {
            url_safe: digits.contains(&b'-') || digits.contains(&b'_'),
            percent: spelled.contains(&b'%') || text[stretch.end()..].starts_with(b"%3"),
        };
        result.extend_from_slice(&text[copied..stretch.start()]);
        let mut rest = spelled;
        for (at, &digit) in digits.iter().enumerate() {
            let len = match rest[0] {
                b'%' => 3,
                b'\\' => 2,
                _ => 1,
            };
            let old = rest.split_off(..len).unwrap_or_default();
            match at.checked_sub(start).and_then(|at| new.get(at)).filter(|new| **new != standard(digit)) {
                Some(new) => result.extend_from_slice(style.spell(new)),
                None => result.extend_from_slice(old),
            }
        }
        copied = stretch.end();
    }
    (copied > 0).then(|| [&result, &text[copied..]].concat())
}

/// The digits that stand for `secret` whatever surrounds it, for each of its three places in a group of bytes.
pub fn cores(secret: &str) -> impl Iterator<Item = String> {
    (0..3)
        .filter_map(move |skip| secret.as_bytes().get(skip..))
        .map(|rest| BASE64_STANDARD_NO_PAD.encode(&rest[..rest.len() - rest.len() % 3]))
}

fn recode(digits: &[u8], replace: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let mut padded: Vec<u8> = digits.iter().copied().map(standard).collect();
    padded.resize(digits.len().next_multiple_of(4), b'A');
    let mut decoded = BASE64_STANDARD_NO_PAD.decode(padded).ok()?;
    let len = digits.len() * 3 / 4;
    let replaced = replace(&decoded[..len])?;
    decoded[..len].copy_from_slice(&replaced);
    Some(BASE64_STANDARD_NO_PAD.encode(decoded).into_bytes())
}

fn standard(digit: u8) -> u8 {
    match digit {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    }
}

struct Style {
    url_safe: bool,
    percent: bool,
}

impl Style {
    fn spell<'a>(&self, digit: &'a u8) -> &'a [u8] {
        match digit {
            b'+' if self.url_safe => b"-",
            b'/' if self.url_safe => b"_",
            b'+' if self.percent => b"%2B",
            b'/' if self.percent => b"%2F",
            other => std::slice::from_ref(other),
        }
    }
}
