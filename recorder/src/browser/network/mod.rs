//! Every request is paused twice: before it leaves, to log and route it, and when its answer has come, so that
//! answers reach the page one at a time and in an order that the log can hold.

mod channels;
mod checking;
mod deliver;
mod intercept;
mod loads;
mod series;

use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::{Duration, Instant},
};

use reenact_store::event::{
    AnswerSource, Event, ExchangeId, Input, Notice, Request, RequestKind, ResponseHead, SocketEvent, SocketMessage,
};

pub use self::series::SERIES_LEN;
use super::{Browser, realms::RealmId};
use crate::{Result, Route};

/// How long a step waits for a request. One that outlasts this is taken for a long poll, and so are its like.
const REQUEST_PATIENCE: Duration = Duration::from_secs(5);
/// How long it waits for an answer to a message on a socket, as many get none.
const ANSWER_PATIENCE: Duration = Duration::from_millis(1500);
/// A socket message this short may be a heartbeat.
const PING_BYTES: usize = 64;

pub struct Network {
    /// Oldest first.
    open: Vec<Exchange>,
    pub loads: loads::Loads,
    /// Answers that are ready for the page, in the order in which they came.
    arrivals: VecDeque<Input>,
    next_id: ExchangeId,
    /// The exchanges whose request is in the log.
    logged: HashSet<ExchangeId>,
    /// URLs that a script is about to ask for in a way that can stream.
    streamable: HashSet<String>,
    /// URLs that a thread is about to stand still for. Their answers cannot wait for their turn.
    blocking: HashSet<String>,
    long_polls: HashSet<String>,
    /// Streams whose script has yet to hear of them, by their load.
    unopened: HashMap<String, ExchangeId>,
    /// The browser checks these for updates on a real timer, and is told each time that nothing has changed.
    service_worker_scripts: HashMap<String, Option<Input>>,
    challenged: HashSet<String>,
    /// Loads that were answered and not yet waited for.
    answered_ahead: Vec<String>,
    /// The first URL of each redirect chain, by the hop that was last answered.
    redirects: HashMap<String, String>,
    /// While set, every request gets an empty page and none is logged.
    pub is_staged: bool,
}

struct Exchange {
    request: Request,
    channel: Channel,
    /// Absent until it is routed, which waits until the page has had the chance to cancel it.
    step: Option<u32>,
    /// The URL of the first hop.
    asked_url: String,
    since: Instant,
    /// Whether the present step waits for it.
    holds_step: bool,
    patience: Duration,
    /// A live response whose body is still to be read.
    head: Option<ResponseHead>,
    is_undecided: bool,
}

enum Channel {
    Paused {
        fetch_id: String,
        load_id: Option<String>,
        frame: Option<String>,
    },
    /// The realm is absent until the response has reached its script.
    Stream(Option<RealmId>),
    Socket {
        realm: RealmId,
        socket: u32,
    },
}

impl Exchange {
    fn id(&self) -> ExchangeId {
        self.request.exchange
    }

    fn load_id(&self) -> Option<&str> {
        match &self.channel {
            Channel::Paused { load_id, .. } => load_id.as_deref(),
            _ => None,
        }
    }

    fn without_query(&self) -> &str {
        self.request.url.split('?').next().unwrap_or_default()
    }
}

impl Network {
    pub fn new(first_id: ExchangeId) -> Self {
        Self {
            open: Vec::new(),
            loads: Default::default(),
            arrivals: VecDeque::new(),
            next_id: first_id,
            logged: HashSet::new(),
            streamable: HashSet::new(),
            blocking: HashSet::new(),
            long_polls: HashSet::new(),
            unopened: HashMap::new(),
            service_worker_scripts: HashMap::new(),
            challenged: HashSet::new(),
            answered_ahead: Vec::new(),
            redirects: HashMap::new(),
            is_staged: false,
        }
    }

    fn get(&self, id: ExchangeId) -> Option<&Exchange> {
        self.open.iter().find(|exchange| exchange.id() == id)
    }

    fn get_mut(&mut self, id: ExchangeId) -> Option<&mut Exchange> {
        self.open.iter_mut().find(|exchange| exchange.id() == id)
    }

    fn close(&mut self, id: ExchangeId) -> Option<Exchange> {
        Some(self.open.remove(self.open.iter().position(|exchange| exchange.id() == id)?))
    }

    fn add(&mut self, mut request: Request, channel: Channel, asked_url: String) -> ExchangeId {
        request.exchange = self.next_id;
        self.next_id += 1;
        let mut exchange = Exchange {
            request,
            channel,
            step: None,
            asked_url,
            since: Instant::now(),
            holds_step: true,
            patience: REQUEST_PATIENCE,
            head: None,
            is_undecided: false,
        };
        exchange.holds_step = !self.long_polls.contains(exchange.without_query());
        self.open.push(exchange);
        self.next_id - 1
    }

    pub fn holds_step(&self, id: ExchangeId) -> bool {
        self.get(id).is_some_and(|exchange| exchange.holds_step)
    }

    pub fn is_logged(&self, id: ExchangeId) -> bool {
        self.logged.contains(&id)
    }

    /// A step does not wait for what earlier ones left unanswered.
    pub fn begin_step(&mut self) {
        self.open
            .iter_mut()
            .filter(|exchange| exchange.step.is_some())
            .for_each(|exchange| exchange.holds_step = false);
        self.loads.begin_step();
    }

