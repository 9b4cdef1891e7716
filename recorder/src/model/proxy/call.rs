//! A request from the agent, and which of it is a credential.

use std::{fmt, sync::LazyLock};

use axum::http::{HeaderMap, request};
use bytes::Bytes;
use reenact_store::event::{BodyPart, Headers, ModelRequest, header};
use regex::Regex;
use url::form_urlencoded;

use super::Service;
use crate::model::transport::loggable;

/// These describe one connection, and so are not passed on.
const CONNECTION_HEADERS: [&str; 10] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authorization",
    "te",
    "transfer-encoding",
    "upgrade",
];
/// Logged among the headers, as HTTP/2 does.
const METHOD: &str = ":method";
const PATH: &str = ":path";

/// Of a header or a query parameter. Gateways have names of their own.
static CREDENTIAL_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)auth|cookie|secret|passw|credential|(key|token|^sig|signature|^code)$").expect("it is valid")
});

pub struct Call {
    pub(super) service: Service,
    /// What follows the service's base URL, without the query.
    pub(super) path: String,
    pub(super) head: request::Parts,
    pub(super) content: Bytes,
    pub(super) parts: Vec<BodyPart>,
}

/// What a call asks for, wherever its service is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    pub service: String,
    pub method: String,
    /// With the query, less its credentials.
    pub path: String,
}

impl Route {
    /// Absent unless the request came through the proxy.
    pub fn of(request: &ModelRequest) -> Option<Self> {
        let logged = |name| header(&request.headers, name).map(str::to_owned);
        Some(Self { service: request.provider.clone(), method: logged(METHOD)?, path: logged(PATH)? })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.service, self.method, self.path)
    }
}

impl Call {
    pub(super) fn new(
        service: Service,
        path: &str,
        head: request::Parts,
        content: Bytes,
        parts: Vec<BodyPart>,
    ) -> Self {
        Self { service, path: path.to_owned(), head, content, parts }
    }

    pub fn route(&self) -> Route {
        let query = public_query(self.head.uri.query()).map(|query| format!("?{query}")).unwrap_or_default();
        let path = format!("{}{query}", self.path);
        Route { service: self.service.name().into(), method: self.head.method.to_string(), path }
    }

    /// The whole body, cut as the log holds it.
    pub fn body(&self) -> &[BodyPart] {
        &self.parts
    }

    pub(super) fn public_headers(&self) -> Headers {
        let Route { method, path, .. } = self.route();
        let sent = loggable(&end_to_end(&self.head.headers));
        let public = sent.into_iter().filter(|(name, _)| !CREDENTIAL_NAME.is_match(name));
        [(METHOD.to_owned(), method), (PATH.to_owned(), path)].into_iter().chain(public).collect()
    }

    /// Those in the headers and in `query`, without a scheme such as `Bearer`.
    pub(super) fn credentials(&self, query: Option<&str>) -> Vec<String> {
        let parameters = form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned();
        let named = loggable(&self.head.headers).into_iter().chain(parameters);
        let secret = named.filter(|(name, _)| CREDENTIAL_NAME.is_match(name) && !name.contains("idempotency"));
        secret.filter_map(|(_, value)| value.split_whitespace().last().map(str::to_owned)).collect()
    }
}

pub(super) fn public_query(query: Option<&str>) -> Option<String> {
    let is_public =
        |pair: &&str| form_urlencoded::parse(pair.as_bytes()).all(|(name, _)| !CREDENTIAL_NAME.is_match(&name));
    Some(query?.split('&').filter(is_public).collect::<Vec<_>>().join("&")).filter(|query| !query.is_empty())
}

pub(super) fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    CONNECTION_HEADERS.iter().for_each(|name| drop(headers.remove(*name)));
    headers
}
