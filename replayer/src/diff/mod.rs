//! Compares two runs step by step. Nothing but the two runs decides the result.

mod finding;
mod ignore;
mod lens;
mod lines;
mod live_traffic;
mod notices;
mod pairing;
mod pixels;
mod signals;
mod traffic;
mod wording;
mod words;

use std::collections::BTreeSet;

pub use finding::{Answer, Cause, Diff, Difference, Note, RequestSummary, StepDiff, Unpaired, Verdict};
pub(crate) use ignore::{BLANK, date_pattern};
pub use ignore::{Ignore, IgnoreRule};
pub(crate) use lens::{Eye, IGNORE_SETTING, Lens, MOVES_SETTING};
pub use lines::{Hunk, LineDiff};
pub(crate) use live_traffic::{Address, address};
pub use pixels::Region;
pub(crate) use pixels::{changed_regions, exactly_changed_regions};
use reenact_recorder::describe;
use reenact_store::{
    Frame, Log, Run, RunStep,
    event::{Action, Checking, Event, Masked, Notice, Renderer, RunEnd, RunKind, SecretKind},
};
pub use signals::{Signal, Signals};

use self::{live_traffic::LiveTraffic, traffic::Traffic};
use crate::{Result, events};

/// The setting under which a replay logs the step that it was asked to pause at.
pub(crate) const PAUSE_SETTING: &str = "pause_at";

type Side<'a> = (&'a Log, &'a Run);

/// A recording is always the left side of a diff with its own replay or check, whichever is given first.
pub fn diff(left: (&Log, &Run), right: (&Log, &Run), signals: Signals) -> Result<Diff> {
    let (left, right) = oriented(left, right);
    let reference = reference(left.1, right)?;
    let comparison = Comparison::new(left, reference.as_ref(), right, signals)?;
    let mut steps: Vec<StepDiff> = Vec::new();
    let mut halted = false;
    for index in 0..events::finished_steps(left.1).len().max(events::finished_steps(right.1).len()) {
        let step = comparison.step(index, halted)?;
        halted = step.verdict >= Verdict::Failed;
        steps.push(step);
    }
    let verdicts = steps.iter().map(|step| step.verdict).filter(|&verdict| verdict != Verdict::Skipped);
    let best = if comparison.notes.is_empty() && comparison.paused_at.is_none() {
        Verdict::Identical
    } else {
        Verdict::Equivalent
    };
    let verdict = verdicts.max().map_or(Verdict::Failed, |worst| worst.max(best));
    let mut notes = comparison.notes;
    notes.extend(comparison.paused_at.map(|step| Note::PausedAt { step }));
    let mut likely_causes = if verdict.passes() { Vec::new() } else { likely_causes([left.1, right.1]) };
    // A live site is given the real secrets, and no stand-in.
    if comparison.is_check && !right.1.start.settings.contains_key("recorded_api") {
        likely_causes.retain(|cause| !matches!(cause, Cause::Scrubbed { .. }));
    }
    Ok(Diff { verdict, left: left.1.start.id.clone(), right: right.1.start.id.clone(), steps, notes, likely_causes })
}

/// A PNG of the right run's frame at `step`, faded, with the pixels that differ in red. `None` unless both runs have a
/// frame there, and of one size.
pub fn highlight(left: (&Log, &Run), right: (&Log, &Run), step: u32) -> Result<Option<Vec<u8>>> {
    let (left, right) = oriented(left, right);
    let reference = reference(left.1, right)?;
    let left = reference.as_ref().map_or(left, |run| (right.0, run));
    let frames = [left.1, right.1].map(|run| Some(&run.steps.get(step as usize)?.observation.as_ref()?.frame));
    match frames {
        [Some(before), Some(after)] if size(before) == size(after) => {
            Ok(Some(pixels::highlight(&left.0.pixels(before)?, &right.0.pixels(after)?).to_png()))
        }
        _ => Ok(None),
    }
}

