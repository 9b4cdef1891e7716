use std::{
    fs,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use reenact_recorder::{Computer, Control, Error as RecorderError, Performed, Route, Settle, World};
use reenact_store::{RunStatus, event::AnswerSource::Live};
use tokio_util::sync::CancellationToken;

use super::*;
use crate::{
    Error, Note, RecordedDecider, RecordedWorld, ReplayOptions, Replayed, Result, Results, Verdict::*,
    replay::replay_on,
};

type Outcome<T> = reenact_recorder::Result<T>;

/// A page that makes each step's requests and shows its observation. A step without one breaks the browser.
struct ScriptedBrowser {
    script: std::vec::IntoIter<Step>,
    step: u32,
    world: Box<dyn World>,
    log: RunWriter,
    closed: Arc<AtomicBool>,
}

#[async_trait]
impl Computer for ScriptedBrowser {
    async fn prepare(&mut self, step: u32, _: &Settle) -> Outcome<()> {
        self.step = step;
        Ok(())
    }

    async fn perform(&mut self, action: &Action, settle: &Settle) -> Outcome<Performed> {
        let (step, Settle::Schedule(schedule)) = (self.script.next().unwrap(), settle) else { panic!("no schedule") };
        assert_eq!(action, &step.action);
        for event in step.after {
            let Event::Request(request) = event else { continue };
            let (exchange, source) = match self.world.route(&request, self.step) {
                Route::Recorded { exchange, source, .. } => (exchange, source),
                _ => (self.world.first_free_exchange(), AnswerSource::Missing),
            };
            self.log.append(Event::Request(Request { exchange, source, ..request }));
        }
        schedule.after.iter().for_each(|input| self.log.append(Event::Input(input.clone())));
        let observation = step.observation.ok_or_else(|| RecorderError::Computer("the browser crashed".into()))?;
        Ok(Performed { failure: step.failure, observation, notices: Vec::new() })
    }

    async fn idle(&mut self, duration: Duration) -> Outcome<()> {
        tokio::time::sleep(duration).await;
        Ok(())
    }

    async fn frame(&mut self) -> Outcome<Frame> {
        unreachable!("a recorded decider does not act on frames")
    }

    async fn target_at(&mut self, _: Point) -> Outcome<Option<Target>> {
        Ok(None)
    }

    async fn focused_target(&mut self) -> Outcome<Option<Target>> {
        Ok(None)
    }

    async fn controls(&mut self) -> Outcome<Vec<Control>> {
        Ok(Vec::new())
    }

    async fn close(&mut self) -> Outcome<()> {
        self.closed.store(true, Ordering::SeqCst);
        Ok(())
    }
}

struct Bench {
    recording: Logged,
    options: ReplayOptions,
    stop: CancellationToken,
    closed: Arc<AtomicBool>,
}

impl Bench {
    fn new(recording: Logged) -> Self {
        let options = ReplayOptions {
            results: Results::new(recording.beside("cache/results.db"), "tester"),
            ..Default::default()
        };
        Self { recording, options, stop: CancellationToken::new(), closed: Arc::default() }
    }

    async fn replay(&self, script: Vec<Step>) -> Result<Replayed> {
        let closed = self.closed.clone();
        let launch = |options: reenact_recorder::browser::BrowserOptions,
                      setup: BrowserSetup,
                      world,
                      log: RunWriter| async move {
            assert_eq!((options.kind, setup.seed), (Some(BrowserKind::Full), 7));
            log.append(browser_started("156"));
            Ok(Box::new(ScriptedBrowser { script: script.into_iter(), step: 0, world, log, closed })
                as Box<dyn Computer>)
        };
        replay_on(launch, self.recording.log.clone(), &self.recording.run.start.id, self.options.clone(), &self.stop)
            .await
    }
}

fn paying(sum: &str) -> Vec<Step> {
    let mut steps = steps(3);
    steps[1].after = vec![request(4, "POST", "/pay", sum, Live), response(4, 200)];
    steps
}

#[tokio::test]
async fn a_replay_is_a_run_of_its_own_and_leaves_the_recording_alone() {
    let mut bench = Bench::new(Logged::recording(paying("18")));
    let (frames, seen) = (bench.recording.beside("out/frames"), Arc::new(Mutex::new(Vec::new())));
    let progress = seen.clone();
    bench.options.frames_dir = Some(frames.clone());
    bench.options.on_step = Some(Arc::new(move |step| progress.lock().unwrap().push((step.index, step.total))));
    let before = fs::read(bench.recording.log.path()).unwrap();

    let replayed = bench.replay(paying("18")).await.unwrap();
    assert_eq!(verdicts(&replayed.diff), [Identical; 3]);
    assert_eq!(
        (replayed.run.status, replayed.run.start.parent.as_ref()),
        (RunStatus::Finished, Some(&replayed.diff.left))
    );
    replayed.results.verify(&replayed.diff.right).unwrap();
    assert_eq!(*seen.lock().unwrap(), [(0, 3), (1, 3), (2, 3)]);
    assert_eq!(fs::read(frames.join("0002.png")).unwrap(), steps(1)[0].page().frame.png.clone().unwrap());
    assert_eq!(fs::read(bench.recording.log.path()).unwrap(), before);
    assert!(bench.closed.load(Ordering::SeqCst));
}

#[tokio::test]
async fn a_page_that_asks_for_something_else_is_changed_and_the_replay_goes_on() {
    let replayed = Bench::new(Logged::recording(paying("18"))).replay(paying("19")).await.unwrap();
    assert_eq!(verdicts(&replayed.diff), [Identical, Changed, Identical]);
}

#[tokio::test]
async fn only_a_new_failure_skips_the_rest() {
    let mut failing = steps(3);
    failing[1].failure = Some("no history".into());
    let replayed = Bench::new(Logged::recording(failing.clone())).replay(failing.clone()).await.unwrap();
    assert_eq!(verdicts(&replayed.diff), [Identical; 3]);
    let replayed = Bench::new(Logged::recording(steps(3))).replay(failing).await.unwrap();
    assert_eq!((replayed.diff.verdict, verdicts(&replayed.diff)), (Failed, vec![Identical, Failed, Skipped]));
}

#[tokio::test]
async fn a_browser_that_breaks_fails_its_step() {
    let bench = Bench::new(Logged::recording(steps(2)));
    for (broken, expected) in [(0, [Failed, Skipped]), (1, [Identical, Failed])] {
        let mut script = steps(2);
        script[broken].observation = None;
        let replayed = bench.replay(script).await.unwrap();
        assert_eq!(verdicts(&replayed.diff), expected);
        assert_eq!(explanation(&replayed.diff), ["could not run: the browser crashed"]);
    }
}

#[tokio::test]
async fn a_recording_that_was_killed_or_broke_replays_its_finished_steps() {
    let killed = Logged::write(None, steps(2), vec![Event::Action { step: 2, action: Action::Back, target: None }]);
    let mut broke = steps(3);
    broke[2].observation = None;
    for recording in [killed, Logged::recording(broke)] {
        assert_eq!(verdicts(&Bench::new(recording).replay(steps(2)).await.unwrap().diff), [Identical; 2]);
    }
}

#[tokio::test]
async fn a_pause_keeps_the_browser_open_and_the_run_from_being_identical() {
    let mut bench = Bench::new(Logged::recording(steps(3)));
    let (closed, paused_while_open) = (bench.closed.clone(), Arc::new(AtomicBool::new(false)));
    let paused = paused_while_open.clone();
    bench.options.pause_at = Some(1);
    bench.options.on_pause = Some(Arc::new(move || {
        let (closed, paused) = (closed.clone(), paused.clone());
        Box::pin(async move { paused.store(!closed.load(Ordering::SeqCst), Ordering::SeqCst) })
    }));
    let diff = bench.replay(steps(3)).await.unwrap().diff;
    assert!(paused_while_open.load(Ordering::SeqCst));
    assert_eq!((diff.verdict, verdicts(&diff)), (Equivalent, vec![Identical, Identical, Skipped]));
    assert_eq!(diff.notes, [Note::PausedAt { step: 1 }]);
}

#[tokio::test]
async fn a_stopped_replay_is_interrupted_and_does_not_pass() {
    let bench = Bench::new(Logged::recording(steps(3)));
    bench.stop.cancel();
    let replayed = bench.replay(steps(3)).await.unwrap();
    assert_eq!((replayed.run.status, replayed.diff.verdict), (RunStatus::Interrupted, Failed));
}

#[tokio::test]
async fn what_cannot_be_done_is_refused_before_a_browser_starts() {
    let mut benches = [0, 2, 2].map(|count| Bench::new(Logged::recording(steps(count))));
    benches[1].options.pause_at = Some(2);
    benches[2].options.results.log = benches[2].recording.log.path().into();
    for bench in benches {
        assert!(matches!(bench.replay(Vec::new()).await, Err(Error::Usage(_))));
    }
}

/// Replays of a suite run as tasks of their own, so this also holds the future to being `Send`.
#[tokio::test]
async fn a_missing_browser_is_an_error_and_no_verdict() {
    let Bench { recording, mut options, stop, .. } = Bench::new(Logged::recording(steps(1)));
    options.browser.executable = Some(recording.beside("no-browser"));
    let (log, id) = (recording.log.clone(), recording.run.start.id.clone());
    let result = tokio::spawn(async move { crate::replay(log, &id, options, &stop).await }).await.unwrap();
    assert!(matches!(result, Err(Error::Recorder(RecorderError::Setup(_)))));
}

#[test]
fn a_schedule_awaits_no_request_that_the_page_ever_cancelled() {
    let tick = Input::Tick { by_ms: 16, render: true };
    let mut steps = steps(2);
    steps[0].before = vec![Event::Input(tick.clone())];
    steps[0].after = vec![request(0, "GET", "/a", "", Live), request(1, "GET", "/b", "", Live)];
    steps[1].after = vec![Event::Notice(Notice::Cancelled { exchange: 0 })];
    let decider = RecordedDecider::new(Arc::new(Logged::recording(steps).run));
    let Some((SITE, Settle::Schedule(schedule))) = decider.opening() else { panic!("no opening") };
    assert_eq!((schedule.before, schedule.after, schedule.requests), (vec![tick], vec![], vec![1]));
}

#[test]
fn the_world_holds_every_answer_and_all_entropy_in_order() {
    let drawn = |bytes: &'static str| Event::Entropy { realm: "main".into(), bytes: bytes.into() };
    let steps = with([drawn("ab"), request(6, "GET", "/slow", "", Live)]);
    let recording = Logged::write(None, steps, vec![drawn("c"), response(6, 200)]);
    let world = RecordedWorld::new(recording.log.clone(), Arc::new(recording.run.clone()));
    assert_eq!((world.is_live(), world.first_free_exchange()), (false, 7));
    assert_eq!(world.entropy()["main"], "abc");
    let [Input::Response { body, .. }] = &world.answer(6)[..] else { panic!("no answer") };
    for _ in 0..2 {
        assert_eq!(world.load(body).unwrap(), "answer 6");
    }
}
