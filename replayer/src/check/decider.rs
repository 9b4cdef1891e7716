//! The decider of a check: the recorded steps, each aimed at its target and settled until its recorded state.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reenact_recorder::{
    Decider, Decision, Result, Settle, Survey, Turn, browser::attach::is_setting, keys::parse_chord,
};
use reenact_store::{
    Blob, Log, Run, RunStep, RunWriter,
    event::{
        Action, AnswerSource, Answerer, Checking, Command, DialogKind, Event, Input, Masked, Notice, Request,
        SafetyCheck, TaskEnd,
    },
};
use url::Url;

use super::{
    CheckOptions,
    expected::{Expectation, Script, areas},
};
use crate::{
    aim::Repeat,
    diff::Eye,
    events,
    live::{Moves, Typed, changes_state},
    results::write_frame,
};

/// Once a page has differed, the verdict is settled and later steps only add detail.
const PATIENCE_ONCE_DIVERGED: Duration = Duration::from_secs(1);
/// Page time that passed between two recorded steps passes again, in ticks of this length and up to this many.
const LEAD_TICK_MS: u32 = 500;
const MAX_LEAD_TICKS: u32 = 60;

pub(super) struct CheckingDecider<'a> {
    pub options: &'a CheckOptions,
    pub log: &'a Log,
    pub recording: &'a Run,
    /// The run whose points and targets hold on this machine: the recording or its reference.
    pub shown: &'a Run,
    pub script: Arc<Script>,
    pub typed: Typed,
    pub moves: Moves,
    pub has_diverged: bool,
    /// One a step, if they were asked for.
    pub surveys: Vec<Survey>,
}

impl CheckingDecider<'_> {
    pub fn action(&self, index: usize) -> Action {
        let recorded = &self.recording.steps[index];
        let action = match recorded.action.point() {
            Some(_) => self.shown.steps[index].action.clone(),
            None if self.options.recorded_api => recorded.action.clone(),
            None => self.typed.template(recorded),
        };
        if let Action::Goto { url } = &action { Action::Goto { url: self.moves.apply(url) } } else { action }
    }

    pub fn settle(&self, step: usize) -> Settle {
        let patience = self.options.patience;
        let patience = if self.has_diverged { patience.min(PATIENCE_ONCE_DIVERGED) } else { patience };
        Settle::Until(Arc::new(Expectation { script: self.script.clone(), step, patience }))
    }

    /// Reads the page that the last step left, and logs what is excused in its frame.
    async fn take_stock(&mut self, turn: &Turn<'_, '_>) -> Result<Survey> {
        let (step, seen, selectors) =
            (turn.last.index as usize, &turn.last.observation, &self.script.lens.ignore.selectors);
        let text = |blob: &Blob| String::from_utf8_lossy(blob.bytes.as_deref().unwrap_or_default()).into_owned();
        let mut page =
            Survey { url: seen.url.clone(), text: text(&seen.text), controls: text(&seen.controls), parts: Vec::new() };
        let is_excusable = seen.frame != self.script.states[step].frame && !self.script.excused(step, &page).is_empty();
        if !is_excusable && selectors.is_empty() && !self.options.surveys {
            return Ok(page);
        }
        let survey = turn.inspector.survey(selectors, self.options.surveys).await?;
        let rest = (!selectors.is_empty()).then(|| [survey.text.clone(), survey.controls.clone()]);
        if let Some(rest) = rest.clone() {
            [page.text, page.controls] = rest;
        }
        let areas = areas(&survey.parts, &self.script.excused(step, &page));
        turn.log.append(Event::Checking(Checking::Masked(Masked { step: turn.last.index, areas, rest })));
        self.surveys.extend(self.options.surveys.then_some(survey));
        Ok(page)
    }

    /// Why the step may not run, whatever its target.
    async fn refusal(&self, step: &RunStep, action: &Action, page: &Survey, turn: &Turn<'_, '_>) -> Option<String> {
        let place = if let Action::Goto { url } = action { url } else { &page.url };
        if let Some(url) =
            Url::parse(place).ok().filter(|url| !self.options.recorded_api && !self.options.site.allows(url))
        {
            let origin = url.origin().ascii_serialization();
            return Some(format!("nobody has allowed a check to act on {origin}. Allow it with --allow-origin"));
        }
        let was_held_back = |request: &&Request| request.source == AnswerSource::Agent && changes_state(request);
        if let Some(Request { method, url, .. }) =
            step.requests().find(was_held_back).filter(|_| !self.options.recorded_api)
        {
            return Some(format!("it would send {method} {url}, which the agent kept from the site"));
        }
        let lens = &self.script.lens;
        let asked_then = question(self.recording.steps[turn.last.index as usize].notices());
        if let Some((then, asked)) = asked_then.zip(question(turn.last.notices.iter()))
            && self.script.text(Eye::Left, then) != self.script.text(Eye::Right, asked)
            && !dismisses(action)
        {
            return Some(format!("the page now asks {asked:?}, which the recording did not answer"));
        }
        let recorded_controls = &self.script.states[turn.last.index as usize].words[2];
        let live_controls = lens.text(Eye::Right, &page.controls);
        if moves_focus(action) && !outline(recorded_controls).eq(outline(&live_controls)) {
            return Some("the typing moves from field to field, and the page has other controls now".into());
        }
        if self.options.recorded_api { None } else { confirm_again(step, self.options, turn.log).await }
    }

    fn lead(&self, step: &RunStep) -> Result<Vec<Input>> {
        let (mut passed_ms, mut jumps, mut lead, mut ticks) = (0_u32, Vec::new(), Vec::new(), 0);
        let mut tick_to = |passed_ms: u32, lead: &mut Vec<Input>| {
            let due = (passed_ms / LEAD_TICK_MS).min(MAX_LEAD_TICKS);
            let owed = due - std::mem::replace(&mut ticks, due);
            lead.extend((0..owed).map(|_| Input::Tick { by_ms: LEAD_TICK_MS, render: true }));
        };
        for entry in &step.before {
            match entry.event {
                Event::Input(Input::Tick { by_ms, .. }) => passed_ms = passed_ms.saturating_add(by_ms),
                Event::Input(Input::Command(ref command)) if self.repeats(command) => {
                    tick_to(passed_ms, &mut lead);
                    // A live world has no log to load them from.
                    let mut command = command.clone();
                    for blob in command.files.iter_mut().map(|file| &mut file.content).chain([&mut command.parameters])
                    {
                        blob.bytes = Some(self.log.blob(blob)?);
                    }
                    lead.push(Input::Command(command));
                }
                // Preparing the step moves the date by one more.
                Event::Input(Input::DateJump { by_ms: by_ms @ 2.. }) if self.options.recorded_api => {
                    jumps.push(Input::DateJump { by_ms: by_ms - 1 });
                }
                _ => {}
            }
        }
        tick_to(passed_ms, &mut lead);
        Ok([lead, jumps].concat())
    }

    fn repeats(&self, command: &Command) -> bool {
        command.parameters.len > 0 && (self.options.allows_scripts || is_setting(command))
    }
}