fn oriented<'a>(left: Side<'a>, right: Side<'a>) -> (Side<'a>, Side<'a>) {
    if replays(left.1, right.1) || checks(left.1, right.1) { (right, left) } else { (left, right) }
}

fn replays(run: &Run, recording: &Run) -> bool {
    run.start.kind == RunKind::Replay && run.start.parent.as_ref() == Some(&recording.start.id)
}

/// An accepted check is a recording, but still a check of its parent.
fn checks(run: &Run, recording: &Run) -> bool {
    run.start.settings.contains_key(IGNORE_SETTING) && run.start.parent.as_ref() == Some(&recording.start.id)
}

/// The replay that a check of `recording` was compared with, if there was one and its log still has it.
fn reference(recording: &Run, (log, check): Side) -> Result<Option<Run>> {
    let named =
        |event: &Event| if let Event::Checking(Checking::Reference(id)) = event { Some(id.clone()) } else { None };
    let Some(id) = checks(check, recording).then(|| events::all(check).find_map(named)).flatten() else {
        return Ok(None);
    };
    let run = log.find(&id)?.map(|found| log.run(&found.id)).transpose()?;
    Ok(run.filter(|run| replays(run, recording)))
}

/// It is logged after the step's outcome.
pub(crate) fn masked(run: &Run, step: u32) -> Option<&Masked> {
    let after = run.steps.get(step as usize + 1).map_or(&run.trailing, |next| &next.before);
    after.iter().find_map(|entry| {
        if let Event::Checking(Checking::Masked(masked)) = &entry.event { Some(masked) } else { None }
    })
}

struct Comparison<'a> {
    left: Side<'a>,
    right: Side<'a>,
    signals: Signals,
    is_replay: bool,
    is_check: bool,
    is_desktop: bool,
    has_reference: bool,
    lens: Lens,
    live_traffic: Option<LiveTraffic>,
    compares_pixels: bool,
    /// Set only if that left steps out.
    paused_at: Option<u32>,
    traffic: Option<Traffic<'a>>,
    /// Those that keep every step from being identical.
    notes: Vec<Note>,
}

impl<'a> Comparison<'a> {
    fn new(recording: Side<'a>, reference: Option<&'a Run>, right: Side<'a>, signals: Signals) -> Result<Self> {
        let (is_replay, is_check) = (replays(right.1, recording.1), checks(right.1, recording.1));
        let is_desktop = [recording.1, right.1].iter().any(|run| run.desktop().is_some());
        // Pixels are all that a desktop has, so leaving them out would pass anything.
        let signals = if is_desktop { Signals::default() } else { signals };
        let lens =
            if is_check { Lens::new(recording, &right.1.start.settings, Some(right.1))? } else { Lens::default() };
        let left = reference.map_or(recording, |run| (right.0, run));
        let redrawn = recording.1.renderer.as_ref().zip(left.1.renderer.as_ref()).filter(|(a, b)| !a.draws_like(b));
        let compares_requests = signals.contains(Signal::Requests);
        let [expected, ran] = [left.1, right.1].map(|run| events::finished_steps(run).len());
        let pause: Option<u32> = right.1.start.settings.get(PAUSE_SETTING).and_then(|step| step.parse().ok());
        let renderers = left.1.renderer.as_ref().zip(right.1.renderer.as_ref());
        let other_renderer = renderers.filter(|(a, b)| signals.contains(Signal::Pixels) && !a.draws_like(b));
        let notes = [
            signals.left_out().map(|signals| Note::SignalsLeftOut { signals }),
            other_renderer.map(|(a, b)| Note::OtherRenderer { cause: renderer_difference(a, b) }),
            redrawn.map(|(a, b)| Note::Redrawn { cause: renderer_difference(a, b) }),
            (reference.is_none() && !lens.ignore.selectors.is_empty()).then_some(Note::SelectorsNotApplied),
        ];
        Ok(Self {
            is_check,
            is_desktop,
            has_reference: reference.is_some(),
            live_traffic: (compares_requests && is_check).then(|| LiveTraffic::new([recording.1, right.1], &lens)),
            lens,
            left,
            right,
            signals,
            is_replay,
            compares_pixels: signals.contains(Signal::Pixels) && other_renderer.is_none(),
            paused_at: pause.filter(|&step| is_replay && step as usize + 1 == ran && ran < expected),
            traffic: (compares_requests && !is_check).then(|| Traffic::new(left, right, is_replay, expected.min(ran))),
            notes: notes.into_iter().flatten().collect(),
        })
    }

