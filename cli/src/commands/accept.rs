use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, ensure};
use reenact_replayer::accept;
use reenact_store::{Log, RunSummary, event::RunKind};

use crate::{
    exit::Exit,
    logs::{Found, LogArgs, Logs},
    settings::{self, Settings},
    terminal::{self, Line, Tone},
};

/// Make a changed check the new baseline
///
/// Touches no live site. It adds the check to the baseline's log, as a run that names its parent and replays offline.
/// A failed check is refused.
#[derive(clap::Args)]
pub struct Args {
    /// The baselines whose latest check to accept, or the ids of checks [default: every baseline]
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Take the checks from this file, which `check --save` wrote
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    log: LogArgs,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let mut logs = Logs::new(&args.log, settings)?;
    let path = args.from.clone().or_else(|| logs.cache.existing_results_log());
    let results = Log::open(path.context("there is no check to accept. Run `reenact check` first")?)?;
    let checks: Vec<_> = results.runs()?.into_iter().filter(|run| run.kind == RunKind::Check).collect();

    let (ids, names): (Vec<_>, Vec<_>) = args.runs.iter().cloned().partition(|wanted| by_id(&checks, wanted).is_some());
    let mut pairs = Vec::new();
    for check in ids.iter().filter_map(|id| by_id(&checks, id)) {
        pairs.push((baseline_of(check, &results, &mut logs, args.from.is_none())?, check));
    }
    let baselines = if names.is_empty() && !ids.is_empty() { Vec::new() } else { logs.several(&names)? };
    for baseline in baselines {
        match checks.iter().rfind(|check| check.parent.as_ref() == Some(&baseline.summary.id)) {
            Some(check) => pairs.push((baseline, check)),
            None => terminal::note(Line::of(
                Tone::Faint,
                format!("{} has no check in {}", baseline.summary.name, results.path().display()),
            )),
        }
    }
    ensure!(
        !pairs.is_empty(),
        "there is no check to accept. Run `reenact check` first, or name its --save file with --from"
    );

    let signing_key = crate::signing::signing_key(settings)?;
    let mut exit = Exit::Success;
    for (baseline, check) in pairs {
        ensure_current(&baseline)?;
        let Found { log, summary } = baseline;
        let (baseline, check) = (log.run(&summary.id)?, results.run(&check.id)?);
        match accept((&log, &baseline), (&results, &check), settings::operator(), signing_key.clone()).await {
            Ok(Some(id)) => terminal::print(
                Line::of(Tone::Good, "Accepted")
                    .and(Tone::Plain, format!(" {}: id {id}, parent {}", summary.name, summary.id)),
            )?,
            Ok(None) => terminal::print(Line::plain(format!("{} passed its check, and stays as it is", summary.name)))?,
            Err(refusal @ reenact_replayer::Error::Usage(_)) => {
                terminal::report_error(&refusal.into());
                exit = Exit::Usage;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(exit)
}

/// Accepting a check of an older baseline would undo what came after it.
pub fn ensure_current(Found { log, summary }: &Found) -> Result<()> {
    let is_current = match log.baselines()?.into_iter().find(|baseline| baseline.name == summary.name) {
        newest if summary.kind == RunKind::Fork => {
            newest.is_none_or(|run| run.started_unix_ms < summary.started_unix_ms)
        }
        newest => newest.is_some_and(|baseline| baseline.id == summary.id),
    };
    ensure!(is_current, "{} has a newer baseline than the one that was checked. Check it again", summary.name);
    Ok(())
}

/// A name such as `add` is also hexadecimal, so an id needs a few more characters.
fn by_id<'a>(checks: &'a [RunSummary], wanted: &str) -> Option<&'a RunSummary> {
    const MIN_ID_CHARS: usize = 4;
    let mut matching = checks.iter().filter(|check| wanted.len() >= MIN_ID_CHARS && check.id.starts_with(wanted));
    matching.next().filter(|_| matching.next().is_none())
}

/// Only a check made on this machine may say which file its baseline is in.
fn baseline_of(check: &RunSummary, results: &Log, logs: &mut Logs, is_own: bool) -> Result<Found> {
    let parent = check.parent.as_deref().unwrap_or_default();
    let noted = results.run(&check.id)?.start.settings.remove("log").filter(|_| is_own);
    let candidates = [logs.log().ok(), noted.and_then(|path| Log::open(path).ok()).map(Arc::new)];
    let holding = |log: Arc<Log>| Some(Found { summary: log.find(parent).ok()??, log });
    let found = candidates.into_iter().flatten().find_map(holding);
    found.with_context(|| format!("the baseline of check {} is not in this log. Name its log with --log", check.id))
}
