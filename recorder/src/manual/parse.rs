//! The grammar of a command line.

use reenact_store::event::{Action, Button, Point};

use super::{
    find::Query,
    tokens::{self, Token},
};
use crate::{address, describe, keys::parse_chord};

const DEFAULT_WAIT_MS: u32 = 2000;
const MAX_WAIT_MS: f64 = 300_000.0;
const MAX_LINE_CHARS: usize = 100_000;
const DEFAULT_SCROLL: i32 = 600;

type Result<T> = std::result::Result<T, String>;

/// An action whose points are still to be found.
#[derive(Debug, Clone, PartialEq)]
pub struct Command {
    action: Action,
    pub places: Vec<Place>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    Point(Point),
    Control(Query),
    /// Of the screen.
    Middle,
}

impl Command {
    /// `points` has one point for each place.
    pub fn at(mut self, points: Vec<Point>) -> Action {
        match &mut self.action {
            Action::Drag { path, .. } => *path = points,
            Action::Click { at, .. }
            | Action::Move { to: at, .. }
            | Action::MouseDown { at, .. }
            | Action::MouseUp { at, .. }
            | Action::Scroll { at, .. } => *at = points[0],
            _ => {}
        }
        self.action
    }
}

/// A blank line or a `#` comment has no commands. Messages never repeat the text of `type`, which may be a password.
pub fn line(line: &str) -> Result<Vec<Command>> {
    let line = line.trim();
    if line.is_empty() || line.starts_with('#') {
        return Ok(Vec::new());
    }
    if line.chars().nth(MAX_LINE_CHARS).is_some() {
        return Err(format!("a command has at most {MAX_LINE_CHARS} characters; split it"));
    }
    let (word, rest) = line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
    let verb = word.replace(['_', '-'], "").to_lowercase();
    let needing = |example: &str| {
        if rest.is_empty() { Err(format!("{word} needs more, as in: {word} {example}")) } else { Ok(rest) }
    };
    let alone = |action| if rest.is_empty() { Ok(vec![action]) } else { Err(format!("{word} takes nothing after it")) };
    let chords = |action: fn(Vec<String>) -> Action| -> Result<Vec<Action>> {
        Ok(chords(needing("CTRL+A")?)?.into_iter().map(action).collect())
    };
    let actions = match verb.as_str() {
        "type" => vec![Action::Type { text: tokens::unquote(rest).unwrap_or(needing("hello")?.to_owned()) }],
        "keypress" | "press" | "key" => chords(|keys| Action::KeyPress { keys })?,
        "keydown" => chords(|keys| Action::KeyDown { keys })?,
        "keyup" => chords(|keys| Action::KeyUp { keys })?,
        "goto" | "open" => {
            let typed = tokens::unquote(rest).unwrap_or(needing("https://example.com")?.to_owned());
            vec![Action::Goto { url: address::complete(&typed) }]
        }
        "wait" => vec![Action::Wait { ms: wait_ms(rest)? }],
        "back" => alone(Action::Back)?,
        "forward" => alone(Action::Forward)?,
        "reload" => alone(Action::Reload)?,
        "screenshot" => alone(Action::Screenshot)?,
        _ => return pointer_command(word, &verb, rest).map(|command| vec![command]),
    };
    Ok(actions.into_iter().map(|action| Command { action, places: Vec::new() }).collect())
}

/// `CTRL+A` and `CTRL A` are one chord. `Tab Tab Enter` is three.
fn chords(text: &str) -> Result<Vec<Vec<String>>> {
    let whole = vec![tokens::unquote(text).unwrap_or(text.to_owned())];
    if parse_chord(&whole).is_ok() {
        return Ok(vec![whole]);
    }
    let (mut chords, mut chord) = (Vec::new(), Vec::new());
    for word in whole[0].split_whitespace() {
        let keys = parse_chord(&[word.to_owned()]).map_err(|error| error.to_string())?;
        chord.push(word.to_owned());
        if keys.iter().any(|key| key.modifier_bit() == 0) {
            chords.push(std::mem::take(&mut chord));
        }
    }
    chords.extend((!chord.is_empty()).then_some(chord));
    if chords.is_empty() { Err("name a key, such as Enter".into()) } else { Ok(chords) }
}

