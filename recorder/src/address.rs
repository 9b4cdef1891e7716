//! Addresses as they are typed into an address bar.

use url::{Host, Url};

/// Gives an address without a scheme `http://` if it names this machine or an IP address, and `https://` otherwise.
pub fn complete(typed: &str) -> String {
    let typed = typed.trim();
    // `localhost:3000` parses as a URL of the scheme `localhost`.
    let has_scheme = Url::parse(typed).is_ok_and(|url| {
        !url.cannot_be_a_base()
            || url.path().split(['/', '?', '#']).next().is_some_and(|port| port.parse::<u16>().is_err())
    });
    // A faulty address such as `http://shop:99999` must be refused, and not lead to a host named `http`.
    let has_scheme = has_scheme
        || typed.split_once("://").is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic()));
    match Url::parse(&format!("http://{typed}")) {
        Ok(url) if !has_scheme && !typed.starts_with(['/', '.']) => {
            let is_local = is_loopback(&url) || !matches!(url.host(), Some(Host::Domain(_)));
            format!("{}://{typed}", if is_local { "http" } else { "https" })
        }
        _ => typed.to_owned(),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missing_scheme_is_added() {
        assert_eq!(complete(" shop.example/cart\n"), "https://shop.example/cart");
        assert_eq!(complete("localhost:3000/a?b"), "http://localhost:3000/a?b");
        assert_eq!(complete("127.0.0.1:8080"), "http://127.0.0.1:8080");
        for whole in ["http://shop.example", "about:blank", "file:///tmp/a.html", "data:text/html,hi", "/cart"] {
            assert_eq!(complete(whole), whole);
        }
        for faulty in ["http://", "http://localhost:99999", "https://a b"] {
            assert_eq!(complete(faulty), faulty);
        }
        assert_eq!(complete("localhost/?to=http://a"), "http://localhost/?to=http://a");
    }
}
