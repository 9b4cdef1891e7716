//! OpenAI's Responses API with the `computer` tool, also on Azure and compatible servers.

use reenact_store::{
    Frame, Hash,
    event::{Action, Button, Point, Usage},
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{click, exceeds, list, text, tokens, verbatim, within_call_limit};
use crate::{
    Result, address,
    model::{
        ModelSettings,
        body::{Body, Images, Item},
        command::Command,
        conversation::{Answer, Call, Check, Conversation, Endpoint, Fault, OurTurn, Plan, Remark, Remedy, Reply},
        screen::Screen,
    },
};

const WAIT_MS: u32 = 2000;
const SCREEN_UNCHANGED: &str = "The screen is as in your last screenshot.";
const SCREEN_CHANGED: &str = "The screen has changed since your last screenshot. Take a new one before you act.";

pub struct OpenAi {
    fixed: Value,
    /// What follows `previous_response_id`, or the whole history if the server keeps none.
    input: Vec<Item>,
    previous_response_id: Option<String>,
    server_keeps_history: bool,
    /// The newest screenshot in the conversation.
    shown: Option<Hash>,
    is_blind: bool,
}

impl OpenAi {
    pub fn new(settings: &ModelSettings, system_prompt: &str) -> Self {
        let fixed = json!({
            "model": settings.model,
            "instructions": system_prompt,
            "tools": [{"type": "computer"}],
            "reasoning": {"summary": "auto"},
            "truncation": "auto",
        });
        Self {
            fixed,
            input: Vec::new(),
            previous_response_id: None,
            server_keeps_history: true,
            shown: None,
            is_blind: false,
        }
    }

    fn image_url(&mut self, frame: &Frame, images: &mut Images) -> String {
        self.shown = Some(frame.hash);
        format!("data:image/png;base64,{}", images.add(frame))
    }

    fn output(&mut self, answer: &Answer) -> Item {
        let (call, mut images) = (&answer.call.wire, Images::default());
        if call["type"] == "function_call" {
            let output = answer.outcome.error().unwrap_or("Done.");
            return Item::new(
                &json!({"type": "function_call_output", "call_id": call["call_id"], "output": output}),
                images,
            );
        }
        let image_url = self.image_url(&answer.frame, &mut images);
        let mut output = json!({
            "type": "computer_call_output",
            "call_id": call["call_id"],
            "output": {"type": "computer_screenshot", "image_url": image_url, "detail": "original"},
        });
        if !answer.call.checks.is_empty() {
            output["acknowledged_safety_checks"] = call["pending_safety_checks"].clone();
        }
        Item::new(&output, images)
    }
}

impl Conversation for OpenAi {
    fn endpoint(&self) -> Endpoint {
        Endpoint {
            default_base_url: "https://api.openai.com/v1",
            path: vec!["responses".into()],
            key_header: "authorization",
            headers: Vec::new(),
        }
    }

    fn tell(&mut self, turn: &OurTurn) -> Result<()> {
        for answer in turn.answers {
            let output = self.output(answer);
            self.input.push(output);
        }
        // A call's output has no room for text, so errors go in a message.
        let errors = turn.answers.iter().filter_map(|answer| {
            Some(format!(
                "Error from the computer, in call {}: {}",
                text(&answer.call.wire["call_id"]),
                answer.outcome.error()?
            ))
        });
        let texts = errors.chain(turn.instructions.iter().cloned()).chain(turn.report.map(str::to_owned));
        let input_text = |text: &str| json!({"type": "input_text", "text": text});
        let mut content: Vec<_> = texts.map(|text| input_text(&text)).collect();

        // With this tool the API refuses a second image in messages, so only a conversation's first one has a screenshot.
        let mut images = Images::default();
        if self.shown.is_none() {
            let image_url = self.image_url(turn.frame, &mut images);
            content.push(json!({"type": "input_image", "image_url": image_url, "detail": "original"}));
        } else if self.shown != Some(turn.frame.hash) {
            content.push(input_text(SCREEN_CHANGED));
        } else if turn.answers.is_empty() {
            content.push(input_text(SCREEN_UNCHANGED));
        }
        self.is_blind = self.shown != Some(turn.frame.hash);
        if !content.is_empty() {
            self.input.push(Item::new(&json!({"role": "user", "content": content}), images));
        }
        Ok(())
    }

    fn request(&self) -> Body {
        let previous = self.previous_response_id.as_deref().map(|id| ("previous_response_id", id));
        Body::new(&self.fixed, "input", &self.input, previous)
    }

    fn usage(&self, response: &Value) -> Usage {
        usage(response)
    }

    fn accept(&mut self, response: &Value, raw: &str) -> std::result::Result<Reply, Fault> {
        #[derive(Deserialize)]
        struct Response {
            id: String,
            output: Vec<Box<RawValue>>,
        }
        check_status(response)?;
        let Response { id, output } = verbatim(raw)?;
        let reply = within_call_limit(read_output(list(&response["output"]))?)?;
        if self.server_keeps_history {
            self.input.clear();
            self.previous_response_id = Some(id);
        } else {
            self.input.extend(output.iter().map(|item| Item::raw(item.get().to_owned())));
        }
        Ok(reply)
    }

    fn diagnose(&mut self, error: &Value) -> Option<Remedy> {
        match (text(&error["code"]), text(&error["param"])) {
            ("insufficient_quota", _) => Some(Remedy::GiveUp),
            ("context_length_exceeded", _) => Some(Remedy::Restart),
            ("invalid_prompt" | "content_filter", _) => Some(Remedy::DropTask),
            // As with zero data retention, or a compatible server without storage.
            ("previous_response_not_found", _) | (_, "previous_response_id") => {
                self.server_keeps_history = false;
                self.fixed["include"] = json!(["reasoning.encrypted_content"]);
                Some(Remedy::Restart)
            }
            _ => None,
        }
    }

    fn translate(&self, command: &mut Command, _: &Screen) -> std::result::Result<Plan, String> {
        let action = match command.name.clone().as_str() {
            "screenshot" => Action::Screenshot,
            "click" => {
                let button = match command.optional::<String>("button")?.as_deref().unwrap_or("left") {
                    "left" => Button::Left,
                    "right" => Button::Right,
                    "wheel" | "middle" => Button::Middle,
                    "back" => Button::Back,
                    "forward" => Button::Forward,
                    _ => return Err("`button` must be left, right, wheel, back or forward".into()),
                };
                click(point(command)?, button, 1, command.modifiers("keys")?)
            }
            "double_click" => click(point(command)?, Button::Left, 2, command.modifiers("keys")?),
            "move" => Action::Move { to: point(command)?, modifiers: command.modifiers("keys")? },
            "drag" => match command.required::<Vec<Point>>("path")? {
                path if path.len() < 2 => return Err("`path` must have two points or more".into()),
                path => Action::Drag { path, modifiers: command.modifiers("keys")? },
            },
            "scroll" => Action::Scroll {
                at: point(command)?,
                dx: command.optional("scroll_x")?.unwrap_or(0),
                dy: command.optional("scroll_y")?.unwrap_or(0),
                modifiers: command.modifiers("keys")?,
            },
            "keypress" => Action::KeyPress { keys: command.keys("keys")? },
            "type" => Action::Type { text: command.required("text")? },
            "wait" => Action::Wait { ms: WAIT_MS },
            // Not in the API's own set, but compatible servers send them.
            "goto" => Action::Goto { url: address::complete(&command.required::<String>("url")?) },
            "back" => Action::Back,
            "forward" => Action::Forward,
            _ => return Err(command.unknown()),
        };
        Ok(vec![action].into())
    }

    fn is_full(&self) -> bool {
        !self.server_keeps_history && exceeds(&self.input, 600, 80, 20 << 20)
    }

    fn is_blind(&self) -> bool {
        self.is_blind
    }

    fn clear(&mut self) {
        self.input.clear();
        (self.previous_response_id, self.shown) = (None, None);
    }
}

pub fn usage(response: &Value) -> Usage {
    let (usage, details) = (&response["usage"], &response["usage"]["input_tokens_details"]);
    let (cache_read, cache_write) = (tokens(&details["cached_tokens"]), tokens(&details["cache_write_tokens"]));
    let input = tokens(&usage["input_tokens"]).saturating_sub(cache_read + cache_write);
    Usage { input, cache_read, cache_write, output: tokens(&usage["output_tokens"]) }
}

fn point(command: &mut Command) -> std::result::Result<Point, String> {
    Ok(Point { x: command.required("x")?, y: command.required("y")? })
}

/// A response can fail under HTTP 200, and the calls of an unfinished one must not run.
fn check_status(response: &Value) -> std::result::Result<(), Fault> {
    let (error, reason) = (&response["error"], text(&response["incomplete_details"]["reason"]));
    let (remedy, cause) = match response["status"].as_str() {
        Some("completed") | None if error.is_null() => return Ok(()),
        Some("incomplete") if reason == "content_filter" => {
            (Remedy::DropTask, "was stopped by a content filter".into())
        }
        Some("incomplete") => (Remedy::GiveUp, format!("is incomplete: {reason}")),
        Some(status) if error.is_null() => (Remedy::Retry(None), format!("is {status}")),
        _ => {
            let remedy = match text(&error["code"]) {
                "server_error" | "rate_limit_exceeded" => Remedy::Retry(None),
                "invalid_prompt" | "misalignment_policy_violation" => Remedy::DropTask,
                _ => Remedy::DropHistory,
            };
            (remedy, format!("failed: {} ({})", text(&error["message"]), text(&error["code"])))
        }
    };
    Err(Fault::new(remedy, format!("the response {cause}")))
}

fn read_output(output: &[Value]) -> std::result::Result<Reply, Fault> {
    let mut reply = Reply::default();
    for item in output {
        match text(&item["type"]) {
            "reasoning" => {
                reply
                    .remarks
                    .extend(list(&item["summary"]).iter().map(|part| Remark::Reasoning(text(&part["text"]).into())));
            }
            "message" => {
                reply.paused = item["phase"] == "commentary";
                for part in list(&item["content"]) {
                    if let Some(refusal) = part["refusal"].as_str() {
                        return Err(Fault::new(Remedy::DropTask, format!("the model refused: {refusal}")));
                    }
                    reply.remarks.push(Remark::Message(text(&part["text"]).into()));
                }
            }
            "computer_call" | "function_call" if !item["call_id"].is_string() => {
                return Err(Fault::passing("a call has no call_id"));
            }
            "computer_call" => {
                // The preview tool sent one action where the current one sends a list.
                let actions =
                    list(&item["actions"]).iter().chain(item.get("action").filter(|_| item["actions"].is_null()));
                let checks = list(&item["pending_safety_checks"]).iter().map(|check| Check {
                    code: text(&check["code"]).into(),
                    message: text(&check["message"]).into(),
                    forbids: false,
                    approved: false,
                });
                let commands = actions.map(|action| Command::tagged("type", action)).collect();
                reply.calls.push(Call { wire: item.clone(), commands, checks: checks.collect() });
            }
            "function_call" => {
                let arguments = serde_json::from_str(text(&item["arguments"])).unwrap_or_default();
                let commands = [Command::new(text(&item["name"]), &arguments)].into();
                reply.calls.push(Call { wire: item.clone(), commands, checks: Vec::new() });
            }
            _ => {}
        }
    }
    Ok(reply)
}
