//! Finds secrets however they are escaped, and spells their stand-ins the same way.

use std::ops::Range;

use super::{
    escapes::{CODINGS, ESCAPES, Layer, read, respell},
    secret::Secret,
};

pub struct Match {
    pub range: Range<usize>,
    /// An index into [`Secrets::all`].
    pub secret: usize,
    coding: &'static [Layer],
}

/// A set of secrets. Searching takes about as long for thousands as for one.
#[derive(Default)]
pub struct Secrets {
    /// Sorted by text, so that those with a common start are neighbours.
    sorted: Vec<Secret>,
    starts: Starts,
    longest: usize,
}

impl Secrets {
    pub fn all(&self) -> &[Secret] {
        &self.sorted
    }

    /// In bytes.
    pub fn longest(&self) -> usize {
        self.longest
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
        self.longest = self.longest.max(secret.text.len());
        self.starts.add(secret.text.as_bytes());
        match self.position(&secret.text) {
            Ok(index) => self.sorted[index] = secret,
            Err(index) => self.sorted.insert(index, secret),
        }
    }

    /// The matches that `accept` agrees to, from the left, with the longest winning where they overlap.
    pub fn find(&self, text: &[u8], accept: impl Fn(&Secret, Range<usize>) -> bool) -> Vec<Match> {
        let (mut matches, mut from) = (Vec::new(), 0);
        while !self.sorted.is_empty()
            && let Some(at) = self.starts.next(text, from)
        {
            let mut longest = None;
            let read_to = self.follow(text, at, &[], &accept, &mut longest);
            if text[at..read_to].iter().any(|byte| ESCAPES.contains(byte)) {
                for coding in CODINGS {
                    self.follow(text, at, coding, &accept, &mut longest);
                }
            }
            from = longest.as_ref().map_or(at + 1, |found| found.range.end);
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

/// Rules out most places in a text with two look-ups.
struct Starts {
    /// By a hash of the first four bytes, for secrets that start with letters and digits, which nothing escapes.
    plain: Vec<bool>,
    /// By the first two bytes as they may be spelled, for the others.
    pairs: Vec<bool>,
}

impl Default for Starts {
    fn default() -> Self {
        Self { plain: vec![false; 1 << 16], pairs: vec![false; 1 << 16] }
    }
}

impl Starts {
    fn add(&mut self, secret: &[u8]) {
        if let Some(start) = secret.first_chunk().filter(|start| start.iter().all(u8::is_ascii_alphanumeric)) {
            self.plain[Self::slot(u32::from_le_bytes(*start))] = true;
        } else if let Some((&first, rest)) = secret.split_first() {
            let escapes = |byte: u8| if byte.is_ascii_alphanumeric() { &[] } else { ESCAPES };
            for second in 0..=u8::MAX {
                let pair = |first: u8| usize::from(u16::from_le_bytes([first, second]));
                escapes(first).iter().for_each(|escape| self.pairs[pair(*escape)] = true);
                self.pairs[pair(first)] |= rest.first().is_none_or(|b| *b == second || escapes(*b).contains(&second));
            }
        }
    }

    /// The first place at or after `from` where a secret may start.
    fn next(&self, text: &[u8], from: usize) -> Option<usize> {
        let (plain, pairs) = (self.plain.as_slice(), self.pairs.as_slice());
        let found = text[from..].array_windows().position(|bytes| {
            let start = u32::from_le_bytes(*bytes);
            plain[Self::slot(start)] || pairs[start as u16 as usize]
        });
        let too_short_to_judge = from.max(text.len().saturating_sub(3));
        Some(found.map_or(too_short_to_judge, |offset| from + offset)).filter(|at| *at < text.len())
    }

    fn slot(start: u32) -> usize {
        (start.wrapping_mul(0x9e37_79b1) >> 16) as usize
    }
}