    /// An accepted run's own masks come from the rules of its day, so only a reference's count on the left.
    fn masks(&self, step: u32) -> [Option<&Masked>; 2] {
        [(self.left.1, self.has_reference), (self.right.1, self.is_check)]
            .map(|(run, counts)| masked(run, step).filter(|_| counts))
    }

    /// `halted` says that the step before did not run.
    fn step(&self, index: usize, halted: bool) -> Result<StepDiff> {
        let (left, right) = (events::finished_steps(self.left.1).get(index), self.right.1.steps.get(index));
        let action = left.or(right).map(phrase).unwrap_or_default();
        let mut step =
            StepDiff { index: index as u32, action, verdict: Verdict::Skipped, differences: vec![], notes: vec![] };
        match (left, right) {
            (None, _) => step.differences.push(Difference::ExtraStep),
            (_, None) if halted || self.paused_at.is_some() => return Ok(step),
            (_, None) if !self.is_replay && !self.is_check => step.differences.push(Difference::MissingStep),
            (Some(left), Some(right)) if right.observation.is_some() => self.compare(left, right, &mut step)?,
            _ => {
                let cause = right.and_then(|step| step.failure.clone()).unwrap_or_else(|| why_it_ended(self.right.1));
                step.differences.push(Difference::Failed { cause });
            }
        }
        step.verdict = match step.differences.first() {
            Some(Difference::Failed { .. }) => Verdict::Failed,
            Some(_) => Verdict::Changed,
            None if step.notes.is_empty() && self.notes.is_empty() => Verdict::Identical,
            None => Verdict::Equivalent,
        };
        Ok(step)
    }

    fn compare(&self, left: &RunStep, right: &RunStep, step: &mut StepDiff) -> Result<()> {
        // Two failures are alike whatever their words: only a live run can know why a connection failed.
        step.differences.extend(match (&left.failure, &right.failure) {
            (None, Some(cause)) => Some(Difference::Failed { cause: cause.clone() }),
            (Some(cause), None) => Some(Difference::NoLongerFails { cause: cause.clone() }),
            _ => None,
        });
        // An action that was refused left the page as it was, which is no further news.
        let repeats = self.is_check || self.is_replay;
        if repeats && right.failure.is_some() && right.action == Action::Screenshot && left.action != right.action {
            if left.failure.is_some() {
                step.differences.extend(right.failure.clone().map(|cause| Difference::Failed { cause }));
            }
            return Ok(());
        }
        if repeats && right.before.iter().any(|entry| entry.event == Event::Checking(Checking::Healed)) {
            step.notes.push(Note::Healed { from: left.action.point(), to: right.action.point() });
        } else if left.action != right.action && !self.is_check {
            step.differences.push(action_difference(left, right));
        }
        if let Some((difference, note)) = self.live_traffic.as_ref().map(|traffic| traffic.compare(left.index as usize))
        {
            step.differences.extend(difference);
            step.notes.extend(note);
        }
        if let Some(traffic) = &self.traffic {
            let (differences, notes) = traffic.compare(left, right)?;
            step.differences.extend(differences);
            step.notes.extend(notes);
        }
        step.differences.extend(notices::diverged(left, right));
        step.differences.extend(notices::compare(left, right, self.signals, &self.lens));
        if self.is_check {
            notices::excuse_mended_errors(step);
        }
        if let (Some(left), Some(right)) = (&left.observation, &right.observation) {
            self.compare_words(left, right, step)?;
            self.compare_frames(&left.frame, &right.frame, step)?;
        }
        Ok(())
    }

