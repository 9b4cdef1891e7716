use std::collections::BTreeMap;

use bytes::Bytes;
use reenact_store::{
    Blob,
    event::{AnswerSource, ExchangeId, Input, Request, SocketMessage},
};

use crate::Result;

/// Where a browser's answers and randomness come from.
pub trait World: Send + Sync {
    /// Whether the clock, sockets and streams are the real ones.
    fn is_live(&self) -> bool;

    /// Whether the browser may reach the network at all.
    fn has_network(&self) -> bool {
        self.is_live()
    }

    /// Whether a request goes to the network. Then `route` must say so too.
    fn sends(&self, _request: &Request) -> bool {
        self.is_live()
    }

    /// Decides how a request made during `step` is answered. Its `source` is not yet set, and its `exchange`
    /// is one that the log does not use.
    fn route(&mut self, request: &Request, step: u32) -> Route;

    /// Everything that the log holds in answer to an exchange, in order.
    fn answer(&self, exchange: ExchangeId) -> Vec<Input>;

    /// Takes a message that the page sent on a socket. Returns false if it is one that the log cannot answer.
    fn hear(&mut self, _exchange: ExchangeId, _message: &SocketMessage, _step: u32) -> bool {
        true
    }

    /// The answers that `answer` held back, as far as what the page has done since calls for them.
    fn follow_ups(&mut self, _step: u32) -> Vec<Input> {
        Vec::new()
    }

    /// The bytes of a logged body.
    fn load(&self, body: &Blob) -> Result<Bytes>;

    /// What `crypto` gave each realm. A realm that draws more gets real randomness.
    fn entropy(&self) -> BTreeMap<String, Bytes>;

    /// The lowest exchange id that `route` will never return.
    fn first_free_exchange(&self) -> ExchangeId;
}

#[derive(Debug, Clone, PartialEq)]
pub enum Route {
    Live,
    /// It is the request that the recording made as `exchange` during `step`. No exchange is given out twice.
    Recorded {
        exchange: ExchangeId,
        step: u32,
        source: AnswerSource,
    },
    Missing,
}

/// The real network and real randomness.
pub struct LiveWorld;

impl World for LiveWorld {
    fn is_live(&self) -> bool {
        true
    }

    fn route(&mut self, _: &Request, _: u32) -> Route {
        Route::Live
    }

    fn answer(&self, _: ExchangeId) -> Vec<Input> {
        Vec::new()
    }

    fn load(&self, body: &Blob) -> Result<Bytes> {
        Err(crate::Error::Computer(format!("a live world has no logged body {}", body.hash)))
    }

    fn entropy(&self) -> BTreeMap<String, Bytes> {
        BTreeMap::new()
    }

    fn first_free_exchange(&self) -> ExchangeId {
        0
    }
}
