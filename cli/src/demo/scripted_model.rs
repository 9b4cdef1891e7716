//! Stands in for a model: it speaks OpenAI's Responses API, and gives the same answers whatever it is shown.

use anyhow::Result;
use axum::{Json, Router, extract::DefaultBodyLimit, routing::post};
use reenact_recorder::model::{ModelSettings, Provider};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Server;
use crate::{recording::Agent, terminal::consent::Approver};

const NAME: &str = "scripted-demo";
pub const TASK: &str = "Order the Ethiopia Guji and a dripper with the code WELCOME10, for demo@example.com.";

const RESPONSE_ID_PREFIX: &str = "resp_";
const MAX_REQUEST_BYTES: usize = 32 << 20;

/// A thought and its actions for each turn. The points are those of `site/shop.css` in the default viewport.
fn script() -> [(&'static str, Value); 3] {
    let click = |x: u32, y: u32| json!({"type": "click", "button": "left", "x": x, "y": y});
    let write = |text: &str| json!({"type": "type", "text": text});
    [
        ("Both products are on this page.", json!([click(244, 412), click(244, 732)])),
        ("The basket has a field for the code.", json!([click(996, 416), write("WELCOME10"), click(1156, 416)])),
        ("That leaves the email address.", json!([click(1040, 616), write("demo@example.com"), click(1040, 668)])),
    ]
}

#[derive(Deserialize)]
struct Request {
    previous_response_id: Option<String>,
}

/// The real provider code, pointed at `server`. None of the user's keys or addresses has a part in it.
pub fn agent(server: &Server) -> Result<Agent> {
    let defaults = ModelSettings::new(Provider::OpenAi, "sk-the-demo-needs-no-key");
    let model = ModelSettings { model: NAME.into(), base_url: Some(server.url()), ..defaults };
    Agent::model(model, Agent::DEFAULT_MAX_STEPS, Approver::Nobody, &[])
}

pub fn routes() -> Router {
    Router::new().route("/responses", post(respond)).layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
}

/// A response's id is the number of the turn that follows it.
async fn respond(Json(request): Json<Request>) -> Json<Value> {
    let previous = request.previous_response_id.unwrap_or_default();
    let turn: usize = previous.trim_start_matches(RESPONSE_ID_PREFIX).parse().unwrap_or(0);
    let output = match script().into_iter().nth(turn) {
        Some((thought, actions)) => json!([
            {"type": "reasoning", "id": format!("rs_{turn}"), "summary": [{"type": "summary_text", "text": thought}]},
            {"type": "computer_call", "id": format!("cu_{turn}"), "call_id": format!("call_{turn}"),
             "status": "completed", "actions": actions},
        ]),
        None => json!([
            {"type": "message", "id": format!("msg_{turn}"), "role": "assistant", "status": "completed",
             "content": [{"type": "output_text", "text": "The order is placed.", "annotations": []}]},
        ]),
    };
    Json(json!({
        "id": format!("{RESPONSE_ID_PREFIX}{}", turn.saturating_add(1)), "object": "response", "model": NAME,
        "status": "completed", "error": null, "output": output,
        "usage": {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0},
    }))
}
