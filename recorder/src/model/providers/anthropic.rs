//! Anthropic's Messages API with the computer toolset, or the older computer tools for the models that need them.

use reenact_store::{
    Frame,
    event::{Action, Button, Point, Rect, Usage, Viewport},
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{click, exceeds, text, tokens, verbatim, within_call_limit};
use crate::{
    Result,
    model::{
        ModelSettings,
        body::{Body, Images, Item},
        command::{Command, Direction},
        conversation::{Answer, Call, Conversation, Endpoint, Fault, OurTurn, Plan, Remark, Remedy, Reply, View},
        picture,
        screen::Screen,
    },
};

const MAX_TOKENS: u32 = 16_384;
const PIXELS_PER_WHEEL_CLICK: i32 = 100;
const MAX_KEY_PRESSES: usize = 100;
const MAX_ZOOM: f64 = 4.0;

/// A model's major and minor version.
type Version = (u32, u32);

pub struct Anthropic {
    model: String,
    system_prompt: String,
    version: Version,
    /// The older tool's type and beta, for a model from before the toolset.
    older_tool: Option<(&'static str, &'static str)>,
    /// Only ever appended to: newer models refuse an edited history, and the cache depends on it too.
    messages: Vec<Item>,
    /// The size of the screenshots as the model gets them.
    display: Viewport,
}

impl Anthropic {
    pub fn new(settings: &ModelSettings, system_prompt: &str) -> Self {
        let version = version_of(&settings.model);
        let older_tool = match version {
            _ if version >= (4, 8) => None,
            _ if version >= (4, 6) || (version == (4, 5) && settings.model.contains("opus")) => {
                Some(("computer_20251124", "computer-use-2025-11-24"))
            }
            _ => Some(("computer_20250124", "computer-use-2025-01-24")),
        };
        let (model, system_prompt) = (settings.model.clone(), system_prompt.to_owned());
        Self { model, system_prompt, version, older_tool, messages: Vec::new(), display: Viewport::default() }
    }

    /// The largest size up to the frame's own that the service neither refuses nor shrinks behind our back.
    fn display_for(&self, frame: &Frame) -> Viewport {
        // Beyond 20 images in a request, no side may be over 2000 pixels.
        let (max_side, max_patches) = if self.version >= (4, 7) { (2000, 4784) } else { (1568, 1460) };
        let long_side = frame.width.max(frame.height).max(1);
        let at = |side: u32| {
            let shrink = |length: u32| (u64::from(length) * u64::from(side) / u64::from(long_side)).max(1) as u32;
            Viewport { width: shrink(frame.width), height: shrink(frame.height) }
        };
        let fits = |size: &Viewport| size.width.div_ceil(28) * size.height.div_ceil(28) <= max_patches;
        (1..=long_side.min(max_side)).rev().map(at).find(fits).unwrap_or(at(1))
    }

    fn image(&self, frame: &Frame, zoom: Option<Rect>, images: &mut Images) -> Result<Value> {
        let shown = match zoom {
            None => picture::scaled(frame, self.display)?,
            Some(area) => {
                let ratio = |room: u32, length: u32| f64::from(room) / f64::from(length);
                let factor =
                    ratio(self.display.width, area.width).min(ratio(self.display.height, area.height)).min(MAX_ZOOM);
                let grow = |length: u32| ((f64::from(length) * factor) as u32).max(1);
                picture::region(frame, area, Viewport { width: grow(area.width), height: grow(area.height) })?
            }
        };
        Ok(
            json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": images.add(&shown)}}),
        )
    }

    /// `shows_screen` adds a screenshot that the call did not ask for, which saves the model a turn.
    fn result(&self, answer: &Answer, report: Option<&str>, shows_screen: bool, images: &mut Images) -> Result<Value> {
        let error = answer.outcome.error();
        let mut content = match (error, &answer.view) {
            (Some(error), _) => vec![text_block(error)],
            (None, View::Text(text)) => vec![text_block(text)],
            (None, View::Zoom(area)) => vec![self.image(&answer.frame, Some(*area), images)?],
            (None, View::Nothing) if !shows_screen => vec![text_block("OK")],
            (None, _) => vec![self.image(&answer.frame, None, images)?],
        };
        content.extend(report.map(text_block));
        let mut result = json!({"type": "tool_result", "tool_use_id": answer.call.wire["id"], "content": content});
        if let Some(toolset) = answer.call.wire["toolset_name"].as_str() {
            result["toolset_name"] = toolset.into();
        }
        if error.is_some() {
            result["is_error"] = true.into();
        }
        Ok(result)
    }

    fn on_screen(&self, shown: Point, screen: &Screen) -> Point {
        let (frame, display) = (&screen.frame, self.display);
        Point { x: rescale(shown.x, display.width, frame.width), y: rescale(shown.y, display.height, frame.height) }
    }

    fn zoom_area(&self, command: &mut Command, screen: &Screen) -> std::result::Result<Rect, String> {
        let wrong = || "`region` must be [x0, y0, x1, y1], an area of the screen".to_owned();
        let [x0, y0, x1, y1] = command.required::<Vec<i32>>("region")?.try_into().map_err(|_| wrong())?;
        let (start, end) =
            (self.on_screen(Point { x: x0, y: y0 }, screen), self.on_screen(Point { x: x1, y: y1 }, screen));
        let (x, y) = (start.x.max(0), start.y.max(0));
        let length =
            |from: i32, to: i32, size: u32| u32::try_from(to.min(size as i32) - from).ok().filter(|length| *length > 0);
        let size = length(x, end.x, screen.frame.width).zip(length(y, end.y, screen.frame.height));
        size.map(|(width, height)| Rect { x, y, width, height }).ok_or_else(wrong)
    }
}

impl Conversation for Anthropic {
    fn endpoint(&self) -> Endpoint {
        let beta = self.older_tool.map(|(_, beta)| ("anthropic-beta", beta));
        Endpoint {
            default_base_url: "https://api.anthropic.com",
            path: vec!["v1".into(), "messages".into()],
            key_header: "x-api-key",
            headers: [("anthropic-version", "2023-06-01")].into_iter().chain(beta).collect(),
        }
    }

    fn tell(&mut self, turn: &OurTurn) -> Result<()> {
        self.display = self.display_for(turn.frame);
        let (mut content, mut images) = (Vec::new(), Images::default());
        let reporting = turn.reporting_answer();
        // A result that is an error may hold text only, so a screenshot then follows the results.
        let screen_follows =
            !turn.instructions.is_empty() || turn.answers.iter().any(|answer| answer.outcome.error().is_some());
        for (index, answer) in turn.answers.iter().enumerate() {
            let shows_screen = !screen_follows && index + 1 == turn.answers.len();
            content.push(self.result(
                answer,
                turn.report.filter(|_| reporting == Some(index)),
                shows_screen,
                &mut images,
            )?);
        }
        let texts = turn.instructions.iter().map(String::as_str).chain(turn.report.filter(|_| reporting.is_none()));
        content.extend(texts.map(text_block));
        if screen_follows {
            content.push(self.image(turn.frame, None, &mut images)?);
        }
        self.messages.push(Item::new(&json!({"role": "user", "content": content}), images));
        Ok(())
    }

    fn request(&self) -> Body {
        let mut tool = json!({"type": "computer_toolset_20260801"});
        if let Some((kind, _)) = self.older_tool {
            let Viewport { width, height } = self.display;
            tool = json!({"type": kind, "name": "computer", "display_width_px": width, "display_height_px": height});
            if kind == "computer_20251124" {
                tool["enable_zoom"] = true.into();
            }
        }
        // On the request itself, the cache mark follows the newest message without the history being edited.
        let cached = json!({"type": "ephemeral"});
        let mut fixed =
            json!({"model": self.model, "max_tokens": MAX_TOKENS, "tools": [tool], "cache_control": cached});
        if !self.system_prompt.trim().is_empty() {
            fixed["system"] = json!([{"type": "text", "text": self.system_prompt, "cache_control": cached}]);
        }
        if self.version >= (4, 6) {
            fixed["thinking"] = json!({"type": "adaptive", "display": "summarized"});
        }
        Body::new(&fixed, "messages", &self.messages, None)
    }

    fn usage(&self, response: &Value) -> Usage {
        usage(response)
    }

    fn accept(&mut self, response: &Value, raw: &str) -> std::result::Result<Reply, Fault> {
        #[derive(Deserialize)]
        struct Response {
            content: Box<RawValue>,
        }
        check_stop(response)?;
        let blocks = response["content"].as_array().ok_or_else(|| Fault::passing("the answer has no content"))?;
        let mut reply = Reply { paused: response["stop_reason"] == "pause_turn", ..Reply::default() };
        for block in blocks {
            match text(&block["type"]) {
                "thinking" => reply.remarks.push(Remark::Reasoning(text(&block["thinking"]).into())),
                "text" => reply.remarks.push(Remark::Message(text(&block["text"]).into())),
                "tool_use" => {
                    let command = match text(&block["name"]) {
                        "computer" => Command::tagged("action", &block["input"]),
                        name => Command::new(name, &block["input"]),
                    };
                    reply.calls.push(Call { wire: block.clone(), commands: [command].into(), checks: Vec::new() });
                }
                _ => {}
            }
        }
        let reply = within_call_limit(reply)?;
        // The service sends empty replies but refuses them in a history.
        if !blocks.is_empty() {
            let Response { content } = verbatim(raw)?;
            self.messages.push(Item::raw(format!(r#"{{"role":"assistant","content":{content}}}"#)));
        }
        Ok(reply)
    }

    fn diagnose(&mut self, error: &Value) -> Option<Remedy> {
        text(&error["message"]).contains("prompt is too long").then_some(Remedy::Restart)
    }

    fn translate(&self, command: &mut Command, screen: &Screen) -> std::result::Result<Plan, String> {
        let place = |command: &mut Command, field: &str| command.required(field).map(|at| self.on_screen(at, screen));
        let at = |command: &mut Command| {
            if command.has("coordinate") { place(command, "coordinate") } else { Ok(screen.pointer) }
        };
        // On pointer actions, `text` names held keys.
        let click_with = |command: &mut Command, button, count| -> std::result::Result<_, String> {
            Ok(click(at(command)?, button, count, command.modifiers("text")?))
        };
        let looking = |view| Ok(Plan { actions: vec![Action::Screenshot], view });
        let action = match command.name.clone().as_str() {
            "screenshot" => return looking(View::Screen),
            "zoom" => return looking(View::Zoom(self.zoom_area(command, screen)?)),
            "cursor_position" => {
                let x = rescale(screen.pointer.x, screen.frame.width, self.display.width);
                let y = rescale(screen.pointer.y, screen.frame.height, self.display.height);
                return Ok(Plan { actions: Vec::new(), view: View::Text(format!("X={x}, Y={y}")) });
            }
            "left_click" => click_with(command, Button::Left, 1)?,
            "double_click" => click_with(command, Button::Left, 2)?,
            "triple_click" => click_with(command, Button::Left, 3)?,
            "middle_click" => click_with(command, Button::Middle, 1)?,
            "right_click" => click_with(command, Button::Right, 1)?,
            "left_click_drag" => Action::Drag {
                path: vec![place(command, "start_coordinate")?, place(command, "coordinate")?],
                modifiers: command.modifiers("text")?,
            },
            "mouse_move" => Action::Move { to: place(command, "coordinate")?, modifiers: Vec::new() },
            "left_mouse_down" => Action::MouseDown { at: at(command)?, button: Button::Left },
            "left_mouse_up" => Action::MouseUp { at: at(command)?, button: Button::Left },
            "scroll" => {
                let Direction(x_sign, y_sign) = command.required("scroll_direction")?;
                let distance = command.required::<i32>("scroll_amount")? * PIXELS_PER_WHEEL_CLICK;
                let modifiers = command.modifiers("text")?;
                Action::Scroll { at: at(command)?, dx: x_sign * distance, dy: y_sign * distance, modifiers }
            }
            "type" => Action::Type { text: command.required("text")? },
            "key" => return key_presses(command).map(Plan::from),
            "hold_key" => {
                let keys = command.keys("text")?;
                let wait = Action::Wait { ms: command.milliseconds("duration")?.unwrap_or(1000) };
                return Ok(vec![Action::KeyDown { keys: keys.clone() }, wait, Action::KeyUp { keys }].into());
            }
            "wait" => Action::Wait { ms: command.milliseconds("duration")?.unwrap_or(1000) },
            _ => return Err(command.unknown()),
        };
        Ok(vec![action].into())
    }

    /// The service takes 100 images and 32 MB.
    fn is_full(&self) -> bool {
        exceeds(&self.messages, 600, 90, 28 << 20)
    }

    fn clear(&mut self) {
        self.messages.clear();
    }
}

pub fn usage(response: &Value) -> Usage {
    let count = |name: &str| tokens(&response["usage"][name]);
    Usage {
        input: count("input_tokens"),
        cache_read: count("cache_read_input_tokens"),
        cache_write: count("cache_creation_input_tokens"),
        output: count("output_tokens"),
    }
}

/// From a name such as `claude-opus-4-6-20260205`. A name without a version is taken for a current model.
fn version_of(model: &str) -> Version {
    let family = model.split_once("claude").map_or("", |(_, rest)| rest);
    let mut numbers = family.split(['-', '.', '@']).filter(|part| part.len() <= 2).filter_map(|part| part.parse().ok());
    numbers.next().map_or((u32::MAX, 0), |major| (major, numbers.next().unwrap_or(0)))
}

fn rescale(value: i32, from: u32, to: u32) -> i32 {
    (f64::from(value) * f64::from(to) / f64::from(from)).round() as i32
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn check_stop(response: &Value) -> std::result::Result<(), Fault> {
    let details = &response["stop_details"];
    Err(match text(&response["stop_reason"]) {
        "end_turn" | "tool_use" | "stop_sequence" | "pause_turn" | "" => return Ok(()),
        "refusal" => {
            let why = details["explanation"].as_str().or(details["category"].as_str()).unwrap_or("it gave no reason");
            Fault::new(Remedy::DropTask, format!("the model refused: {why}"))
        }
        "model_context_window_exceeded" => Fault::new(Remedy::Restart, "the model's context window is full"),
        "schema_enforcement_failed" => Fault::passing("the model's call was malformed"),
        reason => Fault::new(Remedy::GiveUp, format!("the reply was cut short: {reason}")),
    })
}

/// As in xdotool, spaces separate chords that are pressed one after another.
fn key_presses(command: &mut Command) -> std::result::Result<Vec<Action>, String> {
    let text: String = command.required("text")?;
    let is_one_chord = crate::keys::parse_chord(std::slice::from_ref(&text)).is_ok();
    let chords: Vec<_> = if is_one_chord { vec![text.as_str()] } else { text.split_whitespace().collect() };
    let repeat = usize::try_from(command.optional::<i32>("repeat")?.unwrap_or(1)).unwrap_or(0);
    if !(1..=MAX_KEY_PRESSES).contains(&(chords.len() * repeat)) {
        return Err(format!("`text` and `repeat` must come to between 1 and {MAX_KEY_PRESSES} key presses"));
    }
    Ok(chords.repeat(repeat).into_iter().map(|chord| Action::KeyPress { keys: vec![chord.into()] }).collect())
}
