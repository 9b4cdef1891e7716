//! Someone else's agent in the place of a decider, speaking DevTools to what it takes for a browser.
//!
//! The agent is heard between steps, while the page runs. Its input becomes ordinary actions (`gestures`). Its scripts
//! and other commands are logged as inputs (`serve`, `commands`, `references`), and one that has an effect is followed by
//! a step (`effects`). `docs/attach.md` describes it all from outside.

mod commands;
mod downloads;
mod effects;
mod endpoint;
mod gestures;
mod interception;
mod lockstep;
mod methods;
mod references;
mod relay;
mod serve;
mod windows;

use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::{Duration, Instant},
};

pub use endpoint::Endpoint;
pub use methods::is_setting;
use reenact_store::{
    Blob,
    event::{Action, Command, Input, Observation},
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::{
    methods::{Treatment, treatment},
    relay::{Caller, Pending},
    serve::Pacing,
};
use super::{
    Browser,
    cdp::{CallId, SessionId},
    feed::FRAME_MS,
    messages::RESPONSE_BOUND,
};
use crate::{Result, Step, Survey};

const IDLE_SLICE: Duration = Duration::from_millis(500);
/// A script that has waited this long is no longer given every frame.
const BRIEF_WAIT: Duration = Duration::from_millis(500);
const SLOW_FRAME: Duration = Duration::from_millis(100);
/// How long a replay waits for input to grow into the recorded action. Only a departure takes that long.
const GESTURE_PATIENCE: Duration = Duration::from_secs(3);

/// What the recording has next, for an agent that runs again.
#[derive(Clone, Copy)]
pub struct Rehearsal<'a> {
    /// Those before the next action. They have been handed over once the agent has come to that, or has left.
    pub inputs: &'a [Input],
    pub is_next: &'a (dyn Fn(&Action) -> bool + Sync),
    /// Puts the log's stand-ins for the agent's secrets in the parameters of a method, as the recorded site expects.
    pub disguise: &'a (dyn Fn(&str, &mut Value) + Sync),
    /// Is told of each command that a recording would log.
    pub on_command: &'a (dyn Fn(&Command) + Sync),
}

#[derive(Default)]
pub(super) struct Agent {
    traffic: Option<mpsc::UnboundedReceiver<endpoint::Traffic>>,
    /// Whether it has said anything since it was last listened to.
    pub has_news: bool,
    has_left: bool,
    was_seen_off: bool,
    relay: relay::Relay,
    queue: VecDeque<relay::Request>,
    gestures: gestures::Gestures,
    /// The session that the gestures came on, and when the last of them did.
    gesturing: Option<(SessionId, Instant)>,
    steps_due: VecDeque<Action>,
    answered_by_step: Vec<Caller>,
    /// Who gets the answer to the next navigation.
    navigator: Option<Caller>,
    /// The command whose step is next. No time may pass in between, as it may have begun a navigation.
    pub just_ran: Option<u32>,
    /// The session that wants to carry out drags itself. The run's own mouse does, so its drag events become moves.
    drag_listener: Option<SessionId>,
    commands: u32,
    results: references::Results,
    /// The sessions that repeat a log's commands, by tab.
    stand_ins: HashMap<Option<u32>, SessionId>,
    downloads: downloads::Downloads,
    pub interception: interception::Interception,
    /// What has been named as beyond a replay.
    named: HashSet<String>,
}

impl Agent {
    /// Whether a script awaits a promise.
    pub fn is_waiting(&self) -> bool {
        self.relay.pending.values().any(|pending| pending.command.is_some())
    }

    pub fn on_navigation(&mut self, call: CallId, session: SessionId) {
        if let Some(caller) = self.navigator.take() {
            self.relay.pending.insert(call, Pending { caller: Some(caller), command: None, session });
        }
    }
}

impl Browser {
    /// Serves the agent until it acts. Once it has left, a last screenshot shows what has changed since `last`.
    pub(super) async fn attend_to(
        &mut self,
        endpoint: &Endpoint,
        last: &Step,
        rehearsal: Option<Rehearsal<'_>>,
    ) -> Result<Option<Action>> {
        let agent = &mut self.agent;
        agent.traffic = agent.traffic.take().or_else(|| endpoint.take_traffic());
        (agent.just_ran, self.devices.inserts_text, self.tabs.expects_no_document) = (None, false, false);
        if agent.steps_due.is_empty() {
            for caller in agent.answered_by_step.drain(..).chain(agent.navigator.take()) {
                agent.relay.answer(&caller, last.failure.clone().map_or(Ok(json!({})), Err));
            }
        }
        if let (Some(session), Action::Move { .. }) = (&agent.drag_listener, &last.action) {
            let drag = json!({ "data": { "items": [], "dragOperationsMask": 1 } });
            agent.relay.emit(session, "Input.dragIntercepted", &drag);
        }
        let mut pacing = rehearsal.map(|rehearsal| self.lockstep(rehearsal)).transpose()?;
        match pacing {
            Some(_) => self.moment.step = last.index + 1,
            None => self.run_in_real_time(Duration::ZERO).await?,
        }
        let action = self.next_action(&mut pacing, rehearsal).await?;
        if let Some((lockstep, rehearsal)) = pacing.as_mut().zip(rehearsal)
            && action.as_ref().is_none_or(rehearsal.is_next)
        {
            self.step_to_end(lockstep).await?;
        }
        self.agent.has_news = false;
        if action.is_none() && rehearsal.is_none() && !self.agent.was_seen_off {
            self.agent.was_seen_off = true;
            return Ok(self.has_changed_since(&last.observation).await?.then_some(Action::Screenshot));
        }
        Ok(action)
    }

