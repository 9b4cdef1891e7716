//! Hands an answer to the page, and waits until the page has consumed it.

use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use chromiumoxide::cdp::browser_protocol::{fetch, network::ErrorReason};
use reenact_store::{
    Blob,
    event::{AnswerSource, Event, ExchangeId, Input, Request, RequestKind, ResponseHead, header},
};

use super::{Channel, intercept::content_type, loads::End};
use crate::{
    Result,
    browser::{
        Browser,
        cdp::BROWSER,
        page::{Base64, Operation},
        realms::RealmId,
    },
};

/// How long the page may take to consume an answer. It is only reached if the browser never says that it has.
const CONSUME_PATIENCE: Duration = Duration::from_secs(10);
/// The browser takes no message over 100 MB, and a remote one gets a body in base64.
const MAX_FULFILLED_BYTES: u64 = 64 << 20;

const MAX_KEPT_PICTURE_BYTES: u64 = 1 << 20;

/// What shows that the page has an answer.
struct Receipt {
    load_id: Option<String>,
    frame: Option<String>,
}

/// Keeping one that failed, or that was loaded with CORS, would ask the site for it again.
fn is_keepable_picture(request: &Request, answer: &Input) -> bool {
    let Input::Response { head, body, .. } = answer else { return false };
    let kind = content_type(head);
    request.kind == RequestKind::Image
        && header(&request.headers, "origin").is_none()
        && head.status == 200
        && (kind.is_empty() || kind.starts_with("image/") || kind.ends_with("/octet-stream"))
        && (1..=MAX_KEPT_PICTURE_BYTES).contains(&body.len)
}

impl Browser {
    /// Logs and delivers an input that belongs to an exchange, unless that has been closed since.
    pub(in crate::browser) async fn deliver(&mut self, id: ExchangeId, input: Input) -> Result<()> {
        let Some(exchange) = self.network.get(id) else { return Ok(()) };
        let Channel::Paused { frame, .. } = &exchange.channel else { return self.deliver_on_channel(id, input).await };
        let kind = exchange.request.kind;
        let picture = is_keepable_picture(&exchange.request, &input).then(|| exchange.asked_url.clone());
        let probe =
            frame.as_ref().filter(|_| kind == RequestKind::Document).and_then(|frame| self.navigation_probe(frame));
        if kind == RequestKind::Document && !matches!(&input, Input::Response { head, .. } if is_redirect(head)) {
            self.make_way_for_document(&frame.clone().unwrap_or_default()).await?;
        }
        let is_whole = matches!(input, Input::Response { .. });
        let Some(Receipt { load_id, frame }) = self.answer(id, input)? else { return Ok(()) };
        // A tab takes no calls until its navigation is over, which can be after its document has been read.
        let is_arriving = |browser: &Self| {
            probe.is_some() && frame.as_ref().and_then(|frame| browser.navigation_probe(frame)) == probe
        };
        let is_consumed = |browser: &Self| match browser.network.get(id) {
            Some(stream) => matches!(stream.channel, Channel::Stream(Some(_))),
            None if is_arriving(browser) || (kind == RequestKind::Document && browser.tabs.is_committing()) => false,
            None => load_id.as_ref().is_none_or(|load| {
                browser.network.loads.ending(load).is_some() || browser.tabs.workers.holds_worker_loaded_by(load)
            }),
        };
        let ahead = std::mem::take(&mut self.network.answered_ahead);
        let are_all_consumed = |browser: &Self| {
            is_consumed(browser) && ahead.iter().all(|load| browser.network.loads.ending(load).is_some())
        };
        if !self.wait_for_page(CONSUME_PATIENCE, are_all_consumed).await? {
            tracing::warn!("the page never took the answer to exchange {id}");
        }
        let ending = load_id.and_then(|load| self.network.loads.ending(&load));
        if is_whole
            && kind != RequestKind::Document
            && self.world.is_live()
            && ending.is_some_and(|ending| ending.how == End::Failed)
        {
            self.log.append(Event::Input(Input::StreamEnd { exchange: id, complete: false }));
        }
        let worker = ending.and_then(|ending| {
            self.realms.started().find(|realm| realm.frame.is_none() && realm.id.session == ending.session)
        });
        if let Some(realm) = worker.or_else(|| self.realms.in_frame(frame.as_ref()?)).map(|realm| realm.id.clone()) {
            self.operate(&realm, &Operation::Consume { picture }).await?;
        }
        Ok(())
    }

    /// Answers without waiting for the page, if the `next` answer cannot overtake this one in any way that shows.
    pub(in crate::browser) fn deliver_ahead(&mut self, input: &Input, next: &Input) -> Result<bool> {
        let frame_of = |input: &Input| {
            let Input::Response { exchange, head: ResponseHead { status: 200, .. }, .. } = input else { return None };
            let load = self.network.get(*exchange).filter(|_| self.network.is_logged(*exchange))?.load_id()?;
            self.network.loads.frame_if_in_order(load)
        };
        let frame = frame_of(input).filter(|&frame| frame_of(next) == Some(frame));
        let is_parsing = frame.and_then(|frame| self.realms.in_frame(frame)).is_some_and(|realm| realm.status.parsing);
        let Some(id) = input.exchange().filter(|_| is_parsing) else { return Ok(false) };
        let receipt = self.answer(id, input.clone())?;
        self.network.answered_ahead.extend(receipt.and_then(|receipt| receipt.load_id));
        Ok(true)
    }

