//! A running server, and the browsers of its visitors.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use nix::sys::signal::Signal;
use reqwest::{Method, RequestBuilder, Response, header, redirect::Policy};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpStream,
    process::{Child, Command},
    time::timeout,
};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream,
    tungstenite::{self, Message, client::IntoClientRequest},
};
use url::Url;

use crate::support::{Output, PATIENCE, Project, process::signal};

pub struct Server {
    child: Child,
    /// The operator's.
    pub link: Url,
}

impl Server {
    pub async fn start(project: &Project, arguments: &str) -> Self {
        Self::of(&mut project.command(&format!("serve --port 0 {arguments}"))).await
    }

    pub async fn of(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        while let Some(line) = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap() {
            if let Some(link) = line.split(' ').find(|word| word.contains("token=")) {
                return Self { link: link.parse().unwrap(), child };
            }
        }
        panic!("{:?}", Output::at_exit(child).await)
    }

    pub async fn visitor(&self) -> Visitor {
        self.arrive(self.link.join("/api/info").unwrap(), String::new()).await
    }

    pub async fn operator(&self) -> Visitor {
        self.arrive(self.link.clone(), self.visitor().await.cookies).await
    }

    /// The same browser, at a server that was started anew.
    pub fn welcome_back(&self, visitor: Visitor) -> Visitor {
        Visitor { origin: self.link.origin().ascii_serialization(), ..visitor }
    }

    async fn arrive(&self, url: Url, cookies: String) -> Visitor {
        let http = reqwest::Client::builder().no_proxy().redirect(Policy::none()).build().unwrap();
        let response = http.get(url).send().await.unwrap();
        let given = response.headers()[header::SET_COOKIE].to_str().unwrap().split(';').next().unwrap();
        Visitor { cookies: format!("{given}; {cookies}"), origin: self.link.origin().ascii_serialization(), http }
    }

    pub async fn stop(self, how: Signal) -> Output {
        signal(&self.child, how);
        Output::at_exit(self.child).await
    }
}

#[derive(Clone)]
pub struct Visitor {
    pub origin: String,
    pub cookies: String,
    pub http: reqwest::Client,
}

