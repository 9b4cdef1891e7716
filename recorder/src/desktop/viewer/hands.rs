//! A person's key and pointer events as whole actions, none of which leaves anything held down.

use std::time::Duration;

use reenact_store::event::{Action, Button, Point};
use tokio::time::Instant;
use xkeysym::{Keysym, key};

use crate::desktop::input::{BUTTONS, PIXELS_A_NOTCH, WHEEL, keysyms};

const MODIFIERS: [(&str, &[u32]); 4] = [
    ("Control", &[key::Control_L, key::Control_R]),
    ("Alt", &[key::Alt_L, key::Alt_R]),
    ("Meta", &[key::Super_L, key::Super_R, key::Meta_L, key::Meta_R]),
    ("Shift", &[key::Shift_L, key::Shift_R]),
];
const CLICK_SLACK_PIXELS: u32 = 4;
const NEXT_CLICK: Duration = Duration::from_millis(400);
const MAX_DRAG_POINTS: usize = 64;

#[derive(Default)]
pub struct Hands {
    /// For each of [`MODIFIERS`].
    held: [bool; 4],
    at: Point,
    buttons: u8,
    /// The button that went down first, and where the pointer has been since.
    press: Option<(Button, Vec<Point>)>,
    last_click: Option<(Instant, Point, u8)>,
    moved: Option<Instant>,
}

impl Hands {
    fn modifiers(&self) -> Vec<String> {
        MODIFIERS.iter().zip(self.held).filter(|(_, is_held)| *is_held).map(|((name, _), _)| (*name).into()).collect()
    }

    pub fn key(&mut self, keysym: u32, is_down: bool) -> Option<Action> {
        if let Some(index) = MODIFIERS.iter().position(|(_, keysyms)| keysyms.contains(&keysym)) {
            self.held[index] = is_down;
            return None;
        }
        // The viewer has applied Caps Lock and AltGr to the keysyms already.
        if !is_down || Keysym::new(keysym).is_modifier_key() {
            return None;
        }
        let character = match keysym {
            key::Return | key::KP_Enter => Some('\n'),
            key::BackSpace => Some('\u{8}'),
            _ => Keysym::new(keysym).key_char().filter(|character| !character.is_control()),
        };
        let [control, alt, meta, shift] = self.held;
        match character {
            Some(character) if !(control || alt || meta || (shift && character.is_control())) => {
                Some(Action::Type { text: character.into() })
            }
            _ => {
                let name = keysyms::name_of(keysym).or(character.map(String::from))?;
                Some(Action::KeyPress { keys: [self.modifiers(), vec![name]].concat() })
            }
        }
    }

    pub fn pointer(&mut self, at: Point, buttons: u8, now: Instant) -> Option<Action> {
        let pressed = buttons & !std::mem::replace(&mut self.buttons, buttons);
        let has_moved = std::mem::replace(&mut self.at, at) != at;
        self.moved = if buttons != 0 || self.press.is_some() { None } else { has_moved.then_some(now).or(self.moved) };
        if let Some(way) = WHEEL.iter().position(|bit| pressed & bit != 0) {
            let by = PIXELS_A_NOTCH as i32;
            let (dx, dy) = [(0, -by), (0, by), (-by, 0), (by, 0)][way];
            return Some(Action::Scroll { at, dx, dy, modifiers: self.modifiers() });
        }
        let Some((button, mut path)) = self.press.take() else {
            self.press = BUTTONS.iter().find(|(_, bit)| pressed & bit != 0).map(|&(button, _)| (button, vec![at]));
            return None;
        };
        if path.len() == MAX_DRAG_POINTS {
            path = path.into_iter().step_by(2).collect();
        }
        path.extend(has_moved.then_some(at));
        if BUTTONS.iter().any(|&(own, bit)| own == button && buttons & bit != 0) {
            self.press = Some((button, path));
            return None;
        }
        Some(self.release(button, path, now))
    }

    fn release(&mut self, button: Button, mut path: Vec<Point>, now: Instant) -> Action {
        let (at, modifiers) = (path[0], self.modifiers());
        let is_near = |other: &Point| at.x.abs_diff(other.x).max(at.y.abs_diff(other.y)) <= CLICK_SLACK_PIXELS;
        let last_click = self.last_click.take();
        if button == Button::Left && !path.iter().all(is_near) {
            path.extend((path.last() != Some(&self.at)).then_some(self.at));
            return Action::Drag { path, modifiers };
        }
        let earlier = last_click.filter(|(then, place, _)| now - *then < NEXT_CLICK && is_near(place));
        let count = earlier.filter(|_| button == Button::Left).map_or(1, |(.., count)| count % 3 + 1);
        self.last_click = (button == Button::Left).then_some((now, at, count));
        Action::Click { at, button, count, modifiers }
    }

    /// When the pointer last moved, if no action has taken it there yet.
    pub fn hovering_since(&self) -> Option<Instant> {
        self.moved
    }

    pub fn hover(&mut self) -> Option<Action> {
        self.moved.take().map(|_| Action::Move { to: self.at, modifiers: Vec::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::describe;

    fn told(actions: impl Iterator<Item = Action>) -> Vec<String> {
        actions.map(|action| describe::action(&action, None)).collect()
    }

    #[test]
    fn keys_are_text_unless_they_are_a_chord() {
        let mut hands = Hands::default();
        let down = [key::Shift_L, key::A, key::Return, key::Caps_Lock, key::Control_R, key::T].map(|key| (key, true));
        let up = [key::Shift_L, key::Control_R, key::T].map(|key| (key, false));
        let more = [key::eacute, key::Return, key::Left, key::F5, 0, u32::MAX].map(|key| (key, true));
        let actions = [&down[..], &up, &more].concat().into_iter().filter_map(|(key, is_down)| hands.key(key, is_down));
        assert_eq!(
            told(actions).join(", "),
            r#"type "A", press Shift+Enter, press Control+Shift+T, type "é", type "\n", press ArrowLeft, press F5"#
        );
    }

    #[test]
    fn presses_are_clicks_drags_and_scrolls() {
        let (mut hands, now) = (Hands::default(), Instant::now());
        let events = [(5, 0), (5, 1), (6, 0), (6, 1), (6, 0), (9, 4), (9, 0), (9, 16), (9, 0)].into_iter();
        let events = events.chain((10..500).map(|x| (x, 1))).chain([(499, 0)]);
        let actions: Vec<_> = events.filter_map(|(x, mask)| hands.pointer(Point { x, y: 1 }, mask, now)).collect();
        assert!(matches!(actions.last(), Some(Action::Drag { path, .. }) if path.len() <= MAX_DRAG_POINTS));
        assert_eq!(
            told(actions.into_iter()).join("; "),
            "click at (5, 1); double-click at (6, 1); right-click at (9, 1); scroll down 100 at (9, 1); \
             drag from (10, 1) to (499, 1)"
        );
        assert_eq!(hands.hover(), None);
        hands.pointer(Point { x: 7, y: 7 }, 0, now);
        assert_eq!(told(hands.hover().into_iter()), ["move to (7, 7)"]);
    }
}
