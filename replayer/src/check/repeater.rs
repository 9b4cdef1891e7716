//! A check's way of repeating steps, for a run that takes only some of them and has others in between.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use async_trait::async_trait;
use reenact_recorder::{Decider, Decision, Settle, Step, Turn, Variables, browser::BrowserOptions};
use reenact_store::{
    Listener, Run,
    event::{Action, BrowserSetup, Event, TaskEnd},
};
use url::Url;

use super::{CheckOptions, Logged, decider::CheckingDecider, expected::Script};
use crate::{Error, Result, desktop::DesktopSteps, diff::Lens, live::Typed};

/// With `recorded_api`, nothing is filled in or asked again, and no step waits for a server.
pub(crate) struct Repeater {
    recording: Logged,
    pub options: CheckOptions,
    pub start_url: Url,
    pub variables: Variables,
    /// Those that make a diff judge a run as a check.
    pub settings: BTreeMap<String, String>,
    script: Arc<Script>,
}

impl Repeater {
    pub fn new(recording: Logged, options: CheckOptions) -> Result<Arc<Self>> {
        let (log, run) = &recording;
        let start_url = options.site.start_url(run);
        let start_url = start_url.ok_or_else(|| Error::Usage(format!("run {} opened no page", run.start.id)))?;
        let variables = super::variables(run, &options, &start_url);
        let settings = super::run_start(&recording, &options, &variables).settings;
        let lens = Lens::new((log, run), &settings, None)?;
        let script = Arc::new(Script::new((log, run), &Typed::of(run), lens, variables.clone())?);
        Ok(Arc::new(Self { recording, options, start_url, variables, settings, script }))
    }

    /// It must hear the run's events, as a step waits for its writes.
    pub fn listener(&self) -> Listener {
        super::note_writes(Arc::new(OnceLock::from(self.script.clone())))
    }

    pub fn setup(&self, recorded: &BrowserSetup) -> BrowserSetup {
        super::surroundings(&self.recording, recorded, &self.options).0
    }

    pub fn browser(&self) -> BrowserOptions {
        super::browser_options(&self.recording.1, &self.options, self.start_url.clone())
    }

    /// The URL and the settle rule of step 0.
    pub fn opening(&self) -> (String, Settle) {
        let decider = self.decider(&self.recording.1, false);
        let url = if let Action::Goto { url } = decider.action(0) { url } else { self.start_url.to_string() };
        (url, decider.settle(0))
    }

    /// Takes the steps of `run`, which is the recording or its beginning, from `first` on.
    pub fn steps(self: &Arc<Self>, run: Arc<Run>, first: u32) -> Box<dyn Decider> {
        if run.desktop().is_some() {
            return Box::new(DesktopSteps::new((self.recording.0.clone(), run), &self.options, first));
        }
        Box::new(Steps { repeater: self.clone(), run, first, began_after: None, has_diverged: false })
    }

    fn decider<'a>(&'a self, run: &'a Run, has_diverged: bool) -> CheckingDecider<'a> {
        CheckingDecider {
            options: &self.options,
            log: &self.recording.0,
            recording: run,
            shown: run,
            script: self.script.clone(),
            typed: Typed::of(&self.recording.1),
            moves: self.options.site.moves_for(run),
            has_diverged,
            surveys: Vec::new(),
        }
    }
}

struct Steps {
    repeater: Arc<Repeater>,
    run: Arc<Run>,
    /// At least 1.
    first: u32,
    /// The session's step that `first` follows.
    began_after: Option<u32>,
    has_diverged: bool,
}

#[async_trait]
impl Decider for Steps {
    async fn decide(&mut self, turn: Turn<'_, '_>) -> reenact_recorder::Result<Decision> {
        let taken = turn.last.index - *self.began_after.get_or_insert(turn.last.index);
        let (index, failure) = (self.first - 1 + taken, turn.last.failure.clone().filter(|_| taken > 0));
        if let Some(cause) = failure.as_ref().filter(|_| self.run.steps[index as usize].failure.is_none()) {
            return Ok(Decision::End(TaskEnd::Error(format!("the parent's step {index} could not run: {cause}"))));
        }
        let mut decider = self.repeater.decider(&self.run, self.has_diverged);
        let decision = decider.decide(Turn { last: &Step { index, failure, ..turn.last.clone() }, ..turn }).await?;
        // The page that the steps start from is someone else's doing, and says nothing about the next.
        self.has_diverged = decider.has_diverged && taken > 0;
        match decision {
            Decision::Aim(aim, _) if self.repeater.options.recorded_api => {
                // A later check must still know which steps need a confirmation.
                let before = self.run.steps[index as usize + 1].before.iter().map(|entry| &entry.event);
                before.filter(|event| matches!(event, Event::SafetyCheck(_))).for_each(|e| turn.log.append(e.clone()));
                Ok(Decision::Aim(aim, Settle::Quiet))
            }
            decision => Ok(decision),
        }
    }

    fn acts_on_frames(&self) -> bool {
        true
    }
}
