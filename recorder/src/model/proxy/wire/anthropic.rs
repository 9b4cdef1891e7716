//! Anthropic's Messages API.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::Said;
use crate::model::providers::{anthropic, list, text, tokens};

pub fn said(events: &[Value]) -> Said {
    let (mut said, mut usage, mut streamed) = (Said::default(), Map::new(), HashSet::new());
    for event in events {
        // A stream's later counts are totals, and may leave some out.
        let counts = event.get("message").unwrap_or(event)["usage"].as_object().cloned().unwrap_or_default();
        usage.extend(counts.into_iter().filter(|(_, count)| !count.is_null()));
        let index = tokens(&event["index"]);
        let pieces = [(&event["content_block"], index), (&event["delta"], index)];
        for (block, index) in list(&event["content"]).iter().zip(0..).chain(pieces) {
            said.reasoning += text(&block["thinking"]);
            said.message += text(&block["text"]);
            if text(&block["type"]).ends_with("tool_use") {
                said.calls.insert(index, (text(&block["name"]).to_owned(), block["input"].to_string()));
            }
            let piece = text(&block["partial_json"]);
            if let Some((_, arguments)) = said.calls.get_mut(&index).filter(|_| !piece.is_empty()) {
                if streamed.insert(index) {
                    arguments.clear();
                }
                *arguments += piece;
            }
        }
    }
    Said { usage: anthropic::usage(&json!({ "usage": usage })), ..said }
}
