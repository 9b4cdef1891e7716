//! The agent's sessions on the run's own pipe: whose each is, and the way of replies and events back to the agent.
//!
//! No session is ever detached, as the browser would then undo overrides that the run depends on.

use std::collections::HashMap;

use chromiumoxide::types::{Command, Method, MethodId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use tokio::sync::mpsc;

use super::{
    endpoint::{ConnectionId, Traffic},
    methods::{Treatment, treatment},
};
use crate::{
    Result,
    browser::{
        Browser,
        cdp::{self, BROWSER, CallId, Message, Reply, SessionId},
    },
};

const SERVER_ERROR: i32 = -32000;
/// The events of the run's own sessions which show that the page has set something off.
const STIRS: [&str; 5] = [
    "Network.requestWillBeSent",
    "Network.webSocketFrameSent",
    "Page.frameRequestedNavigation",
    "Page.windowOpen",
    "Page.javascriptDialogOpening",
];

/// A command of any method.
#[derive(Serialize)]
#[serde(transparent)]
pub struct AnyCommand<'a>(#[serde(skip)] pub &'a str, pub &'a Value);

impl Method for AnyCommand<'_> {
    fn identifier(&self) -> MethodId {
        self.0.to_owned().into()
    }
}

impl Command for AnyCommand<'_> {
    type Response = Value;
}

#[derive(Debug, Deserialize)]
pub struct Request {
    #[serde(flatten)]
    pub caller: Caller,
    pub method: String,
    #[serde(default)]
    pub params: serde_json::Map<String, Value>,
}

impl Request {
    pub fn parameters(&self) -> Value {
        Value::Object(self.params.clone())
    }

    pub fn get(&self, name: &str) -> &Value {
        self.params.get(name).unwrap_or(&Value::Null)
    }
}

/// Who gets a reply.
#[derive(Debug, Clone, Deserialize)]
pub struct Caller {
    id: i64,
    #[serde(skip)]
    pub connection: ConnectionId,
    /// Empty for the connection's own.
    #[serde(default, rename = "sessionId")]
    pub session: SessionId,
}

pub struct Pending {
    pub caller: Option<Caller>,
    /// Its number, if it is logged.
    pub command: Option<u32>,
    pub session: SessionId,
}

struct Connection {
    sender: mpsc::UnboundedSender<String>,
    /// The browser session that stands for it, from its first request on.
    root: Option<SessionId>,
}

#[derive(Default)]
struct Attached {
    /// Absent for a session that repeats a log, or that the agent takes for detached.
    connection: Option<ConnectionId>,
    parent: SessionId,
    target: String,
    is_worker: bool,
    /// The run dismisses them at once, and the agent answers them later.
    unanswered_alerts: u32,
}

#[derive(Default)]
pub struct Relay {
    connections: HashMap<ConnectionId, Connection>,
    sessions: HashMap<SessionId, Attached>,
    pub pending: HashMap<CallId, Pending>,
    /// Counts what the page has set off.
    pub stirs: u64,
}

impl Relay {
    pub fn target_of(&self, session: &str) -> Option<&str> {
        Some(&self.sessions.get(session)?.target)
    }

    pub fn is_worker(&self, session: &str) -> bool {
        self.sessions.get(session).is_some_and(|attached| attached.is_worker)
    }

