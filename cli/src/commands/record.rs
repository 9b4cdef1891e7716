use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufWriter, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use reenact_recorder::{browser::BrowserOptions, desktop, manual, model::Surface};
use reenact_replayer::live::{PASSWORD_PREFIX, Slot, Typed};
use reenact_store::{Log, event::RunEnd};

use super::options::{DesktopArgs, NetworkArgs, PageArgs, REPLAY_IT, RemoteArgs, SessionArgs, VariableArgs};
use crate::{
    agent_process::AttachArgs,
    demo,
    exit::Exit,
    logs::LogArgs,
    recording::{Agent, Name, Recorded, Recording, Tasks},
    settings::{Settings, values},
    terminal::{self, Line, Tone, interrupts::Interrupts, prompt::Prompt, words},
};

const MAX_NAME_CHARS: usize = 100;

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
        log: session.log.path(settings)?,
        name: name(&args, site)?,
        meta: BTreeMap::from_iter(session.meta.clone()),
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
    if session.save_har {
        save_har(&log, &recorded.id)?;
    }
    conclude_with(&recorded, repeating, &session.log)?;
    name_passwords(&log, &recorded)?;
    Ok(recorded.exit)
}

fn name(args: &Args, site: &str) -> Result<Name> {
    let name = given_name(args.name.as_deref())?;
    Ok(name.map_or_else(|| Name::After(site.to_owned()), |name| Name::Given { name, replace: args.replace }))
}

pub fn given_name(name: Option<&str>) -> Result<Option<String>> {
    let Some(name) = name.map(str::trim).filter(|name| !name.is_empty()) else { return Ok(None) };
    ensure!(name != "last", "`last` means the newest run, so choose another name");
    ensure!(
        name.chars().count() <= MAX_NAME_CHARS && !name.contains(char::is_control) && !name.starts_with('-'),
        "a name has at most {MAX_NAME_CHARS} characters on one line, and does not start with a dash"
    );
    Ok(Some(name.to_owned()))
}

fn introduce(recording: &Recording, agent: &Agent, tasks: &Tasks, is_demo_shop: bool) {
    let site = if is_demo_shop { "the demo shop at " } else { "" };
    let is_desktop = recording.url == desktop::address();
    let place = if is_desktop { "a desktop".into() } else { format!("{site}{}", recording.url) };
    terminal::note(Line::of(Tone::Strong, format!("Recording {place}, {}", agent.description)));
    explain_prompt(tasks, is_desktop);
}

pub(super) fn explain_prompt(tasks: &Tasks, is_desktop: bool) {
    if tasks.is_manual() {
        let examples = if is_desktop { manual::DESKTOP_EXAMPLES } else { manual::EXAMPLES };
        let examples = examples.iter().map(|example| format!("  {example}\n")).collect::<String>();
        let text =
            format!("Each line is a command, such as:\n{examples}`help` lists them all, and `exit` ends the run.");
        terminal::note_text(Line::default(), Tone::Faint, &text);
        tasks.explain_resuming();
    } else if tasks.are_attended() {
        terminal::note(Line::of(Tone::Faint, "Type a task, or `exit` to end the run. Ctrl-C stops a task."));
    }
}

pub(super) fn conclude(recorded: &Recorded, log: &LogArgs) -> Result<()> {
    conclude_with(recorded, (REPLAY_IT, String::new()), log)
}

fn conclude_with(recorded: &Recorded, (advice, flags): (&str, String), log: &LogArgs) -> Result<()> {
    let Recorded { id, name, steps, end, .. } = recorded;
    let (tone, state) = state(end, "Recorded");
    let address = recorded.address();
    let count = words::counted(*steps, "step");
    terminal::print(Line::of(tone, state).and(Tone::Plain, format!(" {name}: {count}, id {id}")))?;
    if *steps > 0 {
        terminal::print(Line::of(Tone::Faint, format!("{advice} {address}{flags}{}", log.as_flag())))?;
    }
    Ok(())
}

fn name_passwords(log: &Path, recorded: &Recorded) -> Result<()> {
    let typed = Typed::of(&Log::open(log)?.run(&recorded.id)?);
    let passwords = typed.slots().iter().filter(|slot| slot.name.starts_with(PASSWORD_PREFIX));
    let line = |Slot { step, name, .. }: &Slot| {
        format!("The password of step {step} is not in the log. `reenact check` reads it from {name}")
    };
    terminal::print_all(passwords.map(|slot| Line::of(Tone::Faint, line(slot))))
}

pub(super) fn state(end: &RunEnd, finished: &'static str) -> (Tone, &'static str) {
    match end {
        RunEnd::Finished => (Tone::Good, finished),
        RunEnd::Interrupted => (Tone::Doubtful, "Interrupted"),
        RunEnd::Failed(_) => (Tone::Bad, "Failed"),
    }
}

/// It holds what the log holds, so it is as private.
pub(super) fn save_har(log: &Path, id: &str) -> Result<()> {
    let log = Log::open(log)?;
    let path = PathBuf::from(format!("cua-session-{}.har", jiff::Timestamp::now().as_millisecond()));
    let write = || {
        let mut file = BufWriter::new(File::options().write(true).create_new(true).mode(0o600).open(&path)?);
        reenact_replayer::export::har::write(&log, &log.run(id)?, &mut file)?;
        anyhow::Ok(file.flush()?)
    };
    write().with_context(|| format!("the run is logged as {id}, but {} cannot be written", path.display()))?;
    terminal::print(Line::plain(format!("Wrote {}", path.display())))
}
