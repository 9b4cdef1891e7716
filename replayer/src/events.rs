//! Views of a run's events that replay and diff share.

use reenact_store::{
    Run, RunStep,
    event::{Action, Button, Entry, Event, Input, Notice},
};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    /// What follows the last outcome belongs to the step that would have come next.
    pub step: u32,
    pub after_action: bool,
}

/// The steps that ended in an observation, which is all of them unless the computer broke.
pub(crate) fn finished_steps(run: &Run) -> &[RunStep] {
    &run.steps[..run.steps.iter().take_while(|step| step.observation.is_some()).count()]
}

pub(crate) fn all(run: &Run) -> impl Iterator<Item = &Event> {
    run.entries().map(|entry| &entry.event)
}

pub(crate) fn notices(run: &Run) -> impl Iterator<Item = &Notice> {
    all(run).filter_map(|event| if let Event::Notice(notice) = event { Some(notice) } else { None })
}

/// Those of the secrets that were scrubbed from it.
pub(crate) fn stand_ins(run: &Run) -> impl Iterator<Item = &str> {
    all(run).filter_map(|event| if let Event::Scrubbed(secret) = event { Some(secret.stand_in.as_str()) } else { None })
}

/// Whether the run reaches beyond a context. An attached agent's commands may concern the whole browser, and the middle
/// button pastes the text that was last selected anywhere in it.
pub(crate) fn needs_own_browser(run: &Run) -> bool {
    let reaches_beyond = |step: &RunStep| match step.action {
        Action::Click { button, .. } | Action::MouseDown { button, .. } | Action::MouseUp { button, .. } => {
            button == Button::Middle
        }
        _ => matches!(step.action, Action::Scripted(_)),
    };
    run.steps.iter().any(reaches_beyond) || all(run).any(|event| matches!(event, Event::Input(Input::Command(_))))
}

pub(crate) fn placed(run: &Run) -> impl Iterator<Item = (Place, &Event)> {
    let unfinished = run.trailing.iter().position(|entry| matches!(entry.event, Event::Action { .. }));
    let trailing = run.trailing.split_at(unfinished.unwrap_or(run.trailing.len()));
    let steps = run.steps.iter().map(|step| (&step.before[..], &step.after[..])).chain([trailing]);
    steps.zip(0..).flat_map(|((before, after), step)| at(step, false, before).chain(at(step, true, after)))
}

fn at(step: u32, after_action: bool, entries: &[Entry]) -> impl Iterator<Item = (Place, &Event)> {
    entries.iter().map(move |entry| (Place { step, after_action }, &entry.event))
}
