//! The browser's only way to the network, so that policy holds for sockets, workers and the browser's own traffic.
//!
//! It speaks SOCKS5 to the browser, which then leaves name resolution to it, and it never terminates TLS.

mod dial;
mod fence;
mod hatch;
mod hosts;
mod http_upstream;
#[cfg(test)]
mod tests;
mod upstream;

use std::{
    collections::HashMap,
    fmt,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use fast_socks5::{ReplyError, Socks5Command, server::Socks5ServerProtocol};
use reenact_store::event::ResponseHead;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::{AbortHandle, JoinSet},
    time::timeout,
};
use url::{Host, Url};

pub use self::fence::{ClosedPort, Fence};
use self::{hatch::Hatch, upstream::Upstream};
use super::NetworkPolicy;
use crate::{Error, Result};

/// The bound on each of the browser's greeting and the whole of opening a connection, an upstream's answer included.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Accepting fails while the process is out of descriptors, which only time mends.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
const MAX_REMEMBERED_FAILURES: usize = 1024;
const RELAY_BUFFER_BYTES: usize = 64 * 1024;
const OFFLINE: &str = "a replay has no network";

/// A proxy on a loopback port. Dropping it closes the port and every connection.
pub struct Proxy {
    address: SocketAddr,
    gate: Arc<Gate>,
    accepting: AbortHandle,
    _closed_to_browsers: Option<ClosedPort>,
}

impl Proxy {
    /// Unless `live`, every connection is refused.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn start(policy: NetworkPolicy, live: bool) -> Result<Self> {
        policy.validate_hosts()?;
        let upstream = policy.upstream_proxy.as_ref().map(Upstream::parse).transpose()?;
        let (listener, address) = listen()
            .map_err(|error| Error::Setup(format!("cannot open a loopback port for the browser's proxy: {error}")))?;
        let closed = policy.fence.as_ref().map(|fence| fence.close_port(address.port()));
        let gate = Arc::new(Gate { policy, live, upstream, hatch: Hatch::default(), failures: Mutex::default() });
        let accepting = tokio::spawn(accept(listener, gate.clone())).abort_handle();
        Ok(Self { address, gate, accepting, _closed_to_browsers: closed })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The value for Chromium's `--proxy-server`.
    pub fn server(&self) -> String {
        format!("socks5://{}", self.address)
    }

    /// A URL at which the browser can fetch this answer once, also without a network.
    pub fn offer(&self, head: &ResponseHead, body: Bytes) -> String {
        self.gate.hatch.offer(head, body)
    }

    /// Closes the port and every connection.
    pub fn close(&self) {
        self.accepting.abort();
    }

