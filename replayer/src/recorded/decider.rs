use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;
use reenact_recorder::{Decider, Decision, Schedule, Settle, Step, Turn};
use reenact_store::{
    Log, Run, RunStep,
    event::{Action, Event, ExchangeId, Input, Notice, RequestKind, TaskEnd},
};

use crate::{aim::Repeat, events};

/// Repeats a run's finished steps, and stops after one that fails where the recording did not.
pub struct RecordedDecider {
    run: Arc<Run>,
    cancelled: HashSet<ExchangeId>,
    /// Those whose URL was asked for again later.
    repeated: HashSet<ExchangeId>,
    /// The run's log and whether to heal, if its points cannot be trusted here.
    aiming: Option<(Arc<Log>, bool)>,
}

impl RecordedDecider {
    pub fn new(run: Arc<Run>) -> Self {
        let cancelled = events::notices(&run).filter_map(|notice| match notice {
            Notice::Cancelled { exchange } => Some(*exchange),
            _ => None,
        });
        let mut latest = HashMap::new();
        let repeated = events::all(&run).filter_map(|event| match event {
            Event::Request(request) => latest.insert(&request.url, request.exchange),
            _ => None,
        });
        Self { cancelled: cancelled.collect(), repeated: repeated.collect(), aiming: None, run }
    }

    /// For a browser that lays pages out differently: each target is confirmed, and with `heals` followed.
    pub fn aim_at_targets(&mut self, log: Arc<Log>, heals: bool) {
        self.aiming = Some((log, heals));
    }

    fn decision(&self, last: &Step, step: &RunStep) -> reenact_recorder::Result<Decision> {
        let (Some((log, heals)), Some(before)) = (&self.aiming, &self.run.steps[last.index as usize].observation)
        else {
            return Ok(Decision::Act(step.action.clone(), self.settle(step)));
        };
        let is_unchanged = (&before.text, &before.controls) == (&last.observation.text, &last.observation.controls);
        let mut repeat =
            Repeat::new(step, step.action.clone(), &log.text(&before.controls)?, is_unchanged, Arc::default(), *heals);
        repeat.is_offline = true;
        Ok(Decision::Aim(Box::new(repeat), self.settle(step)))
    }

    /// The URL and the settle rule of step 0, if the run finished opening a page.
    pub fn opening(&self) -> Option<(&str, Settle)> {
        let first = events::finished_steps(&self.run).first()?;
        let Action::Goto { url } = &first.action else { return None };
        Some((url, self.settle(first)))
    }

    /// The recorded step that follows `last`.
    pub fn next(&self, last: &Step) -> Option<&RunStep> {
        let (recorded, rest) = events::finished_steps(&self.run).get(last.index as usize..)?.split_first()?;
        let newly_failed = last.failure.is_some() && recorded.failure.is_none();
        rest.first().filter(|_| !newly_failed)
    }

    /// The step after `last`, for [`reenact_recorder::Session::repeat`].
    pub(crate) fn overlapping(&self, last: &Step) -> Option<(Action, Settle)> {
        let step = self.next(last)?;
        let mut schedule = self.schedule(step);
        // A capture would not outlast its document or its tab.
        schedule.may_overlap =
            schedule.opens_no_document && self.run.steps.get(step.index as usize + 1).is_some_and(keeps_tabs);
        Some((step.action.clone(), Settle::Schedule(schedule)))
    }

    pub(crate) fn is_aiming(&self) -> bool {
        self.aiming.is_some()
    }

    pub(crate) fn settle(&self, step: &RunStep) -> Settle {
        Settle::Schedule(self.schedule(step))
    }

    fn schedule(&self, step: &RunStep) -> Box<Schedule> {
        let frame = step.observation.as_ref().map(|observation| observation.frame.clone());
        let mut nearby = self.run.steps.iter().skip(step.index as usize).take(2).flat_map(RunStep::entries);
        let opens_no_document = !nearby.any(|entry| opens_document(&entry.event));
        let mut schedule = Schedule { frame, opens_no_document, ..Schedule::default() };
        for (entries, inputs, abandoned) in [
            (&step.before, &mut schedule.before, &mut schedule.abandoned_before),
            (&step.after, &mut schedule.after, &mut schedule.abandoned_after),
        ] {
            for entry in entries {
                match &entry.event {
                    Event::Input(input) => inputs.push(input.clone()),
                    // A request that the page cancels, in whichever step, may never be seen at all.
                    Event::Request(request) if !self.cancelled.contains(&request.exchange) => {
                        schedule.requests.push(request.exchange);
                    }
                    Event::Request(request) if self.repeated.contains(&request.exchange) => {
                        abandoned.push((inputs.len(), request.exchange));
                    }
                    _ => {}
                }
            }
        }
        Box::new(schedule)
    }
}

/// An attached agent's commands can resize or close a tab.
fn keeps_tabs(step: &RunStep) -> bool {
    let changes_tabs = |event: &Event| {
        matches!(event, Event::Notice(Notice::TabOpened | Notice::TabClosed) | Event::Input(Input::Command(_)))
    };
    !matches!(step.action, Action::Scripted(_)) && !step.entries().any(|entry| changes_tabs(&entry.event))
}

fn opens_document(event: &Event) -> bool {
    match event {
        Event::Request(request) => request.kind == RequestKind::Document,
        event => matches!(event, Event::Input(Input::RealmStarted { .. })),
    }
}

#[async_trait]
impl Decider for RecordedDecider {
    async fn decide(&mut self, turn: Turn<'_, '_>) -> reenact_recorder::Result<Decision> {
        Ok(match self.next(turn.last) {
            Some(step) => self.decision(turn.last, step)?,
            None => Decision::End(TaskEnd::Done),
        })
    }
}
