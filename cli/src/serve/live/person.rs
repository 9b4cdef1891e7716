//! The person at the web app, as a decider and as the one who answers safety checks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use reenact_recorder::{Decider, Decision, Result, Settle, Turn, model::Consent};
use reenact_store::event::{Answerer, RunEnd, TaskEnd};
use tokio::time::{timeout, timeout_at};

use super::sandbox::{Order, Sandbox};

/// How often a page that moves by itself is captured, while someone watches and while nobody does.
const WATCHED_PACE: Duration = Duration::from_millis(200);
const UNWATCHED_PACE: Duration = Duration::from_secs(5);

/// Performs the person's input, until there is an order for someone else.
pub struct Person<'a> {
    pub sandbox: &'a Sandbox,
    pub idle_limit: Duration,
    /// The order that ended the person's turn.
    pub handover: Option<Order>,
}

#[async_trait]
impl Decider for Person<'_> {
    async fn decide(&mut self, turn: Turn<'_, '_>) -> Result<Decision> {
        let (began, mut looked) = (Instant::now(), Instant::now());
        loop {
            let due = match self.sandbox.next_order() {
                Order::Act(action) => return Ok(Decision::Act(action, Settle::Quiet)),
                Order::Wait(due) => due,
                other => {
                    self.handover = Some(other);
                    return Ok(Decision::End(TaskEnd::Done));
                }
            };
            if began.elapsed() > self.idle_limit {
                self.sandbox.end(RunEnd::Finished);
            }
            let pace = if self.sandbox.screen.receiver_count() > 0 { WATCHED_PACE } else { UNWATCHED_PACE };
            if due.is_none() && looked.elapsed() >= pace {
                turn.inspector.new_frame().await?.into_iter().for_each(|frame| self.sandbox.show(frame));
                looked = Instant::now();
            }
            let until = due.unwrap_or_else(|| Instant::now() + WATCHED_PACE);
            let _ = timeout_at(until.into(), self.sandbox.orders_changed()).await;
        }
    }
}

/// Puts safety checks in the chat.
#[derive(Clone)]
pub struct ChatConsent {
    pub sandbox: Arc<Sandbox>,
    pub idle_limit: Duration,
    /// `--yes`
    pub approves_all: bool,
}

#[async_trait]
impl Consent for ChatConsent {
    async fn ask(&mut self, code: &str, message: &str) -> (bool, Answerer) {
        if self.approves_all {
            return (true, Answerer::Flag);
        }
        match timeout(self.idle_limit, self.sandbox.ask(code, message)).await {
            Ok(Ok(approved)) => (approved, Answerer::Person),
            _ => (false, Answerer::Nobody),
        }
    }
}