#[async_trait]
impl Decider for CheckingDecider<'_> {
    async fn decide(&mut self, turn: Turn<'_, '_>) -> Result<Decision> {
        let last = turn.last.index as usize;
        write_frame(turn.last, self.options.frames_dir.as_deref())
            .map_err(|error| reenact_recorder::Error::Setup(error.to_string()))?;
        let page = self.take_stock(&turn).await?;
        self.script.arrivals.note(&self.script.lens, Eye::Right, last, &page.text);
        self.has_diverged |= !self.script.shows(last, &page);
        let steps = events::finished_steps(self.recording);
        let has_failed = turn.last.failure.is_some() && steps[last].failure.is_none();
        let Some(step) = steps.get(last + 1).filter(|_| !has_failed) else { return Ok(Decision::End(TaskEnd::Done)) };

        let (action, script) = (self.action(last + 1), &self.script);
        let refusal = self.refusal(step, &action, &page, &turn).await;
        let (controls, is_unchanged) = (&script.states[last].words[2], script.reads_like(last, &page));
        let mut repeat = Repeat::new(
            &self.shown.steps[last + 1],
            action,
            controls,
            is_unchanged,
            script.lens.clone(),
            !self.options.no_heal,
        );
        (repeat.refusal, repeat.lead) = (refusal, self.lead(step)?);
        repeat.lacks_scripts = !self.options.allows_scripts;
        repeat.arrivals = script.arrivals.clone();
        for entry in &step.before {
            match &entry.event {
                // The target may have come with an answer, while the recording's decider was thinking.
                Event::Input(input) if input.exchange().is_some() => repeat.patience = self.options.patience,
                // Nothing is filled in now, but a run that is accepted must still know its placeholders.
                placeholder @ Event::Placeholder(_) if self.options.recorded_api => {
                    turn.log.append(placeholder.clone())
                }
                _ => {}
            }
        }
        Ok(Decision::Aim(Box::new(repeat), self.settle(last + 1)))
    }

    fn acts_on_frames(&self) -> bool {
        true
    }
}

/// Asks for the safety confirmations that `step` needed. Returns why it may not run, if one is declined.
pub(crate) async fn confirm_again(step: &RunStep, options: &CheckOptions, log: &RunWriter) -> Option<String> {
    for entry in &step.before {
        let Event::SafetyCheck(asked @ SafetyCheck { approved: true, .. }) = &entry.event else { continue };
        let (approved, answered_by) = match &options.consent {
            Some(consent) => consent.lock().await.ask(&asked.code, &asked.message).await,
            None => (false, Answerer::Nobody),
        };
        log.append(Event::SafetyCheck(SafetyCheck { approved, answered_by, ..asked.clone() }));
        if !approved {
            return Some(format!("it needs a safety confirmation, from a terminal or --yes: {}", asked.message));
        }
    }
    None
}

/// That of the last dialog that waits for an answer.
fn question<'a>(notices: impl Iterator<Item = &'a Notice>) -> Option<&'a str> {
    let asked = notices.filter_map(|notice| match notice {
        Notice::DialogOpened { kind, message } if *kind != DialogKind::Alert => Some(message.as_str()),
        _ => None,
    });
    asked.last()
}

/// Whether an action says no to a dialog.
fn dismisses(action: &Action) -> bool {
    match action {
        Action::KeyPress { keys } => parse_chord(keys).is_ok_and(|chord| chord.iter().any(|key| key.key == "Escape")),
        _ => false,
    }
}

/// Whether anything is typed after a Tab, which goes to whatever field comes next.
fn moves_focus(action: &Action) -> bool {
    matches!(action, Action::Type { text } if text.trim_end_matches('\t').contains('\t'))
}

/// The roles and names of the controls, without their state.
fn outline(controls: &str) -> impl Iterator<Item = &str> {
    controls.lines().map(|line| line.split("\" ").next().unwrap_or(line).trim_end_matches('"'))
}
