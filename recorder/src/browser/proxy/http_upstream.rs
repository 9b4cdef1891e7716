//! Going through an HTTP proxy. Most allow `CONNECT` to few ports, so plain requests go to them in absolute form.

use std::io::Cursor;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http_body_util::Empty;
use hyper::{
    Request, Response, StatusCode,
    body::{Body, Incoming},
    client,
    header::{HOST, HeaderValue, PROXY_AUTHORIZATION},
    server,
    service::service_fn,
    upgrade::Upgraded,
};
use hyper_util::rt::TokioIo;
use memchr::memmem;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    net::TcpStream,
};

use super::{
    Dialled, Endpoint, Gate, relay,
    upstream::{CREDENTIALS_HINT, reach},
};

/// Chromium's own limit on a head.
const MAX_HEAD_BYTES: usize = 256 * 1024;
/// hyper's default of 100 is fewer than some sites send.
const MAX_HEADERS: usize = 2000;

pub(super) struct HttpProxy {
    endpoint: Endpoint,
    authorization: Option<HeaderValue>,
}

impl HttpProxy {
    pub(super) fn new(endpoint: Endpoint, credentials: Option<(String, String)>) -> Self {
        let authorization = credentials.map(|(user, password)| {
            let value = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
            HeaderValue::try_from(value).expect("base64 is valid in a header")
        });
        Self { endpoint, authorization }
    }

    /// Carries one connection of the browser's to `destination`.
    pub(super) async fn serve(&self, browser: TcpStream, destination: &Endpoint, gate: &Gate) -> Option<()> {
        let (mut reader, writer) = browser.into_split();
        let (opening, is_plain_request) = read_opening(&mut reader).await?;
        let browser = tokio::io::join(Cursor::new(opening).chain(reader), writer);
        if !is_plain_request {
            let server = gate.attempt(destination, self.tunnel(destination)).await.ok()?;
            gate.succeed(destination);
            return relay(browser, TokioIo::new(server)).await;
        }
        let service = service_fn(|request| async {
            let stream = gate.attempt(destination, reach(&self.endpoint)).await?;
            let response = self.forward(stream, request, destination).await;
            response.inspect(|_| gate.succeed(destination)).inspect_err(|cause| gate.fail(destination, cause))
        });
        server::conn::http1::Builder::new()
            .preserve_header_case(true)
            .auto_date_header(false)
            .max_headers(MAX_HEADERS)
            .serve_connection(TokioIo::new(browser), service)
            .await
            .ok()
    }

    async fn tunnel(&self, destination: &Endpoint) -> Dialled<Upgraded> {
        let authority = destination.to_string();
        let request = Request::connect(&authority).header(HOST, &authority).body(Empty::<Bytes>::new());
        let request = request.map_err(|error| format!("{destination} is not a valid host: {error}"))?;
        let response = self.send(reach(&self.endpoint).await?, request).await?;
        if !response.status().is_success() {
            let (proxy, status) = (&self.endpoint, response.status());
            return Err(format!("the upstream proxy {proxy} said {status} to a tunnel to {destination}"));
        }
        hyper::upgrade::on(response).await.map_err(|error| self.broke(&error))
    }

    /// The URL names `destination`, which policy has allowed, whatever the request's `Host` says.
    async fn forward(
        &self,
        stream: TcpStream,
        mut request: Request<Incoming>,
        destination: &Endpoint,
    ) -> Dialled<Response<Incoming>> {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let url = match destination.port {
            80 => format!("http://{}{path}", destination.host),
            _ => format!("http://{destination}{path}"),
        };
        *request.uri_mut() = url.parse().map_err(|error| format!("{destination} is not a valid host: {error}"))?;
        self.send(stream, request).await
    }

    /// Like the browser's own requests, this waits for a slow server for as long as the browser does.
    async fn send<B>(&self, stream: TcpStream, mut request: Request<B>) -> Dialled<Response<Incoming>>
    where
        B: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static,
    {
        if let Some(authorization) = &self.authorization {
            request.headers_mut().insert(PROXY_AUTHORIZATION, authorization.clone());
        }
        let (mut sender, connection) = client::conn::http1::Builder::new()
            .preserve_header_case(true)
            .title_case_headers(true)
            .max_headers(MAX_HEADERS)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(|error| self.broke(&error))?;
        // It ends when the response, or the wait for it, is dropped.
        tokio::spawn(connection.with_upgrades());
        let response = sender.send_request(request).await.map_err(|error| self.broke(&error))?;
        if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err(format!("the upstream proxy {} said {}; {CREDENTIALS_HINT}", self.endpoint, response.status()));
        }
        Ok(response)
    }

    fn broke(&self, error: &hyper::Error) -> String {
        format!("the upstream proxy {} gave no HTTP response: {error}", self.endpoint)
    }
}

/// Reads enough to tell a plain HTTP request from TLS and from a WebSocket, which always has a connection to itself.
async fn read_opening(browser: &mut (impl AsyncRead + Unpin)) -> Option<(Vec<u8>, bool)> {
    let mut opening = Vec::with_capacity(4096);
    while opening.len() < MAX_HEAD_BYTES && browser.read_buf(&mut opening).await.ok()? > 0 {
        if !opening[0].is_ascii_alphabetic() {
            return Some((opening, false));
        }
        if let Some(end) = memmem::find(&opening, b"\r\n\r\n") {
            let upgrades = memmem::find(&opening[..end].to_ascii_lowercase(), b"\r\nupgrade:").is_some();
            return Some((opening, !upgrades));
        }
    }
    None
}
