//! Which hosts a [`NetworkPolicy`] allows.

use std::net::{IpAddr, Ipv6Addr};

use url::{Host, Url};

use crate::{Error, Result, browser::NetworkPolicy};

impl NetworkPolicy {
    /// Why `host` may not be reached, if it may not.
    pub fn refusal(&self, host: &str) -> Option<String> {
        if self.allowed_hosts.is_empty() {
            return None;
        }
        let mut patterns = self.allowed_hosts.iter().filter_map(|entry| Pattern::parse(entry));
        let allowed = parse(host).is_some_and(|host| patterns.any(|pattern| pattern.covers(&host)));
        (!allowed).then(|| format!("{host} is not an allowed host; add it with --allow-host"))
    }

    /// As [`Self::refusal`], and also for the origins that are closed.
    pub fn refusal_at(&self, host: &str, port: u16) -> Option<String> {
        let closed = self.closed_origins.iter().find(|origin| is_origin(origin, host, port));
        let closed = closed.map(|origin| origin.origin().ascii_serialization());
        closed.map(|origin| format!("the run was moved away from {origin}")).or_else(|| self.refusal(host))
    }

    pub(super) fn validate_hosts(&self) -> Result<()> {
        match self.allowed_hosts.iter().find(|entry| Pattern::parse(entry).is_none()) {
            Some(entry) => Err(Error::Setup(format!(
                "{entry:?} is not a host; give --allow-host one name or address at a time, such as example.com, \
                 *.example.com or 127.0.0.1"
            ))),
            None => Ok(()),
        }
    }
}

/// Reads a host as a URL would, and an IPv6 address without its brackets too.
pub(super) fn parse(host: &str) -> Option<Host> {
    host.parse::<Ipv6Addr>().map(Host::Ipv6).or_else(|_| Host::parse(host)).ok()
}

pub(super) fn is_origin(url: &Url, host: &str, port: u16) -> bool {
    url.port_or_known_default() == Some(port) && url.host_str().map(undotted) == Some(undotted(host))
}

/// The name without the dot that marks it as fully qualified.
pub(super) fn undotted(name: &str) -> &str {
    name.strip_suffix('.').unwrap_or(name)
}

#[derive(Debug, Clone)]
pub(super) enum Pattern {
    Name(String),
    /// With its leading dot.
    Suffix(String),
    Address(Host),
}

impl Pattern {
    /// People paste `host:port` and whole URLs, of which only the host counts.
    pub(super) fn parse(entry: &str) -> Option<Self> {
        let entry = entry.trim();
        let rest = entry.split_once("://").map_or(entry, |(_, rest)| rest);
        let host = parse(rest).or_else(|| Some(Url::parse(&format!("http://{rest}")).ok()?.host()?.to_owned()))?;
        let Host::Domain(name) = &host else { return Some(Self::Address(host)) };
        let name = undotted(name);
        let (labels, pattern) = match name.strip_prefix("*.") {
            Some(parent) => (parent, Self::Suffix(format!(".{parent}"))),
            None => (name, Self::Name(name.to_owned())),
        };
        let is_label =
            |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        labels.split('.').all(is_label).then_some(pattern)
    }

    pub(super) fn is_address(&self, address: IpAddr) -> bool {
        self.covers(&match address {
            IpAddr::V4(address) => Host::Ipv4(address),
            IpAddr::V6(address) => Host::Ipv6(address),
        })
    }

    pub(super) fn covers(&self, host: &Host) -> bool {
        match (self, host) {
            (Self::Name(allowed), Host::Domain(name)) => undotted(name) == allowed,
            (Self::Suffix(suffix), Host::Domain(name)) => undotted(name).ends_with(suffix),
            (Self::Address(allowed), _) => allowed == host,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowing(entry: &str) -> NetworkPolicy {
        NetworkPolicy { allowed_hosts: vec![entry.to_owned()], ..NetworkPolicy::default() }
    }

    #[test]
    fn a_host_is_allowed_however_it_was_typed() {
        for (entry, host) in [
            ("shop.test", "SHOP.test."),
            (" Shop.Test. ", "shop.test"),
            ("shop.test:8080", "shop.test"),
            ("https://user@shop.test:8443/cart?next=a", "shop.test"),
            ("shop.test/cart", "shop.test"),
            ("*.shop.test", "a.b.shop.test"),
            ("https://*.shop.test:8443", "cdn.shop.test"),
            ("bücher.test", "xn--bcher-kva.test"),
            ("::1", "[::1]"),
            ("[::1]:3000", "::1"),
            ("http://[0:0:0:0:0:0:0:1]/", "[::1]"),
            ("127.0.0.1:3000", "127.0.0.1"),
        ] {
            assert!(allowing(entry).validate_hosts().is_ok(), "{entry}");
            assert_eq!(allowing(entry).refusal(host), None, "{entry} should allow {host}");
        }
    }

    #[test]
    fn a_host_that_only_resembles_an_allowed_one_is_refused() {
        for (entry, host) in [
            ("shop.test", "cdn.shop.test"),
            ("shop.test", "shop.test.other.test"),
            ("*.shop.test", "shop.test"),
            ("*.shop.test", "myshop.test"),
            ("localhost", "127.0.0.1"),
            ("shop.test", ""),
        ] {
            assert!(allowing(entry).refusal(host).is_some(), "{entry} should refuse {host}");
        }
    }

    #[test]
    fn an_empty_list_allows_everything() {
        assert_eq!(NetworkPolicy::default().refusal("shop.test"), None);
    }

    #[test]
    fn an_entry_that_is_no_host_is_an_error_and_allows_nothing() {
        for entry in ["", "*", "a.test,b.test", "a.test b.test", "shop.*", ".shop.test", "http://"] {
            assert!(allowing(entry).validate_hosts().is_err(), "{entry:?}");
            assert!(allowing(entry).refusal("a.test").is_some(), "{entry:?}");
        }
    }
}