fn wait_ms(text: &str) -> Result<u32> {
    if text.is_empty() {
        return Ok(DEFAULT_WAIT_MS);
    }
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_ms = match unit.to_lowercase().as_str() {
        "" | "s" | "sec" | "second" | "seconds" => 1000.0,
        "ms" => 1.0,
        _ => f64::NAN,
    };
    let ms =
        number.trim().parse::<f64>().ok().map(|number| number * unit_ms).filter(|ms| (0.0..=MAX_WAIT_MS).contains(ms));
    ms.map(|ms| ms.round() as u32).ok_or_else(|| "wait takes up to 300 seconds, as in: wait 1.5, or wait 500ms".into())
}

fn pointer_command(word: &str, verb: &str, rest: &str) -> Result<Command> {
    let at = Point::default();
    let click = |button, count| Action::Click { at, button, count, modifiers: Vec::new() };
    let mut action = match verb {
        "click" | "leftclick" => click(Button::Left, 1),
        "doubleclick" | "dblclick" => click(Button::Left, 2),
        "tripleclick" => click(Button::Left, 3),
        "move" | "hover" => Action::Move { to: at, modifiers: Vec::new() },
        "mousedown" => Action::MouseDown { at, button: Button::Left },
        "mouseup" => Action::MouseUp { at, button: Button::Left },
        "drag" => Action::Drag { path: Vec::new(), modifiers: Vec::new() },
        "scroll" => Action::Scroll { at, dx: 0, dy: 0, modifiers: Vec::new() },
        _ => match verb.strip_suffix("click").and_then(button_named) {
            Some(button) => click(button, 1),
            None => return Err(format!("{} is not a command; help lists them", describe::quoted(word))),
        },
    };
    let example = match action {
        Action::Drag { .. } => format!("{word} 100 200 300 200, or {word} \"Card\" \"Done\""),
        Action::Scroll { .. } => format!("{word} 640 400 0 300, or {word} down"),
        _ => format!("{word} 100 200, or {word} \"Sign in\""),
    };
    let tokens = tokens::split(rest)?;
    let places = match Arguments(&tokens).fill(&mut action) {
        Some(places) => places,
        None if is_bare_name(&tokens) && !matches!(action, Action::Drag { .. } | Action::Scroll { .. }) => {
            vec![Place::Control(Query { name: rest.to_owned(), ..Query::default() })]
        }
        None => return Err(format!("{word} is written as in: {example}")),
    };
    Ok(Command { action, places })
}

/// As in `click Sign in`.
fn is_bare_name(tokens: &[Token]) -> bool {
    matches!(tokens.first(), Some(Token::Word(word)) if !word.starts_with(|c: char| c.is_ascii_digit() || c == '-'))
        && tokens.iter().all(|token| matches!(token, Token::Word(_)))
}

fn button_named(name: &str) -> Option<Button> {
    match name.to_lowercase().as_str() {
        "left" => Some(Button::Left),
        "middle" | "wheel" => Some(Button::Middle),
        "right" => Some(Button::Right),
        "back" => Some(Button::Back),
        "forward" => Some(Button::Forward),
        _ => None,
    }
}

