//! Reads text through layers of escaping, and writes a character with the escapes that another had.

#[derive(Clone, Copy)]
pub enum Layer {
    Percent,
    /// Percent-encoding with `+` for a space.
    Form,
    Json,
    Html,
}

use Layer::{Form, Html, Json, Percent};

/// The layers of escaping that are looked through, each from the inside out.
pub const CODINGS: &[&[Layer]] = &[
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
/// The bytes that can start an escape.
pub const ESCAPES: &[u8] = b"%+\\&";

/// A decoded byte, or the bytes of a decoded character.
#[derive(Clone, Copy)]
pub enum Unit {
    Byte([u8; 1]),
    Char([u8; 4], usize),
}

impl Unit {
    fn of(character: char) -> Self {
        let mut bytes = [0; 4];
        let len = character.encode_utf8(&mut bytes).len();
        Self::Char(bytes, len)
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Byte(byte) => byte,
            Self::Char(bytes, len) => &bytes[..*len],
        }
    }
}

/// Decodes what stands at `at`, and says where it ends. What is no valid escape stands for itself.
pub fn read(coding: &[Layer], text: &[u8], at: usize) -> Option<(Unit, usize)> {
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
pub fn respell(spelled: &[u8], real: char, stand_in: char) -> Option<String> {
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
