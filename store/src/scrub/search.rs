//! Finds secrets however they are escaped, and spells their stand-ins the same way.

use std::ops::Range;

use super::secret::Secret;

#[derive(Clone, Copy)]
enum Layer {
    Percent,
    /// Percent-encoding with `+` for a space.
    Form,
    Json,
    Html,
}

use Layer::{Form, Html, Json, Percent};

/// The layers of escaping that are looked through, each from the inside out.
const CODINGS: &[&[Layer]] = &[
    &[Percent],
    &[Form],
    &[Json],
    &[Html],
    &[Json, Json],
    &[Json, Json, Json],
    &[Json, Percent],
    &[Json, Form],
    &[Json, Html],
    &[Percent, Json],
    &[Form, Json],
    &[Percent, Percent],
    &[Form, Percent],
];
const ESCAPES: &[u8] = b"%+\\&";

pub struct Match {
    pub range: Range<usize>,
    /// An index into [`Secrets::all`].
    pub secret: usize,
    coding: &'static [Layer],
}

/// A set of secrets. Searching takes about as long for thousands as for one.
pub struct Secrets {
    /// Sorted by text, so that those with a common start are neighbours.
    sorted: Vec<Secret>,
    /// For each pair of bytes, whether some secret can start with it.
    starts: Vec<bool>,
}

impl Default for Secrets {
    fn default() -> Self {
        Self { sorted: Vec::new(), starts: vec![false; 1 << 16] }
    }
}

impl Secrets {
    pub fn all(&self) -> &[Secret] {
        &self.sorted
    }

    pub fn at_mut(&mut self, index: usize) -> &mut Secret {
        &mut self.sorted[index]
    }

    pub fn position(&self, text: &str) -> Result<usize, usize> {
        self.sorted.binary_search_by(|secret| secret.text.as_str().cmp(text))
    }

    pub fn get(&self, text: &str) -> Option<&Secret> {
        self.position(text).ok().map(|index| &self.sorted[index])
    }

    /// Replaces the one with the same text.
    pub fn insert(&mut self, secret: Secret) {
        let Some((&first, rest)) = secret.text.as_bytes().split_first() else { return };
        // Nothing escapes letters or digits.
        let escapes = |byte: u8| if byte.is_ascii_alphanumeric() { &[] } else { ESCAPES };
        let row = |byte: u8| usize::from(byte) << 8..(usize::from(byte) + 1) << 8;
        escapes(first).iter().for_each(|escape| self.starts[row(*escape)].fill(true));
        let seconds = &mut self.starts[row(first)];
        match rest.first() {
            Some(&second) => {
                escapes(second).iter().chain(&[second]).for_each(|byte| seconds[usize::from(*byte)] = true)
            }
            None => seconds.fill(true),
        }
        match self.position(&secret.text) {
            Ok(index) => self.sorted[index] = secret,
            Err(index) => self.sorted.insert(index, secret),
        }
    }

    /// The matches that `accept` agrees to, from the left, with the longest winning where they overlap.
    pub fn find(&self, text: &[u8], accept: impl Fn(&Secret, Range<usize>) -> bool) -> Vec<Match> {
        let (mut matches, mut at, starts) = (Vec::new(), 0, self.starts.as_slice());
        while at < text.len() && !self.sorted.is_empty() {
            let second = if at + 1 < text.len() { text[at + 1] } else { 0 };
            let mut longest = None;
            if starts[(text[at] as usize) << 8 | second as usize] {
                let read_to = self.follow(text, at, &[], &accept, &mut longest);
                if text[at..read_to].iter().any(|byte| ESCAPES.contains(byte)) {
                    for coding in CODINGS {
                        self.follow(text, at, coding, &accept, &mut longest);
                    }
                }
            }
            at = longest.as_ref().map_or(at + 1, |found| found.range.end);
            matches.extend(longest);
        }
        matches
    }

    /// Reads from `start` for as long as some secret begins that way. Returns where it stopped.
    fn follow(
        &self,
        text: &[u8],
        start: usize,
        coding: &'static [Layer],
        accept: &impl Fn(&Secret, Range<usize>) -> bool,
        longest: &mut Option<Match>,
    ) -> usize {
        let (mut candidates, mut depth, mut at) = (0..self.sorted.len(), 0, start);
        while let Some((unit, end)) = read(coding, text, at) {
            at = end;
            for &byte in unit.bytes() {
                let among = &self.sorted[candidates.clone()];
                let below = among.partition_point(|secret| secret.text.as_bytes().get(depth) < Some(&byte));
                let up_to = among.partition_point(|secret| secret.text.as_bytes().get(depth) <= Some(&byte));
                (candidates, depth) = (candidates.start + below..candidates.start + up_to, depth + 1);
            }
            let Some(shortest) = self.sorted[candidates.clone()].first() else { break };
            if shortest.text.len() == depth
                && longest.as_ref().is_none_or(|found| found.range.end < at)
                && accept(shortest, start..at)
            {
                *longest = Some(Match { range: start..at, secret: candidates.start, coding });
            }
        }
        at
    }

