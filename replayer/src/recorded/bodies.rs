//! Response bodies, decompressed before the page asks for them.

use std::{
    collections::HashMap,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
};

use bytes::Bytes;
use reenact_store::{Blob, Hash, Log, Result};

const MAX_HELD_BYTES: u64 = 64 << 20;

pub(super) struct Bodies {
    log: Arc<Log>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Only bodies that are still to be handed over.
    wanted: HashMap<Hash, Wanted>,
    held_bytes: u64,
    closed: bool,
}

#[derive(Default)]
struct Wanted {
    times: u32,
    bytes: Option<Bytes>,
}

impl Bodies {
    pub fn new(log: Arc<Log>) -> Self {
        Self { log, state: Mutex::default(), changed: Condvar::new() }
    }

    /// Blocks until all of `upcoming` has been read or [`Self::close`] is called. It pauses while the limit is held.
    pub fn read_ahead(&self, upcoming: &[&Blob]) {
        let fitting = || upcoming.iter().filter(|body| body.len <= MAX_HELD_BYTES);
        let mut state = self.state();
        for body in fitting() {
            state.wanted.entry(body.hash).or_default().times += 1;
        }
        for body in fitting() {
            let is_due = |state: &State| state.wanted.get(&body.hash).is_some_and(|wanted| wanted.bytes.is_none());
            let is_full =
                |state: &mut State| !state.closed && is_due(state) && state.held_bytes + body.len > MAX_HELD_BYTES;
            state = self.changed.wait_while(state, is_full).unwrap_or_else(PoisonError::into_inner);
            if state.closed {
                return;
            }
            if !is_due(&state) {
                continue;
            }
            drop(state);
            // A damaged body is reported when the page needs it.
            let bytes = self.log.blob(body).ok();
            state = self.state();
            if let Some((wanted, bytes)) = state.wanted.get_mut(&body.hash).zip(bytes) {
                wanted.bytes = Some(bytes);
                state.held_bytes += body.len;
            }
        }
    }

    pub fn load(&self, body: &Blob) -> Result<Bytes> {
        self.take(body).map_or_else(|| self.log.blob(body), Ok)
    }

    pub fn close(&self) {
        self.state().closed = true;
        self.changed.notify_all();
    }

    fn take(&self, body: &Blob) -> Option<Bytes> {
        let mut state = self.state();
        let wanted = state.wanted.get_mut(&body.hash)?;
        wanted.times -= 1;
        if wanted.times > 0 {
            return wanted.bytes.clone();
        }
        let bytes = state.wanted.remove(&body.hash)?.bytes;
        state.held_bytes -= bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
        self.changed.notify_all();
        bytes
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
