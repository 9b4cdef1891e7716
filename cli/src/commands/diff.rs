use anyhow::Result;
use reenact_replayer::report::Report;

use super::options::CompareArgs;
use crate::{
    comparison::Comparison,
    exit::Exit,
    logs::{LogArgs, Logs},
    settings::Settings,
    suite::ReportFiles,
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
    files: ReportFiles,
    #[command(flatten)]
    compare: CompareArgs,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let signals = args.compare.resolve(settings)?;
    let mut logs = Logs::new(&args.log, settings)?;
    let (left, right) = (logs.one(&args.left)?, logs.one(&args.right)?);
    let outputs = args.files.create()?;
    let comparison = Comparison::between(&left, &right, signals, &logs.cache)?;
    let sides = if comparison.diff.left == left.summary.id { [args.left, args.right] } else { [args.right, args.left] };
    if !args.json {
        comparison.print([&sides[0], &sides[1]])?;
    }
    let (exit, file) = (comparison.exit(), comparison.sides[0].0.path().display().to_string());
    let case = comparison.into_case(sides[1].clone(), file, outputs.wants_scenes())?;
    if args.json {
        terminal::print_json(&case.json())?;
    }
    outputs.write(&Report { command: "diff".into(), sides, cases: vec![case] })?;
    Ok(exit)
}
