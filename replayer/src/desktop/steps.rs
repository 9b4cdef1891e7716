//! The decider that repeats a desktop run: each step once the screen is ready for it, and until its frame appears.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reenact_recorder::{Aim, Computer, Decider, Decision, Result, Settle, Step, Turn, desktop::Sight};
use reenact_store::{
    Frame, Pixels, RunStep, RunWriter,
    event::{Action, DesktopKind, Event, Notice, PlaceholderKind, Point, Rect, TaskEnd},
};

use crate::{
    CheckOptions, Logged,
    check::confirm_again,
    events,
    live::{Slot, Typed},
};

/// How far around a press the screen must look as recorded, in pixels.
const AROUND_A_PRESS: i32 = 32;
/// Enough for a caret to blink. It is all that a step gets once one has differed, and the verdict is settled.
const LEAST_PATIENCE: Duration = Duration::from_millis(1500);
/// Times come from the log, which may say anything.
const MAX_RECORDED_TIME: Duration = Duration::from_secs(330);

pub(crate) struct DesktopSteps {
    recording: Logged,
    options: CheckOptions,
    typed: Typed,
    /// At least 1.
    first: u32,
    /// The session's step that `first` follows.
    began_after: Option<u32>,
    /// The session's step to stop after, for now.
    pub until: Option<u32>,
    has_diverged: bool,
}

impl DesktopSteps {
    pub fn new(recording: Logged, options: &CheckOptions, first: u32) -> Self {
        let (typed, options) = (Typed::of(&recording.1), options.clone());
        Self { recording, options, typed, first, began_after: None, until: None, has_diverged: false }
    }

    fn steps(&self) -> &[RunStep] {
        events::finished_steps(&self.recording.1)
    }

    fn patience(&self) -> Duration {
        if self.has_diverged { LEAST_PATIENCE } else { self.options.patience.max(LEAST_PATIENCE) }
    }

    fn sight(&self, frame: &Frame) -> Result<Sight> {
        Ok(Sight {
            pixels: Arc::new(self.recording.0.pixels(frame)?),
            within: None,
            ignored: self.options.ignore.regions.clone(),
            hold: Duration::ZERO,
            patience: self.patience(),
            must_last: false,
        })
    }

    fn frame_after(&self, index: usize) -> &Frame {
        &self.steps()[index].observation.as_ref().expect("a finished step has one").frame
    }

    /// The screen as it was when the step's action came, if it had changed since the step before.
    fn changed_before(&self, index: usize) -> Option<&Frame> {
        let mut events = self.steps()[index].before.iter().rev().map(|entry| &entry.event);
        events.find_map(|event| if let Event::ScreenChanged(frame) = event { Some(frame) } else { None })
    }

    fn frame_before(&self, index: usize) -> &Frame {
        self.changed_before(index).unwrap_or(self.frame_after(index - 1))
    }

    fn is_seen(&self, sight: &Sight, expected: &Frame, frame: &Frame) -> Result<bool> {
        if frame == expected || sight.ignored.is_empty() {
            return Ok(frame == expected);
        }
        let pixels = frame.png.as_deref().map_or_else(|| self.recording.0.pixels(frame), Pixels::from_png)?;
        Ok(sight.is_in(&pixels))
    }

    pub fn settle(&self, index: usize) -> Result<Settle> {
        let (step, frame) = (&self.steps()[index], self.frame_after(index));
        let (mut sight, took) = (self.sight(frame)?, between(step.acted_unix_ms, step.observed_unix_ms));
        // A frame that was there before the action says nothing about when the action is done.
        let is_unchanged = index > 0 && self.is_seen(&sight, frame, self.frame_before(index))?;
        // A run that ends by waiting is meant to show how things stand after that time.
        let is_passive = |step: &RunStep| matches!(step.action, Action::Wait { .. } | Action::Screenshot);
        if is_unchanged || self.steps()[index..].iter().all(is_passive) {
            sight.hold = took;
        }
        sight.patience += took;
        // No later step would notice what follows the last frame.
        sight.must_last = index + 1 == self.steps().len();
        Ok(Settle::Showing(Box::new(sight)))
    }

