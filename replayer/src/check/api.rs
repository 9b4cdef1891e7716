//! The world of `--recorded-api`: a live front end whose data comes from the log.

use std::collections::{BTreeMap, HashMap, VecDeque};

use bytes::Bytes;
use reenact_recorder::{Result, Route, World};
use reenact_store::{
    Blob, Run,
    event::{Event, ExchangeId, Input, Notice, Request, RequestKind, SocketMessage},
};

use crate::{
    RecordedWorld, events,
    live::{Moves, changes_state},
};

pub(super) struct RecordedApi {
    recorded: RecordedWorld,
    moves: Moves,
    returns: Moves,
    /// The answers to each recorded exchange that are still to come.
    answers: HashMap<ExchangeId, VecDeque<Answer>>,
    /// The exchanges that the page has opened, each with a step and how many messages it has sent there in that step.
    open: BTreeMap<ExchangeId, Turn>,
}

type Turn = (u32, usize);

/// It is due once the page has come as far as the recording's page had.
struct Answer {
    after: Turn,
    input: Input,
}

fn count_message(turn: &mut Turn, step: u32) {
    *turn = (step, if turn.0 == step { turn.1 + 1 } else { 1 });
}

impl RecordedApi {
    pub fn new(recorded: RecordedWorld, run: &Run, moves: &Moves) -> Self {
        let (mut answers, mut turns) = (HashMap::<_, VecDeque<_>>::new(), HashMap::<_, Turn>::new());
        for (place, event) in events::placed(run) {
            match event {
                Event::Notice(Notice::SocketSent { exchange, .. }) => {
                    count_message(turns.entry(*exchange).or_default(), place.step)
                }
                Event::Input(input) if let Some(exchange) = input.exchange() => {
                    let own = answers.entry(exchange).or_default();
                    let turn = turns.get(&exchange).copied().unwrap_or_default().max((place.step, 0));
                    // A response comes at once, unless it outlived its step as a long poll does.
                    let is_prompt = own.is_empty()
                        && run
                            .steps
                            .get(place.step as usize)
                            .is_some_and(|step| step.requests().any(|request| request.exchange == exchange));
                    own.push_back(Answer { after: if is_prompt { (0, 0) } else { turn }, input: input.clone() });
                }
                _ => {}
            }
        }
        Self {
            recorded,
            moves: moves.with_sockets(),
            returns: moves.reversed(run).with_sockets(),
            answers,
            open: BTreeMap::new(),
        }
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
        let as_recorded = Request { url: self.returns.apply(&request.url), ..request.clone() };
        let route = self.recorded.route(&as_recorded, step);
        if let Route::Recorded { exchange, .. } = route {
            self.open.insert(exchange, (step, 0));
        }
        route
    }

    /// Everything comes as a follow-up.
    fn answer(&self, _: ExchangeId) -> Vec<Input> {
        Vec::new()
    }

    fn hear(&mut self, exchange: ExchangeId, _: &SocketMessage, step: u32) -> bool {
        self.open.entry(exchange).and_modify(|turn| count_message(turn, step));
        true
    }

    fn follow_ups(&mut self, step: u32) -> Vec<Input> {
        let mut due = Vec::new();
        for (exchange, turn) in &self.open {
            let Some(answers) = self.answers.get_mut(exchange) else { continue };
            let count = answers.iter().take_while(|answer| answer.after <= (*turn).max((step, 0))).count();
            due.extend(answers.drain(..count));
        }
        due.into_iter().map(|answer| self.moved(answer.input)).collect()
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
