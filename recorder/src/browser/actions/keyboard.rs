use chromiumoxide::cdp::browser_protocol::input::{DispatchKeyEventParams as KeyEvent, DispatchKeyEventType as Kind};
use reenact_store::event::{Action, Notice};

use crate::{Result, browser::Browser, keys::Key};

const ALT: i64 = 1;
const CONTROL: i64 = 2;
const META: i64 = 4;
const SHIFT: i64 = 8;

fn modifiers_of(keys: &[Key]) -> i64 {
    keys.iter().fold(0, |bits, key| bits | i64::from(key.modifier_bit()))
}

/// Chords that the browser's own window would handle, which a page's input events never reach.
pub(super) fn browser_shortcut(chord: &[Key]) -> Option<Action> {
    match (modifiers_of(chord), chord.last()?.key.as_str()) {
        (ALT, "ArrowLeft") | (META, "[") | (0, "BrowserBack") => Some(Action::Back),
        (ALT, "ArrowRight") | (META, "]") | (0, "BrowserForward") => Some(Action::Forward),
        (0 | CONTROL, "F5") | (CONTROL | META, "r") => Some(Action::Reload),
        _ => None,
    }
}

/// Models mix up Ctrl and Cmd, and on macOS these are the window's work in any case.
fn editing_command(modifiers: i64, key: &Key) -> Option<&'static str> {
    match (modifiers & !SHIFT, key.key.as_str()) {
        (CONTROL | META, "a") => Some("selectAll"),
        (CONTROL | META, "c") => Some("copy"),
        (CONTROL | META, "x") => Some("cut"),
        (CONTROL | META, "v" | "V") => Some("paste"),
        (CONTROL | META, "z") => Some("undo"),
        (CONTROL | META, "Z") => Some("redo"),
        (0, "Insert") if modifiers == SHIFT => Some("paste"),
        _ => None,
    }
}

impl Browser {
    pub(super) fn modifiers(&self) -> i64 {
        modifiers_of(&self.devices.held_keys)
    }

    pub(super) async fn press(&mut self, keys: &[Key]) -> Result<()> {
        for key in keys {
            self.set_key(key, true).await?;
        }
        Ok(())
    }

    pub(super) async fn release(&mut self, keys: &[Key]) -> Result<()> {
        for key in keys.iter().rev() {
            self.set_key(key, false).await?;
        }
        Ok(())
    }

    pub(super) async fn type_text(&mut self, text: &str) -> Result<()> {
        let mut passwords: Vec<(std::ops::Range<u32>, String)> = Vec::new();
        let mut previous = None;
        for (index, character) in (0..).zip(text.chars()) {
            if previous.replace(character) == Some('\r') && character == '\n' {
                continue;
            }
            match (self.focused_password_field().filter(|_| !character.is_control()), passwords.last_mut()) {
                (Some(field), Some((chars, same))) if chars.end == index && field == *same => chars.end += 1,
                (Some(field), _) => passwords.push((index..index + 1, field)),
                (None, _) => {}
            }
            let key = Key::for_char(if character == '\r' { '\n' } else { character });
            // The page scripts keep a plain keystroke in one piece, which saves waiting in the middle of it.
            if character.is_control() {
                self.set_key(&key, true).await?;
            } else if let Some(down) = self.key_event(&key, true) {
                self.tell(&self.active_session()?, &down);
            }
            self.set_key(&key, false).await?;
        }
        for (chars, field) in passwords {
            self.notice(Notice::PasswordTyped { chars, field });
        }
        Ok(())
    }

    pub(in crate::browser) fn focused_password_field(&self) -> Option<String> {
        self.documents().iter().find_map(|id| self.realms.get(id)?.status.password_field.clone())
    }

    async fn set_key(&mut self, key: &Key, is_down: bool) -> Result<()> {
        let Some(event) = self.key_event(key, is_down) else { return Ok(()) };
        self.dispatch(&event).await
    }

    /// Notes the key's new state, and gives the event that tells the page, unless the page is not to know.
    fn key_event(&mut self, key: &Key, is_down: bool) -> Option<KeyEvent> {
        if self.dialog.is_some() {
            return None;
        }
        self.devices.held_keys.retain(|held| held.code != key.code);
        self.devices.held_keys.extend(is_down.then(|| key.clone()));
        let modifiers = self.modifiers() | if key.needs_shift { SHIFT } else { 0 };
        let command = editing_command(modifiers, key).filter(|_| is_down);
        // A window shares the operator's clipboard, which must not reach the page.
        if command == Some("paste") && !self.moment.copied {
            return None;
        }
        let text = key.text.clone().filter(|_| is_down && modifiers & !SHIFT == 0);
        let kind = match (is_down, &text) {
            (true, Some(_)) => Kind::KeyDown,
            (true, None) => Kind::RawKeyDown,
            (false, _) => Kind::KeyUp,
        };
        Some(KeyEvent {
            modifiers: Some(modifiers),
            key: Some(key.key.clone()),
            code: Some(key.code.clone()),
            windows_virtual_key_code: Some(key.key_code.into()),
            location: Some(key.location.into()),
            is_keypad: Some(key.location == 3),
            unmodified_text: text.clone(),
            text,
            commands: command.map(|command| vec![command.into()]),
            ..KeyEvent::new(kind)
        })
    }
}
