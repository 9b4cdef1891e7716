use anyhow::Result;
use reenact_replayer::{Alignment, align, report::Report};
use serde_json::json;

use super::options::CompareArgs;
use crate::{
    comparison::Comparison,
    exit::Exit,
    logs::{LogArgs, Logs},
    settings::Settings,
    suite::ReportFiles,
    terminal::{self, Line, Tone, alignment, progress, verdicts},
};

/// Compare two runs step by step
///
/// Only reads the logs. Runs that decided differently, such as a fork and its parent, are aligned, with their steps,
/// tokens and cost side by side.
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
    let left = logs.one(&args.left)?;
    let right = logs.check_of(&left, &args.right)?.map_or_else(|| logs.one(&args.right), Ok)?;
    let outputs = args.files.create()?;
    let comparison = progress::during("Comparing", || Comparison::between(&left, &right, signals, &logs.cache))?;
    let sides = if comparison.diff.left == left.summary.id { [args.left, args.right] } else { [args.right, args.left] };
    let alignment = align(&comparison.sides[0].1, &comparison.sides[1].1, settings.prices());
    if !args.json {
        print(&comparison, alignment.as_ref(), &sides)?;
    }
    let (exit, file) = (comparison.exit(), comparison.sides[0].0.path().display().to_string());
    let case =
        progress::during("Taking pictures", || comparison.into_case(sides[1].clone(), file, outputs.wants_scenes()))?;
    if args.json {
        let mut json = case.json();
        json["alignment"] = json!(alignment);
        terminal::print_json(&json)?;
    }
    outputs.write(&Report { command: "diff".into(), sides, cases: vec![case], alignment })?;
    Ok(exit)
}

fn print(comparison: &Comparison, aligned: Option<&Alignment>, sides: &[String; 2]) -> Result<()> {
    let (diff, names) = (&comparison.diff, sides.each_ref().map(String::as_str));
    match aligned.and_then(|aligned| Some((aligned, aligned.parting.as_ref()?))) {
        None => comparison.print(names)?,
        Some((aligned, parting)) => {
            terminal::print_all(alignment::decisions(aligned, parting, sides))?;
            terminal::print_all(verdicts::before_parting(diff, parting.step, names))?;
            let verdict = Line::of(verdicts::tone(diff.verdict), diff.verdict.to_string());
            terminal::print_all([Line::default(), verdict.and(Tone::Plain, ": the runs decided differently")])?;
        }
    }
    terminal::print_all(aligned.into_iter().flat_map(|aligned| alignment::totals(aligned, sides)))
}
