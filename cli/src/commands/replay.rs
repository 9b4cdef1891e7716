use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, ensure};
use reenact_recorder::{
    browser::BrowserPool,
    desktop::{DesktopOptions, Source},
};
use reenact_replayer::{DesktopReplay, OnPause, OnStep, ReplayOptions, Results, RunAgent};
use reenact_store::event::{DesktopKind, RunKind};

use super::options::{CompareArgs, ExecutableArgs, ShareArgs, patience};
use crate::{
    agent_process::AttachArgs,
    comparison::{Comparison, safe_name},
    exit::Exit,
    logs::{Found, LogArgs, Logs},
    settings::{self, Settings},
    suite::{Flow, SuiteArgs},
    terminal::{
        self, Line, Tone,
        interrupts::Interrupts,
        narration::step_number,
        prompt::{Prompt, Typed},
    },
};

const HEADED_PACE: Duration = Duration::from_millis(700);

/// Do a recorded run again, offline and without the model, and compare every step
///
/// Touches no live site and needs no key. The result is a run in the cache folder, which `show` and `diff` find by its
/// id.
#[derive(clap::Args)]
#[command(mut_arg("attach", |attach| attach.conflicts_with("pause_at")))]
pub struct Args {
    /// The recordings to replay [default: every baseline]
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Write the frames that this replay captures as 0000.png, 0001.png, ... Several runs get a subfolder each
    #[arg(long, value_name = "DIR")]
    frames: Option<PathBuf>,
    #[command(flatten)]
    compare: CompareArgs,
    /// Fail a step whose target other fonts have moved, instead of following it
    #[arg(long)]
    no_heal: bool,
    /// Show the window, at a pace that can be followed
    #[arg(long)]
    headed: bool,
    /// Stop after this step, and leave the window open to inspect until Enter or Ctrl-C
    #[arg(long, value_name = "N")]
    pause_at: Option<u32>,
    #[command(flatten)]
    browser: ExecutableArgs,
    #[command(flatten)]
    log: LogArgs,
    #[command(flatten)]
    suite: SuiteArgs,
    /// Only `local`, which also tries runs that were recorded on another desktop. Those are otherwise for `check`
    #[arg(long, value_name = "WHERE", help_heading = "Desktop")]
    desktop: Option<String>,
    #[command(flatten)]
    share: ShareArgs,
    #[command(flatten)]
    agent: AttachArgs,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let mut logs = Logs::new(&args.log, settings)?;
    let mut suite = args.suite.plan(&args.runs, &mut logs, settings)?;
    let is_local = |place: &String| place.trim().eq_ignore_ascii_case("local");
    ensure!(
        args.desktop.iter().all(is_local),
        "a replay starts only local desktops. Use `reenact check` for any other"
    );
    if args.runs.is_empty() && args.desktop.is_none() && !suite.flows.iter().all(is_on_remote_desktop) {
        for Flow { name, .. } in suite.flows.extract_if(.., |flow| is_on_remote_desktop(flow)) {
            terminal::note(Line::of(Tone::Doubtful, format!("Left out {name}, whose desktop takes `reenact check`.")));
        }
    }
    let recordings: Vec<_> = suite.recordings().cloned().collect();
    for Found { summary, .. } in &recordings {
        ensure!(summary.kind != RunKind::Replay, "{} is itself a replay. Replay its recording", summary.id);
    }
    ensure!(args.pause_at.is_none() || suite.flows.len() == 1, "--pause-at takes one run. Name it");
    ensure!(!args.agent.attach || suite.flows.len() == 1, "--attach takes one run. Name it");
    if args.headed {
        suite.jobs = 1;
    }
    let mut options = options(&args, settings, &logs)?;
    options.browser.pool = (suite.flows.len() > suite.jobs).then(BrowserPool::default);
    let interrupts = Interrupts::listen()?;

    let replay = |recording: Found| {
        let frames_dir = args.frames.as_deref().map(|folder| frames_folder(folder, &recording, &recordings));
        let options = ReplayOptions { frames_dir, ..options.clone() };
        let (cache, interrupts) = (logs.cache.clone(), interrupts.clone());
        async move { Comparison::of_replay(&recording, options, &cache, &interrupts).await }
    };
    suite.run("replay", &interrupts, replay).await
}

fn is_on_remote_desktop(flow: &Flow) -> bool {
    let run = flow.recording.as_ref().ok().and_then(|found| found.log.run(&found.summary.id).ok());
    run.is_some_and(|run| run.desktop().is_some_and(|setup| setup.kind != DesktopKind::Local))
}

fn options(args: &Args, settings: &Settings, logs: &Logs) -> Result<ReplayOptions> {
    let headed = args.headed || args.pause_at.is_some();
    let on_pause: OnPause = Arc::new(|| Box::pin(wait_for_enter()));
    let on_step: OnStep = Arc::new(|step| terminal::note(step_number(step.index).and(Tone::Faint, &step.action)));
    let browser = args.browser.resolve(settings, headed)?;
    let desktop = DesktopReplay {
        options: DesktopOptions {
            source: args.desktop.as_ref().map(|_| Source::Local),
            shared_folder: args.share.resolve(settings)?,
            window: headed.then(|| browser.clone()),
            ..DesktopOptions::default()
        },
        ignore: settings.tables().ignore.clone(),
        patience: patience(settings)?,
    };
    let agent = Arc::new(args.agent.clone().sidelined(args.suite.json));
    let run_agent: RunAgent = Arc::new(move |variables, end| {
        let agent = agent.clone();
        Box::pin(async move { agent.run(variables, end).await })
    });
    Ok(ReplayOptions {
        agent: args.agent.attach.then_some(run_agent),
        browser,
        desktop,
        compare: args.compare.resolve(settings)?,
        pace: args.headed.then_some(HEADED_PACE),
        pause_at: args.pause_at,
        on_pause: Some(on_pause),
        on_step: headed.then_some(on_step),
        results: Results::new(logs.cache.results_log()?, settings::operator()),
        no_heal: args.no_heal,
        ..ReplayOptions::default()
    })
}

/// Without a terminal, the end of input leaves only a signal to end the pause.
async fn wait_for_enter() {
    terminal::note(Line::of(Tone::Strong, "Paused. The page is offline; F12 opens DevTools. Press Enter to close it."));
    if matches!(Prompt::open().ask("").await, Ok(Typed::End)) && !io::stdin().is_terminal() {
        std::future::pending().await
    }
}

/// Names can be alike once they are made safe, or across logs. Then ids tell the folders apart.
pub(super) fn frames_folder(root: &Path, recording: &Found, all: &[Found]) -> PathBuf {
    let name = safe_name(&recording.summary.name);
    match all.iter().filter(|other| safe_name(&other.summary.name).to_lowercase() == name.to_lowercase()).count() {
        _ if all.len() == 1 => root.to_owned(),
        1 => root.join(name),
        _ => root.join(format!("{name}-{}", safe_name(&recording.summary.id))),
    }
}
