//! The parent's traffic as a site that can be visited in another order.
//!
//! A *move* is something that may change a site: a request other than a read, or a message on a socket. The site is as
//! it was at the parent's latest move that the fork has made too, so nothing shows the result of a move not made.

use std::collections::{BTreeSet, HashMap, HashSet};

use reenact_recorder::Route;
use reenact_store::{
    Run,
    event::{AnswerSource, Event, ExchangeId, Input, Notice, Request, RequestKind, SocketMessage, header},
};

use super::answers::{Answer, Cue};
use crate::{
    events,
    matching::{LoadBody, Matcher},
};

pub(super) struct Exchange {
    pub request: Request,
    pub step: u32,
    pub answers: Vec<Answer>,
    /// What the page sent on it, each with its step.
    pub messages: Vec<(u32, SocketMessage)>,
    is_used: bool,
}

pub(super) struct Site {
    /// In the parent's order. Every index below refers to this list.
    pub exchanges: Vec<Exchange>,
    by_id: HashMap<ExchangeId, usize>,
    /// By method and URL without query.
    places: HashMap<(String, String), Vec<usize>>,
    /// The parent's steps that made a move.
    moves: BTreeSet<u32>,
    /// The parent's step whose moves were made last.
    pub moved_to: u32,
    start_unix_ms: i64,
}

impl Site {
    pub fn new(parent: &Run, at: u32) -> Self {
        let start_unix_ms = parent.setup.as_ref().map_or(0, |setup| setup.start_unix_ms);
        let (exchanges, by_id, places, moves) = Default::default();
        let mut site = Self { exchanges, by_id, places, moves, moved_to: at, start_unix_ms };
        let mut cancelled = HashSet::new();
        for (place, event) in events::placed(parent) {
            match event {
                Event::Request(request) => site.add_request(place.step, request),
                Event::Input(input) => site.add_answer(place.step, input),
                Event::Notice(Notice::SocketSent { exchange, message }) => {
                    site.moves.insert(place.step);
                    if let Some(&index) = site.by_id.get(exchange) {
                        site.exchanges[index].messages.push((place.step, message.clone()));
                    }
                }
                Event::Notice(Notice::Cancelled { exchange }) => drop(cancelled.insert(*exchange)),
                _ => {}
            }
        }
        for (index, Exchange { request, answers, .. }) in site.exchanges.iter().enumerate() {
            let was_dropped = answers.is_empty() && cancelled.contains(&request.exchange);
            if !was_dropped && request.source != AnswerSource::Missing {
                site.places.entry(place_of(request)).or_default().push(index);
            }
        }
        site
    }

    fn add_request(&mut self, step: u32, request: &Request) {
        if is_move(request) {
            self.moves.insert(step);
        }
        self.by_id.insert(request.exchange, self.exchanges.len());
        let (request, answers, messages) = (request.clone(), Vec::new(), Vec::new());
        self.exchanges.push(Exchange { request, step, answers, messages, is_used: false });
    }

    fn add_answer(&mut self, step: u32, input: &Input) {
        let Some(&index) = input.exchange().and_then(|id| self.by_id.get(&id)) else { return };
        let exchange = &mut self.exchanges[index];
        let can_wait = matches!(exchange.request.kind, RequestKind::Data | RequestKind::Socket);
        let cue = match exchange.messages.last() {
            Some((sent_in, _)) if *sent_in == step => Cue::Message(exchange.messages.len() - 1),
            _ if step == exchange.step || !can_wait => Cue::Opening,
            _ if self.moves.contains(&step) => Cue::Move,
            _ => Cue::Time,
        };
        exchange.answers.push(Answer { input: input.clone(), step, cue });
    }

    /// The parent's first step with a move that has not been made.
    pub fn horizon(&self) -> u32 {
        self.moves.range(self.moved_to + 1..).next().copied().unwrap_or(u32::MAX)
    }

    /// Notes a request that a shared step repeated.
    pub fn repeated(&mut self, id: ExchangeId) -> Option<usize> {
        let index = *self.by_id.get(&id)?;
        self.exchanges[index].is_used = true;
        Some(index)
    }

    /// The exchange that answers a request of the fork's own. A read is answered as often as it is made. A move is
    /// answered only as often as the parent made it, since nobody knows what the site would say to one more.
    pub fn visit(&mut self, request: &Request, load: LoadBody) -> Option<(usize, AnswerSource)> {
        let place = self.places.get(&place_of(request))?;
        let available = |index: &usize| !is_move(request) || !self.exchanges[*index].is_used;
        let twins_of = |model: &Request| -> Vec<usize> {
            let is_twin = |index: &usize| are_twins(&self.exchanges[*index].request, model);
            place.iter().copied().filter(available).filter(is_twin).collect()
        };
        let (twins, source) = match twins_of(request) {
            exact if !exact.is_empty() => (exact, AnswerSource::Exact),
            _ => {
                let mut order: Vec<_> = place.iter().copied().filter(available).collect();
                order.sort_by_key(|&index| self.remoteness(index));
                let candidates = order.into_iter().map(|index| (0, self.exchanges[index].request.clone()));
                let route = Matcher::new(candidates, self.start_unix_ms).route(request, 0, load);
                let Route::Recorded { exchange, source, .. } = route else { return None };
                (twins_of(&self.exchanges[self.by_id[&exchange]].request), source)
            }
        };
        let index = twins.into_iter().min_by_key(|&index| self.remoteness(index))?;
        self.exchanges[index].is_used = true;
        if is_move(request) {
            self.moved_to = self.moved_to.max(self.exchanges[index].step);
        }
        Some((index, source))
    }

    /// Best is the next unused exchange of the site as it is, then its latest one, then the first from its future.
    fn remoteness(&self, index: usize) -> (u8, usize) {
        let Exchange { request, step, is_used, .. } = &self.exchanges[index];
        match *step < self.horizon() {
            _ if is_move(request) => (u8::from(*step < self.moved_to), index),
            true if !is_used && *step >= self.moved_to => (0, index),
            true => (1, usize::MAX - index),
            false => (2, index),
        }
    }
}

fn is_move(request: &Request) -> bool {
    !["GET", "HEAD", "OPTIONS"].contains(&request.method.as_str())
}

fn place_of(request: &Request) -> (String, String) {
    (request.method.clone(), request.url.split('?').next().unwrap_or_default().to_owned())
}

/// One URL can serve a document to the browser and data to a script.
fn are_twins(a: &Request, b: &Request) -> bool {
    let asks_alike = |name| header(&a.headers, name) == header(&b.headers, name);
    (&a.url, &a.body, a.kind) == (&b.url, &b.body, b.kind) && ["range", "accept"].into_iter().all(asks_alike)
}
