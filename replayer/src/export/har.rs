//! A run's traffic as HAR 1.2, with the extensions that Chrome's DevTools and Playwright read.

use std::{collections::HashMap, io::Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use reenact_store::{
    Log, Run,
    event::{
        Entry, Event, ExchangeId, Headers, Input, Notice, Request, RequestKind, ResponseHead, SocketEvent,
        SocketMessage, header,
    },
};
use serde_json::{Value, json};
use url::Url;

use crate::{Error, Result};

/// The log does not keep the protocol, and the format demands one.
const HTTP_VERSION: &str = "HTTP/1.1";
/// Playwright leaves a request with this status unanswered, where it would turn a 0 into an empty 200.
const NO_STATUS: i32 = -1;

/// Holds one exchange's bodies at a time. Secrets appear as their stand-ins, as they do in the log.
pub fn write(log: &Log, run: &Run, writer: impl Write) -> Result<()> {
    super::require_browser(run, "recorded traffic")?;
    let (mut requests, mut sequels) = (Vec::new(), HashMap::<ExchangeId, Vec<&Entry>>::new());
    for entry in run.entries() {
        let exchange = match &entry.event {
            Event::Request(request) => {
                requests.push((entry.unix_ms, request));
                None
            }
            Event::Input(input) => input.exchange(),
            Event::Notice(Notice::SocketSent { exchange, .. } | Notice::Cancelled { exchange }) => Some(*exchange),
            _ => None,
        };
        if let Some(exchange) = exchange {
            sequels.entry(exchange).or_default().push(entry);
        }
    }

    let mut out = std::io::BufWriter::new(writer);
    let unwritable = |cause| Error::Write { what: "the HAR file".into(), cause };
    let creator = json!({ "name": "reenact", "version": run.start.reenact_version });
    write!(out, r#"{{"log":{{"version":"1.2","creator":{creator},"entries":["#).map_err(unwritable)?;
    let mut separator = "";
    for (started_ms, request) in requests {
        let sequel = sequels.remove(&request.exchange).unwrap_or_default();
        let reply = Reply::gather(log, &sequel)?;
        // Playwright gives every request for a URL the same entry, which must not be one that the page gave up on.
        if reply.cancelled && reply.head.is_none() && request.method == "GET" {
            continue;
        }
        write!(out, "{separator}\n{}", entry(log, request, started_ms, reply)?).map_err(unwritable)?;
        separator = ",";
    }
    writeln!(out, "\n]}}}}").and_then(|()| out.flush()).map_err(unwritable)
}

/// All that came of a request.
#[derive(Default)]
struct Reply {
    head: Option<ResponseHead>,
    body: Vec<Bytes>,
    failure: Option<String>,
    cancelled: bool,
    messages: Vec<Value>,
    /// When the first and the last of it came.
    span_ms: Option<(i64, i64)>,
}

impl Reply {
    fn gather(log: &Log, sequel: &[&Entry]) -> Result<Self> {
        let span_ms = sequel.first().zip(sequel.last()).map(|(first, last)| (first.unix_ms, last.unix_ms));
        let mut reply = Self { span_ms, ..Self::default() };
        for entry in sequel {
            match &entry.event {
                Event::Input(Input::Response { head, body, .. }) => {
                    reply.head = Some(head.clone());
                    reply.body.push(log.blob(body)?);
                }
                Event::Input(Input::StreamStart { head, .. }) => reply.head = Some(head.clone()),
                Event::Input(Input::Chunk { data, .. }) => reply.body.push(data.clone()),
                Event::Input(Input::Failure { reason, .. }) => reply.failure = Some(reason.clone()),
                Event::Input(Input::Socket { event: SocketEvent::Open { .. }, .. }) => {
                    let status_text = "Switching Protocols".into();
                    reply.head = Some(ResponseHead { status: 101, status_text, headers: Vec::new() });
                }
                Event::Input(Input::Socket { event: SocketEvent::Message(message), .. }) => {
                    reply.messages.push(socket_message("receive", entry.unix_ms, message));
                }
                Event::Notice(Notice::SocketSent { message, .. }) => {
                    reply.messages.push(socket_message("send", entry.unix_ms, message));
                }
                Event::Notice(Notice::Cancelled { .. }) => reply.cancelled = true,
                _ => {}
            }
        }
        Ok(reply)
    }

    fn response(&self) -> Value {
        let headers = self.head.as_ref().map_or(&[][..], |head| &head.headers);
        let set_cookies = values_of(headers, "set-cookie").filter_map(|cookie| cookie.split(';').next());
        let mut response = json!({
            "status": self.head.as_ref().map_or(NO_STATUS, |head| head.status.into()),
            "statusText": self.head.as_ref().map_or("", |head| &head.status_text),
            "httpVersion": HTTP_VERSION,
            "cookies": cookies(set_cookies),
            "headers": pairs(headers.iter().cloned()),
            "content": content(headers, &self.body.concat()),
            "redirectURL": header(headers, "location").unwrap_or_default(),
            "headersSize": -1,
            "bodySize": -1,
        });
        response["content"]["size"] = self.body.iter().map(Bytes::len).sum::<usize>().into();
        if self.head.is_none() {
            response["_error"] = self.failure.as_deref().unwrap_or("no response came").into();
        }
        response
    }
}

fn entry(log: &Log, request: &Request, started_ms: i64, reply: Reply) -> Result<Value> {
    let (first_ms, last_ms) = reply.span_ms.unwrap_or((started_ms, started_ms));
    let (wait, receive) = ((first_ms - started_ms).max(0), (last_ms - first_ms).max(0));
    let query = Url::parse(&request.url).map(|url| url.query_pairs().into_owned().collect::<Headers>());
    let mut entry = json!({
        "startedDateTime": format!("{:.3}", jiff::Timestamp::from_millisecond(started_ms).unwrap_or_default()),
        "time": wait + receive,
        "request": {
            "method": request.method,
            "url": request.url,
            "httpVersion": HTTP_VERSION,
            "cookies": cookies(values_of(&request.headers, "cookie").flat_map(|cookies| cookies.split(';'))),
            "headers": pairs(request.headers.iter().cloned()),
            "queryString": pairs(query.unwrap_or_default()),
            "headersSize": -1,
            "bodySize": request.body.as_ref().map_or(0, |body| body.len),
        },
        "cache": {},
        "timings": { "send": 0, "wait": wait, "receive": receive },
        "_resourceType": resource_type(request.kind),
    });
    entry["response"] = reply.response();
    if let Some(body) = &request.body {
        entry["request"]["postData"] = content(&request.headers, &log.blob(body)?);
    }
    if request.kind == RequestKind::Socket {
        entry["_webSocketMessages"] = reply.messages.into();
    }
    Ok(entry)
}

fn content(headers: &[(String, String)], bytes: &[u8]) -> Value {
    let mime_type = header(headers, "content-type").unwrap_or("x-unknown");
    match str::from_utf8(bytes) {
        Ok(text) => json!({ "mimeType": mime_type, "text": text }),
        Err(_) => json!({ "mimeType": mime_type, "text": BASE64_STANDARD.encode(bytes), "encoding": "base64" }),
    }
}

fn socket_message(direction: &str, unix_ms: i64, message: &SocketMessage) -> Value {
    let (opcode, data) = match message {
        SocketMessage::Text(text) => (1, text.clone()),
        SocketMessage::Binary(bytes) => (2, BASE64_STANDARD.encode(bytes)),
    };
    json!({ "type": direction, "time": unix_ms as f64 / 1000.0, "opcode": opcode, "data": data })
}

fn values_of<'a>(headers: &'a [(String, String)], name: &str) -> impl Iterator<Item = &'a str> {
    headers.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

fn cookies<'a>(cookies: impl Iterator<Item = &'a str>) -> Value {
    pairs(cookies.filter_map(|cookie| cookie.trim().split_once('=')).map(|(name, value)| (name.into(), value.into())))
}

fn pairs(pairs: impl IntoIterator<Item = (String, String)>) -> Value {
    pairs.into_iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

fn resource_type(kind: RequestKind) -> &'static str {
    match kind {
        RequestKind::Document => "document",
        RequestKind::Script => "script",
        RequestKind::Stylesheet => "stylesheet",
        RequestKind::Image => "image",
        RequestKind::Font => "font",
        RequestKind::Media => "media",
        RequestKind::Data => "fetch",
        RequestKind::Socket => "websocket",
        RequestKind::Other => "other",
    }
}
