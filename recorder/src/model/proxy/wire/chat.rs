//! OpenAI's Chat Completions, which many other services speak too.

use reenact_store::event::Usage;
use serde_json::Value;

use super::{Said, words};
use crate::model::providers::{list, text, tokens};

pub fn said(events: &[Value]) -> Said {
    let mut said = Said::default();
    for event in events {
        if event["usage"].is_object() {
            said.usage = usage(&event["usage"]);
        }
        let Some(choice) = list(&event["choices"]).iter().find(|choice| tokens(&choice["index"]) == 0) else {
            continue;
        };
        let piece = choice.get("message").unwrap_or(&choice["delta"]);
        said.reasoning += piece["reasoning_content"].as_str().unwrap_or(text(&piece["reasoning"]));
        said.message += &(words(&piece["content"]) + text(&piece["refusal"]));
        for (call, place) in list(&piece["tool_calls"]).iter().zip(0..) {
            let (name, arguments) = said.calls.entry(call["index"].as_u64().unwrap_or(place)).or_default();
            *name += text(&call["function"]["name"]);
            *arguments += text(&call["function"]["arguments"]);
        }
    }
    said
}

fn usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    let (cache_read, cache_write) = (tokens(&details["cached_tokens"]), tokens(&details["cache_write_tokens"]));
    let input = tokens(&usage["prompt_tokens"]).saturating_sub(cache_read + cache_write);
    Usage { input, cache_read, cache_write, output: tokens(&usage["completion_tokens"]) }
}
