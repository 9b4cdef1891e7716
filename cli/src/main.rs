//! The `reenact` command: arguments, settings and terminal output around the libraries.

mod agent_family;
mod agent_process;
mod cache;
mod checking;
mod commands;
mod comparison;
mod demo;
mod exit;
mod logs;
mod mcp;
mod output;
mod passwords;
mod recording;
mod sandboxes;
mod serve;
mod settings;
mod signing;
mod suite;
mod terminal;
mod text_file;

use std::{io, process::ExitCode};

use anyhow::{Context, Result};
use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::{commands::Command, exit::Exit};

const TRACE_VARIABLE: &str = "REENACT_TRACE";

/// Record a computer-using agent, replay it offline and diff the result
#[derive(Parser)]
#[command(name = "reenact", version, max_term_width = 100, after_help = commands::AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let exit = run(Arguments::parse().command).unwrap_or_else(|error| {
        terminal::report_error(&error);
        Exit::for_error(&error)
    });
    exit.into()
}

fn run(command: Command) -> Result<Exit> {
    if let Ok(filter) = EnvFilter::try_from_env(TRACE_VARIABLE) {
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).init();
    }
    let runtime = tokio::runtime::Runtime::new().context("cannot start threads")?;
    runtime.block_on(command.run())
}
