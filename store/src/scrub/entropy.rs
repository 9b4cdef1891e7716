//! Tokens that a page made of random bytes. The bytes are changed so that a replay makes the stand-in of them.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};

use super::shape::is_uuid;

const KEY_BYTES: usize = 6;
const REMEMBERED_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Draws {
    /// By their first bytes.
    secrets: HashMap<[u8; KEY_BYTES], Vec<Draw>>,
    /// What pages have drawn, until there is too much of it.
    drawn: Vec<u8>,
}

struct Draw {
    real: Vec<u8>,
    stand_in: Vec<u8>,
    is_uuid: bool,
    generation: u64,
}

impl Draw {
    fn starts(&self, bytes: &[u8]) -> bool {
        // A UUID overwrites some bits of its random bytes.
        let random_bits = |at: usize| match at {
            6 if self.is_uuid => 0x0f,
            8 if self.is_uuid => 0x3f,
            _ => 0xff,
        };
        bytes.len() >= self.real.len()
            && self.real.iter().zip(bytes).enumerate().all(|(at, (real, byte))| (real ^ byte) & random_bits(at) == 0)
    }
}

impl Draws {
    pub fn note(&mut self, bytes: &[u8]) {
        if self.drawn.len() < REMEMBERED_BYTES {
            self.drawn.extend_from_slice(bytes);
        }
    }

    pub fn made(&self, token: &str) -> bool {
        let was_drawn = |bytes: &Vec<u8>| memchr::memmem::find(&self.drawn, &bytes[..KEY_BYTES]).is_some();
        readings(token).iter().flatten().any(was_drawn)
    }

    pub fn may_have_made(&self, token: &str) -> bool {
        self.drawn.len() >= REMEMBERED_BYTES || self.made(token)
    }

    pub fn add(&mut self, token: &str, stand_in: &str, generation: u64) {
        for pair in readings(token).into_iter().zip(readings(stand_in)) {
            if let (Some(real), Some(stand_in)) = pair
                && let Some(&key) = real.first_chunk()
            {
                self.secrets.entry(key).or_default().push(Draw { real, stand_in, is_uuid: is_uuid(token), generation });
            }
        }
    }

    pub fn replace(&self, bytes: &[u8], from_generation: u64) -> Option<Vec<u8>> {
        let mut replaced = None;
        for (at, key) in bytes.array_windows().enumerate().filter(|_| !self.secrets.is_empty()) {
            let mut draws = self.secrets.get(key).into_iter().flatten();
            if let Some(draw) = draws.find(|draw| draw.generation >= from_generation && draw.starts(&bytes[at..])) {
                let target = &mut replaced.get_or_insert_with(|| bytes.to_vec())[at..];
                for ((byte, real), stand_in) in target.iter_mut().zip(&draw.real).zip(&draw.stand_in) {
                    *byte ^= real ^ stand_in;
                }
            }
        }
        replaced
    }
}

/// The bytes that a token spells as hex, as hex of 32-bit words, and as base64.
fn readings(token: &str) -> [Option<Vec<u8>>; 3] {
    let bytes = hex::decode(if is_uuid(token) { token.replace('-', "") } else { token.to_owned() }).ok();
    let words = bytes.as_ref().map(|bytes| bytes.chunks(4).flat_map(|word| word.iter().rev().copied()).collect());
    let base64 = BASE64_STANDARD_NO_PAD.decode(token.trim_end_matches('=').replace('-', "+").replace('_', "/")).ok();
    [bytes, words, base64].map(|reading| reading.filter(|bytes| bytes.len() >= KEY_BYTES))
}
