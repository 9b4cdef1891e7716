//! A run's events, grouped into steps.

use std::collections::HashMap;

use crate::{
    Error, Result, RunStatus,
    event::{
        Action, BrowserSetup, DesktopSetup, Entry, Event, ExchangeId, Input, Notice, Observation, Placeholder,
        Renderer, Request, RunStart, Target,
    },
};

#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub start: RunStart,
    pub started_unix_ms: i64,
    pub status: RunStatus,
    pub setup: Option<BrowserSetup>,
    pub renderer: Option<Renderer>,
    /// Those that have an outcome.
    pub steps: Vec<RunStep>,
    /// What follows the last outcome, with the action that a killed run never finished.
    pub trailing: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RunStep {
    pub index: u32,
    pub action: Action,
    pub target: Option<Target>,
    pub failure: Option<String>,
    pub observation: Option<Observation>,
    /// When the action was logged.
    pub acted_unix_ms: i64,
    /// When its outcome was logged.
    pub observed_unix_ms: i64,
    /// Since the previous outcome, or since the run began.
    pub before: Vec<Entry>,
    /// Between the action and its outcome.
    pub after: Vec<Entry>,
}

impl Run {
    /// Fails unless the first event is `RunStarted` and each outcome follows its action.
    pub fn from_entries(entries: Vec<Entry>, status: RunStatus) -> Result<Self> {
        let Some(Entry { event: Event::RunStarted(start), unix_ms, .. }) = entries.first() else {
            return Err(Error::MalformedRun("a run lacks its first event".into()));
        };
        let mut run = Self {
            start: start.clone(),
            started_unix_ms: *unix_ms,
            status,
            setup: None,
            renderer: None,
            steps: Vec::new(),
            trailing: Vec::new(),
        };
        for entry in entries {
            if let Event::BrowserStarted { setup, renderer } = &entry.event {
                run.setup.get_or_insert_with(|| setup.clone());
                run.renderer.get_or_insert_with(|| renderer.clone());
            }
            let Event::Outcome(outcome) = entry.event else {
                run.trailing.push(entry);
                continue;
            };
            let mut before = std::mem::take(&mut run.trailing);
            let acted =
                before.iter().rposition(|e| matches!(e.event, Event::Action { step, .. } if step == outcome.step));
            let after = before.split_off(acted.map_or(0, |position| position + 1));
            let Some(Entry { event: Event::Action { action, target, .. }, unix_ms, .. }) = before.pop() else {
                return Err(Error::MalformedRun(format!("step {} has an outcome but no action", outcome.step)));
            };
            run.steps.push(RunStep {
                index: outcome.step,
                action,
                target,
                failure: outcome.failure,
                observation: outcome.observation,
                acted_unix_ms: unix_ms,
                observed_unix_ms: entry.unix_ms,
                before,
                after,
            });
        }
        Ok(run)
    }

    /// Present if the run was on a desktop, which leaves `setup` and `renderer` absent.
    pub fn desktop(&self) -> Option<&DesktopSetup> {
        let opening = self.steps.first().map_or(&self.trailing, |step| &step.before);
        opening
            .iter()
            .find_map(|entry| if let Event::DesktopStarted(setup) = &entry.event { Some(setup) } else { None })
    }

    /// The status of each answered request, which may come steps after it.
    pub fn statuses(&self) -> HashMap<ExchangeId, u16> {
        let status = |entry: &Entry| match &entry.event {
            Event::Input(Input::Response { exchange, head, .. } | Input::StreamStart { exchange, head }) => {
                Some((*exchange, head.status))
            }
            _ => None,
        };
        self.entries().filter_map(status).collect()
    }

    /// Every entry in order, except the steps' own actions and outcomes.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.steps.iter().flat_map(RunStep::entries).chain(&self.trailing)
    }
}

impl RunStep {
    /// `before`, then `after`.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.before.iter().chain(&self.after)
    }

    /// The action with its placeholders, as the decider gave it.
    pub fn action_as_given(&self) -> Action {
        let mut action = self.action.clone();
        if let Action::Type { text } | Action::Goto { url: text } = &mut action {
            for entry in self.before.iter().rev() {
                let Event::Placeholder(Placeholder { name, chars, .. }) = &entry.event else { continue };
                let byte = |chars: u32| text.char_indices().nth(chars as usize).map_or(text.len(), |(at, _)| at);
                let bytes = byte(chars.start.min(chars.end))..byte(chars.end);
                text.replace_range(bytes, &format!("{{{{{name}}}}}"));
            }
        }
        action
    }

    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.entries().filter_map(|entry| if let Event::Request(request) = &entry.event { Some(request) } else { None })
    }

    pub fn notices(&self) -> impl Iterator<Item = &Notice> {
        self.entries().filter_map(|entry| if let Event::Notice(notice) = &entry.event { Some(notice) } else { None })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.entries().filter_map(|entry| if let Event::Input(input) = &entry.event { Some(input) } else { None })
    }
}
