//! When a step on a desktop is over: once the screen is quiet, or shows what it is expected to.

use std::{collections::HashSet, sync::Arc, time::Duration};

use reenact_store::{
    Hash, Pixels,
    event::{Action, DesktopKind, Notice},
};
use tokio::time::Instant;

use super::{Desktop, Sight};
use crate::{Computer, Result};

const LOOK_EVERY: Duration = Duration::from_millis(50);
const QUIET_BOUND: Duration = Duration::from_secs(10);

/// How long nothing must happen for the screen to be quiet.
pub struct Pace {
    quiet: Duration,
    quiet_at_first: Duration,
}

impl Pace {
    /// Only of a local desktop is it known whether a program is still at work.
    pub fn of(kind: DesktopKind) -> Self {
        let (quiet, quiet_at_first) = match kind {
            DesktopKind::Local => (500, 500),
            DesktopKind::Tensorlake => (1000, 4000),
            DesktopKind::Vnc => (1000, 1000),
        };
        Self { quiet: Duration::from_millis(quiet), quiet_at_first: Duration::from_millis(quiet_at_first) }
    }
}

/// What the screen has shown over some time. A picture that comes back, as under a blinking caret, is nothing new.
#[derive(Default)]
pub struct Pictures {
    latest: Option<Arc<Pixels>>,
    seen: HashSet<Hash>,
    /// When it last showed something new.
    pub drawn_at: Option<Instant>,
}

impl Pictures {
    /// Returns whether it is new.
    pub fn note(&mut self, now: Arc<Pixels>) -> bool {
        let is_latest = self.latest.as_ref().is_some_and(|latest| Arc::ptr_eq(latest, &now));
        let is_new = !is_latest && self.seen.insert(now.hash());
        if is_new {
            self.drawn_at = Some(Instant::now());
        }
        self.latest = Some(now);
        is_new
    }

    fn drew_within(&self, time: Duration) -> bool {
        self.drawn_at.is_some_and(|at| at.elapsed() < time)
    }
}

impl Desktop {
    pub(super) fn is_moving(&self) -> bool {
        self.meanwhile.drew_within(self.pace.quiet)
    }

    /// Returns when the screen has changed, and may return sooner.
    pub(super) async fn await_change(&mut self, most: Duration) -> Result<()> {
        self.link.await_change(most.min(LOOK_EVERY)).await;
        self.mend().await.map(drop)
    }

    pub(super) async fn settle_after(&mut self, action: &Action, is_opening: bool) -> Result<Arc<Pixels>> {
        if let Action::Wait { ms } = action {
            self.idle(Duration::from_millis((*ms).into())).await?;
        }
        if !self.await_quiet(if is_opening { self.pace.quiet_at_first } else { self.pace.quiet }).await? {
            self.notice(Notice::Unsettled { cause: "the screen kept changing".into() });
        }
        Ok(self.link.pixels())
    }

    pub(super) async fn rest(&mut self) -> Result<()> {
        self.await_quiet(self.pace.quiet).await.map(drop)
    }

    /// Returns false if the screen was still changing at the bound.
    async fn await_quiet(&mut self, quiet: Duration) -> Result<bool> {
        let began = Instant::now();
        let (mut pictures, mut worked) = (Pictures::default(), began);
        pictures.note(self.link.pixels());
        while began.elapsed() < QUIET_BOUND {
            let is_due = !pictures.drew_within(quiet) && worked.elapsed() >= quiet;
            let now = if is_due {
                self.look().await?
            } else {
                self.await_change(quiet).await?;
                self.link.pixels()
            };
            match pictures.note(now) {
                false if is_due => return Ok(true),
                false if self.link.is_busy() => worked = Instant::now(),
                _ => {}
            }
        }
        Ok(!pictures.drew_within(quiet))
    }

    /// The first screen that has `sight` in it, or else the quiet screen after its patience has run out.
    pub(super) async fn await_sight(&mut self, sight: &Sight) -> Result<Arc<Pixels>> {
        let mut deadline = Instant::now() + sight.patience;
        self.idle(sight.hold).await?;
        let mut must_rest = sight.must_last;
        loop {
            let now = self.link.pixels();
            match (sight.is_in(&now), Instant::now() < deadline) {
                (true, _) if must_rest => {
                    let began = Instant::now();
                    self.rest().await?;
                    (must_rest, deadline) = (false, deadline + began.elapsed());
                }
                (true, _) => return Ok(now),
                (false, true) => self.await_change(LOOK_EVERY).await?,
                (false, false) => return self.rest().await.map(|()| self.link.pixels()),
            }
        }
    }
}
