//! Why a request is not served, in words for the person who made it.

use axum::{
    Json,
    body::Bytes,
    extract::{FromRequest, Request},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Serialize, de::DeserializeOwned};
use ts_rs::TS;

/// Room for the longest message with every character escaped.
pub const MAX_BODY_BYTES: usize = 256 * 1024;

pub type Reply<T> = Result<T, Refusal>;

/// The body of every response with a status of 400 or more. The message is written for people.
#[derive(Debug, Serialize, TS)]
pub struct Refusal {
    #[serde(skip)]
    pub status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl std::fmt::Display) -> Self {
        Self { status, message: format!("{message:#}") }
    }

    pub fn bad_input(message: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    /// The same for what does not exist and what is someone else's.
    pub fn unknown(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("There is no such {what}."))
    }

    pub fn not_now(message: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub fn too_large(message: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    pub fn over_limit(message: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, message)
    }
}

impl<E: Into<anyhow::Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        let error = error.into();
        let fault = error.downcast_ref().and_then(reenact_store::Error::fault);
        match (fault, error.downcast_ref()) {
            (Some(reenact_store::Fault::UnknownRun(_)), _) => Self::unknown("run"),
            (_, Some(reenact_replayer::Error::Usage(_))) => Self::bad_input(error),
            _ => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

/// A request's JSON. No body at all is an empty object.
pub struct Given<T>(pub T);

impl<S: Sync + Send, T: DeserializeOwned> FromRequest<S> for Given<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        let bytes = Bytes::from_request(request, state).await.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Refusal::too_large(format!("A request has at most {} KiB.", MAX_BODY_BYTES / 1024))
            }
            status => Refusal::new(status, rejection.body_text()),
        })?;
        let parsed = serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes });
        parsed.map(Self).map_err(|error| Refusal::bad_input(format!("The request is not understood: {error}")))
    }
}

/// Keeps the log's work off the threads that serve requests.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Reply<T> + Send + 'static) -> Reply<T> {
    tokio::task::spawn_blocking(work).await?
}
