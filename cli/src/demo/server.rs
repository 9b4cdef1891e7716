use std::{io, net::Ipv4Addr, time::Duration};

use axum::Router;
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

const STOP_WITHIN: Duration = Duration::from_secs(5);

/// An HTTP server on loopback. It stops when dropped.
pub struct Server {
    port: u16,
    running: DropGuard,
    task: JoinHandle<io::Result<()>>,
}

impl Server {
    /// Listens on `preferred_port` if that is free, and otherwise on any.
    pub async fn start(routes: Router, preferred_port: u16) -> io::Result<Self> {
        let host = Ipv4Addr::LOCALHOST;
        let listener = TcpListener::bind(&[(host, preferred_port).into(), (host, 0).into()][..]).await?;
        let port = listener.local_addr()?.port();
        let stop = CancellationToken::new();
        let serving = axum::serve(listener, routes).with_graceful_shutdown(stop.clone().cancelled_owned());
        Ok(Self { port, running: stop.drop_guard(), task: tokio::spawn(serving.into_future()) })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self) -> Url {
        Url::parse(&format!("http://{}:{}/", Ipv4Addr::LOCALHOST, self.port)).expect("an address and a port make a URL")
    }

    /// Returns once the port and every connection are closed.
    pub async fn stop(self) -> io::Result<()> {
        drop(self.running);
        tokio::time::timeout(STOP_WITHIN, self.task).await??
    }
}
