//! The parts of a run's typing and URLs that must be filled anew: its placeholders, and the passwords that were scrubbed.

use std::ops::Range;

use reenact_store::{
    Run, RunStep,
    event::{Action, PlaceholderKind},
};

use super::{is_backspace, passwords, placeholders, typed_text};

/// Starts the name of the variable for a scrubbed password. A log can make reenact read no other variable.
pub const PASSWORD_PREFIX: &str = "REENACT_SECRET_";

pub struct Typed(Vec<Slot>);

#[derive(Debug, Clone, PartialEq)]
pub struct Slot {
    pub name: String,
    pub kind: PlaceholderKind,
    pub step: u32,
    /// What the log has in its place.
    pub(crate) logged: String,
    /// A password may be typed in several pieces. Each is a step and its characters, or none for a Backspace.
    pieces: Vec<(u32, Range<u32>)>,
}

impl Typed {
    pub fn of(run: &Run) -> Self {
        let mut slots: Vec<Slot> = Vec::new();
        // The password that the next step may go on with.
        let mut unfinished: Option<usize> = None;
        for step in &run.steps {
            if let Some(slot) = unfinished.filter(|_| is_backspace(step)).map(|index| &mut slots[index]) {
                slot.logged.pop();
                slot.pieces.push((step.index, 0..0));
                continue;
            }
            let Some(text) = text_of(step) else {
                let is_passive = matches!(
                    step.action,
                    Action::Screenshot
                        | Action::Wait { .. }
                        | Action::KeyUp { .. }
                        | Action::Move { .. }
                        | Action::Scroll { .. }
                );
                unfinished = unfinished.filter(|_| is_passive);
                continue;
            };
            let slot = |name: &str, kind, chars: &Range<u32>| Slot {
                name: name.into(),
                kind,
                step: step.index,
                logged: text.chars().take(chars.end as usize).skip(chars.start as usize).collect(),
                pieces: vec![(step.index, chars.clone())],
            };
            let mut named: Vec<_> = placeholders(step).collect();
            let previous = unfinished.take();
            for (chars, field) in passwords(step) {
                let field = variable(field);
                if named.iter().any(|found| found.chars.start <= chars.start && chars.end <= found.chars.end) {
                    continue;
                }
                named.retain(|found| found.chars.end <= chars.start || chars.end <= found.chars.start);
                let piece = slot(&field, PlaceholderKind::Secret, &chars);
                let index = previous.filter(|&index| chars.start == 0 && slots[index].name == field);
                match index {
                    Some(index) => {
                        slots[index].logged += &piece.logged;
                        slots[index].pieces.extend(piece.pieces);
                    }
                    None => slots.push(piece),
                }
                unfinished = (chars.end as usize == text.chars().count()).then(|| index.unwrap_or(slots.len() - 1));
            }
            slots.extend(named.into_iter().map(|found| slot(&found.name, found.kind, &found.chars)));
        }
        Self(numbered(slots))
    }

    pub fn slots(&self) -> &[Slot] {
        &self.0
    }

    /// The step's action with placeholders. A password's first piece stands for all of it.
    pub fn template(&self, step: &RunStep) -> Action {
        let mut pieces: Vec<_> = self.0.iter().flat_map(|slot| slot.pieces_in(step.index)).collect();
        if pieces.is_empty() {
            return step.action.clone();
        }
        let mut text: Vec<char> = text_of(step).unwrap_or_default().chars().collect();
        pieces.sort_by_key(|(chars, _)| std::cmp::Reverse(chars.start));
        for (chars, placeholder) in pieces {
            let end = text.len().min(chars.end as usize);
            text.splice(end.min(chars.start as usize)..end, placeholder.chars());
        }
        match (&step.action, String::from_iter(text)) {
            (Action::Goto { .. }, url) => Action::Goto { url },
            (_, text) => Action::Type { text },
        }
    }
}

impl Slot {
    pub(crate) fn placeholder(&self) -> String {
        format!("{{{{{}}}}}", self.name)
    }

    fn pieces_in(&self, step: u32) -> impl Iterator<Item = (Range<u32>, String)> {
        let here = self.pieces.iter().filter(move |(own, _)| *own == step);
        here.map(move |(_, chars)| (chars.clone(), if step == self.step { self.placeholder() } else { String::new() }))
    }
}

/// A key counts only where it is part of a password.
fn text_of(step: &RunStep) -> Option<String> {
    match &step.action {
        Action::Type { text } | Action::Goto { url: text } => Some(text.clone()),
        key => typed_text(key).filter(|_| !passwords(step).is_empty()),
    }
}

/// The variable that a password field's name gives.
fn variable(field: &str) -> String {
    let words: Vec<_> = field.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{PASSWORD_PREFIX}{}", if words.is_empty() { "PASSWORD".into() } else { words.join("_").to_uppercase() })
}

/// One password has one name wherever it is typed, and two never share one.
fn numbered(mut slots: Vec<Slot>) -> Vec<Slot> {
    let mut known: Vec<(String, String)> = Vec::new();
    for slot in slots.iter_mut().filter(|slot| slot.name.starts_with(PASSWORD_PREFIX)) {
        if let Some((_, name)) = known.iter().find(|(logged, _)| *logged == slot.logged) {
            slot.name.clone_from(name);
            continue;
        }
        let (base, mut number) = (slot.name.clone(), 1);
        while known.iter().any(|(_, name)| *name == slot.name) {
            number += 1;
            slot.name = format!("{base}_{number}");
        }
        known.push((slot.logged.clone(), slot.name.clone()));
    }
    slots
}
