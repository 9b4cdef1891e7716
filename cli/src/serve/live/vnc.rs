//! A desktop for noVNC. The server is the other end of that connection, and the desktop hears only of actions.

use axum::{
    extract::{
        WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use futures::{StreamExt, TryStreamExt, stream};
use tokio_util::io::{ReaderStream, StreamReader};

use super::{
    OwnSandbox, Sandbox,
    screen::{MAX_INPUT_BYTES, pings},
};
use crate::serve::{
    api::SandboxKind,
    refusal::{Refusal, Reply},
    streams::StreamSlot,
};

const CHUNK_BYTES: usize = 64 * 1024;

pub async fn socket(OwnSandbox(sandbox): OwnSandbox, slot: StreamSlot, upgrade: WebSocketUpgrade) -> Reply<Response> {
    if sandbox.session().kind == SandboxKind::Browser {
        return Err(Refusal::bad_input("This sandbox is a browser, and has no VNC."));
    }
    Ok(upgrade.max_message_size(MAX_INPUT_BYTES).max_frame_size(MAX_INPUT_BYTES).on_upgrade(async move |socket| {
        sandbox.archived.run_until_cancelled(serve(socket, &sandbox)).await;
        drop(slot);
    }))
}

async fn serve(socket: WebSocket, sandbox: &Sandbox) {
    let ((sink, incoming), (writer, written)) = (socket.split(), tokio::io::duplex(CHUNK_BYTES));
    let bytes = |message| futures::future::ok(if let Message::Binary(bytes) = message { Some(bytes) } else { None });
    let reader = StreamReader::new(incoming.try_filter_map(bytes).map_err(std::io::Error::other));
    let pictures = ReaderStream::with_capacity(written, CHUNK_BYTES).map_ok(Message::Binary).map_err(axum::Error::new);
    // Input is refused while the agent acts, which makes the connection view-only whatever the viewer sends.
    let act = |action| drop(sandbox.input(action));
    tokio::select! {
        _ = sandbox.desktop.serve(tokio::io::join(reader, writer), act) => {}
        _ = stream::select(pictures, pings().map(Ok)).forward(sink) => {}
    }
}
