use anyhow::Result;
use reenact_store::{Log, RunSummary};

use crate::{
    exit::Exit,
    logs::{self, LogArgs, Logs},
    settings::Settings,
    terminal::{self, Line, Tone},
};

/// Check that runs are undamaged and unaltered
///
/// Checks each run's hash chain, and every frame and body that it uses. Only reads the log.
#[derive(clap::Args)]
pub struct Args {
    /// The runs to check [default: the whole log]
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let mut logs = Logs::new(&args.log, settings)?;
    if args.runs.is_empty() {
        return verify_log(&*logs.log()?);
    }
    let mut exit = Exit::Success;
    for wanted in &args.runs {
        exit = exit.max(match logs::log_at(wanted)? {
            Some(log) => verify_log(&log)?,
            None => logs.one(wanted).and_then(|found| verify_run(&found.log, &found.summary))?,
        });
    }
    Ok(exit)
}

fn verify_log(log: &Log) -> Result<Exit> {
    let runs = log.runs()?;
    let exit = runs.iter().try_fold(Exit::Success, |exit, run| verify_run(log, run).map(|own| exit.max(own)))?;
    log.verify_file()?;
    anyhow::ensure!(!runs.is_empty(), "{} has no runs", log.path().display());
    Ok(exit)
}

/// Damage to one run does not keep the others from being checked.
fn verify_run(log: &Log, run: &RunSummary) -> Result<Exit> {
    let label = |tone, word| {
        Line::of(tone, word).pad_to(9).and(Tone::Plain, format!("{}  ", run.id)).and(Tone::Strong, &run.name)
    };
    let (line, exit) = match log.verify(&run.id) {
        Ok(_) if run.sealed => (label(Tone::Good, "intact"), Exit::Success),
        Ok(_) => (label(Tone::Good, "intact").and(Tone::Doubtful, "  as far as it goes: it has no end"), Exit::Success),
        Err(error) if error.is_damage() => {
            (label(Tone::Bad, "damaged").and(Tone::Plain, format!("  {error}")), Exit::DamagedLog)
        }
        Err(error) => return Err(error.into()),
    };
    terminal::print(line)?;
    Ok(exit)
}
