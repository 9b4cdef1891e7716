//! A run's events as lines: live while it is recorded, and again from the log.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use reenact_recorder::describe;
use reenact_store::{
    Listener,
    event::{Action, Answerer, Event, Notice, SafetyCheck, Target, TaskEnd},
};

use super::{Line, Tone, words};
use crate::passwords::Passwords;

const MARGIN: usize = 6;
const MAX_NOTICES_A_STEP: usize = 8;

/// Prints a recording as it happens. The model's messages are its results, and the rest is progress.
pub fn listener() -> Listener {
    let narrator = Mutex::new(Narrator { is_live: true, ..Narrator::default() });
    Arc::new(move |entry| {
        let lines = narrator.lock().expect("no holder panics").tell(&entry.event);
        if !matches!(entry.event, Event::Message(_)) {
            lines.into_iter().for_each(super::note);
        } else if let Err(error) = super::print_all(lines) {
            super::report_error(&error);
        }
    })
}

/// How every listing starts a step.
pub fn step_number(index: u32) -> Line {
    Line::of(Tone::Faint, format!("{index:>4}")).pad_to(MARGIN)
}

#[derive(Default)]
pub struct Narrator {
    /// Live events are not yet scrubbed, and the operator knows the task.
    is_live: bool,
    passwords: Passwords,
    /// Typing is told once it is over, as only then is it known which part went into a password field.
    typing: Option<Typing>,
    notices_in_step: usize,
    last_failure: Option<String>,
}

struct Typing {
    step: u32,
    text: String,
    target: Option<Target>,
    hidden: Vec<Range<u32>>,
    notices: Vec<String>,
}

impl Narrator {
    pub fn of_log() -> Self {
        Self::default()
    }

    pub fn tell(&mut self, event: &Event) -> Vec<Line> {
        // A logged task has a stand-in for its password, so there is nothing to guess at.
        if self.is_live || !matches!(event, Event::TaskStarted { .. }) {
            self.passwords.hear(event);
        }
        match event {
            Event::TaskStarted { instruction } if !self.is_live => {
                return Line::of(Tone::Faint, "> ").paragraph(Tone::Strong, instruction);
            }
            // Live, these could spell out a password that is not yet known as one.
            Event::Prompt(text) if !self.is_live => {
                return Line::of(Tone::Faint, "> ").paragraph(Tone::Faint, &describe::opening(text));
            }
            Event::ToolCall { name, arguments } if !self.is_live => {
                return self.indented(Tone::Faint, &format!("{name} {arguments}"));
            }
            Event::Reasoning(text) => return self.indented(Tone::Faint, text),
            Event::Message(text) => return self.indented(Tone::Strong, text),
            Event::ModelResponse(response) if let Some(cause) = &response.error => {
                return self.indented(Tone::Doubtful, &format!("a request to the model failed: {cause}"));
            }
            Event::CallError(text) => return self.indented(Tone::Doubtful, text),
            Event::SafetyCheck(check) => return self.indented(Tone::Doubtful, &safety_check(check)),
            Event::Action { step, action: Action::Type { text }, target } => {
                let (text, target) = (text.clone(), target.clone());
                self.typing = Some(Typing { step: *step, text, target, hidden: Vec::new(), notices: Vec::new() });
            }
            Event::Action { step, action, target } => return vec![self.step(*step, action, target.as_ref())],
            Event::Notice(notice) => return self.notice(notice),
            // A page that does not open ends the command, with that as its error.
            Event::Outcome(outcome) if outcome.step == 0 && self.is_live => self.notices_in_step = 0,
            Event::Outcome(outcome) => {
                self.notices_in_step = 0;
                self.last_failure = outcome.failure.clone();
                let typed = self.finish();
                return [typed, self.indented(Tone::Bad, outcome.failure.as_deref().unwrap_or_default())].concat();
            }
            Event::TaskEnded(end) => return self.task_end(end),
            _ => {}
        }
        Vec::new()
    }

