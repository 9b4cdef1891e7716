use anyhow::Result;

use super::options::CompareArgs;
use crate::{
    comparison::Comparison,
    exit::Exit,
    logs::{LogArgs, Logs},
    settings::Settings,
    terminal,
};

/// Compare two runs step by step
///
/// Only reads the logs.
#[derive(clap::Args)]
pub struct Args {
    /// The run that sets the expectation
    #[arg(value_name = "RUN")]
    left: String,
    /// The run to judge: a recording, or the id of a replay's result
    #[arg(value_name = "RUN")]
    right: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compare: CompareArgs,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let signals = args.compare.resolve(settings)?;
    let mut logs = Logs::new(&args.log, settings)?;
    let (left, right) = (logs.one(&args.left)?, logs.one(&args.right)?);
    let comparison = Comparison::between(&left, &right, signals, &logs.cache)?;
    if args.json {
        terminal::print_json(&comparison)?;
    } else if comparison.diff.left == left.summary.id {
        comparison.print([&args.left, &args.right])?;
    } else {
        // A recording is the left side of a diff with its own replay, whichever was named first.
        comparison.print([&args.right, &args.left])?;
    }
    Ok(comparison.exit())
}
