//! The loop itself.

use std::time::Duration;

use reenact_store::{
    Frame, Pixels, Reservation, RunWriter,
    event::{Action, Checking, Event, Outcome, Target, TaskEnd},
};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{
    Aim, Computer, Decider, Decision, Error, Inspector, Result, Settle, Step, Survey, Turn, Variables,
    browser::attach::{Endpoint, Rehearsal},
};

/// How long a page stands still for a decider. Past this, its heartbeats and sessions would start to expire.
const HOLD_STILL: Duration = Duration::from_secs(10);
/// Idle time passes in slices of this length, which is also the longest that a decision waits for one to end.
const IDLE_SLICE: Duration = Duration::from_millis(100);
const STALE_TARGET: &str = "not performed, because the page changed at that place after the last screenshot";

/// A computer with an open page, and the run that logs it.
pub struct Session {
    computer: Box<dyn Computer>,
    log: RunWriter,
    variables: Variables,
    last: Step,
}

enum Intent {
    Act(Action),
    Aim(Box<dyn Aim>),
}

/// An outcome that waits for its frame.
struct Late {
    outcome: Outcome,
    place: Reservation,
}

impl Session {
    /// Opens `url` as step 0.
    pub async fn open(computer: Box<dyn Computer>, log: RunWriter, url: &str, settle: &Settle) -> Result<Self> {
        Self::open_with(Variables::default(), computer, log, url, settle).await
    }

    /// As [`Self::open`], for a session that fills in the placeholders in URLs and typed text.
    pub async fn open_with(
        variables: Variables,
        mut computer: Box<dyn Computer>,
        log: RunWriter,
        url: &str,
        settle: &Settle,
    ) -> Result<Self> {
        let intent = Intent::Act(Action::Goto { url: url.to_owned() });
        match take_step(computer.as_mut(), &log, &variables, 0, intent, settle, None).await {
            Ok((last, _)) => Ok(Self { computer, log, variables, last }),
            Err(error) => Err(error.after_closing(computer.close().await)),
        }
    }

    pub fn last(&self) -> &Step {
        &self.last
    }

    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    /// See [`Computer::survey`].
    #[doc(hidden)]
    pub async fn survey(&mut self, ignored: &[String]) -> Result<Survey> {
        self.computer.survey(ignored, false).await
    }

    /// Runs one logged task. A decider's error ends the task and leaves the session usable.
    pub async fn run_task(
        &mut self,
        instruction: &str,
        decider: &mut dyn Decider,
        max_steps: Option<u32>,
        stop: &CancellationToken,
    ) -> Result<TaskEnd> {
        self.log.append(Event::TaskStarted { instruction: instruction.to_owned() });
        decider.begin(instruction);
        let result = match self.drive(decider, max_steps, stop).await {
            Err(Error::Decider(cause)) => Ok(TaskEnd::Error(cause)),
            Err(unloggable @ Error::Log(_)) if self.log.commit().await.is_err() => return Err(unloggable),
            other => other,
        };
        let end = result.as_ref().map_or_else(|error| TaskEnd::Error(error.to_string()), Clone::clone);
        self.log.append(Event::TaskEnded(end));
        self.log.commit().await?;
        result
    }

    /// Lets `decider` act until it ends, asks for more than `max_steps` or is stopped. A step under way is finished.
    pub async fn drive(
        &mut self,
        decider: &mut dyn Decider,
        max_steps: Option<u32>,
        stop: &CancellationToken,
    ) -> Result<TaskEnd> {
        let first = self.last.index;
        loop {
            let acts_on_frames = decider.acts_on_frames();
            let computer = Mutex::new(self.computer.as_mut() as &mut dyn Computer);
            let turn =
                Turn { last: &self.last, inspector: Inspector(&computer), log: &self.log, variables: &self.variables };
            let deciding = stop.run_until_cancelled(decider.decide(turn));
            let (decision, page_ran) =
                idle_during(&computer, if acts_on_frames { HOLD_STILL } else { IDLE_SLICE }, deciding).await?;
            let (intent, settle) = match decision.transpose()? {
                Some(Decision::End(end)) => return Ok(end),
                Some(Decision::Act(action, settle)) if !stop.is_cancelled() => (Intent::Act(action), settle),
                Some(Decision::Aim(aim, settle)) if !stop.is_cancelled() => (Intent::Aim(aim), settle),
                _ => return Ok(TaskEnd::Stopped),
            };
            if max_steps.is_some_and(|max| self.last.index - first >= max) {
                return Ok(TaskEnd::StepLimit);
            }
            let seen = (acts_on_frames && page_ran && matches!(intent, Intent::Act(_)))
                .then_some(&self.last.observation.frame);
            (self.last, _) = take_step(
                self.computer.as_mut(),
                &self.log,
                &self.variables,
                self.last.index + 1,
                intent,
                &settle,
                seen,
            )
            .await?;
        }
    }

