//! Events in compressed batches, tied together by a hash chain.

use serde::{Deserialize, Serialize};

use super::{Effort, MAX_EVENT_BYTES, compress, declared_len, decode, decompress, encode, outline::Outline};
use crate::{Fault, Hash, Result, event::Entry};

/// A batch ends with the event that takes it past this many bytes.
const BATCH_BYTES: usize = 256 << 10;
const TAG_BYTES: usize = 2;
/// A run's events may decompress to this much, and beyond it to [`MAX_GROWTH`] times their stored size.
const FREE_BYTES: usize = 256 << 20;
const MAX_GROWTH: usize = 200;

/// A place in a run's hash chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chain {
    pub events: u64,
    pub head: Hash,
}

impl Chain {
    pub const START: Self = Self { events: 0, head: Hash([0; 32]) };

    fn link(&mut self, encoded: &[u8]) -> &[u8] {
        let mut hasher = blake3::Hasher::new();
        *self =
            Self { events: self.events + 1, head: Hash(hasher.update(&self.head.0).update(encoded).finalize().into()) };
        &self.head.0[..TAG_BYTES]
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Batch {
    pub outline: Outline,
    /// The chain's head after the last event.
    pub head: Hash,
    /// The first bytes of the head after each event. They only serve to name an altered event.
    pub tags: Vec<u8>,
    pub data: Vec<u8>,
}

pub struct BatchWriter {
    chain: Chain,
    effort: Effort,
    outline: Outline,
    tags: Vec<u8>,
    encoded: Vec<u8>,
    batches: Vec<Batch>,
}

impl BatchWriter {
    pub fn new(chain: Chain, effort: Effort) -> Self {
        Self { chain, effort, outline: Outline::default(), tags: Vec::new(), encoded: Vec::new(), batches: Vec::new() }
    }

    pub fn push(&mut self, entry: &Entry) -> Result<(), Fault> {
        // Half of the decoder's limit, which counts integers at their full width.
        let (encoded, limit) = (encode(entry), MAX_EVENT_BYTES / 2);
        if encoded.len() > limit {
            return Err(Fault::TooLarge { what: "an event", len: encoded.len() as u64, limit });
        }
        self.outline.count(entry);
        self.tags.extend_from_slice(self.chain.link(&encoded));
        self.encoded.extend_from_slice(&encoded);
        if self.encoded.len() >= BATCH_BYTES {
            self.end_batch();
        }
        Ok(())
    }

    pub fn finish(mut self) -> (Vec<Batch>, Chain) {
        if !self.encoded.is_empty() {
            self.end_batch();
        }
        (self.batches, self.chain)
    }

    fn end_batch(&mut self) {
        let data = compress(&std::mem::take(&mut self.encoded), &[], self.effort);
        let (outline, tags) = (std::mem::take(&mut self.outline), std::mem::take(&mut self.tags));
        self.batches.push(Batch { outline, head: self.chain.head, tags, data });
    }
}

/// Hands over a run's entries in order, a batch at a time once it is checked. The chain must come to `end`.
pub fn read(batches: &[Batch], end: Chain, mut each: impl FnMut(Entry) -> Result<(), Fault>) -> Result<(), Fault> {
    let mut chain = Chain::START;
    let declared = |batch: &Batch| declared_len(&batch.data, MAX_EVENT_BYTES).unwrap_or(0);
    let len: usize = batches.iter().map(declared).sum();
    let limit = FREE_BYTES + MAX_GROWTH * batches.iter().map(|batch| batch.data.len()).sum::<usize>();
    if len > limit {
        return Err(Fault::TooLarge { what: "a run", len: len as u64, limit });
    }
    for batch in batches {
        read_batch(batch, &mut chain)?.into_iter().try_for_each(&mut each)?;
    }
    if chain.events < end.events {
        return Err(Fault::Damaged(format!("event {} and those after it are missing", chain.events)));
    }
    if chain != end {
        return Err(Fault::Damaged("the events are not those that the run was written with".into()));
    }
    Ok(())
}

pub fn read_batch(batch: &Batch, chain: &mut Chain) -> Result<Vec<Entry>, Fault> {
    let first = chain.events;
    let encoded = decompress(&batch.data, &[], MAX_EVENT_BYTES)
        .map_err(|fault| fault.within(format!("from event {first} on")))?;
    let (mut rest, mut entries, mut outline) = (encoded.as_slice(), Vec::new(), Outline::default());
    for tag in batch.tags.chunks(TAG_BYTES) {
        let seq = chain.events;
        let damaged = |what: &str| Fault::Damaged(format!("event {seq} {what}"));
        if encoded.len() - rest.len() >= BATCH_BYTES {
            return Err(damaged("lies beyond the end of its batch"));
        }
        let (entry, len) = decode::<Entry>(rest).ok_or_else(|| damaged("is missing or unreadable"))?;
        if entry.seq != seq {
            return Err(damaged("is missing or out of order"));
        }
        if chain.link(&rest[..len]) != tag {
            return Err(damaged("does not match the hash chain"));
        }
        rest = &rest[len..];
        outline.count(&entry);
        entries.push(entry);
    }
    if !rest.is_empty() || chain.head != batch.head || outline != batch.outline {
        return Err(Fault::Damaged(format!("the batch that starts at event {first} does not match the hash chain")));
    }
    Ok(entries)
}
