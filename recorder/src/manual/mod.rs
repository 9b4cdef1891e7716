//! Typed commands as a decider. Each line is one task.

mod find;
mod parse;
mod tokens;

use std::collections::VecDeque;

use async_trait::async_trait;
use reenact_store::event::{Action, Point, Rect, TaskEnd};

use self::parse::{Command, Place};
use crate::{Control, Decider, Decision, Error, Result, Settle, Turn, describe};

pub const EXAMPLES: [&str; 3] = ["click \"Sign in\"", "type hello@example.com", "keypress Enter"];
pub const DESKTOP_EXAMPLES: [&str; 3] = ["click 640 400", "type ls -l", "keypress Enter"];

pub const HELP: &str = "\
A PLACE is X Y in pixels, or a control's name: \"Pay\", button \"Pay\", \"Pay\" in \"Order 17\", \"Pay\" #2.

  click PLACE               also double_click, triple_click, right_click, middle_click, back_click, forward_click
  move PLACE                move the pointer, to hover
  drag PLACE PLACE...       drag through two places or more
  scroll PLACE DX DY        in pixels; positive is right and down
  scroll down [PIXELS]      also up, left, right
  ... with KEYS             hold keys during any of the above: click \"Row 3\" with Shift
  mouse_down PLACE [BUTTON] also mouse_up
  type TEXT                 the rest of the line; in double quotes, \\n is Enter and \\t is Tab
  keypress KEYS             such as Enter, CTRL+A or Alt+Left; also key_down, key_up
  goto URL                  also back, forward, reload
  wait [SECONDS]            2 seconds unless given; also 500ms
  screenshot                look again without acting
  help                      show this
  exit                      end the run

A confirm or prompt dialog stays open until keypress Enter accepts it or keypress Escape dismisses it.";

/// How often one command scrolls to bring a control into view.
const MAX_SCROLLS: u32 = 20;

/// Whether `line` is a command, without running it.
pub fn check(line: &str) -> std::result::Result<(), String> {
    parse::line(line).map(drop)
}

/// Takes each task as one command, such as `click "Sign in"`. [`HELP`] lists them.
#[derive(Default)]
pub struct ManualDecider {
    commands: VecDeque<Command>,
    bad_line: Option<String>,
    /// The step after which this task's last action was decided.
    decided_after: Option<u32>,
    scrolling: Scrolling,
}

#[async_trait]
impl Decider for ManualDecider {
    fn begin(&mut self, line: &str) {
        *self = match parse::line(line) {
            Ok(commands) => Self { commands: commands.into(), ..Self::default() },
            Err(message) => Self { bad_line: Some(message), ..Self::default() },
        };
    }

    async fn decide(&mut self, turn: Turn<'_, '_>) -> Result<Decision> {
        let has_acted = self.decided_after.replace(turn.last.index).is_some_and(|index| index < turn.last.index);
        if let Some(message) = self.bad_line.take().or_else(|| turn.last.failure.clone().filter(|_| has_acted)) {
            self.commands.clear();
            return Ok(Decision::End(TaskEnd::Error(message)));
        }
        match self.next_action(&turn).await {
            Ok(Some(action)) => Ok(Decision::Act(action, Settle::Quiet)),
            Ok(None) => Ok(Decision::End(TaskEnd::Done)),
            Err(Error::Decider(message)) => Ok(Decision::End(TaskEnd::Error(message))),
            Err(error) => Err(error),
        }
    }
}

impl ManualDecider {
    /// The next command's action, or the scroll that must come before it.
    async fn next_action(&mut self, turn: &Turn<'_, '_>) -> Result<Option<Action>> {
        let Some(command) = self.commands.front() else { return Ok(None) };
        let names_a_control = command.places.iter().any(|place| matches!(place, Place::Control(_)));
        let controls = if names_a_control { turn.inspector.controls().await? } else { Vec::new() };
        let frame = &turn.last.observation.frame;
        let mut points = Vec::new();
        for place in &command.places {
            points.push(match place {
                Place::Point(point) => *point,
                Place::Middle => Point { x: frame.width as i32 / 2, y: frame.height as i32 / 2 },
                Place::Control(query) => {
                    let fill = |text: &String| turn.variables.fill_plain(text);
                    let (name, container) = (fill(&query.name), query.container.as_ref().map(fill));
                    let query = find::Query { name, container, ..query.clone() };
                    let control = query.find(&controls).map_err(Error::Decider)?;
                    match control.point {
                        Some(point) => point,
                        None => return self.scrolling.toward(control, points.is_empty()).map(Some),
                    }
                }
            });
        }
        Ok(self.commands.pop_front().map(|command| command.at(points)))
    }
}

#[derive(Default)]
struct Scrolling {
    count: u32,
    /// Where the wanted control was before the last scroll.
    from: Option<Rect>,
}

impl Scrolling {
    /// Only a command's first place may be scrolled to, since scrolling moves the places before it.
    fn toward(&mut self, control: &Control, is_first_place: bool) -> Result<Action> {
        let has_moved = self.from.replace(control.target.bounds) != Some(control.target.bounds);
        self.count += 1;
        let problem = match &control.scroll {
            None => "is covered by something else, or cannot be scrolled to",
            Some(_) if !is_first_place => "is out of view; scroll until the whole drag is on screen",
            Some(_) if !has_moved || self.count > MAX_SCROLLS => "did not come into view by scrolling",
            Some(scroll) => return Ok(scroll.clone()),
        };
        Err(Error::Decider(format!("{} {problem}", describe::target(&control.target))))
    }
}