    /// Why the latest connection to `host` failed, if it did. The browser reports every such failure alike.
    pub fn failure(&self, host: &str, port: u16) -> Option<String> {
        self.gate.failures().get(&Endpoint { host: hosts::parse(host)?, port }).cloned()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.close();
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Endpoint {
    host: Host,
    port: u16,
}

impl Endpoint {
    fn is_origin_of(&self, url: &Url) -> bool {
        hosts::is_origin(url, &self.host.to_string(), self.port)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// A connection, or why there is none.
type Dialled<T> = std::result::Result<T, String>;

/// What all connections share.
struct Gate {
    policy: NetworkPolicy,
    live: bool,
    upstream: Option<Upstream>,
    hatch: Hatch,
    failures: Mutex<HashMap<Endpoint, String>>,
}

/// How a connection that policy allows goes on.
enum Onward<'a> {
    Stream(TcpStream),
    /// What an HTTP proxy must be asked depends on what the browser says first.
    HttpProxy(&'a http_upstream::HttpProxy),
}

impl Gate {
    /// The one place where policy is applied. Only the addresses resolved here are ever connected to.
    async fn open(&self, destination: &Endpoint) -> Dialled<Onward<'_>> {
        if !self.live {
            return Err(OFFLINE.to_owned());
        }
        if let Some(reason) = self.policy.refusal_at(&destination.host.to_string(), destination.port) {
            return Err(reason);
        }
        // An upstream proxy may know names that this machine does not, which cannot be judged.
        if let (Some(fence), Some(_)) = (&self.policy.fence, &self.upstream) {
            match dial::resolve(destination).await {
                Err(cause) if fence.closes_private => return Err(cause),
                addresses => self.admit(destination, addresses.unwrap_or_default()).map(drop)?,
            }
        }
        match &self.upstream {
            Some(Upstream::Http(proxy)) => Ok(Onward::HttpProxy(proxy)),
            Some(Upstream::Socks(proxy)) => proxy.tunnel(destination).await.map(Onward::Stream),
            None => {
                let mut addresses = self.admit(destination, dial::resolve(destination).await?)?;
                addresses.retain(|address| !(self.policy.closes_this_machine && dial::is_this_machines(address.ip())));
                dial::connect(destination, addresses).await.map(Onward::Stream)
            }
        }
    }

    fn admit(&self, destination: &Endpoint, addresses: Vec<SocketAddr>) -> Dialled<Vec<SocketAddr>> {
        let refusal = self.policy.fence.as_ref().and_then(|fence| fence.refusal(destination, &addresses));
        refusal.map_or(Ok(addresses), Err)
    }

    /// Bounds an attempt to reach `destination`, and remembers how it went.
    async fn attempt<T>(&self, destination: &Endpoint, connecting: impl Future<Output = Dialled<T>>) -> Dialled<T> {
        let timed_out = |_| Err(format!("connecting to {destination} timed out after {} s", CONNECT_TIMEOUT.as_secs()));
        let result = timeout(CONNECT_TIMEOUT, connecting).await.unwrap_or_else(timed_out);
        result.inspect_err(|cause| self.fail(destination, cause))
    }

    fn fail(&self, destination: &Endpoint, cause: &str) {
        let mut failures = self.failures();
        if failures.len() >= MAX_REMEMBERED_FAILURES {
            failures.clear();
        }
        failures.insert(destination.clone(), cause.to_owned());
    }

    fn succeed(&self, destination: &Endpoint) {
        self.failures().remove(destination);
    }

    fn failures(&self) -> MutexGuard<'_, HashMap<Endpoint, String>> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn listen() -> std::io::Result<(TcpListener, SocketAddr)> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    Ok((TcpListener::from_std(listener)?, address))
}

async fn accept(listener: TcpListener, gate: Arc<Gate>) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((browser, _)) => drop(connections.spawn(serve(browser, gate.clone()))),
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

/// Ends early, with nobody to tell, when the browser hangs up or speaks no SOCKS5.
async fn serve(browser: TcpStream, gate: Arc<Gate>) -> Option<()> {
    browser.set_nodelay(true).ok()?;
    let bound = browser.local_addr().ok()?;
    let greeting = async { Socks5ServerProtocol::accept_no_auth(browser).await?.read_command().await };
    let (socks, command, target) = timeout(CONNECT_TIMEOUT, greeting).await.ok()?.ok()?;
    let (host, port) = target.into_string_and_port();
    let (Socks5Command::TCPConnect, Some(host)) = (command, hosts::parse(&host)) else {
        return socks.reply_error(&ReplyError::CommandNotSupported).await.ok();
    };
    if host == Host::Domain(hatch::HOST) {
        return gate.hatch.serve(socks.reply_success(bound).await.ok()?).await;
    }
    let destination = Endpoint { host, port };
    let Ok(onward) = gate.attempt(&destination, gate.open(&destination)).await else {
        return socks.reply_error(&ReplyError::GeneralFailure).await.ok();
    };
    match onward {
        Onward::Stream(server) => {
            gate.succeed(&destination);
            relay(socks.reply_success(bound).await.ok()?, server).await
        }
        Onward::HttpProxy(proxy) => proxy.serve(socks.reply_success(bound).await.ok()?, &destination, &gate).await,
    }
}

async fn relay(
    mut browser: impl AsyncRead + AsyncWrite + Unpin,
    mut server: impl AsyncRead + AsyncWrite + Unpin,
) -> Option<()> {
    let size = RELAY_BUFFER_BYTES;
    tokio::io::copy_bidirectional_with_sizes(&mut browser, &mut server, size, size).await.ok().map(drop)
}
