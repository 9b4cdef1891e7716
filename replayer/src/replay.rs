//! An offline replay: the ordinary loop with a recorded decider and world, logged as a run and compared.

use std::{path::PathBuf, pin::Pin, sync::Arc, time::Duration};

use reenact_recorder::{
    Computer, Session, Step, Survey, World,
    browser::{self, BrowserOptions},
};
use reenact_store::{
    Log, Run, RunWriter, WriterOptions,
    event::{BrowserSetup, Checking, Event, Masked, Notice, RunEnd, RunKind},
};
use tokio_util::sync::CancellationToken;

use crate::{
    DesktopReplay, Diff, Error, RecordedDecider, RecordedWorld, Result, RunAgent, Signals,
    attached::{Conduct, Rerun},
    check::areas,
    diff::{PAUSE_SETTING, diff, phrase},
    events,
    results::{self, Results, blocking, prepare_outputs, write_frame},
};

pub type OnStep = Arc<dyn Fn(&Progress) + Send + Sync>;
pub type OnPause = Arc<dyn Fn() -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

#[derive(Clone, Default)]
pub struct ReplayOptions {
    /// Its `kind` gives way to the recording's.
    pub browser: BrowserOptions,
    pub desktop: DesktopReplay,
    pub results: Results,
    /// Gets `0000.png`, `0001.png` and so on, as this replay captured them.
    pub frames_dir: Option<PathBuf>,
    pub compare: Signals,
    /// Otherwise a target that other fonts have moved is followed.
    pub no_heal: bool,
    /// Logs the place of these elements and the text without them, for a check to be compared with.
    pub ignored_selectors: Vec<String>,
    /// How long each step stays on the screen.
    pub pace: Option<Duration>,
    /// The last step to run. The browser stays open there until `on_pause` has returned.
    pub pause_at: Option<u32>,
    pub on_pause: Option<OnPause>,
    pub on_step: Option<OnStep>,
    /// The attached agent that made the recording, to decide again in the place of the log.
    pub agent: Option<RunAgent>,
}

/// A step has run. Its verdict comes with those of the others.
#[derive(Debug, Clone, PartialEq)]
pub struct Progress {
    pub index: u32,
    /// How many steps the recording has, step 0 included.
    pub total: u32,
    pub action: String,
}

pub struct Replayed {
    pub diff: Diff,
    pub recording: Arc<Run>,
    /// The replay, which is in `results`.
    pub run: Run,
    pub results: Log,
}

/// Replays the finished steps of the run with this whole id. When `stop` is cancelled, the step under way is finished
/// and the next one fails.
pub async fn replay(log: Arc<Log>, run_id: &str, options: ReplayOptions, stop: &CancellationToken) -> Result<Replayed> {
    replay_on(browser::launch, log, run_id, options, stop).await
}

pub(crate) async fn replay_on<Launching: Future<Output = reenact_recorder::Result<Box<dyn Computer>>>>(
    launch: impl FnOnce(BrowserOptions, BrowserSetup, Box<dyn World>, RunWriter) -> Launching,
    log: Arc<Log>,
    run_id: &str,
    options: ReplayOptions,
    stop: &CancellationToken,
) -> Result<Replayed> {
    let (source, id) = (log.clone(), run_id.to_owned());
    let recording = Arc::new(blocking(move || source.run(&id)).await?);
    if recording.desktop().is_some() {
        if options.agent.is_some() {
            return Err(Error::Usage(format!("run {run_id} is of a desktop, and an agent attaches only to a browser")));
        }
        return Box::pin(crate::desktop::replay((log, recording), options, stop)).await;
    }
    let mut decider = RecordedDecider::new(recording.clone());
    let (Some(setup), Some((url, settle))) = (recording.setup.clone(), decider.opening()) else {
        return Err(Error::Usage(format!("run {run_id} ended before it opened a page, so there is nothing to replay")));
    };
    validate(&log, &recording, &options)?;
    let world = Box::new(RecordedWorld::new(log.clone(), recording.clone()));
    let writer = start_run(&log, &recording, &options).await?;

    let (mut session, mut conduct) = (None, Conduct::default());
    let url = url.to_owned();
    let performed = async {
        let computer = launch(browser_options(&recording, &options), setup, world, writer.clone()).await?;
        let is_redrawn =
            recording.renderer.as_ref().zip(computer.renderer()).is_some_and(|(then, now)| !then.draws_like(now));
        if is_redrawn {
            decider.aim_at_targets(log.clone(), !options.no_heal);
        }
        let session = session.insert(Session::open(computer, writer.clone(), &url, &settle).await?);
        let Some(agent) = &options.agent else {
            return perform(session, &mut decider, &writer, &recording, &options, stop).await;
        };
        let rerun = Rerun {
            log: &log,
            recording: &recording,
            decider: &decider,
            writer: &writer,
            options: &options,
            is_redrawn,
        };
        let end;
        (end, conduct) = Box::pin(rerun.perform(session, agent, stop)).await?;
        Ok(end)
    }
    .await;

    let judging = async {
        results::seal(&writer, performed).await?;
        let id = writer.id().to_owned();
        let mut replayed = blocking(move || judge(&log, recording, &id, &options)).await?;
        conduct.amend(&mut replayed.diff);
        Ok(replayed)
    };
    // The verdict rests on the steps, so the browser may take its time to exit, and may exit badly.
    let closing = async { session?.close().await.ok() };
    tokio::join!(closing, judging).1
}

