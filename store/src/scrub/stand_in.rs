//! Random look-alikes. A stand-in has its secret's length in characters and in bytes, and the same kinds of character.

use std::{collections::HashSet, ops::RangeInclusive};

use super::shape::is_uuid;

/// Symbols that URLs, forms and JSON all spell alike, so that one can take another's place in any of them.
const ESCAPED_SYMBOLS: &str = "@$#%^&+=?:;,|[]{}`";

/// Stand-ins follow from a key that never leaves memory, so they tell nothing of their secrets but the shape.
pub struct StandIns {
    key: [u8; 32],
    /// Each of these stands in for itself.
    pub kept: HashSet<String>,
}

impl StandIns {
    pub fn new(key: [u8; 32]) -> Self {
        Self { key, kept: HashSet::new() }
    }

    /// For `typed` in a field that holds `before`. The result does not depend on how the typing was split.
    pub fn password(&self, before: &str, typed: &str) -> String {
        if self.kept.contains(&format!("{before}{typed}")) {
            return typed.to_owned();
        }
        let mut hasher = blake3::Hasher::new_keyed(&self.key);
        hasher.update(before.as_bytes());
        let mut is_first = before.is_empty();
        let replace = |character: char| {
            let draw = draw(&mut hasher.finalize_xof());
            hasher.update(character.encode_utf8(&mut [0; 4]).as_bytes());
            match (character, std::mem::take(&mut is_first)) {
                ('@', _) => '$',
                ('$', _) => '@',
                ('(' | ')' | '~', _) => '!',
                // Sign-up forms accept these two more often than any other of their group.
                _ if ESCAPED_SYMBOLS.contains(character) => ['@', '$'][draw as usize % 2],
                (_, is_first) => rotate(character, is_first, false, draw),
            }
        };
        typed.chars().map(replace).collect()
    }

    /// Keeps punctuation. Hex stays hex, a UUID keeps its version, and base64 stays canonical.
    pub fn token(&self, token: &str) -> String {
        if self.kept.contains(token) {
            return token.to_owned();
        }
        let mut draws = blake3::Hasher::new_keyed(&self.key).update(b"\xff").update(token.as_bytes()).finalize_xof();
        let (uuid, digits) = (is_uuid(token), token.trim_end_matches('=').len());
        let hex = uuid || token.bytes().all(|byte| byte.is_ascii_hexdigit());
        let has_spare_bits = !hex && digits > 10 && digits % 4 > 1;
        let replace = |(at, character): (usize, char)| match at {
            14 | 19 if uuid => character,
            _ if has_spare_bits && at + 1 == digits => character,
            _ => rotate(character, at == 0, hex, draw(&mut draws)),
        };
        token.char_indices().map(replace).collect()
    }
}

fn draw(draws: &mut blake3::OutputReader) -> u32 {
    let mut bytes = [0; 4];
    draws.fill(&mut bytes);
    u32::from_le_bytes(bytes)
}

/// Another character of the same class. Under one `draw`, different characters stay different.
fn rotate(character: char, is_first: bool, hex: bool, draw: u32) -> char {
    let class: RangeInclusive<char> = match character {
        // A number must not gain a leading zero.
        '1'..='9' if is_first => '1'..='9',
        '0'..='9' => '0'..='9',
        'a'..='f' if hex => 'a'..='f',
        'A'..='F' if hex => 'A'..='F',
        'a'..='z' => 'a'..='z',
        'A'..='Z' => 'A'..='Z',
        '\0'..='\x7f' => return character,
        '\u{80}'..='\u{7ff}' if character.is_uppercase() => 'À'..='Ö',
        '\u{80}'..='\u{7ff}' => 'à'..='ö',
        '\u{800}'..='\u{ffff}' => '一'..='龥',
        _ => '😀'..='🙏',
    };
    let (first, size) = (u32::from(*class.start()), u32::from(*class.end()) - u32::from(*class.start()) + 1);
    let place = u32::from(character).abs_diff(first) + 1 + draw % (size - 1);
    char::from_u32(first + place % size).unwrap_or(character)
}
