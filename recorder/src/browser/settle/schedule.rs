//! Settling by the log: wait for exactly what came next in the recording, and never for time to pass.

use std::time::Duration;

use reenact_store::event::{ExchangeId, Input, Notice};

use crate::{
    Result, Schedule,
    browser::{Browser, network::SERIES_LEN},
};

/// How long a page that is at rest is given to do what it did in the recording.
const PATIENCE: Duration = Duration::from_secs(10);
const PATIENCE_ONCE_DIVERGED: Duration = Duration::from_millis(100);

impl Browser {
    pub(in crate::browser) async fn settle_by(&mut self, schedule: &Schedule) -> Result<()> {
        self.follow(&schedule.after, &schedule.abandoned_after).await?;
        for &exchange in &schedule.requests {
            if !self.await_request(exchange, self.patience()).await? {
                self.diverge("a request that the page made".into());
            }
        }
        // A request that the log cannot answer fails only now, so that it disturbs nothing that the log can.
        self.admit_requests(false)?;
        if self.network.has_unanswerable() {
            self.pace.has_diverged = true;
        }
        if self.pace.has_diverged && self.hand_over_all().await? {
            self.feed(Input::Tick { by_ms: 0, render: self.is_drawable() }, Duration::ZERO).await?;
        }
        Ok(())
    }

    pub(in crate::browser) async fn follow(
        &mut self,
        inputs: &[Input],
        abandoned: &[(usize, ExchangeId)],
    ) -> Result<()> {
        let mut indexes = 0..=inputs.len();
        while let Some(index) = indexes.next() {
            for &(_, exchange) in abandoned.iter().filter(|&&(place, _)| place == index) {
                self.await_request(exchange, self.patience()).await?;
            }
            let Some(input) = inputs.get(index).cloned() else { break };
            if self.pace.has_diverged {
                // The logged order of the page's own work no longer applies, so that goes ahead as it comes.
                if matches!(input, Input::RealmStarted { .. } | Input::Release { .. } | Input::Reached { .. }) {
                    continue;
                }
                self.hand_over_all().await?;
            } else if self
                .deliver_series(&inputs[index..next_abandoned(abandoned, index).unwrap_or(inputs.len())])
                .await?
            {
                indexes.nth(SERIES_LEN - 2);
                continue;
            } else if let Some(next) = inputs.get(index + 1)
                && self.deliver_ahead(&input, next)?
            {
                continue;
            }
            let expected = expectation(&input);
            if !self.feed(input, self.patience()).await? {
                self.diverge(expected);
            }
        }
        Ok(())
    }

    fn patience(&self) -> Duration {
        if self.pace.has_diverged { PATIENCE_ONCE_DIVERGED } else { PATIENCE }
    }

    fn diverge(&mut self, expected: String) {
        if !std::mem::replace(&mut self.pace.has_diverged, true) {
            self.notice(Notice::Diverged { expected });
        }
    }
}

fn next_abandoned(abandoned: &[(usize, ExchangeId)], after: usize) -> Option<usize> {
    abandoned.iter().map(|&(place, _)| place).find(|&place| place > after)
}

fn expectation(input: &Input) -> String {
    match input {
        Input::RealmStarted { realm } => format!("the start of a document or worker ({realm})"),
        Input::Release { realm, source, .. } => format!("a result from another thread ({source} in {realm})"),
        Input::Reached { realm, .. } => format!("a load, dialog, download or storage event (in {realm})"),
        Input::Files { .. } => "a file chooser".into(),
        _ => "a request that the page made".into(),
    }
}
