//! Which of the characters that a step typed were a secret.

use std::ops::Range;

use reenact_recorder::keys::parse_chord;
use reenact_store::{
    Run, RunStep,
    event::{Action, Event, Notice, PlaceholderKind, Scrubbed},
};

use crate::events;

/// Shorter stand-ins are pieces of a password, and ordinary text could equal them.
const MIN_STAND_IN_CHARS: usize = 4;

pub(crate) struct TypedSecrets<'a> {
    /// The longest first.
    known: Vec<&'a Scrubbed>,
}

pub(crate) struct TypedSecret {
    /// In the step's [`typed_text`].
    pub bytes: Range<usize>,
    pub stand_in: String,
    /// That of its placeholder, if it had one.
    pub name: Option<String>,
}

impl<'a> TypedSecrets<'a> {
    pub fn of(run: &'a Run) -> Self {
        let scrubbed = |event: &'a Event| if let Event::Scrubbed(secret) = event { Some(secret) } else { None };
        let mut known: Vec<_> = events::all(run).filter_map(scrubbed).collect();
        known.retain(|secret| secret.stand_in.chars().count() >= MIN_STAND_IN_CHARS);
        known.sort_by_key(|secret| std::cmp::Reverse(secret.stand_in.len()));
        Self { known }
    }

    /// The longest first.
    pub fn stand_ins(&self) -> impl Iterator<Item = &str> {
        self.known.iter().map(|secret| secret.stand_in.as_str())
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.known.iter().any(|secret| text.contains(&secret.stand_in))
    }

    /// In order, and without overlap.
    pub fn in_step(&self, step: &RunStep) -> Vec<TypedSecret> {
        let Some(text) = typed_text(&step.action) else { return Vec::new() };
        let byte = |chars: u32| text.char_indices().nth(chars as usize).map_or(text.len(), |(at, _)| at);
        let placeholders = step.before.iter().filter_map(|entry| match &entry.event {
            Event::Placeholder(filled) if filled.kind != PlaceholderKind::Variable => {
                Some((byte(filled.chars.start)..byte(filled.chars.end), Some(filled.name.clone())))
            }
            _ => None,
        });
        let in_target = step.target.iter().filter(|target| target.is_password);
        let in_target = in_target.map(|_| 0..text.find(['\t', '\r', '\n']).unwrap_or(text.len()));
        let in_fields = step.notices().filter_map(|notice| match notice {
            Notice::PasswordTyped { chars, .. } => Some(byte(chars.start)..byte(chars.end)),
            _ => None,
        });
        let spelled = self.known.iter().flat_map(|secret| text.match_indices(&secret.stand_in));
        let mut found = Vec::<TypedSecret>::new();
        let unnamed = in_target.chain(in_fields).chain(spelled.map(|(at, spelled)| at..at + spelled.len()));
        for (bytes, name) in placeholders.chain(unnamed.map(|bytes| (bytes, None))) {
            let is_apart = |other: &TypedSecret| bytes.end <= other.bytes.start || other.bytes.end <= bytes.start;
            if !bytes.is_empty() && found.iter().all(is_apart) {
                found.push(TypedSecret { stand_in: text[bytes.clone()].to_owned(), name, bytes });
            }
        }
        found.sort_by_key(|secret| secret.bytes.start);
        found
    }
}

/// The text of a `Type`, or the character that a pressed key gives.
pub(crate) fn typed_text(action: &Action) -> Option<String> {
    match action {
        Action::Type { text } => Some(text.clone()),
        Action::KeyPress { keys } => {
            parse_chord(keys).ok()?.pop()?.text.filter(|text| !text.contains(char::is_control))
        }
        _ => None,
    }
}