impl Visitor {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.origin)).header(header::COOKIE, &self.cookies)
    }

    pub async fn fetch(&self, path: &str) -> Response {
        self.request(Method::GET, path).send().await.unwrap()
    }

    /// `route` is a method and a path below `/api`.
    pub async fn call(&self, route: &str, body: Value) -> (u16, Value) {
        let (method, path) = route.split_once(' ').unwrap();
        let request = self.request(method.parse().unwrap(), &format!("/api{path}")).timeout(PATIENCE);
        let response = if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    pub async fn expect(&self, status: u16, route: &str, body: Value) -> Value {
        let (got, reply) = self.call(route, body).await;
        assert_eq!(got, status, "{route}: {reply}");
        reply
    }

    pub async fn is_refused(&self, status: u16, route: &str, body: Value, saying: &str) {
        let refusal = self.expect(status, route, body).await;
        assert!(text(&refusal["message"]).contains(saying), "{route}: {refusal}");
    }

    pub async fn get(&self, path: &str) -> Value {
        self.expect(200, &format!("GET {path}"), Value::Null).await
    }

    /// Asks until the reply is as wanted.
    pub async fn until(&self, path: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let began = std::time::Instant::now();
        loop {
            let reply = self.get(path).await;
            if is_wanted(&reply) {
                return reply;
            }
            assert!(began.elapsed() < PATIENCE, "{path} stays {reply}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    pub async fn session_when(&self, id: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let has_come = |reply: &Value| is_wanted(&reply["session"]) || reply["session"]["archived"] == true;
        let session = self.until(&format!("/sessions/{id}"), has_come).await["session"].take();
        assert!(is_wanted(&session), "{session}");
        session
    }

    pub async fn session_in(&self, id: &str, state: &str) -> Value {
        self.session_when(id, |session| session["state"] == state).await
    }

    /// The id of a new sandbox, which may still be booting.
    pub async fn create(&self, asked: Value) -> String {
        text(&self.expect(201, "POST /sessions", asked).await["session"]["id"])
    }

    pub async fn open(&self, asked: Value) -> String {
        let id = self.create(asked).await;
        self.session_in(&id, "ready").await;
        id
    }

    pub async fn say(&self, id: &str, content: &str) {
        self.expect(202, &format!("POST /sessions/{id}/messages"), json!({ "content": content })).await;
    }

    pub async fn close(&self, id: &str) -> Value {
        self.expect(200, &format!("DELETE /sessions/{id}"), Value::Null).await["session"].take()
    }

    pub async fn messages(&self, id: &str) -> Vec<Value> {
        self.get(&format!("/sessions/{id}/messages")).await["messages"].as_array().unwrap().clone()
    }

    /// Each message as `role kind: content`.
    pub async fn chat(&self, id: &str) -> Vec<String> {
        let line =
            |said: &Value| format!("{} {}: {}", text(&said["role"]), text(&said["kind"]), text(&said["content"]));
        self.messages(id).await.iter().map(line).collect()
    }

    /// Runs a job to its end.
    pub async fn job(&self, run: &str, asked: Value) -> Value {
        let started = self.expect(202, &format!("POST /runs/{run}/jobs"), asked).await;
        let is_over = |reply: &Value| reply["job"]["state"] != "queued" && reply["job"]["state"] != "running";
        let job = self.until(&format!("/jobs/{}", text(&started["job"]["id"])), is_over).await["job"].take();
        assert_eq!(job["state"], "done", "{job}");
        job
    }

    pub async fn listen(&self, last_id: &str) -> Events {
        let response = self.request(Method::GET, "/api/events").header("last-event-id", last_id).send().await.unwrap();
        Events { response, unread: Vec::new(), last_id: last_id.to_owned() }
    }

    /// Or else the status that it was refused with.
    pub async fn socket_from(&self, origin: &str, path: &str) -> Result<Socket, u16> {
        let mut request = format!("{}/api{path}", self.origin.replace("http", "ws")).into_client_request().unwrap();
        request.headers_mut().insert(header::COOKIE, self.cookies.parse().unwrap());
        request.headers_mut().insert(header::ORIGIN, origin.parse().unwrap());
        match tokio_tungstenite::connect_async(request).await {
            Ok((socket, _)) => Ok(Socket(socket)),
            Err(tungstenite::Error::Http(response)) => Err(response.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    pub async fn screen(&self, id: &str) -> Socket {
        self.socket_from(&self.origin, &format!("/sessions/{id}/screen")).await.unwrap()
    }

    /// Gives each input once the one before has become a step.
    pub async fn drive(&self, id: &str, inputs: impl IntoIterator<Item = Value>) {
        let mut screen = self.screen(id).await;
        let steps = self.session_in(id, "ready").await["steps"].as_u64().unwrap();
        for (input, steps) in inputs.into_iter().zip(steps + 1..) {
            screen.send(input).await;
            self.session_when(id, |session| session["steps"] == steps).await;
        }
    }
}

pub struct Events {
    response: Response,
    unread: Vec<u8>,
    pub last_id: String,
}

impl Events {
    pub async fn next(&mut self) -> Value {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(timeout(PATIENCE, self.response.chunk()).await.unwrap().unwrap().unwrap());
                continue;
            };
            let event = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            let field = |name| event.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
            let Some(data) = field("data:") else { continue };
            self.last_id = field("id:").unwrap().to_owned();
            let data: Value = serde_json::from_str(data).unwrap();
            assert_eq!(field("event:").unwrap(), data["type"]);
            return data;
        }
    }

    /// The messages up to the event that `is_last`.
    pub async fn messages_until(&mut self, mut is_last: impl FnMut(&Value) -> bool) -> Vec<Value> {
        let mut messages = Vec::new();
        loop {
            let event = self.next().await;
            messages.extend(event.get("message").cloned());
            if is_last(&event) {
                return messages;
            }
        }
    }
}

pub struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Socket {
    pub async fn send(&mut self, input: Value) {
        self.0.send(Message::text(input.to_string())).await.unwrap();
    }

    pub async fn send_bytes(&mut self, bytes: &[u8]) {
        self.0.send(Message::binary(bytes.to_vec())).await.unwrap();
    }

    pub async fn next<T>(&mut self, pick: impl Fn(Message) -> Option<T>) -> T {
        let mut picked = (&mut self.0).filter_map(|message| std::future::ready(pick(message.unwrap())));
        timeout(PATIENCE, picked.next()).await.unwrap().unwrap()
    }

    pub async fn frame(&mut self) -> reenact_store::Pixels {
        self.next(|message| message.is_binary().then(|| reenact_store::Pixels::from_png(&message.into_data()).unwrap()))
            .await
    }

    /// The next text message that has this field, which may be a path.
    pub async fn told(&mut self, field: &str) -> String {
        self.next(|message| {
            let told: Value = serde_json::from_slice(&message.into_data()).ok()?;
            Some(told.pointer(&format!("/{field}"))?.as_str()?.to_owned())
        })
        .await
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).to_owned()
}

/// The `field` of each item.
pub fn each(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
