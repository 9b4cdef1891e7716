//! A client of the Remote Framebuffer protocol (RFC 6143). Nothing that a server sends is trusted.

mod handshake;
mod messages;
#[cfg(test)]
mod tests;
mod updates;
mod zrle;

use std::{io, sync::Arc};

pub use messages::{DESKTOP_SIZE, Message, PIXEL_FORMAT, ZRLE};
use reenact_store::{Pixels, event::Point};
use secrecy::SecretString;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{mpsc, watch},
};
use tokio_util::task::AbortOnDropHandle;
pub use updates::{pair, skip};
pub use zrle::TILE;

use self::updates::{Framebuffer, News};
use super::Stream;
use crate::{Error, Result};

/// A server that sends updates and reads nothing fills this queue, and is then no longer read from either.
const MAX_QUEUED: usize = 64;

/// Dropping it closes it.
pub struct Connection {
    outgoing: mpsc::Sender<Vec<u8>>,
    state: watch::Sender<State>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    /// How many updates have had the top left pixel in them.
    echoes: u64,
    size: (u32, u32),
    /// As last sent.
    buttons: u8,
    takes_unicode_clipboard: bool,
    failure: Option<String>,
}

impl Connection {
    /// Returns once `screen` has the first frame. From then on it gets each whole update that changes a pixel.
    ///
    /// A server draws the pointer into the frames unless this client was the last to move it. So `greeting` must place
    /// it, and without one it goes to the [middle](Self::middle).
    pub async fn open(
        stream: Box<dyn Stream>,
        password: Option<SecretString>,
        greeting: Option<&[Message]>,
        screen: watch::Sender<Arc<Pixels>>,
    ) -> Result<Self> {
        let mut stream = BufReader::new(stream);
        let (width, height) = handshake::greet(&mut stream, password).await.map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::InvalidData => Error::Setup(error.to_string()),
            _ => Error::Computer(explain(&error)),
        })?;
        let framebuffer = Framebuffer::new(width, height).map_err(|error| Error::Setup(error.to_string()))?;
        let parked = [Message::Pointer { at: Self::middle(width, height), buttons: 0 }];
        let first = [
            messages::preferences(),
            messages::encode(greeting.unwrap_or(&parked)),
            messages::request(false, (width, height)),
        ];

        let (outgoing, queue) = mpsc::channel(MAX_QUEUED);
        let state = watch::Sender::new(State::default());
        let (reader, writer) = tokio::io::split(stream);
        let (requests, report) = (outgoing.clone(), state.clone());
        let _task = AbortOnDropHandle::new(tokio::spawn(async move {
            let ended = tokio::select! {
                ended = read(reader, framebuffer, &requests, &report, &screen) => ended,
                ended = write(writer, first.concat(), queue) => ended,
            };
            report.send_modify(|state| state.failure = Some(ended.err().map_or("it closed".into(), |e| explain(&e))));
        }));
        let _ = state.subscribe().wait_for(|state| state.echoes > 0 || state.failure.is_some()).await;
        let connection = Self { outgoing, state, _task };
        connection.failure().map_or(Ok(connection), |cause| Err(Error::Computer(cause)))
    }

    pub fn middle(width: u32, height: u32) -> Point {
        Point { x: width as i32 / 2, y: height as i32 / 2 }
    }

    pub fn failure(&self) -> Option<String> {
        self.state.borrow().failure.clone()
    }

    pub fn takes_unicode_clipboard(&self) -> bool {
        self.state.borrow().takes_unicode_clipboard
    }

    /// Returns whether the server got through `messages`. It shows that by sending a pixel that is asked for after them.
    pub async fn exchange(&self, messages: &[Message]) -> bool {
        let State { echoes, size, .. } = *self.state.borrow();
        for message in messages {
            if let Message::Pointer { buttons, .. } = *message {
                self.state.send_modify(|state| state.buttons = buttons);
            }
        }
        let bytes = [messages::encode(messages), messages::request(true, size), messages::request(false, (1, 1))];
        self.outgoing.send(bytes.concat()).await.is_ok()
            && (self.state.subscribe().wait_for(|state| state.echoes > echoes || state.failure.is_some()).await)
                .is_ok_and(|state| state.echoes > echoes)
    }
}

async fn read(
    mut reader: impl AsyncRead + Unpin,
    mut framebuffer: Framebuffer,
    requests: &mpsc::Sender<Vec<u8>>,
    report: &watch::Sender<State>,
    screen: &watch::Sender<Arc<Pixels>>,
) -> io::Result<()> {
    loop {
        let update = match framebuffer.receive(&mut reader).await? {
            News::Update(update) => update,
            News::UnicodeClipboard => {
                report.send_modify(|state| state.takes_unicode_clipboard = true);
                continue;
            }
            News::Nothing => continue,
        };
        let (whole, size) = (framebuffer.whole(), framebuffer.size());
        if let Some(pixels) = whole.filter(|&pixels| **screen.borrow() != *pixels) {
            screen.send_replace(Arc::new(pixels.clone()));
        }
        let buttons = report.borrow().buttons;
        // Agreeing to where a program has put the pointer keeps it out of the frames.
        let follow = update.pointer.map(|at| Message::Pointer { at, buttons });
        let next = [messages::encode(follow.as_slice()), messages::request(whole.is_some(), size)];
        report.send_modify(|state| {
            state.size = size;
            state.echoes += u64::from(whole.is_some() && (update.has_origin || state.echoes == 0));
        });
        requests.send(next.concat()).await.map_err(io::Error::other)?;
    }
}

async fn write(
    mut writer: impl AsyncWrite + Unpin,
    first: Vec<u8>,
    mut queue: mpsc::Receiver<Vec<u8>>,
) -> io::Result<()> {
    let mut next = Some(first);
    while let Some(bytes) = next {
        writer.write_all(&bytes).await?;
        writer.flush().await?;
        next = queue.recv().await;
    }
    Ok(())
}

fn explain(error: &io::Error) -> String {
    if error.kind() == io::ErrorKind::UnexpectedEof { "the server hung up".into() } else { error.to_string() }
}

fn malformed(what: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the server sent {what}"))
}
