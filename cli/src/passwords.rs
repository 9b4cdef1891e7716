//! Keeps passwords out of the terminal and the chat while a run is live. The log has its own scrubbing, which can look back.

use reenact_store::event::{Action, Effect, Event, Notice};

const MASK: &str = "••••";
/// Anything shorter is a keystroke of a password, which masking the word "a" would give away.
const MIN_CHARS: usize = 3;
/// Words that follow "password" in a sentence without being one.
const ORDINARY: &str = "a again and as at below box but by field for form from if in input into link of on or page \
    please reset so that the then to too using via was when which with";

#[derive(Default)]
pub struct Passwords {
    /// The longest first.
    known: Vec<String>,
    /// The text of the latest action, if it was a `Type`.
    typed: String,
    /// All that the latest steps put into password fields, since one may come in pieces.
    pieces: String,
    has_piece: bool,
}

impl Passwords {
    /// To be called with each event of a run, before that is told.
    pub fn hear(&mut self, event: &Event) {
        match event {
            Event::TaskStarted { instruction } => self.add_from_task(instruction),
            Event::Action { action, target, .. } => {
                if !std::mem::take(&mut self.has_piece) {
                    self.pieces.clear();
                }
                self.typed = if let Action::Type { text } = action { text.clone() } else { String::new() };
                match action {
                    _ if !target.as_ref().is_some_and(|target| target.is_password) => {}
                    Action::Type { text } => self.add(text.split(['\t', '\r', '\n']).next().unwrap_or_default()),
                    Action::Scripted(scripted) if let Effect::Fill { value, .. } = &scripted.effect => self.add(value),
                    Action::KeyPress { keys } if keys.concat().chars().count() == 1 => self.add_piece(&keys.concat()),
                    _ => {}
                }
            }
            Event::Notice(Notice::PasswordTyped { chars, .. }) => {
                let piece: String = self.typed.chars().take(chars.end as usize).skip(chars.start as usize).collect();
                self.add_piece(&piece);
            }
            _ => {}
        }
    }

    fn add_piece(&mut self, piece: &str) {
        (self.pieces, self.has_piece) = (self.pieces.clone() + piece, true);
        [piece, &self.pieces.clone()].into_iter().for_each(|password| self.add(password));
    }

    fn add(&mut self, password: &str) {
        let password = password.trim();
        if password.chars().count() >= MIN_CHARS && !self.known.iter().any(|known| known == password) {
            self.known.push(password.to_owned());
            self.known.sort_by_key(|password| std::cmp::Reverse(password.len()));
        }
    }

    /// A model may repeat a password before it types it, so this guesses at those that a task spells out.
    fn add_from_task(&mut self, instruction: &str) {
        let mut words = instruction.split([' ', '\t', '\n', ':', '=']).filter(|word| !["", "is"].contains(word));
        while words.any(|word| word.eq_ignore_ascii_case("password")) {
            let word = words.next().unwrap_or_default().trim_matches(|c| "\"'`“”‘’().,;".contains(c));
            if !ORDINARY.split(' ').any(|ordinary| ordinary.eq_ignore_ascii_case(word)) {
                self.add(word);
            }
        }
    }

    /// Hides each password that is not just a part of a longer word.
    pub fn mask(&self, text: &str) -> String {
        self.known.iter().fold(text.to_owned(), |text, password| {
            let mut masked = text.clone();
            for (start, _) in text.rmatch_indices(password) {
                let end = start + password.len();
                if !text[..start].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
                    masked.replace_range(start..end, MASK);
                }
            }
            masked
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(task: &str, text: &str) -> String {
        let mut passwords = Passwords::default();
        passwords.add_from_task(task);
        passwords.mask(text)
    }

    #[test]
    fn a_password_that_a_task_spells_out_is_hidden() {
        for task in ["Sign in with password admin.", "The Password is \"admin\", go on", "user=a password=admin"] {
            assert_eq!(masked(task, "I type admin, as administrator"), "I type ••••, as administrator", "{task}");
        }
    }

    #[test]
    fn a_password_that_is_typed_key_by_key_hides_no_word() {
        let mut passwords = Passwords::default();
        ["a", "in", "1"].into_iter().for_each(|piece| passwords.add(piece));
        assert_eq!(passwords.mask("type a password in row 1"), "type a password in row 1");
    }

    #[test]
    fn a_password_that_is_typed_in_pieces_is_hidden_whole() {
        let mut passwords = Passwords::default();
        for (step, text) in (1..).zip(["hu", "nt", "er"]) {
            passwords.hear(&Event::Action { step, action: Action::Type { text: text.into() }, target: None });
            passwords.hear(&Event::Notice(Notice::PasswordTyped { chars: 0..2, field: String::new() }));
        }
        assert_eq!(passwords.mask("I typed hunter"), "I typed ••••");
    }

    #[test]
    fn talk_about_passwords_hides_nothing() {
        assert_eq!(masked("Reset my password and find the password field", "a field and more"), "a field and more");
    }
}