    /// The URL of a request that the present step should still wait for.
    pub fn awaited(&mut self) -> Option<&str> {
        for exchange in self.open.iter_mut().filter(|exchange| exchange.holds_step) {
            let is_essential =
                matches!(exchange.request.kind, RequestKind::Document | RequestKind::Script | RequestKind::Stylesheet);
            if !is_essential && exchange.since.elapsed() > exchange.patience {
                exchange.holds_step = false;
                self.long_polls.insert(exchange.without_query().to_owned());
            }
        }
        let exchange = self.open.iter().find(|exchange| exchange.holds_step);
        exchange.map(|exchange| exchange.request.url.as_str()).or_else(|| self.loads.on_their_way(REQUEST_PATIENCE))
    }

    /// The answer that came first. Without `chatter`, messages on streams and sockets are left for later.
    pub fn next_arrival(&mut self, chatter: bool) -> Option<Input> {
        loop {
            let is_due = |input: &Input| {
                (chatter || !is_chatter(input))
                    && input.exchange().and_then(|id| self.get(id)).is_none_or(|exchange| exchange.step.is_some())
            };
            let input = self.arrivals.remove(self.arrivals.iter().position(is_due)?)?;
            if input.exchange().and_then(|id| self.get(id)).is_some() {
                return Some(input);
            }
        }
    }

    /// Whether a request changes something, while a stream or socket is open to tell of it.
    pub fn may_be_answered_on_channel(&self, id: ExchangeId) -> bool {
        self.get(id).is_some_and(|exchange| exchange.request.method != "GET")
            && self.open.iter().any(|exchange| !matches!(exchange.channel, Channel::Paused { .. }))
    }

    /// Whether a socket's server may be waiting for a sign of life. Some hang up after two seconds without one.
    pub fn is_pinged(&self) -> bool {
        self.arrivals.iter().any(|input| match input {
            Input::Socket { event: SocketEvent::Message(message), .. } => may_be_heartbeat(message),
            _ => false,
        })
    }

    pub fn is_loading_document(&self, frame: &str) -> bool {
        let is_in_frame =
            |channel: &Channel| matches!(channel, Channel::Paused { frame: Some(own), .. } if own == frame);
        self.open
            .iter()
            .any(|exchange| exchange.request.kind == RequestKind::Document && is_in_frame(&exchange.channel))
    }

    pub fn has_unanswerable(&self) -> bool {
        self.open.iter().any(|exchange| exchange.request.source == AnswerSource::Missing)
    }
}

fn may_be_heartbeat(message: &SocketMessage) -> bool {
    message_len(message) <= PING_BYTES
}

fn message_len(message: &SocketMessage) -> usize {
    match message {
        SocketMessage::Text(text) => text.len(),
        SocketMessage::Binary(data) => data.len(),
    }
}

/// Whether an input is one of a series that may never end.
pub fn is_chatter(input: &Input) -> bool {
    matches!(input, Input::Chunk { .. } | Input::StreamEnd { .. } | Input::Socket { .. })
}

impl Browser {
    /// Routes and logs the requests that are still wanted now that the page has come to rest. With `answer`, those
    /// that the log can answer are answered as if by a quick server; otherwise a schedule says when.
    pub(super) fn admit_requests(&mut self, answer: bool) -> Result<()> {
        for index in 0..self.network.open.len() {
            self.admit(index, answer);
            self.decide_on_streaming(index);
        }
        if answer {
            self.network.arrivals.extend(self.world.follow_ups(self.moment.step));
        }
        self.answer_blocking_requests()
    }

    fn admit(&mut self, index: usize, answer: bool) {
        let present = self.moment.step;
        let exchange = &mut self.network.open[index];
        let step = *exchange.step.get_or_insert_with(|| {
            let request = &mut exchange.request;
            match self.world.route(request, present) {
                Route::Live => present,
                Route::Recorded { exchange, step, source } => {
                    (request.exchange, request.source) = (exchange, source);
                    step
                }
                Route::Missing => {
                    request.source = AnswerSource::Missing;
                    let reason = "the log has no answer to it".into();
                    self.network.arrivals.push_back(Input::Failure { exchange: request.exchange, reason });
                    present
                }
            }
        });
        // One made at the very end of a step can reach the recording just after the observation, and a replay just before.
        if (step <= present || answer) && self.network.logged.insert(exchange.id()) {
            self.log.append(Event::Request(exchange.request.clone()));
            if answer {
                self.network.arrivals.extend(self.world.answer(exchange.id()));
                if let Request { source: AnswerSource::Missing, method, url, .. } = &exchange.request {
                    let what = format!("{method} {url}");
                    self.notice(Notice::Unanswered { what });
                }
            }
        }
    }

    /// The page no longer wants an answer. A read that it dropped at once never counts, as whether the browser got
    /// as far as pausing it is a matter of luck.
    fn cancel(&mut self, id: ExchangeId) {
        let Some(index) = self.network.open.iter().position(|exchange| exchange.id() == id) else { return };
        if self.network.open[index].request.method != "GET" {
            // It may be meant to outlive its page, which the browser reports in the same way.
            let exchange = &mut self.network.open[index];
            (exchange.holds_step, exchange.patience) = (false, Duration::ZERO);
            return;
        }
        let exchange = self.network.open.remove(index).id();
        if self.network.is_logged(exchange) {
            self.notice(Notice::Cancelled { exchange });
        }
    }
}
