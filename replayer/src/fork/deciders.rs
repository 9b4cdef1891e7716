//! The two ways in which a fork takes its parent's steps: first the shared ones, and later ones on request.

use std::sync::Arc;

use async_trait::async_trait;
use reenact_recorder::{Decider, Decision, Result, Turn, manual::ManualDecider};
use reenact_store::event::{Event, TaskEnd};

use super::{Fork, past};
use crate::events;

/// Has `inner` take the shared steps, each after what was asked and said before it.
pub(super) struct Retelling<'a> {
    pub fork: &'a Fork,
    pub inner: Box<dyn Decider>,
}

#[async_trait]
impl Decider for Retelling<'_> {
    async fn decide(&mut self, turn: Turn<'_, '_>) -> Result<Decision> {
        let is_over = turn.last.index >= self.fork.at;
        if let Some(next) = self.fork.parent.steps.get(turn.last.index as usize + 1).filter(|_| !is_over) {
            // On a live site these are asked and filled in anew.
            let is_redone =
                |event: &Event| self.fork.is_live() && matches!(event, Event::SafetyCheck(_) | Event::Placeholder(_));
            past::story(&next.before)
                .filter(|event| !is_redone(event))
                .for_each(|event| turn.log.append(event.clone()));
        }
        let decision = self.inner.decide(turn).await?;
        Ok(if is_over { Decision::End(TaskEnd::Done) } else { decision })
    }

    fn acts_on_frames(&self) -> bool {
        self.inner.acts_on_frames()
    }
}

/// Typed commands, and among them `resume N`.
struct Resuming {
    fork: Fork,
    manual: ManualDecider,
    resumed: Option<Box<dyn Decider>>,
}

impl Fork {
    /// The decider of a manual fork.
    pub fn manual_decider(&self) -> Box<dyn Decider> {
        Box::new(Resuming { fork: self.clone(), manual: ManualDecider::default(), resumed: None })
    }

    /// The parent's step that a typed line resumes from, or why it cannot. Nothing if it is another command.
    pub fn resumption(&self, line: &str) -> Option<std::result::Result<u32, String>> {
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let last = events::finished_steps(&self.parent).len() as u32 - 1;
        let step = rest.trim().parse().ok().filter(|step| (1..=last).contains(step));
        let advice = || format!("resume takes the number of one of the parent's steps, from 1 to {last}");
        word.eq_ignore_ascii_case("resume").then(|| step.ok_or_else(advice))
    }
}

#[async_trait]
impl Decider for Resuming {
    fn begin(&mut self, line: &str) {
        let first = self.fork.resumption(line).and_then(std::result::Result::ok);
        self.resumed = first.map(|first| self.fork.repeater.steps(Arc::clone(&self.fork.parent), first));
        self.manual.begin(line);
    }

    async fn decide(&mut self, turn: Turn<'_, '_>) -> Result<Decision> {
        match &mut self.resumed {
            Some(steps) => steps.decide(turn).await,
            None => self.manual.decide(turn).await,
        }
    }

    fn acts_on_frames(&self) -> bool {
        self.resumed.is_some()
    }
}
