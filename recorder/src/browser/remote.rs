//! A browser that someone else started, reached over its DevTools socket.
//!
//! The run gets a context of its own, which goes when the socket closes, and is shown no other context's pages.

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::{net::TcpStream, sync::mpsc, time::timeout};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async_with_config,
    tungstenite::{self, protocol::WebSocketConfig},
};
use url::Url;

use super::{
    BrowserOptions,
    cdp::{self, BROWSER, Call, Message, Pipe},
    messages::RESPONSE_BOUND,
};
use crate::{Error, Result};

/// The calls on the browser's own session that would otherwise mean its default context.
const FOR_ONE_CONTEXT: [&str; 4] =
    ["Storage.getCookies", "Storage.setCookies", "Browser.setDownloadBehavior", "Browser.setPermission"];
const IDLE_PAGES: [&str; 3] = ["about:blank", "chrome://newtab/", "chrome://new-tab-page/"];
/// That of this module's own calls. The run counts its calls from 1.
const OWN_CALL: u64 = 0;
/// Room for the largest body that a run keeps, in base64.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

struct Remote {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    context: Value,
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
        let address = if address.scheme().starts_with("ws") { address.clone() } else { socket_of(address).await? };
        let limits = WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE_BYTES)).max_frame_size(None);
        let connected = connect_async_with_config(address.as_str(), Some(limits), true).await;
        let (socket, _) = connected.map_err(|error| match error {
            tungstenite::Error::Url(_) => "it takes no connection".to_owned(),
            error => error.to_string(),
        })?;
        let mut remote = Self { socket, context: Value::Null };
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

    /// A closed socket shows on the incoming side.
    async fn send(&mut self, call: Value) {
        let _ = self.socket.send(call.to_string().into()).await;
    }

    async fn receive(&mut self) -> Option<Message> {
        loop {
            let tungstenite::Message::Text(text) = self.socket.next().await?.ok()? else { continue };
            match serde_json::from_str(&text) {
                Ok(message) => return Some(message),
                Err(error) => tracing::warn!("unreadable message from the browser: {error}"),
            }
        }
    }

    async fn ask(&mut self, method: &str, params: Value) -> std::result::Result<Value, String> {
        self.send(json!({ "id": OWN_CALL, "method": method, "params": params })).await;
        while let Some(message) = self.receive().await {
            if message.id == Some(OWN_CALL) {
                return payload(&message).ok_or_else(|| format!("it refused {method}"));
            }
        }
        Err("it closed the connection".into())
    }

    /// Ends when either side hangs up.
    async fn relay(mut self, mut to_write: mpsc::UnboundedReceiver<Call>, was_read: mpsc::UnboundedSender<Message>) {
        loop {
            tokio::select! {
                call = to_write.recv() => match call {
                    Some(call) => self.pass_out(call.into_json()).await,
                    None => return,
                },
                message = self.receive() => match message {
                    Some(message) => drop(self.pass_in(message).await.map(|message| was_read.send(message))),
                    None => return,
                },
            }
        }
    }

    async fn pass_out(&mut self, mut call: Value) {
        if FOR_ONE_CONTEXT.iter().any(|method| call["method"] == *method) {
            call["params"]["browserContextId"] = self.context.clone();
        }
        if call["method"] == "Browser.setDownloadBehavior" {
            call["params"]["behavior"] = "deny".into();
        }
        self.send(call).await;
    }

    async fn pass_in(&mut self, message: Message) -> Option<Message> {
        if message.method != "Target.attachedToTarget" || message.session_id != BROWSER {
            return Some(message);
        }
        let attached = payload(&message)?;
        let is_own = attached["targetInfo"]["browserContextId"] == self.context;
        let (method, params) = if is_own {
            // A browser that reenact launches has a flag for this.
            ("Emulation.setScrollbarsHidden", json!({ "hidden": true }))
        } else {
            ("Runtime.runIfWaitingForDebugger", json!({}))
        };
        self.send(json!({ "id": OWN_CALL, "sessionId": attached["sessionId"], "method": method, "params": params }))
            .await;
        is_own.then_some(message)
    }
}

fn payload(message: &Message) -> Option<Value> {
    cdp::parse(message.result.as_ref()?.get()).ok()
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
    let scheme = if address.scheme() == "https" { "wss" } else { "ws" };
    url.set_scheme(scheme).map_err(|()| "it is not an http:// or https:// address")?;
    Ok(url)
}
