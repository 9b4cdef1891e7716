//! A replay in which the agent's own code decides again. It is given the recorded site and the recorded model answers,
//! and each recorded step is taken once the agent asks for it.

mod commands;

use std::{
    io,
    pin::Pin,
    process::ExitStatus,
    sync::{Arc, Mutex},
};

use reenact_recorder::{
    Schedule, Session, Settle,
    browser::attach::{Endpoint, Rehearsal},
    describe,
    model::proxy::ModelProxy,
};
use reenact_store::{
    Log, Run, RunStatus, RunStep, RunWriter,
    event::{Action, Checking, Command, Effect, Event, Input, Point, RunEnd, Scripted, Target},
};
use tokio_util::sync::CancellationToken;

use self::commands::RecordedCommands;
use crate::{
    Diff, Difference, Error, Note, RecordedDecider, RecordedModels, ReplayOptions, Result, StepDiff, Verdict,
    diff::phrase, events, replay::report,
};

/// Runs the agent with these variables added to its environment, and ends it when the token is cancelled.
pub type RunAgent = Arc<
    dyn Fn(
            Vec<(&'static str, String)>,
            CancellationToken,
        ) -> Pin<Box<dyn Future<Output = io::Result<ExitStatus>> + Send>>
        + Send
        + Sync,
>;

/// How the agent compared with itself.
#[derive(Default)]
pub(crate) struct Conduct {
    /// With the step that was to come next.
    departure: Option<(u32, Difference)>,
    notes: Vec<Note>,
}

pub(crate) struct Rerun<'a> {
    pub log: &'a Log,
    pub recording: &'a Run,
    pub decider: &'a RecordedDecider,
    pub writer: &'a RunWriter,
    pub options: &'a ReplayOptions,
    /// Whether the page is laid out by other fonts than it was, so that the agent finds its targets at other points.
    pub is_redrawn: bool,
}

