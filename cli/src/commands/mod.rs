//! One file a command. Each has its `Args`, whose comments are its help, and a `run` function.

pub mod accept;
mod audit;
pub mod check;
mod completions;
mod demo;
mod diff;
pub mod export;
mod fork;
mod import;
mod keygen;
mod list;
mod mcp;
pub mod options;
pub mod record;
mod rename;
mod replay;
mod rm;
mod serve;
pub mod show;
mod verify;
mod view;

use anyhow::Result;

use crate::{exit::Exit, sandboxes, settings::Settings};

pub const AFTER_HELP: &str = "\
RUN is a name, an id or its start, `last`, or the path of a log.

Exit codes:
    0  success, or a verdict of identical or equivalent
    1  a verdict of changed or failed, or an unattended task that did not finish
    2  bad usage or set-up, or no run selected
    3  a damaged or altered log
  130  interrupted

Start with `reenact demo`.";

#[derive(clap::Subcommand)]
pub enum Command {
    Demo(demo::Args),
    Record(Box<record::Args>),
    Replay(replay::Args),
    Check(Box<check::Args>),
    Accept(accept::Args),
    Diff(diff::Args),
    Fork(Box<fork::Args>),
    Serve(Box<serve::Args>),
    View(view::Args),
    Mcp(Box<mcp::Args>),
    List(list::Args),
    Show(show::Args),
    Audit(audit::Args),
    Verify(verify::Args),
    Keygen(keygen::Args),
    Export(export::Args),
    Import(import::Args),
    Rename(rename::Args),
    Rm(rm::Args),
    Completions(completions::Args),
    #[command(hide = true)]
    SandboxWatchdog(sandboxes::WatchdogArgs),
}

impl Command {
    pub async fn run(self) -> Result<Exit> {
        // A shell runs this as it starts, in a folder whose settings may be faulty.
        if let Self::Completions(args) = &self {
            return completions::run(args);
        }
        let settings = &Settings::load()?;
        match self {
            Self::Demo(args) => demo::run(args, settings).await,
            Self::Record(args) => record::run(*args, settings).await,
            Self::Replay(args) => replay::run(args, settings).await,
            Self::Check(args) => check::run(*args, settings).await,
            Self::Accept(args) => accept::run(args, settings).await,
            Self::Diff(args) => diff::run(args, settings),
            Self::Fork(args) => fork::run(*args, settings).await,
            Self::Serve(args) => serve::run(*args, settings).await,
            Self::View(args) => view::run(args, settings).await,
            Self::Mcp(args) => mcp::run(*args, settings).await,
            Self::List(args) => list::run(args, settings),
            Self::Show(args) => show::run(args, settings),
            Self::Audit(args) => audit::run(args, settings),
            Self::Verify(args) => verify::run(args, settings),
            Self::Keygen(args) => keygen::run(args),
            Self::Export(args) => export::run(args, settings),
            Self::Import(args) => import::run(args, settings),
            Self::Rename(args) => rename::run(args, settings),
            Self::SandboxWatchdog(args) => sandboxes::watch(args, settings).await,
            Self::Rm(args) => rm::run(args, settings),
            Self::Completions(args) => completions::run(&args),
        }
    }
}
