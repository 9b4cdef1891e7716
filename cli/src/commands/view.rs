use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::Stdio,
};

use anyhow::{Result, ensure};
use tokio::process::Command;
use url::Url;

use super::{
    options::has_display,
    serve::{DEFAULT_HOST, DEFAULT_PORT, listen},
};
use crate::{
    exit::Exit,
    logs::{Found, LogArgs, Logs, log_at},
    serve::{Options, Server},
    settings::Settings,
    terminal::{self, Line, Tone, interrupts::Interrupts},
};

/// Inspect runs in the browser: a timeline of each, and comparisons
///
/// Only reads the log, until you fork or accept there. Touches a live site only if you ask for that there.
#[derive(clap::Args)]
pub struct Args {
    /// The run to open [default: the list of runs]
    #[arg(value_name = "RUN")]
    run: Option<String>,
    /// The port to listen on, on loopback [default: 3000, or any if that is taken]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    log: LogArgs,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let interrupts = Interrupts::listen()?;
    let (log, id) = subject(&args, settings)?;
    let listener = match listen(DEFAULT_HOST, args.port.unwrap_or(DEFAULT_PORT)).await {
        Err(_) if args.port.is_none() => listen(DEFAULT_HOST, 0).await?,
        listener => listener?,
    };
    let (defaults, guards) = Default::default();
    let server = Server::new(listener, Options { log, defaults, guards, takes_visitors: false }, settings).await?;
    let mut link = server.operator_link("/runs")?;
    link.path_segments_mut().expect("it is an http URL").extend(id);

    terminal::print(Line::plain("Open ").and(Tone::Strong, link.as_str()))?;
    terminal::note(Line::of(Tone::Faint, "Ctrl-C stops the viewer."));
    if !args.no_open && has_display() && io::stdout().is_terminal() {
        open_in_browser(&link);
    }
    server.run(interrupts.run()).await.map(|_| Exit::Success)
}

/// The log to serve, and the run to open in it.
fn subject(args: &Args, settings: &Settings) -> Result<(PathBuf, Option<String>)> {
    let mut logs = Logs::new(&args.log, settings)?;
    let Some(wanted) = &args.run else { return Ok((logs.log()?.path().into(), None)) };
    if let Some(log) = log_at(wanted)? {
        return Ok((log.path().into(), logs.one(wanted).ok().map(|found| found.summary.id)));
    }
    let Found { log, summary } = logs.one(wanted)?;
    let own = logs.log()?;
    // A replay or a check is shown with the log that holds its recording.
    let is_at_home = log.path() == own.path() || own.find(summary.parent.as_deref().unwrap_or_default())?.is_some();
    ensure!(is_at_home, "the recording of {} is not in {}. Name its log with --log", summary.id, own.path().display());
    Ok((own.path().into(), Some(summary.id)))
}

/// The link has been printed, in case this fails.
fn open_in_browser(link: &Url) {
    let mut opener = Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    // In a group of its own, the browser outlives Ctrl-C.
    let _ = opener
        .arg(link.as_str())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn();
}
