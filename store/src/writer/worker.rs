//! The thread that takes a run's events off the queue, scrubs them and commits them.

use std::{
    path::Path,
    sync::{Arc, mpsc::Receiver},
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use super::{Queue, WriterOptions, draft::Draft};
use crate::{
    Fault, Result,
    event::{Entry, Event, RunEnd, Scrubbed},
    reader::loader::Loader,
    scrub::{News, Pass, Scrubber},
};

/// How long an event waits for a commit before it is written anyway.
const FLUSH_DELAY: Duration = Duration::from_millis(100);
const MAX_PENDING_EVENTS: usize = 4096;

type Reply = oneshot::Sender<Result<(), Fault>>;

pub enum Message {
    Entry(Box<Entry>),
    Conceal(String),
    Overhear(Box<Event>),
    Request(Request, Reply),
    /// A request on its second way through the queue, behind the events that it gave rise to.
    Requeued(Request, Reply),
}

pub enum Request {
    Commit,
    Finish(RunEnd),
    Abandon,
}

pub struct Worker {
    queue: Arc<Queue>,
    draft: Draft,
    scrubber: Option<Scrubber>,
    pending: Vec<Entry>,
    /// `RunEnded`, which only a seal may write.
    end: Option<Entry>,
    flush_at: Option<Instant>,
    /// Whether `Scrubbed` events are on their way through the queue.
    has_announced: bool,
    /// The first failure. Nothing is written after it, so the run has no gap.
    health: Result<(), Fault>,
}

impl Worker {
    pub fn start(path: &Path, mut first: Entry, options: &WriterOptions, queue: Arc<Queue>) -> Result<Self> {
        let mut scrubber = options.scrub.then(|| Scrubber::new(rand::random()).keeping(&options.stand_ins));
        if let Some(scrubber) = &mut scrubber {
            scrubber.observe(&first);
            scrubber.scrub(&mut first, Pass::First, &|_| Err(Fault::Closed)).map_err(|fault| fault.at(path))?;
        }
        let draft = Draft::create(path, &first, options)?;
        let pending = Vec::new();
        Ok(Self { queue, draft, scrubber, pending, end: None, flush_at: None, has_announced: false, health: Ok(()) })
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
                Some(Message::Conceal(secret)) => {
                    self.scrubber.iter_mut().for_each(|scrubber| scrubber.conceal(&secret));
                    self.schedule_flush();
                }
                Some(Message::Overhear(event)) => {
                    self.scrubber.iter_mut().for_each(|scrubber| scrubber.recognise(&event));
                    self.schedule_flush();
                }
                Some(Message::Request(request, reply)) => {
                    self.flush();
                    if let Request::Finish(end) = &request {
                        self.queue.append(Event::RunEnded(end.clone()));
                    }
                    match (std::mem::take(&mut self.has_announced), request) {
                        (false, Request::Commit) => drop(reply.send(self.health.clone())),
                        (_, request) => self.queue.send(Message::Requeued(request, reply)),
                    }
                }
                Some(Message::Requeued(request, reply)) => {
                    self.flush();
                    if !matches!(request, Request::Commit) {
                        return drop(reply.send(self.close()));
                    }
                    drop(reply.send(self.health.clone()));
                }
            }
        }
    }

    fn take(&mut self, entry: Entry) {
        self.scrubber.iter_mut().for_each(|scrubber| scrubber.observe(&entry));
        self.pending.push(entry);
        self.schedule_flush();
        if self.pending.len() >= MAX_PENDING_EVENTS {
            self.flush();
        }
    }

    fn schedule_flush(&mut self) {
        self.flush_at.get_or_insert_with(|| Instant::now() + FLUSH_DELAY);
    }

    fn flush(&mut self) {
        let entries = std::mem::take(&mut self.pending);
        self.flush_at = None;
        if self.health.is_ok() {
            self.health = self.write(entries);
        }
    }

    fn write(&mut self, mut entries: Vec<Entry>) -> Result<(), Fault> {
        if let Some(scrubber) = &mut self.scrubber {
            let News { found, rewrite } = scrubber.take_news();
            if let Some(pass) = rewrite.filter(|_| scrubber.rewind_streams()) {
                self.draft.read_events(|entry| {
                    scrubber.join_chunks(&entry, pass);
                    Ok(())
                })?;
            }
            entries.iter().for_each(|entry| scrubber.join_chunks(entry, Pass::First));
            let rewrite = rewrite.or_else(|| scrubber.pass_for_chunks_before(entries.first()?.seq));
            let rewritten = rewrite.map(|pass| self.draft.rewrite(|entry, load| scrubber.scrub(entry, pass, load)));
            let rewrote_run = rewritten.transpose()? == Some(true);
            for secret in found {
                self.queue.append(Event::Scrubbed(Scrubbed { rewrote_run, ..secret }));
                self.has_announced = true;
            }
            let loader = Loader::default();
            for entry in &mut entries {
                scrubber.scrub(entry, Pass::First, &|blob| self.draft.load(&loader, blob))?;
            }
        }
        if let Some(end) = entries.pop_if(|entry| matches!(entry.event, Event::RunEnded(_))) {
            self.end = Some(end);
        }
        if entries.is_empty() { Ok(()) } else { self.draft.append(&entries) }
    }

    fn close(mut self) -> Result<(), Fault> {
        let result = self.health.and_then(|()| self.end.map_or(Ok(()), |end| self.draft.seal(&end)));
        self.draft.close();
        result
    }
}
