use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use reenact_replayer::export::{atif, gif, har, jsonl, playwright};
use reenact_store::copy_runs;

use crate::{
    exit::Exit,
    logs::{Found, LogArgs, Logs},
    output,
    settings::Settings,
    terminal::{self, Line, progress},
};

/// Write runs as a log of their own, or one run in another tool's format
///
/// Only reads the log. An export holds the stand-ins of secrets, and whatever else the pages showed.
#[derive(clap::Args)]
pub struct Args {
    /// The run, or for a log the runs
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<String>,
    /// What to write
    #[arg(long, default_value = "log")]
    format: Format,
    /// The file to write. For atif and jsonl, the frames go to a folder beside it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    log: LogArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Deserialize, ts_rs::TS)]
#[serde(rename_all = "lowercase")]
#[ts(rename = "ExportFormat")]
pub enum Format {
    /// A log with only these runs, for `import`, `audit` and `replay`
    Log,
    /// The traffic as HAR 1.2
    Har,
    /// A test for Playwright Test, which visits the live site when it is run
    Playwright,
    /// A trajectory in the Agent Trajectory Interchange Format
    Atif,
    /// One JSON object a step
    Jsonl,
    /// An animation with click markers
    Gif,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let mut logs = Logs::new(&args.log, settings)?;
    let path = &args.output;
    progress::during("Exporting", || match (args.format, args.runs.as_slice()) {
        (Format::Log, wanted) => write_log(&logs.several(wanted)?, path),
        (format, [wanted]) => write_run(&logs.one(wanted)?, format, path, settings),
        _ => bail!("only --format log takes several runs"),
    })?;
    terminal::note(Line::plain(format!("Wrote {}", path.display())));
    Ok(Exit::Success)
}

pub fn write_log(runs: &[Found], path: &Path) -> Result<()> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let meant = match extension.as_str() {
        "js" | "mjs" | "ts" => Some("playwright"),
        "json" => Some("atif"),
        own @ ("har" | "jsonl" | "gif") => Some(own),
        _ => None,
    };
    if let Some(meant) = meant {
        bail!("a log is a SQLite file, not a .{extension} file. Pass --format {meant}, or end the name in .db");
    }
    ensure!(!path.exists(), "{} exists, and was left as it is. Name another file, or remove it", path.display());
    let copy = |runs: &[Found]| {
        let ids: Vec<_> = runs.iter().map(|run| &run.summary.id).collect();
        copy_runs(&runs[0].log, &ids, path, true).map(drop)
    };
    let copied = runs.chunk_by(|a, b| a.log.path() == b.log.path()).try_for_each(copy);
    // Half an export would pass for a whole one.
    Ok(copied.inspect_err(|_| reenact_store::delete_log(path))?)
}

pub fn write_run(Found { log, summary }: &Found, format: Format, path: &Path, settings: &Settings) -> Result<()> {
    let run = log.run(&summary.id)?;
    let frames = format!("{}-frames", path.file_stem().unwrap_or_default().to_string_lossy());
    output::write(path, |file: &mut dyn Write| {
        Ok(match format {
            Format::Har => har::write(log, &run, file),
            Format::Playwright => playwright::write(log, &run, file),
            Format::Atif => atif::write(&run, settings.prices(), &frames, file),
            Format::Jsonl => jsonl::write(log, &run, settings.prices(), &frames, file),
            Format::Gif => gif::write(log, &run, file),
            Format::Log => unreachable!("a log is copied, not written"),
        }?)
    })?;
    if matches!(format, Format::Atif | Format::Jsonl) && path.is_file() && !path.starts_with("/dev") {
        output::write_frames(log, &run.steps, &path.with_file_name(frames))?;
    }
    Ok(())
}
