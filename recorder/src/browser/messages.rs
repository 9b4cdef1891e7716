//! Sends calls, waits, and hands each of the browser's messages to the part that it concerns.

use std::{collections::HashMap, time::Duration};

use chromiumoxide::Command;
use reenact_store::event::ExchangeId;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::{
    Browser,
    cdp::{self, CallId, Message, Reply, SessionId},
    process::space,
};
use crate::{Error, Result};

/// How long the browser or a page may take over one call.
pub const RESPONSE_BOUND: Duration = Duration::from_secs(30);

/// What to do with a reply.
pub enum Purpose {
    /// Keep it for whoever is waiting.
    Awaited,
    ResponseBody(ExchangeId),
    Starter,
    /// Only whether it has come matters.
    Probe,
}

#[derive(Default)]
pub struct Calls {
    open: HashMap<CallId, (SessionId, Purpose)>,
    replies: HashMap<CallId, Reply>,
    /// Counts the messages that may have changed what there is to do.
    pub news: u64,
}

impl Calls {
    pub fn is_open(&self, call: CallId) -> bool {
        self.open.contains_key(&call)
    }

    pub fn has_starter_pending(&self) -> bool {
        self.open.values().any(|(_, purpose)| matches!(purpose, Purpose::Starter))
    }

    pub fn take(&mut self, call: CallId) -> Option<Reply> {
        self.replies.remove(&call)
    }

    /// The browser never answers for a session that has gone.
    pub fn abandon(&mut self, session: &str) {
        self.open.retain(|_, (owner, _)| owner != session);
    }
}

/// A point in the conversation with the browser. It moves with every call and with all news.
#[derive(Clone, Copy, PartialEq)]
pub struct Mark(CallId, u64);

impl Browser {
    pub(super) fn mark(&self) -> Mark {
        Mark(self.pipe.last_call, self.calls.news)
    }

    /// Sends a call whose reply does not matter.
    pub(super) fn tell<C: Command>(&mut self, session: &str, command: &C) {
        self.pipe.send(session, command);
    }

    pub(super) fn send<C: Command>(&mut self, session: &str, command: &C, purpose: Purpose) -> CallId {
        let call = self.pipe.send(session, command);
        self.calls.open.insert(call, (session.to_owned(), purpose));
        call
    }

    /// The result of a call, or none if it was refused, its target has gone, or a dialog stands in its way.
    pub(super) async fn call<C: Command>(&mut self, session: &str, command: &C) -> Result<Option<Box<RawValue>>> {
        let call = self.send(session, command, Purpose::Awaited);
        self.result_of(call).await
    }

    pub(super) async fn result_of(&mut self, call: CallId) -> Result<Option<Box<RawValue>>> {
        self.result_unless(call, |_| false).await
    }

    pub(super) async fn result_unless(
        &mut self,
        call: CallId,
        is_moot: impl Fn(&Self) -> bool,
    ) -> Result<Option<Box<RawValue>>> {
        if !self.wait_for_page(RESPONSE_BOUND, |browser| !browser.calls.is_open(call) || is_moot(browser)).await? {
            let seconds = RESPONSE_BOUND.as_secs();
            let what = format!("the page has not responded for {seconds} s");
            return Err(self.breakdown(&what, "a script may be in an endless loop"));
        }
        Ok(self.calls.take(call).and_then(Reply::ok))
    }

    /// The result of a call that must succeed.
    pub(super) async fn ask<C: Command, T: DeserializeOwned>(&mut self, session: &str, command: &C) -> Result<T> {
        let call = self.send(session, command, Purpose::Awaited);
        self.wait_until(RESPONSE_BOUND, |browser| !browser.calls.is_open(call)).await?;
        let reply = self.calls.take(call).unwrap_or_else(|| Err("there was no answer".into()));
        reply
            .and_then(|result| cdp::parse(result.get()).map_err(|error| error.to_string()))
            .map_err(|cause| Error::Computer(format!("{} failed: {cause}", command.identifier())))
    }

    /// Handles messages until `done` holds. Returns false if `patience` ran out first.
    pub(super) async fn wait_until(&mut self, patience: Duration, done: impl Fn(&Self) -> bool) -> Result<bool> {
        let (deadline, mut is_late) = (Instant::now() + patience, false);
        loop {
            // Only those that have come by now, as a page in a loop may never stop sending.
            for _ in 0..self.pipe.incoming.len() {
                if let Ok(message) = self.pipe.incoming.try_recv() {
                    self.handle(message)?;
                }
            }
            if done(self) {
                return Ok(true);
            }
            if is_late {
                return Ok(false);
            }
            match timeout_at(deadline, self.receive()).await {
                Ok(Some(message)) => self.handle(message)?,
                Ok(None) => {
                    let words = self.process.as_ref().and_then(|process| process.last_words());
                    let words = words.map(|words| format!(". Its last message was: {words}")).unwrap_or_default();
                    let guess = format!("it crashed or was killed, perhaps for lack of memory{words}");
                    return Err(self.breakdown("the browser exited", &guess));
                }
                Err(_) => return Ok(false),
            }
            is_late = Instant::now() > deadline;
        }
    }