    /// Takes the actions of the agent at `endpoint` until it has left.
    pub async fn follow(&mut self, endpoint: &Endpoint) -> Result<()> {
        while let Some(action) = self.attend(endpoint, None).await? {
            self.take(action, &Settle::Quiet).await?;
        }
        Ok(())
    }

    /// See [`Computer::attend`].
    pub async fn attend(&mut self, endpoint: &Endpoint, rehearsal: Option<Rehearsal<'_>>) -> Result<Option<Action>> {
        self.computer.attend(endpoint, &self.last, rehearsal).await
    }

    /// Takes one step.
    pub async fn take(&mut self, action: Action, settle: &Settle) -> Result<()> {
        let (computer, index) = (self.computer.as_mut(), self.last.index + 1);
        (self.last, _) =
            take_step(computer, &self.log, &self.variables, index, Intent::Act(action), settle, None).await?;
        Ok(())
    }

    /// Takes the steps that `next` gives, and reports each once it is whole. Only here may schedules overlap, so `next`
    /// cannot go by the frame.
    pub async fn repeat<E: From<Error>>(
        &mut self,
        mut next: impl FnMut(&Step) -> Option<(Action, Settle)>,
        mut report: impl FnMut(&Step) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut late = None;
        loop {
            let mut taken = None;
            if let Some((action, settle)) = next(&self.last) {
                let (computer, index, intent) = (self.computer.as_mut(), self.last.index + 1, Intent::Act(action));
                taken = Some(take_step(computer, &self.log, &self.variables, index, intent, &settle, None).await);
            }
            if let Some(late) = late {
                if let Err(error) = self.complete(late).await {
                    // A step that broke the computer is also why the frame before it never came.
                    return Err(taken.and_then(Result::err).unwrap_or(error).into());
                }
                report(&self.last)?;
            }
            let Some(taken) = taken else { return Ok(()) };
            (self.last, late) = taken?;
            if late.is_none() {
                report(&self.last)?;
            }
        }
    }

    async fn complete(&mut self, Late { mut outcome, place }: Late) -> Result<()> {
        match self.computer.late_frame().await {
            Ok(frame) => {
                outcome.observation.iter_mut().for_each(|observation| observation.frame = frame.clone());
                place.fill(Event::Outcome(outcome));
                self.last.observation.frame = frame;
                Ok(())
            }
            Err(error) => {
                place.fill(broken(outcome.step, &error));
                Err(error)
            }
        }
    }

    /// What `action` would go to now.
    pub async fn target_of(&mut self, action: &Action) -> Result<Option<Target>> {
        target_of(self.computer.as_mut(), action).await
    }

    /// Keeps the page alive while `waiting` runs, such as for a person to type the next task.
    pub async fn idle_until<T>(&mut self, waiting: impl Future<Output = T>) -> Result<T> {
        let computer = Mutex::new(self.computer.as_mut() as &mut dyn Computer);
        Ok(idle_during(&computer, IDLE_SLICE, waiting).await?.0)
    }

    /// Closes the computer. Sealing the run is left to whoever started it.
    pub async fn close(mut self) -> Result<()> {
        self.computer.close().await
    }
}

/// Awaits `work`, letting the page run in real time once `hold` has passed. Also returns whether it ran.
async fn idle_during<T>(
    computer: &Mutex<&mut dyn Computer>,
    hold: Duration,
    work: impl Future<Output = T>,
) -> Result<(T, bool)> {
    let done = CancellationToken::new();
    let working = async {
        let output = work.await;
        done.cancel();
        Ok(output)
    };
    let idling = async {
        let (until, mut is_needed) = (tokio::time::Instant::now() + hold, false);
        while !is_needed && tokio::time::Instant::now() < until {
            if done.run_until_cancelled(tokio::time::sleep(IDLE_SLICE)).await.is_none() {
                return Ok(false);
            }
            is_needed = computer.lock().await.is_needed().await?;
        }
        let ran = !done.is_cancelled();
        while !done.is_cancelled() {
            computer.lock().await.idle(IDLE_SLICE).await?;
        }
        Ok(ran)
    };
    tokio::try_join!(working, idling)
}

