//! Paused requests and responses, from the browser to the queue of arrivals.

use std::{borrow::Cow, collections::BTreeMap};

use base64::prelude::*;
use chromiumoxide::cdp::browser_protocol::{fetch, network::ErrorReason};
use reenact_store::{
    Blob,
    event::{AnswerSource, ExchangeId, Input, Notice, Request, RequestKind, ResponseHead, header},
};
use secrecy::ExposeSecret;
use serde::Deserialize;
use url::Url;

use super::{Channel, Exchange, loads::End};
use crate::{
    Result,
    browser::{
        Browser,
        cdp::{BROWSER, Reply},
        messages::Purpose,
        page::Base64,
    },
};

/// A body is held whole by the browser, and comes from it in one message.
const MAX_BODY_BYTES: u64 = 256 << 20;
/// A player would otherwise wait for all of a long film.
const MAX_MEDIA_BYTES: u64 = 64 << 20;

/// The reply to `Fetch.getResponseBody`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    #[serde(borrow)]
    body: Cow<'a, str>,
    base64_encoded: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paused {
    request_id: String,
    network_id: Option<String>,
    frame_id: Option<String>,
    redirected_request_id: Option<String>,
    resource_type: String,
    request: PausedRequest,
    response_status_code: Option<u16>,
    #[serde(default)]
    response_status_text: String,
    #[serde(default)]
    response_headers: Vec<fetch::HeaderEntry>,
    response_error_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PausedRequest {
    url: String,
    method: String,
    headers: BTreeMap<String, String>,
    post_data_entries: Option<Vec<PostData>>,
}

#[derive(Deserialize)]
struct PostData {
    bytes: Option<Base64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuthRequired {
    request_id: String,
    request: PausedRequest,
}

impl Paused {
    fn kind(&self) -> RequestKind {
        match self.resource_type.as_str() {
            "Document" => RequestKind::Document,
            "Script" => RequestKind::Script,
            "Stylesheet" => RequestKind::Stylesheet,
            "Image" => RequestKind::Image,
            "Font" => RequestKind::Font,
            "Media" => RequestKind::Media,
            "XHR" | "Fetch" | "EventSource" | "Ping" | "Preflight" => RequestKind::Data,
            _ => RequestKind::Other,
        }
    }

    /// A browser with tabs fetches icons and manifests when it sees fit, and no page can tell.
    fn is_for_the_browser_itself(&self) -> bool {
        let wants_image = self.request.headers.get("Accept").is_some_and(|accept| accept.starts_with("image/"));
        self.resource_type == "Manifest" || (self.resource_type == "Other" && wants_image)
    }
}

impl Browser {
    pub(in crate::browser) fn on_paused(&mut self, paused: Paused) -> Result<()> {
        if paused.response_status_code.is_some() || paused.response_error_reason.is_some() {
            self.on_response_paused(paused);
        } else {
            self.on_request_paused(paused)?;
        }
        self.answer_blocking_requests()
    }

    fn on_request_paused(&mut self, paused: Paused) -> Result<()> {
        let (fetch_id, url) = (paused.request_id.clone(), paused.request.url.clone());
        let is_cancelled = paused
            .network_id
            .as_ref()
            .and_then(|id| self.network.loads.ending(id))
            .is_some_and(|ending| ending.how == End::Cancelled);
        let update_check =
            self.network.service_worker_scripts.get(&url).filter(|_| paused.network_id.is_none()).cloned();
        if self.network.is_staged {
            let head = ResponseHead {
                status: 200,
                status_text: "OK".into(),
                headers: vec![("content-type".into(), "text/html".into())],
            };
            self.fulfil(&fetch_id, &head, Default::default());
        } else if !["http:", "https:", "file:"].iter().any(|scheme| url.starts_with(scheme)) {
            self.tell(BROWSER, &fetch::ContinueRequestParams::new(fetch_id));
        } else if let Some(Some(Input::Response { head, body, .. })) = &update_check {
            self.fulfil(&fetch_id, head, self.bytes_of(body)?);
        } else if update_check.is_some()
            || paused.is_for_the_browser_itself()
            || (is_cancelled && paused.request.method == "GET")
        {
            self.tell(BROWSER, &fetch::FailRequestParams::new(fetch_id, ErrorReason::Aborted));
        } else {
            let exchange = self.open_exchange(paused);
            if let Some(open) = self.network.get_mut(exchange).filter(|open| self.world.sends(&open.request)) {
                if let Some(answer) = self.agent.interception.take_answer(&open.request, exchange) {
                    open.request.source = AnswerSource::Agent;
                    self.network.arrivals.push_back(answer);
                    return Ok(());
                }
                match self.refusal(&url) {
                    Some(reason) => self.network.arrivals.push_back(Input::Failure { exchange, reason }),
                    None => self.tell(
                        BROWSER,
                        &fetch::ContinueRequestParams {
                            intercept_response: Some(true),
                            headers: self.with_added_headers(exchange),
                            ..fetch::ContinueRequestParams::new(fetch_id)
                        },
                    ),
                }
            }
        }
        Ok(())
    }

    fn open_exchange(&mut self, paused: Paused) -> ExchangeId {
        let kind = paused.kind();
        let Paused {
            request_id: fetch_id, network_id: load_id, frame_id: frame, redirected_request_id, request, ..
        } = paused;
        let PausedRequest { url, method, headers, post_data_entries } = request;
        let body = post_data_entries.map(|entries| {
            entries.into_iter().filter_map(|entry| entry.bytes).flat_map(|bytes| bytes.0).collect::<Vec<u8>>()
        });
        let asked_url =
            redirected_request_id.and_then(|id| self.network.redirects.remove(&id)).unwrap_or_else(|| url.clone());
        load_id.iter().for_each(|id| self.network.loads.set_paused(id, true));
        let request = Request {
            exchange: 0,
            kind,
            method,
            url,
            headers: headers.into_iter().collect(),
            body: body.map(Blob::new),
            source: AnswerSource::Live,
        };
        self.network.add(request, Channel::Paused { fetch_id, load_id, frame }, asked_url)
    }

    /// Why network policy forbids a URL, which is also logged.
    pub(super) fn refusal(&mut self, url: &str) -> Option<String> {
        let reason = match Url::parse(url).ok()? {
            file if file.scheme() == "file" => {
                (!self.started_at("file")).then(|| "local files may not be opened".into())
            }
            other => self.options.network.refusal_at(other.host_str()?, other.port_or_known_default()?),
        }?;
        self.notice(Notice::Blocked { url: url.into(), reason: reason.clone() });
        Some(reason)
    }

    fn on_response_paused(&mut self, paused: Paused) {
        let is_this = |exchange: &Exchange| matches!(&exchange.channel, Channel::Paused { fetch_id, .. } if *fetch_id == paused.request_id);
        let Some(index) = self.network.open.iter().position(is_this) else {
            return self.tell(BROWSER, &fetch::ContinueRequestParams::new(paused.request_id));
        };
        let exchange = self.network.open[index].id();
        let Some(status) = paused.response_status_code else {
            let reason = self.explain_failure(&paused.request.url, paused.response_error_reason.unwrap_or_default());
            return self.network.arrivals.push_back(Input::Failure { exchange, reason });
        };
        let headers = paused.response_headers.into_iter().map(|header| (header.name, header.value)).collect();
        let head = ResponseHead { status, status_text: paused.response_status_text, headers };
        let length = header(&head.headers, "content-length").and_then(|length| length.parse::<u64>().ok());
        let kind = self.network.open[index].request.kind;
        let is_endless = (length.is_none() && kind == RequestKind::Media)
            || content_type(&head).starts_with("multipart/x-mixed-replace");
        let max_bytes = if kind == RequestKind::Media { MAX_MEDIA_BYTES } else { MAX_BODY_BYTES };
        if is_endless || length > Some(max_bytes) {
            return self.let_through(exchange, max_bytes);
        }
        let may_stream = length.is_none()
            && kind == RequestKind::Data
            && status == 200
            && !["HEAD", "OPTIONS"].contains(&paused.request.method.as_str());
        let open = &mut self.network.open[index];
        (open.head, open.is_undecided) = (Some(head), may_stream);
        if !may_stream {
            self.send(BROWSER, &fetch::GetResponseBodyParams::new(paused.request_id), Purpose::ResponseBody(exchange));
        }
    }

    /// Keeps the site working at the price of the replay.
    fn let_through(&mut self, id: ExchangeId, max_bytes: u64) {
        let Some(index) = self.network.open.iter().position(|exchange| exchange.id() == id) else { return };
        self.admit(index, false);
        let Exchange { request: Request { url, .. }, channel: Channel::Paused { fetch_id, .. }, .. } =
            self.network.open.remove(index)
        else {
            return;
        };
        self.notice(Notice::Uncontrolled {
            feature: format!("a response that is endless or over {} MB ({url})", max_bytes >> 20),
        });
        self.pace.expect_more();
        self.tell(BROWSER, &fetch::ContinueRequestParams::new(fetch_id));
    }

    /// Called once the script that asked has had the chance to say that it can take a stream.
    pub(super) fn decide_on_streaming(&mut self, index: usize) {
        let exchange = &mut self.network.open[index];
        let (true, Some(head), Channel::Paused { fetch_id, load_id, .. }) =
            (std::mem::take(&mut exchange.is_undecided), &exchange.head, &exchange.channel)
        else {
            return;
        };
        let is_xhr = load_id.as_ref().is_some_and(|id| self.network.loads.is_xhr(id));
        let is_one_piece = |kinds: &[&str]| kinds.iter().any(|kind| content_type(head).contains(kind));
        let streams = self.network.streamable.contains(&exchange.asked_url)
            && !is_one_piece(&["image/", "font/", "text/css", "application/wasm"])
            && !(is_xhr && is_one_piece(&["application/json", "+json", "xml", "html"]));
        let (id, fetch_id) = (exchange.id(), fetch_id.clone());
        if streams {
            self.network.arrivals.push_back(Input::StreamStart { exchange: id, head: head.clone() });
        } else {
            self.send(BROWSER, &fetch::GetResponseBodyParams::new(fetch_id), Purpose::ResponseBody(id));
        }
    }

    pub(in crate::browser) fn on_response_body(&mut self, exchange: ExchangeId, reply: Reply) -> Result<()> {
        let Some(head) = self.network.get_mut(exchange).and_then(|exchange| exchange.head.take()) else {
            return Ok(());
        };
        // A redirect has no body to give.
        let body = reply.ok().and_then(|result| {
            let Body { body, base64_encoded } = serde_json::from_str(result.get()).ok()?;
            if base64_encoded { BASE64_STANDARD.decode(&*body).ok() } else { Some(body.into_owned().into_bytes()) }
        });
        let body = body.unwrap_or_default();
        if body.len() as u64 > MAX_BODY_BYTES {
            self.let_through(exchange, MAX_BODY_BYTES);
        } else {
            self.network.arrivals.push_back(Input::Response { exchange, head, body: Blob::new(body) });
        }
        self.answer_blocking_requests()
    }

    /// The browser only knows that its proxy gave up.
    fn explain_failure(&self, url: &str, reason: String) -> String {
        let Ok(url) = Url::parse(url) else { return reason };
        let cause =
            url.host_str().zip(url.port_or_known_default()).and_then(|(host, port)| self.proxy.failure(host, port));
        cause.unwrap_or_else(|| match (url.scheme(), reason.as_str()) {
            ("https", "Failed") if !self.options.insecure => {
                "the secure connection failed; if the certificate is invalid and you trust the site, pass --insecure"
                    .into()
            }
            ("file", _) => "the file cannot be read".into(),
            _ => format!("the server gave no answer ({reason})"),
        })
    }

    pub(in crate::browser) fn on_auth_required(&mut self, AuthRequired { request_id, request }: AuthRequired) {
        let origin = Url::parse(&request.url).ok().map(|url| url.origin());
        let is_start_origin = origin == self.options.start_url.as_ref().map(Url::origin);
        let is_first_try = self.network.challenged.insert(request_id.clone());
        let answer = match self.options.http_credentials.as_ref().filter(|_| is_start_origin && is_first_try) {
            Some((user, password)) => fetch::AuthChallengeResponse {
                response: fetch::AuthChallengeResponseResponse::ProvideCredentials,
                username: Some(user.clone()),
                password: Some(password.expose_secret().into()),
            },
            None => fetch::AuthChallengeResponse::new(fetch::AuthChallengeResponseResponse::CancelAuth),
        };
        self.tell(BROWSER, &fetch::ContinueWithAuthParams::new(request_id, answer));
    }
}

pub(super) fn content_type(head: &ResponseHead) -> String {
    header(&head.headers, "content-type").unwrap_or_default().to_ascii_lowercase()
}
