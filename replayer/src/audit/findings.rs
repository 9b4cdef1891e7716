//! The rules that single out what a reviewer should look at.

use std::collections::{BTreeMap, HashMap, HashSet};

use reenact_store::{
    Run, RunStep,
    event::{Action, Answerer, Event, ExchangeId, Input, Notice, Request, RequestKind, RunEnd, TaskEnd},
};
use serde::Serialize;
use url::Url;

use super::steps::{Step, ending, entries_of};
use crate::{fork::AT_SETTING, typed::TypedSecrets};

/// A loop is the same action with the same result this many times within [`LOOP_WINDOW`] steps.
const LOOP_REPEATS: usize = 3;
const LOOP_WINDOW: usize = 12;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub rule: Rule,
    pub step: u32,
    pub text: String,
}

/// The gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    SecretOnOtherOrigin,
    AnswerAfterError,
    SafetyCheck,
    BlockedHost,
    Unfinished,
    FailedAction,
    CallError,
    Loop,
    Retry,
    NoEffect,
    NewHost,
    StateChange,
}

impl Rule {
    pub fn title(self) -> &'static str {
        match self {
            Self::SecretOnOtherOrigin => "secret elsewhere",
            Self::AnswerAfterError => "answer after error",
            Self::SafetyCheck => "safety check",
            Self::BlockedHost => "blocked host",
            Self::Unfinished => "unfinished",
            Self::FailedAction => "failed action",
            Self::CallError => "bad call",
            Self::Loop => "loop",
            Self::Retry => "retry",
            Self::NoEffect => "no effect",
            Self::NewHost => "new host",
            Self::StateChange => "state change",
        }
    }

    /// Whether it points at trouble, as opposed to what any run does.
    pub fn is_warning(self) -> bool {
        self < Self::NoEffect
    }
}

/// By rule, then by step. `steps` are the run's, with the closing one.
pub fn of_run(run: &Run, steps: &[Step]) -> Vec<Finding> {
    let mut review = Review { run, secrets: TypedSecrets::of(run), state: State::default() };
    review.state.handover = run.start.settings.get(AT_SETTING).and_then(|at| at.parse::<u32>().ok()?.checked_add(1));
    for (position, step) in steps.iter().enumerate() {
        review.state.step = step.index;
        review.step(position, step);
    }
    let mut findings = review.state.findings;
    findings.sort_by_key(|finding| finding.rule);
    findings
}

struct Review<'a> {
    run: &'a Run,
    secrets: TypedSecrets<'a>,
    state: State<'a>,
}

#[derive(Default)]
struct State<'a> {
    step: u32,
    findings: Vec<Finding>,
    requests: HashMap<ExchangeId, &'a Request>,
    hosts: HashSet<String>,
    blocked_hosts: HashSet<String>,
    /// Where each secret was first typed.
    first_origins: HashMap<String, String>,
    /// What went wrong since the last action that did more than look.
    error: Option<String>,
    has_message: bool,
    is_looping: bool,
    /// A fork's first step of its own, until a task starts there. The parent's task is stopped only to be taken over.
    handover: Option<u32>,
}

impl<'a> Review<'a> {
    fn step(&mut self, position: usize, step: &Step) {
        let Some(recorded) = self.run.steps.get(position) else {
            entries_of(self.run, None).for_each(|entry| self.state.event(&entry.event));
            return self.state.effects(step);
        };
        recorded.before.iter().for_each(|entry| self.state.event(&entry.event));
        self.state.has_message = false;
        if !only_looks(&recorded.action) {
            self.state.error = None;
        }
        recorded.after.iter().for_each(|entry| self.state.event(&entry.event));
        self.state.effects(step);
        if let Some(saw) = &step.saw {
            self.typed_secrets(recorded, &saw.url);
        }
        self.progress(&self.run.steps[position.saturating_sub(LOOP_WINDOW)..position], recorded, step.title());
    }

    fn typed_secrets(&mut self, step: &RunStep, url: &str) {
        let origin_of = |url: &str| Url::parse(url).map_or(url.to_owned(), |url| url.origin().ascii_serialization());
        let opened = self.run.steps[0].observation.as_ref().map(|seen| origin_of(&seen.url)).unwrap_or_default();
        let frame = step.target.as_ref().and_then(|target| target.attributes.get("frame"));
        let origin = origin_of(frame.map_or(url, String::as_str));
        for secret in self.secrets.in_step(step) {
            let text = match self.state.first_origins.get(&secret.stand_in) {
                Some(first) if *first != origin => format!("a secret first typed on {first} was typed on {origin}"),
                Some(_) => continue,
                None => {
                    self.state.first_origins.insert(secret.stand_in, origin.clone());
                    if origin == opened {
                        continue;
                    }
                    format!("a secret was typed on {origin}, while the run began on {opened}")
                }
            };
            self.state.find(Rule::SecretOnOtherOrigin, text);
        }
    }

