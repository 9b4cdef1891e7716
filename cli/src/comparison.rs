//! A diff on its way to the user, whether `replay`, `diff` or `demo` made it.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use reenact_replayer::{
    Diff, Difference, ReplayOptions, Replayed, Signals, diff, highlight, replay,
    report::{Case, scenes},
};
use reenact_store::{Log, Run, RunStatus};

use crate::{
    cache::Cache,
    exit::Exit,
    logs::Found,
    terminal::{self, interrupts::Interrupts, verdicts},
};

/// A run with the log that holds its frames.
pub type Side = (Arc<Log>, Arc<Run>);

pub struct Comparison {
    pub diff: Diff,
    /// In the diff's order.
    pub sides: [Side; 2],
    /// The file with an image of the first difference, if that has pixels.
    highlight: Option<String>,
}

impl Comparison {
    pub fn between(left: &Found, right: &Found, signals: Signals, cache: &Cache) -> Result<Self> {
        let side = |found: &Found| found.log.run(&found.summary.id).map(|run| (found.log.clone(), Arc::new(run)));
        let mut sides = [side(left)?, side(right)?];
        let diff = diff(borrowed(&sides[0]), borrowed(&sides[1]), signals)?;
        // A recording is the left side of a diff with its own replay, whichever was named first.
        if diff.left != left.summary.id {
            sides.reverse();
        }
        Self::new(diff, sides, cache)
    }

    /// Replays a recording. Returns nothing if it was interrupted.
    pub async fn of_replay(
        recording: &Found,
        options: ReplayOptions,
        cache: &Cache,
        interrupts: &Interrupts,
    ) -> Result<Option<Self>> {
        let replaying = replay(recording.log.clone(), &recording.summary.id, options, interrupts.run());
        let replayed = interrupts.cut_short(replaying).await.transpose()?;
        let whole = replayed.filter(|replayed| replayed.run.status != RunStatus::Interrupted);
        let Some(Replayed { diff, recording: left, run, results }) = whole else { return Ok(None) };
        Self::new(diff, [(recording.log.clone(), left), (Arc::new(results), Arc::new(run))], cache).map(Some)
    }

    /// The verdict stands even if the image cannot be saved.
    pub fn new(diff: Diff, sides: [Side; 2], cache: &Cache) -> Result<Self> {
        let has_pixels =
            |differences: &[Difference]| differences.iter().any(|d| matches!(d, Difference::Pixels { .. }));
        let Some(step) = diff.first_difference().filter(|step| has_pixels(&step.differences)) else {
            return Ok(Self { diff, sides, highlight: None });
        };
        let file_name = format!("{}-{}-{}.png", safe_name(&diff.left), safe_name(&diff.right), step.index);
        let png = highlight(borrowed(&sides[0]), borrowed(&sides[1]), step.index)?;
        let saved = png.and_then(|png| cache.save_image(&file_name, &png).inspect_err(terminal::report_error).ok());
        Ok(Self { diff, sides, highlight: saved.map(|path| path.display().to_string()) })
    }

    /// Its part of a report. Pictures are taken now, as the results log may drop the run before a suite ends.
    pub fn into_case(self, name: String, file: String, with_scenes: bool) -> Result<Case> {
        let Self { diff, sides: [left, right], highlight } = self;
        let scenes = if with_scenes { scenes(&diff, borrowed(&left), borrowed(&right))? } else { Vec::new() };
        Ok(Case { name, file, duration: Duration::ZERO, outcome: Ok(diff), scenes, highlight })
    }

    /// `sides` names the left and the right run.
    pub fn print(&self, sides: [&str; 2]) -> Result<()> {
        terminal::print_all(verdicts::lines(&self.diff, sides, self.highlight.as_deref()))
    }

    pub fn exit(&self) -> Exit {
        if self.diff.verdict.passes() { Exit::Success } else { Exit::Failure }
    }
}

fn borrowed((log, run): &Side) -> (&Log, &Run) {
    (log, run)
}

/// A name or an id from a log, made fit to be part of a file's name.
pub fn safe_name(name: &str) -> String {
    const MAX_CHARS: usize = 50;
    name.chars().take(MAX_CHARS).map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect()
}
