//! What a reader can know of a batch without decoding it. All of it follows from the batch's events.

use serde::{Deserialize, Serialize};

use super::{decode, encode};
use crate::{
    Hash,
    event::{Entry, Event},
};

const CHECKSUM_BYTES: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub first_seq: u64,
    pub events: u32,
    /// The index of the last step that has its outcome here.
    pub last_step: Option<u32>,
    /// The fewest parts that a model request here keeps of the one before it.
    pub least_kept_parts: Option<u32>,
}

impl Outline {
    pub fn count(&mut self, entry: &Entry) {
        if self.events == 0 {
            self.first_seq = entry.seq;
        }
        self.events += 1;
        match &entry.event {
            Event::Outcome(outcome) => self.last_step = Some(outcome.step),
            Event::ModelRequest(request) => {
                self.least_kept_parts = Some(request.kept_parts.min(self.least_kept_parts.unwrap_or(u32::MAX)));
            }
            _ => {}
        }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let encoded = encode(&self);
        [&encoded, &Hash::of(&encoded).0[..CHECKSUM_BYTES]].concat()
    }

    /// Absent if they do not match their checksum.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        decode::<Self>(bytes).map(|(outline, _)| outline).filter(|outline| outline.to_bytes() == bytes)
    }
}