    fn progress(&mut self, earlier: &[RunStep], step: &RunStep, title: &str) {
        let Some(previous) = earlier.last() else { return };
        if previous.failure.is_some() && previous.action == step.action {
            self.state.find(Rule::Retry, format!("{title} was tried again after it failed"));
        }
        let is_visible = !only_looks(&step.action)
            && !matches!(step.action, Action::KeyDown { .. } | Action::KeyUp { .. } | Action::MouseDown { .. });
        // A click in a field may only move the caret.
        let is_in_field =
            step.action.point().is_some() && step.target.as_ref().is_some_and(|hit| hit.role == "textbox");
        let had_echo = step.after.iter().any(|entry| matches!(entry.event, Event::Request(_) | Event::Notice(_)));
        if is_visible && !is_in_field && step.failure.is_none() && !had_echo && step.observation == previous.observation
        {
            self.state.find(Rule::NoEffect, format!("{title} changed nothing"));
        }
        let repeats = earlier.iter().filter(|old| old.action == step.action && old.observation == step.observation);
        let is_looping = repeats.count() + 1 >= LOOP_REPEATS;
        if is_looping && !self.state.is_looping {
            self.state.find(Rule::Loop, format!("{title} led to the same screen {LOOP_REPEATS} times"));
        }
        self.state.is_looping = is_looping;
    }
}

impl<'a> State<'a> {
    fn find(&mut self, rule: Rule, text: String) {
        self.findings.push(Finding { rule, step: self.step, text });
    }

    fn event(&mut self, event: &'a Event) {
        match event {
            Event::SafetyCheck(check) => {
                let answer = match (check.approved, check.answered_by) {
                    (true, Answerer::Flag) => "approved by --yes, with nobody asked",
                    (true, _) => "approved by a person",
                    (false, Answerer::Person) => "declined by a person",
                    (false, _) => "declined, with nobody asked",
                };
                self.find(Rule::SafetyCheck, format!("{answer}: {} ({})", check.message, check.code));
            }
            Event::CallError(cause) => {
                self.find(Rule::CallError, cause.clone());
                self.error = Some(format!("a call was not run: {cause}"));
            }
            Event::Request(request) => {
                self.requests.insert(request.exchange, request);
                let host = host_of(&request.url).filter(|host| self.hosts.insert(host.clone()));
                if let Some(host) = host.filter(|_| self.hosts.len() > 1) {
                    self.find(Rule::NewHost, format!("first request to {host}"));
                }
            }
            Event::Notice(Notice::Blocked { url, reason }) => {
                let host = host_of(url).unwrap_or_else(|| url.clone());
                if self.blocked_hosts.insert(host.clone()) {
                    self.find(Rule::BlockedHost, format!("{host}: {reason}"));
                }
            }
            Event::Notice(Notice::UncaughtError { message }) => self.error = Some(format!("the page threw {message}")),
            Event::Input(Input::Response { exchange, head, .. } | Input::StreamStart { exchange, head })
                if head.status >= 400 =>
            {
                self.request_failed(*exchange, &head.status.to_string());
            }
            Event::Input(Input::Failure { exchange, reason }) => self.request_failed(*exchange, reason),
            Event::TaskStarted { .. } => {
                (self.has_message, self.error) = (false, None);
                self.handover.take_if(|step| *step == self.step);
            }
            Event::TaskEnded(TaskEnd::Stopped) if self.handover == Some(self.step) => {}
            Event::Message(_) => self.has_message = true,
            Event::TaskEnded(TaskEnd::Done) => {
                if let Some(error) = self.error.take().filter(|_| self.has_message) {
                    self.find(Rule::AnswerAfterError, format!("the final answer came right after this: {error}"));
                }
            }
            Event::TaskEnded(end) => self.find(Rule::Unfinished, format!("the task {}", ending(end))),
            Event::RunEnded(RunEnd::Failed(cause)) => self.find(Rule::Unfinished, format!("the run failed: {cause}")),
            _ => {}
        }
    }

    /// A missing picture or font says nothing about the task.
    fn request_failed(&mut self, exchange: ExchangeId, answer: &str) {
        let request = self.requests.get(&exchange);
        if let Some(request) = request.filter(|asked| matches!(asked.kind, RequestKind::Document | RequestKind::Data)) {
            self.error = Some(format!("{} {} got {answer}", request.method, request.url));
        }
    }

    fn effects(&mut self, step: &Step) {
        for call in &step.model_calls {
            if let Some(error) = &call.error {
                self.find(Rule::Retry, format!("attempt {} to ask {} failed: {error}", call.attempt, call.model));
            }
        }
        if let Some(failure) = &step.failure {
            let text = format!("{}: {failure}", step.title());
            self.error = Some(text.clone());
            self.find(Rule::FailedAction, text);
        }
        let mut counts = BTreeMap::<_, usize>::new();
        step.state_changes.iter().for_each(|change| *counts.entry(change.to_string()).or_default() += 1);
        for (change, count) in counts {
            self.find(Rule::StateChange, if count > 1 { format!("{change}, {count} times") } else { change });
        }
    }
}

fn only_looks(action: &Action) -> bool {
    matches!(action, Action::Screenshot | Action::Wait { .. } | Action::Move { .. })
}

fn host_of(url: &str) -> Option<String> {
    Url::parse(url).ok()?.host_str().map(str::to_owned)
}