impl Rerun<'_> {
    pub async fn perform(
        &self,
        session: &mut Session,
        agent: &RunAgent,
        stop: &CancellationToken,
    ) -> Result<(RunEnd, Conduct)> {
        let (endpoint, models) = (Endpoint::start().await?, Arc::new(RecordedModels::new(self.recording)?));
        let proxy = ModelProxy::start(self.writer.clone(), models.clone()).await?;
        let end_agent = stop.child_token();
        let running = async {
            let mut running = agent([endpoint.variables(), proxy.variables()].concat(), end_agent.clone());
            let status = tokio::select! {
                status = &mut running => status,
                _ = models.departed() => {
                    end_agent.cancel();
                    running.await
                }
            };
            endpoint.close();
            status
        };
        let following = async {
            let strayed = self.follow(session, &endpoint).await;
            let was_cut_short = end_agent.is_cancelled();
            end_agent.cancel();
            (strayed, was_cut_short)
        };
        let (status, (strayed, was_cut_short)) = tokio::join!(running, following);
        proxy.stop().await;
        let (status, strayed) = (status.map_err(|error| Error::Usage(error.to_string()))?, strayed?);
        if stop.is_cancelled() {
            return Ok((RunEnd::Interrupted, Conduct::default()));
        }

        let calls = models.report();
        let of_model = calls.departure.map(|departure| Difference::Departure {
            what: departure.headline(),
            lines: departure.to_string().lines().skip(1).map(|line| line.trim().to_owned()).collect(),
        });
        let of_exit = (!status.success() && self.recording.status == RunStatus::Finished)
            .then(|| departure(&format!("the agent failed ({status}), as it did not in the recording"), []));
        // Once a call has been refused, all else follows from that.
        let first = if was_cut_short { of_model.or(strayed) } else { strayed.or(of_model).or(of_exit) };
        let end = first.as_ref().map_or(RunEnd::Finished, |first| RunEnd::Failed(first.to_string()));
        let notes = calls.loose.iter().map(|loose| Note::LooseModelCall { how: loose.to_string() }).collect();
        Ok((end, Conduct { departure: first.map(|first| (session.last().index + 1, first)), notes }))
    }

    /// Takes the recorded steps for as long as the agent asks for them. Returns what it did instead.
    async fn follow(&self, session: &mut Session, endpoint: &Endpoint) -> Result<Option<Difference>> {
        let stand_ins: Vec<_> = events::stand_ins(self.recording).map(str::to_owned).collect();
        let mut commands = RecordedCommands::new(self.log, self.recording, &stand_ins)?;
        loop {
            report(session.last(), self.recording, self.options)?;
            let next = events::finished_steps(self.recording).get(session.last().index as usize + 1);
            let before = next.map_or(&self.recording.trailing, |step| &step.before).iter();
            let inputs: Vec<Input> = before
                .filter_map(|entry| if let Event::Input(input) = &entry.event { Some(input.clone()) } else { None })
                .collect();
            let is_next = |action: &Action| next.is_some_and(|step| repeats(step, action, &stand_ins, self.is_redrawn));
            let given = Mutex::new(Vec::new());
            let on_command = |command: &Command| {
                self.writer.overhear(Event::Input(Input::Command(Box::new(command.clone()))));
                given.lock().expect("no holder panics").push(command.clone());
            };
            let disguises = commands.disguises(&inputs)?;
            let disguise =
                |method: &str, parameters: &mut serde_json::Value| commands.disguise(&disguises, method, parameters);
            let rehearsal =
                Rehearsal { inputs: &inputs, is_next: &is_next, disguise: &disguise, on_command: &on_command };
            let asked = session.attend(endpoint, Some(rehearsal)).await?;
            let given = given.into_inner().expect("no holder panics");
            if let Some(stray) = commands.stray(&given)? {
                return Ok(Some(stray));
            }
            let (asked, step) = match (asked, next) {
                (None, None) => return Ok(commands.missed()),
                // That step is what the agent left behind.
                (None, Some(step)) if step.action == Action::Screenshot => (Action::Screenshot, step),
                (None, Some(step)) => {
                    return Ok(Some(departure("the agent ended before this step", [format!("- {}", phrase(step))])));
                }
                (Some(asked), None) => {
                    let done = describe::action(&asked, session.target_of(&asked).await?.as_ref());
                    return Ok(Some(departure("the agent went on after the recording's end", [format!("+ {done}")])));
                }
                (Some(asked), Some(step)) => (asked, step),
            };
            let has_moved = asked.point() != step.action.point();
            if has_moved || !is_next(&asked) {
                let target = session.target_of(&asked).await?;
                if !is_next(&asked) || name_of(target.as_ref()) != name_of(step.target.as_ref()) {
                    return Ok(Some(other_action(step, &asked, target.as_ref())));
                }
                self.writer.append(Event::Checking(Checking::Healed));
            }
            if let Some(other) = commands.other_script(&step.action, &asked, &given)? {
                return Ok(Some(other));
            }
            let Settle::Schedule(schedule) = self.decider.settle(step) else {
                unreachable!("a recorded step has a schedule")
            };
            let rest = Schedule { before: Vec::new(), abandoned_before: Vec::new(), ..*schedule };
            session
                .take(if has_moved { asked } else { step.action.clone() }, &Settle::Schedule(Box::new(rest)))
                .await?;
        }
    }
}

impl Conduct {
    /// The steps' own verdicts cannot tell why the agent took no more of them.
    pub fn amend(self, diff: &mut Diff) {
        if !self.notes.is_empty() {
            diff.verdict = diff.verdict.max(Verdict::Equivalent);
        }
        diff.notes.extend(self.notes);
        let Some((index, departure)) = self.departure else { return };
        if index as usize == diff.steps.len() {
            let (action, verdict) = ("the end".into(), Verdict::Skipped);
            diff.steps.push(StepDiff { index, action, verdict, differences: Vec::new(), notes: Vec::new() });
        }
        if let Some(step) = diff.steps.get_mut(index as usize) {
            (step.verdict, step.differences) = (Verdict::Changed, vec![departure]);
        }
        let verdicts = diff.steps.iter().map(|step| step.verdict).filter(|&verdict| verdict != Verdict::Skipped);
        diff.verdict = verdicts.fold(Verdict::Changed, Ord::max);
        if diff.first_difference().is_some_and(|first| first.index == index) {
            diff.likely_causes.clear();
        }
    }
}

