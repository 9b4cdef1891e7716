//! A whole run in one reply, with only a line's worth of each step.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
};
use reenact_replayer::audit::{self, Spending};
use reenact_store::{
    RunStep,
    event::{Action, DesktopKind, Effect, Event, RunEnd, RunKind},
};

use super::OpenRun;
use crate::serve::{
    App,
    api::{Abilities, ActionKind, Finding, Point, RunDetail, StepRow},
    refusal::{Reply, blocking},
    visitors::Caller,
};

pub async fn detail(State(app): State<Arc<App>>, caller: Caller, Path(id): Path<String>) -> Reply<Json<RunDetail>> {
    blocking(move || {
        let shelf = app.library.shelf(&caller)?;
        let (row, open) = (shelf.row(shelf.find(&id)?), app.library.open(&caller, &id)?);
        let OpenRun { run, story, .. } = &*open;
        let first = run.steps.first().and_then(|step| step.observation.as_ref());
        let children = shelf.runs.iter().rev().filter(|other| other.summary.parent.as_ref() == Some(&id));
        let can_repeat = first.is_some() && matches!(run.start.kind, RunKind::Recording | RunKind::Fork);
        let is_over = open.is_final();
        let finding = |found: &audit::Finding| Finding {
            rule: found.rule.title().into(),
            warning: found.rule.is_warning(),
            step: found.step,
            text: found.text.clone(),
        };
        Ok(Json(RunDetail {
            run: row,
            operator: run.start.operator.clone(),
            duration_ms: story.totals.duration_ms,
            screen: first.map(|seen| (&seen.frame).into()),
            settings: run.start.settings.clone(),
            meta: run.start.meta.clone(),
            error: run.trailing.last().and_then(|last| match &last.event {
                Event::RunEnded(RunEnd::Failed(cause)) => Some(cause.clone()),
                _ => None,
            }),
            spending: (&story.totals.spending).into(),
            findings: story.findings.iter().map(finding).collect(),
            steps: run.steps.iter().zip(&story.steps).map(|(step, told)| step_row(&open, step, told)).collect(),
            closing: story.steps.last().iter().flat_map(|told| &told.remarks).map(Into::into).collect(),
            children: children.map(|child| shelf.row(child)).collect(),
            can: Abilities {
                replay: can_repeat && is_over && run.desktop().is_none_or(|setup| setup.kind == DesktopKind::Local),
                check: can_repeat && is_over,
                fork: can_repeat,
                offline: run.desktop().is_none(),
            },
        }))
    })
    .await
}

fn step_row(open: &OpenRun, step: &RunStep, told: &audit::Step) -> StepRow {
    let seen = step.observation.as_ref();
    let path =
        if let Action::Drag { path, .. } = &step.action { path.clone() } else { Vec::from_iter(step.action.point()) };
    StepRow {
        index: step.index,
        action: told.title().into(),
        kind: kind(&step.action),
        path: path.into_iter().map(Into::into).collect(),
        scroll: if let Action::Scroll { dx, dy, .. } = step.action { Some(Point { x: dx, y: dy }) } else { None },
        target: step.target.as_ref().map(|target| target.bounds.into()),
        frame: seen.map(|seen| seen.frame.hash.to_string()),
        url: seen.map(|seen| seen.url.clone()).unwrap_or_default(),
        title: seen.map(|seen| seen.title.clone()).unwrap_or_default(),
        at_ms: step.acted_unix_ms.saturating_sub(open.run.started_unix_ms),
        duration_ms: told.duration_ms.unwrap_or_default(),
        cost_usd: Spending::of(told.model_calls.iter()).cost_usd.filter(|_| !told.model_calls.is_empty()),
        failure: step.failure.clone(),
        task: told
            .remarks
            .iter()
            .rev()
            .find_map(|remark| if let audit::Remark::Task(task) = remark { Some(task.clone()) } else { None }),
        requests: step.requests().count(),
        errors: open.errors(step).len(),
    }
}

fn kind(action: &Action) -> ActionKind {
    match action {
        Action::Screenshot => ActionKind::Screenshot,
        Action::Click { .. } | Action::MouseDown { .. } | Action::MouseUp { .. } => ActionKind::Click,
        Action::Move { .. } => ActionKind::Move,
        Action::Drag { .. } => ActionKind::Drag,
        Action::Scroll { .. } => ActionKind::Scroll,
        Action::Type { .. } => ActionKind::Type,
        Action::KeyPress { .. } | Action::KeyDown { .. } | Action::KeyUp { .. } => ActionKind::Key,
        Action::Wait { .. } => ActionKind::Wait,
        Action::Goto { .. } | Action::Back | Action::Forward | Action::Reload => ActionKind::Navigate,
        Action::Scripted(scripted) => match scripted.effect {
            Effect::Fill { .. } => ActionKind::Type,
            Effect::ScrollTo { .. } => ActionKind::Scroll,
            Effect::OpenTab | Effect::ShowTab { .. } | Effect::CloseTab | Effect::Resize(_) => ActionKind::Navigate,
            _ => ActionKind::Click,
        },
    }
}
