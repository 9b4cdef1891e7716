//! What Ctrl-C and a request to terminate mean at each moment.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::exit::Exit;

/// How long the step under way has to finish once the run is ending.
const GRACE: Duration = Duration::from_secs(2);
/// An MCP client kills its server 2 s after it has asked it to end, and the run must be sealed by then.
const SERVER_GRACE: Duration = Duration::from_millis(300);

#[derive(Clone, Default)]
pub struct Interrupts {
    run: CancellationToken,
    grace: Option<Duration>,
    attended_task: Arc<Mutex<Option<CancellationToken>>>,
}

impl Interrupts {
    /// Takes over the signals. Call it once, before any prompt is opened.
    pub fn listen() -> Result<Self> {
        let watch = |kind| signal(kind).context("cannot listen for signals");
        let mut ctrl_c = watch(SignalKind::interrupt())?;
        let (mut terminate, mut hangup) = (watch(SignalKind::terminate())?, watch(SignalKind::hangup())?);
        let interrupts = Self::default();
        let this = interrupts.clone();
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    _ = ctrl_c.recv() => {
                        // Ends the line on which the terminal echoed `^C`.
                        super::note(super::Line::default());
                        this.press_ctrl_c();
                    }
                    _ = terminate.recv() => this.run.cancel(),
                    _ = hangup.recv() => this.run.cancel(),
                }
            }
        });
        Ok(interrupts)
    }

    /// For one of a server's runs, which also ends when `outer` is cancelled.
    pub fn within(outer: &CancellationToken) -> Self {
        Self { run: outer.child_token(), grace: Some(SERVER_GRACE), ..Self::default() }
    }

    /// Stops an attended task, or else ends the run, or else leaves at once: the log and the browser survive a kill.
    pub fn press_ctrl_c(&self) {
        match self.attended_task.lock().expect("no holder panics").take() {
            Some(task) if !task.is_cancelled() => task.cancel(),
            _ if !self.run.is_cancelled() => self.run.cancel(),
            _ => std::process::exit(Exit::Interrupted.code().into()),
        }
    }

    /// Cancelled when the whole run must end.
    pub fn run(&self) -> &CancellationToken {
        &self.run
    }

    /// Cancelled when a new task must stop. If it is attended, Ctrl-C stops only the task, until it is cancelled.
    pub fn task(&self, attended: bool) -> CancellationToken {
        let task = self.run.child_token();
        *self.attended_task.lock().expect("no holder panics") = attended.then(|| task.clone());
        task
    }

    /// Gives up on `work` if it is still going a moment after the run was told to end.
    pub async fn cut_short<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            output = work => Some(output),
            () = async { self.run.cancelled().await; tokio::time::sleep(self.grace.unwrap_or(GRACE)).await } => None,
        }
    }
}
