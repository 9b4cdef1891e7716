//! The Rust side of `protocol.d.ts`.

use base64::prelude::*;
use bytes::Bytes;
use reenact_store::event::{ExchangeId, Point, SocketEvent, SocketMessage, Target};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Moment {
    pub now: u64,
    pub date_offset: i64,
    pub step: u32,
    pub copied: bool,
}

impl Moment {
    pub fn unix_ms(self) -> i64 {
        self.date_offset.saturating_add_unsigned(self.now)
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Operation {
    Settle,
    /// As `Settle`, but timers wait while the document is being parsed.
    Consume {
        /// The URL of a picture that has just loaded.
        picture: Option<String>,
    },
    Tick,
    Release {
        source: String,
        count: u32,
        patience: u128,
    },
    HoldTimeouts {
        intervals: bool,
        delays: Vec<u32>,
    },
    Reach {
        milestones: u32,
        patience: u128,
    },
    Chunk {
        exchange: ExchangeId,
        data: Base64,
    },
    StreamEnd {
        exchange: ExchangeId,
        complete: bool,
    },
    Socket {
        socket: u32,
        event: SocketNews,
    },
    /// Each in turn, as if it had come alone.
    Series {
        operations: Vec<Operation>,
    },
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Report {
    Hello {
        realm: String,
    },
    Entropy {
        bytes: Base64,
    },
    Streamable {
        url: String,
    },
    Blocking {
        url: String,
    },
    StreamOpened {
        exchange: ExchangeId,
    },
    StreamCancelled {
        exchange: ExchangeId,
    },
    Chunk {
        exchange: ExchangeId,
        data: Base64,
    },
    StreamEnd {
        exchange: ExchangeId,
        complete: bool,
    },
    SocketOpened {
        socket: u32,
        url: String,
        protocols: String,
    },
    SocketEvent {
        socket: u32,
        event: SocketNews,
    },
    SocketSent {
        socket: u32,
        data: SocketData,
    },
    Uncontrolled {
        feature: String,
    },
    /// The realm's status has changed.
    Wake,
    /// Something is on its way through the browser process.
    Posted,
    Copied,
    GpuUsed,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub missed: bool,
    pub timer_in: Option<u64>,
    pub hold_for: Option<u64>,
    pub wants_frame: bool,
    pub ready: Option<(String, u32)>,
    pub pending: u32,
    pub busy: u32,
    pub milestones: u32,
    pub drawable: bool,
    pub parsing: bool,
    pub password_field: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    pub url: String,
    pub title: String,
    pub text: String,
    pub controls: String,
    pub timeouts_left: Vec<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Found {
    Element { target: Box<Target>, point: Option<Point>, scroll: Option<Scroll> },
    Frame { index: u32, origin: Point },
}

#[derive(Debug, Deserialize)]
pub struct Scroll {
    pub at: Point,
    pub dx: i32,
    pub dy: i32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum SocketNews {
    Open { protocol: String, extensions: String },
    Message { data: SocketData },
    Error,
    Close { code: u16, reason: String, clean: bool },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SocketData {
    Text(String),
    Binary(Base64),
}

impl From<SocketData> for SocketMessage {
    fn from(data: SocketData) -> Self {
        match data {
            SocketData::Text(text) => Self::Text(text),
            SocketData::Binary(Base64(bytes)) => Self::Binary(bytes),
        }
    }
}

impl From<SocketNews> for SocketEvent {
    fn from(news: SocketNews) -> Self {
        match news {
            SocketNews::Open { protocol, extensions } => Self::Open { protocol, extensions },
            SocketNews::Message { data } => Self::Message(data.into()),
            SocketNews::Error => Self::Error,
            SocketNews::Close { code, reason, clean } => Self::Close { code, reason, clean },
        }
    }
}

impl From<SocketEvent> for SocketNews {
    fn from(event: SocketEvent) -> Self {
        match event {
            SocketEvent::Open { protocol, extensions } => Self::Open { protocol, extensions },
            SocketEvent::Message(SocketMessage::Text(text)) => Self::Message { data: SocketData::Text(text) },
            SocketEvent::Message(SocketMessage::Binary(bytes)) => {
                Self::Message { data: SocketData::Binary(Base64(bytes)) }
            }
            SocketEvent::Error => Self::Error,
            SocketEvent::Close { code, reason, clean } => Self::Close { code, reason, clean },
        }
    }
}

/// Bytes that travel as base64.
#[derive(Debug, Clone)]
pub struct Base64(pub Bytes);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        BASE64_STANDARD.decode(text).map(|bytes| Self(bytes.into())).map_err(de::Error::custom)
    }
}