    async fn has_changed_since(&mut self, seen: &Observation) -> Result<bool> {
        let Survey { url, text, controls, .. } = self.read_apart(&[]).await?;
        let reads_alike = url == seen.url && Blob::new(text) == seen.text && Blob::new(controls) == seen.controls;
        Ok(self.top_realm().is_some() && (!reads_alike || self.capture(None).await? != seen.frame))
    }

    async fn next_action(
        &mut self,
        pacing: Pacing<'_, '_>,
        rehearsal: Option<Rehearsal<'_>>,
    ) -> Result<Option<Action>> {
        let mut served_at = Instant::now();
        loop {
            if let Some(lockstep) = pacing {
                self.step_ahead(lockstep).await?;
            }
            while let Some(traffic) = self.agent.traffic.as_mut().and_then(|traffic| traffic.try_recv().ok()) {
                self.on_traffic(traffic);
            }
            self.agent.has_news = false;
            if let Some(action) = self.agent.steps_due.pop_front() {
                return Ok(Some(action));
            }
            let mut pause = IDLE_SLICE;
            if let Some(left) = self.gather_gestures(rehearsal) {
                let behind = self.agent.gesturing.as_ref().and_then(|(session, _)| self.tab_behind(session));
                match behind {
                    Some(number) => return self.show_tab(number, pacing).await.map(Some),
                    None if left.is_zero() => return Ok(self.agent.gestures.take()),
                    None => pause = left,
                }
            } else if self.agent.queue.is_empty() && self.agent.has_left {
                return Ok(None);
            } else if pacing.is_none() && self.is_between_documents() && served_at.elapsed() < RESPONSE_BOUND {
                pause = Duration::from_millis(FRAME_MS);
            } else if let Some(request) = self.agent.queue.pop_front() {
                if let Some(action) = self.serve(request, pacing).await? {
                    return Ok(Some(action));
                }
                served_at = Instant::now();
                continue;
            }
            self.let_page_run(pause, served_at.elapsed(), pacing).await?;
        }
    }

    /// A command could then not be given a place that a replay would find again.
    fn is_between_documents(&self) -> bool {
        self.dialog.is_none() && (self.is_active_tab_navigating() || self.realms.all.iter().any(|realm| !realm.started))
    }

    /// Takes in the input that has come. If there is any, returns how much longer its first action may grow.
    fn gather_gestures(&mut self, rehearsal: Option<Rehearsal<'_>>) -> Option<Duration> {
        loop {
            let agent = &self.agent;
            let first = agent.gestures.peek();
            let patience = match (&first, rehearsal) {
                (Some(action), Some(rehearsal)) if (rehearsal.is_next)(action) => return Some(Duration::ZERO),
                (_, Some(_)) => GESTURE_PATIENCE,
                (_, None) => agent.gestures.patience(!agent.queue.is_empty()),
            };
            // What a library does in the background must not cut a click or a word in two.
            let reach = if first.is_none() || patience.is_zero() { 1 } else { usize::MAX };
            let begun = agent.gesturing.as_ref().filter(|_| first.is_some());
            let next = agent.queue.iter().take(reach).position(|request| {
                let goes_on_dragging =
                    request.method == "Input.dispatchDragEvent" && !self.devices.held_buttons.is_empty();
                (goes_on_dragging || treatment(&request.method) == Treatment::Gesture)
                    && self.tab_of(&request.caller.session).is_some()
                    && begun.is_none_or(|(session, _)| *session == request.caller.session)
            });
            let left = begun
                .map(|(_, at)| if agent.has_left { Duration::ZERO } else { patience.saturating_sub(at.elapsed()) });
            let Some(request) = next.and_then(|index| self.agent.queue.remove(index)) else { return left };
            let added = self.agent.gestures.add(&request.parameters());
            self.agent.relay.answer(&request.caller, added.map(|()| json!({})));
            self.agent.gesturing = Some((request.caller.session, Instant::now()));
        }
    }

    /// Returns early when the agent speaks. A script that waits may be waiting for a frame.
    async fn let_page_run(&mut self, mut pause: Duration, waited: Duration, pacing: Pacing<'_, '_>) -> Result<()> {
        let frame = if waited < BRIEF_WAIT { Duration::from_millis(FRAME_MS) } else { SLOW_FRAME };
        if self.agent.is_waiting() {
            pause = pause.min(frame);
        }
        let Some(lockstep) = pacing else {
            self.run_in_real_time(pause).await?;
            return if self.agent.is_waiting() { self.keep_up(frame).await } else { Ok(()) };
        };
        if !self.wait_until(pause, |browser| browser.agent.has_news).await? && self.agent.is_waiting() {
            self.draw(false).await?;
            if waited > BRIEF_WAIT {
                lockstep.skip();
            }
        }
        Ok(())
    }
}
