//! An answer on its way to the agent, into the log, and out of the log again.

use std::time::{Duration, Instant};

use axum::{
    body::Body,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use reenact_store::event::{ModelResponse, Usage};
use serde_json::json;

use super::Head;
use crate::model::transport::loggable;

// A replay tells by these logged errors how an answer ended.
const ABANDONED: &str = "the agent stopped waiting for the answer";
const CUT_OFF: &str = "the answer was cut off";
const NOT_TEXT: &str = "the answer is not text, so the log does not hold it";
/// How much longer than in the recording an agent may take to give up.
const PATIENCE_MARGIN: Duration = Duration::from_secs(5);

pub struct Answer {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: BoxStream<'static, Result<Bytes, String>>,
}

impl Answer {
    /// An error of reenact's own, in a form that every SDK shows and none retries.
    pub(super) fn refusal(status: StatusCode, message: &str) -> Self {
        let mut headers = json_headers();
        headers.insert("x-should-retry", HeaderValue::from_static("false"));
        Self { status, headers, body: stream::iter([Ok(error_body(message))]).boxed() }
    }

    pub fn bad_request(message: &str) -> Self {
        Self::refusal(StatusCode::BAD_REQUEST, message)
    }

    pub fn can_repeat(logged: &ModelResponse) -> bool {
        logged.error.as_deref() != Some(NOT_TEXT)
    }

    /// Ends as the logged one did. It comes at once, unless the agent gave up on it: then the agent must again.
    pub async fn repeating(logged: ModelResponse) -> Result<Self, String> {
        let error = logged.error.unwrap_or_default();
        let waited = Duration::from_millis(logged.latency_ms.into()) + PATIENCE_MARGIN;
        let (is_broken, is_abandoned) = (error.starts_with(CUT_OFF), error == ABANDONED);
        let failure = async move {
            if is_abandoned {
                tokio::time::sleep(waited).await;
            }
            error
        };
        let Some(status) = logged.status.and_then(|code| StatusCode::from_u16(code).ok()) else {
            return Err(failure.await);
        };
        let parse =
            |(name, value): &(String, String)| Some((name.parse::<header::HeaderName>().ok()?, value.parse().ok()?));
        let mut headers: HeaderMap = logged.headers.iter().filter_map(parse).collect();
        if !status.is_success() {
            headers.remove(header::RETRY_AFTER);
            headers.insert("retry-after-ms", HeaderValue::from_static("1"));
        }
        let end = stream::iter((is_broken || is_abandoned).then_some(failure)).then(|failure| failure).map(Err);
        Ok(Self { status, headers, body: stream::iter([Ok(logged.body.into())]).chain(end).boxed() })
    }

    pub(super) fn into_response(self) -> Response {
        (self.status, self.headers, Body::from_stream(self.body)).into_response()
    }
}

pub(super) fn json_headers() -> HeaderMap {
    HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))])
}

pub(super) fn error_body(message: &str) -> Bytes {
    let error = json!({ "type": "reenact_error", "message": format!("reenact: {message}") });
    json!({ "type": "error", "error": error }).to_string().into()
}

pub(super) enum Ending {
    /// `last` is still to be passed on.
    Whole {
        last: Bytes,
    },
    Unreachable(String),
    CutOff(String),
    Abandoned,
}

/// As much of an answer as has come.
pub(super) struct Received {
    started: Instant,
    pub head: Option<Head>,
    pub body: Vec<u8>,
}

impl Received {
    pub fn start() -> Self {
        Self { started: Instant::now(), head: None, body: Vec::new() }
    }

    pub fn logged(self, ending: &Ending) -> ModelResponse {
        // One that ends early may do so within a character.
        let is_text = str::from_utf8(&self.body).err().is_none_or(|error| error.error_len().is_none());
        let error = match ending {
            _ if !is_text => Some(NOT_TEXT.to_owned()),
            Ending::Whole { .. } => None,
            Ending::Unreachable(cause) => Some(cause.clone()),
            Ending::CutOff(cause) => Some(format!("{CUT_OFF}: {cause}")),
            Ending::Abandoned => Some(ABANDONED.to_owned()),
        };
        ModelResponse {
            status: self.head.as_ref().map(|(status, _)| status.as_u16()),
            headers: self.head.map(|(_, headers)| loggable(&headers)).unwrap_or_default(),
            body: if is_text { String::from_utf8_lossy(&self.body).into_owned() } else { String::new() },
            error,
            latency_ms: self.started.elapsed().as_millis().try_into().unwrap_or(u32::MAX),
            usage: Usage::default(),
        }
    }
}