    pub fn answer(&self, caller: &Caller, reply: std::result::Result<impl Serialize, String>) {
        let body = match reply {
            Ok(result) => format!(r#""result":{}"#, text_of(&result)),
            Err(message) => format!(r#""error":{}"#, json!({ "code": SERVER_ERROR, "message": message })),
        };
        self.say(caller.connection, &caller.session, &format!(r#""id":{},{body}"#, caller.id));
    }

    pub fn accept(&self, caller: &Caller) {
        self.answer(caller, Ok(json!({})));
    }

    pub fn refuse(&self, caller: &Caller, cause: impl Into<String>) {
        self.answer(caller, Err::<Value, _>(cause.into()));
    }

    pub fn emit(&self, session: &str, method: &str, parameters: &(impl Serialize + ?Sized)) {
        if let Some(connection) = self.sessions.get(session).and_then(|attached| attached.connection) {
            self.say(connection, session, &format!(r#""method":{},"params":{}"#, json!(method), text_of(parameters)));
        }
    }

    fn say(&self, connection: ConnectionId, session: &str, fields: &str) {
        let Some(Connection { sender, root }) = self.connections.get(&connection) else { return };
        let _ = sender.send(match session.is_empty() || root.as_deref() == Some(session) {
            true => format!("{{{fields}}}"),
            false => format!(r#"{{{fields},"sessionId":{}}}"#, json!(session)),
        });
    }

    /// Lets the agent believe that a session has ended.
    pub fn disown(&mut self, session: &str) {
        let Some(attached) = self.sessions.get_mut(session) else { return };
        attached.connection = None;
        let (parent, gone) = (attached.parent.clone(), json!({ "sessionId": session, "targetId": attached.target }));
        self.emit(&parent, "Target.detachedFromTarget", &gone);
    }

    pub fn hang_up(&mut self, connection: ConnectionId) {
        self.connections.remove(&connection);
    }

    /// Whether an answer to a dialog is meant for an alert.
    pub fn take_alert(&mut self, session: &str) -> bool {
        let alerts = self.sessions.get_mut(session).map(|attached| &mut attached.unanswered_alerts);
        alerts.filter(|alerts| **alerts > 0).map(|alerts| *alerts -= 1).is_some()
    }

    /// Returns the session, if the event tells of a new one on a tab.
    fn on_event(&mut self, session: &str, method: &str, parameters: &RawValue) -> Option<SessionId> {
        let mut on_tab = None;
        let read = || cdp::parse::<Value>(parameters.get()).unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match method {
            "Target.attachedToTarget" => {
                let (event, connection) = (read(), self.sessions[session].connection);
                let (target, kind) = (text(&event["targetInfo"]["targetId"]), text(&event["targetInfo"]["type"]));
                let is_worker = kind.contains("work");
                let attached = Attached { connection, parent: session.into(), target, is_worker, unanswered_alerts: 0 };
                self.sessions.insert(text(&event["sessionId"]), attached);
                on_tab = (kind == "page").then(|| text(&event["sessionId"]));
            }
            "Target.detachedFromTarget" => {
                let gone = text(&read()["sessionId"]);
                self.pending.retain(|_, pending| pending.session != gone);
                // The agent has been told already, if it had disowned the session.
                self.sessions.remove(&gone)?.connection?;
            }
            "Page.javascriptDialogOpening" if read()["type"] == "alert" => {
                self.sessions.entry(session.into()).or_default().unanswered_alerts += 1;
            }
            "Page.javascriptDialogClosed" if self.sessions[session].unanswered_alerts > 0 => return None,
            _ => {}
        }
        self.emit(session, method, parameters);
        on_tab
    }
}

fn text_of(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("JSON has only string keys")
}

impl Browser {
    /// The browser's next message. The agent's traffic is taken in meanwhile, and comes out as an empty message.
    pub(in crate::browser) async fn receive(&mut self) -> Option<Message> {
        let Some(traffic) = &mut self.agent.traffic else { return self.pipe.incoming.recv().await };
        tokio::select! {
            message = self.pipe.incoming.recv() => message,
            Some(traffic) = traffic.recv() => {
                self.on_traffic(traffic);
                Some(Message::default())
            }
        }
    }

    pub(super) fn on_traffic(&mut self, traffic: Traffic) {
        (self.agent.has_news, self.calls.news) = (true, self.calls.news + 1);
        match traffic {
            Traffic::Opened(id, sender) => {
                drop(self.agent.relay.connections.insert(id, Connection { sender, root: None }))
            }
            Traffic::Left => self.agent.has_left = true,
            Traffic::Said(connection, text) => match cdp::parse::<Request>(&text) {
                Ok(mut request) => {
                    request.caller.connection = connection;
                    self.on_request(request);
                }
                Err(error) => {
                    let id = cdp::parse::<Value>(&text).ok().and_then(|message| message["id"].as_i64()).unwrap_or(0);
                    let caller = Caller { id, connection, session: SessionId::new() };
                    self.agent.relay.refuse(&caller, format!("this is no DevTools command: {error}"));
                }
            },
        }
    }

    fn on_request(&mut self, request: Request) {
        tracing::debug!(request.method, "the agent asks {:.200}", request.parameters().to_string());
        let (relay, caller) = (&self.agent.relay, &request.caller);
        let own =
            relay.sessions.get(&caller.session).is_some_and(|attached| attached.connection == Some(caller.connection));
        let session = if own {
            Some(caller.session.clone())
        } else {
            relay.connections.get(&caller.connection).and_then(|connection| connection.root.clone())
        };
        let is_local = request.get("url").as_str().is_some_and(|url| !url.starts_with("http"));
        match (treatment(&request.method), session) {
            _ if !own && !caller.session.is_empty() => relay.refuse(caller, "Session with given id not found."),
            (Treatment::Urgent, _) if is_local => {
                relay.refuse(caller, "a request may only be sent on to an http(s) URL")
            }
            (Treatment::Urgent, Some(session)) => {
                let request = self.take_over_answer(request);
                self.pass_on(&session, request);
            }
            _ => self.agent.queue.push_back(request),
        }
    }

    /// The session on which the caller's commands go to the browser.
    pub(super) async fn session_of(&mut self, caller: &Caller) -> Result<SessionId> {
        if !caller.session.is_empty() {
            return Ok(caller.session.clone());
        }
        let known = self.agent.relay.connections.get(&caller.connection).and_then(|connection| connection.root.clone());
        let root = match known {
            Some(root) => root,
            None => self.open_session(Some(caller.connection)).await?,
        };
        self.agent
            .relay
            .connections
            .entry(caller.connection)
            .and_modify(|connection| connection.root = Some(root.clone()));
        Ok(root)
    }

    /// A browser session whose domains and attachments leave those of the run alone.
    pub(super) async fn open_session(&mut self, connection: Option<ConnectionId>) -> Result<SessionId> {
        let opened: Value = self.ask(BROWSER, &AnyCommand("Target.attachToBrowserTarget", &json!({}))).await?;
        let session = opened["sessionId"].as_str().unwrap_or_default().to_owned();
        self.agent.relay.sessions.insert(session.clone(), Attached { connection, ..Attached::default() });
        Ok(session)
    }

    pub(super) fn pass_on(&mut self, session: &str, Request { caller, method, params }: Request) -> CallId {
        let mut parameters = Value::Object(params);
        self.confine_to_context(&method, &mut parameters);
        let call = self.pipe.send(session, &AnyCommand(&method, &parameters));
        self.agent.relay.pending.insert(call, Pending { caller: Some(caller), command: None, session: session.into() });
        call
    }

    /// Takes the messages that are the agent's, and gives back those that are the run's.
    pub(in crate::browser) fn sort_out(&mut self, message: Message) -> Option<Message> {
        if self.agent.relay.sessions.is_empty() {
            return Some(message);
        }
        let reply = || match &message.error {
            Some(refusal) => Err(refusal.message.clone()),
            None => Ok(message.result.clone().unwrap_or_default()),
        };
        if let Some(call) = message.id {
            let Some(pending) = self.agent.relay.pending.remove(&call) else { return Some(message) };
            self.conclude(pending, reply());
            return self.calls.is_open(call).then_some(message);
        }
        let Some(parameters) = &message.result else { return Some(message) };
        if self.agent.relay.sessions.contains_key(&message.session_id) {
            if message.method == "Fetch.requestPaused" {
                self.agent.interception.on_paused(&cdp::parse(parameters.get()).unwrap_or_default());
            }
            if let Some(session) = self.agent.relay.on_event(&message.session_id, &message.method, parameters) {
                self.stop_timeline(&session);
            }
            return None;
        }
        self.agent.relay.stirs += u64::from(STIRS.contains(&message.method.as_str()));
        if message.method.starts_with("Browser.download") {
            self.share_download(&message.method, parameters);
        }
        Some(message)
    }

    pub(super) fn conclude(&mut self, Pending { caller, command, session }: Pending, reply: Reply) {
        if let Some(number) = command {
            self.agent.results.note(number, caller.as_ref().map(|_| session.as_str()), &reply);
        }
        if let Some(caller) = caller {
            self.agent.relay.answer(&caller, reply);
        }
    }
}
