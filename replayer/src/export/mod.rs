//! A run in the formats of other tools. `docs/exports.md` describes them. Secrets appear as their stand-ins.

pub mod atif;
pub mod gif;
pub mod har;
pub mod jsonl;
pub mod playwright;

use std::io;

use reenact_store::{Run, event::Action};
use serde_json::{Value, json};

use crate::Error;

/// The file that holds the frame after step `index`, within a folder of frames.
pub fn frame_file(index: u32) -> String {
    format!("{index:04}.png")
}

/// The action's name and its arguments, as a tool call has them.
fn call(action: &Action) -> (&'static str, Value) {
    let side = |button| format!("{button:?}").to_lowercase();
    match action {
        Action::Screenshot => ("screenshot", json!({})),
        Action::Click { at, button, count, modifiers } => {
            ("click", json!({ "x": at.x, "y": at.y, "button": side(button), "count": count, "modifiers": modifiers }))
        }
        Action::Move { to, modifiers } => ("move", json!({ "x": to.x, "y": to.y, "modifiers": modifiers })),
        Action::MouseDown { at, button } => ("mouse_down", json!({ "x": at.x, "y": at.y, "button": side(button) })),
        Action::MouseUp { at, button } => ("mouse_up", json!({ "x": at.x, "y": at.y, "button": side(button) })),
        Action::Drag { path, modifiers } => ("drag", json!({ "path": path, "modifiers": modifiers })),
        Action::Scroll { at, dx, dy, modifiers } => {
            ("scroll", json!({ "x": at.x, "y": at.y, "dx": dx, "dy": dy, "modifiers": modifiers }))
        }
        Action::Type { text } => ("type", json!({ "text": text })),
        Action::KeyPress { keys } => ("keypress", json!({ "keys": keys })),
        Action::KeyDown { keys } => ("key_down", json!({ "keys": keys })),
        Action::KeyUp { keys } => ("key_up", json!({ "keys": keys })),
        Action::Wait { ms } => ("wait", json!({ "ms": ms })),
        Action::Goto { url } => ("goto", json!({ "url": url })),
        Action::Back => ("back", json!({})),
        Action::Forward => ("forward", json!({})),
        Action::Reload => ("reload", json!({})),
        Action::Scripted(scripted) => ("script", json!({ "effect": scripted.effect })),
    }
}

/// `lacking` is what the format needs and a desktop run does not have.
fn require_browser(run: &Run, lacking: &str) -> crate::Result<()> {
    let refusal = || Error::Usage(format!("a desktop run has no {lacking}. Export it as log, atif, jsonl or gif"));
    run.desktop().map_or(Ok(()), |_| Err(refusal()))
}

fn unwritable(cause: impl Into<io::Error>) -> Error {
    Error::Write { what: "the export".into(), cause: cause.into() }
}
