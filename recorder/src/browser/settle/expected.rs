//! Settling for a check: until the page is quiet, its requests are answered and it shows what it did before.

use std::time::{Duration, Instant};

use reenact_store::event::{Action, Input};

use crate::{Expected, Result, browser::Browser};

/// How long the page runs between two looks.
const LOOK_EVERY_MS: u32 = 100;
/// How long a step waits for an answer, unless it is to be more patient still.
const ANSWER_PATIENCE: Duration = Duration::from_secs(30);

/// What stands still while a step waits, so that waiting does not use up a toast that a later step clicks.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    Nothing,
    /// Those that the recording had not reached.
    Timeouts,
    /// Those too that poll no server. One may be what shows the state, so they are held only at first.
    TimeoutsAndIntervals,
}

impl Browser {
    pub(in crate::browser) async fn settle_until(&mut self, action: &Action, expected: &dyn Expected) -> Result<()> {
        // A wait lets real time pass for the page.
        self.pace.hides_latency = !matches!(action, Action::Wait { .. });
        let settled = async {
            self.await_state(action, expected).await?;
            if expected.is_last() && self.run_new_timeouts(expected).await? {
                self.await_state(&Action::Screenshot, expected).await?;
            }
            Ok(())
        }
        .await;
        self.pace.hides_latency = false;
        settled
    }

    async fn await_state(&mut self, action: &Action, expected: &dyn Expected) -> Result<()> {
        self.settle_quietly(if let Action::Wait { ms } = action { *ms } else { 0 }).await?;
        let (began, mut quiet_at, patience) = (Instant::now(), self.moment.now, expected.patience());
        let (bound, mut held) = (ANSWER_PATIENCE.max(patience) + patience + patience / 2, Held::Nothing);
        while self.dialog.is_none() && began.elapsed() < bound {
            if self.network.unanswered().any(|request| expected.awaits(request)) {
                self.wait_for_news(self.calls.news, Duration::from_millis(LOOK_EVERY_MS.into())).await?;
                self.settle_quietly(0).await?;
                quiet_at = self.moment.now;
                continue;
            }
            let left = (patience.as_millis() as u64).saturating_sub(self.moment.now - quiet_at);
            let may_change = self.may_change_within(left);
            if left == 0
                || (!may_change && held != Held::TimeoutsAndIntervals)
                || expected.is_shown(&self.read_apart(expected.ignored()).await?)
            {
                break;
            }
            let is_late = Duration::from_millis(left) < patience / 2;
            held = match held {
                Held::Nothing => Held::TimeoutsAndIntervals,
                Held::TimeoutsAndIntervals if is_late || !may_change => {
                    // What an interval brings about still gets all of the patience.
                    quiet_at = self.moment.now;
                    Held::Timeouts
                }
                _ => {
                    self.settle_quietly(LOOK_EVERY_MS).await?;
                    continue;
                }
            };
            self.hold(held, expected).await?;
        }
        if held == Held::Nothing { Ok(()) } else { self.hold(Held::Nothing, expected).await }
    }

    /// No later step would show what comes of the timeouts that the recording did not have. Returns whether there were any.
    async fn run_new_timeouts(&mut self, expected: &dyn Expected) -> Result<bool> {
        let is_new = |delay: &u32| {
            u128::from(*delay) <= expected.patience().as_millis() && !expected.timeouts_left().contains(delay)
        };
        let readings = self.read_documents().await?;
        let Some(longest) = readings.into_iter().flat_map(|reading| reading.timeouts_left).filter(is_new).max() else {
            return Ok(false);
        };
        self.hold(Held::Timeouts, expected).await?;
        let until = self.moment.now + u64::from(longest);
        while self.moment.now < until && self.dialog.is_none() {
            self.feed(Input::Tick { by_ms: LOOK_EVERY_MS, render: false }, Duration::ZERO).await?;
            self.settle_quietly(0).await?;
        }
        self.hold(Held::Nothing, expected).await.map(|()| true)
    }

    async fn hold(&mut self, held: Held, expected: &dyn Expected) -> Result<()> {
        let delays_ms = if held == Held::Nothing { Vec::new() } else { expected.timeouts_left().to_vec() };
        let intervals = held == Held::TimeoutsAndIntervals;
        self.feed(Input::HoldTimeouts { delays_ms, intervals }, Duration::ZERO).await.map(drop)
    }

    fn may_change_within(&self, ms: u64) -> bool {
        let mut statuses = self.realms.started().map(|realm| &realm.status);
        self.network.is_listening()
            || statuses.any(|status| status.wants_frame || status.timer_in.is_some_and(|due| due <= ms))
    }

    /// Offline, what follows from it is left to the schedule of the next step.
    pub(in crate::browser) async fn feed_between_steps(&mut self, mut input: Input) -> Result<()> {
        if self.dialog.is_some() {
            return Ok(());
        }
        if let Input::Tick { render, .. } = &mut input {
            *render = self.is_drawable();
        }
        let (is_jump, is_command) = (matches!(input, Input::DateJump { .. }), matches!(input, Input::Command(_)));
        self.feed(input, Duration::ZERO).await?;
        let moves_page = !is_jump && (!is_command || self.agent.is_waiting());
        if moves_page && self.world.has_network() { self.settle_quietly(0).await } else { Ok(()) }
    }
}
