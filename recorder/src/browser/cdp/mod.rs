//! The DevTools protocol over a pipe.

mod cbor;

use std::{io, os::unix::net::UnixStream, sync::LazyLock};

use base64::prelude::*;
use bytes::Bytes;
use chromiumoxide::Command;
use regex::{Captures, Regex};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::mpsc,
};

pub type CallId = u64;
pub type SessionId = String;
/// The session of the browser itself.
pub const BROWSER: &str = "";

/// A reply, if it has an `id`, or else an event. Payloads are parsed only by whoever needs them.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: Option<CallId>,
    #[serde(default)]
    pub session_id: SessionId,
    #[serde(default)]
    pub method: String,
    #[serde(alias = "params")]
    pub result: Option<Box<RawValue>>,
    pub error: Option<Refusal>,
}

#[derive(Debug, Deserialize)]
pub struct Refusal {
    pub message: String,
}

pub type Reply = Result<Box<RawValue>, String>;

pub struct Call {
    json: Value,
    /// The binary parameter of that name.
    body: Option<Bytes>,
}

impl Call {
    pub fn into_json(mut self) -> Value {
        if let Some(body) = self.body {
            self.json["params"]["body"] = BASE64_STANDARD.encode(body).into();
        }
        self.json
    }
}

/// Replies and events come out in the order in which the browser sent them.
pub struct Pipe {
    outgoing: mpsc::UnboundedSender<Call>,
    pub incoming: mpsc::UnboundedReceiver<Message>,
    pub last_call: CallId,
}

impl Pipe {
    pub fn new(commands: UnixStream, messages: UnixStream) -> io::Result<Self> {
        let asynchronous =
            |stream: UnixStream| stream.set_nonblocking(true).and_then(|()| tokio::net::UnixStream::from_std(stream));
        let (mut commands, messages) = (asynchronous(commands)?, asynchronous(messages)?);
        let (outgoing, mut to_write) = mpsc::unbounded_channel::<Call>();
        let (was_read, incoming) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(Call { json, body }) = to_write.recv().await
                && commands.write_all(&cbor::encode(&json, body.as_deref())).await.is_ok()
            {}
        });
        tokio::spawn(async move {
            let mut messages = BufReader::with_capacity(1 << 16, messages);
            while let Ok(bytes) = next_message(&mut messages).await {
                match cbor::to_json(&bytes).and_then(|json| Ok(serde_json::from_slice(&json)?)) {
                    Ok(message) => drop(was_read.send(message)),
                    Err(error) => tracing::warn!("unreadable message from the browser: {error}"),
                }
            }
        });
        Ok(Self { outgoing, incoming, last_call: 0 })
    }

    /// For a browser that is reached in some other way.
    pub fn over(outgoing: mpsc::UnboundedSender<Call>, incoming: mpsc::UnboundedReceiver<Message>) -> Self {
        Self { outgoing, incoming, last_call: 0 }
    }

    pub fn closed() -> Self {
        Self::over(mpsc::unbounded_channel().0, mpsc::unbounded_channel().1)
    }

    /// Calls the browser itself while no run is listening, and drops all that comes before the reply.
    pub async fn ask<C: Command + Sync>(&mut self, params: &C) -> Reply {
        let call = self.send(BROWSER, params);
        while let Some(Message { id, result, error, .. }) = self.incoming.recv().await {
            if id == Some(call) {
                return error.map_or(Ok(result.unwrap_or_default()), |refusal| Err(refusal.message));
            }
        }
        Err("it closed the connection".into())
    }

    /// A closed pipe shows on the incoming side.
    pub fn send<C: Command>(&mut self, session_id: &str, params: &C) -> CallId {
        self.send_with_body(session_id, params, None)
    }

    pub fn send_with_body<C: Command>(&mut self, session_id: &str, params: &C, body: Option<Bytes>) -> CallId {
        self.last_call += 1;
        let method = params.identifier();
        tracing::trace!(id = self.last_call, call.method = &*method, "call");
        let mut json = json!({ "id": self.last_call, "method": method, "params": params });
        if session_id != BROWSER {
            json["sessionId"] = session_id.into();
        }
        let _ = self.outgoing.send(Call { json, body });
        self.last_call
    }
}

async fn next_message(messages: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut head = [0; cbor::HEAD_BYTES];
    messages.read_exact(&mut head).await?;
    let mut bytes = vec![0; cbor::length_after(head)];
    messages.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// Parses JSON that holds a page's text, in which half of a surrogate pair may stand alone.
pub fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").expect("the pattern is valid")
    });
    serde_json::from_str(json).or_else(|_| {
        let mend =
            |escape: &Captures| if escape.get(1).is_some() { r"\ufffd".to_owned() } else { escape[0].to_owned() };
        serde_json::from_str(&ESCAPE.replace_all(json, mend))
    })
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn half_a_surrogate_pair_becomes_a_replacement_character() {
        let text: String = parse(r#""\ud83d \ud83d\ude42 \ude42 \\ud83d""#).unwrap();
        assert_eq!(text, "\u{fffd} 🙂 \u{fffd} \\ud83d");
    }
}
