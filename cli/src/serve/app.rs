//! What all requests share.

use std::{path::Path, sync::Arc};

use anyhow::{Result, anyhow};
use axum::http::StatusCode;
use reenact_recorder::{browser::BrowserOptions, model::ModelSettings};
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    api,
    defaults::Defaults,
    desktops::Desktops,
    entrance::Entrance,
    inspect, jobs,
    library::Library,
    refusal::{Refusal, Reply},
    visitors::{Caller, Visitors},
};
use crate::{commands::options::ExecutableArgs, settings::Settings};

/// The future of a whole session is large.
const WORKER_STACK_BYTES: usize = 16 << 20;

pub(super) struct App {
    pub entrance: Entrance,
    pub settings: Settings,
    /// A fault in these stops `serve`, but `view` needs them only to act on a site.
    pub defaults: Result<Defaults>,
    pub desktops: Desktops,
    pub limits: api::Limits,
    pub max_log_megabytes: u32,
    pub takes_visitors: bool,
    pub visitors: Visitors,
    pub library: Library,
    pub inspection: inspect::Memory,
    pub sandbox_slots: Arc<Semaphore>,
    pub stream_slots: Arc<Semaphore>,
    pub job_slots: jobs::Slots,
    pub workers: TaskTracker,
    /// Cancelled when no more work is taken,
    pub closing: CancellationToken,
    /// and this when all work has ended.
    pub closed: CancellationToken,
}

impl App {
    pub fn defaults(&self) -> Result<&Defaults> {
        self.defaults.as_ref().map_err(|error| anyhow!("{error:#}. Mend that, and start the server again"))
    }

    /// At least one, or else why there is none.
    pub fn models(&self) -> Result<&[ModelSettings], String> {
        let defaults = self.defaults().map_err(|error| error.to_string())?;
        defaults.why_no_model.clone().map_or(Ok(&defaults.models), Err)
    }

    /// For a replay or an offline fork.
    pub fn offline_browser(&self) -> Result<BrowserOptions> {
        let executable = match &self.defaults {
            Ok(defaults) => &defaults.args.executable,
            Err(_) => &ExecutableArgs::default(),
        };
        executable.resolve(&self.settings, false)
    }

    /// The limit is for all visitors together, as anyone can come back as a new one.
    pub fn require_room(&self, caller: &Caller, log: &Path) -> Reply<()> {
        let (bytes, limit) = (log.metadata().map_or(0, |file| file.len()), self.max_log_megabytes);
        if caller.is_operator || bytes < u64::from(limit) * 1_000_000 {
            return Ok(());
        }
        Err(Refusal::over_limit(format!(
            "The server's log is full, at {limit} MB. Delete archives, or ask the operator to raise --max-log-size."
        )))
    }

    /// Gives `work` a thread of its own, as it decodes frames and waits for the log between its awaits.
    pub fn spawn_worker(&self, work: impl AsyncFnOnce() + Send + 'static) -> Reply<()> {
        let (runtime, tracked) = (tokio::runtime::Handle::current(), self.workers.token());
        if self.closing.is_cancelled() {
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "The server is stopping."));
        }
        std::thread::Builder::new().stack_size(WORKER_STACK_BYTES).spawn(move || {
            runtime.block_on(work());
            drop(tracked);
        })?;
        Ok(())
    }

    pub fn sandbox_kinds(&self, caller: &Caller) -> Vec<api::SandboxKind> {
        if caller.is_operator || self.takes_visitors {
            [api::SandboxKind::Browser].into_iter().chain(self.desktops.kinds(caller)).collect()
        } else {
            Vec::new()
        }
    }
}
