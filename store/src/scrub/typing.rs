//! Follows what is typed into password fields, whole, in pieces or key by key.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use super::{
    Scrubber,
    secret::{Reach, Secret},
    shape::PASSWORD_FIELD,
};
use crate::event::{Action, Command, Effect, Event, Notice, SecretKind, Target};

/// Beyond this, keys that go to a password field are replaced but no longer added up.
const MAX_PASSWORD_CHARS: usize = 256;

#[derive(Default)]
pub struct Typing {
    /// What the focused password field is thought to hold: each character with its stand-in.
    value: Vec<(char, char)>,
    field: Option<BTreeMap<String, String>>,
    /// The characters that were last typed into any password field.
    recent: Vec<(char, char)>,
    /// The latest `Type`: its event, its text, and the ranges that are dealt with.
    latest: Option<(u64, String, Vec<Range<usize>>)>,
    /// The first event that can have announced the latest action.
    turn: u64,
    /// For each action that typed a password, the stand-ins by the index of the character.
    overlays: HashMap<u64, BTreeMap<usize, char>>,
    /// The latest action that filled anything in, or that was no command's effect.
    last_deed: u64,
    /// The events between each action that gave a password and the deed before it.
    preludes: Vec<Range<u64>>,
    /// The numbers of the commands that put a value in a password field.
    setters: Vec<u32>,
}

impl Typing {
    pub fn leads_to_password(&self, seq: u64) -> bool {
        self.preludes.iter().any(|prelude| prelude.contains(&seq))
    }

    pub fn sets_password(&self, command: &Command) -> bool {
        self.setters.contains(&command.number)
    }

    /// Returns whether the action changed.
    pub fn overlay(&self, seq: u64, action: &mut Action) -> bool {
        let Some(overlay) = self.overlays.get(&seq) else { return false };
        let text = match action {
            Action::Type { text } => Some(text),
            Action::KeyPress { keys } | Action::KeyDown { keys } | Action::KeyUp { keys } => keys.last_mut(),
            Action::Scripted(scripted) => match &mut scripted.effect {
                Effect::Fill { value, .. } => Some(value),
                _ => None,
            },
            _ => None,
        };
        text.is_some_and(|text| {
            let replaced = text.chars().enumerate().map(|(at, c)| overlay.get(&at).copied().unwrap_or(c)).collect();
            std::mem::replace(text, replaced) != *text
        })
    }
}

impl Scrubber {
    pub(super) fn follow_typing(&mut self, event: &Event) {
        match event {
            Event::TaskStarted { .. } | Event::ModelResponse(_) => self.typing.turn = self.seq,
            Event::Action { action, target, .. } => {
                self.follow_action(action, target.as_ref().filter(|target| target.is_password));
            }
            Event::Notice(Notice::PasswordTyped { chars, field }) => {
                self.follow_type(chars.start as usize..chars.end as usize, &[field]);
            }
            _ => {}
        }
    }

    fn follow_action(&mut self, action: &Action, password_field: Option<&Target>) {
        self.typing.latest = None;
        let text = match action {
            Action::Type { text } => Some(text),
            Action::Scripted(scripted) if let Effect::Fill { value, .. } = &scripted.effect => {
                self.typing.value.clear();
                self.typing.setters.extend(password_field.map(|_| scripted.command));
                // The password may be known already, and the command was logged before its effect was.
                self.earlier_events_affected |= password_field.is_some();
                Some(value)
            }
            _ => None,
        };
        self.typing.latest = text.map(|text| (self.seq, text.clone(), Vec::new()));
        if text.is_some() || !matches!(action, Action::Scripted(_)) {
            let since = std::mem::replace(&mut self.typing.last_deed, self.seq);
            self.typing.preludes.extend(password_field.and(text).map(|_| since..self.seq));
        }
        let Some(target) = password_field else {
            if !matches!(action, Action::Screenshot | Action::Wait { .. } | Action::Move { .. } | Action::Scroll { .. })
            {
                self.typing.value.clear();
            }
            return;
        };
        if self.typing.field.replace(target.attributes.clone()).is_some_and(|field| field != target.attributes) {
            self.typing.value.clear();
        }
        let names = ["name", "id"].iter().filter_map(|key| target.attributes.get(*key));
        let names: Vec<_> = names.chain([&target.name]).collect();
        match action {
            _ if let Some(text) = text => self.follow_type(0..text.chars().count(), &names),
            Action::Scripted(scripted) if scripted.effect == (Effect::Focus { selects_text: true }) => {
                self.typing.value.clear();
            }
            Action::KeyPress { keys } | Action::KeyDown { keys } => self.follow_key(keys, &names),
            Action::KeyUp { keys } => {
                let released =
                    self.typing.value.last().filter(|_| keys.last().is_some_and(|key| key.chars().count() == 1));
                if let Some(&(_, stand_in)) = released {
                    self.typing.overlays.insert(self.seq, [(0, stand_in)].into());
                }
            }
            Action::Click { count: 2.., .. } | Action::Drag { .. } => self.typing.value.clear(),
            _ => {}
        }
    }

