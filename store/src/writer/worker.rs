//! The thread that takes a run's events off the queue and commits them.

use std::{
    path::Path,
    sync::{Arc, mpsc::Receiver},
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use super::{Queue, WriterOptions, draft::Draft};
use crate::{
    Fault, Result,
    event::{Entry, Event, RunEnd},
};

/// How long an event waits for a commit before it is written anyway.
const FLUSH_DELAY: Duration = Duration::from_millis(100);
const MAX_PENDING_EVENTS: usize = 4096;

pub type Reply = oneshot::Sender<Result<(), Fault>>;

pub enum Message {
    Entry(Box<Entry>),
    Commit(Reply),
    Finish(RunEnd, Reply),
    /// Follows `RunEnded` through the queue.
    Seal(Reply),
    Abandon,
}

pub struct Worker {
    queue: Arc<Queue>,
    draft: Draft,
    pending: Vec<Entry>,
    flush_at: Option<Instant>,
    /// The first failure. Nothing is written after it, so the run has no gap.
    health: Result<(), Fault>,
}

impl Worker {
    pub fn start(path: &Path, first: Entry, options: &WriterOptions, queue: Arc<Queue>) -> Result<Self> {
        let draft = Draft::create(path, &first, options)?;
        Ok(Self { queue, draft, pending: Vec::new(), flush_at: None, health: Ok(()) })
    }

    pub fn run(mut self, messages: &Receiver<Message>) {
        loop {
            let message = match self.flush_at {
                Some(due) => {
                    due.checked_duration_since(Instant::now()).and_then(|wait| messages.recv_timeout(wait).ok())
                }
                None => messages.recv().ok(),
            };
            match message {
                None => self.flush(),
                Some(Message::Entry(entry)) => self.take(*entry),
                Some(Message::Commit(reply)) => {
                    self.flush();
                    let _ = reply.send(self.health.clone());
                }
                Some(Message::Finish(end, reply)) => {
                    self.queue.append(Event::RunEnded(end));
                    self.queue.send(Message::Seal(reply));
                }
                Some(Message::Seal(reply)) => {
                    let _ = reply.send(self.close());
                    return;
                }
                Some(Message::Abandon) => {
                    let _ = self.close();
                    return;
                }
            }
        }
    }

    fn take(&mut self, entry: Entry) {
        self.pending.push(entry);
        self.flush_at.get_or_insert_with(|| Instant::now() + FLUSH_DELAY);
        if self.pending.len() >= MAX_PENDING_EVENTS {
            self.flush();
        }
    }

    /// Commits what is pending, except `RunEnded`, which only a seal may write.
    fn flush(&mut self) {
        let end = self.pending.pop_if(|entry| matches!(entry.event, Event::RunEnded(_)));
        let entries = std::mem::replace(&mut self.pending, Vec::from_iter(end));
        self.flush_at = None;
        if self.health.is_ok() && !entries.is_empty() {
            self.health = self.draft.append(&entries);
        }
    }

    fn close(mut self) -> Result<(), Fault> {
        self.flush();
        let result = self.health.and_then(|()| self.pending.pop().map_or(Ok(()), |end| self.draft.seal(&end)));
        self.draft.close();
        result
    }
}
