//! A recording that has ended, and what the operator is told and given of it.

use std::{
    fs::File,
    io::{BufWriter, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use reenact_store::{Log, event::RunEnd};

use crate::{
    exit::Exit,
    logs::LogArgs,
    terminal::{self, Line, Tone, words},
};

pub struct Recorded {
    pub id: String,
    pub name: String,
    pub steps: usize,
    pub end: RunEnd,
    pub exit: Exit,
}

impl Recorded {
    /// What a command calls it. Only a finished recording goes by its name.
    pub fn address(&self) -> String {
        if self.end == RunEnd::Finished { words::shell_word(&self.name) } else { self.id.clone() }
    }

    /// `finished` is the word for a run that ended well.
    pub fn headline(&self, finished: &'static str) -> Line {
        let (tone, state) = match self.end {
            RunEnd::Finished => (Tone::Good, finished),
            RunEnd::Interrupted => (Tone::Doubtful, "Interrupted"),
            RunEnd::Failed(_) => (Tone::Bad, "Failed"),
        };
        let count = words::counted(self.steps, "step");
        Line::of(tone, state).and(Tone::Plain, format!(" {}: {count}, id {}", self.name, self.id))
    }

    /// Prints the headline, and the command that repeats the run.
    pub fn announce(&self, (advice, flags): (&str, String), log: &LogArgs) -> Result<()> {
        terminal::print(self.headline("Recorded"))?;
        if self.steps > 0 {
            terminal::print(Line::of(Tone::Faint, format!("{advice} {}{flags}{}", self.address(), log.as_flag())))?;
        }
        Ok(())
    }

    /// It holds what the log holds, so it is as private.
    pub fn save_har(&self, log: &Path) -> Result<()> {
        let (log, id) = (Log::open(log)?, &self.id);
        let path = PathBuf::from(format!("cua-session-{}.har", jiff::Timestamp::now().as_millisecond()));
        let write = || {
            let mut file = BufWriter::new(File::options().write(true).create_new(true).mode(0o600).open(&path)?);
            reenact_replayer::export::har::write(&log, &log.run(id)?, &mut file)?;
            anyhow::Ok(file.flush()?)
        };
        write().with_context(|| format!("the run is logged as {id}, but {} cannot be written", path.display()))?;
        terminal::print(Line::plain(format!("Wrote {}", path.display())))
    }
}
