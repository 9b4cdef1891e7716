//! Secrets that a stream splits between chunks. The chunks keep their sizes, since a replay hands over the same ones.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::{
    Pass, Scrubber,
    place::{Place, Site},
    recognise::is_data,
};
use crate::event::{Entry, Event, ExchangeId, Input};

/// How many bytes an escaped character can take.
const MAX_ESCAPE_BYTES: usize = 6;
const MIN_TAIL_BYTES: usize = 256;
const MAX_WORD_BYTES: usize = 4096;
/// Larger responses are data, not sign-ins.
const MAX_GRANT_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Streams {
    /// The start of each open data stream, which may grant a token.
    bodies: HashMap<ExchangeId, Vec<u8>>,
    /// The word that each open stream is in the middle of.
    words: HashMap<ExchangeId, Vec<u8>>,
    tails: HashMap<ExchangeId, Tail>,
    /// For each chunk's event, the bytes to write at places counted from the chunk's end.
    patches: BTreeMap<u64, Vec<(usize, u8)>>,
    has_chunks: bool,
}

#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    /// The event and length of each chunk that reaches into `bytes`, newest first.
    chunks: VecDeque<(u64, usize)>,
}

impl Streams {
    pub fn patched(&mut self, seq: u64, chunk: &[u8]) -> Option<Vec<u8>> {
        let (patches, mut patched) = (self.patches.remove(&seq)?, chunk.to_vec());
        patches.into_iter().for_each(|(from_end, byte)| patched[chunk.len() - 1 - from_end] = byte);
        Some(patched)
    }
}

impl Scrubber {
    pub(super) fn observe_stream(&mut self, event: &Event) {
        match event {
            Event::Input(Input::StreamStart { exchange, head }) if is_data(&head.headers) => {
                self.streams.bodies.insert(*exchange, Vec::new());
            }
            Event::Input(Input::Chunk { exchange, data }) => {
                self.streams.has_chunks = true;
                if let Some(body) = self.streams.bodies.get_mut(exchange).filter(|body| body.len() < MAX_GRANT_BYTES) {
                    body.extend_from_slice(data);
                }
                let word = self.streams.words.entry(*exchange).or_default();
                word.extend_from_slice(data);
                self.received.note(word);
                let unfinished = word.iter().rev().take(MAX_WORD_BYTES).take_while(|byte| byte.is_ascii_alphanumeric());
                word.drain(..word.len() - unfinished.count());
            }
            Event::Input(Input::StreamEnd { exchange, .. }) => {
                self.streams.words.remove(exchange);
                if let Some(body) = self.streams.bodies.remove(exchange) {
                    self.in_token_grant(&body);
                }
            }
            _ => {}
        }
    }

    /// Returns whether the run has streams, in which case all of it must pass [`Self::join_chunks`] again.
    pub fn rewind_streams(&mut self) -> bool {
        self.streams.tails.clear();
        self.streams.has_chunks
    }

    /// To be called with each event in order, before any of them is scrubbed in this pass.
    pub fn join_chunks(&mut self, entry: &Entry, pass: Pass) {
        let (exchange, data) = match &entry.event {
            Event::Input(Input::Chunk { exchange, data }) => (exchange, data),
            Event::Input(Input::StreamEnd { exchange, .. }) => return drop(self.streams.tails.remove(exchange)),
            _ => return,
        };
        let reach = MIN_TAIL_BYTES.max(self.secrets.longest() * MAX_ESCAPE_BYTES);
        let Tail { bytes, chunks } = self.streams.tails.entry(*exchange).or_default();
        let seam = bytes.len();
        bytes.extend_from_slice(data);
        chunks.push_front((entry.seq, data.len()));

        let text = &bytes[..bytes.len().min(seam + reach)];
        let site = Site::new(text, Place::Fields, entry.seq);
        let matches = self.secrets.find(text, |secret, at| {
            at.start < seam && seam < at.end && secret.generation >= pass.oldest_generation() && site.holds(secret, at)
        });
        for found in &matches {
            let replaced = self.secrets.replace(text, std::slice::from_ref(found));
            let places = chunks.iter().flat_map(|&(seq, len)| (0..len).map(move |from_end| (seq, from_end)));
            let split = places.skip(bytes.len() - found.range.end).zip(replaced[found.range.clone()].iter().rev());
            for ((seq, from_end), byte) in split {
                self.streams.patches.entry(seq).or_default().push((from_end, *byte));
            }
        }
        bytes.drain(..bytes.len().saturating_sub(reach));
        chunks.truncate(reach);
    }

    /// The pass that the events before `seq` need, if they hold the start of a secret that later ones complete.
    pub fn pass_for_chunks_before(&self, seq: u64) -> Option<Pass> {
        self.streams.patches.range(..seq).next().map(|_| Pass::Again(self.generation))
    }
}
