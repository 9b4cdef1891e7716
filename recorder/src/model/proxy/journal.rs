//! Logs each call with its answer once it is over. Calls may overlap, and this keeps each pair together.

use reenact_store::{
    RunWriter,
    event::{BodyPart, Event, ModelRequest},
};
use serde_json::Value;
use url::Url;

use super::{
    Call,
    answer::{Ending, Received},
    call::public_query,
    parts,
    story::{self, Prompts},
    wire::{self, Format},
};
use crate::{
    describe,
    model::transport::{MAX_ERROR_CHARS, MIN_SECRET_CHARS},
};

pub struct Journal {
    log: RunWriter,
    /// The last body that was logged, whole.
    previous: Vec<BodyPart>,
    prompts: Prompts,
}

impl Journal {
    pub fn new(log: RunWriter) -> Self {
        Self { log, previous: Vec::new(), prompts: Prompts::default() }
    }

    pub fn log(&mut self, call: Call, mut url: Url, received: Received, ending: &Ending) {
        let keys: Vec<_> =
            call.credentials(url.query()).into_iter().filter(|key| key.len() >= MIN_SECRET_CHARS).collect();
        keys.iter().for_each(|key| self.log.conceal(key));
        url.set_query(public_query(url.query()).as_deref());

        let (format, body) = (Format::of(&call.path), without_files(&call.parts));
        let mut response = received.logged(ending);
        let events = wire::events(&response.body);
        let said = format.map(|format| format.said(&events)).unwrap_or_default();
        response.usage = said.usage;
        let complaint = match (response.status, wire::error(&events)) {
            (Some(status @ 300..), message) => {
                Some(format!("HTTP {status}: {}", message.unwrap_or(&response.body).trim()))
            }
            (_, message) => message.map(str::to_owned),
        };
        // Some servers quote the key in an error, which is shown as well as logged.
        let complaint = complaint.map(|text| keys.iter().fold(text, |text, key| text.replace(key, "[key]")));
        response.error = response.error.or(complaint.map(|text| describe::escaped(&text, MAX_ERROR_CHARS)));

        let retries =
            call.head.headers.get("x-stainless-retry-count").and_then(|count| count.to_str().ok()?.parse().ok());
        let request = ModelRequest {
            provider: call.service.name().into(),
            model: wire::model(&call.path, &body).to_owned(),
            url: url.into(),
            headers: call.public_headers(),
            attempt: retries.unwrap_or(0_u32).saturating_add(1),
            kept_parts: 0,
            parts: parts::after(&call.parts, &self.previous),
        };
        self.previous = call.parts;
        let asked = format.map(|format| self.prompts.news(format.asked(&body))).unwrap_or_default();
        let exchange = [Event::ModelRequest(request), Event::ModelResponse(response)];
        asked.into_iter().chain(exchange).chain(story::of_answer(said)).for_each(|event| self.log.append(event));
    }
}

fn without_files(parts: &[BodyPart]) -> Value {
    let texts =
        parts.iter().filter_map(|part| if let BodyPart::Text(text) = part { Some(text.as_str()) } else { None });
    serde_json::from_str(&texts.collect::<String>()).unwrap_or_default()
}
