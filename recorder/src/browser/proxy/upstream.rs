//! The operator's own proxy. It resolves names, and gets loopback traffic too.

use std::net::SocketAddr;

use fast_socks5::{
    AuthenticationMethod, Socks5Command, SocksError,
    client::{Config, Socks5Stream},
    util::target_addr::TargetAddr,
};
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use url::{Host, Url};

use super::{Dialled, Endpoint, dial, hosts, http_upstream::HttpProxy};
use crate::{Error, Result};

const SOCKS_PORT: u16 = 1080;
pub(super) const CREDENTIALS_HINT: &str = "give --proxy a user and password that it accepts, as user:password@host";

pub(super) enum Upstream {
    Http(HttpProxy),
    Socks(SocksProxy),
}

impl Upstream {
    pub(super) fn parse(url: &Url) -> Result<Self> {
        // The URL may hold a password, so the message leaves it out.
        let unusable = || Error::Setup("--proxy must be http://HOST:PORT or socks5://HOST:PORT".into());
        let host = url.host_str().and_then(hosts::parse).ok_or_else(unusable)?;
        let endpoint = Endpoint { host, port: url.port_or_known_default().unwrap_or(SOCKS_PORT) };
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let credentials = (!url.username().is_empty() || url.password().is_some())
            .then(|| (decode(url.username()), decode(url.password().unwrap_or_default())));
        match url.scheme() {
            "http" => Ok(Self::Http(HttpProxy::new(endpoint, credentials))),
            "socks5" | "socks5h" => Ok(Self::Socks(SocksProxy { endpoint, credentials })),
            _ => Err(unusable()),
        }
    }
}

pub(super) async fn reach(proxy: &Endpoint) -> Dialled<TcpStream> {
    let connecting = async { dial::connect(proxy, dial::resolve(proxy).await?).await };
    connecting.await.map_err(|cause| format!("the upstream proxy cannot be reached: {cause}"))
}

pub(super) struct SocksProxy {
    endpoint: Endpoint,
    credentials: Option<(String, String)>,
}

impl SocksProxy {
    pub(super) async fn tunnel(&self, destination: &Endpoint) -> Dialled<TcpStream> {
        let stream = reach(&self.endpoint).await?;
        let login =
            self.credentials.clone().map(|(username, password)| AuthenticationMethod::Password { username, password });
        let target = match &destination.host {
            Host::Domain(name) => TargetAddr::Domain(name.clone(), destination.port),
            Host::Ipv4(address) => TargetAddr::Ip(SocketAddr::from((*address, destination.port))),
            Host::Ipv6(address) => TargetAddr::Ip(SocketAddr::from((*address, destination.port))),
        };
        let handshake = async {
            let mut socks = Socks5Stream::use_stream(stream, login, Config::default()).await?;
            socks.request(Socks5Command::TCPConnect, target).await?;
            Ok(socks.get_socket())
        };
        handshake.await.map_err(|error| match error {
            SocksError::AuthenticationRejected(_) | SocksError::AuthMethodUnacceptable(_) => {
                format!("the upstream proxy {} refused the login; {CREDENTIALS_HINT}", self.endpoint)
            }
            SocksError::ReplyError(reply) => {
                format!("the upstream proxy {} cannot reach {destination}: {reply}", self.endpoint)
            }
            other => format!("the upstream proxy {} does not speak SOCKS5: {other}", self.endpoint),
        })
    }
}
