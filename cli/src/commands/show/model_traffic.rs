//! What was sent to the model and what came back, as it went over the wire.

use anyhow::Result;
use reenact_store::{
    Log,
    event::{Entry, Event},
};
use serde::Serialize;

use super::field;
use crate::terminal::{Line, Tone};

/// How a PNG begins in base64.
const PNG_START: &str = "iVBORw0KGgo";

#[derive(Default, Serialize)]
pub struct Call {
    pub url: String,
    pub attempt: u32,
    pub request: String,
    pub status: Option<u16>,
    pub response: Option<String>,
    pub error: Option<String>,
}

/// The calls among `entries`. `history` has those, and the earlier requests that they keep parts of.
pub fn calls(log: &Log, history: &[&Entry], entries: &[Entry]) -> Result<Vec<Call>> {
    let mut calls = Vec::<Call>::new();
    for entry in entries {
        match (&entry.event, calls.last_mut()) {
            (Event::ModelRequest(asked), _) => {
                let request = log.model_request_body(history.iter().copied(), entry.seq)?;
                calls.push(Call { url: asked.url.clone(), attempt: asked.attempt, request, ..Call::default() });
            }
            (Event::ModelResponse(response), Some(call)) => {
                (call.status, call.error) = (response.status, response.error.clone());
                call.response = Some(response.body.clone());
            }
            _ => {}
        }
    }
    Ok(calls)
}

impl Call {
    pub fn lines(&self) -> Vec<Line> {
        let title = Line::of(Tone::Strong, format!("Model call, attempt {}", self.attempt));
        [
            vec![Line::default(), title],
            field("url", &self.url),
            field("request", &without_images(&self.request, "<a PNG, which --json has>")),
            field("status", &self.status.map(|status| status.to_string()).unwrap_or_default()),
            field("error", self.error.as_deref().unwrap_or_default()),
            field("response", self.response.as_deref().unwrap_or_default()),
        ]
        .concat()
    }
}

/// Images would fill the terminal many times over.
pub fn without_images(body: &str, note: &str) -> String {
    let is_digit = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let mut pieces = body.split(PNG_START);
    let start = pieces.next().unwrap_or_default();
    pieces.fold(start.to_owned(), |text, piece| text + note + piece.trim_start_matches(is_digit))
}
