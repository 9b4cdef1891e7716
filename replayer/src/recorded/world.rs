use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use bytes::Bytes;
use reenact_recorder::{Route, World};
use reenact_store::{
    Blob, Log, Run,
    event::{Event, ExchangeId, Input, Request},
};

use super::bodies::Bodies;
use crate::{events, matching::Matcher};

/// Answers a page's requests from a run, and reaches nothing else.
pub struct RecordedWorld(Arc<Shared>);

struct Shared {
    log: Arc<Log>,
    run: Arc<Run>,
    index: OnceLock<Index>,
    bodies: Bodies,
}

struct Index {
    matcher: Mutex<Matcher>,
    answers: HashMap<ExchangeId, Vec<Input>>,
}

impl RecordedWorld {
    /// Returns at once. A thread indexes the run and reads its bodies while the browser starts.
    pub fn new(log: Arc<Log>, run: Arc<Run>) -> Self {
        let shared = Arc::new(Shared { bodies: Bodies::new(log.clone()), log, run, index: OnceLock::new() });
        let ahead = shared.clone();
        std::thread::spawn(move || {
            ahead.index();
            let bodies = events::all(&ahead.run).filter_map(|event| match event {
                Event::Input(Input::Response { body, .. }) => Some(body),
                _ => None,
            });
            ahead.bodies.read_ahead(&bodies.collect::<Vec<_>>());
        });
        Self(shared)
    }
}

impl Drop for RecordedWorld {
    fn drop(&mut self) {
        self.0.bodies.close();
    }
}

impl Shared {
    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let (mut requests, mut answers) = (Vec::new(), HashMap::<_, Vec<_>>::new());
            for (place, event) in events::placed(&self.run) {
                match event {
                    Event::Request(request) => requests.push((place.step, request.clone())),
                    Event::Input(input) => {
                        if let Some(exchange) = input.exchange() {
                            answers.entry(exchange).or_default().push(input.clone());
                        }
                    }
                    _ => {}
                }
            }
            let start_unix_ms = self.run.setup.as_ref().map_or(0, |setup| setup.start_unix_ms);
            Index { matcher: Mutex::new(Matcher::new(requests, start_unix_ms)), answers }
        })
    }
}

impl World for RecordedWorld {
    fn is_live(&self) -> bool {
        false
    }

    fn route(&mut self, request: &Request, step: u32) -> Route {
        let mut matcher = self.0.index().matcher.lock().unwrap_or_else(PoisonError::into_inner);
        matcher.route(request, step, &|body| self.0.log.blob(body).ok())
    }

    fn answer(&self, exchange: ExchangeId) -> Vec<Input> {
        self.0.index().answers.get(&exchange).cloned().unwrap_or_default()
    }

    fn load(&self, body: &Blob) -> reenact_recorder::Result<Bytes> {
        Ok(self.0.bodies.load(body)?)
    }

    fn entropy(&self) -> BTreeMap<String, Bytes> {
        let mut drawn = BTreeMap::<&str, Vec<u8>>::new();
        for event in events::all(&self.0.run) {
            if let Event::Entropy { realm, bytes } = event {
                drawn.entry(realm).or_default().extend_from_slice(bytes);
            }
        }
        drawn.into_iter().map(|(realm, bytes)| (realm.to_owned(), bytes.into())).collect()
    }

    fn first_free_exchange(&self) -> ExchangeId {
        let used = events::all(&self.0.run).filter_map(|event| match event {
            Event::Request(request) => Some(request.exchange),
            _ => None,
        });
        used.max().map_or(0, |highest| highest.saturating_add(1))
    }
}
