//! Parsers for settings as people type them. One that may be given a secret never repeats its input in an error.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use reenact_recorder::address;
use reenact_store::event::Viewport;
use secrecy::SecretString;
use url::Url;

pub const DEFAULT_LOCALE: &str = "en-US";

const VIEWPORT_SIDES: std::ops::RangeInclusive<u32> = 100..=4096;
const START_SCHEMES: [&str; 6] = ["https", "http", "file", "about", "data", "chrome"];

pub type Credentials = (String, SecretString);

/// No shell expands `~` in a settings file or after `--flag=`.
pub fn path(text: &str) -> PathBuf {
    match text.strip_prefix("~/").zip(dirs::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => text.into(),
    }
}

pub fn switch(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => bail!("`{text}` is neither true nor false"),
    }
}

pub fn count(text: &str) -> Result<u32> {
    text.parse().ok().filter(|count| *count > 0).with_context(|| format!("`{text}` is not a whole number above 0"))
}

pub fn dollars(text: &str) -> Result<f64> {
    let amount = text.trim_start_matches('$').parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.with_context(|| format!("`{text}` is not an amount of US dollars above 0, such as 0.50"))
}

/// Milliseconds since 1970, from an age, a date in the local time zone, or a time with its offset.
pub fn moment(text: &str) -> Result<i64> {
    // There is no `m`: taking months for minutes would remove nearly everything.
    const UNIT_SECONDS: [(&str, i64); 5] = [("s", 1), ("min", 60), ("h", 3600), ("d", 86_400), ("w", 604_800)];
    let text = text.trim();
    let age = |(unit, seconds): (&str, i64)| Some(i64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * seconds);
    if let Some(seconds) = UNIT_SECONDS.into_iter().find_map(age) {
        return Ok(jiff::Timestamp::now().as_millisecond() - seconds * 1000);
    }
    let local = || text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(jiff::tz::TimeZone::system()).ok();
    let time = text.parse::<jiff::Timestamp>().ok().or_else(|| Some(local()?.timestamp()));
    Ok(time.context("give an age such as 90min, 12h, 30d or 8w, or a date such as 2026-03-31")?.as_millisecond())
}

pub fn viewport(text: &str) -> Result<Viewport> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| VIEWPORT_SIDES.contains(side));
    let sides = text.split_once(['x', 'X', '×', ',']).and_then(|(width, height)| side(width).zip(side(height)));
    let (least, most) = VIEWPORT_SIDES.into_inner();
    let (width, height) =
        sides.with_context(|| format!("`{text}` is not a size such as 1280x800, with sides of {least} to {most}"))?;
    Ok(Viewport { width, height })
}

/// Also takes the POSIX spelling, `de_DE.UTF-8`.
pub fn locale(text: &str) -> Result<String> {
    let tag = text.split('.').next().unwrap_or(text).replace('_', "-");
    let mut parts = tag.split('-');
    let is_language = |part: &str| (2..=3).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphabetic());
    let is_subtag = |part: &str| (1..=8).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric());
    ensure!(parts.next().is_some_and(is_language) && parts.all(is_subtag), "`{text}` is not a locale such as en-US");
    Ok(tag)
}

pub fn timezone(text: &str) -> Result<String> {
    // The browser has its own zones, so a machine without any leaves the judgement to it.
    if jiff::tz::db().is_definitively_empty() {
        return Ok(text.to_owned());
    }
    let name = jiff::tz::TimeZone::get(text).ok().and_then(|zone| zone.iana_name().map(str::to_owned));
    name.with_context(|| format!("`{text}` is not a time zone such as Europe/Berlin or UTC"))
}

pub fn system_timezone() -> String {
    jiff::tz::TimeZone::system().iana_name().unwrap_or("UTC").to_owned()
}

/// A URL, a bare host or the path of a file.
pub fn start_url(text: &str) -> Result<Url> {
    if text.starts_with(['/', '.', '~']) || Path::new(text).is_file() {
        let file = path(text).canonicalize().with_context(|| format!("cannot open {text}"))?;
        return Url::from_file_path(file).map_err(|()| anyhow!("{text} has no file: URL"));
    }
    let url = Url::parse(&address::complete(text))?;
    ensure!(START_SCHEMES.contains(&url.scheme()), "start it with https:// or http://");
    Ok(url)
}

