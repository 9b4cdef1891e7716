//! Reads requests and answers, streamed or not. One file a format. What cannot be read is passed on all the same.

mod anthropic;
mod chat;
mod gemini;
mod responses;

use std::collections::BTreeMap;

use reenact_store::event::Usage;
use serde_json::Value;

use crate::model::providers::{list, text};

/// The `type` of an event after which a stream has no more.
const LAST_EVENTS: [&str; 4] = ["message_stop", "response.completed", "response.incomplete", "response.failed"];

#[derive(Clone, Copy)]
pub enum Format {
    Responses,
    Chat,
    Anthropic,
    Gemini,
}

#[derive(Default)]
pub struct Asked {
    pub system: Vec<String>,
    /// The user's first message.
    pub first: Option<String>,
    /// The messages and tool results since the model's last turn.
    pub latest: Vec<String>,
    pub turns: usize,
}

#[derive(Default)]
pub struct Said {
    pub reasoning: String,
    pub message: String,
    /// Each one's name and its arguments as JSON, by its place in the answer.
    pub calls: BTreeMap<u64, (String, String)>,
    pub usage: Usage,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        let endings = [
            ("/responses", Self::Responses),
            ("/chat/completions", Self::Chat),
            ("/messages", Self::Anthropic),
            (":generateContent", Self::Gemini),
            (":streamGenerateContent", Self::Gemini),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, format)| format)
    }

    pub fn asked(self, request: &Value) -> Asked {
        let mut asked = Asked::default();
        match self {
            Self::Responses => responses::asked(request, &mut asked),
            Self::Chat | Self::Anthropic => {
                asked.add("system", words(&request["system"]));
                list(&request["messages"])
                    .iter()
                    .for_each(|turn| asked.add(text(&turn["role"]), words(&turn["content"])));
            }
            Self::Gemini => gemini::asked(request, &mut asked),
        }
        asked
    }

    pub fn said(self, events: &[Value]) -> Said {
        match self {
            Self::Responses => responses::said(events),
            Self::Chat => chat::said(events),
            Self::Anthropic => anthropic::said(events),
            Self::Gemini => gemini::said(events),
        }
    }
}

impl Asked {
    fn add(&mut self, role: &str, words: String) {
        self.turns += 1;
        match role {
            "assistant" | "model" => self.latest.clear(),
            _ if words.trim().is_empty() => {}
            "system" | "developer" => self.system.push(words),
            _ => {
                if role == "user" && self.first.is_none() {
                    self.first = Some(words.clone());
                }
                self.latest.push(words);
            }
        }
    }
}

impl Said {
    fn add_call(&mut self, name: &str, arguments: String) {
        self.calls.insert(self.calls.len() as u64, (name.to_owned(), arguments));
    }
}

/// The text of a message's content, which is a string or a list of parts.
fn words(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(words).filter(|words| !words.is_empty()).collect::<Vec<_>>().join("\n"),
        Value::Object(part) => {
            ["text", "refusal", "content"].iter().find_map(|key| part.get(*key)).map(words).unwrap_or_default()
        }
        _ => String::new(),
    }
}

/// The events of a stream, or the one value of an answer that is none.
pub fn events(body: &str) -> Vec<Value> {
    match serde_json::from_str(body) {
        Ok(Value::Array(events)) => events,
        Ok(whole) => vec![whole],
        Err(_) => body.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok()).collect(),
    }
}

/// Whether the last event of a stream has come whole.
pub fn ends_stream(body: &[u8]) -> bool {
    let Some(body) = body.strip_suffix(b"\n\n").or(body.strip_suffix(b"\r\n\r\n")) else { return false };
    let last_line = &body[memchr::memrchr(b'\n', body).map_or(0, |at| at + 1)..];
    last_line.strip_prefix(b"data:").is_some_and(|data| {
        data.trim_ascii() == b"[DONE]"
            || serde_json::from_slice(data).is_ok_and(|event: Value| LAST_EVENTS.contains(&text(&event["type"])))
    })
}

/// A stream can fail after its status has been sent.
pub fn error(events: &[Value]) -> Option<&str> {
    events.iter().find_map(|event| {
        let flat = if event["type"] == "error" { event } else { &Value::Null };
        [&event["error"], &event["response"]["error"], flat].into_iter().find_map(|error| error["message"].as_str())
    })
}

/// Gemini names it in the path.
pub fn model<'a>(path: &'a str, request: &'a Value) -> &'a str {
    let in_path =
        || ["/models/", "/deployments/"].iter().find_map(|before| path.split_once(before)?.1.split([':', '/']).next());
    request["model"].as_str().or_else(in_path).unwrap_or("unknown")
}
