//! Opening a TCP connection the way Chromium would.

use std::{
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::net::{TcpStream, lookup_host};
use url::Host;

use super::{Dialled, Endpoint, hosts};

/// How long an address has to itself before the next is tried as well (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

pub(super) async fn resolve(endpoint: &Endpoint) -> Dialled<Vec<SocketAddr>> {
    let port = endpoint.port;
    match &endpoint.host {
        Host::Ipv4(address) => Ok(vec![(*address, port).into()]),
        Host::Ipv6(address) => Ok(vec![(*address, port).into()]),
        // Chromium never asks DNS about these names, and not every system resolver knows them.
        Host::Domain(name) if hosts::undotted(name).rsplit('.').next() == Some("localhost") => {
            Ok(vec![(Ipv6Addr::LOCALHOST, port).into(), (Ipv4Addr::LOCALHOST, port).into()])
        }
        Host::Domain(name) => match lookup_host((name.as_str(), port)).await {
            Ok(addresses) => Ok(addresses.collect()),
            Err(error) => Err(format!("the name {name} was not found ({error})")),
        },
    }
}

/// Link-local addresses count too, as a cloud hands out a machine's credentials there.
pub(super) fn is_this_machines(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_loopback() || address.is_link_local() || address.octets()[0] == 0,
        IpAddr::V6(address) => address.is_loopback() || address.is_unicast_link_local() || address.is_unspecified(),
    }
}

/// Takes the first of `addresses` that answers.
pub(super) async fn connect(endpoint: &Endpoint, addresses: Vec<SocketAddr>) -> Dialled<TcpStream> {
    let mut untried = addresses.into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut cause = io::Error::other("it has no address");
    loop {
        attempts.extend(untried.next().map(TcpStream::connect));
        let finished = tokio::select! {
            finished = attempts.next() => finished,
            () = tokio::time::sleep(HEAD_START), if untried.len() > 0 => continue,
        };
        match finished.map(|stream| stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream))) {
            Some(Ok(stream)) => return Ok(stream),
            // A refusal says more than another address being of a family that this machine lacks.
            Some(Err(_)) if cause.kind() == ErrorKind::ConnectionRefused => {}
            Some(Err(error)) => cause = error,
            None if cause.kind() == ErrorKind::ConnectionRefused => {
                return Err(format!("{endpoint} refused the connection"));
            }
            None => return Err(format!("cannot connect to {endpoint}: {cause}")),
        }
    }
}
