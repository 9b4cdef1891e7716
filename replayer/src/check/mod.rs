//! A check: the ordinary loop with a recorded decider on a live site, logged as a run and compared.
//!
//! `docs/checking.md` describes it.

mod accept;
mod api;
mod decider;
mod expected;
mod learn;
mod repeater;

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, OnceLock, PoisonError},
    time::Duration,
};

pub use accept::accept;
pub(crate) use decider::confirm_again;
pub(crate) use expected::areas;
pub use learn::learn;
use reenact_recorder::{
    LiveWorld, Session, Survey, UNIQUE, Variables, World,
    browser::{self, BrowserOptions, fresh_setup},
    desktop::DesktopOptions,
    model::Consent,
};
use reenact_store::{
    Listener, Log, Run, RunWriter, WriterOptions,
    event::{Action, BrowserSetup, Checking, Event, Renderer, RunEnd, RunKind, RunStart, TaskEnd},
};
pub(crate) use repeater::Repeater;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use url::Url;

use self::{api::RecordedApi, decider::CheckingDecider, expected::Script};
use crate::{
    Diff, Error, Ignore, RecordedWorld, ReplayOptions, Result, Signal, Signals, diff,
    diff::{Eye, IGNORE_SETTING, Lens, MOVES_SETTING},
    events,
    live::{HOMES_SETTING, Site, Typed},
    replay::replay,
    results::{self, Results, blocking, prepare_outputs},
};

/// A run with the log that holds its frames.
pub type Logged = (Arc<Log>, Arc<Run>);

#[derive(Clone, Default)]
pub struct CheckOptions {
    /// Its `kind` and its `start_url` follow from the recording.
    pub browser: BrowserOptions,
    /// For a run that was recorded on a desktop.
    pub desktop: DesktopOptions,
    pub results: Results,
    pub frames_dir: Option<PathBuf>,
    pub compare: Signals,
    pub site: Site,
    /// A plain variable that is not here keeps its recorded value.
    pub variables: Variables,
    pub storage_state: Option<String>,
    pub ignore: Ignore,
    pub no_heal: bool,
    pub recorded_api: bool,
    /// Runs an attached agent's logged scripts, which can do all that the page can.
    pub allows_scripts: bool,
    /// How long a quiet page is given to show what it did in the recording.
    pub patience: Duration,
    /// Answers the safety confirmations that the recording needed. Without it they are declined.
    pub consent: Option<Arc<tokio::sync::Mutex<dyn Consent>>>,
    /// Keeps what [`learn`] needs.
    pub surveys: bool,
    /// Hears the check's events as they happen.
    pub listener: Option<Listener>,
}

pub struct Checked {
    pub diff: Diff,
    /// The recording, or the replay of it that the check was compared with, and then the check.
    pub sides: [Logged; 2],
    pub(crate) surveys: Vec<Survey>,
    pub(crate) ignore: Ignore,
}

/// Repeats `recording` on the live site. When `stop` is cancelled, the step under way is finished and the next fails.
pub async fn check(recording: Logged, options: &CheckOptions, stop: &CancellationToken) -> Result<Checked> {
    if recording.1.desktop().is_some() {
        return Box::pin(crate::desktop::check(recording, options, stop)).await;
    }
    let (log, run) = &recording;
    let opened = !events::finished_steps(run).is_empty();
    let (Some(setup), Some(start_url), true) = (&run.setup, options.site.start_url(run), opened) else {
        return Err(Error::Usage(format!(
            "run {} opened no page in a browser, so there is nothing to check",
            run.start.id
        )));
    };
    prepare_outputs(log, &options.results.log, options.frames_dir.as_deref())?;
    let variables = variables(run, options, &start_url);
    let start = run_start(&recording, options, &variables);
    let lens = Lens::new((log, run), &start.settings, None)?;
    let script = Arc::new(OnceLock::new());
    let listeners = [Some(note_writes(script.clone())), options.listener.clone()];
    let listener: Option<Listener> =
        Some(Arc::new(move |entry| listeners.iter().flatten().for_each(|listener| listener(entry))));
    let writer = options.results.writer(start, log, WriterOptions { listener, ..Default::default() }).await?;

    let (mut session, mut reference, mut surveys) = (None, None, Vec::new());
    let performed = async {
        let (setup, world) = surroundings(&recording, setup, options);
        let computer =
            Box::pin(browser::launch(browser_options(run, options, start_url), setup, world, writer.clone())).await?;
        reference = local_reference(&recording, computer.renderer().cloned(), options, stop).await?;
        reference.iter().for_each(|(_, run)| writer.append(Event::Checking(Checking::Reference(run.start.id.clone()))));
        let (shown, typed) = (reference.as_ref().unwrap_or(&recording), Typed::of(run));
        let made = Arc::new(Script::new((&shown.0, &shown.1), &typed, lens, variables.clone())?);
        let (script, moves) = (script.get_or_init(|| made).clone(), options.site.moves_for(run));
        let mut decider = CheckingDecider {
            options,
            log,
            recording: run,
            shown: &shown.1,
            script,
            typed,
            moves,
            has_diverged: false,
            surveys: Vec::new(),
        };
        let Action::Goto { url } = decider.action(0) else { return Err(Error::Usage("the run opened no page".into())) };
        let session =
            session.insert(Session::open_with(variables, computer, writer.clone(), &url, &decider.settle(0)).await?);
        let end = session.drive(&mut decider, None, stop).await?;
        surveys = decider.surveys;
        Ok(if end == TaskEnd::Stopped { RunEnd::Interrupted } else { RunEnd::Finished })
    }
    .await;

    let judging = async {
        results::seal(&writer, performed).await?;
        let mut checked = judge(recording.clone(), &writer, options).await?;
        checked.sides[0] = reference.unwrap_or(recording.clone());
        Ok(Checked { surveys, ..checked })
    };
    let closing = async { if let Some(session) = session { session.close().await } else { Ok(()) } };
    match tokio::join!(closing, judging) {
        (Err(error), Ok(_)) if options.browser.save_storage_state.is_some() => Err(error.into()),
        (_, checked) => checked,
    }
}