    /// A thread that waits for a synchronous request cannot come to rest, so it is answered out of turn. Nothing runs
    /// in it meanwhile, so no order is lost.
    pub(super) fn answer_blocking_requests(&mut self) -> Result<()> {
        while let Some((id, input)) = self.next_blocking_answer() {
            self.answer(id, input)?;
        }
        Ok(())
    }

    fn next_blocking_answer(&mut self) -> Option<(ExchangeId, Input)> {
        if self.network.blocking.is_empty() {
            return None;
        }
        for index in 0..self.network.open.len() {
            let exchange = &self.network.open[index];
            if !self.network.blocking.contains(&exchange.asked_url) {
                continue;
            }
            self.admit(index, true);
            self.decide_on_streaming(index);
            let id = self.network.open[index].id();
            if let Some(position) = self.network.arrivals.iter().position(|input| input.exchange() == Some(id)) {
                return Some((id, self.network.arrivals.remove(position)?));
            }
        }
        None
    }

    /// Logs an answer and lets the paused request go on with it. There is no receipt if another request follows.
    fn answer(&mut self, id: ExchangeId, mut input: Input) -> Result<Option<Receipt>> {
        let Some(mut exchange) = self.network.close(id) else { return Ok(None) };
        let Channel::Paused { fetch_id, load_id, frame } =
            std::mem::replace(&mut exchange.channel, Channel::Stream(None))
        else {
            return Ok(None);
        };
        let is_live = self.world.sends(&exchange.request) && exchange.request.source != AnswerSource::Agent;
        if !self.world.is_live() {
            self.compare_answer(&exchange.request, &input);
        }
        let mut logged = input.clone();
        if let (Input::Response { head, .. } | Input::StreamStart { head, .. }, Some(load), true) =
            (&mut logged, &load_id, is_live)
        {
            head.headers.extend(self.network.loads.take_cookies(load));
        }
        self.log.append(Event::Input(logged));

        let mut is_last_hop = exchange.request.method != "OPTIONS"
            || header(&exchange.request.headers, "access-control-request-method").is_none();
        match &mut input {
            Input::Response { head, body, .. } => {
                if is_redirect(head) {
                    self.network.redirects.insert(fetch_id.clone(), exchange.asked_url.clone());
                    is_last_hop = false;
                }
                if is_live {
                    self.tell(BROWSER, &fetch::ContinueResponseParams::new(fetch_id));
                } else if self.world.answer(id).iter().any(|input| matches!(input, Input::StreamEnd { .. })) {
                    // A whole response cannot be made to break off, but the page sees no more than that it failed.
                    self.tell(BROWSER, &fetch::FailRequestParams::new(fetch_id, ErrorReason::Failed));
                } else if body.len > MAX_FULFILLED_BYTES {
                    // The page cannot see these changes. Without them the browser might first ask for leave.
                    let diverted = fetch::ContinueRequestParams {
                        url: Some(self.proxy.offer(head, self.bytes_of(body)?)),
                        method: Some(if exchange.request.body.is_some() { "POST" } else { "GET" }.into()),
                        headers: Some(Vec::new()),
                        ..fetch::ContinueRequestParams::new(fetch_id)
                    };
                    self.tell(BROWSER, &diverted);
                } else {
                    self.fulfil(&fetch_id, head, self.bytes_of(body)?);
                }
                if load_id.is_none()
                    && exchange.request.kind == RequestKind::Other
                    && content_type(head).contains("script")
                {
                    self.network.service_worker_scripts.insert(exchange.request.url.clone(), Some(input));
                }
            }
            Input::StreamStart { head, .. } => {
                head.status_text = format!("reenact-stream-{id} {}", head.status_text);
                if is_live {
                    let marked = fetch::ContinueResponseParams {
                        response_code: Some(head.status.into()),
                        response_phrase: Some(head.status_text.clone()),
                        response_headers: Some(self.header_entries(head)),
                        ..fetch::ContinueResponseParams::new(fetch_id)
                    };
                    self.tell(BROWSER, &marked);
                } else {
                    self.fulfil(&fetch_id, head, Bytes::new());
                }
                exchange.holds_step &= !content_type(head).contains("event-stream");
                // A live XMLHttpRequest hears nothing until the body begins, and shows nothing until it is given that.
                let is_silent = is_live && load_id.as_ref().is_some_and(|load| self.network.loads.is_xhr(load));
                self.network.unopened.extend(load_id.clone().filter(|_| is_silent).map(|load| (load, id)));
                self.network.open.push(exchange);
                return Ok((!is_silent).then_some(Receipt { load_id, frame }));
            }
            failure => {
                if let (Input::Failure { reason, .. }, RequestKind::Document) = (failure, exchange.request.kind) {
                    self.devices.last_load_failure = Some(std::mem::take(reason));
                }
                self.tell(BROWSER, &fetch::FailRequestParams::new(fetch_id, ErrorReason::Failed));
            }
        }
        load_id.iter().for_each(|load| self.network.loads.set_paused(load, false));
        if is_last_hop {
            self.network.blocking.remove(&exchange.asked_url);
        }
        Ok(is_last_hop.then_some(Receipt { load_id, frame }))
    }

