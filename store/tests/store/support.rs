//! Logs in temporary folders, and events to fill them with.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use rand::{RngCore, SeedableRng, rngs::StdRng};
use reenact_store::{Blob, Frame, Log, Pixels, RunWriter, WriterOptions, event::*, new_run_id};
use tempfile::TempDir;

pub struct TestLog {
    pub folder: TempDir,
    pub path: PathBuf,
}

impl TestLog {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("log.db"), folder }
    }

    pub fn writer(&self, name: &str) -> RunWriter {
        RunWriter::create(&self.path, start(name), WriterOptions::default()).unwrap()
    }

    /// Returns the id of a finished run.
    pub async fn record(&self, name: &str, events: impl IntoIterator<Item = Event>) -> String {
        let writer = self.writer(name);
        events.into_iter().for_each(|event| writer.append(event));
        writer.finish(RunEnd::Finished).await.unwrap();
        writer.id().to_owned()
    }

    pub fn open(&self) -> Log {
        Log::open(&self.path).unwrap()
    }

    /// A copy of the files as a kill would leave them. Another process makes it, because closing a file in this one would
    /// drop SQLite's locks on it.
    pub fn snapshot(&self) -> Self {
        let copy = Self::new();
        let files = self.folder.path().join(".");
        assert!(Command::new("cp").arg("-R").arg(files).arg(copy.folder.path()).status().unwrap().success());
        copy
    }

    pub fn size(&self) -> u64 {
        fs::metadata(&self.path).unwrap().len()
    }

    pub fn files(&self) -> Vec<String> {
        files_in(self.folder.path())
    }
}

pub fn files_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|f| f.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

pub fn start(name: &str) -> RunStart {
    RunStart {
        id: new_run_id(),
        name: name.into(),
        kind: RunKind::Recording,
        parent: None,
        operator: "tester".into(),
        reenact_version: "0".into(),
        settings: BTreeMap::new(),
        meta: BTreeMap::new(),
    }
}

pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    StdRng::seed_from_u64(seed).fill_bytes(&mut bytes);
    bytes
}

/// A screen of noise that depends on `page`, with a small patch that depends on `step`.
pub fn screen(page: u64, step: u32) -> Pixels {
    let mut rgb = noise(page, 96 * 64 * 3);
    rgb[3000..3012].copy_from_slice(&noise(step.into(), 12));
    Pixels { width: 96, height: 64, rgb }
}

pub fn outcome(step: u32, pixels: &Pixels, text: &str) -> Event {
    let observation = Observation {
        frame: Frame::from_pixels(pixels),
        url: "http://shop.test/".into(),
        title: "Shop".into(),
        text: Blob::new(text.to_owned()),
        controls: Blob::new("button \"Pay\""),
    };
    Event::Outcome(Outcome { step, failure: None, observation: Some(observation) })
}

pub fn browser_started(storage_state: Option<String>) -> Event {
    let (locale, timezone) = ("en-US".into(), "UTC".into());
    Event::BrowserStarted {
        setup: BrowserSetup {
            viewport: Viewport::default(),
            locale,
            timezone,
            seed: 1,
            start_unix_ms: 2,
            storage_state,
        },
        renderer: Renderer {
            kind: BrowserKind::HeadlessShell,
            build: "156".into(),
            platform: "linux".into(),
            user_agent: "agent".into(),
            font_fingerprint: "fonts".into(),
        },
    }
}

pub fn headers(pairs: &[(&str, &str)]) -> Headers {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

pub fn request(exchange: u32, kind: RequestKind, url: &str, pairs: &[(&str, &str)], body: Option<&str>) -> Event {
    Event::Request(Request {
        exchange,
        kind,
        method: if body.is_some() { "POST" } else { "GET" }.into(),
        url: url.into(),
        headers: headers(pairs),
        body: body.map(|body| Blob::new(body.to_owned())),
        source: AnswerSource::Live,
    })
}

pub fn response(exchange: u32, pairs: &[(&str, &str)], body: impl AsRef<[u8]>) -> Event {
    let head = ResponseHead { status: 200, status_text: "OK".into(), headers: headers(pairs) };
    Event::Input(Input::Response { exchange, head, body: Blob::new(body.as_ref().to_vec()) })
}

pub fn model_request(kept_parts: u32, parts: Vec<BodyPart>) -> Event {
    Event::ModelRequest(ModelRequest {
        provider: "openai".into(),
        model: "a-model".into(),
        url: "http://model.test/".into(),
        headers: Vec::new(),
        attempt: 1,
        kept_parts,
        parts,
    })
}

pub fn step(page: u64, index: u32) -> Vec<Event> {
    vec![
        Event::Input(Input::DateJump { by_ms: 900 }),
        Event::Action { step: index, action: Action::click(Point { x: 3, y: 4 }), target: None },
        request(index, RequestKind::Data, "http://shop.test/cart", &[], None),
        response(index, &[("Content-Type", "application/json")], format!(r#"{{"page":{page},"items":{index}}}"#)),
        Event::Notice(Notice::TabOpened),
        outcome(index, &screen(page, index), &format!("Page {page} has {index} items")),
    ]
}

pub fn steps(page: u64, count: u32) -> Vec<Event> {
    (0..count).flat_map(|index| step(page, index)).collect()
}

/// Asserts that the run is whole and that its steps are those of [`steps`]. Returns how many it has.
pub fn assert_steps(log: &Log, id: &str, page: u64) -> u32 {
    log.verify(id).unwrap();
    let run = log.run(id).unwrap();
    for (index, step) in (0..).zip(&run.steps) {
        let seen = step.observation.as_ref().unwrap();
        assert_eq!(step.index, index);
        assert_eq!(log.pixels(&seen.frame).unwrap(), screen(page, index));
        assert_eq!(log.text(&seen.text).unwrap(), format!("Page {page} has {index} items"));
    }
    run.steps.len() as u32
}

pub fn everything_in(test: &TestLog) -> Vec<u8> {
    crate::everything::in_log(&test.snapshot().path)
}
