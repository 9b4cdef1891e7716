use std::{collections::HashSet, path::PathBuf};

use anyhow::{Result, ensure};
use reenact_store::{RunStatus, RunSummary, finish_removals, remove_runs};

use crate::{
    exit::Exit,
    logs::{self, Found, LogArgs, Logs},
    settings::{self, Settings, values},
    terminal::{self, Line, Tone, progress, words},
};

/// Remove runs for good, and give their space back
///
/// Leaves none of their content in the log, only a tombstone that `verify` reports. Touches no live site.
#[derive(clap::Args)]
pub struct Args {
    /// The runs to remove
    #[arg(value_name = "RUN", required_unless_present = "older_than")]
    runs: Vec<String>,
    /// Remove the runs that began before this, baselines included: an age such as 12h, 30d or 8w, or a date
    #[arg(long, value_name = "WHEN", value_parser = values::moment, conflicts_with = "runs")]
    older_than: Option<i64>,
    /// Only list what would be removed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    if !args.dry_run {
        // Repeating an interrupted command finds its runs gone from the list, but not yet from the file.
        progress::during("Removing", || finish_removals(&args.log.path(settings)?).map_err(anyhow::Error::from))?;
    }
    let chosen = choose(&args, Logs::new(&args.log, settings)?)?;
    if chosen.is_empty() {
        terminal::note(Line::plain("No run is that old."));
    }
    for runs in chosen.chunk_by(|a, b| a.0 == b.0) {
        if !args.dry_run {
            let ids: Vec<_> = runs.iter().map(|(_, run)| &run.id).collect();
            progress::during("Removing", || remove_runs(&runs[0].0, &ids, &settings::operator()))?;
        }
        let verb = if args.dry_run { "would remove" } else { "removed" };
        terminal::print_all(runs.iter().map(|(_, run)| words::run_line(Tone::Doubtful, verb, run)))?;
    }
    Ok(Exit::Success)
}

/// Each run with the path of its log. It takes `logs` so as to close them, or they would keep the WAL from going.
fn choose(args: &Args, mut logs: Logs) -> Result<Vec<(PathBuf, RunSummary)>> {
    let mut chosen = Vec::new();
    if let Some(before) = args.older_than {
        let log = logs.log()?;
        let old =
            log.runs()?.into_iter().filter(|run| run.started_unix_ms < before && run.status != RunStatus::Running);
        chosen.extend(old.map(|run| (log.path().to_owned(), run)));
    }
    for wanted in &args.runs {
        ensure!(logs::log_at(wanted)?.is_none(), "{wanted} is a whole log. Name its runs, with --log {wanted}");
        let Found { log, summary } = logs.one(wanted)?;
        chosen.push((log.path().to_owned(), summary));
    }
    let mut ids = HashSet::new();
    chosen.retain(|(_, run)| ids.insert(run.id.clone()));
    Ok(chosen)
}
