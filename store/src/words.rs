//! The words by which a run is found: those of its instructions, prompts, reasoning, messages and page text.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Bound,
};

use crate::{
    Fault, Hash, Result,
    event::{Event, Outcome},
    scrub::LoadBlob,
};

/// What is longer is an id or a hash, which its start finds just as well.
const MAX_WORD_CHARS: usize = 24;

/// Distinct words in lower case.
#[derive(Default)]
pub struct Words {
    words: BTreeSet<String>,
    pages: HashSet<Hash>,
}

impl Words {
    pub fn of(text: &str) -> Self {
        let mut words = Self::default();
        words.add(text);
        words
    }

    pub fn add_event(&mut self, event: &Event, load: LoadBlob) -> Result<(), Fault> {
        match event {
            Event::TaskStarted { instruction: text }
            | Event::Prompt(text)
            | Event::Reasoning(text)
            | Event::Message(text)
            | Event::ToolCall { arguments: text, .. } => self.add(text),
            Event::Outcome(Outcome { observation: Some(seen), .. }) => {
                self.add(&seen.title);
                if self.pages.insert(seen.text.hash) {
                    self.add(&String::from_utf8_lossy(&load(&seen.text)?));
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }

    /// Whether each of `starts` begins one of these words.
    pub fn has_all(&self, starts: &Self) -> bool {
        let next = |start| self.words.range::<str, _>((Bound::Included(start), Bound::Unbounded)).next();
        starts.iter().all(|start| next(start).is_some_and(|word| word.starts_with(start)))
    }

    fn add(&mut self, text: &str) {
        let text = text.to_lowercase();
        let spaced = text.split(|c: char| !c.is_alphanumeric() || is_unspaced(c)).filter(|word| !word.is_empty());
        for word in spaced.chain(text.matches(is_unspaced)) {
            let word = &word[..word.char_indices().nth(MAX_WORD_CHARS).map_or(word.len(), |(at, _)| at)];
            if !self.words.contains(word) {
                self.words.insert(word.to_owned());
            }
        }
    }
}

/// Thai, Japanese and Chinese put no spaces between words, so each of their characters counts as one.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}') && character.is_alphanumeric()
}
