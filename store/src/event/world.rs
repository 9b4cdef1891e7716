//! A page's dealings with the outside: the requests it makes, and the inputs it is given.
//!
//! A realm is a document or a worker. Its name is the same in a recording and its replays.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Action, Command};
use crate::Blob;

/// Ties a request to its answer. Each redirect hop, preflight and socket is an exchange of its own.
pub type ExchangeId = u32;

pub type Headers = Vec<(String, String)>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// In a replay, that of the recorded request that it matched.
    pub exchange: ExchangeId,
    pub kind: RequestKind,
    pub method: String,
    pub url: String,
    pub headers: Headers,
    pub body: Option<Blob>,
    pub source: AnswerSource,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RequestKind {
    Document,
    Script,
    Stylesheet,
    Image,
    Font,
    Media,
    /// `fetch`, `XMLHttpRequest`, server-sent events, beacons and their preflights.
    Data,
    Socket,
    Other,
}

/// Where a request's answer came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum AnswerSource {
    Live,
    /// A recorded request with the same method, URL and body.
    Exact,
    /// One that is the same but for query order, JSON layout or multipart boundaries.
    Normalised,
    /// The one that clearly resembles it most.
    Scored,
    /// The log has no answer.
    Missing,
    /// An attached agent answered or aborted it, so it never left.
    Agent,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ResponseHead {
    pub status: u16,
    pub status_text: String,
    /// As the server sent them, although bodies are kept without their `Content-Encoding`.
    pub headers: Headers,
}

/// One thing handed to the page. A replay hands over the same things in the same order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Input {
    /// Page time moves on, and due timers run. With `render`, the browser also draws a frame.
    Tick {
        by_ms: u32,
        render: bool,
    },
    /// `Date` moves on and no timer runs, as after a laptop's sleep.
    DateJump {
        by_ms: u64,
    },
    Response {
        exchange: ExchangeId,
        head: ResponseHead,
        body: Blob,
    },
    /// A response whose body follows as `Chunk`s.
    StreamStart {
        exchange: ExchangeId,
        head: ResponseHead,
    },
    Chunk {
        exchange: ExchangeId,
        data: Bytes,
    },
    StreamEnd {
        exchange: ExchangeId,
        complete: bool,
    },
    /// No response came. `reason` is the browser's name for the error, such as `ConnectionRefused`.
    Failure {
        exchange: ExchangeId,
        reason: String,
    },
    Socket {
        exchange: ExchangeId,
        event: SocketEvent,
    },
    /// A document or worker began to run.
    RealmStarted {
        realm: String,
    },
    /// The next `count` held results of `source`, such as a worker's messages, go to the realm's scripts.
    Release {
        realm: String,
        source: String,
        count: u32,
    },
    /// The realm has seen this many events that cannot be held, such as `load` and `popstate`.
    Reached {
        realm: String,
        milestones: u32,
    },
    /// The answer to a file chooser.
    Files {
        files: Vec<ChosenFile>,
    },
    /// A scroll or a click that brings the next action's target into view or into focus.
    Approach(Action),
    /// Timeouts that were set with one of these delays stand still, until an empty list lets them go on.
    HoldTimeouts {
        delays_ms: Vec<u32>,
        /// Whether intervals that have run without making a request stand still too.
        intervals: bool,
    },
    Command(Box<Command>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChosenFile {
    pub name: String,
    pub modified_unix_ms: u64,
    pub content: Blob,
}

impl Input {
    pub fn exchange(&self) -> Option<ExchangeId> {
        match self {
            Self::Response { exchange, .. }
            | Self::StreamStart { exchange, .. }
            | Self::Chunk { exchange, .. }
            | Self::StreamEnd { exchange, .. }
            | Self::Failure { exchange, .. }
            | Self::Socket { exchange, .. } => Some(*exchange),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum SocketEvent {
    Open { protocol: String, extensions: String },
    Message(SocketMessage),
    Error,
    Close { code: u16, reason: String, clean: bool },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum SocketMessage {
    Text(String),
    Binary(Bytes),
}

/// The first value of a header, whatever its case.
pub fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}
