//! Actions as key and pointer events.

pub mod keysyms;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, time::Duration};

use reenact_store::{
    Pixels,
    event::{Action, Button, DesktopKind, Point},
};
use tokio::time::{Instant, sleep, sleep_until};
use xkeysym::key;

use super::{CUT_OFF, Desktop, rfb::Message};
use crate::keys::{Key, parse_chord};

pub const PIXELS_A_NOTCH: u32 = 100;
const MAX_NOTCHES: u32 = 1000;
/// With their bits in the pointer's mask.
pub const BUTTONS: [(Button, u8); 3] = [(Button::Left, 1), (Button::Middle, 2), (Button::Right, 4)];
/// The pointer's mask for a turn of the wheel up, down, left and right.
pub const WHEEL: [u8; 4] = [8, 16, 32, 64];
/// Programs want several moves, a moment apart, before they believe in a drag.
const MOVES_A_SEGMENT: i32 = 5;
const MOMENT: Duration = Duration::from_millis(15);
/// Presses of two steps are this far apart, so that a quick replay makes no double click of them.
const DOUBLE_CLICK: Duration = Duration::from_millis(520);
/// An X server gives a character that its keyboard lacks one of a dozen spare keys, and older ones never take it back.
const SPARE_KEYS: usize = 10;

#[derive(Debug, Clone, PartialEq)]
enum Stroke {
    Send(Message),
    Pause,
    /// Until the screen is quiet.
    Rest,
}

/// The mouse and the keyboard.
pub struct Devices {
    pub pointer: Point,
    buttons: u8,
    held: Vec<(Key, u32)>,
    /// The keys of the latest action, any of which is down if it was cut off.
    touched: HashSet<u32>,
    on_spare_keys: HashSet<char>,
    spare_keys: usize,
    last_press: Option<Instant>,
    strokes: Vec<Stroke>,
}

impl Desktop {
    /// Returns why the action did not run, if it did not.
    pub(super) async fn act(&mut self, action: &Action) -> crate::Result<Option<String>> {
        let strokes = match self.devices.strokes_for(action, &self.link.pixels(), self.link.can_paste()) {
            Ok(strokes) => strokes,
            Err(refusal) => return Ok(Some(refusal)),
        };
        let presses = matches!(action, Action::Click { .. } | Action::MouseDown { .. } | Action::Drag { .. });
        if let Some(last) = self.devices.last_press.filter(|_| presses) {
            sleep_until(last + DOUBLE_CLICK).await;
        }
        // While an action runs, only a restored connection adds a notice.
        let notices = self.notices.len();
        for batch in strokes.split_inclusive(|stroke| !matches!(stroke, Stroke::Send(_))) {
            let sent = |stroke: &Stroke| if let Stroke::Send(message) = stroke { Some(message.clone()) } else { None };
            if self.notices.len() > notices || !self.link.exchange(batch.iter().filter_map(sent).collect()).await {
                self.mend().await?;
                return Ok(Some(CUT_OFF.into()));
            }
            match batch.last() {
                Some(Stroke::Pause) => sleep(MOMENT).await,
                Some(Stroke::Rest) => self.rest().await?,
                _ => {}
            }
        }
        self.devices.touched.clear();
        self.devices.last_press = presses.then(Instant::now).or(self.devices.last_press);
        Ok(None)
    }
}

impl Devices {
    pub fn new(pointer: Point, kind: DesktopKind) -> Self {
        // A server that was there before may have none left.
        let spare_keys = if kind == DesktopKind::Vnc { 0 } else { SPARE_KEYS };
        let (held, touched, on_spare_keys, strokes) = Default::default();
        Self { pointer, buttons: 0, held, touched, on_spare_keys, spare_keys, last_press: None, strokes }
    }

    /// Releases whatever is down, or may be.
    pub fn let_go(&mut self) -> Vec<Message> {
        self.buttons = 0;
        self.touched.extend(self.held.drain(..).map(|(_, keysym)| keysym));
        let keys = self.touched.drain().map(|keysym| Message::Key { keysym, is_down: false });
        keys.chain([Message::Pointer { at: self.pointer, buttons: 0 }]).collect()
    }

    /// An action that is refused changes nothing.
    fn strokes_for(&mut self, action: &Action, screen: &Pixels, can_paste: bool) -> Result<Vec<Stroke>, String> {
        let (width, height) = (screen.width, screen.height);
        let is_outside = |at: &Point| !(0..width as i32).contains(&at.x) || !(0..height as i32).contains(&at.y);
        let path = if let Action::Drag { path, .. } = action { &path[..] } else { &[] };
        if let Some(Point { x, y }) = path.iter().copied().chain(action.point()).find(is_outside) {
            return Err(format!("the point ({x}, {y}) is outside the {width}x{height} screen"));
        }
        match action {
            Action::Screenshot | Action::Wait { .. } => {}
            Action::Goto { .. } | Action::Back | Action::Forward | Action::Reload => {
                return Err("a desktop has no address bar; use the mouse and the keyboard in its browser".into());
            }
            Action::Scripted(_) => return Err("a desktop runs no scripts".into()),
            Action::Drag { .. } if path.len() < 2 => return Err("a drag needs at least two points".into()),
            Action::Type { text } => self.type_text(text, can_paste),
            Action::KeyDown { keys } => drop(self.press(chord(keys)?)),
            Action::KeyUp { keys } => self.release(&chord(keys)?),
            Action::MouseDown { .. } | Action::MouseUp { .. } => self.use_pointer(action),
            Action::KeyPress { keys }
            | Action::Click { modifiers: keys, .. }
            | Action::Move { modifiers: keys, .. }
            | Action::Drag { modifiers: keys, .. }
            | Action::Scroll { modifiers: keys, .. } => {
                let has_keys = !keys.is_empty() || action.uses_keyboard();
                let pressed = self.press(if has_keys { chord(keys)? } else { Vec::new() });
                self.use_pointer(action);
                self.release(&pressed);
            }
        }
        Ok(std::mem::take(&mut self.strokes))
    }

