//! Gemini's `generateContent` with the `computerUse` tool, in both of its vocabularies.

use std::{collections::VecDeque, time::Duration};

use reenact_store::{
    Frame,
    event::{Action, Button, Point, Usage},
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{click, exceeds, list, text, tokens, verbatim, within_call_limit};
use crate::{
    Result, address,
    model::{
        ModelSettings, Surface,
        body::{Body, Images, Item},
        command::{Command, Direction},
        conversation::{Call, Check, Conversation, Endpoint, Fault, OurTurn, Plan, Remark, Remedy, Reply},
        screen::Screen,
    },
};

/// Coordinates run from 0 to 999 on each axis, whatever the size of the screen.
const GRID: i64 = 1000;
const TURNS_WITH_IMAGES: usize = 3;

pub struct Gemini {
    model: String,
    fixed: Value,
    contents: Vec<Item>,
    /// Where turns with screenshots are in `contents`, and what replaces each once it is old.
    prunable: VecDeque<(usize, Item)>,
}

impl Gemini {
    pub fn new(settings: &ModelSettings, system_prompt: &str) -> Self {
        let environment = match settings.surface {
            Surface::Browser => "ENVIRONMENT_BROWSER",
            Surface::Desktop => "ENVIRONMENT_DESKTOP",
        };
        let mut fixed = json!({
            "tools": [{"computerUse": {"environment": environment}}],
            "generationConfig": {"thinkingConfig": {"includeThoughts": true}},
        });
        if !system_prompt.trim().is_empty() {
            fixed["systemInstruction"] = json!({"parts": [{"text": system_prompt}]});
        }
        let model = settings.model.trim_start_matches("models/").to_owned();
        Self { model, fixed, contents: Vec::new(), prunable: VecDeque::new() }
    }

    /// `parts` is called for the turn with its screenshots, and for the turn without.
    fn push(&mut self, parts: impl Fn(&mut dyn FnMut(&Frame) -> Option<Value>) -> Vec<Value>) {
        let mut images = Images::default();
        let whole =
            parts(&mut |frame| Some(json!({"inlineData": {"mimeType": "image/png", "data": images.add(frame)}})));
        let pruned = Item::new(&json!({"role": "user", "parts": parts(&mut |_| None)}), Images::default());
        self.prunable.push_back((self.contents.len(), pruned));
        self.contents.push(Item::new(&json!({"role": "user", "parts": whole}), images));
        if self.prunable.len() > TURNS_WITH_IMAGES
            && let Some((index, pruned)) = self.prunable.pop_front()
        {
            self.contents[index] = pruned;
        }
    }
}

impl Conversation for Gemini {
    fn endpoint(&self) -> Endpoint {
        Endpoint {
            default_base_url: "https://generativelanguage.googleapis.com",
            path: vec!["v1beta".into(), "models".into(), format!("{}:generateContent", self.model)],
            key_header: "x-goog-api-key",
            headers: Vec::new(),
        }
    }

    fn tell(&mut self, turn: &OurTurn) -> Result<()> {
        let reporting = turn.reporting_answer();
        if !turn.answers.is_empty() {
            self.push(|image| {
                let parts = turn.answers.iter().enumerate().map(|(index, answer)| {
                    let call = &answer.call.wire;
                    // The service wants an address even from a desktop.
                    let url = if answer.url.is_empty() { "about:blank" } else { &answer.url };
                    let response = object([
                        ("url", Some(url.into())),
                        ("error", answer.outcome.error().map(Value::from)),
                        ("report", turn.report.filter(|_| reporting == Some(index)).map(Value::from)),
                        ("safety_acknowledgement", (!answer.call.checks.is_empty()).then(|| "true".into())),
                    ]);
                    json!({"functionResponse": object([
                        ("id", call.get("id").cloned()),
                        ("name", call.get("name").cloned()),
                        ("response", Some(response)),
                        ("parts", image(&answer.frame).map(|part| json!([part]))),
                    ])})
                });
                parts.collect()
            });
        }
        if !turn.instructions.is_empty() {
            self.push(|image| {
                let texts =
                    turn.instructions.iter().map(String::as_str).chain(turn.report.filter(|_| reporting.is_none()));
                texts.map(|text| json!({"text": text})).chain(image(turn.frame)).collect()
            });
        }
        Ok(())
    }

    fn request(&self) -> Body {
        Body::new(&self.fixed, "contents", &self.contents, None)
    }

    fn usage(&self, response: &Value) -> Usage {
        usage(response)
    }

    fn accept(&mut self, response: &Value, raw: &str) -> std::result::Result<Reply, Fault> {
        #[derive(Deserialize)]
        struct Response {
            candidates: Vec<Candidate>,
        }
        #[derive(Deserialize)]
        struct Candidate {
            content: Content,
        }
        #[derive(Deserialize)]
        struct Content {
            parts: Box<RawValue>,
        }
        check_finish(response)?;
        let mut reply = Reply::default();
        for part in list(&response["candidates"][0]["content"]["parts"]) {
            match (part.get("functionCall").filter(|call| call.is_object()), text(&part["text"])) {
                (Some(call), _) => {
                    reply
                        .remarks
                        .extend(call["args"]["intent"].as_str().map(|intent| Remark::Reasoning(intent.into())));
                    reply.calls.push(read_call(call));
                }
                (None, "") => {}
                (None, said) if part["thought"] == true => reply.remarks.push(Remark::Reasoning(said.into())),
                (None, said) => reply.remarks.push(Remark::Message(said.into())),
            }
        }
        if reply.calls.is_empty() && reply.remarks.is_empty() {
            return Err(Fault::passing("the reply is empty"));
        }
        reply.paused = !reply.remarks.iter().any(|remark| matches!(remark, Remark::Message(_)));
        let reply = within_call_limit(reply)?;
        // Thought signatures sit on the parts, and must come back as they were.
        if let Some(Candidate { content }) = verbatim::<Response>(raw)?.candidates.first() {
            self.contents.push(Item::raw(format!(r#"{{"role":"model","parts":{}}}"#, content.parts)));
        }
        Ok(reply)
    }

    fn diagnose(&mut self, error: &Value) -> Option<Remedy> {
        let message = text(&error["message"]).to_lowercase();
        if message.contains("corrupted thought signature") || message.contains("exceeds the maximum number of tokens") {
            return Some(Remedy::Restart);
        }
        let delay = list(&error["details"]).iter().find_map(|detail| detail["retryDelay"].as_str())?;
        Some(Remedy::Retry(Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()))
    }

    fn translate(&self, command: &mut Command, screen: &Screen) -> std::result::Result<Plan, String> {
        let at = |command: &mut Command| point(command, "", screen);
        let click_with =
            |command: &mut Command, button, count| at(command).map(|at| click(at, button, count, Vec::new()));
        let action = match command.name.clone().as_str() {
            "open_web_browser" | "take_screenshot" => Action::Screenshot,
            "click" | "click_at" => click_with(command, Button::Left, 1)?,
            "double_click" => click_with(command, Button::Left, 2)?,
            "triple_click" => click_with(command, Button::Left, 3)?,
            "middle_click" => click_with(command, Button::Middle, 1)?,
            "right_click" => click_with(command, Button::Right, 1)?,
            "move" | "hover_at" => Action::Move { to: at(command)?, modifiers: Vec::new() },
            "mouse_down" => Action::MouseDown { at: at(command)?, button: Button::Left },
            "mouse_up" => Action::MouseUp { at: at(command)?, button: Button::Left },
            "drag_and_drop" => {
                let from = if command.has("start_x") { "start_" } else { "" };
                let to = if command.has("end_x") { "end_" } else { "destination_" };
                Action::Drag {
                    path: vec![point(command, from, screen)?, point(command, to, screen)?],
                    modifiers: Vec::new(),
                }
            }
            "type_text_at" => return typing(command, screen, true),
            "type" => return typing(command, screen, false),
            "key_combination" | "hotkey" => Action::KeyPress { keys: command.keys("keys")? },
            "press_key" => Action::KeyPress { keys: command.keys("key")? },
            "key_down" => Action::KeyDown { keys: command.keys("key")? },
            "key_up" => Action::KeyUp { keys: command.keys("key")? },
            "scroll" | "scroll_at" | "scroll_document" => scroll(command, screen)?,
            "wait" => Action::Wait { ms: command.milliseconds("seconds")?.unwrap_or(1000) },
            "wait_5_seconds" => Action::Wait { ms: 5000 },
            "navigate" => Action::Goto { url: address::complete(&command.required::<String>("url")?) },
            "search" => Action::Goto { url: "https://www.google.com/".into() },
            "go_back" => Action::Back,
            "go_forward" => Action::Forward,
            _ => return Err(command.unknown()),
        };
        Ok(vec![action].into())
    }

    fn is_full(&self) -> bool {
        exceeds(&self.contents, 400, usize::MAX, 18 << 20)
    }

    fn clear(&mut self) {
        self.contents.clear();
        self.prunable.clear();
    }
}

pub fn usage(response: &Value) -> Usage {
    let count = |name: &str| tokens(&response["usageMetadata"][name]);
    let cache_read = count("cachedContentTokenCount");
    Usage {
        input: count("promptTokenCount").saturating_sub(cache_read) + count("toolUsePromptTokenCount"),
        cache_read,
        cache_write: 0,
        output: count("candidatesTokenCount") + count("thoughtsTokenCount"),
    }
}

/// An object of the members that are present.
fn object<const N: usize>(members: [(&str, Option<Value>); N]) -> Value {
    members.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn check_finish(response: &Value) -> std::result::Result<(), Fault> {
    if let Some(reason) = response["promptFeedback"]["blockReason"].as_str() {
        return Err(Fault::new(Remedy::DropTask, format!("the prompt was blocked ({reason}); reword the task")));
    }
    let candidate = &response["candidates"][0];
    let reason = text(&candidate["finishReason"]);
    let remedy = match reason {
        "STOP" | "" => return Ok(()),
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER" => Remedy::Retry(None),
        "MISSING_THOUGHT_SIGNATURE" => Remedy::Restart,
        "SAFETY" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "MODEL_ARMOR" => Remedy::DropTask,
        _ => Remedy::GiveUp,
    };
    let message = format!("the reply ended with {reason}. {}", text(&candidate["finishMessage"]));
    Err(Fault::new(remedy, message.trim_end_matches(['.', ' '])))
}

fn read_call(call: &Value) -> Call {
    let mut command = Command::new(text(&call["name"]), &call["args"]);
    command.skip("safety_decision");
    command.skip("intent");
    let safety = &call["args"]["safety_decision"];
    let decision = text(&safety["decision"]);
    let check = (!safety.is_null()).then(|| Check {
        code: decision.into(),
        message: text(&safety["explanation"]).into(),
        forbids: decision != "require_confirmation",
        approved: false,
    });
    Call { wire: call.clone(), commands: [command].into(), checks: check.into_iter().collect() }
}

fn pixels(on_grid: i32, size: u32) -> i32 {
    (i64::from(on_grid) * i64::from(size) / GRID) as i32
}

fn point(command: &mut Command, prefix: &str, screen: &Screen) -> std::result::Result<Point, String> {
    let mut along = |axis: &str, size: u32| match command.required::<i32>(&format!("{prefix}{axis}"))? {
        on_grid @ 0..=1000 => Ok(pixels(on_grid.min(999), size)),
        _ => Err(format!("`{prefix}{axis}` must be from 0 to 999")),
    };
    Ok(Point { x: along("x", screen.frame.width)?, y: along("y", screen.frame.height)? })
}

/// The old vocabulary clears the field and presses Enter unless told not to; the new one does neither.
fn typing(command: &mut Command, screen: &Screen, is_old: bool) -> std::result::Result<Plan, String> {
    let press = |key: &str| Action::KeyPress { keys: vec![key.into()] };
    let at = (is_old || command.has("x")).then(|| point(command, "", screen)).transpose()?;
    let text: String = command.required("text")?;
    let clears = command.optional("clear_before_typing")?.unwrap_or(is_old);
    let mut actions = Vec::new();
    // A prompt dialog takes keys only, and the old vocabulary has no way to type without a point.
    if screen.dialog.is_none() {
        actions.extend(at.map(Action::click));
        actions.extend(clears.then(|| press("Control+a")));
        actions.extend((clears && text.is_empty()).then(|| press("Delete")));
    }
    actions.extend((!text.is_empty()).then_some(Action::Type { text }));
    actions.extend(command.optional("press_enter")?.unwrap_or(is_old).then(|| press("Enter")));
    Ok(actions.into())
}

fn scroll(command: &mut Command, screen: &Screen) -> std::result::Result<Action, String> {
    let (width, height) = (screen.frame.width, screen.frame.height);
    let at = match command.name == "scroll_document" {
        true => Point { x: pixels(500, width), y: pixels(500, height) },
        false => point(command, "", screen)?,
    };
    let Direction(x_sign, y_sign) = command.required("direction")?;
    let along = if x_sign == 0 { height } else { width };
    let distance = match (command.optional("magnitude_in_pixels")?, command.optional("magnitude")?) {
        (Some(distance), _) => distance,
        (None, None) if command.name == "scroll" => 300,
        (None, on_grid) => pixels(on_grid.unwrap_or(800), along),
    };
    Ok(Action::Scroll { at, dx: x_sign * distance, dy: y_sign * distance, modifiers: Vec::new() })
}