    /// The error for a browser or a page that has broken. `guess` stands in for a cause that is not known.
    pub(super) fn breakdown(&self, what: &str, guess: &str) -> Error {
        let full = self.process.as_ref().and_then(|_| space::shortage(0));
        Error::Computer(format!("{what}; {}", full.as_deref().unwrap_or(guess)))
    }

    /// As `wait_until`, for something that a dialog would put off until it is answered.
    pub(super) async fn wait_for_page(&mut self, patience: Duration, done: impl Fn(&Self) -> bool) -> Result<bool> {
        self.wait_until(patience, |browser| browser.dialog.is_some() || done(browser)).await
    }

    /// Waits for a message after the `seen`th that may have changed what there is to do.
    pub(super) async fn wait_for_news(&mut self, seen: u64, patience: Duration) -> Result<bool> {
        self.wait_for_page(patience, |browser| browser.calls.news > seen).await
    }

    fn handle(&mut self, message: Message) -> Result<()> {
        let Some(Message { id, session_id, method, result, error }) = self.sort_out(message) else { return Ok(()) };
        let payload = result.unwrap_or_default();
        let Some(call) = id else {
            tracing::trace!(method, "event");
            return self.handle_event(&session_id, &method, payload.get()).or_else(|fault| match fault {
                Fault::Fatal(error) => Err(error),
                Fault::Unreadable(error) => {
                    tracing::warn!("cannot read {method}: {error}");
                    Ok(())
                }
            });
        };
        tracing::trace!(id = call, ?error, "reply");
        let reply = error.map_or(Ok(payload), |refusal| Err(refusal.message));
        match self.calls.open.remove(&call) {
            Some((_, Purpose::Awaited)) => drop(self.calls.replies.insert(call, reply)),
            Some((_, Purpose::ResponseBody(exchange))) => {
                self.calls.news += 1;
                self.on_response_body(exchange, reply)?;
            }
            Some((session, Purpose::Starter)) => self.on_starter_added(&session, reply),
            Some((_, Purpose::Probe)) => self.calls.news += 1,
            None => {}
        }
        Ok(())
    }

    fn handle_event(&mut self, session: &str, method: &str, json: &str) -> std::result::Result<(), Fault> {
        use cdp::parse;
        match method {
            "Target.attachedToTarget" => self.on_attached(session, parse(json)?),
            "Target.detachedFromTarget" => self.on_detached(parse(json)?),
            "Inspector.targetCrashed" => self.on_crashed(session)?,
            "Debugger.paused" => self.on_worker_about_to_run(session),
            "Page.frameNavigated" => self.on_frame_navigated(session, parse(json)?),
            "Page.frameDetached" => self.on_frame_detached(parse(json)?),
            "Page.frameRequestedNavigation" => self.on_navigation_requested(parse(json)?),
            "Page.windowOpen" => self.tabs.expect_navigation(),
            "Page.frameScheduledNavigation" => self.on_refresh_scheduled(parse(json)?),
            "Page.navigatedWithinDocument" => self.tabs.navigation_began(),
            "Page.javascriptDialogOpening" => self.on_dialog(session, parse(json)?),
            "Page.fileChooserOpened" => self.on_file_chooser(session, parse(json)?),
            "Browser.downloadWillBegin" => self.on_download_began(parse(json)?),
            "Browser.downloadProgress" => self.on_download_progress(parse(json)?)?,
            "Runtime.executionContextCreated" => self.realms.on_context_created(session, parse(json)?),
            "Runtime.executionContextDestroyed" => self.on_contexts_gone(session, Some(parse(json)?)),
            "Runtime.executionContextsCleared" => self.on_documents_replaced(session),
            "Runtime.bindingCalled" => self.on_report(session, parse(json)?)?,
            "Runtime.consoleAPICalled" => self.on_console(parse(json)?),
            "Runtime.exceptionThrown" => self.on_exception(parse(json)?),
            "Fetch.requestPaused" => self.on_paused(parse(json)?)?,
            "Fetch.authRequired" => self.on_auth_required(parse(json)?),
            "Network.requestWillBeSent" => self.on_load_started(session, parse(json)?),
            "Network.responseReceivedExtraInfo" => self.network.loads.on_raw_headers(parse(json)?),
            "Network.responseReceived" => self.network.loads.on_response(parse(json)?),
            "Network.loadingFinished" | "Network.loadingFailed" => self.on_load_ended(session, parse(json)?),
            _ => return Ok(()),
        }
        self.calls.news += 1;
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Fatal(#[from] Error),
    /// A newer browser may change an event's shape. That event is lost, but not the run.
    #[error(transparent)]
    Unreadable(#[from] serde_json::Error),
}
