//! A diff as lines: a verdict for each step, and where each divergence begins in full.

use reenact_replayer::{
    Diff, Difference, StepDiff, Verdict,
    report::{Divergence, divergences},
};

use super::{Line, Tone, narration::step_number, words};

const ACTION_COLUMN: usize = 18;
const MAX_DETAILS: usize = 12;

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Identical => Tone::Good,
        Verdict::Equivalent => Tone::Doubtful,
        Verdict::Changed | Verdict::Failed => Tone::Bad,
        Verdict::Skipped => Tone::Faint,
    }
}

/// `sides` names the left and the right run, and the file `highlight` shows the first difference.
pub fn lines(diff: &Diff, sides: [&str; 2], highlight: Option<&str>) -> Vec<Line> {
    let mut lines: Vec<_> = diff.steps.iter().flat_map(step).collect();
    for (count, divergence) in divergences(diff).iter().enumerate() {
        let which = if count == 0 { "First" } else { "Another" };
        let title = format!("{which} difference, at {}: {}", divergence.span(), divergence.first().action);
        lines.extend([Line::default(), heading(title, sides)]);
        lines.extend(divergence.first().differences.iter().flat_map(explain));
        lines.extend(highlight.filter(|_| count == 0).map(image));
        lines.extend(news(divergence, ""));
    }
    lines.extend(diff.likely_causes.iter().map(|cause| Line::of(Tone::Doubtful, format!("  possible cause: {cause}"))));
    lines.push(Line::default());
    lines.extend(diff.notes.iter().map(|note| Line::of(Tone::Doubtful, note.to_string())));
    lines.push(Line::of(tone(diff.verdict), diff.verdict.to_string()).and(Tone::Plain, format!(": {}", extent(diff))));
    lines
}

/// What differed while both runs still decided alike, up to step `parted`.
pub fn before_parting(diff: &Diff, parted: u32, sides: [&str; 2]) -> Vec<Line> {
    let Some(first) = diff.first_difference().filter(|first| first.index < parted) else { return Vec::new() };
    let title = format!("Before that, step {} already differs: {}", first.index, first.action);
    [Line::default(), heading(title, sides)].into_iter().chain(first.differences.iter().flat_map(explain)).collect()
}

fn step(step: &StepDiff) -> impl Iterator<Item = Line> {
    let verdict = step_number(step.index).and(tone(step.verdict), step.verdict.to_string());
    let notes =
        step.notes.iter().map(|note| Line::default().pad_to(ACTION_COLUMN).and(Tone::Doubtful, note.to_string()));
    std::iter::once(verdict.pad_to(ACTION_COLUMN).and(Tone::Plain, &step.action)).chain(notes)
}

pub(super) fn heading(title: String, sides: [&str; 2]) -> Line {
    Line::of(Tone::Strong, title).and(Tone::Faint, format!("  (- {}, + {})", sides[0], sides[1]))
}

pub(super) fn image(path: &str) -> Line {
    Line::plain(format!("  the changed pixels are marked in {path}"))
}

/// A line for each later step that adds something. `run` follows the step's number.
pub(super) fn news(divergence: &Divergence, run: &str) -> Vec<Line> {
    let line = |(step, differences): (&StepDiff, Vec<&Difference>)| {
        let told: Vec<_> = differences.iter().map(ToString::to_string).collect();
        Line::plain(format!("  then at step {}{run}: {}", step.index, told.join("; ")))
    };
    divergence.news().into_iter().map(line).collect()
}

pub(super) fn explain(difference: &Difference) -> Vec<Line> {
    let details = difference.details();
    let mut lines = vec![Line::plain(format!("  {difference}"))];
    lines.extend(details.iter().take(MAX_DETAILS).map(|detail| {
        let tone = match detail.chars().next() {
            Some('-') => Tone::Bad,
            Some('+') => Tone::Good,
            _ => Tone::Faint,
        };
        Line::of(tone, format!("    {detail}"))
    }));
    if details.len() > MAX_DETAILS {
        lines.push(Line::of(Tone::Faint, format!("    and {} more, which --json lists", details.len() - MAX_DETAILS)));
    }
    lines
}

fn extent(diff: &Diff) -> String {
    let ran = || diff.steps.iter().filter(|step| step.verdict != Verdict::Skipped);
    match ran().filter(|step| !step.verdict.passes()).count() {
        0 => words::counted(ran().count(), "step"),
        differing => format!("{differing} of {}", words::counted(diff.steps.len(), "step")),
    }
}
