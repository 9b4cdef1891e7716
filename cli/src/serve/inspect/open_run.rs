//! A run that has been read once, with the indexes that make any of its steps quick to show.

use std::{collections::HashMap, sync::Arc};

use reenact_recorder::{describe, model::Prices};
use reenact_replayer::audit::Story;
use reenact_store::{
    Frame, Log, Run, RunStatus, RunStep,
    event::{Event, ExchangeId, Input, Notice, SocketEvent},
};

use crate::{
    logs::Found,
    serve::refusal::{Refusal, Reply},
};

pub struct OpenRun {
    /// It remembers the frames that it decoded last, on which their neighbours are based.
    pub log: Arc<Log>,
    pub run: Run,
    pub story: Story,
    pub events: usize,
    /// By their hashes, in hex.
    frames: HashMap<String, Frame>,
    answers: HashMap<ExchangeId, Answer>,
}

/// What came of a request, perhaps steps later.
#[derive(Clone, Default)]
pub struct Answer {
    pub status: Option<u16>,
    pub failure: Option<String>,
    pub bytes: u64,
}

impl OpenRun {
    pub fn read(Found { log, summary }: Found, prices: &Prices) -> reenact_store::Result<Self> {
        let run = log.run(&summary.id)?;
        let frames = run.steps.iter().filter_map(|step| Some(&step.observation.as_ref()?.frame));
        let mut answers = HashMap::<_, Answer>::new();
        for entry in run.entries() {
            if let Event::Input(input) = &entry.event
                && let Some(exchange) = input.exchange()
            {
                answers.entry(exchange).or_default().take(input);
            }
        }
        Ok(Self {
            frames: frames.map(|frame| (frame.hash.to_string(), frame.clone())).collect(),
            story: Story::of(&run, prices),
            events: run.entries().count() + run.steps.len(),
            answers,
            log,
            run,
        })
    }

    /// Whether it can no longer change.
    pub fn is_final(&self) -> bool {
        self.run.status != RunStatus::Running
    }

    pub fn step(&self, index: usize) -> Reply<&RunStep> {
        self.run.steps.get(index).ok_or_else(|| Refusal::unknown("step"))
    }

    pub fn frame(&self, hash: &str) -> Option<&Frame> {
        self.frames.get(hash)
    }

    /// The hash of the screen after a step.
    pub fn frame_after(&self, index: u32) -> Option<String> {
        Some(self.run.steps.get(index as usize)?.observation.as_ref()?.frame.hash.to_string())
    }

    pub fn answer(&self, exchange: ExchangeId) -> Answer {
        self.answers.get(&exchange).cloned().unwrap_or_default()
    }

    /// What went wrong in the page during a step.
    pub fn errors(&self, step: &RunStep) -> Vec<String> {
        let thrown = step.notices().filter(|notice| is_error(notice)).filter_map(describe::notice);
        let failed = step.requests().filter_map(|request| {
            let Answer { status, failure, .. } = self.answer(request.exchange);
            let cause = failure.or(status.filter(|status| *status >= 400).map(|status| status.to_string()))?;
            Some(format!("{} {}: {cause}", request.method, request.url))
        });
        thrown.chain(failed).collect()
    }
}

pub fn is_error(notice: &Notice) -> bool {
    matches!(notice, Notice::UncaughtError { .. })
        || matches!(notice, Notice::Console { level, .. } if level == "error")
}

impl Answer {
    fn take(&mut self, input: &Input) {
        match input {
            Input::Response { head, body, .. } => (self.status, self.bytes) = (Some(head.status), body.len),
            Input::StreamStart { head, .. } => self.status = Some(head.status),
            Input::Chunk { data, .. } => self.bytes += data.len() as u64,
            Input::Failure { reason, .. } => self.failure = Some(reason.clone()),
            Input::Socket { event: SocketEvent::Open { .. }, .. } => self.status = Some(101),
            Input::Socket { event: SocketEvent::Error, .. } => self.failure = Some("the socket failed".into()),
            _ => {}
        }
    }
}