/// The tokens that are still to be read.
struct Arguments<'a>(&'a [Token<'a>]);

impl<'a> Arguments<'a> {
    /// Sets everything in `action` but its points, and returns their places. `None` unless every token was understood.
    fn fill(mut self, action: &mut Action) -> Option<Vec<Place>> {
        let mut places = Vec::new();
        match action {
            Action::Scroll { dx, dy, .. } => match self.word(direction_named) {
                Some((x_sign, y_sign)) => {
                    let distance = self.number().unwrap_or(DEFAULT_SCROLL);
                    (*dx, *dy) = (distance.checked_mul(x_sign)?, distance.checked_mul(y_sign)?);
                    places.push(Place::Middle);
                }
                None => {
                    places.push(self.place()?);
                    (*dx, *dy) = (self.number()?, self.number()?);
                }
            },
            Action::Drag { .. } => {
                while places.len() < 2 || !(self.0.is_empty() || self.is_at("with")) {
                    self.keyword("to");
                    places.push(self.place()?);
                }
            }
            _ => places.push(self.place()?),
        }
        let button = self.word(button_named);
        let keys = if self.keyword("with") { Some(self.word(held_keys)?) } else { None };
        if !self.0.is_empty() {
            return None;
        }
        match (&mut *action, button) {
            (_, None) => {}
            (
                Action::Click { button, .. } | Action::MouseDown { button, .. } | Action::MouseUp { button, .. },
                Some(named),
            ) => {
                *button = named;
            }
            _ => return None,
        }
        match (action, keys) {
            (_, None) => {}
            (
                Action::Click { modifiers, .. }
                | Action::Move { modifiers, .. }
                | Action::Drag { modifiers, .. }
                | Action::Scroll { modifiers, .. },
                Some(keys),
            ) => *modifiers = keys,
            _ => return None,
        }
        Some(places)
    }

    fn place(&mut self) -> Option<Place> {
        if let Some(x) = self.number() {
            return Some(Place::Point(Point { x, y: self.number()? }));
        }
        let role = self.word(|role| Some(role.to_owned()));
        let name = self.quoted()?;
        let mut container = None;
        if self.keyword("in") {
            // The container's role, as in a step's description, adds nothing to its name.
            self.word(Some);
            container = Some(self.quoted()?);
        }
        let number = self.word(|word| word.strip_prefix('#')?.parse().ok().filter(|number| *number > 0));
        Some(Place::Control(Query { role, name, container, number }))
    }

    /// Reads the next token if it is a word that `read` understands.
    fn word<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let [Token::Word(word), rest @ ..] = self.0 else { return None };
        read(word).inspect(|_| self.0 = rest)
    }

    fn quoted(&mut self) -> Option<String> {
        let [Token::Quoted(name), rest @ ..] = self.0 else { return None };
        self.0 = rest;
        Some(name.clone()).filter(|name| !name.trim().is_empty())
    }

    fn number(&mut self) -> Option<i32> {
        self.word(|word| word.replace(['−', '–'], "-").parse().ok())
    }

    fn is_at(&self, keyword: &str) -> bool {
        Self(self.0).keyword(keyword)
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.word(|word| word.eq_ignore_ascii_case(keyword).then_some(())).is_some()
    }
}

fn direction_named(name: &str) -> Option<(i32, i32)> {
    let directions = [("up", (0, -1)), ("down", (0, 1)), ("left", (-1, 0)), ("right", (1, 0))];
    directions.into_iter().find(|(direction, _)| name.eq_ignore_ascii_case(direction)).map(|(_, signs)| signs)
}

