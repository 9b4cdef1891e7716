//! Which of the characters that a step typed were a secret.

use std::ops::Range;

use reenact_store::{Run, RunStep, event::PlaceholderKind};

use super::{passwords, placeholders, typed_text};
use crate::events;

/// Shorter stand-ins are pieces of a password, and ordinary text could equal them.
const MIN_STAND_IN_CHARS: usize = 4;

pub(crate) struct TypedSecrets<'a> {
    /// The longest first.
    known: Vec<&'a str>,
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
        let mut known: Vec<_> = events::stand_ins(run).collect();
        known.retain(|stand_in| stand_in.chars().count() >= MIN_STAND_IN_CHARS);
        known.sort_by_key(|stand_in| std::cmp::Reverse(stand_in.len()));
        Self { known }
    }

    /// The longest first.
    pub fn stand_ins(&self) -> impl Iterator<Item = &str> {
        self.known.iter().copied()
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.known.iter().any(|stand_in| text.contains(stand_in))
    }

    /// In order, and without overlap.
    pub fn in_step(&self, step: &RunStep) -> Vec<TypedSecret> {
        let Some(text) = typed_text(&step.action) else { return Vec::new() };
        let byte = |chars: u32| text.char_indices().nth(chars as usize).map_or(text.len(), |(at, _)| at);
        let bytes = |chars: &Range<u32>| byte(chars.start)..byte(chars.end);
        let named = placeholders(step).filter(|filled| filled.kind != PlaceholderKind::Variable);
        let named = named.map(|filled| (bytes(&filled.chars), Some(filled.name.clone())));
        let in_target = step.target.iter().filter(|target| target.is_password);
        let in_target = in_target.map(|_| 0..text.find(['\t', '\r', '\n']).unwrap_or(text.len()));
        let in_fields = passwords(step).into_iter().map(|(chars, _)| bytes(&chars));
        let spelled = self.known.iter().flat_map(|stand_in| text.match_indices(stand_in));
        let mut found = Vec::<TypedSecret>::new();
        let unnamed = in_target.chain(in_fields).chain(spelled.map(|(at, spelled)| at..at + spelled.len()));
        for (bytes, name) in named.chain(unnamed.map(|bytes| (bytes, None))) {
            let is_apart = |other: &TypedSecret| bytes.end <= other.bytes.start || other.bytes.end <= bytes.start;
            if !bytes.is_empty() && found.iter().all(is_apart) {
                found.push(TypedSecret { stand_in: text[bytes.clone()].to_owned(), name, bytes });
            }
        }
        found.sort_by_key(|secret| secret.bytes.start);
        found
    }
}
