//! A page has no address bar, and two of the three providers have no action for opening an address. Their models press
//! Ctrl+L, type and press Enter, which this turns into a `Goto`.

use reenact_store::event::Action;

use crate::{address, keys::parse_chord};

pub const HAS_FOCUS: &str =
    "The address bar has the focus, which screenshots do not show. Type an address and press Enter to open it.";

#[derive(Default)]
pub struct AddressBar {
    /// Present while the bar has the focus.
    text: Option<String>,
}

impl AddressBar {
    pub fn has_focus(&self) -> bool {
        self.text.is_some()
    }

    /// What reaches the page of `action`.
    pub fn filter(&mut self, action: Action) -> Option<Action> {
        let chord = match &action {
            Action::KeyPress { keys } => parse_chord(keys).unwrap_or_default(),
            _ => Vec::new(),
        };
        let chord: Vec<_> = chord.iter().map(|key| key.key.as_str()).collect();
        match (&mut self.text, &action, chord.as_slice()) {
            (_, _, ["Control" | "Meta", "l"]) | (Some(_), _, ["Control" | "Meta", "a"]) => {
                self.text = Some(String::new());
                None
            }
            (None, ..) | (_, Action::Screenshot | Action::Wait { .. }, _) => Some(action),
            (Some(text), Action::Type { text: typed }, _) => {
                text.push_str(typed);
                if text.ends_with('\n') { self.open() } else { None }
            }
            (Some(_), _, ["Enter"]) => self.open(),
            (Some(text), _, ["Backspace"]) => {
                text.pop();
                None
            }
            _ => {
                self.text = None;
                Some(action)
            }
        }
    }

    fn open(&mut self) -> Option<Action> {
        let text = self.text.take()?;
        Some(if text.trim().is_empty() { Action::Reload } else { Action::Goto { url: address::complete(&text) } })
    }
}
