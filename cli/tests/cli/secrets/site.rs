//! A site that says `welcome` only to the real secrets.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::Body,
    extract::{State, WebSocketUpgrade},
    http::{HeaderMap, StatusCode},
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{StreamExt, stream};
use tokio::net::TcpListener;

/// Its two halves are searched for, since encodings change what lies between them.
pub const PASSWORD: &str = "Vq7mKx2LpZ9w&Rb4Tn8YcJ3hD";
pub const HTTP_PASSWORD: &str = "Hs5Wd1GfN6kA8uXe";
pub const JSON_TOKEN: &str = "Jq3vB8nM2xK7cL5zP9wR4tYa";
pub const CHUNKED_TOKEN: &str = "Cw6hF1sD9gQ4jN8bV3mX7kZu";
pub const JWT_SIGNATURE: &str = "Sg8yU2iO6pA1dE5fH9lW3rTq7zXcVbNm4KjLhGfDsQw";
pub const STORED_TOKEN: &str = "Lt4eR9uI3oP7aS2dG6hJ1kMn";
pub const STORED_COOKIE: &str = "Ck2zX7cV1bN5mQ9wE4rT8yUi";
pub const SESSION_COOKIE: &str = "Se9aZ4sX8dC3fV7gB2hN6jMk";
/// `{"alg":"HS256"}` and `{"name":"Ada12"}`.
const JWT_CLAIMS: &str = "eyJhbGciOiJIUzI1NiJ9.eyJuYW1lIjoiQWRhMTIifQ";

/// The tokens that pages made up.
pub type Registered = Arc<Mutex<Vec<String>>>;

/// Returns the site's origin. It is served until the test's runtime ends.
pub async fn start(registered: Registered) -> String {
    let grant = |token: String| {
        let cookie = format!("sid={SESSION_COOKIE}; HttpOnly; Path=/");
        post(async move || ([("content-type", "application/json".into()), ("set-cookie", cookie)], granting(&token)))
    };
    let register = async |State(tokens): State<Registered>, token: String| tokens.lock().unwrap().push(token);
    let routes = Router::new()
        .route("/", get(Html(include_str!("page.html"))))
        .route("/login/json", grant(JSON_TOKEN.into()))
        .route("/login/jwt", grant(format!("{JWT_CLAIMS}.{JWT_SIGNATURE}")))
        .route("/login/chunked", post(chunked))
        .route("/register", post(register))
        .route("/me", get(me))
        .route("/private", get(private))
        .route("/check", post(async |body: String| check(&body)))
        .route("/socket", get(socket))
        .with_state(registered);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    origin
}

pub fn basic(password: &str) -> String {
    BASE64_STANDARD.encode(format!("ada:{password}"))
}

fn granting(token: &str) -> String {
    format!(r#"{{"key":"{token}"}}"#)
}

fn verdict(is_welcome: bool) -> &'static str {
    if is_welcome { "welcome" } else { "refused" }
}

fn check(body: &str) -> &'static str {
    let decoded = BASE64_STANDARD.decode(body).map_or(body.to_owned(), |bytes| String::from_utf8(bytes).unwrap());
    verdict(decoded.replace("%26", "&").contains(PASSWORD))
}

/// The pauses make the token arrive in three pieces.
async fn chunked() -> impl IntoResponse {
    let pieces: Vec<_> = granting(CHUNKED_TOKEN).as_bytes().chunks(14).map(<[u8]>::to_vec).collect();
    let slowly = stream::iter(pieces).then(async |piece| {
        tokio::time::sleep(Duration::from_millis(150)).await;
        Ok::<_, Infallible>(piece)
    });
    ([("content-type", "application/json")], Body::from_stream(slowly))
}

async fn me(State(registered): State<Registered>, headers: HeaderMap) -> &'static str {
    let given = headers.get("authorization").or(headers.get("cookie")).map_or("", |value| value.to_str().unwrap());
    let known = [JSON_TOKEN, CHUNKED_TOKEN, JWT_SIGNATURE, STORED_TOKEN, STORED_COOKIE, &basic(PASSWORD)];
    let registered = registered.lock().unwrap();
    verdict(known.into_iter().chain(registered.iter().map(String::as_str)).any(|token| given.contains(token)))
}

async fn private(headers: HeaderMap) -> Response {
    match headers.get("authorization") {
        Some(given) => verdict(given.to_str().unwrap().ends_with(&basic(HTTP_PASSWORD))).into_response(),
        None => (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"private\"")]).into_response(),
    }
}

async fn socket(upgrade: WebSocketUpgrade) -> Response {
    upgrade.on_upgrade(async |mut socket| {
        while let Some(Ok(message)) = socket.recv().await {
            let _ = socket.send(check(message.to_text().unwrap()).into()).await;
        }
    })
}
