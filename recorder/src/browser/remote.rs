//! A browser that someone else started, reached over its DevTools socket.

use chromiumoxide::cdp::browser_protocol::target::GetTargetsParams;
use futures::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::{net::TcpStream, sync::mpsc, time::timeout};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async_with_config,
    tungstenite::{self, protocol::WebSocketConfig},
};
use url::Url;

use super::{
    BrowserOptions,
    cdp::{self, Call, Message, Pipe},
    messages::RESPONSE_BOUND,
};
use crate::{Error, Result};

const IDLE_PAGES: [&str; 3] = ["about:blank", "chrome://newtab/", "chrome://new-tab-page/"];
/// Room for the largest body that a run keeps, in base64.
const MAX_MESSAGE_BYTES: usize = 384 << 20;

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
    let opened = timeout(RESPONSE_BOUND, open(address)).await.unwrap_or_else(|_| Err("it does not answer".into()));
    opened.map_err(|cause| Error::Setup(format!("cannot use the browser at --cdp-url: {cause}")))
}

async fn open(address: &Url) -> std::result::Result<Pipe, String> {
    let address = if address.scheme().starts_with("ws") { address.clone() } else { socket_of(address).await? };
    let limits = WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE_BYTES)).max_frame_size(None);
    let connected = connect_async_with_config(address.as_str(), Some(limits), true).await;
    let (socket, _) = connected.map_err(|error| match error {
        tungstenite::Error::Url(_) => "it takes no connection".to_owned(),
        error => error.to_string(),
    })?;
    let ((outgoing, to_write), (was_read, incoming)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    tokio::spawn(relay(socket, to_write, was_read));
    let mut pipe = Pipe::over(outgoing, incoming);
    // Interception covers the whole browser, and would take other pages' requests into the run.
    let targets: Value = cdp::parse(pipe.ask(&GetTargetsParams::default()).await?.get()).unwrap_or_default();
    let is_busy = |target: &Value| target["type"] == "page" && !IDLE_PAGES.iter().any(|url| target["url"] == *url);
    if targets["targetInfos"].as_array().is_some_and(|targets| targets.iter().any(is_busy)) {
        return Err("it has other pages open, and a run needs it to itself".into());
    }
    Ok(pipe)
}

/// Ends when either side hangs up.
async fn relay(
    mut socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    mut to_write: mpsc::UnboundedReceiver<Call>,
    was_read: mpsc::UnboundedSender<Message>,
) -> Option<()> {
    loop {
        tokio::select! {
            call = to_write.recv() => socket.send(call?.into_json().to_string().into()).await.ok()?,
            message = socket.next() => {
                let tungstenite::Message::Text(text) = message?.ok()? else { continue };
                match serde_json::from_str(&text) {
                    Ok(message) => drop(was_read.send(message)),
                    Err(error) => tracing::warn!("unreadable message from the browser: {error}"),
                }
            }
        }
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
    let scheme = if address.scheme() == "https" { "wss" } else { "ws" };
    url.set_scheme(scheme).map_err(|()| "it is not an http:// or https:// address")?;
    Ok(url)
}
