use std::path::PathBuf;

use anyhow::{Result, ensure};
use reenact_replayer::audit::{Audit, RunAudit};

use crate::{
    exit::Exit,
    logs::{self, Found, LogArgs, Logs},
    output,
    settings::Settings,
    terminal::{self, Line, Tone, narration::step_number, progress},
};

const LABEL_COLUMNS: usize = 10;
const STEP_INDENT: usize = 6;

/// Tell what happened in a run, step by step, and what deserves a second look
///
/// Verifies the log first, and exits with 3 if it is damaged or was altered. Only reads the log, and asks no model.
#[derive(clap::Args)]
pub struct Args {
    /// A run, or the path of a log for all that it holds [default: the whole log]
    run: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write the audit with its screenshots as one page, which loads nothing and prints
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let mut logs = Logs::new(&args.log, settings)?;
    let (log, run) = match &args.run {
        None => (logs.log()?, None),
        Some(wanted) if let Some(log) = logs::log_at(wanted)? => (log, None),
        Some(wanted) => logs.one(wanted).map(|Found { log, summary }| (log, Some(summary)))?,
    };
    let audit = progress::during("Verifying", || match &run {
        Some(run) => Audit::of_run(&log, run, settings.prices()),
        None => Audit::of_log(&log, settings.prices()),
    })?;
    ensure!(audit.runs.len() + audit.damaged.len() + audit.removed.len() > 0, "{} has no runs", log.path().display());

    if args.json {
        terminal::print_json(&audit)?;
    } else {
        terminal::print_all(lines(&audit))?;
    }
    if let Some(path) = &args.html {
        let html = progress::during("Drawing the page", || audit.html(&log))?;
        output::write(path, |file| Ok(file.write_all(html.as_bytes())?))?;
        terminal::note(Line::plain(format!("Wrote {}", path.display())));
    }
    Ok(if audit.damaged.is_empty() { Exit::Success } else { Exit::DamagedLog })
}

fn lines(audit: &Audit) -> Vec<Line> {
    let label = |tone, word| Line::of(tone, word).pad_to(LABEL_COLUMNS);
    let damaged = audit.damaged.iter().map(|damaged| label(Tone::Bad, "damaged").and(Tone::Plain, &damaged.fault));
    let removed = audit.removed.iter().map(|run| {
        label(Tone::Doubtful, "removed").and(Tone::Plain, format!("{} by {} at {}", run.id, run.operator, run.time))
    });
    let mut parts: Vec<Vec<Line>> = vec![damaged.chain(removed).collect()];
    parts.extend(audit.runs.iter().flat_map(|run| [heading(run), findings(run), steps(run)]));
    parts.retain(|part| !part.is_empty());
    parts.join(&Line::default())
}

fn labelled(indent: usize, facts: Vec<(&str, String)>) -> impl Iterator<Item = Line> {
    facts.into_iter().flat_map(move |(label, text)| {
        Line::default()
            .pad_to(indent)
            .and(Tone::Faint, label)
            .pad_to(indent + LABEL_COLUMNS)
            .paragraph(Tone::Plain, &text)
    })
}

fn heading(run: &RunAudit) -> Vec<Line> {
    let title =
        Line::of(Tone::Strong, &run.name).and(Tone::Plain, format!("  {}  {}, {}", run.id, run.status, run.seal));
    std::iter::once(title).chain(labelled(0, run.facts())).collect()
}

fn findings(run: &RunAudit) -> Vec<Line> {
    let rows = run.findings.iter().map(|finding| {
        let tone = if finding.rule.is_warning() { Tone::Doubtful } else { Tone::Faint };
        let step = Line::plain(format!("  step {}", finding.step));
        [step, Line::of(tone, finding.rule.title()), Line::plain(&finding.text)]
    });
    let title = Line::of(Tone::Strong, if run.findings.is_empty() { "No findings" } else { "Findings" });
    std::iter::once(title).chain(Line::table(rows.collect())).collect()
}

fn steps(run: &RunAudit) -> Vec<Line> {
    let steps = run.steps.iter().flat_map(|step| {
        std::iter::once(step_number(step.index).and(Tone::Strong, step.title()))
            .chain(labelled(STEP_INDENT, step.facts()))
    });
    std::iter::once(Line::of(Tone::Strong, "Steps")).chain(steps).collect()
}
