//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::{Asked, Said, words};
use crate::model::providers::{list, openai, text};

pub fn asked(request: &Value, asked: &mut Asked) {
    asked.add("system", words(&request["instructions"]));
    asked.add("user", text(&request["input"]).to_owned());
    for item in list(&request["input"]) {
        match item["role"].as_str() {
            Some(role) => asked.add(role, words(&item["content"])),
            None if text(&item["type"]).ends_with("_output") => asked.add("tool", words(&item["output"])),
            None => asked.add("assistant", String::new()),
        }
    }
}

/// A stream's last event holds the whole response. One that ended early has the items that were done.
pub fn said(events: &[Value]) -> Said {
    let response = events.last().map_or(&Value::Null, |last| last.get("response").unwrap_or(last));
    let done = events.iter().filter(|event| event["type"] == "response.output_item.done").map(|event| &event["item"]);
    let output = list(&response["output"]);
    let mut said = Said { usage: openai::usage(response), ..Said::default() };
    for item in output.iter().chain(done.filter(|_| output.is_empty())) {
        match text(&item["type"]) {
            "reasoning" => said.reasoning += &format!("{}{}\n", words(&item["summary"]), words(&item["content"])),
            "message" => said.message += &format!("{}\n", words(&item["content"])),
            "function_call" => said.add_call(text(&item["name"]), text(&item["arguments"]).to_owned()),
            kind if let Some(tool) = kind.strip_suffix("_call") => {
                let given = ["actions", "action", "arguments", "input"].map(|key| &item[key]);
                let arguments = given.into_iter().find(|given| !given.is_null()).cloned().unwrap_or(json!({}));
                said.add_call(item["name"].as_str().unwrap_or(tool), arguments.to_string());
            }
            _ => {}
        }
    }
    said
}
