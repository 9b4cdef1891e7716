//! The world of an offline fork: a replay's during the shared steps, and the parent's site from then on.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use bytes::Bytes;
use reenact_recorder::{Route, World};
use reenact_store::{
    Blob, Log,
    event::{ExchangeId, Input, Request, SocketMessage},
};

use super::{Fork, answers::Line, site::Site};
use crate::RecordedWorld;

pub(super) struct FrozenWorld {
    log: Arc<Log>,
    replay: RecordedWorld,
    at: u32,
    site: Site,
    lines: Vec<Line>,
    /// What `answer` gives for requests that are no part of the shared steps.
    immediate: HashMap<ExchangeId, Vec<Input>>,
    /// How many steps further the parent's time is than the fork's, which may take a short cut.
    lead: u32,
}

impl FrozenWorld {
    pub fn new(Fork { log, parent, at, .. }: &Fork) -> Self {
        Self {
            log: log.clone(),
            replay: RecordedWorld::new(log.clone(), parent.clone()),
            at: *at,
            site: Site::new(parent, *at),
            lines: Vec::new(),
            immediate: HashMap::new(),
            lead: 0,
        }
    }

    fn clock(&mut self, step: u32) -> u32 {
        self.lead = self.lead.max(self.site.moved_to.saturating_sub(step));
        step + self.lead
    }

    fn route_shared(&mut self, request: &Request, step: u32) -> Route {
        let route = self.replay.route(request, step);
        if let Route::Recorded { exchange, step, .. } = route
            && let Some(index) = self.site.repeated(exchange)
        {
            self.lines.push(Line::new(exchange, &self.site, index, self.at + 1));
            if step > self.at {
                self.immediate.insert(exchange, Vec::new());
            }
        }
        route
    }
}

impl World for FrozenWorld {
    fn is_live(&self) -> bool {
        false
    }

    fn route(&mut self, request: &Request, step: u32) -> Route {
        if step <= self.at {
            return self.route_shared(request, step);
        }
        let Some((index, source)) = self.site.visit(request, &|body| self.log.blob(body).ok()) else {
            return Route::Missing;
        };
        // One recorded exchange may answer many, so each keeps the id that the browser gave it.
        let (mut line, clock) = (Line::new(request.exchange, &self.site, index, 0), self.clock(step));
        self.immediate.insert(line.id, line.take_due(&self.site, clock));
        self.lines.push(line);
        Route::Recorded { exchange: request.exchange, step, source }
    }

    fn answer(&self, exchange: ExchangeId) -> Vec<Input> {
        self.immediate.get(&exchange).cloned().unwrap_or_else(|| self.replay.answer(exchange))
    }

    fn hear(&mut self, exchange: ExchangeId, message: &SocketMessage, step: u32) -> bool {
        let line = self.lines.iter_mut().find(|line| line.id == exchange);
        step <= self.at || line.is_none_or(|line| line.hear(message, &mut self.site))
    }

    fn follow_ups(&mut self, step: u32) -> Vec<Input> {
        let clock = self.clock(step);
        let due = self.lines.iter_mut().flat_map(|line| line.take_due(&self.site, clock)).collect();
        self.lines.retain(|line| !line.is_spent(&self.site));
        due
    }

    fn load(&self, body: &Blob) -> reenact_recorder::Result<Bytes> {
        self.replay.load(body)
    }

    fn entropy(&self) -> BTreeMap<String, Bytes> {
        self.replay.entropy()
    }

    fn first_free_exchange(&self) -> ExchangeId {
        self.replay.first_free_exchange()
    }
}