fn departure<const N: usize>(what: &str, lines: [String; N]) -> Difference {
    Difference::Departure { what: what.into(), lines: lines.into() }
}

fn other_action(step: &RunStep, asked: &Action, target: Option<&Target>) -> Difference {
    let mut phrases = [phrase(step), describe::action(asked, target)];
    if let (true, Some(then), Some(now)) = (phrases[0] == phrases[1], step.action.point(), asked.point()) {
        phrases.iter_mut().zip([then, now]).for_each(|(phrase, at)| *phrase += &format!(" at ({}, {})", at.x, at.y));
    }
    departure(
        "the agent's action departs from the recording",
        [format!("- {}", phrases[0]), format!("+ {}", phrases[1])],
    )
}

fn name_of(target: Option<&Target>) -> Option<String> {
    target.map(describe::target)
}

/// Whether `asked` is the step's action, given that the agent has the secrets of which the log has stand-ins.
fn repeats(step: &RunStep, asked: &Action, stand_ins: &[String], is_redrawn: bool) -> bool {
    let is_password = step.target.as_ref().is_some_and(|target| target.is_password);
    let says = |logged: &str, given: &str| is_same_but_for_secrets(logged, given, stand_ins, is_password);
    match (&step.action, asked) {
        (Action::Type { text: logged }, Action::Type { text })
        | (Action::Goto { url: logged }, Action::Goto { url: text }) => {
            says(logged, text) || step.action_as_given() == *asked
        }
        (Action::Scripted(logged), Action::Scripted(scripted)) => {
            let Scripted { effect, target, .. } = scripted.as_ref();
            let is_alike = match (&logged.effect, effect) {
                (Effect::Fill { value: logged, .. }, Effect::Fill { value, .. }) => says(logged, value),
                (Effect::ScrollTo { .. }, Effect::ScrollTo { .. }) if is_redrawn => true,
                (logged, effect) => logged == effect,
            };
            is_alike && name_of(logged.target.as_ref()) == name_of(target.as_ref())
        }
        (logged, asked) if is_redrawn => without_point(logged) == without_point(asked),
        (logged, asked) => logged == asked,
    }
}

fn without_point(action: &Action) -> Action {
    let mut action = action.clone();
    if let Action::Click { at, .. }
    | Action::Move { to: at, .. }
    | Action::MouseDown { at, .. }
    | Action::MouseUp { at, .. } = &mut action
    {
        *at = Point::default();
    }
    action
}

/// A stand-in is as long as its secret, and nothing more is known of that.
fn is_same_but_for_secrets(logged: &str, given: &str, stand_ins: &[String], is_all_secret: bool) -> bool {
    let hidden: Vec<_> = stand_ins
        .iter()
        .flat_map(|secret| logged.match_indices(secret).map(|(at, found)| at..at + found.len()))
        .collect();
    let agrees =
        |((at, logged), given)| is_all_secret || logged == given || hidden.iter().any(|range| range.contains(&at));
    logged.chars().count() == given.chars().count() && logged.char_indices().zip(given.chars()).all(agrees)
}

#[cfg(test)]
mod tests {
    use super::is_same_but_for_secrets;

    #[test]
    fn only_a_stand_in_may_differ_and_only_within_its_length() {
        let is_same = |given| is_same_but_for_secrets("/é?key=Xq7p&page=1", given, &["Xq7p".into()], false);
        assert!(is_same("/é?key=Ab3d&page=1"));
        assert!(!is_same("/é?key=Ab3d&page=2") && !is_same("/é?key=Ab3de&page=1"));
    }
}
