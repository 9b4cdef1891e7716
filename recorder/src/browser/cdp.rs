//! The DevTools protocol over a pipe: JSON messages, each ended by a zero byte.

use std::{io, os::unix::net::UnixStream, sync::LazyLock};

use chromiumoxide::Command;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Call<'a, C> {
    id: CallId,
    #[serde(skip_serializing_if = "str::is_empty")]
    session_id: &'a str,
    method: &'a str,
    params: &'a C,
}

/// Replies and events come out in the order in which the browser sent them.
pub struct Pipe {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    pub incoming: mpsc::UnboundedReceiver<Message>,
    last_call: CallId,
}

impl Pipe {
    pub fn new(commands: UnixStream, messages: UnixStream) -> io::Result<Self> {
        let asynchronous =
            |stream: UnixStream| stream.set_nonblocking(true).and_then(|()| tokio::net::UnixStream::from_std(stream));
        let (mut commands, messages) = (asynchronous(commands)?, asynchronous(messages)?);
        let (outgoing, mut to_write) = mpsc::unbounded_channel::<Vec<u8>>();
        let (was_read, incoming) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(bytes) = to_write.recv().await
                && commands.write_all(&bytes).await.is_ok()
            {}
        });
        tokio::spawn(async move {
            let mut messages = BufReader::with_capacity(1 << 18, messages).split(0);
            while let Ok(Some(bytes)) = messages.next_segment().await {
                match serde_json::from_slice(&bytes) {
                    Ok(message) => drop(was_read.send(message)),
                    Err(error) => tracing::warn!("unreadable message from the browser: {error}"),
                }
            }
        });
        Ok(Self { outgoing, incoming, last_call: 0 })
    }

    /// For a browser that is reached in some other way. Each outgoing message ends in a zero byte.
    pub fn over(outgoing: mpsc::UnboundedSender<Vec<u8>>, incoming: mpsc::UnboundedReceiver<Message>) -> Self {
        Self { outgoing, incoming, last_call: 0 }
    }

    /// A closed pipe shows on the incoming side.
    pub fn send<C: Command>(&mut self, session_id: &str, params: &C) -> CallId {
        self.last_call += 1;
        let call = Call { id: self.last_call, session_id, method: &params.identifier(), params };
        tracing::trace!(id = call.id, call.method, "call");
        let mut bytes = serde_json::to_vec(&call).expect("commands have only string keys");
        bytes.push(0);
        let _ = self.outgoing.send(bytes);
        self.last_call
    }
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
