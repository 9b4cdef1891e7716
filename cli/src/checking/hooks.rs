//! The set-up and tear-down commands of `reenact.toml`.

use std::{io, process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;
use url::Url;

const BOUND: Duration = Duration::from_secs(600);

#[derive(Clone, Default)]
pub struct Hooks {
    pub setup: Option<String>,
    pub teardown: Option<String>,
    /// Absent for the suite's.
    pub flow: Option<String>,
    pub origin: Option<Url>,
}

impl Hooks {
    /// The tear-down runs whatever became of the set-up and of `work`.
    pub async fn around<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let worked = match self.run("set-up", self.setup.as_deref()).await {
            Ok(()) => work.await,
            Err(error) => Err(error),
        };
        let torn_down = self.run("tear-down", self.teardown.as_deref()).await;
        worked.and_then(|output| torn_down.map(|()| output))
    }

    /// Names come from logs, so they reach the command only as variables.
    async fn run(&self, what: &str, command: Option<&str>) -> Result<()> {
        let Some(command) = command else { return Ok(()) };
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(command).stdin(Stdio::null()).stdout(io::stderr()).kill_on_drop(true);
        shell.envs(self.flow.iter().map(|flow| ("REENACT_FLOW", flow)));
        shell.envs(self.origin.iter().map(|url| ("REENACT_ORIGIN", url.origin().ascii_serialization())));
        let name = format!("the {what} command `{command}`");
        let status = tokio::time::timeout(BOUND, shell.status()).await;
        let status = status
            .with_context(|| format!("{name} took over {} s", BOUND.as_secs()))?
            .with_context(|| format!("cannot run {name}"))?;
        ensure!(status.success(), "{name} failed with {status}");
        Ok(())
    }
}
