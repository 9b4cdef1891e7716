//! A loopback server between an outside agent and its models. `docs/model-proxy.md` describes it.
//!
//! [`ModelProxy`] takes each [`Call`] to some [`Models`] and relays the [`Answer`] as it comes. `journal` logs the
//! pair, with `parts` keeping resent history small and `wire` reading what was asked and said.

mod answer;
mod call;
mod journal;
mod parts;
mod service;
mod story;
mod upstreams;
mod wire;

use std::{
    io,
    net::Ipv4Addr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

pub use answer::Answer;
use answer::{Ending, Received};
use async_trait::async_trait;
use axum::{
    Router,
    body::{self, Body},
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use bytes::Bytes;
pub use call::{Call, Route};
use futures::{StreamExt, stream};
use journal::Journal;
use parts::Cutter;
use reenact_store::RunWriter;
pub use service::Service;
use subtle::ConstantTimeEq;
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    time::timeout,
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};
pub use upstreams::Upstreams;
use url::Url;

use crate::{Error, Result};

const MAX_REQUEST_BYTES: usize = 128 << 20;
/// Half of what one event may hold.
const MAX_ANSWER_BYTES: usize = 32 << 20;
/// Longer than the SDKs wait, so that the agent's own timeout is what counts.
const MAX_SILENCE: Duration = Duration::from_secs(30 * 60);
const PLACEHOLDER_KEY: &str = "reenact-replay-needs-no-key";

/// Whatever answers an agent's calls: the real services, or a recorded run.
#[async_trait]
pub trait Models: Send + Sync {
    /// Those that the agent is pointed to.
    fn services(&self) -> Vec<Service>;

    /// Where the call goes. One that goes nowhere costs nothing, and is not logged.
    fn destination(&self, _call: &Call) -> Option<Url> {
        None
    }

    /// The services for which the agent is given a placeholder as its key.
    fn keyless_services(&self) -> Vec<Service> {
        Vec::new()
    }

    /// An error means that no HTTP response came.
    async fn answer(&self, call: &Call) -> std::result::Result<Answer, String>;
}

/// Serves until it is stopped or dropped.
pub struct ModelProxy {
    base_url: String,
    shared: Arc<Shared>,
    _serving: DropGuard,
}

struct Shared {
    /// The first segment of every path. Other users and web pages can reach the port, but cannot guess this.
    token: String,
    models: Arc<dyn Models>,
    cutter: Mutex<Cutter>,
    journal: Mutex<Journal>,
    calls: AtomicUsize,
    relays: TaskTracker,
    stopping: CancellationToken,
}

type Head = (StatusCode, HeaderMap);
type Chunks = mpsc::UnboundedSender<io::Result<Bytes>>;

impl ModelProxy {
    pub async fn start(log: RunWriter, models: Arc<dyn Models>) -> Result<Self> {
        let unbound = |error| Error::Setup(format!("cannot listen on loopback for the agent's model calls: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(unbound)?;
        let (token, stopping) = (format!("{:032x}", rand::random::<u128>()), CancellationToken::new());
        let base_url = format!("http://{}/{token}", listener.local_addr().map_err(unbound)?);
        let shared = Arc::new(Shared {
            token,
            models,
            cutter: Mutex::default(),
            journal: Mutex::new(Journal::new(log)),
            calls: AtomicUsize::new(0),
            relays: TaskTracker::new(),
            stopping: stopping.clone(),
        });
        // Without it, the system would hold a small chunk back for the next one.
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let server = axum::serve(listener, Router::new().fallback(serve).with_state(shared.clone()));
        tokio::spawn(server.with_graceful_shutdown(stopping.clone().cancelled_owned()).into_future());
        Ok(Self { base_url, shared, _serving: stopping.drop_guard() })
    }

    /// What to add to the agent's environment.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let urls = self.shared.models.services().into_iter().flat_map(|service| {
            service.url_variables().iter().map(move |name| (*name, format!("{}/{}", self.base_url, service.name())))
        });
        let keys = self.shared.models.keyless_services().into_iter().flat_map(Service::key_variables);
        urls.chain(keys.map(|name| (*name, PLACEHOLDER_KEY.to_owned()))).collect()
    }

    /// Cuts off and logs the calls that are under way. Returns how many calls there were in all.
    pub async fn stop(self) -> usize {
        self.shared.stopping.cancel();
        self.shared.relays.close();
        self.shared.relays.wait().await;
        self.shared.calls.load(Ordering::Relaxed)
    }
}

