//! Writing a run. Callers queue events, the `worker` thread commits them to the run's `draft`, and the `packer` thread
//! makes their frames and blobs small in its own time.

mod draft;
mod intake;
mod packer;
mod queue;
mod worker;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use queue::Queue;
pub use queue::Reservation;
use tokio::sync::oneshot;
use worker::{Message, Request, Worker};

use crate::{
    Fault, Result, SigningKey,
    event::{Entry, Event, RunEnd, RunStart},
};

pub type Listener = Arc<dyn Fn(&Entry) + Send + Sync>;

#[derive(Clone)]
pub struct WriterOptions {
    /// Sees each entry in order as it is appended: not yet scrubbed, and with its bytes. It must not use the writer.
    pub listener: Option<Listener>,
    /// Whether to replace secrets by stand-ins.
    pub scrub: bool,
    /// Those of the run that this one goes on from. They are no secrets, so they stay as they are.
    pub stand_ins: Vec<String>,
    /// Another log. A blob or frame that it holds is copied from there as stored, and needs no bytes attached.
    pub source: Option<PathBuf>,
    /// Whether the log is for keeping. If not, commits skip `fsync`, compression is quick and no words are indexed.
    pub durable: bool,
    /// Whether a recording may take a name that has a baseline.
    pub replace: bool,
    /// Signs the run when it is sealed.
    pub signing_key: Option<SigningKey>,
}

impl Default for WriterOptions {
    fn default() -> Self {
        Self {
            listener: None,
            scrub: true,
            stand_ins: Vec::new(),
            source: None,
            durable: true,
            replace: false,
            signing_key: None,
        }
    }
}

pub fn new_run_id() -> String {
    hex::encode(rand::random::<[u8; 8]>())
}

/// Appends to one run. Clones share the run. Dropping the last one before [`Self::finish`] leaves it interrupted.
#[derive(Clone)]
pub struct RunWriter(Arc<Handle>);

struct Handle {
    id: String,
    path: PathBuf,
    queue: Arc<Queue>,
    worker: Option<JoinHandle<()>>,
}

impl RunWriter {
    /// Starts a run, making the log and its folders if need be.
    pub fn create(path: &Path, start: RunStart, options: WriterOptions) -> Result<Self> {
        let id = start.id.clone();
        let (sender, receiver) = mpsc::channel();
        let queue = Arc::new(Queue::new(sender, options.listener.clone()));
        let first = Entry { seq: 0, unix_ms: now(), event: Event::RunStarted(start) };
        let worker = Worker::start(path, first.clone(), &options, queue.clone())?;
        if let Some(listener) = &options.listener {
            listener(&first);
        }
        let thread = thread::Builder::new().name("log writer".into()).spawn(move || worker.run(&receiver));
        let worker = Some(thread.map_err(|error| Fault::from(error).at(path))?);
        Ok(Self(Arc::new(Handle { id, path: path.to_owned(), queue, worker })))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Queues an event without blocking. A failure to write it surfaces at the next [`Self::commit`].
    pub fn append(&self, event: Event) {
        self.0.queue.append(event);
    }

    /// Keeps the next place for an event that is not known yet. It lapses when the run ends.
    pub fn reserve(&self) -> Reservation {
        self.0.queue.reserve()
    }

    /// Returns once everything appended so far is durable, up to the first open reservation.
    pub async fn commit(&self) -> Result<()> {
        self.ask(Request::Commit).await
    }

    /// Keeps a credential, such as an API key, out of the whole run.
    pub fn conceal(&self, secret: &str) {
        self.0.queue.send(Message::Conceal(secret.to_owned()));
    }

    /// Keeps the credentials in an event out of the whole run, without logging that event.
    pub fn overhear(&self, event: Event) {
        self.0.queue.send(Message::Overhear(Box::new(event)));
    }

    /// Logs `RunEnded`, seals the run and closes the log. Whatever is appended later is dropped.
    pub async fn finish(&self, end: RunEnd) -> Result<()> {
        self.0.queue.cancel_reservations();
        self.ask(Request::Finish(end)).await
    }

    async fn ask(&self, request: Request) -> Result<()> {
        let (reply, answer) = oneshot::channel();
        self.0.queue.send(Message::Request(request, reply));
        answer.await.unwrap_or(Err(Fault::Closed)).map_err(|fault| fault.at(&self.0.path))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.queue.send(Message::Request(Request::Abandon, oneshot::channel().0));
        if let Some(worker) = self.worker.take() {
            // A worker that panicked has said so already.
            let _ = worker.join();
        }
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
