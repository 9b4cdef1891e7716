//! What a run typed, and which of it was a secret. `slots` is for typing it again, and `secrets` for telling of it.

mod secrets;
mod slots;

use std::ops::Range;

use reenact_recorder::keys::parse_chord;
use reenact_store::{
    RunStep,
    event::{Action, Event, Notice, Placeholder},
};
pub(crate) use secrets::{TypedSecret, TypedSecrets};
pub use slots::{PASSWORD_PREFIX, Slot, Typed};

/// The text of a `Type`, or the character that a pressed key gives.
pub(crate) fn typed_text(action: &Action) -> Option<String> {
    match action {
        Action::Type { text } => Some(text.clone()),
        Action::KeyPress { keys } | Action::KeyDown { keys } => {
            parse_chord(keys).ok()?.pop()?.text.filter(|text| !text.contains(char::is_control))
        }
        _ => None,
    }
}

pub(crate) fn is_backspace(step: &RunStep) -> bool {
    matches!(&step.action, Action::KeyPress { keys } if keys.concat().eq_ignore_ascii_case("backspace"))
}

fn placeholders(step: &RunStep) -> impl Iterator<Item = &Placeholder> {
    step.before.iter().filter_map(|entry| if let Event::Placeholder(found) = &entry.event { Some(found) } else { None })
}

/// The characters of the step's [`typed_text`] that went into password fields, each with its field's name.
fn passwords(step: &RunStep) -> Vec<(Range<u32>, &str)> {
    if let Action::KeyPress { .. } | Action::KeyDown { .. } = step.action {
        let field = step.target.iter().filter(|target| target.is_password && typed_text(&step.action).is_some());
        let names = field.map(|field| field.attributes.get("name").or(field.attributes.get("id")));
        return names.map(|name| (0..1, name.map_or("", String::as_str))).collect();
    }
    let typed = step.notices().filter_map(|notice| match notice {
        Notice::PasswordTyped { chars, field } => Some((chars.clone(), field.as_str())),
        _ => None,
    });
    typed.collect()
}
