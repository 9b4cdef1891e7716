//! Runs built from events in real logs, with no browser.

mod audit;
mod export;
mod har;
mod replay;
mod traffic;
mod verdicts;

use std::{path::PathBuf, sync::Arc};

use reenact_store::{Blob, Frame, Log, Pixels, Run, RunWriter, WriterOptions, event::*, new_run_id};
use tempfile::TempDir;

use crate::{Diff, Signals, Verdict, diff};

const SITE: &str = "http://shop.test";

/// One step of a run to be written.
#[derive(Clone)]
struct Step {
    before: Vec<Event>,
    action: Action,
    target: Option<reenact_store::event::Target>,
    after: Vec<Event>,
    failure: Option<String>,
    observation: Option<Observation>,
}

/// Step 0 and then clicks, all on the same page.
fn steps(count: usize) -> Vec<Step> {
    let observation = Observation {
        frame: Frame::from_pixels(&Pixels::filled(40, 20, [255; 3])),
        url: format!("{SITE}/"),
        title: "Shop".into(),
        text: Blob::new("Cart\nTotal 18"),
        controls: Blob::new("button \"Pay\""),
    };
    let step = |index| Step {
        before: Vec::new(),
        action: if index == 0 { Action::Goto { url: SITE.into() } } else { Action::click(Point { x: 1, y: 2 }) },
        target: None,
        after: Vec::new(),
        failure: None,
        observation: Some(observation.clone()),
    };
    (0..count).map(step).collect()
}

impl Step {
    fn page(&mut self) -> &mut Observation {
        self.observation.as_mut().unwrap()
    }
}

fn request(exchange: ExchangeId, method: &str, path: &str, body: &str, source: AnswerSource) -> Event {
    let (method, url) = (method.to_owned(), format!("{SITE}{path}"));
    let body = (!body.is_empty()).then(|| Blob::new(body.to_owned()));
    Event::Request(Request { exchange, kind: RequestKind::Data, method, url, headers: Vec::new(), body, source })
}

fn head(status: u16) -> ResponseHead {
    ResponseHead { status, status_text: String::new(), headers: vec![("Content-Type".into(), "text/plain".into())] }
}

fn response(exchange: ExchangeId, status: u16) -> Event {
    Event::Input(Input::Response { exchange, head: head(status), body: Blob::new(format!("answer {exchange}")) })
}

fn browser_started(build: &str) -> Event {
    let (locale, timezone, viewport) = ("en-US".into(), "UTC".into(), Viewport::default());
    let setup = BrowserSetup { viewport, locale, timezone, seed: 7, start_unix_ms: 0, storage_state: None };
    let (platform, user_agent, font_fingerprint) = Default::default();
    let renderer = Renderer { kind: BrowserKind::Full, build: build.into(), platform, user_agent, font_fingerprint };
    Event::BrowserStarted { setup, renderer }
}

/// A run, alone in a log.
struct Logged {
    folder: TempDir,
    log: Arc<Log>,
    run: Run,
}

impl Logged {
    /// It is left without an end, like a run that was killed.
    fn write(parent: Option<&Logged>, steps: Vec<Step>, trailing: Vec<Event>) -> Self {
        let start = RunStart {
            id: new_run_id(),
            name: "cart".into(),
            kind: if parent.is_some() { RunKind::Replay } else { RunKind::Recording },
            parent: parent.map(|parent| parent.run.start.id.clone()),
            operator: "tester".into(),
            reenact_version: "0".into(),
            settings: Default::default(),
            meta: Default::default(),
        };
        Self::starting(start, steps, trailing)
    }

    fn starting(start: RunStart, steps: Vec<Step>, trailing: Vec<Event>) -> Self {
        let (folder, id) = (TempDir::new().unwrap(), start.id.clone());
        let path = folder.path().join("log.db");
        let options = WriterOptions { scrub: false, durable: false, ..Default::default() };
        let writer = RunWriter::create(&path, start, options).unwrap();
        if !steps.iter().flat_map(|step| &step.before).any(|event| matches!(event, Event::BrowserStarted { .. })) {
            writer.append(browser_started("156"));
        }
        for (Step { before, action, target, after, failure, observation }, step) in steps.into_iter().zip(0..) {
            let (acted, outcome) = (Event::Action { step, action, target }, Outcome { step, failure, observation });
            [before, vec![acted], after, vec![Event::Outcome(outcome)]]
                .concat()
                .into_iter()
                .for_each(|e| writer.append(e));
        }
        trailing.into_iter().for_each(|event| writer.append(event));
        drop(writer);
        let log = Log::open(&path).unwrap();
        Self { run: log.run(&id).unwrap(), log: Arc::new(log), folder }
    }

    fn recording(steps: Vec<Step>) -> Self {
        Self::write(None, steps, Vec::new())
    }

    fn replayed_as(&self, steps: Vec<Step>) -> Self {
        Self::write(Some(self), steps, Vec::new())
    }

    fn side(&self) -> (&Log, &Run) {
        (&self.log, &self.run)
    }

    fn diff(&self, right: &Logged) -> Diff {
        diff(self.side(), right.side(), Signals::default()).unwrap()
    }

    fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

fn replay_diff(recorded: Vec<Step>, replayed: Vec<Step>) -> Diff {
    let recording = Logged::recording(recorded);
    recording.diff(&recording.replayed_as(replayed))
}

fn unrelated_diff(left: Vec<Step>, right: Vec<Step>) -> Diff {
    Logged::recording(left).diff(&Logged::recording(right))
}

/// A run of one step in which this happens.
fn with(events: impl Into<Vec<Event>>) -> Vec<Step> {
    steps(1).into_iter().zip([events.into()]).map(|(step, after)| Step { after, ..step }).collect()
}

fn verdicts(diff: &Diff) -> Vec<Verdict> {
    diff.steps.iter().map(|step| step.verdict).collect()
}

/// All that a person would read about the first step that differs.
fn explanation(diff: &Diff) -> Vec<String> {
    let differences = diff.first_difference().into_iter().flat_map(|step| &step.differences);
    differences.flat_map(|difference| [vec![difference.to_string()], difference.details()].concat()).collect()
}