    /// The result has the length of `text`, so that lengths declared around a secret stay true.
    pub fn replace(&self, text: &[u8], matches: &[Match]) -> Vec<u8> {
        let mut replaced = text.to_vec();
        for found in matches {
            let (secret, mut at) = (&self.sorted[found.secret], found.range.start);
            for (real, stand_in) in secret.text.chars().zip(secret.stand_in.chars()) {
                let (start, mut len) = (at, 0);
                while len < real.len_utf8()
                    && let Some((unit, end)) = read(found.coding, text, at)
                {
                    (len, at) = (len + unit.bytes().len(), end);
                }
                if let Some(spelled) = respell(&text[start..at], real, stand_in).filter(|new| new.len() == at - start) {
                    replaced[start..at].copy_from_slice(spelled.as_bytes());
                }
            }
        }
        replaced
    }
}

/// A decoded byte, or the bytes of a decoded character.
#[derive(Clone, Copy)]
enum Unit {
    Byte([u8; 1]),
    Char([u8; 4], usize),
}

impl Unit {
    fn of(character: char) -> Self {
        let mut bytes = [0; 4];
        let len = character.encode_utf8(&mut bytes).len();
        Self::Char(bytes, len)
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::Byte(byte) => byte,
            Self::Char(bytes, len) => &bytes[..*len],
        }
    }
}

/// Decodes what stands at `at`, and says where it ends. What is no valid escape stands for itself.
fn read(coding: &[Layer], text: &[u8], at: usize) -> Option<(Unit, usize)> {
    let Some((layer, outer)) = coding.split_first() else { return Some((Unit::Byte([*text.get(at)?]), at + 1)) };
    let (unit, after) = read(outer, text, at)?;
    let mut rest = Cursor { coding: outer, text, at: after };
    let unescaped = match (layer, unit.bytes()) {
        (Form, b"+") => Some(Unit::of(' ')),
        (Percent | Form, b"%") => rest.hex(2).map(|byte| Unit::Byte([byte as u8])),
        (Json, b"\\") => rest.json_escape().map(Unit::of),
        (Html, b"&") => rest.entity().map(Unit::of),
        _ => None,
    };
    Some(unescaped.map_or((unit, after), |unit| (unit, rest.at)))
}

struct Cursor<'a> {
    coding: &'a [Layer],
    text: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    fn next(&mut self) -> Option<char> {
        let (unit, end) = read(self.coding, self.text, self.at)?;
        self.at = end;
        Some(char::from(unit.bytes()[0]))
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        (0..digits).try_fold(0, |value, _| Some(value << 4 | self.next()?.to_digit(16)?))
    }

    fn json_escape(&mut self) -> Option<char> {
        match self.next()? {
            'u' => {
                let first = self.hex(4)?;
                char::from_u32(first).or_else(|| {
                    let second = ((self.next()?, self.next()?) == ('\\', 'u')).then(|| self.hex(4))??;
                    char::decode_utf16([first as u16, second as u16]).next()?.ok()
                })
            }
            other => matches!(other, '"' | '\'' | '\\' | '/').then_some(other),
        }
    }

    fn entity(&mut self) -> Option<char> {
        let name: String = std::iter::from_fn(|| self.next()).take(9).take_while(|c| *c != ';').collect();
        match name.as_str() {
            "amp" => Some('&'),
            "quot" => Some('"'),
            "apos" => Some('\''),
            "lt" => Some('<'),
            "gt" => Some('>'),
            _ => char::from_u32(match name.strip_prefix("#x") {
                Some(hex) => u32::from_str_radix(hex, 16).ok()?,
                None => name.strip_prefix('#')?.parse().ok()?,
            }),
        }
    }
}

/// Spells `stand_in` in the way that `spelled` spells `real`.
fn respell(spelled: &[u8], real: char, stand_in: char) -> Option<String> {
    let spelled = str::from_utf8(spelled).ok().filter(|_| real != stand_in)?;
    if spelled.chars().eq([real]) {
        return Some(stand_in.to_string());
    }
    // Every escape is one or more groups of the same lead-in and then digits.
    let groups = |values: Vec<u32>, digits: usize| {
        let lead_in = spelled.get(..(spelled.len() / values.len()).checked_sub(digits)?)?;
        // Percent-encoders write capitals and JSON encoders do not.
        let group = |value: &u32| match digits {
            2 => format!("{lead_in}{value:02X}"),
            _ => format!("{lead_in}{value:04x}"),
        };
        Some(values.iter().map(group).collect())
    };
    if spelled.ends_with(';') {
        Some(format!("&#{:0width$};", u32::from(stand_in), width = spelled.len() - 3))
    } else if spelled.contains('u') {
        groups(stand_in.encode_utf16(&mut [0; 2]).iter().map(|unit| u32::from(*unit)).collect(), 4)
    } else {
        groups(stand_in.to_string().bytes().map(u32::from).collect(), 2)
    }
}