    fn aim(&self, index: usize, refusal: Option<String>) -> Result<AtSight> {
        let step = &self.steps()[index];
        let action = if self.options.recorded_api { step.action.clone() } else { self.typed.template(step) };
        let mut lead = self.changed_before(index).map(|frame| self.sight(frame)).transpose()?;
        let was_moving = step.before.iter().any(|entry| matches!(entry.event, Event::Notice(Notice::Unsettled { .. })));
        if let Some(lead) = &mut lead {
            let pause = between(self.steps()[index - 1].observed_unix_ms, step.acted_unix_ms);
            // A moment of an animation need not come again.
            let is_doubtful = was_moving || self.has_diverged;
            lead.patience =
                if is_doubtful { pause.min(self.patience()) + LEAST_PATIENCE } else { pause + self.patience() };
        }
        let presses = match &action {
            Action::Click { at, .. } | Action::MouseDown { at, .. } => vec![*at],
            Action::Drag { path, .. } => path.first().into_iter().chain(path.last()).copied().collect(),
            _ => Vec::new(),
        };
        let mut guards = Vec::new();
        for at @ Point { x, y } in presses {
            let sight = Sight { within: Some(around(at)), ..self.sight(self.frame_before(index))? };
            guards.push((
                sight,
                format!("the screen around ({x}, {y}) does not look as recorded, so nothing was clicked"),
            ));
        }
        if matches!(action, Action::Type { .. } | Action::KeyPress { .. }) && self.can_do_harm(step) {
            let refusal = "the screen does not look as recorded, so nothing was typed".into();
            guards.push((self.sight(self.frame_before(index))?, refusal));
        }
        Ok(AtSight {
            action: refusal.map_or(Ok(action), Err),
            lead,
            needs_lead: !was_moving,
            has_missed_lead: false,
            guards,
        })
    }

    /// Keys have no place to confirm. In the wrong program they do no harm only if they are no secret, and the desktop is
    /// fresh and closed off.
    fn can_do_harm(&self, step: &RunStep) -> bool {
        let CheckOptions { desktop, recorded_api, .. } = &self.options;
        let is_secret = |slot: &Slot| slot.step == step.index && slot.kind != PlaceholderKind::Variable;
        desktop.kind() == DesktopKind::Vnc
            || desktop.has_network
            || (!recorded_api && self.typed.slots().iter().any(is_secret))
    }

    fn note_divergence(&mut self, index: usize, last: &Step) -> Result<()> {
        let (expected, seen) = (self.frame_after(index), &last.observation.frame);
        self.has_diverged =
            self.has_diverged || (expected != seen && !self.is_seen(&self.sight(expected)?, expected, seen)?);
        Ok(())
    }
}

#[async_trait]
impl Decider for DesktopSteps {
    async fn decide(&mut self, turn: Turn<'_, '_>) -> Result<Decision> {
        let taken = turn.last.index - *self.began_after.get_or_insert(turn.last.index);
        let last = (self.first - 1 + taken) as usize;
        if let Some(cause) = turn.last.failure.as_ref().filter(|_| taken > 0 && self.steps()[last].failure.is_none()) {
            return Ok(Decision::End(TaskEnd::Error(format!("the parent's step {last} could not run: {cause}"))));
        }
        if last + 1 == self.steps().len() || self.until == Some(turn.last.index) {
            return Ok(Decision::End(TaskEnd::Done));
        }
        // The screen that resumed steps start from is someone else's doing.
        if taken > 0 || turn.last.index == 0 {
            self.note_divergence(last, turn.last)?;
        }
        let step = &self.steps()[last + 1];
        let refusal = if self.options.recorded_api {
            let placeholders = step.before.iter().filter(|entry| matches!(entry.event, Event::Placeholder(_)));
            placeholders.for_each(|entry| turn.log.append(entry.event.clone()));
            None
        } else {
            confirm_again(step, &self.options, turn.log).await
        };
        Ok(Decision::Aim(Box::new(self.aim(last + 1, refusal)?), self.settle(last + 1)?))
    }
}

/// An action that waits for the screen that it was recorded on.
#[derive(Debug)]
struct AtSight {
    action: std::result::Result<Action, String>,
    lead: Option<Sight>,
    needs_lead: bool,
    has_missed_lead: bool,
    /// What must be on the screen, each with why the action is refused otherwise.
    guards: Vec<(Sight, String)>,
}

#[async_trait]
impl Aim for AtSight {
    async fn approach(&mut self, computer: &mut dyn Computer) -> Result<()> {
        if let Some(lead) = self.lead.as_ref().filter(|_| self.action.is_ok()) {
            self.has_missed_lead = !computer.shows(lead).await?;
        }
        Ok(())
    }

    async fn confirm(
        &mut self,
        computer: &mut dyn Computer,
        log: &RunWriter,
    ) -> Result<std::result::Result<Action, String>> {
        if self.needs_lead && self.has_missed_lead {
            let expected = "what the screen had come to show before this action".into();
            log.append(Event::Notice(Notice::Diverged { expected }));
        }
        for (sight, refusal) in self.guards.iter().filter(|_| self.action.is_ok()) {
            if !computer.shows(sight).await? {
                return Ok(Err(refusal.clone()));
            }
        }
        Ok(self.action.clone())
    }
}

fn around(Point { x, y }: Point) -> Rect {
    let side = 2 * AROUND_A_PRESS as u32 + 1;
    Rect { x: x.saturating_sub(AROUND_A_PRESS), y: y.saturating_sub(AROUND_A_PRESS), width: side, height: side }
}

fn between(from_unix_ms: i64, to_unix_ms: i64) -> Duration {
    Duration::from_millis(to_unix_ms.saturating_sub(from_unix_ms).max(0) as u64).min(MAX_RECORDED_TIME)
}
