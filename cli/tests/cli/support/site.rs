//! A small site that works without scripts, except where a test is about one.

use std::collections::HashMap;

use axum::{
    Form, Router,
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse, Redirect, Response},
    routing::get,
};
use reenact_store::event::{Action, Point};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

pub const SESSION: &str = "c00k1e-5f1d9a7b3e";
/// `me:s3cret`
const BASIC_CREDENTIALS: &str = "Basic bWU6czNjcmV0";

/// The start page's controls are 100 pixels high, one under the other.
const SIGN_IN: &str = r#"<title>Sign in</title>
<style>body { margin: 0 } input, button { display: block; box-sizing: border-box; width: 300px; height: 100px }</style>
<form method="post">
  <input name="user" aria-label="User"><input name="password" type="password" aria-label="Password">
  <button>Sign in</button>
</form>"#;
/// The browser makes up a blob's address, out of reach of the page's seeded randomness.
const LOTTERY: &str =
    r#"<button onclick="this.after(window.URL.createObjectURL(new Blob()).slice(-12))">Draw</button>"#;
const PROMPTS: &str = r#"<button onclick="const body = new URLSearchParams({ user: prompt('Name?'), password: prompt('Password?') });
fetch('/', { method: 'POST', body }).then((answer) => answer.text()).then((text) => this.after(text))">Enter</button>"#;
const UPLOAD: &str = r#"<input type="file" aria-label="Report" onchange="this.after(this.files[0].size + ' bytes')">"#;

pub fn click_row(row: i32) -> Action {
    Action::click(Point { x: 150, y: 100 * row + 50 })
}

/// Serves until dropped.
pub struct Site {
    /// Without a scheme.
    pub host: String,
    _serving: DropGuard,
}

impl Site {
    pub async fn start() -> Self {
        let routes = Router::new()
            .route("/", get(Html(SIGN_IN)).post(sign_in))
            .route("/account", get(account))
            .route("/private", get(private))
            .route("/no-content", get(StatusCode::NO_CONTENT))
            .route("/to-reset", get(Redirect::to("/reset")))
            .route("/reset", get(StatusCode::RESET_CONTENT))
            .route("/prompts", get(Html(PROMPTS)))
            .route("/lottery", get(Html(LOTTERY)))
            .route("/upload", get(Html(UPLOAD)));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (host, stop) = (listener.local_addr().unwrap().to_string(), CancellationToken::new());
        tokio::spawn(
            axum::serve(listener, routes).with_graceful_shutdown(stop.clone().cancelled_owned()).into_future(),
        );
        Self { host, _serving: stop.drop_guard() }
    }
}

async fn sign_in(Form(fields): Form<HashMap<String, String>>) -> Response {
    if !["admin", "123456"].contains(&fields["password"].as_str()) {
        return (StatusCode::FORBIDDEN, Html("Wrong password")).into_response();
    }
    ([(header::SET_COOKIE, format!("session={SESSION}; HttpOnly"))], Redirect::to("/account")).into_response()
}

async fn account(headers: HeaderMap) -> Html<&'static str> {
    let is_known = headers.get(header::COOKIE).is_some_and(|cookie| *cookie == format!("session={SESSION}"));
    Html(if is_known { "Welcome back" } else { "Who are you?" })
}

async fn private(headers: HeaderMap) -> Response {
    if headers.get(header::AUTHORIZATION).is_some_and(|given| given == BASIC_CREDENTIALS) {
        return Html("Members only").into_response();
    }
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Basic realm=\"site\"")], Html("No")).into_response()
}