/// `seen` is the frame that the action was chosen on, if the page may have moved on since.
async fn take_step(
    computer: &mut dyn Computer,
    log: &RunWriter,
    variables: &Variables,
    index: u32,
    mut intent: Intent,
    settle: &Settle,
    seen: Option<&Frame>,
) -> Result<(Step, Option<Late>)> {
    if let Intent::Aim(aim) = &mut intent {
        aim.approach(computer).await?;
    }
    computer.prepare(index, settle).await?;
    let is_aimed = matches!(intent, Intent::Aim(_));
    let asked = match intent {
        Intent::Act(action) => Ok(action),
        Intent::Aim(mut aim) => aim.confirm(computer, log).await?,
    };
    let filled = match &asked {
        Ok(action) => variables.fill(action, computer).await?,
        Err(cause) => Err(cause.clone()),
    };
    let refusal = filled.as_ref().err().cloned();
    let (mut action, mut placeholders) = filled.unwrap_or((Action::Screenshot, Vec::new()));
    let mut target = target_of(computer, &action).await?;
    let stale = match (seen, &target) {
        (Some(seen), Some(target)) => has_changed(target, seen, &computer.frame().await?)?,
        _ => false,
    };
    if stale {
        (action, target, placeholders) = (Action::Screenshot, None, Vec::new());
    }
    // A repeated step that cannot run has failed. Any other decider is told, and may try something else.
    if let Some(cause) = refusal.clone().filter(|_| !is_aimed) {
        log.append(Event::CallError(cause));
    }

    if let Action::Drag { path, .. } = &action
        && let Some(&end) = path.last()
        && let Some(under) = computer.target_at(end).await?
    {
        log.append(Event::Checking(Checking::DragEnd(under)));
    }
    variables.log(Event::Action { step: index, action: action.clone(), target: target.clone() }, &placeholders, log);
    log.commit().await?;
    let mut performed = computer.perform(&action, settle).await;
    if let (Ok(done), Some(cause), true) = (&mut performed, &refusal, is_aimed) {
        done.failure = Some(cause.clone());
    }
    let performed = performed.inspect_err(|error| log.append(broken(index, error)))?;
    let outcome =
        Outcome { step: index, failure: performed.failure.clone(), observation: Some(performed.observation.clone()) };
    let late = if computer.is_frame_late() {
        Some(Late { outcome, place: log.reserve() })
    } else {
        log.append(Event::Outcome(outcome));
        None
    };
    let failure = if stale { Some(STALE_TARGET.to_owned()) } else { refusal.or(performed.failure) };
    // The decider never learns what its placeholders stood for.
    let action = asked.ok().filter(|_| !placeholders.is_empty()).unwrap_or(action);
    let mut observation = performed.observation;
    observation.url = variables.conceal(&observation.url);
    Ok((Step { index, action, target, failure, observation, notices: performed.notices }, late))
}

fn broken(step: u32, error: &Error) -> Event {
    Event::Outcome(Outcome { step, failure: Some(error.to_string()), observation: None })
}

async fn target_of(computer: &mut dyn Computer, action: &Action) -> Result<Option<Target>> {
    match (action, action.point()) {
        (Action::Scripted(scripted), _) => Ok(scripted.target.clone()),
        (_, Some(point)) => computer.target_at(point).await,
        _ if action.uses_keyboard() => computer.focused_target().await,
        _ => Ok(None),
    }
}

fn has_changed(target: &Target, seen: &Frame, now: &Frame) -> Result<bool> {
    let (Some(before), Some(after), true) = (&seen.png, &now.png, seen != now) else { return Ok(false) };
    let (before, after) = (Pixels::from_png(before)?, Pixels::from_png(after)?);
    Ok(!before.rows_within(target.bounds).eq(after.rows_within(target.bounds)))
}
