//! An agent's own request interception, which the browser puts before the run's. A request that the agent answers is
//! let through all the same, and given that answer by the run, so that it is logged and replays like any other.

use std::collections::HashMap;

use base64::prelude::*;
use reenact_store::{
    Blob,
    event::{self, ExchangeId, Input, Notice, ResponseHead},
};
use serde_json::Value;

use super::relay::Request;
use crate::browser::Browser;

/// A request's method and URL.
type Address = (String, String);

#[derive(Default)]
pub struct Interception {
    /// Those that the agent has been shown before they left, by their ids.
    shown: HashMap<String, Address>,
    /// Its answers to requests that have yet to reach the run, oldest first. There is none for a failure.
    answers: Vec<(Address, Option<(ResponseHead, Blob)>)>,
}

impl Interception {
    pub fn on_paused(&mut self, event: &Value) {
        if event["responseStatusCode"].is_null() && event["responseErrorReason"].is_null() {
            let address = (text(&event["request"]["method"]), text(&event["request"]["url"]));
            self.shown.insert(text(&event["requestId"]), address);
        }
    }

    /// What the agent has said to this request, as the input for `exchange`.
    pub fn take_answer(&mut self, request: &event::Request, exchange: ExchangeId) -> Option<Input> {
        let index =
            self.answers.iter().position(|((method, url), _)| *method == request.method && *url == request.url)?;
        Some(match self.answers.remove(index).1 {
            Some((head, body)) => Input::Response { exchange, head, body },
            None => Input::Failure { exchange, reason: "the agent aborted it".into() },
        })
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn response(request: &Request) -> (ResponseHead, Blob) {
    let headers = request.get("responseHeaders").as_array().into_iter().flatten();
    let head = ResponseHead {
        status: request.get("responseCode").as_u64().and_then(|code| code.try_into().ok()).unwrap_or(200),
        status_text: text(request.get("responsePhrase")),
        headers: headers.map(|header| (text(&header["name"]), text(&header["value"]))).collect(),
    };
    (head, Blob::new(BASE64_STANDARD.decode(text(request.get("body"))).unwrap_or_default()))
}

impl Browser {
    /// The command that goes to the browser in the place of the agent's word on a paused request.
    pub(super) fn take_over_answer(&mut self, mut request: Request) -> Request {
        let shown = self.agent.interception.shown.remove(&text(request.get("requestId")));
        let is_rewritten = ["url", "method", "postData"].iter().any(|key| request.params.contains_key(*key));
        match (request.method.as_str(), shown) {
            (method @ ("Fetch.fulfillRequest" | "Fetch.failRequest"), Some(address)) => {
                let answer = (method == "Fetch.fulfillRequest").then(|| response(&request));
                self.agent.interception.answers.push((address, answer));
                request.method = "Fetch.continueRequest".into();
                request.params.retain(|key, _| key == "requestId");
            }
            ("Fetch.fulfillRequest" | "Fetch.failRequest", None) => self.name_once("a response that the agent rewrote"),
            _ if is_rewritten => self.name_once("a request that the agent rewrote"),
            _ => {}
        }
        request
    }

    /// A replay's page gets the logged answer, so an agent that now gives another has left the recording.
    pub(in crate::browser) fn compare_answer(&mut self, request: &event::Request, logged: &Input) {
        let gist = |input: &Input| match input {
            Input::Response { head, body, .. } => Some((head.status, body.hash)),
            _ => None,
        };
        let given = self.agent.interception.take_answer(request, request.exchange);
        if given.is_some_and(|given| gist(&given) != gist(logged)) {
            self.notice(Notice::Diverged { expected: format!("the agent's recorded answer to {}", request.url) });
        }
    }
}
