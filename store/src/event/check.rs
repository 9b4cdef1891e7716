//! What a run notes in order to be repeated, when it repeats another, or when it fills in placeholders.

use serde::{Deserialize, Serialize};

use super::{Rect, Target};

/// These characters of the next action's text or URL stand for `{{name}}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Placeholder {
    pub name: String,
    pub kind: PlaceholderKind,
    pub chars: std::ops::Range<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PlaceholderKind {
    Variable,
    Secret,
    OneTimeCode,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Checking {
    /// The next action's target was not where the repeated run had it.
    Healed,
    Masked(Masked),
    /// The id of a replay in the same log, which stands in for the parent's frames.
    Reference(String),
    /// What was under the point at which the next action, a drag, ends.
    DragEnd(Target),
}

/// What ignore rules and variables cover in the observation of `step`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Masked {
    pub step: u32,
    pub areas: Vec<Rect>,
    /// The text and the controls without the ignored elements, if there are selector rules.
    pub rest: Option<[String; 2]>,
}
