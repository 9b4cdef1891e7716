use std::collections::HashSet;

use anyhow::Result;
use reenact_store::{Log, RunSummary, event::RunKind};
use serde::Serialize;
use serde_json::json;

use crate::{
    exit::Exit,
    logs::LogArgs,
    settings::{Settings, values},
    terminal::{self, Line, Tone, words},
};

/// List the runs in a log, oldest first
///
/// Only reads the log.
#[derive(clap::Args)]
pub struct Args {
    /// Only runs with all of these words in their instructions, reasoning or page text. The start of a word will do
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// Only runs with this in their name
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// Only runs with this in their model's name
    #[arg(long, value_name = "TEXT")]
    model: Option<String>,
    /// Only runs with this status
    #[arg(long, value_parser = ["baseline", "finished", "failed", "interrupted", "running"])]
    status: Option<String>,
    /// Only runs that began at or after this: an age such as 12h, 30d or 8w, or a date
    #[arg(long, value_name = "WHEN", value_parser = values::moment)]
    since: Option<i64>,
    /// Only runs that began before this
    #[arg(long, value_name = "WHEN", value_parser = values::moment)]
    until: Option<i64>,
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
    let mut runs = args.search.as_deref().map_or_else(|| log.runs(), |words| log.search(words))?;
    runs.retain(|run| args.admits(baselines.contains(&run.id), run));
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

impl Args {
    fn admits(&self, baseline: bool, run: &RunSummary) -> bool {
        let has = |text: &str, part: &str| text.to_lowercase().contains(&part.to_lowercase());
        self.name.as_ref().is_none_or(|part| has(&run.name, part))
            && self.model.as_ref().is_none_or(|part| run.model.as_ref().is_some_and(|model| has(model, part)))
            && self.status.as_ref().is_none_or(|word| word == run.status.word() || (word == "baseline" && baseline))
            && (self.since.unwrap_or(i64::MIN)..self.until.unwrap_or(i64::MAX)).contains(&run.started_unix_ms)
    }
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