    fn compare_frames(&self, left: &Frame, right: &Frame, step: &mut StepDiff) -> Result<()> {
        if !self.compares_pixels || left == right {
            return Ok(());
        }
        if size(left) != size(right) {
            step.differences.push(Difference::FrameSize { left: size(left), right: size(right) });
            return Ok(());
        }
        let (before, mut after) = (self.left.0.pixels(left)?, self.right.0.pixels(right)?);
        let areas = self.masks(step.index).into_iter().flatten().flat_map(|masked| &masked.areas);
        let areas = areas.map(|&area| (area, pixels::with_smoothed_edge(area)));
        let areas = areas.chain(self.lens.ignore.regions.iter().map(|&region| (region, region)));
        let areas = areas.filter(|&(_, covered)| pixels::copy_area(&before, &mut after, covered));
        let areas: Vec<_> = areas.map(|(area, _)| area).collect();
        if !areas.is_empty() {
            step.notes.push(Note::PixelsIgnored { areas });
        }
        // A replay is given the very same inputs, so it has no excuse for drawing anything differently.
        let found = pixels::regions(&before, &after, !self.is_replay && !self.is_desktop);
        if !found.changed.is_empty() {
            step.differences.push(Difference::Pixels { regions: found.changed });
        }
        if !found.anti_aliased.is_empty() {
            step.notes.push(Note::AntiAliasing { regions: found.anti_aliased });
        }
        Ok(())
    }
}

fn size(frame: &Frame) -> (u32, u32) {
    (frame.width, frame.height)
}

pub(crate) fn phrase(step: &RunStep) -> String {
    describe::action(&step.action_as_given(), step.target.as_ref())
}

/// Two clicks on one button read alike, so then their points are added.
fn action_difference(left: &RunStep, right: &RunStep) -> Difference {
    let read_alike = phrase(left) == phrase(right);
    let [left, right] = [left, right].map(|step| match step.action.point().filter(|_| read_alike) {
        Some(point) => format!("{} at ({}, {})", phrase(step), point.x, point.y),
        None => phrase(step),
    });
    Difference::Action { left, right }
}

fn renderer_difference(left: &Renderer, right: &Renderer) -> String {
    if left.build != right.build {
        format!("the browser is {} instead of {}", right.build, left.build)
    } else if left.platform != right.platform {
        format!("the platform is {} instead of {}", right.platform, left.platform)
    } else if left.kind != right.kind {
        "one run used the headless shell and the other the full browser".into()
    } else {
        "the fonts differ".into()
    }
}

fn why_it_ended(run: &Run) -> String {
    let failure = events::all(run).find_map(|event| match event {
        Event::RunEnded(RunEnd::Failed(cause)) => Some(cause.clone()),
        _ => None,
    });
    failure.unwrap_or_else(|| "the run was stopped before it finished this step".into())
}

fn likely_causes(runs: [&Run; 2]) -> Vec<Cause> {
    let causes = runs.into_iter().flat_map(events::all).filter_map(|event| match event {
        Event::Notice(Notice::Uncontrolled { feature }) => Some(Cause::Uncontrolled { feature: feature.clone() }),
        // No page ever sees the provider's key.
        Event::Scrubbed(secret) if secret.kind != SecretKind::ApiKey => {
            Some(Cause::Scrubbed { carrier: secret.carrier.clone() })
        }
        _ => None,
    });
    let has_network = runs.map(|run| run.desktop().map(|setup| setup.has_network));
    let causes = causes.chain((has_network == [Some(true), Some(false)]).then_some(Cause::NoNetwork));
    causes.collect::<BTreeSet<_>>().into_iter().collect()
}
