//! Loads as the page sees them: from before a request is paused until its answer has been consumed.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use reenact_store::event::Headers;
use serde::{Deserialize, de::IgnoredAny};

use crate::browser::{Browser, cdp::SessionId};

#[derive(Default)]
pub struct Loads {
    under_way: HashMap<String, Load>,
    /// Those that ended in this step or the one before.
    ended: HashMap<String, Ending>,
    /// Interception is not shown `Set-Cookie`, so it is taken from the raw headers.
    cookies: HashMap<String, Headers>,
    step_began_at: Option<Instant>,
}

pub struct Load {
    pub session: SessionId,
    pub frame: Option<String>,
    pub loader: String,
    url: String,
    is_xhr: bool,
    since: Instant,
    /// While paused, it is the exchange that the step waits for.
    is_paused: bool,
    /// A script or style sheet that the parser stops for. These take effect in the document's order, whenever they come.
    is_in_order: bool,
    /// Answered by a service worker or from memory.
    is_local: bool,
}

pub struct Ending {
    pub session: SessionId,
    pub how: End,
    at: Instant,
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Finished,
    Cancelled,
    /// The browser would not show the answer to the page.
    Refused,
    Failed,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Started {
    request_id: String,
    loader_id: String,
    frame_id: Option<String>,
    request: StartedRequest,
    #[serde(default)]
    r#type: String,
    #[serde(default)]
    render_blocking_behavior: String,
}

#[derive(Deserialize)]
struct StartedRequest {
    url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawHeaders {
    request_id: String,
    headers: HashMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Responded {
    request_id: String,
    response: Response,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    #[serde(default)]
    from_service_worker: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ended {
    request_id: String,
    #[serde(default)]
    error_text: String,
    cors_error_status: Option<IgnoredAny>,
    #[serde(default)]
    r#type: String,
}

impl Loads {
    pub(super) fn begin_step(&mut self) {
        if let Some(previous) = self.step_began_at.replace(Instant::now()) {
            self.ended.retain(|_, ending| ending.at >= previous);
        }
    }

    /// The URL of a load of this step that has not been paused: one on its way there, or one that needs no network.
    pub(super) fn on_their_way(&self, patience: Duration) -> Option<&str> {
        let is_recent = |load: &&Load| Some(load.since) >= self.step_began_at && load.since.elapsed() < patience;
        self.under_way.values().filter(is_recent).find(|load| !load.is_paused).map(|load| load.url.as_str())
    }

    pub(super) fn ending(&self, id: &str) -> Option<&Ending> {
        self.ended.get(id)
    }

    pub(super) fn is_xhr(&self, id: &str) -> bool {
        self.under_way.get(id).is_some_and(|load| load.is_xhr)
    }

    /// The frame of a load that takes effect in its document's order.
    pub(super) fn frame_if_in_order(&self, id: &str) -> Option<&str> {
        self.under_way.get(id).filter(|load| load.is_in_order)?.frame.as_deref()
    }

    pub(super) fn set_paused(&mut self, id: &str, is_paused: bool) {
        if let Some(load) = self.under_way.get_mut(id) {
            (load.is_paused, load.since) = (is_paused, Instant::now());
        }
    }

    pub(super) fn take_cookies(&mut self, id: &str) -> Headers {
        self.cookies.remove(id).unwrap_or_default()
    }

    pub fn on_raw_headers(&mut self, RawHeaders { request_id, headers }: RawHeaders) {
        for (name, values) in headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("set-cookie")) {
            let cookies = values.lines().map(|value| (name.clone(), value.to_owned()));
            self.cookies.entry(request_id.clone()).or_default().extend(cookies);
        }
    }

    pub fn on_response(&mut self, Responded { request_id, response }: Responded) {
        if let Some(load) = self.under_way.get_mut(&request_id) {
            load.is_local |= response.from_service_worker;
        }
    }

    fn end(&mut self, id: String, session: &str, how: End) -> Option<Load> {
        self.cookies.remove(&id);
        let load = self.under_way.remove(&id);
        self.ended.insert(id, Ending { session: session.into(), how, at: Instant::now() });
        load
    }
}

impl Browser {
    pub(in crate::browser) fn on_load_started(&mut self, session: &str, started: Started) {
        let Started {
            request_id,
            loader_id,
            frame_id,
            request: StartedRequest { url },
            r#type,
            render_blocking_behavior,
        } = started;
        if let ("Document", Some(frame)) = (r#type.as_str(), &frame_id) {
            // An address for another program, such as `mailto:`, leaves the document in place and must not hide it.
            let loads = ["http:", "https:", "file:", "about:", "data:", "blob:"].iter().any(|s| url.starts_with(s));
            if loads { self.on_document_requested(frame) } else { self.tabs.navigation_began() }
        }
        if self.tabs.workers.is_service_worker(session) && matches!(r#type.as_str(), "Script" | "Other") {
            self.network.service_worker_scripts.entry(url.clone()).or_default();
        }
        // The page never hears the end of a beacon, and a preflight is waited for through the request that needs it.
        if url.starts_with("data:") || matches!(r#type.as_str(), "Ping" | "CSPViolationReport" | "Preflight" | "Media")
        {
            self.network.loads.end(request_id, session, End::Finished);
        } else if self.network.loads.ending(&request_id).is_none() {
            let is_paused = self.network.open.iter().any(|exchange| exchange.load_id() == Some(&request_id));
            let (is_xhr, is_local) = (r#type == "XHR", url.starts_with("blob:"));
            let load = Load {
                session: session.into(),
                frame: frame_id,
                loader: loader_id,
                url,
                is_xhr,
                since: Instant::now(),
                is_paused,
                is_in_order: matches!(render_blocking_behavior.as_str(), "Blocking" | "InBodyParserBlocking"),
                is_local,
            };
            self.network.loads.under_way.insert(request_id, load);
        }
    }

    pub(in crate::browser) fn on_load_ended(&mut self, session: &str, ended: Ended) {
        let Ended { request_id, error_text, r#type, cors_error_status } = ended;
        let how = match error_text.as_str() {
            "" => End::Finished,
            "net::ERR_ABORTED" => End::Cancelled,
            _ if cors_error_status.is_some() => End::Refused,
            _ => End::Failed,
        };
        if how == End::Cancelled && r#type == "Document" {
            // This is also how a navigation turns into a download.
            self.pace.expect_more();
        }
        if how != End::Finished {
            self.cancel_load(&request_id);
            self.end_unopened_stream(&request_id, how);
        }
        let load = self.network.loads.end(request_id, session, how);
        self.pace.milestones += u32::from(load.is_some_and(|load| load.is_local) && how == End::Finished);
    }

    /// The browser says nothing more of the loads of a document or worker that has gone.
    pub(in crate::browser) fn abandon_loads(&mut self, is_gone: impl Fn(&Load) -> bool) {
        let gone: Vec<_> =
            self.network.loads.under_way.iter().filter(|(_, load)| is_gone(load)).map(|(id, _)| id.clone()).collect();
        for id in gone {
            self.cancel_load(&id);
            self.end_unopened_stream(&id, End::Cancelled);
            self.network.loads.end(id, "", End::Cancelled);
        }
    }

    fn cancel_load(&mut self, load: &str) {
        let exchange = self.network.open.iter().find(|exchange| exchange.load_id() == Some(load));
        if let Some(id) = exchange.map(|exchange| exchange.id()) {
            self.cancel(id);
        }
    }
}