/// A scheme, a host and a port.
pub fn origin(text: &str) -> Result<Url> {
    let url = Url::parse(&address::complete(text))?;
    let is_bare = url.as_str().trim_end_matches('/') == url.origin().ascii_serialization();
    ensure!(
        ["http", "https"].contains(&url.scheme()) && is_bare,
        "write an origin with no path, such as http://localhost:3000"
    );
    Ok(url)
}

/// A host or `*.domain`. A pasted URL or port is reduced to its host.
pub fn host(text: &str) -> Result<String> {
    let (wildcard, rest) = text.strip_prefix("*.").map_or(("", text), |rest| ("*.", rest));
    let rest = rest.parse::<std::net::Ipv6Addr>().map_or_else(|_| rest.to_owned(), |address| format!("[{address}]"));
    let url = with_default_scheme(&rest)?;
    let host = url.host_str().filter(|host| !host.contains('*'));
    Ok(format!("{wildcard}{}", host.context("write a host such as example.com or *.example.com")?))
}

pub fn proxy(text: &str) -> Result<Url> {
    let url = with_default_scheme(text)?;
    ensure!(["http", "socks5"].contains(&url.scheme()) && url.has_host(), "use http://HOST:PORT or socks5://HOST:PORT");
    Ok(url)
}

fn with_default_scheme(text: &str) -> Result<Url> {
    Ok(if text.contains("://") { Url::parse(text)? } else { Url::parse(&format!("http://{text}"))? })
}

pub fn credentials(text: &str) -> Result<Credentials> {
    let (user, password) = text.split_once(':').context("write it as USER:PASSWORD")?;
    Ok((user.to_owned(), password.into()))
}

/// Splits `user:password@` off a URL.
pub fn split_credentials(mut url: Url) -> (Url, Option<Credentials>) {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (user, password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
    if user.is_empty() && password.is_empty() {
        return (url, None);
    }
    url.set_password(None).and_then(|()| url.set_username("")).expect("a URL with credentials has a host");
    (url, Some((user, password.into())))
}

pub fn key_value(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).context("write KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    #[test]
    fn a_bare_host_gets_the_likely_scheme() {
        for (typed, url) in [
            ("example.com", "https://example.com/"),
            ("example.com/a?next=http://b", "https://example.com/a?next=http://b"),
            ("localhost:3000/cart", "http://localhost:3000/cart"),
            ("192.0.2.7", "http://192.0.2.7/"),
            ("[::1]:8000", "http://[::1]:8000/"),
            ("HTTP://Example.com", "http://example.com/"),
            ("about:blank", "about:blank"),
        ] {
            assert_eq!(start_url(typed).unwrap().as_str(), url);
        }
        // Without a scheme of its own, this one's would be `user`, and the password would be logged as a path.
        assert!(start_url("user:password@example.com").is_err());
    }

    #[test]
    fn credentials_leave_the_url_decoded() {
        let (url, credentials) = split_credentials(start_url("https://me%40work:p%3Ass@example.com/a").unwrap());
        let (user, password) = credentials.unwrap();
        assert_eq!((url.as_str(), &*user, password.expose_secret()), ("https://example.com/a", "me@work", "p:ss"));
    }

    #[test]
    fn hosts_lose_their_scheme_port_and_case() {
        for (typed, expected) in [
            ("https://API.example.com:8443/v1", "api.example.com"),
            ("localhost:3000", "localhost"),
            ("*.example.com", "*.example.com"),
            ("::1", "[::1]"),
        ] {
            assert_eq!(host(typed).unwrap(), expected);
        }
        assert!(host("*").is_err());
    }

    #[test]
    fn sizes_and_locales_take_their_usual_spellings() {
        for typed in ["800x600", "800 X 600", "800,600", "800×600"] {
            assert_eq!(viewport(typed).unwrap(), Viewport { width: 800, height: 600 });
        }
        for typed in ["800", "0x600", "800x99999", "800x600x2"] {
            assert!(viewport(typed).is_err(), "{typed}");
        }
        assert_eq!(locale("de_DE.UTF-8").unwrap(), "de-DE");
        assert!(locale("German").is_err());
    }
}
