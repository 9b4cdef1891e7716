//! Hands the browser a recorded body that is too large for its pipe. Nothing that comes this way leaves the process.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response,
    body::Incoming,
    header::{self, HeaderName, HeaderValue},
    server,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use reenact_store::event::ResponseHead;
use tokio::net::TcpStream;

/// No real host is called this, and browsers take it for a secure origin.
pub(super) const HOST: &str = "reenact-hatch.localhost";
/// They told how the body travelled, which was not kept.
const OF_THE_TRANSFER: [HeaderName; 4] =
    [header::CONTENT_ENCODING, header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION];

/// The answers that wait, by their path.
#[derive(Default)]
pub(super) struct Hatch(Mutex<HashMap<String, Response<Full<Bytes>>>>);

impl Hatch {
    /// Returns the URL that gives this answer, once.
    pub(super) fn offer(&self, head: &ResponseHead, body: Bytes) -> String {
        let mut response = Response::new(Full::new(body));
        *response.status_mut() = head.status.try_into().unwrap_or_default();
        let headers = head
            .headers
            .iter()
            .filter_map(|(name, value)| Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?)));
        response.headers_mut().extend(headers.filter(|(name, _)| !OF_THE_TRANSFER.contains(name)));
        let path = format!("/{:032x}", rand::random::<u128>());
        self.waiting().insert(path.clone(), response);
        format!("http://{HOST}{path}")
    }

    pub(super) async fn serve(&self, browser: TcpStream) -> Option<()> {
        let service = service_fn(async |request: Request<Incoming>| {
            let (asked, upload) = request.into_parts();
            upload.collect().await.map_err(|_| "the request broke off")?;
            let mut response = self.waiting().remove(asked.uri.path()).ok_or("nothing waits there")?;
            // The browser's network layer sees another origin here, although the page does not.
            let origin = asked.headers.get(header::ORIGIN).cloned();
            let headers = response.headers_mut();
            let names: Vec<_> = headers.keys().map(HeaderName::as_str).collect();
            let names = HeaderValue::try_from(names.join(",")).ok();
            for (name, value) in [
                ("access-control-allow-origin", origin),
                ("access-control-expose-headers", names),
                ("access-control-allow-credentials", Some(HeaderValue::from_static("true"))),
                ("cross-origin-resource-policy", Some(HeaderValue::from_static("cross-origin"))),
            ] {
                value.map(|value| headers.insert(name, value));
            }
            Ok::<_, &str>(response)
        });
        server::conn::http1::Builder::new()
            .auto_date_header(false)
            .serve_connection(TokioIo::new(browser), service)
            .await
            .ok()
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<String, Response<Full<Bytes>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
