//! The diff of two runs, in the terminal's words.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
};
use reenact_replayer::{Diff, Difference, Pairing, StepDiff, align, diff};
use reenact_store::{Run, event::RunKind};

use super::{
    OpenRun,
    pictures::{Png, png},
};
use crate::{
    commands::{accept::ensure_current, options::CompareArgs},
    serve::{
        App,
        api::{self, Comparison, Pair, StepComparison, Verdict},
        lock,
        refusal::{Refusal, Reply, blocking},
        visitors::Caller,
    },
};

pub async fn compare(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path(ids): Path<[String; 2]>,
) -> Reply<Json<Comparison>> {
    blocking(move || {
        let mut sides = [app.library.open(&caller, &ids[0])?, app.library.open(&caller, &ids[1])?];
        let diff = diff_of(&app, ids, &sides)?;
        if diff.left != sides[0].run.start.id {
            sides.reverse();
        }
        let ([left, right], shelf) = (&sides, app.library.shelf(&caller)?);
        let baseline = shelf.find(&diff.left)?;
        let alignment = align(&left.run, &right.run, app.settings.prices());
        let pair = |Pairing { left, right, action, page_differs }| Pair { left, right, action, page_differs };
        let causes = diff.likely_causes.iter().map(|cause| format!("possible cause: {cause}"));
        let names = sides.each_ref().map(|side| format!("{} {:.8}", side.run.start.name, side.run.start.id));
        Ok(Json(Comparison {
            left: shelf.row(baseline),
            right: shelf.row(shelf.find(&diff.right)?),
            verdict: Verdict(diff.verdict),
            notes: diff.notes.iter().map(ToString::to_string).chain(causes).collect(),
            steps: diff.steps.iter().map(|step| step_comparison(step, left, right)).collect(),
            totals: alignment
                .as_ref()
                .filter(|found| found.has_totals_to_tell())
                .map(|found| found.table(&names))
                .unwrap_or_default(),
            parted_at: alignment.as_ref().and_then(|found| Some(found.parting.as_ref()?.step)),
            pairs: alignment.into_iter().flat_map(|found| found.steps).map(pair).collect(),
            acceptable: is_acceptable(&left.run, &right.run, diff.verdict) && ensure_current(baseline).is_ok(),
        }))
    })
    .await
}

/// A fork is no baseline, so its check is worth accepting even if it passed.
fn is_acceptable(baseline: &Run, check: &Run, verdict: reenact_replayer::Verdict) -> bool {
    let is_its_check = check.start.kind == RunKind::Check && check.start.parent.as_ref() == Some(&baseline.start.id);
    is_its_check
        && (verdict == reenact_replayer::Verdict::Changed || (verdict.passes() && baseline.start.kind == RunKind::Fork))
}

/// A replay or a check is judged by the signals that it was made with, so that its verdict is the same here.
fn diff_of(app: &App, ids: [String; 2], [left, right]: &[Arc<OpenRun>; 2]) -> Reply<Arc<Diff>> {
    if let Some(known) = lock(&app.inspection.diffs).get(&ids) {
        return Ok(known.clone());
    }
    let is_result = |run: &OpenRun, of: &OpenRun| run.run.start.parent.as_ref() == Some(&of.run.start.id);
    let result = [(left, right), (right, left)].into_iter().find(|(run, of)| is_result(run, of));
    let signals = match result.and_then(|(result, _)| result.run.start.settings.get("compare")) {
        Some(list) => list.parse()?,
        None => CompareArgs::default().resolve(&app.settings)?,
    };
    let diff = Arc::new(diff((&left.log, &left.run), (&right.log, &right.run), signals)?);
    if left.is_final() && right.is_final() {
        lock(&app.inspection.diffs).insert(ids, diff.clone());
    }
    Ok(diff)
}

fn step_comparison(step: &StepDiff, left: &OpenRun, right: &OpenRun) -> StepComparison {
    let regions = step.differences.iter().flat_map(|difference| match difference {
        Difference::Pixels { regions } => regions.as_slice(),
        _ => &[],
    });
    let worded =
        |difference: &Difference| api::Difference { summary: difference.to_string(), details: difference.details() };
    StepComparison {
        index: step.index,
        action: step.action.clone(),
        verdict: Verdict(step.verdict),
        left_frame: left.frame_after(step.index),
        right_frame: right.frame_after(step.index),
        differences: step.differences.iter().map(worded).collect(),
        regions: regions.map(|region| region.bounds.into()).collect(),
        notes: step.notes.iter().map(ToString::to_string).collect(),
    }
}

pub async fn highlight(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path((left, right, step)): Path<(String, String, u32)>,
) -> Reply<Png> {
    blocking(move || {
        let (left, right) = (app.library.open(&caller, &left)?, app.library.open(&caller, &right)?);
        let image = reenact_replayer::highlight((&left.log, &left.run), (&right.log, &right.run), step)?;
        Ok(png(image.ok_or_else(|| Refusal::unknown("pair of frames"))?, left.is_final() && right.is_final()))
    })
    .await
}
