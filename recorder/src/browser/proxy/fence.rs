//! The addresses that are closed to a browser which strangers may drive, whatever name leads to them.

use std::{
    collections::HashSet,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use ipnet::IpNet;
use rustix::io::Errno;
use url::Url;

use super::{Endpoint, hosts::Pattern};
use crate::{Error, Result};

/// Its clones share their closed ports, among them the proxy's of every browser behind it.
#[derive(Debug, Clone, Default)]
pub struct Fence {
    ports: Arc<Mutex<HashSet<u16>>>,
    /// The server's own, as a reverse proxy shows it.
    pub closed_origins: Vec<Url>,
    /// Whether addresses that the internet cannot reach are closed.
    pub closes_private: bool,
    exceptions: Vec<Exception>,
}

#[derive(Debug, Clone)]
enum Exception {
    Network(IpNet),
    Host(Pattern),
    Origin(Url),
}

/// Keeps a port closed until it is dropped.
pub struct ClosedPort(Fence, u16);

impl Fence {
    /// Closes the port on every address of this machine.
    pub fn close_port(&self, port: u16) -> ClosedPort {
        self.ports().insert(port);
        ClosedPort(self.clone(), port)
    }

    /// Opens a private host, `*.domain` or network such as `10.1.0.0/16`, on any port.
    pub fn allow_private(&mut self, entry: &str) -> Result<()> {
        let entry = entry.trim();
        let is_network = entry.split_once('/').is_some_and(|(address, _)| address.parse::<IpAddr>().is_ok());
        let exception = match is_network {
            true => entry.parse().ok().map(Exception::Network),
            false => Pattern::parse(entry).map(Exception::Host),
        };
        let unusable = || Error::Setup(format!("{entry:?} is neither a host nor a network such as 10.1.0.0/16"));
        self.exceptions.push(exception.ok_or_else(unusable)?);
        Ok(())
    }

    /// Opens the host of `url` on its port alone.
    pub fn allow_origin(&mut self, url: Url) {
        self.exceptions.push(Exception::Origin(url));
    }

    /// Why `destination` may not be reached at the addresses that it was resolved to.
    pub(super) fn refusal(&self, destination: &Endpoint, addresses: &[SocketAddr]) -> Option<String> {
        let addresses = || addresses.iter().map(|address| address.ip().to_canonical());
        let is_closed_port = self.ports().contains(&destination.port) && addresses().any(is_this_machine);
        if is_closed_port || self.closed_origins.iter().any(|origin| destination.is_origin_of(origin)) {
            return Some(format!("{destination} belongs to reenact itself, which no sandbox may reach"));
        }
        let is_open = |address| self.exceptions.iter().any(|exception| exception.covers(destination, address));
        (self.closes_private && addresses().any(|address| is_private(address) && !is_open(address)))
            .then(|| format!("{destination} is a private address. The operator can open it with --allow-private"))
    }

    fn ports(&self) -> MutexGuard<'_, HashSet<u16>> {
        self.ports.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for ClosedPort {
    fn drop(&mut self) {
        self.0.ports().remove(&self.1);
    }
}

impl Exception {
    fn covers(&self, destination: &Endpoint, address: IpAddr) -> bool {
        match self {
            Self::Network(network) => network.contains(&address),
            Self::Host(pattern) => pattern.covers(&destination.host) || pattern.is_address(address),
            Self::Origin(url) => destination.is_origin_of(url),
        }
    }
}

/// Only an address of this machine can be bound, and binding sends nothing.
fn is_this_machine(address: IpAddr) -> bool {
    let is_foreign = |error| matches!(Errno::from_io_error(&error), Some(Errno::ADDRNOTAVAIL | Errno::AFNOSUPPORT));
    address.is_loopback() || address.is_unspecified() || !UdpSocket::bind((address, 0)).is_err_and(is_foreign)
}

fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_private_v4(address),
        IpAddr::V6(address) => is_private_v6(address),
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        // This network, carrier-grade NAT, protocol assignments, benchmarking, and multicast with all above it.
        || matches!(address.octets(), [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..])
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address that they hold.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_private_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        // Teredo.
        [0x2001, 0, ..] => true,
        [first, ..] => !(0x2000..=0x3fff).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::hosts, *};

    /// Judges as if `host` had been resolved to `address`. Nothing is looked up or connected to.
    fn is_refused(fence: &Fence, host: &str, address: &str, port: u16) -> bool {
        let destination = Endpoint { host: hosts::parse(host).unwrap(), port };
        fence.refusal(&destination, &[(address.parse::<IpAddr>().unwrap(), port).into()]).is_some()
    }

    fn closing_private() -> Fence {
        Fence { closes_private: true, ..Fence::default() }
    }

    #[test]
    fn an_address_is_private_unless_the_internet_can_reach_it() {
        let private = "10.0.0.1 172.16.0.1 172.31.9.9 192.168.1.1 127.8.8.8 0.0.0.0 169.254.1.1 100.64.0.1 198.18.0.1 \
            224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 \
            2002:7f00:1:: 2001::1";
        let public = "203.0.113.5 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.5 64:ff9b::cb00:7105";
        for (addresses, expected) in [(private, true), (public, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_refused(&closing_private(), "shop.test", address, 80), expected, "{address}");
                assert!(!is_refused(&Fence::default(), "shop.test", address, 80), "{address}");
            }
        }
    }

    #[test]
    fn an_exception_opens_only_what_it_names() {
        let mut fence = closing_private();
        for entry in ["10.1.0.0/16", "*.corp.test", "192.168.0.9"] {
            fence.allow_private(entry).unwrap();
        }
        fence.allow_origin("http://shop.test:8080/cart".parse().unwrap());
        for (host, address, port, expected) in [
            ("a.test", "10.1.2.3", 80, false),
            ("a.test", "10.2.2.3", 80, true),
            ("wiki.corp.test", "10.2.2.3", 80, false),
            ("a.test", "192.168.0.9", 80, false),
            ("shop.test", "10.2.2.3", 8080, false),
            ("shop.test", "10.2.2.3", 8081, true),
        ] {
            assert_eq!(is_refused(&fence, host, address, port), expected, "{host}:{port} at {address}");
        }
        for entry in ["10.1.0.0/99", "a b", ""] {
            assert!(fence.allow_private(entry).is_err(), "{entry:?}");
        }
    }

    #[test]
    fn no_exception_opens_the_server() {
        let mut fence = closing_private();
        fence.allow_private("127.0.0.0/8").unwrap();
        fence.closed_origins.push("https://reenact.test".parse().unwrap());
        let closed = fence.close_port(3000);
        assert!(is_refused(&fence, "a.test", "127.0.0.9", 3000));
        assert!(is_refused(&fence, "reenact.test.", "203.0.113.5", 443));
        drop(closed);
        assert!(!is_refused(&fence, "a.test", "127.0.0.9", 3000));
    }
}
