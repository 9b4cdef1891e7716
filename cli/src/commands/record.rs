use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufWriter, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use reenact_recorder::{browser::BrowserOptions, manual};
use reenact_store::{Log, event::RunEnd};

use super::options::{ExecutableArgs, ModelArgs, NetworkArgs, PageArgs, UploadArgs, has_display};
use crate::{
    demo::{Server, shop},
    exit::Exit,
    logs::LogArgs,
    recording::{Agent, Name, Recorded, Recording, Tasks},
    settings::{Settings, values},
    terminal::{self, Line, Tone, interrupts::Interrupts, prompt::Prompt, words},
};

/// Recordings of the demo shop have the same URLs, and so can be compared, whenever this port is free.
const DEMO_SHOP_PORT: u16 = 7428;
const MAX_NAME_CHARS: usize = 100;

/// Run an agent on a site, and log everything that it sees and does
///
/// Acts on the live site. Tasks come from a file and then from the prompt, one a line, until `exit`.
#[derive(clap::Args)]
pub struct Args {
    /// The page to start on [default: the built-in demo shop]
    #[arg(long)]
    url: Option<String>,
    /// A file of tasks, one a line. Without `exit` in it, the prompt follows
    #[arg(short, long, value_name = "FILE")]
    instructions: Option<String>,
    /// The run's name [default: the host and the start of the run's id]
    #[arg(long)]
    name: Option<String>,
    /// Take the name from the recording that has it
    #[arg(long, requires = "name")]
    replace: bool,
    /// Type commands such as `click "Sign in"` in place of tasks. Needs no model and no key
    #[arg(long, conflicts_with_all = ["provider", "model", "system_prompt"])]
    manual: bool,
    /// Log a fact about the run, such as a commit or a ticket (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = values::key_value)]
    meta: Vec<(String, String)>,
    /// Also write the HTTP traffic to cua-session-<timestamp>.har, with secrets replaced
    #[arg(long)]
    save_har: bool,
    #[command(flatten)]
    log: LogArgs,

    #[command(flatten, next_help_heading = "Model")]
    model: ModelArgs,

    /// Show no window [default: without a terminal or a display]
    #[arg(long, overrides_with = "headed", help_heading = "Browser")]
    headless: bool,
    /// Show the window
    #[arg(long, help_heading = "Browser")]
    headed: bool,
    #[command(flatten, next_help_heading = "Browser")]
    browser: ExecutableArgs,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    uploads: UploadArgs,

    #[command(flatten, next_help_heading = "Network")]
    network: NetworkArgs,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let interrupts = Interrupts::listen()?;
    let prompt = Arc::new(Prompt::open());
    let instructions = args.instructions.as_deref().filter(|path| !path.is_empty()).map(values::path);
    let tasks = Tasks::new(instructions.as_deref(), prompt.clone(), args.manual)?;

    let (url, shop) = match settings.get("url", args.url.as_deref(), values::start_url)? {
        Some(url) => (url, None),
        None => {
            let shop = Server::start(shop::routes(shop::Release::Correct), DEMO_SHOP_PORT).await;
            let shop = shop.context("cannot start the demo shop")?;
            (shop.url(), Some(shop))
        }
    };
    let (url, credentials) = values::split_credentials(url);
    let site = if shop.is_some() { "demo-shop" } else { url.host_str().unwrap_or("page") };
    let recording = Recording {
        log: args.log.path(settings)?,
        name: name(&args, site)?,
        meta: BTreeMap::from_iter(args.meta.clone()),
        setup: args.page.setup(settings)?,
        browser: args.network.apply(browser(&args, settings, &prompt)?, settings, &url, credentials)?,
        url,
    };
    let agent = if args.manual { Agent::manual() } else { args.model.agent(settings, &prompt, &interrupts)? };

    introduce(&recording, &agent, &tasks, shop.is_some());
    let log = recording.log.clone();
    let recorded = recording.run(agent, tasks, &interrupts).await?;
    if args.save_har {
        terminal::print(Line::plain(format!("Wrote {}", save_har(&log, &recorded.id)?.display())))?;
    }
    conclude(&recorded, &args.log)?;
    Ok(recorded.exit)
}

fn name(args: &Args, site: &str) -> Result<Name> {
    let Some(name) = args.name.as_deref().map(str::trim).filter(|name| !name.is_empty()) else {
        return Ok(Name::After(site.to_owned()));
    };
    ensure!(name != "last", "`last` means the newest run, so choose another --name");
    ensure!(
        name.chars().count() <= MAX_NAME_CHARS && !name.contains(char::is_control) && !name.starts_with('-'),
        "a --name has at most {MAX_NAME_CHARS} characters on one line, and does not start with a dash"
    );
    Ok(Name::Given { name: name.to_owned(), replace: args.replace })
}

fn browser(args: &Args, settings: &Settings, prompt: &Prompt) -> Result<BrowserOptions> {
    let headless = settings.switch("headless", (args.headless || args.headed).then_some(args.headless))?;
    let headed = headless.map_or_else(|| prompt.is_terminal() && has_display(), |headless| !headless);
    Ok(BrowserOptions {
        uploads: args.uploads.resolve()?,
        save_storage_state: args.page.save_storage_state()?,
        ..args.browser.resolve(settings, headed)?
    })
}

fn introduce(recording: &Recording, agent: &Agent, tasks: &Tasks, is_demo_shop: bool) {
    let site = if is_demo_shop { "the demo shop at " } else { "" };
    terminal::note(Line::of(Tone::Strong, format!("Recording {site}{}, {}", recording.url, agent.description)));
    if tasks.is_manual() {
        let examples = manual::EXAMPLES.iter().map(|example| format!("  {example}\n")).collect::<String>();
        let text =
            format!("Each line is a command, such as:\n{examples}`help` lists them all, and `exit` ends the run.");
        terminal::note_text(Line::default(), Tone::Faint, &text);
    } else if tasks.are_attended() {
        terminal::note(Line::of(Tone::Faint, "Type a task, or `exit` to end the run. Ctrl-C stops a task."));
    }
}

fn conclude(recorded: &Recorded, log: &LogArgs) -> Result<()> {
    let Recorded { id, name, steps, end, .. } = recorded;
    let (tone, state, address) = match end {
        RunEnd::Finished => (Tone::Good, "Recorded", words::shell_word(name)),
        RunEnd::Interrupted => (Tone::Doubtful, "Interrupted", id.clone()),
        RunEnd::Failed(_) => (Tone::Bad, "Failed", id.clone()),
    };
    let count = words::counted(*steps, "step");
    terminal::print(Line::of(tone, state).and(Tone::Plain, format!(" {name}: {count}, id {id}")))?;
    if *steps > 0 {
        terminal::print(Line::of(Tone::Faint, format!("Replay it: reenact replay {address}{}", log.as_flag())))?;
    }
    Ok(())
}

/// It holds what the log holds, so it is as private.
fn save_har(log: &Path, id: &str) -> Result<PathBuf> {
    let log = Log::open(log)?;
    let path = PathBuf::from(format!("cua-session-{}.har", jiff::Timestamp::now().as_millisecond()));
    let write = || {
        let mut file = BufWriter::new(File::options().write(true).create_new(true).mode(0o600).open(&path)?);
        reenact_replayer::har::write(&log, &log.run(id)?, &mut file)?;
        anyhow::Ok(file.flush()?)
    };
    write().with_context(|| format!("the run is logged as {id}, but {} cannot be written", path.display()))?;
    Ok(path)
}
