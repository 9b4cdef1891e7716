//! What every request passes first: where it comes from, who makes it, and what its reply may do in a browser.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, Method, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite, time::Duration};
use reenact_recorder::address::is_loopback;
use subtle::ConstantTimeEq;
use url::{Host, Url, form_urlencoded};

use super::{
    App,
    refusal::{MAX_BODY_BYTES, Refusal, Reply},
    visitors::Caller,
};

const VISITOR_COOKIE: &str = "vnc_cua_visitor";
const VISITOR_DAYS: i64 = 5 * 365;
const SAFETY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; frame-src 'none'; base-uri 'none'; \
         form-action 'self'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // Another port of this host is the same site, so its pages get the cookies sent.
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Entrance {
    /// Whoever shows it is the operator.
    pub token: String,
    /// Cookies know no ports, so its name has the server's.
    operator_cookie: String,
    is_on_loopback: bool,
    public_urls: Vec<Url>,
}

impl Entrance {
    pub fn new(address: std::net::SocketAddr, public_urls: Vec<Url>) -> Self {
        Self {
            token: format!("{:032x}", rand::random::<u128>()),
            operator_cookie: format!("reenact_operator_{}", address.port()),
            is_on_loopback: address.ip().is_loopback(),
            public_urls,
        }
    }

    /// Any site can point its own name at this server, but not an address or `localhost`.
    fn check_source(&self, headers: &HeaderMap) -> Reply<()> {
        let text = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
        let host = text(header::HOST).unwrap_or_default();
        let is_ours = |url: &Url| {
            is_loopback(url)
                || (!self.is_on_loopback && !matches!(url.host(), Some(Host::Domain(_))))
                || self.public_urls.iter().any(|public| public.host() == url.host())
        };
        let Some(asked) = Url::parse(&format!("http://{host}")).ok().filter(is_ours) else {
            return Err(Refusal::forbidden(format!(
                "This server does not answer to the name {host:?}. The operator can add it with --public-url."
            )));
        };
        let is_own =
            |origin: Url| [&asked].into_iter().chain(&self.public_urls).any(|own| own.origin() == origin.origin());
        match text(header::ORIGIN) {
            Some(origin) if !Url::parse(origin).is_ok_and(is_own) => Err(Refusal::forbidden(format!(
                "Pages of {origin:?} may not use this server. If that is its own address, the operator can add it with --public-url."
            ))),
            _ => Ok(()),
        }
    }

    fn is_token(&self, given: &str) -> bool {
        given.as_bytes().ct_eq(self.token.as_bytes()).into()
    }

    /// Trades the token in a link for a cookie, and takes it out of the address bar.
    fn sign_in(&self, request: &Request) -> Option<Reply<Response>> {
        let pairs = || form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let (_, token) = pairs().find(|(name, _)| name == "token").filter(|_| request.method() == Method::GET)?;
        if !self.is_token(&token) {
            let advice = "This link is from another start of the server. Use the one that it printed last.";
            return Some(Err(Refusal::forbidden(advice)));
        }
        let others = pairs().filter(|(name, _)| name != "token");
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(others).finish();
        // With two slashes, a path would name another host.
        let place = format!("/{}?{query}", request.uri().path().trim_start_matches(['/', '\\']));
        let cookie = self.cookie(Cookie::new(self.operator_cookie.clone(), self.token.clone()), request.headers());
        Some(Ok(([(header::SET_COOKIE, cookie)], Redirect::to(place.trim_end_matches('?'))).into_response()))
    }

    fn cookie(&self, cookie: Cookie<'static>, headers: &HeaderMap) -> HeaderValue {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let is_secure = self.public_urls.iter().any(|url| url.scheme() == "https" && Some(url.authority()) == host);
        let cookie = Cookie::build(cookie).path("/").http_only(true).same_site(SameSite::Lax).secure(is_secure);
        HeaderValue::try_from(cookie.to_string()).expect("it is made of plain characters")
    }
}

