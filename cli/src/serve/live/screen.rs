//! A sandbox's screen on its way out, and a person's input on its way in.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Json,
    body::Body,
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::header,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{SinkExt, Stream, StreamExt, stream};
use reenact_store::Log;
use serde_json::json;
use tokio::time::timeout;

use super::{OwnSandbox, Sandbox, input, sandbox::Screen};
use crate::serve::{
    App,
    api::{ScreenNotice, SessionReply},
    refusal::{Refusal, Reply, blocking},
    streams::StreamSlot,
};

pub const MAX_INPUT_BYTES: usize = 64 * 1024;
/// Proxies drop a socket that is silent for long.
const PING_INTERVAL: Duration = Duration::from_secs(15);
const SEND_BOUND: Duration = Duration::from_secs(60);
/// Long enough for a page that has changed to be captured.
const REFRESH_TIME: Duration = Duration::from_millis(600);

pub async fn screenshot(State(app): State<Arc<App>>, OwnSandbox(sandbox): OwnSandbox) -> Reply<impl IntoResponse> {
    let png = match (sandbox.live_png(), sandbox.last_logged_frame()) {
        (Some(png), _) => png,
        (None, Some(frame)) => {
            blocking(move || Ok(Log::open(&app.library.path)?.pixels(&frame)?.to_png().into())).await?
        }
        (None, None) => return Err(Refusal::unknown("screenshot")),
    };
    Ok(([(header::CONTENT_TYPE, "image/png")], png))
}

pub async fn refresh(OwnSandbox(sandbox): OwnSandbox) -> Json<SessionReply> {
    // A screen is captured at once while it is watched.
    let _ = timeout(REFRESH_TIME, sandbox.screen.subscribe().changed()).await;
    Json(SessionReply { session: sandbox.session() })
}

/// The frames as an image that keeps changing.
pub async fn multipart(OwnSandbox(sandbox): OwnSandbox, slot: StreamSlot) -> impl IntoResponse {
    let parts = changes(&sandbox).filter_map(async |(png, _)| png).flat_map(|png| {
        let head = format!("Content-Type: image/png\r\nContent-Length: {}\r\n\r\n", png.len());
        stream::iter([head.into(), png, Bytes::from("\r\n--frame\r\n")])
    });
    let body = stream::iter([Bytes::from("--frame\r\n")]).chain(parts).map(Ok::<_, Infallible>);
    ([(header::CONTENT_TYPE, "multipart/x-mixed-replace; boundary=frame")], Body::from_stream(slot.held_by(body)))
}

pub async fn screen_socket(OwnSandbox(sandbox): OwnSandbox, slot: StreamSlot, upgrade: WebSocketUpgrade) -> Response {
    let outgoing = changes(&sandbox)
        .flat_map(|(png, page)| stream::iter(png.map(Message::Binary).into_iter().chain(page.as_ref().map(notice))));
    accept(upgrade, sandbox, slot.held_by(outgoing))
}

pub async fn input_socket(OwnSandbox(sandbox): OwnSandbox, slot: StreamSlot, upgrade: WebSocketUpgrade) -> Response {
    accept(upgrade, sandbox, slot.held_by(stream::pending()))
}

/// The frame and the page, each whenever it is new, until the sandbox is archived.
fn changes(sandbox: &Sandbox) -> impl Stream<Item = (Option<Bytes>, Option<ScreenNotice>)> + use<> {
    let mut screen = sandbox.screen.subscribe();
    screen.mark_changed();
    let changes = stream::unfold((screen, Screen::default()), |(mut screen, told)| async move {
        screen.changed().await.ok()?;
        let now = screen.borrow_and_update().clone();
        let png = now.frame.as_ref().filter(|_| now.frame != told.frame).and_then(|frame| frame.png.clone());
        let page = (now.page != told.page).then(|| ScreenNotice::Page(now.page.clone()));
        Some(((png, page), (screen, now)))
    });
    changes.take_until(sandbox.archived.clone().cancelled_owned())
}

fn accept(
    upgrade: WebSocketUpgrade,
    sandbox: Arc<Sandbox>,
    outgoing: impl Stream<Item = Message> + Send + 'static,
) -> Response {
    upgrade.max_message_size(MAX_INPUT_BYTES).max_frame_size(MAX_INPUT_BYTES).on_upgrade(async move |socket| {
        converse(socket, &sandbox, outgoing).await;
    })
}

async fn converse(socket: WebSocket, sandbox: &Sandbox, outgoing: impl Stream<Item = Message>) {
    let (mut sink, mut incoming) = socket.split();
    let (refuse, mut refusals) = tokio::sync::mpsc::channel(16);
    let receiving = async {
        while let Some(Ok(message)) = incoming.next().await {
            if let Message::Text(text) = message
                && let Err(Refusal { message, .. }) = take_input(sandbox, &text)
            {
                // Someone who does not read their refusals needs no more of them.
                let _ = refuse.try_send(notice(&ScreenNotice::Refused { message }));
            }
        }
    };
    let messages =
        stream::select(outgoing, stream::select(pings(), stream::poll_fn(|context| refusals.poll_recv(context))));
    let sending = async {
        let mut messages = std::pin::pin!(
            messages.take_until(sandbox.archived.cancelled()).chain(stream::iter([Message::Close(None)]))
        );
        while let Some(message) = messages.next().await {
            if !matches!(timeout(SEND_BOUND, sink.send(message)).await, Ok(Ok(()))) {
                break;
            }
        }
    };
    tokio::select! {
        () = receiving => {}
        () = sending => {}
    }
}

pub fn pings() -> impl Stream<Item = Message> {
    stream::repeat(()).then(async |()| {
        tokio::time::sleep(PING_INTERVAL).await;
        Message::Ping(Bytes::new())
    })
}

fn take_input(sandbox: &Sandbox, text: &str) -> Reply<()> {
    let input = serde_json::from_str(text)
        .map_err(|error| Refusal::bad_input(format!("The input is not understood: {error}")))?;
    sandbox.input(input::action(input, sandbox.session().screen)?)
}

fn notice(notice: &ScreenNotice) -> Message {
    Message::text(json!(notice).to_string())
}
