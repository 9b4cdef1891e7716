//! Raw mouse and keyboard events, gathered into the actions that they make up.

use std::time::Duration;

use reenact_store::event::{Action, Button, Point};
use serde::Deserialize;
use serde_json::Value;

const MODIFIERS: [(u8, &str); 4] = [(2, "Control"), (1, "Alt"), (4, "Meta"), (SHIFT, "Shift")];
const SHIFT: u8 = 8;

#[derive(Debug, Clone, PartialEq)]
enum Kind {
    Move(Point),
    Press(Point, Button, u8),
    Release(Point, Button),
    Wheel(Point, i32, i32),
    /// With the text that it types.
    KeyDown(String, String),
    Char(String),
    KeyUp(String),
}

#[derive(Debug, Clone)]
struct Raw {
    kind: Kind,
    modifiers: u8,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parameters {
    r#type: String,
    modifiers: u8,
    x: f64,
    y: f64,
    button: String,
    click_count: u8,
    delta_x: f64,
    delta_y: f64,
    x_distance: f64,
    y_distance: f64,
    key: String,
    code: String,
    text: String,
}

#[derive(Default)]
pub struct Gestures {
    events: Vec<Raw>,
    /// The keys that a `KeyDown` action has left down.
    held: Vec<String>,
}

impl Gestures {
    pub fn add(&mut self, parameters: &Value) -> Result<(), String> {
        let given = Parameters::deserialize(parameters).map_err(|error| error.to_string())?;
        let at = Point { x: given.x as i32, y: given.y as i32 };
        let button = match given.button.as_str() {
            "middle" => Button::Middle,
            "right" => Button::Right,
            "back" => Button::Back,
            "forward" => Button::Forward,
            _ => Button::Left,
        };
        let key = [&given.key, &given.code, &given.text].into_iter().find(|name| !name.is_empty());
        let key = key.map(|name| if name == "\r" || name == "\n" { "Enter".into() } else { name.clone() });
        let key = || key.clone().ok_or("a key event needs a key, a code or a text");
        let kind = match given.r#type.as_str() {
            "mouseMoved" | "dragEnter" | "dragOver" => Kind::Move(at),
            "mousePressed" => Kind::Press(at, button, given.click_count.max(1)),
            "mouseReleased" | "drop" => Kind::Release(at, button),
            "mouseWheel" => Kind::Wheel(at, given.delta_x as i32, given.delta_y as i32),
            // A scroll gesture has no type, and tells how far the finger goes.
            "" => Kind::Wheel(at, -given.x_distance as i32, -given.y_distance as i32),
            "keyDown" | "rawKeyDown" => Kind::KeyDown(key()?, given.text),
            "dragCancel" => {
                self.events.push(Raw { kind: Kind::KeyDown("Escape".into(), String::new()), modifiers: 0 });
                Kind::KeyUp("Escape".into())
            }
            "char" => Kind::Char(given.text),
            "keyUp" => Kind::KeyUp(key()?),
            other => return Err(format!("there is no input event {other:?}")),
        };
        self.events.push(Raw { kind, modifiers: given.modifiers });
        self.drop_idle_releases();
        Ok(())
    }

    /// The first action, if no more events were to come.
    pub fn peek(&self) -> Option<Action> {
        self.first().map(|(action, _)| action)
    }

    pub fn take(&mut self) -> Option<Action> {
        let (action, length) = self.first()?;
        self.events.drain(..length);
        match &action {
            Action::KeyDown { keys } => self.held.extend(keys.iter().cloned()),
            Action::KeyUp { keys } => self.held.retain(|held| !keys.contains(held)),
            _ => {}
        }
        self.drop_idle_releases();
        Some(action)
    }

    /// How long after the last event the first action may yet grow. `is_awaited` if other commands are waiting for it.
    pub fn patience(&self, is_awaited: bool) -> Duration {
        let Some((action, length)) = self.first() else { return Duration::ZERO };
        let is_followed = self.events[length..].iter().any(|event| match &event.kind {
            Kind::Release(..) | Kind::Wheel(..) => true,
            Kind::KeyUp(key) => !is_modifier(key),
            Kind::Move(_) => matches!(action, Action::Move { .. }),
            _ => false,
        });
        Duration::from_millis(match action {
            _ if is_followed => 0,
            Action::Type { .. } if !is_awaited => 1000,
            Action::MouseDown { .. } | Action::KeyDown { .. } => 400,
            Action::Type { .. } | Action::Move { .. } => 200,
            _ if is_awaited && length == self.events.len() => 0,
            _ => 50,
        })
    }

