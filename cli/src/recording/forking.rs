//! A recording that starts with the steps of another run.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{Result, anyhow};
use reenact_recorder::Session;
use reenact_replayer::{Signals, Verdict, fork::Fork};
use reenact_store::{RunWriter, WriterOptions, event::RunStart};
use tokio_util::sync::CancellationToken;

use super::{Beginning, Recording, report_if_left_running};
use crate::terminal::{self, verdicts};

pub struct Forking {
    fork: Fork,
    signals: Signals,
    stop: CancellationToken,
    /// The shared steps are told by their verdicts, and narration starts after them.
    has_parted: Arc<AtomicBool>,
    is_on_terminal: bool,
}

/// The shared steps did not come out as in the parent.
#[derive(Debug)]
pub struct Strayed;

impl fmt::Display for Strayed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "the fork did not reach its parent's page. Fork at an earlier step, or if a step only changed, leave its signal out of --compare",
        )
    }
}

impl std::error::Error for Strayed {}

impl Forking {
    pub fn new(fork: Fork, signals: Signals, stop: CancellationToken) -> Self {
        Self { fork, signals, stop, has_parted: Arc::default(), is_on_terminal: true }
    }

    /// One that prints nothing, and whose listener hears the shared steps too.
    pub fn off_terminal(self) -> Self {
        Self { has_parted: Arc::new(true.into()), is_on_terminal: false, ..self }
    }
}

impl Beginning for Forking {
    fn prepare(&self, start: &mut RunStart, writing: &mut WriterOptions) {
        let (narrate, has_parted) = (writing.listener.take(), self.has_parted.clone());
        writing.listener = Some(Arc::new(move |entry| {
            narrate.iter().filter(|_| has_parted.load(Ordering::Relaxed)).for_each(|narrate| narrate(entry));
        }));
        self.fork.adopt(start, writing);
        if self.fork.parent.desktop().is_some() {
            super::desktop::drop_page_settings(start);
        }
    }

    async fn open(self, recording: Recording, writer: &RunWriter) -> Result<Session> {
        let session = self.fork.open((recording.browser, recording.setup), writer, &self.stop).await?;
        let diff = self.fork.compare_shared_steps(&recording.log, writer, self.signals).await?;
        if self.is_on_terminal {
            verdicts::lines(&diff, ["parent", "fork"], None).into_iter().for_each(terminal::note);
        }
        // A live site that has changed is what a flow is repaired for.
        if diff.verdict > if self.fork.is_live() { Verdict::Changed } else { Verdict::Equivalent } {
            report_if_left_running(session.close().await);
            return Err(match diff.first_difference().filter(|_| !self.is_on_terminal) {
                Some(step) => anyhow!(
                    "step {} is not as in the parent: {}. Fork at an earlier step",
                    step.index,
                    step.differences[0]
                ),
                None => Strayed.into(),
            });
        }
        self.has_parted.store(true, Ordering::Relaxed);
        Ok(session)
    }
}