fn validate(log: &Log, recording: &Run, options: &ReplayOptions) -> Result<()> {
    let last = events::finished_steps(recording).len() - 1;
    if let Some(step) = options.pause_at.filter(|&step| step as usize > last) {
        return Err(Error::Usage(format!("cannot pause at step {step}: the run has steps 0 to {last}")));
    }
    prepare_outputs(log, &options.results.log, options.frames_dir.as_deref())
}

async fn start_run(log: &Log, recording: &Run, options: &ReplayOptions) -> Result<RunWriter> {
    let pause = options.pause_at.map(|step| (PAUSE_SETTING.to_owned(), step.to_string()));
    let settings = pause.into_iter().chain([("compare".to_owned(), options.compare.to_string())]).collect();
    let start = options.results.start(recording, RunKind::Replay, settings);
    let writing = WriterOptions {
        // The log gives the page only stand-ins, but an agent's own scripts can give it anything.
        scrub: options.agent.is_some(),
        stand_ins: events::stand_ins(recording).map(str::to_owned).collect(),
        ..Default::default()
    };
    options.results.writer(start, log, writing).await
}

fn browser_options(recording: &Run, options: &ReplayOptions) -> BrowserOptions {
    let mut browser = options.browser.clone();
    browser.kind = recording.renderer.as_ref().map(|renderer| renderer.kind);
    browser.user_agent = recording.renderer.as_ref().map(|renderer| renderer.user_agent.clone());
    browser.without_gpu = !events::all(recording).any(|event| matches!(event, Event::Notice(Notice::GpuUsed)));
    browser.pool.take_if(|_| options.agent.is_some() || events::needs_own_browser(recording));
    browser.inspectable |= options.pause_at.is_some();
    browser
}

/// Goes on from the opened page as fast as it takes the steps.
async fn hurry(
    session: &mut Session,
    decider: &RecordedDecider,
    recording: &Run,
    options: &ReplayOptions,
    stop: &CancellationToken,
) -> Result<RunEnd> {
    report(session.last(), recording, options)?;
    let next = |last: &Step| decider.overlapping(last).filter(|_| !stop.is_cancelled());
    session.repeat(next, |step| report(step, recording, options)).await?;
    Ok(if decider.next(session.last()).is_some() { RunEnd::Interrupted } else { RunEnd::Finished })
}

/// Goes on from the opened page, one step at a time if anything has to look at each before the next.
async fn perform(
    session: &mut Session,
    decider: &mut RecordedDecider,
    writer: &RunWriter,
    recording: &Run,
    options: &ReplayOptions,
    stop: &CancellationToken,
) -> Result<RunEnd> {
    let is_watched = options.browser.headed || options.pace.is_some() || options.pause_at.is_some();
    if !is_watched && !decider.is_aiming() && options.ignored_selectors.is_empty() {
        return hurry(session, decider, recording, options, stop).await;
    }
    loop {
        report(session.last(), recording, options)?;
        if !options.ignored_selectors.is_empty() {
            let Survey { text, controls, parts, .. } = session.survey(&options.ignored_selectors).await?;
            let masked = Masked { step: session.last().index, areas: areas(&parts, &[]), rest: Some([text, controls]) };
            writer.append(Event::Checking(Checking::Masked(masked)));
        }
        if let Some(pace) = options.pace {
            stop.run_until_cancelled(tokio::time::sleep(pace)).await;
        }
        if options.pause_at == Some(session.last().index) || decider.next(session.last()).is_none() {
            break;
        }
        let before = session.last().index;
        session.drive(decider, Some(1), stop).await?;
        if session.last().index == before {
            return Ok(RunEnd::Interrupted);
        }
    }
    // A step that fails before the one asked for is just as worth a look.
    if let (Some(_), Some(on_pause)) = (options.pause_at, &options.on_pause) {
        // Closing the window is one way to end the pause.
        let _ = session.idle_until(stop.run_until_cancelled(on_pause())).await;
    }
    Ok(RunEnd::Finished)
}

pub(crate) fn report(step: &Step, recording: &Run, options: &ReplayOptions) -> Result<()> {
    write_frame(step, options.frames_dir.as_deref())?;
    if let Some(on_step) = &options.on_step {
        let steps = events::finished_steps(recording);
        on_step(&Progress {
            index: step.index,
            total: steps.len() as u32,
            action: phrase(&steps[step.index as usize]),
        });
    }
    Ok(())
}

fn judge(log: &Log, recording: Arc<Run>, id: &str, options: &ReplayOptions) -> Result<Replayed> {
    let (results, run) = options.results.read(id)?;
    let diff = diff((log, &recording), (&results, &run), options.compare)?;
    Ok(Replayed { diff, recording, run, results })
}
