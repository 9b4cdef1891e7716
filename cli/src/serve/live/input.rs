//! A person's input as actions, and the queue in which those that wait are merged.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use reenact_recorder::keys::parse_chord;
use reenact_store::event::{Action, Button, Point};

use crate::serve::{
    api::{MouseButton, PersonInput, Size},
    defaults::start_url,
    refusal::{Refusal, Reply},
};

pub const MAX_TEXT_CHARS: usize = 2000;
const MAX_WAITING: usize = 200;
const MAX_DRAG_POINTS: usize = 200;
const MAX_KEYS: usize = 8;
const MAX_SCROLL: f64 = 100_000.0;
/// How long a click waits to become a double one.
const SECOND_CLICK: Duration = Duration::from_millis(250);
const CLICK_SLACK_PIXELS: u32 = 6;

#[derive(Default)]
pub struct Inputs {
    waiting: VecDeque<Action>,
    /// Until when the last action, a click, is held back.
    held_until: Option<Instant>,
}

impl Inputs {
    pub fn push(&mut self, action: Action, now: Instant) -> Reply<()> {
        let held_until =
            matches!(action, Action::Click { button: Button::Left, count: ..=2, .. }).then(|| now + SECOND_CLICK);
        if !self.waiting.back_mut().is_some_and(|last| merge(last, &action)) {
            if self.waiting.len() >= MAX_WAITING {
                return Err(Refusal::over_limit("The sandbox is behind with your input. Wait for it to catch up."));
            }
            self.waiting.push_back(action);
        }
        self.held_until = held_until;
        Ok(())
    }

    /// The next action, or else when there will be one.
    pub fn pop(&mut self, now: Instant) -> Result<Action, Option<Instant>> {
        match self.held_until.filter(|until| now < *until && self.waiting.len() == 1) {
            None => self.waiting.pop_front().ok_or(None),
            until => Err(until),
        }
    }
}

/// Makes `last` stand for both, if one action can.
pub fn merge(last: &mut Action, next: &Action) -> bool {
    let is_near = |a: &Point, b: &Point| a.x.abs_diff(b.x).max(a.y.abs_diff(b.y)) <= CLICK_SLACK_PIXELS;
    match (&mut *last, next) {
        (Action::Type { text }, Action::Type { text: more }) if text.len() + more.len() <= MAX_TEXT_CHARS => {
            *text += more
        }
        (Action::Scroll { at, dx, dy, .. }, Action::Scroll { at: near, dx: right, dy: down, .. })
            if is_near(at, near) =>
        {
            (*dx, *dy) = (dx.saturating_add(*right), dy.saturating_add(*down));
        }
        (Action::Click { at, button, count, .. }, Action::Click { at: near, button: same, count: more, .. })
            if is_near(at, near) && button == same && *more > *count =>
        {
            *count = *more;
        }
        // These begin by moving the pointer themselves.
        (Action::Move { .. }, _) if next.point().is_some() => *last = next.clone(),
        _ => return false,
    }
    true
}

/// A point beside the screen counts as on its edge, as a drag easily goes beyond it.
pub fn action(input: PersonInput, screen: Size) -> Reply<Action> {
    let within = |value: i32, side: u32| value.clamp(0, side.saturating_sub(1).cast_signed());
    let point = |x, y| Point { x: within(x, screen.width), y: within(y, screen.height) };
    let held = |keys: Option<Vec<String>>| keys.filter(|keys| !keys.is_empty()).map_or(Ok(Vec::new()), chord);
    Ok(match input {
        PersonInput::PointerMove { x, y } => Action::Move { to: point(x, y), modifiers: Vec::new() },
        PersonInput::Click { x, y, button, count, modifiers } => Action::Click {
            at: point(x, y),
            button: match button {
                Some(MouseButton::Left) | None => Button::Left,
                Some(MouseButton::Middle) => Button::Middle,
                Some(MouseButton::Right) => Button::Right,
            },
            // A browser counts on for as long as someone keeps clicking.
            count: if let Some(count @ 2..=3) = count { count as u8 } else { 1 },
            modifiers: held(modifiers)?,
        },
        PersonInput::Drag { path, modifiers } if (2..=MAX_DRAG_POINTS).contains(&path.len()) => {
            Action::Drag { path: path.iter().map(|at| point(at.x, at.y)).collect(), modifiers: held(modifiers)? }
        }
        PersonInput::Drag { .. } => {
            return Err(Refusal::bad_input(format!("A drag has 2 to {MAX_DRAG_POINTS} points.")));
        }
        PersonInput::Scroll { x, y, dx, dy } => {
            let [dx, dy] = [dx, dy].map(|by| by.clamp(-MAX_SCROLL, MAX_SCROLL).round() as i32);
            Action::Scroll { at: point(x, y), dx, dy, modifiers: Vec::new() }
        }
        PersonInput::Text { text } if (1..=MAX_TEXT_CHARS).contains(&text.chars().count()) => Action::Type { text },
        PersonInput::Text { .. } => {
            return Err(Refusal::too_large(format!("Type or paste 1 to {MAX_TEXT_CHARS} characters at a time.")));
        }
        PersonInput::KeyPress { keys } => Action::KeyPress { keys: chord(keys)? },
        PersonInput::Goto { url } => {
            start_url(&url).map(|url| Action::Goto { url: url.into() }).map_err(Refusal::bad_input)?
        }
        PersonInput::Back => Action::Back,
        PersonInput::Forward => Action::Forward,
        PersonInput::Reload => Action::Reload,
    })
}

