//! The address that an agent connects to: DevTools on loopback, behind a path that cannot be guessed.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicU32, Ordering},
};

use axum::{
    Json, Router,
    extract::{
        Request, State,
        ws::{Message, WebSocket, WebSocketUpgrade},
    },
    http::{StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
    serve::ListenerExt,
};
use futures::{SinkExt, StreamExt};
use serde_json::json;
use tokio::{net::TcpListener, sync::mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{Error, Result};

/// The browser takes no more.
const MAX_MESSAGE_BYTES: usize = 100 << 20;

pub type ConnectionId = u32;

pub enum Traffic {
    /// Dropping the sender closes the connection.
    Opened(ConnectionId, mpsc::UnboundedSender<String>),
    Said(ConnectionId, String),
    Left,
}

/// Serves until dropped.
pub struct Endpoint {
    shared: Arc<Shared>,
    traffic: Mutex<Option<mpsc::UnboundedReceiver<Traffic>>>,
    _serving: DropGuard,
}

struct Shared {
    /// Without a scheme.
    address: String,
    traffic: mpsc::UnboundedSender<Traffic>,
    connections: AtomicU32,
}

impl Endpoint {
    pub async fn start() -> Result<Self> {
        let unusable = |error| Error::Setup(format!("cannot open a port for the agent: {error}"));
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(unusable)?;
        let path = format!("/{:032x}", rand::random::<u128>());
        let address = format!("{}{path}", listener.local_addr().map_err(unusable)?);
        let (sender, traffic) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared { address, traffic: sender, connections: AtomicU32::new(0) });
        let routes = Router::new()
            .route(&path, get(upgrade))
            .route(&format!("{path}/json/version"), get(version))
            .route(&format!("{path}/json/version/"), get(version))
            .layer(middleware::from_fn(refuse_pages))
            .with_state(shared.clone());
        let (listener, stop) = (listener.tap_io(|stream| drop(stream.set_nodelay(true))), CancellationToken::new());
        tokio::spawn(stop.clone().run_until_cancelled_owned(axum::serve(listener, routes).into_future()));
        Ok(Self { shared, traffic: Mutex::new(Some(traffic)), _serving: stop.drop_guard() })
    }

    /// The environment variables that tell an agent where its browser is.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let address = &self.shared.address;
        vec![("REENACT_CDP_URL", format!("ws://{address}")), ("REENACT_CDP_HTTP_URL", format!("http://{address}"))]
    }

    pub fn was_used(&self) -> bool {
        self.shared.connections.load(Ordering::Relaxed) > 0
    }

    /// Says that the agent has gone. What it has already asked for is still done.
    pub fn close(&self) {
        let _ = self.shared.traffic.send(Traffic::Left);
    }

    pub(super) fn take_traffic(&self) -> Option<mpsc::UnboundedReceiver<Traffic>> {
        self.traffic.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

async fn refuse_pages(request: Request, next: Next) -> Response {
    if request.headers().contains_key(header::ORIGIN) {
        return (StatusCode::FORBIDDEN, "Web pages may not connect. Send no Origin header.").into_response();
    }
    next.run(request).await
}

async fn version(State(shared): State<Arc<Shared>>) -> Response {
    let socket = format!("ws://{}", shared.address);
    Json(json!({ "Browser": "reenact", "Protocol-Version": "1.3", "webSocketDebuggerUrl": socket })).into_response()
}

async fn upgrade(State(shared): State<Arc<Shared>>, socket: WebSocketUpgrade) -> Response {
    let socket = socket.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    socket.on_upgrade(|socket| converse(socket, shared))
}

async fn converse(socket: WebSocket, shared: Arc<Shared>) {
    let id = shared.connections.fetch_add(1, Ordering::Relaxed);
    let ((mut writing, mut reading), (sender, mut outgoing)) = (socket.split(), mpsc::unbounded_channel());
    let _ = shared.traffic.send(Traffic::Opened(id, sender));
    let hearing = async {
        while let Some(Ok(message)) = reading.next().await {
            if let Message::Text(text) = message {
                let _ = shared.traffic.send(Traffic::Said(id, text.as_str().to_owned()));
            }
        }
    };
    let telling = async {
        while let Some(text) = outgoing.recv().await
            && writing.send(Message::text(text)).await.is_ok()
        {}
        let _ = writing.close().await;
    };
    tokio::select! { () = hearing => {}, () = telling => {} }
}
