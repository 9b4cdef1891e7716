use anyhow::{Context, Result, ensure};
use reenact_recorder::{address, browser::BrowserOptions};
use reenact_store::event::RunEnd;
use url::Url;

use super::options::{BrowserArgs, KeepingArgs, NetworkArgs, PageArgs, REPLAY_IT, RemoteArgs, VariableArgs};
use crate::{
    exit::Exit,
    mcp::{Client, Open},
    recording::{Name, Recorded, Recording, Tasks, given_name},
    settings::{Settings, values},
    terminal::{self, interrupts::Interrupts},
};

const UNSTATED_TASK: &str = "The MCP client did not state its task.";

/// Let an MCP client drive a browser, and log all that it sees and does
///
/// A Model Context Protocol server on standard input and output. Acts on the live site. Each `open` starts a run, and
/// `finish` ends it.
#[derive(clap::Args)]
#[command(mut_arg("headless", |headless| headless.help("Show no window [default]")))]
pub struct Args {
    /// The page to start on when the client names none. Secrets and credentials go only to its origin
    #[arg(long)]
    url: Option<String>,
    /// The run's name when the client gives none. Later runs add the start of their id [default: the host]
    #[arg(long)]
    name: Option<String>,
    /// Let a run take its name from the recording that has it
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    keeping: KeepingArgs,

    #[command(flatten, next_help_heading = "Browser")]
    browser: BrowserArgs,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten, next_help_heading = "Signing in and test data")]
    variables: VariableArgs,
    #[command(flatten, next_help_heading = "Network")]
    network: NetworkArgs,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    terminal::reserve_stdout();
    let interrupts = Interrupts::listen()?;
    // Bad settings are the operator's to mend, so they stop the server before any client meets them.
    args.granted(settings)?;
    let mut free_name = given_name(args.name.as_deref())?;
    let client = Client::connect(interrupts.run().clone())?;
    while let Some(open) = client.next_run().await {
        let recorded = record(&args, settings, &client, open, free_name.clone()).await;
        match &recorded {
            Ok(run) => drop(free_name.take_if(|name| *name == run.name && run.end == RunEnd::Finished)),
            Err(error) => terminal::report_error(error),
        }
        client.end_run(recorded, &args.keeping.log.as_flag());
    }
    client.ending()
}

async fn record(
    args: &Args,
    settings: &Settings,
    client: &Client,
    open: Open,
    name: Option<String>,
) -> Result<Recorded> {
    let mut recording = args.granted(settings)?;
    match open.url.as_deref().filter(|url| !url.trim().is_empty()) {
        Some(url) => start_at(url, &mut recording)?,
        None => {
            ensure!(recording.browser.start_url.is_some(), "give a url, since the server was started without --url")
        }
    }
    let stem = given_name(args.name.as_deref())?.unwrap_or(recording.url.host_str().unwrap_or("page").into());
    let name = given_name(open.name.as_deref())?.or(name);
    recording.name = name.map_or(Name::After(stem), |name| Name::Given { name, replace: args.replace });

    let task = open.task.as_deref().map(str::trim).filter(|task| !task.is_empty()).unwrap_or(UNSTATED_TASK);
    let (log, interrupts) = (recording.log.clone(), Interrupts::within(client.gone()));
    let recorded = recording.run(client.agent(interrupts.run().clone()), Tasks::only(task), &interrupts).await?;
    recorded.announce((REPLAY_IT, String::new()), &args.keeping.log)?;
    if args.keeping.save_har {
        recorded.save_har(&log)?;
    }
    Ok(recorded)
}

/// The client's choice of page grants nothing: no local file, no further host, and no secret.
fn start_at(typed: &str, recording: &mut Recording) -> Result<()> {
    let url = Url::parse(&address::complete(typed)).context("the url is not valid")?;
    let is_granted = recording.browser.start_url.as_ref().is_some_and(|granted| granted.scheme() == url.scheme());
    ensure!(matches!(url.scheme(), "http" | "https") || is_granted, "start the url with https:// or http://");
    let (url, credentials) = values::split_credentials(url);
    if credentials.is_some() {
        (recording.browser.http_credentials, recording.browser.start_url) = (credentials, Some(url.clone()));
    }
    recording.url = url;
    Ok(())
}

impl Args {
    /// A recording as the operator set it up. Without `--url` it has no start page yet.
    fn granted(&self, settings: &Settings) -> Result<Recording> {
        let given = settings.get("url", self.url.as_deref(), values::start_url)?;
        let (url, credentials) = values::split_credentials(given.clone().unwrap_or(Url::parse("about:blank")?));
        let save_storage_state = self.page.save_storage_state()?;
        let browser = BrowserOptions { save_storage_state, ..self.browser.resolve(settings, false)? };
        let mut browser = self.network.apply(self.remote.apply(browser, settings)?, settings, &url, credentials)?;
        let variables = self.variables.resolve(settings)?;
        if given.is_none() {
            browser.start_url = None;
            ensure!(browser.http_credentials.is_none(), "HTTP credentials need --url, whose origin they go to");
            let homeless = variables.secrets.iter().find(|(_, secret)| secret.origin.is_none());
            if let Some((name, _)) = homeless {
                anyhow::bail!(
                    "the client could send {name} to any site. Give --url, or name the origin as {name}@ORIGIN"
                );
            }
        }
        Ok(Recording {
            log: self.keeping.log.path(settings)?,
            name: Name::After(String::new()),
            meta: self.keeping.meta.resolve(),
            signing_key: crate::signing::signing_key(settings)?,
            setup: self.page.setup(settings)?,
            browser,
            variables: variables.for_run(&url),
            url,
        })
    }
}
