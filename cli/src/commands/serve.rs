use std::io::ErrorKind;

use anyhow::{Context, Result, anyhow};
use tokio::net::TcpListener;

use crate::{
    exit::Exit,
    logs::LogArgs,
    serve::{DefaultArgs, GuardArgs, Options, Server},
    settings::{Settings, values},
    terminal::{self, Line, Tone, interrupts::Interrupts},
};

pub const DEFAULT_HOST: &str = "127.0.0.1";
pub const DEFAULT_PORT: u16 = 3000;

/// Start the web app: chat with agents in live sandboxes, drive them by hand, and inspect runs
///
/// Sandboxes act on live sites. Without a key they can still be driven by hand. The options of `record` are the
/// defaults for new chats. Files, secrets and credentials go only to those of the operator, who opens the printed link.
#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on [default: HOST, or else 127.0.0.1]
    #[arg(long)]
    host: Option<String>,
    /// The port to listen on. 0 takes any free one [default: PORT, or else 3000]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    log: LogArgs,
    #[command(flatten)]
    defaults: DefaultArgs,
    #[command(flatten, next_help_heading = "Visitors")]
    guards: GuardArgs,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let interrupts = Interrupts::listen()?;
    let host = args.host.map_or_else(|| settings.variable("HOST"), |host| Ok(Some(host)))?;
    let port = match (args.port, settings.variable("PORT")?) {
        (None, Some(port)) => port.parse().ok().with_context(|| format!("PORT is `{port}`, which is not a port"))?,
        (port, _) => port.unwrap_or(DEFAULT_PORT),
    };
    let log = match settings.variable("APP_DB_PATH")? {
        Some(path) if !args.log.is_given() => values::path(&path),
        _ => args.log.path(settings)?,
    };
    let listener = listen(host.as_deref().unwrap_or(DEFAULT_HOST), port).await?;
    let options = Options { log: log.clone(), defaults: args.defaults, guards: args.guards, takes_visitors: true };
    let server = Server::new(listener, options, settings).await?;
    if let Some(Err(error)) = interrupts.cut_short(server.reattach()).await {
        terminal::report_error(&error);
    }

    terminal::note(match server.model() {
        Ok(model) => Line::plain(format!("Chats are driven by {model}.")),
        Err(why) => Line::of(Tone::Doubtful, format!("Sandboxes can only be driven by hand, as {why}.")),
    });
    if server.is_beyond_loopback() {
        let warning = "There is no login: anyone who reaches this server can open sandboxes and use its model keys.";
        terminal::note(Line::of(Tone::Doubtful, warning));
    }
    terminal::note(Line::of(Tone::Faint, format!("Runs go to {}. Ctrl-C stops the server.", log.display())));
    terminal::print(Line::plain(format!("Listening on {}", server.origin())))?;
    terminal::print(Line::plain("Open it as the operator: ").and(Tone::Strong, server.operator_link("/")?.as_str()))?;
    if let count @ 1.. = server.run(interrupts.run()).await? {
        let warning = format!(
            "Tensorlake sandboxes left running: {count}. Start again and close their tabs, or terminate them in its console."
        );
        terminal::note(Line::of(Tone::Doubtful, warning));
    }
    Ok(Exit::Success)
}

pub async fn listen(host: &str, port: u16) -> Result<TcpListener> {
    TcpListener::bind((host.trim_matches(['[', ']']), port)).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("port {port} is taken. Stop the program that has it, or choose another with --port")
        }
        _ => anyhow!("cannot listen on {host}, port {port}: {error}. Check --host and --port, or HOST and PORT"),
    })
}
