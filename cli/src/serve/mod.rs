//! The web app's server, for `serve` and `view`. `docs/web-app.md` describes its routes, guards and limits.

mod api;
mod app;
mod assets;
mod defaults;
mod desktops;
mod entrance;
mod events;
mod inspect;
mod jobs;
mod library;
mod live;
mod naming;
mod planning;
mod refusal;
mod streams;
mod visitors;

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result};
use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    middleware,
    routing::{get, post},
    serve::ListenerExt,
};
pub use defaults::DefaultArgs;
use reenact_recorder::browser::{ClosedPort, Fence};
use reenact_store::event::RunEnd;
use tokio::{net::TcpListener, sync::Semaphore};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use url::Url;

use self::{
    app::App,
    defaults::Defaults,
    desktops::Desktops,
    entrance::Entrance,
    library::Library,
    visitors::{Caller, Visitors},
};
use crate::{
    cache::Cache,
    settings::{Settings, values},
};

/// How long sandboxes and jobs have to end in good order.
const CLOSING_BOUND: Duration = Duration::from_secs(20);
/// How long replies that are under way have after that.
const LINGER: Duration = Duration::from_secs(1);

#[derive(Default, clap::Args)]
pub struct GuardArgs {
    /// The origin under which visitors reach the server, such as through a reverse proxy (repeatable)
    #[arg(long, value_name = "ORIGIN")]
    public_url: Vec<String>,
    /// Beyond loopback, let sandboxes reach this private host, or a network such as 10.1.0.0/16 (repeatable)
    #[arg(long, value_name = "HOST")]
    allow_private: Vec<String>,
    /// The most sandboxes at once [default: 8]
    #[arg(long, value_name = "N")]
    max_sandboxes: Option<String>,
    /// The most sandboxes at once for one visitor. It does not bind the operator [default: 4]
    #[arg(long, value_name = "N")]
    max_visitor_sandboxes: Option<String>,
    /// Close a sandbox that has had no task and no input for this long [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    idle_timeout: Option<String>,
    /// Let nobody but the operator add to a log of this size [default: 10000]
    #[arg(long, value_name = "MEGABYTES")]
    max_log_size: Option<String>,
}

pub struct Options {
    pub log: PathBuf,
    pub defaults: DefaultArgs,
    pub guards: GuardArgs,
    /// Whether anyone but the operator may open a sandbox.
    pub takes_visitors: bool,
}

pub struct Server {
    app: Arc<App>,
    listener: TcpListener,
    address: SocketAddr,
    _closed_to_sandboxes: ClosedPort,
}

impl Server {
    pub async fn new(listener: TcpListener, options: Options, settings: &Settings) -> Result<Self> {
        let (address, guards) = (listener.local_addr()?, &options.guards);
        let public_urls = settings.list("public_url", &guards.public_url, values::origin)?;
        let mut fence = Fence::default();
        fence.closes_private = !address.ip().is_loopback() || !public_urls.is_empty();
        fence.closed_origins.clone_from(&public_urls);
        for entry in settings.list("allow_private", &guards.allow_private, |entry| Ok(entry.to_owned()))? {
            fence.allow_private(&entry).context("--allow-private is not valid")?;
        }
        let count = |key, flag: &Option<String>| settings.get(key, flag.as_deref(), values::count);
        let limits = api::Limits {
            sandboxes: count("max_sandboxes", &guards.max_sandboxes)?.unwrap_or(8),
            sandboxes_per_visitor: count("max_visitor_sandboxes", &guards.max_visitor_sandboxes)?.unwrap_or(4),
            idle_seconds: count("idle_timeout", &guards.idle_timeout)?.unwrap_or(1800),
            message_chars: live::MAX_MESSAGE_CHARS,
            text_chars: live::MAX_TEXT_CHARS,
        };
        let desktops = Desktops::new(settings, &options.log, options.takes_visitors, fence.closes_private)?;
        let library = Library::new(options.log, Cache::locate(settings)?, settings.prices().clone());
        library.log()?;
        let closed_port = fence.close_port(address.port());
        let defaults = match Defaults::resolve(options.defaults, settings, fence).await {
            Err(error) if options.takes_visitors => return Err(error),
            defaults => defaults,
        };
        let app = App {
            entrance: Entrance::new(address, public_urls),
            settings: settings.clone(),
            defaults,
            sandbox_slots: Arc::new(Semaphore::new(limits.sandboxes as usize)),
            desktops,
            limits,
            max_log_megabytes: count("max_log_size", &guards.max_log_size)?.unwrap_or(10_000),
            takes_visitors: options.takes_visitors,
            visitors: Visitors::default(),
            library,
            inspection: inspect::Memory::default(),
            stream_slots: Arc::new(Semaphore::new(streams::MAX_OF_ALL_VISITORS)),
            job_slots: jobs::Slots::default(),
            workers: TaskTracker::new(),
            closing: CancellationToken::new(),
            closed: CancellationToken::new(),
        };
        Ok(Self { app: Arc::new(app), listener, address, _closed_to_sandboxes: closed_port })
    }

