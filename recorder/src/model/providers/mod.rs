//! One wire format a file. Replies are read as loose JSON, because real ones outgrow their documented types.

pub mod anthropic;
pub mod gemini;
pub mod openai;

use reenact_store::event::{Action, Button, Point};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    ModelSettings, Provider,
    body::Item,
    conversation::{Conversation, Fault, Reply},
};

/// More than any model sends. Each call is answered with a screenshot, so their number needs a bound.
const MAX_CALLS: usize = 200;

pub fn open(settings: &ModelSettings, system_prompt: &str) -> Box<dyn Conversation> {
    match settings.provider {
        Provider::OpenAi => Box::new(openai::OpenAi::new(settings, system_prompt)),
        Provider::Gemini => Box::new(gemini::Gemini::new(settings, system_prompt)),
        Provider::Anthropic => Box::new(anthropic::Anthropic::new(settings, system_prompt)),
    }
}

/// Whether a history that is sent whole is within what a provider takes.
fn exceeds(history: &[Item], max_items: usize, max_images: usize, max_bytes: usize) -> bool {
    history.len() > max_items
        || history.iter().map(Item::image_count).sum::<usize>() > max_images
        || history.iter().map(Item::byte_count).sum::<usize>() > max_bytes
}

fn within_call_limit(reply: Reply) -> Result<Reply, Fault> {
    if reply.calls.len() > MAX_CALLS {
        return Err(Fault::passing(format!("the reply has more than {MAX_CALLS} calls")));
    }
    Ok(reply)
}

/// Reads the members of a reply that are sent back exactly as they came.
fn verbatim<T: DeserializeOwned>(raw: &str) -> Result<T, Fault> {
    serde_json::from_str(raw).map_err(|error| Fault::passing(format!("the answer is malformed: {error}")))
}

fn click(at: Point, button: Button, count: u8, modifiers: Vec<String>) -> Action {
    Action::Click { at, button, count, modifiers }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A count of tokens, capped so that sums of them cannot overflow.
pub fn tokens(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(u32::MAX.into())
}
