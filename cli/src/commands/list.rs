use std::collections::HashSet;

use anyhow::Result;
use reenact_store::{Log, RunSummary, event::RunKind};
use serde::Serialize;
use serde_json::json;

use crate::{
    exit::Exit,
    logs::LogArgs,
    settings::Settings,
    terminal::{self, Line, Tone, words},
};

/// List the runs in a log, oldest first
///
/// Only reads the log.
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    log: LogArgs,
}

#[derive(Serialize)]
struct Row {
    id: String,
    name: String,
    kind: &'static str,
    status: &'static str,
    /// Whether its name stands for this run.
    baseline: bool,
    started: String,
    steps: u32,
    model: Option<String>,
    parent: Option<String>,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let log = Log::open(args.log.path(settings)?)?;
    let baselines: HashSet<_> = log.baselines()?.into_iter().map(|run| run.id).collect();
    let runs = log.runs()?;
    if args.json {
        let rows: Vec<_> = runs.into_iter().map(|run| row(baselines.contains(&run.id), run)).collect();
        terminal::print_json(&json!({ "runs": rows }))?;
    } else {
        let heading = ["ID", "NAME", "STATUS", "STARTED", "STEPS", "MODEL"].map(|title| Line::of(Tone::Faint, title));
        let rows = runs.iter().map(|run| cells(baselines.contains(&run.id), run));
        terminal::print_all(Line::table(std::iter::once(heading).chain(rows).collect()))?;
    }
    Ok(Exit::Success)
}

fn row(baseline: bool, run: RunSummary) -> Row {
    let RunSummary { id, name, steps, model, parent, .. } = run;
    let (kind, status) = (words::kind(run.kind), words::status(run.status).1);
    Row { id, name, kind, status, baseline, started: words::utc_time(run.started_unix_ms), steps, model, parent }
}

fn cells(baseline: bool, run: &RunSummary) -> [Line; 6] {
    let (tone, status) = if baseline { (Tone::Good, "baseline") } else { words::status(run.status) };
    let parent = run.parent.as_ref().filter(|_| run.kind == RunKind::Fork);
    let lineage = parent.map(|id| format!(" fork of {id:.8}")).unwrap_or_default();
    [
        Line::plain(&run.id),
        Line::of(Tone::Strong, &run.name),
        Line::of(tone, status).and(Tone::Plain, lineage),
        Line::plain(words::local_time(run.started_unix_ms)),
        Line::plain(run.steps.to_string()),
        Line::plain(run.model.as_deref().unwrap_or("-")),
    ]
}