fn held_keys(chord: &str) -> Option<Vec<String>> {
    Some(vec![chord.to_owned()]).filter(|keys| parse_chord(keys).is_ok())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// The line's actions in words, with every control at (1, 1).
    fn meaning(text: &str) -> String {
        let action = |command: Command| {
            let points = command
                .places
                .iter()
                .map(|place| if let Place::Point(at) = place { *at } else { Point { x: 1, y: 1 } });
            describe::action(&command.clone().at(points.collect()), None)
        };
        line(text)
            .unwrap_or_else(|error| panic!("{text}: {error}"))
            .into_iter()
            .map(action)
            .collect::<Vec<_>>()
            .join("; ")
    }

    #[test]
    fn every_action_is_reachable() {
        for (text, expected) in [
            ("click 100 200", "click at (100, 200)"),
            ("  CLICK (100, 200) right with ctrl+shift", "right-click at (100, 200) holding ctrl+shift"),
            ("double-click 1 2", "double-click at (1, 2)"),
            ("triple_click 1 2", "triple-click at (1, 2)"),
            ("back_click 1 2", "back-click at (1, 2)"),
            ("move 5 6", "move to (5, 6)"),
            ("mouse_down 5 6", "press the left button at (5, 6)"),
            ("mouse_up 5 6 middle", "release the middle button at (5, 6)"),
            ("drag 1 2 3 4 to 5 6 with Alt", "drag from (1, 2) to (5, 6) holding Alt"),
            ("drag \"Card\" to \"Done\"", "drag from (1, 1) to (1, 1)"),
            ("scroll 10 20 0 -300", "scroll up 300 at (10, 20)"),
            ("scroll left", "scroll left 600 at (1, 1)"),
            ("keypress CTRL+A", "press CTRL+A"),
            ("keypress CTRL A", "press CTRL+A"),
            ("keypress Page Down", "press Page Down"),
            ("keypress Tab Tab Enter", "press Tab; press Tab; press Enter"),
            ("key_down Shift", "hold Shift"),
            ("key_up Shift", "release Shift"),
            ("wait", "wait 2 s"),
            ("wait 500 ms", "wait 0.5 s"),
            ("goto shop.example", "go to https://shop.example"),
            ("back", "go back"),
            ("forward", "go forward"),
            ("reload", "reload"),
            ("screenshot", "screenshot"),
            ("# a comment", ""),
        ] {
            assert_eq!(meaning(text), expected);
        }
    }

    #[test]
    fn typed_text_is_literal_unless_wholly_quoted() {
        for (text, expected) in [
            (r#"type it's  "fine", C:\new #1"#, r#"it's  "fine", C:\new #1"#),
            (r#"type "a" or "b""#, r#""a" or "b""#),
            (r#"type " a\tb\n""#, " a\tb\n"),
            (r#"type "C:\Users""#, r"C:\Users"),
            ("type “héllo 🙂”", "héllo 🙂"),
        ] {
            assert_eq!(line(text).unwrap()[0].action, Action::Type { text: expected.into() });
        }
    }

    #[test]
    fn a_name_may_have_any_quotes_or_none() {
        let query = |text: &str| line(text).unwrap().remove(0).places;
        let name = Query { name: "Don't sign in with Google".into(), ..Query::default() };
        for (open, close) in [("\"", "\""), ("“", "”"), ("”", "\""), ("'", "'"), ("‘", "’"), ("", "")] {
            assert_eq!(query(&format!("click {open}{}{close}", name.name)), [Place::Control(name.clone())]);
        }
        let full = Query {
            role: Some("button".into()),
            name: "Pay".into(),
            container: Some("Order 17".into()),
            number: Some(2),
        };
        assert_eq!(query(r#"click button "Pay" in row "Order 17" #2"#), [Place::Control(full)]);
    }

    #[test]
    fn a_bad_line_says_how_it_is_written() {
        for (text, expected) in [
            ("tpye hunter2", "\"tpye\" is not a command; help lists them"),
            ("click 100", "click is written as in: click 100 200"),
            ("click 1 2 3", "click is written as in"),
            ("click", "click is written as in"),
            ("click \"\"", "click is written as in"),
            ("click \"Pay\" #0", "click is written as in"),
            ("click \"Sign in", "a quote is not closed"),
            ("drag 1 2", "drag is written as in"),
            ("type", "type needs more"),
            ("keypress CTRL+banana", "there is no key named \"banana\""),
            ("wait 1000", "wait takes up to 300 seconds"),
            ("back 2", "back takes nothing after it"),
        ] {
            let message = line(text).unwrap_err();
            assert!(message.starts_with(expected), "{text}: {message}");
        }
    }

    #[test]
    fn the_examples_are_commands() {
        assert!(crate::manual::EXAMPLES.iter().all(|example| line(example).is_ok_and(|commands| commands.len() == 1)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_line_is_refused_or_yields_actions(
            text in r#"(click|drag|scroll|keypress|type|wait|goto)( ?(-?[0-9]{1,11}|["'“”+#,\\]|with|in|to|up|ctrl|é|\PC)){0,8}"#,
        ) {
            for command in line(&text).unwrap_or_default() {
                let points = vec![Point::default(); command.places.len()];
                if let Action::KeyPress { keys } = command.at(points) {
                    prop_assert!(parse_chord(&keys).is_ok());
                }
            }
        }
    }
}
