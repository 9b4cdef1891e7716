//! The bound on event streams, live screens and sockets, each of which holds a connection for as long as it likes.

use std::sync::Arc;

use axum::{extract::FromRequestParts, http::request::Parts};
use futures::{Stream, StreamExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    App,
    refusal::{Refusal, Reply},
    visitors::Caller,
};

pub const MAX_OF_A_VISITOR: usize = 256;
/// Anyone can come back as a new visitor. This does not bind the operator.
pub const MAX_OF_ALL_VISITORS: usize = 2048;

/// Room for one stream, until it is dropped.
pub struct StreamSlot {
    _permits: (OwnedSemaphorePermit, Option<OwnedSemaphorePermit>),
    /// Keeps the visitor, and so their count, in memory.
    _caller: Caller,
}

impl StreamSlot {
    pub fn held_by<S: Stream>(self, stream: S) -> impl Stream<Item = S::Item> {
        stream.inspect(move |_| _ = (&self,))
    }
}

impl FromRequestParts<Arc<App>> for StreamSlot {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Reply<Self> {
        let Ok(caller) = Caller::from_request_parts(parts, app).await;
        let take = |slots: &Arc<Semaphore>, refusal: String| {
            slots.clone().try_acquire_owned().map_err(|_| Refusal::over_limit(refusal))
        };
        let own = take(
            &caller.visitor.stream_slots,
            format!("You have as many streams and sockets open as you may: {MAX_OF_A_VISITOR}. Close some windows."),
        )?;
        let full = format!("The server has as many streams and sockets open as it may: {MAX_OF_ALL_VISITORS}.");
        let common = (!caller.is_operator).then(|| take(&app.stream_slots, full)).transpose()?;
        Ok(Self { _permits: (own, common), _caller: caller })
    }
}