    /// Where a browser on this machine finds it.
    pub fn origin(&self) -> String {
        let ip = if self.address.ip().is_unspecified() { IpAddr::V4(Ipv4Addr::LOCALHOST) } else { self.address.ip() };
        format!("http://{}", SocketAddr::new(ip, self.address.port()))
    }

    pub fn operator_link(&self, path: &str) -> Result<Url> {
        let mut link = Url::parse(&self.origin())?.join(path)?;
        link.query_pairs_mut().append_pair("token", &self.app.entrance.token);
        Ok(link)
    }

    pub fn is_beyond_loopback(&self) -> bool {
        !self.address.ip().is_loopback()
    }

    /// The model that new chats get, or why they get none.
    pub fn model(&self) -> Result<String, String> {
        self.app.models().map(|models| models[0].to_string())
    }

    /// Opens a tab for each Tensorlake sandbox that the last start left running.
    pub async fn reattach(&self) -> Result<()> {
        desktops::reattach(&self.app).await.context("the Tensorlake sandboxes of the last start may still be running")
    }

    /// Serves until `stop` is cancelled, and then archives every sandbox.
    /// Returns how many Tensorlake sandboxes it leaves running for its next start.
    pub async fn run(self, stop: &CancellationToken) -> Result<usize> {
        let app = self.app;
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, routes(&app)).with_graceful_shutdown(app.closed.clone().cancelled_owned());
        let ending = async {
            stop.cancelled().await;
            app.closing.cancel();
            app.library.close();
            app.visitors.sandboxes().iter().for_each(|sandbox| sandbox.end(RunEnd::Interrupted));
            app.workers.close();
            let _ = tokio::time::timeout(CLOSING_BOUND, app.workers.wait()).await;
            app.closed.cancel();
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! {
            served = serving => served.context("the server failed")?,
            () = ending => {}
        }
        app.desktops.left_running().await
    }
}

fn routes(app: &Arc<App>) -> Router {
    let api = Router::new()
        .route("/info", get(info))
        .route("/events", get(events::listen))
        .route("/runs/{id}/name", post(naming::rename));
    Router::new()
        .nest("/api", api.merge(live::routes()).merge(inspect::routes()).merge(jobs::routes()))
        .fallback(assets::serve)
        .layer(DefaultBodyLimit::max(refusal::MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(app.clone(), entrance::admit))
        .with_state(app.clone())
}

async fn info(State(app): State<Arc<App>>, caller: Caller) -> Json<api::Info> {
    let mut limits = app.limits.clone();
    limits.sandboxes_per_visitor = live::allowance(&app, &caller);
    Json(api::Info {
        version: env!("CARGO_PKG_VERSION").into(),
        operator: caller.is_operator,
        kinds: app.sandbox_kinds(&caller),
        agents: app.models().unwrap_or_default().iter().map(live::agent_choice).collect(),
        no_agent_reason: app.models().err(),
        start_url: app.defaults().map(|defaults| defaults.url.to_string()).unwrap_or_default(),
        limits,
    })
}

/// One sandbox's panic must not take the others with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
