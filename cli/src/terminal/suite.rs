//! A report as lines: one run step by step, or a suite with each change told once.

use std::collections::BTreeSet;

use reenact_replayer::{
    Verdict,
    report::{Case, Change, Report},
};

use super::{Line, Tone, verdicts, words};

pub fn progress(case: &Case, ended: usize, total: usize) -> Line {
    let width = total.to_string().len();
    Line::of(Tone::Faint, format!("[{ended:>width$}/{total}] "))
        .and(verdicts::tone(case.verdict()), format!("{:<12}", case.verdict()))
        .and(Tone::Plain, &case.name)
        .and(Tone::Faint, format!("  {:.1} s", case.duration.as_secs_f64()))
}

pub fn lines(report: &Report) -> Vec<Line> {
    let sides = report.sides.each_ref().map(String::as_str);
    if let [Case { name, outcome, highlight, .. }] = &report.cases[..] {
        let Ok(diff) = outcome else { return Vec::new() };
        let ids = format!("  {} {}, {} {}", sides[0], diff.left, sides[1], diff.right);
        let heading = Line::of(Tone::Strong, name).and(Tone::Faint, ids);
        return [vec![heading], verdicts::lines(diff, sides, highlight.as_deref())].concat();
    }
    let changes = report.changes();
    let errors = report.errors().into_iter().map(|(error, cases)| {
        let heading = Line::of(Tone::Strong, format!("Could not run {}", names(cases)));
        [vec![heading], Line::plain("  ").paragraph(Tone::Bad, error)].concat()
    });
    let blocks = changes.iter().map(|change| explain(report, change)).chain(errors);
    let blocks = blocks.chain(report.cases.iter().map(caveats)).chain([tally(report)]);
    blocks.filter(|block| !block.is_empty()).flat_map(|block| [vec![Line::default()], block].concat()).collect()
}

fn explain(report: &Report, change: &Change) -> Vec<Line> {
    let (shown_case, shown) = change.places[0];
    let places = change.places.iter().map(|(case, found)| format!("{} at {}", report.cases[*case].name, found.span()));
    let places = places.collect::<Vec<_>>().join(", ");
    let heading = match change.cases().len() {
        1 => format!("{places}: {}", shown.first().action),
        count => format!("The same change in {count} runs: {places}"),
    };
    let mut lines = vec![verdicts::heading(heading, report.sides.each_ref().map(String::as_str))];
    lines.extend(shown.first().differences.iter().flat_map(verdicts::explain));
    let case = &report.cases[shown_case];
    let is_pictured = case.divergences()[0].first().index == shown.first().index;
    lines.extend(case.highlight.as_deref().filter(|_| is_pictured).map(verdicts::image));
    for (case, divergence) in &change.places {
        let run = if change.places.len() > 1 { format!(" of {}", report.cases[*case].name) } else { String::new() };
        lines.extend(verdicts::news(divergence, &run));
    }
    lines
}

/// What was excused in a run, and what may explain its differences.
fn caveats(case: &Case) -> Vec<Line> {
    let Ok(diff) = &case.outcome else { return Vec::new() };
    let notes = diff.steps.iter().flat_map(|step| &step.notes).chain(&diff.notes).map(ToString::to_string);
    let causes = diff.likely_causes.iter().map(|cause| format!("possible cause: {cause}"));
    let line = |text| Line::plain(format!("{}: ", case.name)).and(Tone::Doubtful, text);
    notes.chain(causes).collect::<BTreeSet<_>>().into_iter().map(line).collect()
}

fn tally(report: &Report) -> Vec<Line> {
    let count = |(verdict, cases): (Verdict, Vec<&Case>)| {
        let line = Line::of(verdicts::tone(verdict), format!("{:>4}  {verdict}", cases.len()));
        if verdict.passes() { line } else { line.and(Tone::Plain, format!(": {}", names(cases))) }
    };
    let heading = Line::of(Tone::Strong, words::counted(report.cases.len(), "run"));
    [heading].into_iter().chain(report.tally().into_iter().map(count)).collect()
}

fn names(cases: Vec<&Case>) -> String {
    cases.iter().map(|case| case.name.as_str()).collect::<Vec<_>>().join(", ")
}
