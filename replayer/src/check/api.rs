//! The world of `--recorded-api`: a live front end whose data comes from the log.

use std::collections::{BTreeMap, HashMap, HashSet};

use bytes::Bytes;
use reenact_recorder::{Result, Route, World};
use reenact_store::{
    Blob, Run,
    event::{Event, ExchangeId, Input, Request, RequestKind},
};

use crate::{
    RecordedWorld, events,
    live::{Moves, changes_state},
};

pub(super) struct RecordedApi {
    recorded: RecordedWorld,
    moves: Moves,
    step: u32,
    /// What came on each stream and socket after it had opened, with the step in which it came.
    later: HashMap<ExchangeId, Vec<(u32, Input)>>,
    opened: HashSet<ExchangeId>,
}

impl RecordedApi {
    pub fn new(recorded: RecordedWorld, run: &Run, moves: &Moves) -> Self {
        let mut later = HashMap::<_, Vec<_>>::new();
        for (place, event) in events::placed(run) {
            if let Event::Input(input) = event
                && let Some(exchange) = input.exchange()
            {
                later.entry(exchange).or_default().push((place.step, input.clone()));
            }
        }
        Self { recorded, moves: moves.with_sockets(), step: 0, later, opened: HashSet::new() }
    }

    /// With its body at hand, and its redirects and CORS headers on the new origins.
    fn moved(&self, mut input: Input) -> Input {
        if let Input::Response { body, .. } = &mut input {
            body.bytes = self.recorded.load(body).ok();
        }
        if let Input::Response { head, .. } | Input::StreamStart { head, .. } = &mut input {
            for (name, value) in &mut head.headers {
                match name.to_lowercase().as_str() {
                    "location" => *value = self.moves.apply(value),
                    "access-control-allow-origin" => *value = self.moves.apply(value).trim_end_matches('/').into(),
                    _ => {}
                }
            }
        }
        input
    }
}

impl World for RecordedApi {
    fn is_live(&self) -> bool {
        false
    }

    fn has_network(&self) -> bool {
        true
    }

    fn sends(&self, request: &Request) -> bool {
        !matches!(request.kind, RequestKind::Data | RequestKind::Socket) && !changes_state(request)
    }

    fn route(&mut self, request: &Request, step: u32) -> Route {
        if self.sends(request) {
            return Route::Live;
        }
        let as_recorded = Request { url: self.moves.reversed().apply(&request.url), ..request.clone() };
        let route = self.recorded.route(&as_recorded, step);
        if let Route::Recorded { exchange, .. } = route {
            self.opened.insert(exchange);
        }
        route
    }

    /// The first input comes at once, and the rest of a stream or socket in the steps in which it came before.
    fn answer(&self, exchange: ExchangeId) -> Vec<Input> {
        let inputs = self.later.get(&exchange).into_iter().flatten().enumerate();
        let due = inputs.filter(|(index, (step, _))| *index == 0 || *step <= self.step);
        due.map(|(_, (_, input))| self.moved(input.clone())).collect()
    }

    fn due(&mut self, step: u32) -> Vec<Input> {
        self.step = step;
        let open: BTreeMap<_, _> = self.later.iter().filter(|(exchange, _)| self.opened.contains(exchange)).collect();
        let inputs = open.into_values().flat_map(|inputs| inputs.iter().skip(1));
        inputs.filter(|(own, _)| *own == step).map(|(_, input)| input.clone()).collect()
    }

    fn load(&self, body: &Blob) -> Result<Bytes> {
        self.recorded.load(body)
    }

    fn entropy(&self) -> BTreeMap<String, Bytes> {
        self.recorded.entropy()
    }

    fn first_free_exchange(&self) -> ExchangeId {
        self.recorded.first_free_exchange()
    }
}
