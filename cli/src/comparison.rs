//! A diff on its way to the user, whether `replay`, `diff` or `demo` made it.

use std::path::PathBuf;

use anyhow::Result;
use reenact_replayer::{Diff, Difference, ReplayOptions, Signals, diff, highlight, replay};
use reenact_store::{Log, Run, RunStatus};
use serde::Serialize;

use crate::{
    cache::Cache,
    exit::Exit,
    logs::Found,
    terminal::{self, interrupts::Interrupts, verdicts},
};

#[derive(Serialize)]
pub struct Comparison {
    #[serde(flatten)]
    pub diff: Diff,
    /// An image of the first difference, if that has pixels.
    pub highlight: Option<PathBuf>,
}

impl Comparison {
    pub fn between(left: &Found, right: &Found, signals: Signals, cache: &Cache) -> Result<Self> {
        let left = (&*left.log, &left.log.run(&left.summary.id)?);
        let right = (&*right.log, &right.log.run(&right.summary.id)?);
        Self::new(diff(left, right, signals)?, left, right, cache)
    }

    /// Replays a recording. Returns the replay's id too, or nothing if it was interrupted.
    pub async fn of_replay(
        recording: &Found,
        options: ReplayOptions,
        cache: &Cache,
        interrupts: &Interrupts,
    ) -> Result<Option<(String, Self)>> {
        let replaying = replay(recording.log.clone(), &recording.summary.id, options, interrupts.run());
        let replayed = interrupts.cut_short(replaying).await.transpose()?;
        let Some(replayed) = replayed.filter(|replayed| replayed.run.status != RunStatus::Interrupted) else {
            return Ok(None);
        };
        let sides = ((&*recording.log, &*replayed.recording), (&replayed.results, &replayed.run));
        let comparison = Self::new(replayed.diff, sides.0, sides.1, cache)?;
        Ok(Some((replayed.run.start.id, comparison)))
    }

    /// The verdict stands even if the image cannot be saved.
    fn new(diff: Diff, left: (&Log, &Run), right: (&Log, &Run), cache: &Cache) -> Result<Self> {
        let has_pixels =
            |differences: &[Difference]| differences.iter().any(|d| matches!(d, Difference::Pixels { .. }));
        let Some(step) = diff.first_difference().filter(|step| has_pixels(&step.differences)) else {
            return Ok(Self { diff, highlight: None });
        };
        let file_name = format!("{}-{}-{}.png", safe_name(&diff.left), safe_name(&diff.right), step.index);
        let saved = highlight(left, right, step.index)?.map(|png| cache.save_image(&file_name, &png));
        Ok(Self { diff, highlight: saved.and_then(|saved| saved.inspect_err(terminal::report_error).ok()) })
    }

    /// `sides` names the left and the right run.
    pub fn print(&self, sides: [&str; 2]) -> Result<()> {
        terminal::print_all(verdicts::lines(&self.diff, sides, self.highlight.as_deref()))
    }

    pub fn exit(&self) -> Exit {
        if self.diff.verdict.passes() { Exit::Success } else { Exit::Failure }
    }
}

/// A name or an id from a log, made fit to be part of a file's name.
pub fn safe_name(name: &str) -> String {
    const MAX_CHARS: usize = 50;
    name.chars().take(MAX_CHARS).map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect()
}
