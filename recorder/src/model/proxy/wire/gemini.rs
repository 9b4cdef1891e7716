//! Gemini's `generateContent`. A request may spell its fields in either case.

use serde_json::{Value, json};

use super::{Asked, Said, words};
use crate::model::providers::{gemini, list, text};

pub fn asked(request: &Value, asked: &mut Asked) {
    let system = request.get("systemInstruction").unwrap_or(&request["system_instruction"]);
    asked.add("system", words(&system["parts"]));
    for turn in list(&request["contents"]) {
        let results = list(&turn["parts"])
            .iter()
            .filter_map(|part| part.get("functionResponse").or(part.get("function_response")));
        results.for_each(|result| asked.add("tool", result["response"].to_string()));
        asked.add(turn["role"].as_str().unwrap_or("user"), words(&turn["parts"]));
    }
}

pub fn said(events: &[Value]) -> Said {
    let mut said = Said::default();
    for event in events {
        if event["usageMetadata"].is_object() {
            said.usage = gemini::usage(event);
        }
        for part in list(&event["candidates"][0]["content"]["parts"]) {
            match part.get("functionCall") {
                Some(call) => said.add_call(text(&call["name"]), call.get("args").unwrap_or(&json!({})).to_string()),
                None if part["thought"] == true => said.reasoning += text(&part["text"]),
                None => said.message += text(&part["text"]),
            }
        }
    }
    said
}