async fn serve(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (head, content) = request.into_parts();
    let Some((service, path)) = shared.route(head.uri.path()) else { return StatusCode::NOT_FOUND.into_response() };
    let path = path.to_owned();
    let refuse = |status, message: &str| Answer::refusal(status, message).into_response();
    if head.headers.contains_key(header::UPGRADE) && head.headers.contains_key(header::SEC_WEBSOCKET_KEY) {
        return refuse(StatusCode::BAD_REQUEST, "a model cannot be recorded over a WebSocket; have the agent use HTTP");
    }
    let Ok(Ok(content)) = timeout(MAX_SILENCE, body::to_bytes(content, MAX_REQUEST_BYTES)).await else {
        let message = format!("the request is incomplete, or over {} MB", MAX_REQUEST_BYTES >> 20);
        return refuse(StatusCode::PAYLOAD_TOO_LARGE, &message);
    };
    let ((head_sender, answer_head), (chunks, mut coming)) = (oneshot::channel(), mpsc::unbounded_channel());
    shared.calls.fetch_add(1, Ordering::Relaxed);
    // A task of its own, since this one is dropped when the agent hangs up.
    shared.relays.clone().spawn(async move {
        let (cutting, whole) = (shared.clone(), content.clone());
        let cut = tokio::task::spawn_blocking(move || cutting.cutter.lock().expect("no holder panics").cut(&whole));
        let Ok(parts) = cut.await else { return };
        shared.relay(Call::new(service, &path, head, content, parts), head_sender, chunks).await;
    });
    match answer_head.await {
        Ok((status, headers)) => {
            (status, headers, Body::from_stream(stream::poll_fn(move |context| coming.poll_recv(context))))
                .into_response()
        }
        Err(_) => refuse(StatusCode::SERVICE_UNAVAILABLE, "the run has ended"),
    }
}

impl Shared {
    /// The service and the rest of the path.
    fn route<'a>(&self, path: &'a str) -> Option<(Service, &'a str)> {
        let (token, rest) = path.strip_prefix('/')?.split_once('/')?;
        let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let service = self.models.services().into_iter().find(|service| service.name() == name)?;
        bool::from(token.as_bytes().ct_eq(self.token.as_bytes())).then_some((service, rest))
    }

    /// The call is logged before the agent has the end of its answer, and so before any step that follows from it.
    async fn relay(&self, call: Call, head: oneshot::Sender<Head>, chunks: Chunks) {
        let mut received = Received::start();
        let ending = tokio::select! {
            ending = self.pass_on(&call, &mut received, head, &chunks) => ending,
            () = chunks.closed() => Ending::Abandoned,
            () = self.stopping.cancelled() => Ending::Abandoned,
        };
        if let Some(url) = self.models.destination(&call) {
            self.journal.lock().expect("no holder panics").log(call, url, received, &ending);
        }
        // Nobody may be there to take it.
        let _ = chunks.send(match ending {
            Ending::Whole { last } => Ok(last),
            Ending::Unreachable(cause) => Ok(answer::error_body(&cause)),
            Ending::CutOff(_) | Ending::Abandoned => Err(io::ErrorKind::ConnectionAborted.into()),
        });
    }

    async fn pass_on(&self, call: &Call, received: &mut Received, head: oneshot::Sender<Head>, to: &Chunks) -> Ending {
        let silence = || format!("nothing came for {} minutes", MAX_SILENCE.as_secs() / 60);
        let mut answer = match timeout(MAX_SILENCE, self.models.answer(call)).await.unwrap_or_else(|_| Err(silence())) {
            Ok(answer) => answer,
            Err(cause) => {
                let _ = head.send((StatusCode::BAD_GATEWAY, answer::json_headers()));
                return Ending::Unreachable(cause);
            }
        };
        received.head = Some((answer.status, answer.headers.clone()));
        let _ = head.send((answer.status, call::end_to_end(&answer.headers)));
        loop {
            let chunk = match timeout(MAX_SILENCE, answer.body.next()).await.unwrap_or_else(|_| Some(Err(silence()))) {
                Some(Ok(chunk)) => chunk,
                Some(Err(cause)) => return Ending::CutOff(cause),
                None => return Ending::Whole { last: Bytes::new() },
            };
            if received.body.len() + chunk.len() > MAX_ANSWER_BYTES {
                return Ending::CutOff(format!("it is over {} MB", MAX_ANSWER_BYTES >> 20));
            }
            received.body.extend_from_slice(&chunk);
            // An agent acts on a stream's last event without waiting for the connection to end.
            if wire::ends_stream(&received.body) {
                return Ending::Whole { last: chunk };
            }
            let _ = to.send(Ok(chunk));
        }
    }
}
