//! Replays and checks of a desktop run. Its clock and network cannot be replayed, so both take its steps on a desktop
//! that runs by itself, wait for each recorded frame, and compare pixels.
//!
//! `docs/desktops.md` describes them.

mod learn;
mod steps;

use std::time::Duration;

pub(crate) use learn::learn;
use reenact_recorder::{
    Session, Variables,
    desktop::{self, DesktopOptions},
};
use reenact_store::{
    Log, Run, RunWriter, WriterOptions,
    event::{DesktopKind, DesktopSetup, RunEnd, RunKind, RunStart, TaskEnd},
};
pub(crate) use steps::DesktopSteps;
use tokio_util::sync::CancellationToken;

use crate::{
    CheckOptions, Checked, Error, Ignore, IgnoreRule, Logged, ReplayOptions, Replayed, Result,
    check::{judge, run_start, variables},
    events,
    replay::report,
    results::{self, prepare_outputs},
};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(10);

/// What only the replay of a desktop run needs.
#[derive(Debug, Clone, Default)]
pub struct DesktopReplay {
    /// The desktop is local and has no network, whatever these say.
    pub options: DesktopOptions,
    /// Only their regions count.
    pub ignore: Vec<IgnoreRule>,
    /// How much longer than in the recording a frame may take to appear. By default 10 s.
    pub patience: Option<Duration>,
}

pub(crate) async fn replay((log, run): Logged, options: ReplayOptions, stop: &CancellationToken) -> Result<Replayed> {
    let DesktopReplay { options: granted, ignore, patience } = options.desktop.clone();
    if granted.kind() != DesktopKind::Local {
        return Err(Error::Usage("a replay starts only local desktops. Use `reenact check` for any other".into()));
    }
    if options.pause_at.is_some() {
        return Err(Error::Usage("a desktop cannot be paused. Use `reenact fork --live --manual --at STEP`".into()));
    }
    let repeating = CheckOptions {
        desktop: DesktopOptions { has_network: false, ..granted },
        results: options.results.clone(),
        ignore: Ignore::new(&ignore, &run.start.name)?,
        patience: patience.unwrap_or(DEFAULT_PATIENCE),
        // What was typed is typed again, stand-ins included.
        recorded_api: true,
        ..CheckOptions::default()
    };
    let Checked { diff, sides: [_, (_, replay)], .. } =
        repeat((log, run.clone()), RunKind::Replay, &repeating, &options, stop).await?;
    Ok(Replayed { diff, recording: run, run: Run::clone(&replay), results: Log::open(&options.results.log)? })
}

pub(crate) async fn check(recording: Logged, options: &CheckOptions, stop: &CancellationToken) -> Result<Checked> {
    if options.recorded_api {
        return Err(Error::Usage("--recorded-api is for browsers: a desktop's traffic is not recorded".into()));
    }
    let watching = ReplayOptions { frames_dir: options.frames_dir.clone(), ..ReplayOptions::default() };
    repeat(recording, RunKind::Check, options, &watching, stop).await
}

/// Of `watching`, only the frames' folder, the pace and the progress count.
async fn repeat(
    recording: Logged,
    kind: RunKind,
    options: &CheckOptions,
    watching: &ReplayOptions,
    stop: &CancellationToken,
) -> Result<Checked> {
    let (log, run) = recording.clone();
    let setup = granted_setup(&run, &options.desktop)?;
    prepare_outputs(&log, &options.results.log, watching.frames_dir.as_deref())?;
    let options = CheckOptions { ignore: options.ignore.only_regions(), ..options.clone() };
    let variables = variables(&run, &options, &desktop::address());
    let start = RunStart { kind, ..run_start(&recording, &options, &variables) };
    let (listener, scrub) = (options.listener.clone(), kind == RunKind::Check);
    let writer = options.results.writer(start, &log, WriterOptions { listener, scrub, ..Default::default() }).await?;

    let mut steps = DesktopSteps::new(recording.clone(), &options, 1);
    let performed = async {
        let mut session = open(&steps, setup, &options.desktop, variables, &writer).await?;
        let end = take_steps(&mut session, &mut steps, &run, watching, stop).await;
        // A rented sandbox that cannot be terminated is never passed over in silence.
        session.close().await.map_err(|error| Error::Usage(error.to_string())).and(end)
    }
    .await;
    results::seal(&writer, performed).await?;
    judge(recording, &writer, &options).await
}

/// The recorded set-up, provided that this invocation grants what it needs.
pub(crate) fn granted_setup<'a>(run: &'a Run, granted: &DesktopOptions) -> Result<&'a DesktopSetup> {
    let name = &run.start.name;
    let setup = run.desktop().filter(|_| !events::finished_steps(run).is_empty());
    let setup = setup.ok_or_else(|| Error::Usage(format!("{name} ended before its desktop opened")))?;
    let (place, flag) = match setup.kind {
        DesktopKind::Tensorlake if granted.source.is_none() => ("a Tensorlake sandbox", "tensorlake"),
        DesktopKind::Vnc if granted.source.is_none() => ("a VNC server", "vnc://HOST:PORT"),
        _ if setup.has_shared_folder && granted.shared_folder.is_none() && granted.kind() == DesktopKind::Local => {
            return Err(Error::Usage(format!(
                "{name} was recorded with a shared folder. Name it with --desktop-share"
            )));
        }
        _ => return Ok(setup),
    };
    Err(Error::Usage(format!(
        "{name} was recorded on {place}, which a log cannot choose. Use `reenact check --desktop {flag}`, or try it \
         with --desktop local"
    )))
}

/// Starts a desktop and takes step 0.
pub(crate) async fn open(
    steps: &DesktopSteps,
    setup: &DesktopSetup,
    options: &DesktopOptions,
    variables: Variables,
    writer: &RunWriter,
) -> Result<Session> {
    let settle = steps.settle(0)?;
    let computer = Box::new(Box::pin(desktop::launch(options, setup.screen, &setup.timezone, writer.clone())).await?);
    Ok(Session::open_with(variables, computer, writer.clone(), desktop::ADDRESS, &settle).await?)
}

async fn take_steps(
    session: &mut Session,
    steps: &mut DesktopSteps,
    recording: &Run,
    watching: &ReplayOptions,
    stop: &CancellationToken,
) -> Result<RunEnd> {
    loop {
        report(session.last(), recording, watching)?;
        stop.run_until_cancelled(tokio::time::sleep(watching.pace.unwrap_or_default())).await;
        steps.until = Some(session.last().index + 1);
        let before = session.last().index;
        match session.drive(steps, None, stop).await? {
            TaskEnd::Stopped => return Ok(RunEnd::Interrupted),
            _ if session.last().index == before => return Ok(RunEnd::Finished),
            _ => {}
        }
    }
}
