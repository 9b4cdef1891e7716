//! The calls of one reply, from waiting to answered.

use std::collections::VecDeque;

use reenact_store::{
    RunWriter,
    event::{Action, Event},
};

use super::{
    address_bar::AddressBar,
    conversation::{Answer, Call, CallOutcome, Check, Conversation, View},
    prompt::Notes,
    screen::Screen,
};
use crate::describe;

const UNSEEN_SCREEN: &str = "the screen has changed since your last screenshot, so look at this one first";

#[derive(Default)]
pub struct Batch {
    /// The first is under way.
    calls: VecDeque<Call>,
    /// What is left of the command under way.
    actions: VecDeque<Action>,
    /// How messages name that command.
    label: String,
    /// How many commands of the first call were started.
    started: usize,
    view: View,
    answers: Vec<Answer>,
}

pub enum Next<'a> {
    Ask(&'a mut Check),
    Act(Action),
    AllAnswered,
}

impl Batch {
    pub fn new(calls: Vec<Call>) -> Self {
        Self { calls: calls.into(), ..Self::default() }
    }

    /// An action stays next until it is [`Self::performed`].
    pub fn next(
        &mut self,
        conversation: &dyn Conversation,
        screen: &Screen,
        mut address_bar: Option<&mut AddressBar>,
        notes: &mut Notes,
        log: &RunWriter,
    ) -> Next<'_> {
        while let Some(call) = self.calls.front_mut() {
            if let Some(index) = call.checks.iter().position(|check| !check.approved) {
                return Next::Ask(&mut self.calls[0].checks[index]);
            }
            if let Some(action) = self.actions.front() {
                return Next::Act(action.clone());
            }
            let Some(mut command) = call.commands.pop_front() else {
                self.answer(CallOutcome::Done, screen);
                continue;
            };
            self.started += 1;
            self.label = match self.started + call.commands.len() {
                1 => describe::quoted(&command.name),
                total => format!("{} (action {} of {total})", describe::quoted(&command.name), self.started),
            };
            let plan = conversation.translate(&mut command, screen).and_then(|plan| {
                let aims_blindly =
                    conversation.is_blind() && plan.actions.iter().any(|action| action.point().is_some());
                if aims_blindly { Err(UNSEEN_SCREEN.to_owned()) } else { Ok(plan) }
            });
            let plan = match plan {
                Ok(plan) => plan,
                Err(reason) => {
                    log.append(Event::CallError(format!("{} was not run: {reason}", self.label)));
                    self.fail(&reason, screen);
                    continue;
                }
            };
            if let Some(fields) = command.unread_fields() {
                let error = format!("error in {}: unknown fields were ignored: {fields}", self.label);
                log.append(Event::CallError(error.clone()));
                notes.add(error);
            }
            self.view = plan.view;
            self.actions = match &mut address_bar {
                Some(bar) => plan.actions.into_iter().filter_map(|action| bar.filter(action)).collect(),
                None => plan.actions.into(),
            };
        }
        Next::AllAnswered
    }

    pub fn performed(&mut self, screen: &Screen) {
        self.actions.pop_front();
        if self.actions.is_empty() && self.calls.front().is_some_and(|call| call.commands.is_empty()) {
            self.answer(CallOutcome::Done, screen);
        }
    }

    /// The command under way failed, so nothing after it runs.
    pub fn fail(&mut self, reason: &str, screen: &Screen) {
        let has_more = self.calls.front().is_some_and(|call| !call.commands.is_empty());
        let rest = if has_more { " The actions after it were not run." } else { "" };
        self.close(format!("{} failed: {}.{rest}", self.label, reason.trim_end_matches('.')), screen);
    }

    /// Answers whatever has not run with `reason`.
    pub fn interrupt(&mut self, reason: &str, screen: &Screen) {
        let what = match (self.started, self.actions.is_empty()) {
            (0, _) => "Not run".into(),
            (_, true) => format!("Not run after {}", self.label),
            (_, false) => format!("Not run to the end, from {} on", self.label),
        };
        self.close(format!("{what}: {reason}."), screen);
    }

    pub fn take_answers(&mut self) -> Vec<Answer> {
        std::mem::take(&mut self.answers)
    }

    fn close(&mut self, error: String, screen: &Screen) {
        self.answer(CallOutcome::Failed(error), screen);
        while !self.calls.is_empty() {
            self.answer(CallOutcome::Skipped, screen);
        }
    }

    fn answer(&mut self, outcome: CallOutcome, screen: &Screen) {
        let Some(call) = self.calls.pop_front() else { return };
        let view = std::mem::take(&mut self.view);
        self.answers.push(Answer { call, outcome, view, frame: screen.frame.clone(), url: screen.url.clone() });
        self.actions.clear();
        self.started = 0;
    }
}