/// Compares the run that `writer` has sealed with `recording`.
pub(crate) async fn judge(recording: Logged, writer: &RunWriter, options: &CheckOptions) -> Result<Checked> {
    let (id, options) = (writer.id().to_owned(), options.clone());
    blocking(move || {
        let (results, run) = options.results.read(&id)?;
        let diff = diff((&recording.0, &recording.1), (&results, &run), options.compare)?;
        let sides = [recording, (Arc::new(results), Arc::new(run))];
        Ok(Checked { diff, sides, surveys: Vec::new(), ignore: options.ignore })
    })
    .await
}

pub(crate) fn variables(run: &Run, options: &CheckOptions, start_url: &Url) -> Variables {
    let mut variables = Variables::from_settings(&run.start.settings);
    // The recorded answers hold the recorded values.
    if options.recorded_api {
        return variables;
    }
    variables.plain.remove(UNIQUE);
    variables.plain.extend(options.variables.plain.clone());
    Variables { secrets: options.variables.secrets.clone(), ..variables }.for_run(start_url)
}

pub(crate) fn run_start((log, run): &Logged, options: &CheckOptions, variables: &Variables) -> RunStart {
    let mut settings = BTreeMap::from([
        ("compare".to_owned(), options.compare.to_string()),
        ("log".to_owned(), std::path::absolute(log.path()).unwrap_or_default().display().to_string()),
        (MOVES_SETTING.to_owned(), json!(options.site.moves_for(run)).to_string()),
        (HOMES_SETTING.to_owned(), json!(options.site.homes_after(run)).to_string()),
        (IGNORE_SETTING.to_owned(), json!(options.ignore.rules).to_string()),
    ]);
    let switches = [("no_heal", options.no_heal), ("recorded_api", options.recorded_api)];
    settings.extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| (name.into(), "true".into())));
    settings.extend(variables.settings());
    options.results.start(run, RunKind::Check, settings)
}

fn note_writes(script: Arc<OnceLock<Arc<Script>>>) -> Listener {
    Arc::new(move |entry| {
        if let (Event::Request(request), Some(script)) = (&entry.event, script.get()) {
            script.sent.lock().unwrap_or_else(PoisonError::into_inner).extend(script.write(request, Eye::Right));
        }
    })
}

/// A reused id or a stale date would corrupt real data, so a live back end gets today's date and a new seed.
fn surroundings((log, run): &Logged, setup: &BrowserSetup, options: &CheckOptions) -> (BrowserSetup, Box<dyn World>) {
    let storage_state = options.storage_state.clone();
    if !options.recorded_api {
        let fresh = fresh_setup(setup.viewport, setup.locale.clone(), setup.timezone.clone());
        return (BrowserSetup { storage_state, ..fresh }, Box::new(LiveWorld));
    }
    let moves = options.site.moves_for(run);
    let recorded = setup.storage_state.as_deref().map(|state| moves.apply_to_storage_state(state));
    let world = RecordedApi::new(RecordedWorld::new(log.clone(), run.clone()), run, &moves);
    (BrowserSetup { storage_state: storage_state.or(recorded), ..setup.clone() }, Box::new(world))
}

fn browser_options(run: &Run, options: &CheckOptions, start_url: Url) -> BrowserOptions {
    let mut browser = options.browser.clone();
    browser.kind = run.renderer.as_ref().map(|renderer| renderer.kind);
    browser.pool.take_if(|_| events::needs_own_browser(run));
    browser.network.closed_origins = options.site.moves_for(run).closed();
    if !browser.network.allowed_hosts.is_empty() {
        browser.network.allowed_hosts.extend(start_url.host_str().map(str::to_owned));
    }
    // A log cannot grant itself this machine's files.
    browser.start_url = Some(start_url).filter(|url| url.origin().is_tuple());
    browser
}

/// The recording as this machine draws it, and with the ignored elements located, if either is needed and can be had.
async fn local_reference(
    (log, run): &Logged,
    renderer: Option<Renderer>,
    options: &CheckOptions,
    stop: &CancellationToken,
) -> Result<Option<Logged>> {
    let draws_alike = run.renderer.as_ref().zip(renderer).is_some_and(|(then, now)| then.draws_like(&now));
    let can_draw_alike = options.browser.remote.is_none();
    if options.ignore.selectors.is_empty()
        && (draws_alike || !can_draw_alike || !options.compare.contains(Signal::Pixels))
    {
        return Ok(None);
    }
    let replaying = ReplayOptions {
        browser: BrowserOptions {
            executable: options.browser.executable.clone(),
            pool: options.browser.pool.clone(),
            ..Default::default()
        },
        results: options.results.clone().keeping_all(),
        compare: Signal::ALL.into_iter().filter(|&signal| signal != Signal::Pixels).collect(),
        ignored_selectors: options.ignore.selectors.clone(),
        ..ReplayOptions::default()
    };
    let replayed = Box::pin(replay(log.clone(), &run.start.id, replaying, stop)).await?;
    Ok(replayed.diff.verdict.passes().then(|| (Arc::new(replayed.results), Arc::new(replayed.run))))
}
