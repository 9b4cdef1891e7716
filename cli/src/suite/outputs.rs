//! The files that a report is written to.

use std::{
    fs::{self, File},
    io::{Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use reenact_replayer::report::Report;

use crate::terminal::{self, Line, Tone};

const SQLITE_MAGIC: &[u8; 16] = b"SQLite format 3\0";

#[derive(clap::Args)]
pub struct ReportFiles {
    /// Also write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write a report with pictures, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Default)]
pub struct Outputs {
    junit: Option<(PathBuf, File)>,
    html: Option<(PathBuf, File)>,
}

impl ReportFiles {
    /// Empties the files before the work, so that a bad path costs no time and an old report cannot pass for the new.
    pub fn create(&self) -> Result<Outputs> {
        ensure!(self.junit.is_none() || self.junit != self.html, "--junit and --html each need a file of their own");
        let create = |path: &PathBuf| Ok((path.clone(), create(path).with_context(|| cannot_write(path))?));
        let [junit, html] = [&self.junit, &self.html].map(|path| path.as_ref().map::<Result<_>, _>(create).transpose());
        Ok(Outputs { junit: junit?, html: html? })
    }
}

impl Outputs {
    pub fn wants_scenes(&self) -> bool {
        self.html.is_some()
    }

    pub fn write(self, report: &Report) -> Result<()> {
        let formats = [(self.junit, Report::junit as fn(&Report) -> String), (self.html, Report::html)];
        for (output, render) in formats {
            let Some((path, mut file)) = output else { continue };
            file.write_all(render(report).as_bytes()).with_context(|| cannot_write(&path))?;
            terminal::note(Line::of(Tone::Faint, format!("Wrote {}", path.display())));
        }
        Ok(())
    }
}

/// A report shows what the log holds, so it is as private.
fn create(path: &Path) -> Result<File> {
    // `--html flows/*.db` makes the first flow the report's file.
    let mut head = [0; SQLITE_MAGIC.len()];
    let is_read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok();
    ensure!(!is_read || head != *SQLITE_MAGIC, "it is a log or another database. Give the report a name of its own");
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write the report to {}", path.display())
}
