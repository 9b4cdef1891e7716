//! Text that a model's stream gives in pieces: the string values that one key has in event after event.

use std::{collections::BTreeMap, ops::Range};

use super::place::{is_structural_key, json_strings};

/// Where the pieces are in the stream, still escaped as JSON.
pub struct Series(Vec<Range<usize>>);

impl Series {
    pub fn joined(&self, stream: &[u8]) -> Vec<u8> {
        self.0.iter().flat_map(|piece| &stream[piece.clone()]).copied().collect()
    }

    /// `joined` has the length that it had.
    pub fn put_back(&self, joined: &[u8], stream: &mut [u8]) {
        self.0.iter().flat_map(Range::clone).zip(joined).for_each(|(at, byte)| stream[at] = *byte);
    }
}

/// Parallel texts may take turns, told apart by an `index`. So each key has one series of all its pieces, and one for
/// each index that came before some of them.
pub fn series(stream: &[u8]) -> Vec<Series> {
    let (mut by_key, mut index) = (BTreeMap::<_, Vec<_>>::new(), None);
    for pair in json_strings(stream, false).0.windows(2) {
        let (key, between) = (&stream[pair[0].clone()], stream[pair[0].end + 1..pair[1].start - 1].trim_ascii());
        if key.ends_with(b"index") {
            index = between.split(|byte| !byte.is_ascii_digit()).find(|digits| !digits.is_empty());
        } else if between == b":" && !is_structural_key(key) {
            by_key.entry((key, None)).or_default().push(pair[1].clone());
            if index.is_some() {
                by_key.entry((key, index)).or_default().push(pair[1].clone());
            }
        }
    }
    let mut all: Vec<_> = by_key.into_values().filter(|pieces| pieces.len() > 1).collect();
    all.dedup();
    all.into_iter().map(Series).collect()
}