fn chord(keys: Vec<String>) -> Reply<Vec<String>> {
    match parse_chord(&keys).map_err(Refusal::bad_input)?.len() {
        ..=MAX_KEYS => Ok(keys),
        _ => Err(Refusal::bad_input(format!("Press at most {MAX_KEYS} keys at once."))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parsed(input: Value) -> Reply<Action> {
        action(serde_json::from_value(input).unwrap(), Size { width: 100, height: 50 })
    }

    fn click(x: i32, count: u8) -> Value {
        json!({ "type": "click", "x": x, "y": 5, "count": count })
    }

    #[test]
    fn what_waits_is_merged_and_keeps_its_order() {
        let text = |text| json!({ "type": "text", "text": text });
        let scroll = |dy| json!({ "type": "scroll", "x": 1, "y": 1, "dx": 0, "dy": dy });
        let (hover, enter) =
            (json!({ "type": "pointer_move", "x": 9, "y": 9 }), json!({ "type": "key_press", "keys": ["Enter"] }));
        let given = [hover, click(5, 1), click(6, 2), click(60, 1), click(60, 1), text("a"), text("é"), enter.clone()];
        let (mut inputs, now) = (Inputs::default(), Instant::now());
        for input in given.into_iter().chain([text("b"), scroll(10.4), scroll(30.0)]) {
            inputs.push(parsed(input).unwrap(), now).unwrap();
        }
        let merged = [click(5, 2), click(60, 1), click(60, 1), text("aé"), enter, text("b"), scroll(40.0)];
        assert_eq!(
            Vec::from_iter(std::iter::from_fn(|| inputs.pop(now).ok())),
            merged.map(|input| parsed(input).unwrap())
        );
    }

    #[test]
    fn a_last_click_waits_a_moment_for_its_second() {
        let (mut inputs, now) = (Inputs::default(), Instant::now());
        inputs.push(parsed(click(5, 1)).unwrap(), now).unwrap();
        assert_eq!(inputs.pop(now), Err(Some(now + SECOND_CLICK)));
        assert_eq!(inputs.pop(now + SECOND_CLICK), Ok(Action::click(Point { x: 5, y: 5 })));
        assert_eq!(inputs.pop(now + SECOND_CLICK), Err(None));
    }

    #[test]
    fn input_past_a_limit_is_refused() {
        for input in [
            json!({ "type": "text", "text": "x".repeat(MAX_TEXT_CHARS + 1) }),
            json!({ "type": "drag", "path": [{ "x": 1, "y": 1 }] }),
            json!({ "type": "key_press", "keys": ["Bogus"] }),
            json!({ "type": "goto", "url": "file:///tmp/page.html" }),
        ] {
            assert!(parsed(input.clone()).is_err(), "{input}");
        }
        assert_eq!(parsed(click(900, 7)).unwrap(), Action::click(Point { x: 99, y: 5 }));
        let mut inputs = Inputs::default();
        assert_eq!((0..).find(|_| inputs.push(Action::Reload, Instant::now()).is_err()), Some(MAX_WAITING));
    }
}
