//! Hands one input to the page and logs it. A recording and a replay go through the same code here.

use std::time::Duration;

use reenact_store::event::{Event, Input};

use super::{Browser, page::Operation, screen::Drawing};
use crate::Result;

/// The name under which `Reached` counts tabs, dialogs, downloads and loads that need no network.
pub const WHOLE_BROWSER: &str = "browser";
pub const FRAME_MS: u64 = 16;
/// A page that has asked for something else is unlikely to ask for what it did in the recording as well.
const PATIENCE_AFTER_A_MISS: Duration = Duration::from_secs(1);

impl Browser {
    /// Returns false if the page was not ready for the input within `patience`.
    pub(super) async fn feed(&mut self, input: Input, patience: Duration) -> Result<bool> {
        tracing::debug!(now = self.moment.now, "feeding {:.200}", format!("{input:?}"));
        match input {
            Input::DateJump { .. } => {}
            Input::Tick { render: true, .. } => self.pace.drawing = Drawing::Drawn,
            _ => self.pace.drawing = Drawing::Due,
        }
        if let Some(exchange) = input.exchange() {
            let is_asked_for = self.await_request(exchange, patience).await?;
            self.deliver(exchange, input).await?;
            return Ok(is_asked_for);
        }
        if !self.await_receiver(&input, patience).await? {
            return Ok(false);
        }
        self.log.append(Event::Input(input.clone()));
        let patience = patience.as_millis();
        let (realm, operation) = match input {
            Input::Tick { by_ms, render } => {
                return self.advance(by_ms, render).await.map(|()| true);
            }
            Input::DateJump { by_ms } => {
                self.moment.date_offset = self.moment.date_offset.saturating_add_unsigned(by_ms);
                self.refresh_starters();
                return self.operate_everywhere(&Operation::Settle).await.map(|()| true);
            }
            Input::HoldTimeouts { delays_ms: delays, intervals } => {
                return self.operate_everywhere(&Operation::HoldTimeouts { delays, intervals }).await.map(|()| true);
            }
            Input::Files { files } => return self.choose_files(&files).await.map(|()| true),
            Input::Command(command) => return Box::pin(self.repeat_command(&command)).await.map(|()| true),
            Input::Approach(action) => return Box::pin(self.act(&action)).await.map(|_| true),
            Input::RealmStarted { realm } => {
                self.realms.start(&realm);
                (realm, Operation::Settle)
            }
            Input::Release { realm, source, count } => (realm, Operation::Release { source, count, patience }),
            Input::Reached { realm, milestones } if realm == WHOLE_BROWSER => {
                self.pace.logged_milestones = milestones;
                return self.settle_documents().await.map(|()| true);
            }
            Input::Reached { realm, milestones } => (realm, Operation::Reach { milestones, patience }),
            Input::Response { .. }
            | Input::StreamStart { .. }
            | Input::Chunk { .. }
            | Input::StreamEnd { .. }
            | Input::Failure { .. }
            | Input::Socket { .. } => unreachable!("it belongs to an exchange"),
        };
        let Some(id) = self.realms.named(&realm).map(|realm| realm.id.clone()) else { return Ok(true) };
        if let Operation::Reach { milestones, .. } = operation {
            self.update_realm(&id, |realm| realm.logged_milestones = milestones);
        }
        self.operate(&id, &operation).await
    }

    async fn advance(&mut self, by_ms: u32, render: bool) -> Result<()> {
        self.moment.now += u64::from(by_ms);
        self.refresh_starters();
        self.operate_everywhere(&Operation::Tick).await?;
        if render { self.draw(false).await } else { Ok(()) }
    }

    /// A frame's worth of time within an action. It follows from the action, so it is not logged.
    pub(super) async fn pass_frame(&mut self) -> Result<()> {
        self.advance(FRAME_MS as u32, self.is_drawable()).await
    }

    /// Waits for what an input is addressed to.
    async fn await_receiver(&mut self, input: &Input, patience: Duration) -> Result<bool> {
        match input {
            Input::RealmStarted { realm } => {
                self.wait_for_page(patience, |browser| browser.realms.has_seen(realm)).await
            }
            Input::Reached { realm, milestones } if realm == WHOLE_BROWSER => {
                self.wait_until(patience, |browser| browser.pace.milestones >= *milestones).await
            }
            Input::Files { .. } => self.wait_for_page(patience, |browser| browser.files.chooser.is_some()).await,
            _ => Ok(true),
        }
    }

    /// Waits until the page has made the request that the recording made as `exchange`.
    pub(super) async fn await_request(&mut self, exchange: u32, patience: Duration) -> Result<bool> {
        let mut deadline = tokio::time::Instant::now() + patience;
        while !self.network.is_logged(exchange) {
            let seen = self.calls.news;
            self.admit_requests(false)?;
            if self.network.has_unanswerable() {
                deadline = deadline.min(tokio::time::Instant::now() + PATIENCE_AFTER_A_MISS);
            }
            let remaining = deadline.saturating_duration_since(tokio::time::Instant::now());
            if !self.network.is_logged(exchange)
                && (self.dialog.is_some() || !self.wait_for_news(seen, remaining).await?)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