    /// Tells what was held back.
    pub fn finish(&mut self) -> Vec<Line> {
        let Some(Typing { step, text, target, mut hidden, notices }) = self.typing.take() else { return Vec::new() };
        let chars: Vec<_> = text.chars().collect();
        if hidden.is_empty() && target.as_ref().is_some_and(|target| target.is_password) {
            hidden.push(0..chars.len() as u32);
        }
        let shown = chars.iter().zip(0..).filter_map(|(c, at)| match hidden.iter().find(|range| range.contains(&at)) {
            Some(range) => (range.start == at).then_some('…'),
            None => Some(*c),
        });
        let line = self.step(step, &Action::Type { text: shown.collect() }, target.as_ref());
        [vec![line], self.indented(Tone::Doubtful, &notices.join("\n"))].concat()
    }

    fn step(&self, index: u32, action: &Action, target: Option<&Target>) -> Line {
        step_number(index).and(Tone::Plain, self.passwords.mask(&describe::action(action, target)))
    }

    fn notice(&mut self, notice: &Notice) -> Vec<Line> {
        if let (Notice::PasswordTyped { chars, .. }, Some(typing)) = (notice, &mut self.typing) {
            typing.hidden.push(chars.clone());
        }
        let Some(text) = describe::notice(notice).filter(|_| !matches!(notice, Notice::Console { .. })) else {
            return Vec::new();
        };
        self.notices_in_step += 1;
        let text = match self.notices_in_step {
            ..=MAX_NOTICES_A_STEP => text,
            count if count == MAX_NOTICES_A_STEP + 1 => "and more, which `reenact show --step` lists".to_owned(),
            _ => return Vec::new(),
        };
        match &mut self.typing {
            Some(typing) => typing.notices.push(text),
            None => return self.indented(Tone::Doubtful, &text),
        }
        Vec::new()
    }

    fn task_end(&mut self, end: &TaskEnd) -> Vec<Line> {
        let already_told = self.last_failure.take();
        match end {
            TaskEnd::Done => Vec::new(),
            TaskEnd::Error(cause) if already_told.as_ref() == Some(cause) => Vec::new(),
            TaskEnd::Error(cause) => self.indented(Tone::Bad, &format!("error: {cause}")),
            TaskEnd::StepLimit => self.indented(Tone::Doubtful, "step limit reached; --max-steps raises it"),
            other => self.indented(Tone::Doubtful, words::task_end(other)),
        }
    }

    fn indented(&self, tone: Tone, text: &str) -> Vec<Line> {
        Line::default().pad_to(MARGIN).paragraph(tone, &self.passwords.mask(text))
    }
}

fn safety_check(check: &SafetyCheck) -> String {
    let answer = match (check.answered_by, check.approved) {
        (Answerer::Nobody, _) => "declined, as there was no terminal to ask at and no --yes",
        (Answerer::Flag, _) => "approved by --yes",
        (Answerer::Person, true) => "approved",
        (Answerer::Person, false) => "declined",
    };
    format!("safety check {answer}: {}", check.message)
}

#[cfg(test)]
mod tests {
    use reenact_store::event::Outcome;

    use super::*;

    #[test]
    fn what_goes_into_a_password_field_is_hidden_from_then_on() {
        let events = [
            Event::Action { step: 1, action: Action::Type { text: "me\nhunter2".into() }, target: None },
            Event::Notice(Notice::UncaughtError { message: "bad hunter2".into() }),
            Event::Notice(Notice::PasswordTyped { chars: 3..10, field: "pin".into() }),
            Event::Outcome(Outcome { step: 1, failure: None, observation: None }),
            Event::Message("I typed hunter2.".into()),
        ];
        let mut narrator = Narrator { is_live: true, ..Narrator::default() };
        let lines = events.iter().flat_map(|event| narrator.tell(event)).map(|line| line.render(false));
        let expected = [r#"   1  type "me\n…""#, "      uncaught error: bad ••••", "      I typed ••••."];
        assert_eq!(lines.collect::<Vec<_>>(), expected);
    }
}
