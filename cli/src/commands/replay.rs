use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, ensure};
use reenact_recorder::browser::BrowserOptions;
use reenact_replayer::{OnPause, OnStep, ReplayOptions, Verdict};
use reenact_store::event::RunKind;
use serde::Serialize;
use serde_json::json;

use super::options::{CompareArgs, ExecutableArgs, UploadArgs};
use crate::{
    comparison::{Comparison, safe_name},
    exit::Exit,
    logs::{Found, LogArgs, Logs},
    settings::{self, Settings},
    terminal::{
        self, Line, Tone,
        interrupts::Interrupts,
        narration::step_number,
        prompt::{Prompt, Typed},
        verdicts, words,
    },
};

const HEADED_PACE: Duration = Duration::from_millis(700);

/// Do a recorded run again, offline and without the model, and compare every step
///
/// Touches no live site and needs no key. The result is a run in the cache folder, which `show` and `diff` find by its
/// id.
#[derive(clap::Args)]
pub struct Args {
    /// The recordings to replay [default: every baseline]
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Write the frames that this replay captures as 0000.png, 0001.png, ... Several runs get a subfolder each
    #[arg(long, value_name = "DIR")]
    frames: Option<PathBuf>,
    #[command(flatten)]
    compare: CompareArgs,
    /// Show the window, at a pace that can be followed
    #[arg(long)]
    headed: bool,
    /// Stop after this step, and leave the window open to inspect until Enter or Ctrl-C
    #[arg(long, value_name = "N")]
    pause_at: Option<u32>,
    #[command(flatten)]
    uploads: UploadArgs,
    #[command(flatten)]
    browser: ExecutableArgs,
    #[command(flatten)]
    log: LogArgs,
}

#[derive(Serialize)]
struct Report {
    name: String,
    /// The replay's own id.
    id: String,
    #[serde(flatten)]
    comparison: Comparison,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let mut logs = Logs::new(&args.log, settings)?;
    let recordings = logs.several(&args.runs)?;
    for Found { summary, .. } in &recordings {
        ensure!(summary.kind != RunKind::Replay, "{} is itself a replay. Replay its recording", summary.id);
    }
    ensure!(args.pause_at.is_none() || recordings.len() == 1, "--pause-at takes one run. Name it");
    let options = options(&args, settings, &logs)?;
    let interrupts = Interrupts::listen()?;

    let mut reports = Vec::new();
    for recording in &recordings {
        let frames_dir = args.frames.as_deref().map(|folder| frames_folder(folder, recording, &recordings));
        let options = ReplayOptions { frames_dir, ..options.clone() };
        let Some((id, comparison)) = Comparison::of_replay(recording, options, &logs.cache, &interrupts).await? else {
            terminal::note(Line::of(Tone::Doubtful, "Interrupted, so there is no verdict."));
            return Ok(Exit::Interrupted);
        };
        let report = Report { name: recording.summary.name.clone(), id, comparison };
        if !args.json {
            print(&report, reports.is_empty())?;
        }
        reports.push(report);
    }
    if args.json {
        terminal::print_json(&json!({ "runs": reports }))?;
    } else if reports.len() > 1 {
        terminal::print_all(summary(&reports))?;
    }
    Ok(reports.iter().map(|report| report.comparison.exit()).max().unwrap_or(Exit::Usage))
}

fn options(args: &Args, settings: &Settings, logs: &Logs) -> Result<ReplayOptions> {
    let headed = args.headed || args.pause_at.is_some();
    let browser = BrowserOptions { uploads: args.uploads.resolve()?, ..args.browser.resolve(settings, headed)? };
    let on_pause: OnPause = Arc::new(|| Box::pin(wait_for_enter()));
    let on_step: OnStep = Arc::new(|step| terminal::note(step_number(step.index).and(Tone::Faint, &step.action)));
    Ok(ReplayOptions {
        browser,
        operator: settings::operator(),
        compare: args.compare.resolve(settings)?,
        pace: args.headed.then_some(HEADED_PACE),
        pause_at: args.pause_at,
        on_pause: Some(on_pause),
        on_step: headed.then_some(on_step),
        results_log: logs.cache.results_log()?,
        frames_dir: None,
    })
}

/// Without a terminal, the end of input leaves only a signal to end the pause.
async fn wait_for_enter() {
    terminal::note(Line::of(Tone::Strong, "Paused. The page is offline; F12 opens DevTools. Press Enter to close it."));
    if matches!(Prompt::open().ask("").await, Ok(Typed::End)) && !io::stdin().is_terminal() {
        std::future::pending().await
    }
}

/// Names can be alike once they are made safe, or across logs. Then ids tell the folders apart.
fn frames_folder(root: &Path, recording: &Found, all: &[Found]) -> PathBuf {
    let name = safe_name(&recording.summary.name);
    match all.iter().filter(|other| safe_name(&other.summary.name).to_lowercase() == name.to_lowercase()).count() {
        _ if all.len() == 1 => root.to_owned(),
        1 => root.join(name),
        _ => root.join(format!("{name}-{}", safe_name(&recording.summary.id))),
    }
}

fn print(report: &Report, is_first: bool) -> Result<()> {
    let Report { name, id, comparison } = report;
    let ids = format!("  recording {}, replay {id}", comparison.diff.left);
    terminal::print_all((!is_first).then(Line::default))?;
    terminal::print(Line::of(Tone::Strong, name).and(Tone::Faint, ids))?;
    comparison.print(["recording", "replay"])
}

fn summary(reports: &[Report]) -> Vec<Line> {
    let mut lines = vec![Line::default(), Line::of(Tone::Strong, words::counted(reports.len(), "run"))];
    for verdict in [Verdict::Identical, Verdict::Equivalent, Verdict::Changed, Verdict::Failed] {
        let with_verdict = reports.iter().filter(|report| report.comparison.diff.verdict == verdict);
        let names: Vec<_> = with_verdict.map(|report| report.name.as_str()).collect();
        let count = Line::of(verdicts::tone(verdict), format!("{:>4}  {verdict}", names.len()));
        match names.as_slice() {
            [] => {}
            _ if verdict.passes() => lines.push(count),
            names => lines.push(count.and(Tone::Plain, format!(": {}", names.join(", ")))),
        }
    }
    lines
}
