//! A browser that someone else started, reached over its DevTools socket.
//!
//! The run gets a context of its own, which goes when the socket closes, and is shown no other context's pages.

use std::collections::HashMap;

use chromiumoxide::{
    conn::Connection,
    types::{self, CallId, EventMessage, Method, MethodId},
};
use futures::StreamExt;
use serde::Deserialize;
use serde_json::{Value, json, value::to_raw_value};
use tokio::{sync::mpsc, time::timeout};
use url::Url;

use super::{
    BrowserOptions,
    cdp::{Message, Pipe, Refusal},
    messages::RESPONSE_BOUND,
};
use crate::{Error, Result};

/// The calls on the browser's own session that would otherwise mean its default context.
const FOR_ONE_CONTEXT: [&str; 4] =
    ["Storage.getCookies", "Storage.setCookies", "Browser.setDownloadBehavior", "Browser.setPermission"];
const IDLE_PAGES: [&str; 3] = ["about:blank", "chrome://newtab/", "chrome://new-tab-page/"];

/// An event, or a call on its way out.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    id: Option<u64>,
    method: String,
    session_id: Option<String>,
    #[serde(default)]
    params: Value,
}

impl Method for Envelope {
    fn identifier(&self) -> MethodId {
        self.method.clone().into()
    }
}

impl EventMessage for Envelope {
    fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }
}

struct Remote {
    connection: Connection<Envelope>,
    context: Value,
    /// The run's own id for each call that awaits its reply.
    calls: HashMap<CallId, u64>,
}

/// The address may hold a token, so no error repeats it.
pub async fn connect(address: &Url, options: &BrowserOptions) -> Result<Pipe> {
    let unenforceable = [
        ("--allow-host", !options.network.allowed_hosts.is_empty()),
        ("--proxy", options.network.upstream_proxy.is_some()),
        ("--upload", !options.uploads.is_empty()),
        ("--insecure", options.insecure),
    ];
    if let Some((flag, _)) = unenforceable.into_iter().find(|&(_, is_given)| is_given) {
        return Err(Error::Setup(format!(
            "{flag} cannot be enforced in a remote browser. Leave out one of it and --cdp-url"
        )));
    }
    let opened =
        timeout(RESPONSE_BOUND, Remote::open(address)).await.unwrap_or_else(|_| Err("it does not answer".into()));
    let remote = opened.map_err(|cause| Error::Setup(format!("cannot use the browser at --cdp-url: {cause}")))?;
    let ((outgoing, to_write), (was_read, incoming)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    tokio::spawn(remote.relay(to_write, was_read));
    Ok(Pipe::over(outgoing, incoming))
}

impl Remote {
    async fn open(address: &Url) -> std::result::Result<Self, String> {
        let socket = if address.scheme() == "ws" { address.clone() } else { socket_of(address).await? };
        let connection = Connection::connect(socket).await.map_err(|error| error.to_string())?;
        let mut remote = Self { connection, context: Value::Null, calls: HashMap::new() };
        // Interception covers the whole browser, and would take other pages' requests into the run.
        let targets = remote.ask("Target.getTargets", json!({})).await?;
        let is_busy = |target: &Value| target["type"] == "page" && !IDLE_PAGES.iter().any(|url| target["url"] == *url);
        if targets["targetInfos"].as_array().is_some_and(|targets| targets.iter().any(is_busy)) {
            return Err("it has other pages open, and a run needs it to itself".into());
        }
        remote.context =
            remote.ask("Target.createBrowserContext", json!({ "disposeOnDetach": true })).await?["browserContextId"]
                .take();
        remote.ask("Target.createTarget", json!({ "url": "about:blank", "browserContextId": remote.context })).await?;
        Ok(remote)
    }

    fn submit(&mut self, method: &str, session: Option<String>, params: Value) -> Option<CallId> {
        self.connection.submit_command(method.to_owned().into(), session.map(Into::into), params).ok()
    }

    async fn ask(&mut self, method: &str, params: Value) -> std::result::Result<Value, String> {
        let call = self.submit(method, None, params);
        while let Some(message) = self.connection.next().await {
            if let types::Message::Response(reply) = message.map_err(|error| error.to_string())?
                && Some(reply.id) == call
            {
                return reply.result.ok_or_else(|| format!("it refused {method}"));
            }
        }
        Err("it closed the connection".into())
    }

    /// Ends when either side hangs up.
    async fn relay(mut self, mut to_write: mpsc::UnboundedReceiver<Vec<u8>>, was_read: mpsc::UnboundedSender<Message>) {
        loop {
            tokio::select! {
                bytes = to_write.recv() => match bytes {
                    Some(bytes) => self.pass_out(&bytes),
                    None => return,
                },
                message = self.connection.next() => match message {
                    Some(Ok(message)) => drop(self.pass_in(message).map(|message| was_read.send(message))),
                    Some(Err(chromiumoxide::error::CdpError::Ws(_))) | None => return,
                    Some(Err(_)) => tracing::warn!("unreadable message from the browser"),
                },
            }
        }
    }

    fn pass_out(&mut self, bytes: &[u8]) {
        let Ok(mut call) = serde_json::from_slice::<Envelope>(bytes.strip_suffix(&[0]).unwrap_or(bytes)) else {
            return;
        };
        if FOR_ONE_CONTEXT.contains(&call.method.as_str()) {
            call.params["browserContextId"] = self.context.clone();
        }
        if call.method == "Browser.setDownloadBehavior" {
            call.params["behavior"] = "deny".into();
        }
        let sent = self.submit(&call.method, call.session_id, call.params);
        self.calls.extend(sent.zip(call.id));
    }

    fn pass_in(&mut self, message: types::Message<Envelope>) -> Option<Message> {
        let event = match message {
            types::Message::Event(event) => event,
            types::Message::Response(reply) => {
                return Some(Message {
                    id: Some(self.calls.remove(&reply.id)?),
                    session_id: String::new(),
                    method: String::new(),
                    result: to_raw_value(&reply.result).ok(),
                    error: reply.error.map(|error| Refusal { message: error.message }),
                });
            }
        };
        if event.method == "Target.attachedToTarget" && event.session_id.is_none() {
            let session = event.params["sessionId"].as_str().map(str::to_owned);
            if event.params["targetInfo"]["browserContextId"] != self.context {
                self.submit("Runtime.runIfWaitingForDebugger", session, json!({}));
                return None;
            }
            // A browser that reenact launches has a flag for this.
            self.submit("Emulation.setScrollbarsHidden", session, json!({ "hidden": true }));
        }
        let session_id = event.session_id.unwrap_or_default();
        Some(Message {
            id: None,
            session_id,
            method: event.method,
            result: to_raw_value(&event.params).ok(),
            error: None,
        })
    }
}

/// A browser names its socket by the address that it listens on, which need not be the one that reaches it.
async fn socket_of(address: &Url) -> std::result::Result<Url, String> {
    let mut url = address.clone();
    url.set_path("/json/version");
    let ask =
        async { reqwest::Client::builder().no_proxy().build()?.get(url.clone()).send().await?.json::<Value>().await };
    let version =
        ask.await.map_err(|error| format!("it is not a DevTools address that answers ({})", error.without_url()))?;
    let named = version["webSocketDebuggerUrl"].as_str().and_then(|socket| Url::parse(socket).ok());
    url.set_path(named.ok_or("it names no DevTools socket")?.path());
    url.set_scheme("ws").map_err(|()| "it is not an http:// address")?;
    Ok(url)
}