    /// A modifier that was part of a chord has been let go of with it.
    fn drop_idle_releases(&mut self) {
        while matches!(self.kind(0), Some(Kind::KeyUp(key)) if !self.held.contains(key)) {
            self.events.remove(0);
        }
    }

    fn kind(&self, at: usize) -> Option<&Kind> {
        self.events.get(at).map(|event| &event.kind)
    }

    /// Those that the event has and no earlier action holds.
    fn modifiers(&self, at: usize) -> Vec<String> {
        let set = MODIFIERS.iter().filter(|(bit, _)| self.events[at].modifiers & bit != 0);
        set.map(|(_, name)| (*name).to_owned()).filter(|name| !self.held.contains(name)).collect()
    }

    /// The first action, and how many events it takes.
    fn first(&self) -> Option<(Action, usize)> {
        let is_prelude = |event: &&Raw| matches!(&event.kind, Kind::KeyDown(key, _) if is_modifier(key));
        let start = self.events.iter().take_while(is_prelude).count();
        let whole = self.typing(start).or_else(|| self.chord(start)).or_else(|| self.pointing(start));
        let alone = || {
            Some(match (self.kind(0)?.clone(), self.kind(1)) {
                (Kind::KeyDown(key, _), Some(Kind::KeyUp(up))) if key == *up => {
                    (Action::KeyPress { keys: vec![key] }, 2)
                }
                (Kind::KeyDown(key, _), next) => {
                    (Action::KeyDown { keys: vec![key] }, 1 + usize::from(matches!(next, Some(Kind::Char(_)))))
                }
                (Kind::KeyUp(key), _) => (Action::KeyUp { keys: vec![key] }, 1),
                (Kind::Char(text), _) => (Action::Type { text }, 1),
                (Kind::Move(to), Some(Kind::Press(at, button, _))) if to == *at => {
                    (Action::MouseDown { at: to, button: *button }, 2)
                }
                (Kind::Move(to), _) => (Action::Move { to, modifiers: self.modifiers(0) }, 1),
                (Kind::Press(at, button, _), _) => (Action::MouseDown { at, button }, 1),
                (Kind::Release(at, button), _) => (Action::MouseUp { at, button }, 1),
                (Kind::Wheel(..), _) => return None,
            })
        };
        whole.or_else(alone)
    }

    /// The key that goes down and up again from `at`, what it types, and where that ends.
    fn stroke(&self, at: usize) -> Option<(&str, &str, usize)> {
        match (self.kind(at)?, self.kind(at + 1), self.kind(at + 2)) {
            (Kind::KeyDown(key, _), Some(Kind::Char(text)), Some(Kind::KeyUp(up))) if key == up => {
                Some((key, text, at + 3))
            }
            (Kind::KeyDown(key, text), Some(Kind::KeyUp(up)), _) if key == up => Some((key, text, at + 2)),
            (Kind::Char(text), ..) => Some((text, text, at + 1)),
            _ => None,
        }
    }

    fn typing(&self, mut at: usize) -> Option<(Action, usize)> {
        let (mut text, mut end) = (String::new(), 0);
        loop {
            match (self.stroke(at), self.kind(at)) {
                (_, Some(Kind::KeyDown(key, _) | Kind::KeyUp(key))) if key == "Shift" && !self.held.contains(key) => {
                    at += 1
                }
                (Some((_, typed, next)), _)
                    if !typed.is_empty()
                        && !typed.contains(char::is_control)
                        && self.events[at].modifiers & !SHIFT == 0 =>
                {
                    text += typed;
                    (at, end) = (next, next);
                }
                _ => return (end > 0).then_some((Action::Type { text }, end)),
            }
        }
    }

    fn chord(&self, at: usize) -> Option<(Action, usize)> {
        let (key, _, end) = self.stroke(at).filter(|_| !matches!(self.kind(at), Some(Kind::Char(_))))?;
        Some((Action::KeyPress { keys: [self.modifiers(at), vec![key.to_owned()]].concat() }, end))
    }