    fn key(&mut self, keysym: u32, is_down: bool) {
        self.touched.insert(keysym);
        self.strokes.push(Stroke::Send(Message::Key { keysym, is_down }));
    }

    fn tap(&mut self, keysym: u32) {
        self.key(keysym, true);
        self.key(keysym, false);
    }

    /// Returns those that were not yet down.
    fn press(&mut self, mut keys: Vec<(Key, u32)>) -> Vec<(Key, u32)> {
        keys.retain(|(key, _)| !self.held.iter().any(|(held, _)| is_same_key(held, key)));
        keys.iter().for_each(|&(_, keysym)| self.key(keysym, true));
        self.held.extend(keys.clone());
        keys
    }

    /// A key goes up under the keysym that it went down with, whatever Shift has done since.
    fn release(&mut self, keys: &[(Key, u32)]) {
        for (key, keysym) in keys.iter().rev() {
            let held = self.held.iter().position(|(held, _)| is_same_key(held, key));
            let keysym = held.map_or(*keysym, |index| self.held.remove(index).1);
            self.key(keysym, false);
        }
    }

    fn type_text(&mut self, text: &str, can_paste: bool) {
        for piece in text.replace("\r\n", "\n").split_inclusive(char::is_control) {
            let printable = piece.trim_end_matches(char::is_control);
            let mut needed = self.on_spare_keys.clone();
            needed.extend(printable.chars().filter(|character| !character.is_ascii()));
            let mut keyed = piece;
            if can_paste && needed.len() > self.spare_keys {
                self.paste(printable);
                keyed = &piece[printable.len()..];
            } else if can_paste {
                self.on_spare_keys = needed;
            }
            keyed.chars().filter_map(keysyms::of_char).for_each(|keysym| self.tap(keysym));
        }
    }

    /// A program fetches the clipboard in its own time, which later keys must not overtake.
    fn paste(&mut self, text: &str) {
        self.strokes.extend([Stroke::Send(Message::Clipboard(text.into())), Stroke::Pause]);
        self.key(key::Shift_L, true);
        self.tap(key::Insert);
        self.key(key::Shift_L, false);
        self.strokes.push(Stroke::Rest);
    }

    fn point(&mut self, at: Point, buttons: u8) {
        (self.pointer, self.buttons) = (at, buttons);
        self.strokes.push(Stroke::Send(Message::Pointer { at, buttons }));
    }

    /// VNC has no bits for the two side buttons, and programs take these keys for the same.
    fn set_button(&mut self, button: Button, is_down: bool) {
        match BUTTONS.into_iter().find(|(own, _)| *own == button) {
            Some((_, bit)) => self.point(self.pointer, if is_down { self.buttons | bit } else { self.buttons & !bit }),
            None if is_down => self.tap(if button == Button::Back { key::XF86_Back } else { key::XF86_Forward }),
            None => {}
        }
    }

    fn use_pointer(&mut self, action: &Action) {
        let Some(start) = action.point() else { return };
        self.point(start, self.buttons);
        match *action {
            Action::Click { button, count, .. } => {
                (0..count).for_each(|_| [true, false].into_iter().for_each(|down| self.set_button(button, down)));
            }
            Action::MouseDown { button, .. } => self.set_button(button, true),
            Action::MouseUp { button, .. } => self.set_button(button, false),
            Action::Drag { ref path, .. } => self.drag(path),
            Action::Scroll { dx, dy, .. } => {
                self.turn_wheel(dy, WHEEL[usize::from(dy > 0)]);
                self.turn_wheel(dx, WHEEL[2 + usize::from(dx > 0)]);
            }
            _ => {}
        }
    }

    fn drag(&mut self, path: &[Point]) {
        self.set_button(Button::Left, true);
        let moves = if path.len() > 2 * MOVES_A_SEGMENT as usize { 1 } else { MOVES_A_SEGMENT };
        for (from, to) in path.iter().zip(&path[1..]) {
            for part in 1..=moves {
                let between = |from: i32, to: i32| from + (to - from) * part / moves;
                self.strokes.push(Stroke::Pause);
                self.point(Point { x: between(from.x, to.x), y: between(from.y, to.y) }, self.buttons);
            }
        }
        // Where a window or a file lands depends on its program having followed the pointer there.
        self.strokes.push(Stroke::Rest);
        self.set_button(Button::Left, false);
    }

    fn turn_wheel(&mut self, pixels: i32, bit: u8) {
        let (at, buttons) = (self.pointer, self.buttons);
        for _ in 0..pixels.unsigned_abs().div_ceil(PIXELS_A_NOTCH).min(MAX_NOTCHES) {
            self.point(at, buttons | bit);
            self.point(at, buttons);
        }
    }
}

fn chord(names: &[String]) -> Result<Vec<(Key, u32)>, String> {
    let with_keysym = |key: Key| match keysyms::of_key(&key) {
        Some(keysym) => Ok((key, keysym)),
        None => Err(format!("a desktop has no key {:?}", key.key)),
    };
    parse_chord(names).map_err(|error| error.to_string())?.into_iter().map(with_keysym).collect()
}

fn is_same_key(left: &Key, right: &Key) -> bool {
    left.code == right.code && (!left.code.is_empty() || left.key == right.key)
}
