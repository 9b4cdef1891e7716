//! Streams and sockets, which interception cannot see into. The page scripts report on them instead.

use std::time::Instant;

use reenact_store::event::{AnswerSource, Event, ExchangeId, Input, Notice, Request, RequestKind};

use super::{Channel, Network, loads::End, may_be_heartbeat};
use crate::{
    Result,
    browser::{Browser, page::Report, realms::RealmId},
};

impl Network {
    pub fn close_channels(&mut self, is_gone: impl Fn(&RealmId) -> bool) {
        self.open.retain(|exchange| !matches!(&exchange.channel, Channel::Stream(Some(realm)) | Channel::Socket { realm, .. } if is_gone(realm)));
    }

    /// A message sent on a socket holds the step as a request does, until that socket has once left one unanswered.
    fn await_answer(&mut self, id: ExchangeId) {
        let is_silent = self.get(id).is_some_and(|exchange| self.long_polls.contains(exchange.without_query()));
        if let Some(exchange) = self.get_mut(id).filter(|_| !is_silent) {
            (exchange.holds_step, exchange.since, exchange.patience) = (true, Instant::now(), super::ANSWER_PATIENCE);
        }
    }

    fn socket_index(&self, owner: &RealmId, number: u32) -> Option<usize> {
        self.open.iter().position(|exchange| matches!(&exchange.channel, Channel::Socket { realm, socket } if realm == owner && *socket == number))
    }

    fn socket(&self, owner: &RealmId, number: u32) -> Option<ExchangeId> {
        self.socket_index(owner, number).map(|index| self.open[index].id())
    }
}

impl Browser {
    /// Notes the end of a stream that broke off or was cancelled before its script heard of it.
    pub(super) fn end_unopened_stream(&mut self, load: &str, how: End) {
        let unopened = self.network.unopened.remove(load).and_then(|id| self.network.close(id));
        if let Some(exchange) = unopened.filter(|_| how != End::Cancelled) {
            self.log.append(Event::Input(Input::StreamEnd { exchange: exchange.id(), complete: false }));
        }
    }

    pub(in crate::browser) fn on_traffic_report(&mut self, realm: RealmId, report: Report) -> Result<()> {
        let network = &mut self.network;
        match report {
            Report::Streamable { url } => drop(network.streamable.insert(url)),
            Report::Blocking { url } => {
                network.streamable.remove(&url);
                network.blocking.insert(url);
                self.answer_blocking_requests()?;
            }
            Report::StreamOpened { exchange } => {
                network.unopened.retain(|_, id| *id != exchange);
                if let Some(Channel::Stream(owner)) = network.get_mut(exchange).map(|exchange| &mut exchange.channel) {
                    *owner = Some(realm);
                    self.pace.expect_reply();
                }
            }
            Report::StreamCancelled { exchange } => drop(network.close(exchange)),
            Report::Chunk { exchange, data } => network.arrivals.push_back(Input::Chunk { exchange, data: data.0 }),
            Report::StreamEnd { exchange, complete } => {
                network.arrivals.push_back(Input::StreamEnd { exchange, complete })
            }
            Report::SocketOpened { socket, url, protocols } => {
                // A page can set no header on a socket, so tokens are often sent as protocols.
                let headers = Some(protocols)
                    .filter(|offered| !offered.is_empty())
                    .map(|offered| ("Sec-WebSocket-Protocol".into(), offered));
                let (kind, method, source) = (RequestKind::Socket, "GET".into(), AnswerSource::Live);
                let request = Request {
                    exchange: 0,
                    kind,
                    method,
                    url: url.clone(),
                    headers: Vec::from_iter(headers),
                    body: None,
                    source,
                };
                network.add(request, Channel::Socket { realm, socket }, url.clone());
                // It is the proxy that refuses the connection; this only names it in the log.
                self.refusal(&url);
            }
            Report::SocketEvent { socket, event } => {
                let exchange = network.socket(&realm, socket);
                network.arrivals.extend(exchange.map(|exchange| Input::Socket { exchange, event: event.into() }));
            }
            Report::SocketSent { socket, data } => {
                if let Some(exchange) = network.socket(&realm, socket) {
                    let message = data.into();
                    if !may_be_heartbeat(&message) && self.world.is_live() {
                        network.await_answer(exchange);
                    }
                    let is_known = self.world.hear(exchange, &message, self.moment.step);
                    self.log.append(Event::Notice(Notice::SocketSent { exchange, message }));
                    if let Some(open) = network.get(exchange).filter(|_| !is_known) {
                        let what = format!("a message on {}", open.request.url);
                        self.notice(Notice::Unanswered { what });
                    }
                    self.pace.expect_reply();
                }
            }
            _ => {}
        }
        Ok(())
    }
}