pub async fn admit(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let source = app.entrance.check_source(request.headers());
    let mut response = match source.and_then(|()| app.entrance.sign_in(&request).transpose()) {
        // A person reads this in place of the app.
        Err(refusal) if !request.uri().path().starts_with("/api/") => (refusal.status, refusal.message).into_response(),
        Err(refusal) => refusal.into_response(),
        Ok(Some(signed_in)) => signed_in,
        Ok(None) => as_refusal(identify(&app, request, next).await).await,
    };
    for (name, value) in SAFETY_HEADERS {
        response.headers_mut().entry(HeaderName::from_static(name)).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn identify(app: &App, mut request: Request, next: Next) -> Response {
    let (entrance, headers) = (&app.entrance, request.headers());
    let known = cookies(headers, VISITOR_COOKIE).find(|secret| is_uuid(secret));
    let secret = known.clone().unwrap_or_else(new_uuid);
    let is_operator = cookies(headers, &entrance.operator_cookie).any(|token| entrance.is_token(&token));
    let welcome = known.is_none().then(|| {
        let cookie = Cookie::build((VISITOR_COOKIE, secret.clone())).max_age(Duration::days(VISITOR_DAYS));
        entrance.cookie(cookie.build(), headers)
    });
    request.extensions_mut().insert(Caller { visitor: app.visitors.with_secret(&secret), is_operator });
    let mut response = next.run(request).await;
    response.headers_mut().extend(welcome.map(|cookie| (header::SET_COOKIE, cookie)));
    response
}

/// Gives the framework's own refusals, such as of a step that is no number, the form of ours.
async fn as_refusal(response: Response) -> Response {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if is_json || !response.status().is_client_error() {
        return response;
    }
    let status = response.status();
    let text = axum::body::to_bytes(response.into_body(), MAX_BODY_BYTES).await.unwrap_or_default();
    let message = if text.is_empty() { status.to_string().into() } else { String::from_utf8_lossy(&text) };
    Refusal::new(status, message).into_response()
}

/// Other programs on this host set cookies too, in any encoding.
fn cookies(headers: &HeaderMap, name: &str) -> impl Iterator<Item = String> {
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let all = lines.flat_map(Cookie::split_parse).flatten();
    all.filter(move |cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

fn new_uuid() -> String {
    let digits = format!("{:032x}", rand::random::<u128>());
    format!("{}-{}-4{}-a{}-{}", &digits[..8], &digits[8..12], &digits[13..16], &digits[17..20], &digits[20..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(bound: &str, host: &str, origin: Option<&str>) -> bool {
        let entrance = Entrance::new(bound.parse().unwrap(), vec!["https://reenact.test".parse().unwrap()]);
        let headers = [(header::HOST, Some(host)), (header::ORIGIN, origin)];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?.parse().unwrap())));
        entrance.check_source(&headers.collect()).is_ok()
    }

    #[test]
    fn only_a_name_that_no_other_site_can_have_is_answered_to() {
        for (host, on_loopback, beyond) in [
            ("localhost:3000", true, true),
            ("[::1]:8000", true, true),
            ("reenact.test", true, true),
            ("192.0.2.7:3000", false, true),
            ("other.test:3000", false, false),
            ("localhost.other.test", false, false),
            ("", false, false),
        ] {
            assert_eq!(admits("127.0.0.1:3000", host, None), on_loopback, "{host}");
            assert_eq!(admits("0.0.0.0:3000", host, None), beyond, "{host}");
        }
    }

    #[test]
    fn only_the_servers_own_pages_may_call_it() {
        for (origin, expected) in [
            ("http://localhost:3000", true),
            ("https://reenact.test", true),
            ("http://localhost:3001", false),
            ("http://reenact.test", false),
            ("null", false),
        ] {
            assert_eq!(admits("127.0.0.1:3000", "localhost:3000", Some(origin)), expected, "{origin}");
        }
    }
}
