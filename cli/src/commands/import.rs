use std::path::PathBuf;

use anyhow::{Result, ensure};
use reenact_store::{Log, copy_runs};

use crate::{
    exit::Exit,
    logs::LogArgs,
    settings::Settings,
    terminal::{self, Tone, progress, words},
};

/// Add the runs of another log to this one
///
/// Verifies every run first, and adds all or none. Runs that the log has already are skipped. Touches no live site.
#[derive(clap::Args)]
pub struct Args {
    /// The log to take runs from, which is only read
    file: PathBuf,
    /// Let an arriving recording take over the name of a baseline
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let (source, target) = (Log::open(&args.file)?, args.log.path(settings)?);
    let ids: Vec<_> = source.runs()?.into_iter().map(|run| run.id).collect();
    ensure!(!ids.is_empty(), "{} has no runs", args.file.display());
    let copied = progress::during("Importing", || copy_runs(&source, &ids, &target, args.replace))?;
    terminal::print_all(copied.added.iter().map(|run| words::run_line(Tone::Good, "added", run)))?;
    terminal::print_all(copied.present.iter().map(|run| words::run_line(Tone::Faint, "present", run)))?;
    Ok(Exit::Success)
}
