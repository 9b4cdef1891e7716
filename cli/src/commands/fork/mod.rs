mod live;

use std::sync::Arc;

use anyhow::{Result, ensure};
use live::LiveArgs;
use reenact_recorder::model::Surface;
use reenact_replayer::fork::{Fork, SIGN_IN_ADVICE, unanswered};
use reenact_store::Log;

use super::options::{CompareArgs, SessionArgs};
use crate::{
    exit::Exit,
    logs::{Logs, is_log_path},
    recording::{Agent, Forking, Name, Recording, Strayed, given_name},
    settings::Settings,
    terminal::{self, Line, Tone, consent::Approver, interrupts::Interrupts, prompt::Prompt, words},
};

const MAX_UNANSWERED_SHOWN: usize = 10;

/// Repeat a run up to a step, and let another model, prompt or person go on from there
///
/// Touches no live site unless --live is given: the page is answered from the log. The repeated steps need no model.
/// Without --task or --instructions, the parent's unfinished task and its later ones follow. With --manual, `resume N`
/// goes on with the parent's steps from N.
#[derive(clap::Args)]
// An offline fork has no use for the options of a live site, and must not seem to obey them.
#[command(
    mut_group("SiteArgs", |group| group.requires("live")),
    mut_group("VariableArgs", |group| group.requires("live")),
    mut_group("NetworkArgs", |group| group.requires("live")),
    mut_args(|arg| if arg.get_id().as_str().starts_with("desktop") { arg.requires("live") } else { arg })
)]
pub struct Args {
    /// The parent: a recording or another fork
    #[arg(value_name = "RUN")]
    parent: String,
    /// The last step to repeat. 0 only opens the page
    #[arg(long, value_name = "STEP")]
    at: u32,
    /// A new task, or with --manual a command. The fork ends after the last one (repeatable)
    #[arg(long, value_name = "TEXT", conflicts_with = "instructions")]
    task: Vec<String>,
    /// The fork's name [default: its parent's]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    compare: CompareArgs,
    #[command(flatten)]
    session: SessionArgs,
    #[command(flatten, next_help_heading = "Live site")]
    site: LiveArgs,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let mut logs = Logs::new(&args.session.keeping.log, settings)?;
    let parent = logs.one(&args.parent)?;
    let fork = Fork::new(parent.log.clone(), &parent.summary.id, args.at)?;
    let (interrupts, prompt) = (Interrupts::listen()?, Arc::new(Prompt::open()));
    // Boxed, as the future of a whole session is too large for the stack.
    let go_on = |fork| Box::pin(go_on(fork, &args, settings, &prompt, &interrupts));
    if !args.site.live {
        return go_on(fork).await;
    }
    let granted =
        (args.session.browser(settings, &prompt)?, Approver::new(args.session.model.yes, &prompt, &interrupts));
    let checking = args.site.plan(&parent, granted, &mut logs, settings, &prompt).await?;
    checking.instead(&interrupts, async |options| go_on(fork.live(options)?).await).await
}

async fn go_on(
    fork: Fork,
    args: &Args,
    settings: &Settings,
    prompt: &Arc<Prompt>,
    interrupts: &Interrupts,
) -> Result<Exit> {
    let (session, parent) = (&args.session, fork.parent.start.clone());
    fork.require_world()?;
    let is_desktop = fork.parent.desktop().is_some();
    ensure!(!(is_desktop && session.keeping.save_har), "a desktop run has no traffic for --save-har");
    let mut tasks = session.tasks(prompt, Some(&fork))?;
    if !args.task.is_empty() {
        tasks = tasks.given("--task", args.task.clone())?.without_prompt();
    } else if session.instructions().is_none() && !session.manual {
        tasks = tasks.given("the parent's task", fork.remaining_tasks())?;
    }
    let agent = if session.manual {
        Agent::manual_in(&fork)
    } else {
        let surface = if is_desktop { Surface::Desktop } else { Surface::Browser };
        session.model.agent((surface, &fork.history()), settings, prompt, interrupts)?
    };
    let name = given_name(args.name.as_deref())?.unwrap_or(parent.name.clone());
    let recording = Recording {
        variables: fork.variables(),
        log: session.keeping.log.path(settings)?,
        name: Name::Given { name, replace: false },
        meta: session.keeping.meta.resolve(),
        signing_key: crate::signing::signing_key(settings)?,
        url: fork.url(),
        browser: fork.browser(session.browser(settings, prompt)?),
        setup: fork.setup(),
    };
    let live = if is_desktop { "on a desktop" } else { "on the live site" };
    let world = if fork.is_live() { live } else { "offline" };
    let forking = Forking::new(fork.clone(), args.compare.resolve(settings)?, interrupts.run().clone());

    let title = format!("Forking {} at step {}, {world}, {}", parent.name, args.at, agent.description);
    terminal::note(Line::of(Tone::Strong, title));
    tasks.explain(is_desktop);
    let log = recording.log.clone();
    let recorded = match recording.run_from(forking, agent, tasks, interrupts).await {
        Err(error) if error.is::<Strayed>() => {
            terminal::report_error(&error);
            return Ok(if interrupts.run().is_cancelled() { Exit::Interrupted } else { Exit::Failure });
        }
        recorded => recorded?,
    };
    if session.keeping.save_har {
        recorded.save_har(&log)?;
    }

    let run = Log::open(&log)?.run(&recorded.id)?;
    terminal::print_all(unanswered_lines(&unanswered(&run)))?;
    if let Some(step) = fork.failed_sign_in(&run) {
        terminal::print(Line::of(
            Tone::Doubtful,
            format!("Step {step} typed a password. {SIGN_IN_ADVICE} with --live."),
        ))?;
    }
    terminal::print(recorded.headline("Forked"))?;
    let parent = words::shell_word(if is_log_path(&args.parent) { &args.parent } else { &parent.id });
    let compare = format!("reenact diff {parent} {}{}", recorded.id, session.keeping.log.as_flag());
    terminal::print(Line::of(Tone::Faint, format!("Compare it: {compare}")))?;
    Ok(recorded.exit)
}

fn unanswered_lines(unanswered: &[(u32, &str)]) -> Vec<Line> {
    if unanswered.is_empty() {
        return Vec::new();
    }
    let count = words::counted(unanswered.len(), "request");
    let heading = format!("The parent has no answer to {count}, so the real site may have done otherwise:");
    let shown = unanswered.iter().take(MAX_UNANSWERED_SHOWN).map(|(step, what)| format!("  step {step}: {what}"));
    let more = (unanswered.len() > MAX_UNANSWERED_SHOWN).then(|| "  and more, which `reenact show` lists".to_owned());
    [heading].into_iter().chain(shown).chain(more).map(|text| Line::of(Tone::Doubtful, text)).collect()
}
