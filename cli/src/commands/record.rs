use std::{path::Path, sync::Arc};

use anyhow::{Result, ensure};
use reenact_recorder::{browser::BrowserOptions, desktop, model::Surface};
use reenact_replayer::live::{PASSWORD_PREFIX, Slot, Typed};
use reenact_store::Log;

use super::options::{DesktopArgs, NetworkArgs, PageArgs, REPLAY_IT, RemoteArgs, SessionArgs, VariableArgs};
use crate::{
    agent_process::AttachArgs,
    demo,
    exit::Exit,
    recording::{Agent, Name, Recorded, Recording, Tasks, given_name},
    settings::{Settings, values},
    terminal::{self, Line, Tone, interrupts::Interrupts, prompt::Prompt},
};

/// Run an agent on a site or a desktop, and log everything that it sees and does
///
/// Acts on the live site. Tasks come from a file and then from the prompt, one a line, until `exit`.
#[derive(clap::Args)]
// A desktop has no use for the options of a page, and must not seem to obey them.
#[command(mut_arg("desktop", |desktop| desktop.conflicts_with_all([
    "url", "locale", "storage_state", "save_storage_state", "upload", "save_har", "cdp_url", "proxy", "insecure",
    "http_credentials",
])))]
// An attached agent has its own task and its own model.
#[command(mut_arg("attach", |attach| attach.conflicts_with_all([
    "instructions", "manual", "provider", "model", "system_prompt", "max_steps", "max_cost", "cdp_url", "desktop",
    "model_timeout", "model_retries",
])))]
pub struct Args {
    /// The page to start on [default: the built-in demo shop]
    #[arg(long)]
    url: Option<String>,
    /// The run's name [default: the host and the start of the run's id]
    #[arg(long)]
    name: Option<String>,
    /// Take the name from the recording that has it
    #[arg(long, requires = "name")]
    replace: bool,
    #[command(flatten)]
    session: SessionArgs,
    #[command(flatten, next_help_heading = "Browser")]
    page: PageArgs,
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten, next_help_heading = "Signing in and test data")]
    variables: VariableArgs,

    #[command(flatten, next_help_heading = "Network")]
    network: NetworkArgs,
    #[command(flatten)]
    desktop: DesktopArgs,
    #[command(flatten)]
    agent: AttachArgs,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    // An attached agent gets the signals, and the run ends when it does.
    let interrupts = if args.agent.attach { Interrupts::default() } else { Interrupts::listen()? };
    let prompt = Arc::new(Prompt::open());
    let session = &args.session;
    let tasks = (!args.agent.attach).then(|| session.tasks(&prompt, None)).transpose()?;

    let is_desktop = args.desktop.is_chosen();
    ensure!(is_desktop || !args.desktop.is_given(), "the options of a desktop need --desktop");
    let (url, shop) = match settings.get("url", args.url.as_deref(), values::start_url)? {
        _ if is_desktop => (desktop::address(), None),
        Some(url) => (url, None),
        None if args.agent.attach => (values::start_url("about:blank")?, None),
        None => {
            let shop = demo::start_shop().await?;
            (shop.url(), Some(shop))
        }
    };
    let (url, credentials) = values::split_credentials(url);
    let site = if shop.is_some() {
        "demo-shop"
    } else {
        url.host_str().unwrap_or(if is_desktop { "desktop" } else { "page" })
    };
    let save_storage_state = args.page.save_storage_state()?;
    let browser = BrowserOptions { save_storage_state, ..session.browser(settings, &prompt)? };
    let recording = Recording {
        log: session.keeping.log.path(settings)?,
        name: name(&args, site)?,
        meta: session.keeping.meta.resolve(),
        signing_key: crate::signing::signing_key(settings)?,
        setup: args.page.setup(settings)?,
        browser: args.network.apply(args.remote.apply(browser, settings)?, settings, &url, credentials)?,
        variables: args.variables.resolve(settings)?.for_run(&url),
        url,
    };
    let log = recording.log.clone();
    let (recorded, repeating) = if let Some(tasks) = tasks {
        let start = (if is_desktop { Surface::Desktop } else { Surface::Browser }, &[][..]);
        let agent = if session.manual {
            Agent::manual()
        } else {
            session.model.agent(start, settings, &prompt, &interrupts)?
        };
        introduce(&recording, &agent, &tasks, shop.is_some());
        if is_desktop {
            let desktop = args.desktop.resolve(settings, args.network.named_hosts(settings)?, &recording.browser)?;
            let repeating = args.desktop.repeating_command(&desktop);
            (Box::pin(recording.run_from(desktop, agent, tasks, &interrupts)).await?, repeating)
        } else {
            (recording.run(agent, tasks, &interrupts).await?, (REPLAY_IT, String::new()))
        }
    } else {
        (Box::pin(recording.run_attached(&args.agent, settings)).await?, (REPLAY_IT, String::new()))
    };
    if session.keeping.save_har {
        recorded.save_har(&log)?;
    }
    recorded.announce(repeating, &session.keeping.log)?;
    name_passwords(&log, &recorded)?;
    Ok(recorded.exit)
}

fn name(args: &Args, site: &str) -> Result<Name> {
    let name = given_name(args.name.as_deref())?;
    Ok(name.map_or_else(|| Name::After(site.to_owned()), |name| Name::Given { name, replace: args.replace }))
}

fn introduce(recording: &Recording, agent: &Agent, tasks: &Tasks, is_demo_shop: bool) {
    let site = if is_demo_shop { "the demo shop at " } else { "" };
    let is_desktop = recording.url == desktop::address();
    let place = if is_desktop { "a desktop".into() } else { format!("{site}{}", recording.url) };
    terminal::note(Line::of(Tone::Strong, format!("Recording {place}, {}", agent.description)));
    tasks.explain(is_desktop);
}

fn name_passwords(log: &Path, recorded: &Recorded) -> Result<()> {
    let typed = Typed::of(&Log::open(log)?.run(&recorded.id)?);
    let passwords = typed.slots().iter().filter(|slot| slot.name.starts_with(PASSWORD_PREFIX));
    let line = |Slot { step, name, .. }: &Slot| {
        format!("The password of step {step} is not in the log. `reenact check` reads it from {name}")
    };
    terminal::print_all(passwords.map(|slot| Line::of(Tone::Faint, line(slot))))
}
