//! Someone's own agent as a child process. It shares reenact's terminal, and gets the signals that reenact does.

use std::{
    env,
    ffi::OsString,
    fs::File,
    io,
    os::unix::process::ExitStatusExt,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Signal, getpgrp};
use tokio::{
    process::{Child, Command},
    signal::unix::{SignalKind, signal},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use crate::agent_family::{Family, send};

/// How long an agent that has been asked to end may take over it.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Your own agent")]
pub struct AttachArgs {
    /// Run COMMAND as the agent. Its environment names the browser, in REENACT_CDP_URL, and the models' base URLs
    #[arg(long, requires = "command")]
    pub attach: bool,
    /// The agent's program and its arguments
    #[arg(last = true, requires = "attach", value_name = "COMMAND")]
    command: Vec<OsString>,
    #[arg(skip)]
    is_sidelined: bool,
}

impl AttachArgs {
    /// With its output going to stderr, where it cannot spoil reenact's JSON.
    pub fn sidelined(self, is_sidelined: bool) -> Self {
        Self { is_sidelined, ..self }
    }

    /// Its arguments may hold secrets.
    pub fn program(&self) -> String {
        self.command.first().map(|program| program.to_string_lossy().into()).unwrap_or_default()
    }

    pub async fn run(&self, variables: Vec<(&'static str, String)>, end: CancellationToken) -> io::Result<ExitStatus> {
        let mut family = Family::default();
        let status = self.supervise(variables, end, &mut family).await;
        family.end(GRACE).await;
        status
    }

    async fn supervise(
        &self,
        variables: Vec<(&'static str, String)>,
        end: CancellationToken,
        family: &mut Family,
    ) -> io::Result<ExitStatus> {
        let (mut interrupt, mut terminate, mut hangup) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
        let mut child = self.spawn(variables)?;
        loop {
            let received = tokio::select! {
                status = child.wait() => return status,
                () = end.cancelled() => break,
                _ = interrupt.recv() => Signal::INT,
                _ = terminate.recv() => Signal::TERM,
                _ = hangup.recv() => Signal::HUP,
            };
            family.note(child.id());
            // A terminal sends Ctrl-C to both, and a second one means more to many agents.
            if received != Signal::INT || !is_in_foreground() {
                send(child.id(), received);
            }
        }
        family.note(child.id());
        send(child.id(), Signal::TERM);
        if timeout(GRACE, child.wait()).await.is_err() {
            child.kill().await?;
        }
        child.wait().await
    }

    fn spawn(&self, variables: Vec<(&'static str, String)>) -> io::Result<Child> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).envs(variables).kill_on_drop(true);
        // Both of the agent's addresses are on loopback, where a company's proxy cannot reach.
        let exempt = env::var("no_proxy").or_else(|_| env::var("NO_PROXY")).unwrap_or_default();
        if exempt != "*" {
            let exempt = format!("{exempt},127.0.0.1");
            command.envs(["no_proxy", "NO_PROXY"].map(|name| (name, exempt.trim_start_matches(','))));
        }
        command.stdout(if self.is_sidelined { io::stderr().into() } else { Stdio::inherit() });
        command.spawn().map_err(|error| io::Error::other(format!("cannot start {}: {error}", self.program())))
    }
}

fn is_in_foreground() -> bool {
    File::open("/dev/tty").is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp()))
}

/// As a shell would report it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}