    pub(super) fn fulfil(&mut self, fetch_id: &str, head: &ResponseHead, body: Bytes) {
        let fulfilment = fetch::FulfillRequestParams {
            // The browser refuses an empty phrase, which is all that HTTP/2 has.
            response_phrase: Some(format!("{} ", head.status_text)),
            response_headers: Some(self.header_entries(head)),
            ..fetch::FulfillRequestParams::new(fetch_id.to_owned(), head.status)
        };
        self.pipe.send_with_body(BROWSER, &fulfilment, Some(body));
    }

    pub(in crate::browser) fn bytes_of(&self, blob: &Blob) -> Result<Bytes> {
        blob.bytes.clone().map_or_else(|| self.world.load(blob), Ok)
    }

    fn header_entries(&self, head: &ResponseHead) -> Vec<fetch::HeaderEntry> {
        let value_of = |name: &str, value: &str| {
            if name.eq_ignore_ascii_case("set-cookie") {
                with_lifetime(value, self.moment.unix_ms())
            } else {
                value.into()
            }
        };
        head.headers.iter().map(|(name, value)| fetch::HeaderEntry::new(name, value_of(name, value))).collect()
    }

    async fn deliver_on_channel(&mut self, id: ExchangeId, input: Input) -> Result<()> {
        let Some((realm, operation, is_last)) = self.channel_operation(id, input.clone()) else { return Ok(()) };
        self.log.append(Event::Input(input));
        if is_last {
            self.network.close(id);
        }
        self.operate(&realm, &operation).await.map(drop)
    }

    pub(super) fn channel_operation(&mut self, id: ExchangeId, input: Input) -> Option<(RealmId, Operation, bool)> {
        use reenact_store::event::SocketEvent::Close;
        let exchange = self.network.get_mut(id)?;
        Some(match (&exchange.channel, input) {
            (Channel::Stream(Some(realm)), Input::Chunk { data, .. }) => {
                (realm.clone(), Operation::Chunk { exchange: id, data: Base64(data) }, false)
            }
            (Channel::Stream(Some(realm)), Input::StreamEnd { complete, .. }) => {
                (realm.clone(), Operation::StreamEnd { exchange: id, complete }, true)
            }
            (Channel::Socket { realm, socket }, input) => {
                // A step waits for a socket to open, not to close.
                exchange.holds_step = false;
                let event = if let Input::Socket { event, .. } = input {
                    event
                } else {
                    Close { code: 1006, reason: String::new(), clean: false }
                };
                let is_last = matches!(event, Close { .. });
                (realm.clone(), Operation::Socket { socket: *socket, event: event.into() }, is_last)
            }
            _ => return None,
        })
    }
}

fn is_redirect(head: &ResponseHead) -> bool {
    matches!(head.status, 301..=303 | 307 | 308) && header(&head.headers, "location").is_some()
}

/// The browser would judge a recorded cookie's date by the real clock, so it is given the lifetime that it had then.
fn with_lifetime(cookie: &str, now_unix_ms: i64) -> String {
    let attribute = |wanted: &str| {
        let mut attributes = cookie.split(';').skip(1).filter_map(|attribute| attribute.split_once('='));
        attributes.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
    };
    let parse = |date: &str| {
        httpdate::parse_http_date(date).or_else(|_| httpdate::parse_http_date(&date.replace('-', " "))).ok()
    };
    match attribute("expires").and_then(parse).and_then(|date| date.duration_since(UNIX_EPOCH).ok()) {
        Some(date) if attribute("max-age").is_none() => {
            format!("{cookie}; Max-Age={}", date.as_secs().cast_signed() - now_unix_ms / 1000)
        }
        _ => cookie.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::with_lifetime;

    #[test]
    fn a_dated_cookie_keeps_the_lifetime_that_it_had() {
        let now = 784_111_717_000;
        for date in ["Sun, 06 Nov 1994 08:49:37 GMT", "Sun, 06-Nov-1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT"]
        {
            assert_eq!(with_lifetime(&format!("a=1; expires={date}"), now), format!("a=1; expires={date}; Max-Age=60"));
        }
        for unchanged in ["a=1", "expires=soon", "a=1; Expires=Sun, 06 Nov 1994 08:49:37 GMT; max-age=5"] {
            assert_eq!(with_lifetime(unchanged, now), unchanged);
        }
    }
}