    /// Some characters of the latest `Type` went into a password field, up to the first that leaves it.
    fn follow_type(&mut self, chars: Range<usize>, names: &[&String]) {
        let Some((seq, text, done)) = &mut self.typing.latest else { return };
        let within = text.chars().take(chars.end).skip(chars.start);
        let piece: String = within.take_while(|c| !matches!(c, '\t' | '\n' | '\r')).collect();
        let (seq, chars) = (*seq, chars.start..chars.start + piece.chars().count());
        let (is_repeat, leaves_field) = (done.contains(&chars), chars.end < text.chars().count());
        done.push(chars.clone());
        let overlay = self.typing.overlays.entry(seq).or_default();
        match chars.clone().map(|at| overlay.get(&at)).collect::<Option<String>>() {
            // The action's target said so already, though the page may have spread the text over several fields.
            Some(stand_in) => {
                self.add_typed(&piece, stand_in, seq, names);
                if !is_repeat {
                    self.typing.value.clear();
                }
            }
            None => {
                if chars.start > 0 {
                    (self.typing.value, self.typing.field) = (Vec::new(), None);
                }
                let stand_in = self.add_piece(&piece, seq, names);
                self.typing.overlays.entry(seq).or_default().extend(chars.zip(stand_in.chars()));
                self.earlier_events_affected |= seq != self.seq;
            }
        }
        if leaves_field {
            self.typing.value.clear();
        }
    }

    fn follow_key(&mut self, keys: &[String], names: &[&String]) {
        let chord = keys.join("+").to_lowercase();
        let (Some(key), Some(spelled)) = (keys.last(), keys.last().and_then(|key| key.chars().last())) else { return };
        let modifiers = &chord[..chord.len() - chord.chars().last().map_or(0, char::len_utf8)];
        // Arrows and other keys have single characters as names too.
        let is_text = (spelled.is_ascii() && !spelled.is_control()) || spelled.is_alphanumeric();
        match (chord.as_str(), modifiers) {
            (_, "" | "shift+") if is_text => {
                let typed = if modifiers.is_empty() { spelled } else { spelled.to_ascii_uppercase() };
                let mut stand_in = self.add_piece(&typed.to_string(), self.seq, names);
                if typed != spelled {
                    stand_in.make_ascii_lowercase();
                    self.add_typed(&spelled.to_string(), stand_in.clone(), self.seq, &[]);
                }
                self.typing.overlays.insert(self.seq, (key.chars().count() - 1..).zip(stand_in.chars()).collect());
            }
            ("space", _) => drop(self.add_piece(" ", self.seq, names)),
            ("backspace", _) => drop(self.typing.value.pop()),
            ("shift" | "end", _) => {}
            _ => self.typing.value.clear(),
        }
    }

    /// Makes secrets of a piece and of all that its field now holds. Returns the piece's stand-in.
    fn add_piece(&mut self, piece: &str, seq: u64, names: &[&String]) -> String {
        if self.typing.value.len() > MAX_PASSWORD_CHARS {
            self.typing.value.clear();
        }
        let (before, _): (String, String) = self.typing.value.iter().copied().unzip();
        let known = |text: &str| self.secrets.get(text).map(|secret| secret.stand_in.as_str());
        let whole = known(&format!("{before}{piece}")).map(|stand_in| &stand_in[before.len()..]);
        let again = known(piece).filter(|_| piece.chars().count() > 3);
        let stand_in = whole.or(again).map_or_else(|| self.stand_ins.password(&before, piece), str::to_owned);
        let is_news = whole.is_none();

        self.typing.value.extend(piece.chars().zip(stand_in.chars()));
        self.typing.recent.extend(piece.chars().zip(stand_in.chars()));
        self.typing.recent.drain(..self.typing.recent.len().saturating_sub(MAX_PASSWORD_CHARS));
        self.submissions.insert(seq, false);
        let (value, value_stand_in): (String, String) = self.typing.value.iter().copied().unzip();
        if is_news {
            self.announce(SecretKind::Password, names.first().map_or("", |name| name), &value_stand_in);
        }
        self.add_typed(&value, value_stand_in, seq, names);
        self.add_typed(piece, stand_in.clone(), seq, names);
        stand_in
    }

    fn add_typed(&mut self, text: &str, stand_in: String, seq: u64, names: &[&String]) {
        let fields = names.iter().filter(|name| !name.is_empty()).map(|name| name.to_lowercase()).collect();
        let secret = Secret { since: seq, fields, typed: true, ..self.secret(text, stand_in, Reach::Word) };
        self.add_weighed(secret, self.typing.turn);
    }

    /// Catches a password that the typing does not spell out, because it was edited with the caret or hashed.
    pub(super) fn in_submitted_field(&mut self, name: &str, value: &str) {
        let is_awaited = self.submissions.last_key_value().is_some_and(|(_, is_sent)| !is_sent);
        if !is_awaited || !PASSWORD_FIELD.is_match(name) || self.secrets.get(value).is_some() {
            return;
        }
        let mut unused = self.typing.recent.clone();
        let stand_in_of = |real: char| {
            let exact = unused.iter().position(|(typed, _)| *typed == real);
            let at = exact.or_else(|| unused.iter().position(|(typed, _)| typed.eq_ignore_ascii_case(&real)))?;
            let (_, stand_in) = unused.remove(at);
            Some(if real.is_ascii_uppercase() { stand_in.to_ascii_uppercase() } else { stand_in.to_ascii_lowercase() })
        };
        let edited = value.chars().map(stand_in_of).collect::<Option<String>>().filter(|_| value.len() > 3);
        let hashed = || (value.len() >= 32 && !value.contains(' ')).then(|| self.stand_ins.token(value));
        if let Some(stand_in) = edited.or_else(hashed) {
            self.announce(SecretKind::Password, name, &stand_in);
            self.add_typed(value, stand_in, self.seq, &[]);
        }
    }
}
