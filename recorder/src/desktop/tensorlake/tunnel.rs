//! A TCP port of a sandbox, through a WebSocket whose binary messages are its bytes.

use futures::{SinkExt, StreamExt};
use reqwest::header::HeaderValue;
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio_tungstenite::tungstenite::{self, Message, client::IntoClientRequest};
use tokio_util::io::ReaderStream;
use url::Url;

use super::api::{Api, Info, keeps_key_safe};
use crate::{Error, Result, address::is_loopback};

const BUFFER_BYTES: usize = 256 << 10;

pub async fn open(api: &Api, sandbox: &Info, port: u16) -> Result<DuplexStream> {
    let unusable = || Error::Setup("Tensorlake gave the sandbox no https:// address".into());
    let address = sandbox.sandbox_url.as_deref().and_then(|text| Url::parse(text).ok());
    // A distant service has no business sending reenact to this machine.
    let is_fit = |url: &Url| keeps_key_safe(url) && is_loopback(url) <= is_loopback(&api.account.collection);
    let mut url = address.filter(is_fit).ok_or_else(unusable)?;
    url.path_segments_mut().map_err(|()| unusable())?.pop_if_empty().extend(["api", "v1", "tunnels", "tcp"]);
    url.set_query(Some(&format!("port={port}")));

    let mut request = url.as_str().replacen("http", "ws", 1).into_client_request().map_err(|_| unusable())?;
    let (name, route) = match is_loopback(&url) {
        true => ("host", format!("{}.local", sandbox.id)),
        false => ("x-tensorlake-sandbox-id", sandbox.id.clone()),
    };
    request.headers_mut().extend(api.account.headers.clone());
    request.headers_mut().insert(name, HeaderValue::try_from(route).map_err(|_| unusable())?);
    let (socket, _) =
        tokio_tungstenite::connect_async_with_config(request, None, true).await.map_err(|error| match error {
            tungstenite::Error::Http(answer) => {
                api.fault(answer.status(), answer.body().as_deref().unwrap_or_default()).into()
            }
            other => Error::Computer(format!("its tunnel cannot be opened: {other}")),
        })?;

    let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(async move {
        let ((mut outgoing, mut incoming), (reader, mut writer)) = (socket.split(), tokio::io::split(theirs));
        let sending = async {
            let mut chunks = ReaderStream::new(reader);
            while outgoing.send(Message::Binary(chunks.next().await?.ok()?)).await.is_ok() {}
            Some(())
        };
        // Reading also answers pings.
        let receiving = async {
            loop {
                match incoming.next().await?.ok()? {
                    Message::Binary(bytes) => writer.write_all(&bytes).await.ok()?,
                    Message::Ping(_) | Message::Pong(_) => {}
                    _ => return Some(()),
                }
            }
        };
        tokio::select! { _ = sending => {}, _ = receiving => {} }
    });
    Ok(ours)
}
