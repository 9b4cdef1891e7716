//! A sandbox's run from boot to archive: the person and the agent take turns at one session.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use reenact_recorder::Session;
use reenact_store::{Log, event::RunEnd};
use serde_json::json;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;

use super::{
    chat::{Chat, IDLE_SETTING},
    person::Person,
    sandbox::{Order, Sandbox},
};
use crate::{
    recording::{Agent, Beginning, Recording},
    serve::{App, library::SANDBOX_SETTING, visitors::Caller},
};

const LOG_SIZE_PACE: Duration = Duration::from_secs(1);

/// Dropping it archives the sandbox, so that not even a panic leaves a tab open for ever.
pub struct Worker {
    pub app: Arc<App>,
    pub caller: Caller,
    pub sandbox: Arc<Sandbox>,
    slot: Option<OwnedSemaphorePermit>,
    error: Option<String>,
}

impl Worker {
    pub fn new(app: Arc<App>, caller: Caller, sandbox: Arc<Sandbox>, slot: OwnedSemaphorePermit) -> Self {
        Self { app, caller, sandbox, slot: Some(slot), error: Some("the sandbox ended unexpectedly".into()) }
    }

    pub async fn run(&self, recording: Recording, beginning: impl Beginning, mut agent: Agent) -> Result<()> {
        let (sandbox, shown) = (self.sandbox.clone(), self.sandbox.session());
        let mut start = recording.run_start(&agent.settings);
        (start.id, start.name, start.operator) = (shown.id, shown.name, self.caller.signature());
        start.settings.insert(SANDBOX_SETTING.into(), json!(shown.kind).as_str().unwrap_or_default().into());
        start.settings.insert(IDLE_SETTING.into(), self.app.limits.idle_seconds.to_string());
        let writer = recording.writer(start, &beginning, Arc::new(move |entry| sandbox.hear(entry)))?;

        let interrupts = &self.sandbox.interrupts;
        let worked = match interrupts.cut_short(Box::pin(beginning.open(recording, &writer))).await {
            Some(Ok(mut session)) => {
                self.sandbox.has_booted();
                let worked = tokio::select! {
                    worked = interrupts.cut_short(self.take_turns(&mut session, &mut agent)) => worked,
                    cause = self.log_filled() => Some(Ok(RunEnd::Failed(cause))),
                };
                let closed = session.close().await.map_err(anyhow::Error::from);
                worked.unwrap_or(Ok(RunEnd::Interrupted)).map(|end| (end, closed))
            }
            // A fork that is closed on its way has not reached its parent's page, which is nobody's fault.
            Some(Err(error)) if !interrupts.run().is_cancelled() => Err(error),
            _ => Ok((RunEnd::Interrupted, Ok(()))),
        };
        let (end, outcome) = worked.unwrap_or_else(|error| (RunEnd::Failed(format!("{error:#}")), Ok(())));
        writer.finish(end).await?;
        outcome
    }

    async fn take_turns(&self, session: &mut Session, agent: &mut Agent) -> Result<RunEnd> {
        let idle_limit = Duration::from_secs(self.app.limits.idle_seconds.into());
        let mut person = Person { sandbox: &self.sandbox, idle_limit, handover: None };
        loop {
            session.drive(&mut person, None, &CancellationToken::new()).await?;
            match person.handover.take() {
                Some(Order::Task(task, stop)) => agent.run_task(session, &task, &stop).await?,
                Some(Order::End(end)) => return Ok(end),
                _ => unreachable!("only those orders end a person's turn"),
            };
            self.sandbox.task_ended();
        }
    }

    /// A page can fill the log with nobody acting.
    async fn log_filled(&self) -> String {
        loop {
            tokio::time::sleep(LOG_SIZE_PACE).await;
            if let Err(refusal) = self.app.require_room(&self.caller, &self.app.library.path) {
                return refusal.message;
            }
        }
    }

    pub fn finish(mut self, worked: Result<()>) {
        self.error = worked.err().map(|error| format!("{error:#}"));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let logged = Log::open(&self.app.library.path).and_then(|log| log.entries(&self.sandbox.id));
        // Whoever sees the tab closed can open another.
        self.slot = None;
        self.sandbox.archive(logged.ok().map(|entries| Chat::archived(&entries)), self.error.take());
    }
}
