//! The loop itself.

use std::time::Duration;

use reenact_store::{
    Frame, Pixels, RunWriter,
    event::{Action, Event, Outcome, Rect, Target, TaskEnd},
};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{Computer, Decider, Decision, Error, Inspector, Result, Settle, Step, Turn};

/// How long a page stands still for a decider. Past this, its heartbeats and sessions would start to expire.
const HOLD_STILL: Duration = Duration::from_secs(10);
/// Idle time passes in slices of this length, which is also the longest that a decision waits for one to end.
const IDLE_SLICE: Duration = Duration::from_millis(100);
const STALE_TARGET: &str = "not performed, because the page changed at that place after the last screenshot";

/// A computer with an open page, and the run that logs it.
pub struct Session {
    computer: Box<dyn Computer>,
    log: RunWriter,
    last: Step,
}

impl Session {
    /// Opens `url` as step 0.
    pub async fn open(mut computer: Box<dyn Computer>, log: RunWriter, url: &str, settle: &Settle) -> Result<Self> {
        let action = Action::Goto { url: url.to_owned() };
        match take_step(computer.as_mut(), &log, 0, action, settle, None).await {
            Ok(last) => Ok(Self { computer, log, last }),
            Err(error) => {
                // The first error is the cause; closing a broken computer can only repeat it.
                let _ = computer.close().await;
                Err(error)
            }
        }
    }

    pub fn last(&self) -> &Step {
        &self.last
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
            let turn = Turn { last: &self.last, inspector: Inspector(&computer), log: &self.log };
            let deciding = stop.run_until_cancelled(decider.decide(turn));
            let (decision, page_ran) =
                idle_during(&computer, if acts_on_frames { HOLD_STILL } else { IDLE_SLICE }, deciding).await?;
            let (action, settle) = match decision.transpose()? {
                Some(Decision::End(end)) => return Ok(end),
                Some(Decision::Act(action, settle)) if !stop.is_cancelled() => (action, settle),
                _ => return Ok(TaskEnd::Stopped),
            };
            if max_steps.is_some_and(|max| self.last.index - first >= max) {
                return Ok(TaskEnd::StepLimit);
            }
            let seen = (acts_on_frames && page_ran).then_some(&self.last.observation.frame);
            self.last =
                take_step(self.computer.as_mut(), &self.log, self.last.index + 1, action, &settle, seen).await?;
        }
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
    index: u32,
    mut action: Action,
    settle: &Settle,
    seen: Option<&Frame>,
) -> Result<Step> {
    computer.prepare(index, settle).await?;
    let mut target = match action.point() {
        Some(point) => computer.target_at(point).await?,
        None if action.uses_keyboard() => computer.focused_target().await?,
        None => None,
    };
    let stale = match (seen, &target) {
        (Some(seen), Some(target)) => has_changed(target, seen, &computer.frame().await?)?,
        _ => false,
    };
    if stale {
        (action, target) = (Action::Screenshot, None);
    }

    log.append(Event::Action { step: index, action: action.clone(), target: target.clone() });
    log.commit().await?;
    let performed = computer.perform(&action, settle).await;
    log.append(Event::Outcome(match &performed {
        Ok(done) => Outcome { step: index, failure: done.failure.clone(), observation: Some(done.observation.clone()) },
        Err(error) => Outcome { step: index, failure: Some(error.to_string()), observation: None },
    }));
    let performed = performed?;
    let failure = if stale { Some(STALE_TARGET.to_owned()) } else { performed.failure };
    Ok(Step { index, action, target, failure, observation: performed.observation, notices: performed.notices })
}

fn has_changed(target: &Target, seen: &Frame, now: &Frame) -> Result<bool> {
    let (Some(before), Some(after), true) = (&seen.png, &now.png, seen != now) else { return Ok(false) };
    let (before, after) = (Pixels::from_png(before)?, Pixels::from_png(after)?);
    Ok(!rows_within(&before, target.bounds).eq(rows_within(&after, target.bounds)))
}

fn rows_within(pixels: &Pixels, area: Rect) -> impl Iterator<Item = &[u8]> {
    let clamp = |start: i32, length: u32, limit: u32| {
        let within = |value: i64| value.clamp(0, i64::from(limit)) as usize;
        within(start.into())..within(i64::from(start) + i64::from(length))
    };
    let (columns, rows) = (clamp(area.x, area.width, pixels.width), clamp(area.y, area.height, pixels.height));
    let all = pixels.rgb.chunks_exact(pixels.width as usize * 3);
    all.take(rows.end).skip(rows.start).map(move |row| &row[columns.start * 3..columns.end * 3])
}