    fn pointing(&self, mut at: usize) -> Option<(Action, usize)> {
        if let (Kind::Move(to), Kind::Press(point, ..) | Kind::Wheel(point, ..)) =
            (self.kind(at)?, self.kind(at + 1).unwrap_or(self.kind(at)?))
            && to == point
        {
            at += 1;
        }
        let modifiers = self.modifiers(at);
        let (point, button) = match *self.kind(at)? {
            Kind::Wheel(point, dx, dy) => return Some((Action::Scroll { at: point, dx, dy, modifiers }, at + 1)),
            Kind::Press(point, button, _) => (point, button),
            _ => return None,
        };
        let mut count = 0;
        while let (Some(&Kind::Press(down, pressed, number)), Some(&Kind::Release(up, released))) =
            (self.kind(at), self.kind(at + 1))
            && [(down, pressed), (up, released)] == [(point, button); 2]
            && number > count
        {
            (count, at) = (number, at + 2);
        }
        if count > 0 {
            return Some((Action::Click { at: point, button, count, modifiers }, at));
        }
        let moves = self.events[at + 1..]
            .iter()
            .map_while(|event| if let Kind::Move(to) = event.kind { Some(to) } else { None });
        let path: Vec<_> = [point].into_iter().chain(moves).collect();
        let (end, last) = (at + path.len(), path[path.len() - 1]);
        let is_drag = button == Button::Left && self.kind(end) == Some(&Kind::Release(last, button));
        is_drag.then_some((Action::Drag { path, modifiers }, end + 1))
    }
}

fn is_modifier(key: &str) -> bool {
    MODIFIERS.iter().any(|(_, name)| *name == key)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::describe;

    /// Each event is its type, its modifiers, and a point's x with a click count or a key with its text.
    fn actions(gestures: &mut Gestures, events: &str) -> Vec<String> {
        for event in events.split(", ") {
            let words: Vec<_> = event.split(' ').chain([""]).collect();
            let number = |at: usize| words[at].parse::<u8>().unwrap_or(0);
            let (key, text) = (words[2], words[3]);
            let event = json!({
                "type": words[0], "modifiers": number(1), "x": number(2), "clickCount": number(3), "key": key, "text": text,
            });
            gestures.add(&event).unwrap();
        }
        std::iter::from_fn(|| gestures.take()).map(|action| describe::action(&action, None)).collect()
    }

    #[test]
    fn events_become_the_actions_that_they_make_up() {
        let click = "mousePressed 0 5 1, mouseReleased 0 5 1";
        let cases: [(&str, &[&str]); 9] = [
            (&format!("mouseMoved 0 2, mouseMoved 0 5, {click}"), &["move to (2, 0)", "click at (5, 0)"]),
            (&format!("{click}, mousePressed 0 5 2, mouseReleased 0 5 2"), &["double-click at (5, 0)"]),
            (&format!("{click}, {click}"), &["click at (5, 0)"; 2]),
            ("mousePressed 0 1, mouseMoved 0 4, mouseMoved 0 9, mouseReleased 0 9", &["drag from (1, 0) to (9, 0)"]),
            (
                "rawKeyDown 8 Shift, mouseMoved 8 5, mousePressed 8 5, mouseReleased 8 5, keyUp 0 Shift",
                &["click at (5, 0) holding Shift"],
            ),
            (
                "keyDown 8 h, char 0 H H, keyUp 8 h, keyDown 0 i i, keyUp 0 i, keyDown 0 Enter \r, keyUp 0 Enter",
                &["type \"Hi\"", "press Enter"],
            ),
            ("keyDown 0 a a, keyUp 0 a, rawKeyDown 8 Shift, keyDown 8 B B, keyUp 8 B, keyUp 0 Shift", &["type \"aB\""]),
            ("rawKeyDown 2 Control, rawKeyDown 2 a, keyUp 2 a, keyUp 0 Control", &["press Control+a"]),
            ("rawKeyDown 1 Alt, keyUp 0 Alt", &["press Alt"]),
        ];
        for (events, expected) in cases {
            assert_eq!(actions(&mut Gestures::default(), events), expected, "{events}");
        }
    }

    #[test]
    fn a_key_that_an_action_left_down_is_not_pressed_again() {
        let mut gestures = Gestures::default();
        assert_eq!(actions(&mut gestures, "rawKeyDown 8 Shift"), ["hold Shift"]);
        let rest = actions(&mut gestures, "rawKeyDown 8 Tab, keyUp 8 Tab, keyUp 0 Shift");
        assert_eq!(rest, ["press Tab", "release Shift"]);
    }
}
