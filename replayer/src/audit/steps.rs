//! Each step's story: what the model saw and said, what it did, and what followed.

use std::{collections::HashMap, fmt};

use reenact_recorder::{describe, model::Prices};
use reenact_store::{
    Frame, Run, RunStep,
    event::{AnswerSource, Entry, Event, ExchangeId, Notice, Observation, Point, Request, TaskEnd, Usage},
};
use serde::Serialize;

use super::{seconds, utc_time};

/// The last one may lack an action, and then holds what was said after the last outcome.
#[derive(Debug, Default, Serialize)]
pub struct Step {
    pub index: u32,
    pub time: Option<String>,
    /// The screen on which the action was chosen.
    pub saw: Option<Screen>,
    pub remarks: Vec<Remark>,
    pub model_calls: Vec<ModelCall>,
    pub action: Option<String>,
    pub point: Option<Point>,
    pub failure: Option<String>,
    /// From the action to its outcome.
    pub duration_ms: Option<i64>,
    pub navigated_to: Option<String>,
    pub state_changes: Vec<StateChange>,
    pub socket_messages_sent: usize,
    /// Downloads, dialogs, tabs, errors and the like.
    pub notices: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Screen {
    pub url: String,
    pub title: String,
    #[serde(serialize_with = "frame_hash")]
    pub frame: Frame,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", content = "text", rename_all = "snake_case")]
pub enum Remark {
    SystemPrompt(String),
    Task(String),
    Prompt(String),
    Reasoning(String),
    Message(String),
    ToolCall(String),
    TaskEnd(String),
}

#[derive(Debug, Serialize)]
pub struct ModelCall {
    pub model: String,
    pub attempt: u32,
    pub error: Option<String>,
    pub latency_ms: u32,
    pub usage: Usage,
    /// Absent if the model has no price.
    pub cost_usd: Option<f64>,
}

/// A request whose method is meant to change something on the server.
#[derive(Debug, Serialize)]
pub struct StateChange {
    pub method: String,
    pub url: String,
    pub status: Option<u16>,
    /// Whether it went to the site. A replay or an offline fork sends nothing.
    pub live: bool,
}

#[derive(Debug, Serialize)]
pub struct Spending {
    pub model_calls: usize,
    pub model_latency_ms: i64,
    /// Cached ones included.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

pub fn of_run(run: &Run, prices: &Prices) -> Vec<Step> {
    let statuses = run.statuses();
    let (mut steps, mut seen, mut asked) = (Vec::new(), None::<&Observation>, None);
    for (recorded, index) in run.steps.iter().map(Some).chain([None]).zip(0..) {
        let saw =
            seen.map(|seen| Screen { url: seen.url.clone(), title: seen.title.clone(), frame: seen.frame.clone() });
        let mut step = Step { index: recorded.map_or(index, |step| step.index), saw, ..Step::default() };
        for entry in entries_of(run, recorded) {
            match &entry.event {
                Event::ModelRequest(request) => asked = Some(request),
                Event::ModelResponse(response) => step.model_calls.extend(asked.map(|asked| ModelCall {
                    model: asked.model.clone(),
                    attempt: asked.attempt,
                    error: response.error.clone(),
                    latency_ms: response.latency_ms,
                    usage: response.usage,
                    cost_usd: prices.cost(&asked.model, &response.usage),
                })),
                _ => step.take_in(entry, &statuses),
            }
        }
        if let Some(recorded) = recorded {
            step.time = Some(utc_time(recorded.acted_unix_ms));
            step.action = Some(describe::action(&recorded.action_as_given(), recorded.target.as_ref()));
            (step.point, step.failure) = (recorded.action.point(), recorded.failure.clone());
            step.duration_ms = Some(recorded.observed_unix_ms.saturating_sub(recorded.acted_unix_ms));
            let url = recorded.observation.as_ref().map(|now| &now.url);
            step.navigated_to =
                url.filter(|url| !url.is_empty() && seen.is_none_or(|before| before.url != **url)).cloned();
            seen = recorded.observation.as_ref().or(seen);
        }
        steps.push(step);
    }
    steps
}

/// A step's entries, or without a step those after the last one.
pub(super) fn entries_of<'a>(run: &'a Run, step: Option<&'a RunStep>) -> impl Iterator<Item = &'a Entry> {
    let (before, after) = step.map_or((&run.trailing, &[][..]), |step| (&step.before, &step.after));
    before.iter().chain(after)
}

impl Step {
    fn take_in(&mut self, entry: &Entry, statuses: &HashMap<ExchangeId, u16>) {
        match &entry.event {
            Event::TaskStarted { instruction } => self.remarks.push(Remark::Task(instruction.clone())),
            Event::SystemPrompt(text) => self.remarks.push(Remark::SystemPrompt(text.clone())),
            Event::Prompt(text) => self.remarks.push(Remark::Prompt(text.clone())),
            Event::ToolCall { name, arguments } => self.remarks.push(Remark::ToolCall(format!("{name} {arguments}"))),
            Event::Reasoning(text) => self.remarks.push(Remark::Reasoning(text.clone())),
            Event::Message(text) => self.remarks.push(Remark::Message(text.clone())),
            Event::TaskEnded(end) => self.remarks.push(Remark::TaskEnd(ending(end))),
            Event::Request(Request { exchange, method, url, source, .. })
                if !["GET", "HEAD", "OPTIONS"].contains(&method.as_str()) =>
            {
                let (status, live) = (statuses.get(exchange).copied(), *source == AnswerSource::Live);
                self.state_changes.push(StateChange { method: method.clone(), url: url.clone(), status, live });
            }
            Event::Notice(Notice::SocketSent { .. }) => self.socket_messages_sent += 1,
            Event::Notice(Notice::Console { .. }) => {}
            Event::Notice(notice) => self.notices.extend(describe::notice(notice)),
            // Only an action without an outcome is among the entries.
            Event::Action { action, target, .. } => {
                self.time = Some(utc_time(entry.unix_ms));
                (self.action, self.point) = (Some(describe::action(action, target.as_ref())), action.point());
                self.failure = Some("the log ends before its outcome, so it may or may not have happened".into());
            }
            _ => {}
        }
    }

    pub fn title(&self) -> &str {
        self.action.as_deref().unwrap_or("the end")
    }

    /// Labelled lines, in the order in which things happened.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let saw = self.saw.iter().map(|saw| ("saw", format!("{}  {}", saw.title, saw.url).trim().to_owned()));
        let remarks = self.remarks.iter().map(|remark| match remark {
            Remark::Task(text) => ("asked", text.clone()),
            Remark::SystemPrompt(text) => ("system", describe::opening(text)),
            Remark::Prompt(text) => ("prompt", describe::opening(text)),
            Remark::ToolCall(text) => ("called", text.clone()),
            Remark::Reasoning(text) => ("reasoned", text.clone()),
            Remark::Message(text) => ("said", text.clone()),
            Remark::TaskEnd(text) => ("task", text.clone()),
        });
        let mut facts: Vec<_> = saw.chain(remarks).collect();
        facts.push(("spent", Spending::of(self.model_calls.iter()).to_string()));
        facts.extend(self.failure.clone().map(|failure| ("failed", failure)));
        facts.extend(self.state_changes.iter().map(|change| ("sent", change.to_string())));
        if self.socket_messages_sent > 0 {
            facts.push(("sent", format!("socket messages: {}", self.socket_messages_sent)));
        }
        facts.extend(self.navigated_to.clone().map(|url| ("went to", url)));
        facts.extend(self.notices.iter().map(|notice| ("then", notice.clone())));
        facts.extend(self.duration_ms.map(|ms| ("took", seconds(ms))));
        facts.retain(|(_, text)| !text.is_empty());
        facts
    }
}

pub(super) fn ending(end: &TaskEnd) -> String {
    match end {
        TaskEnd::Done => "done".into(),
        TaskEnd::StepLimit => "reached the step limit".into(),
        TaskEnd::Declined => "ended, as a safety check was declined".into(),
        TaskEnd::Stopped => "was stopped".into(),
        TaskEnd::Error(cause) => format!("failed: {cause}"),
    }
}

impl Spending {
    pub fn of<'a>(calls: impl Iterator<Item = &'a ModelCall>) -> Self {
        let calls: Vec<_> = calls.collect();
        let sum = |count: fn(&Usage) -> u64| calls.iter().map(|call| count(&call.usage)).fold(0, u64::saturating_add);
        Self {
            model_calls: calls.len(),
            model_latency_ms: calls.iter().map(|call| i64::from(call.latency_ms)).sum(),
            input_tokens: sum(|usage| usage.input.saturating_add(usage.cache_read).saturating_add(usage.cache_write)),
            cached_tokens: sum(|usage| usage.cache_read),
            output_tokens: sum(|usage| usage.output),
            cost_usd: calls.iter().try_fold(0.0, |total, call| Some(total + call.cost_usd?)),
        }
    }
}

/// Empty if no model was asked.
impl fmt::Display for Spending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { model_calls, input_tokens, output_tokens, .. } = self;
        let cost = self.cost_usd.map_or("no price known".to_owned(), |cost| format!("${cost:.4}"));
        let (latency, plural) = (seconds(self.model_latency_ms), if *model_calls == 1 { "" } else { "s" });
        match model_calls {
            0 => Ok(()),
            _ => write!(
                f,
                "{model_calls} model call{plural}, {latency}, {input_tokens} tokens in, {output_tokens} out, {cost}"
            ),
        }
    }
}

impl fmt::Display for StateChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status.map_or("no answer".to_owned(), |status| status.to_string());
        write!(f, "{} {} ({status}{})", self.method, self.url, if self.live { "" } else { ", offline" })
    }
}

fn frame_hash<S: serde::Serializer>(frame: &Frame, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&frame.hash)
}
