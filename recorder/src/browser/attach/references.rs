//! A browser's ids for objects, nodes, frames and worlds mean nothing to the next one. A logged command describes each
//! instead, and a replay looks it up again.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::relay::AnyCommand;
use crate::{
    Result,
    browser::{
        Browser,
        cdp::{self, Reply, SessionId},
        feed::FRAME_MS,
        page,
        realms::RealmId,
    },
};

/// The keys under which a reply gives an id that later commands may use.
const ISSUED: [&str; 3] = ["objectId", "browserContextId", "identifier"];
const WORLDS: [&str; 3] = ["contextId", "executionContextId", "uniqueContextId"];
/// How long a command waits for the promise whose result it uses.
const REPLY_PATIENCE: Duration = Duration::from_secs(5);
const NODE: &str = "backendNodeId";

/// A `frame` is a place among its tab's documents, the top one first.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Reference {
    /// What an earlier command's reply had at this JSON pointer.
    Issued {
        command: u32,
        at: String,
    },
    /// The page's own has no name.
    World {
        frame: usize,
        name: Option<String>,
    },
    Frame(usize),
    Node {
        frame: usize,
        path: Vec<i32>,
        label: String,
    },
    /// It came by a way that the log does not hold, such as an event.
    Lost,
}

#[derive(Deserialize)]
struct NodeAddress {
    realm: String,
    path: Vec<i32>,
    label: String,
}

/// What has come of the logged commands that this browser has run.
#[derive(Default)]
pub struct Results {
    /// Each with why it failed, if it did.
    pub faults: HashMap<u32, Option<String>>,
    ids: HashMap<(u32, String), String>,
    /// The reverse, for an agent's commands. Objects are numbered within their session.
    origins: HashMap<(SessionId, String), (u32, String)>,
}

impl Results {
    /// Whether a logged command made the context with this id.
    pub fn knows_context(&self, id: &Value) -> bool {
        id.as_str().is_some_and(|id| self.origins.contains_key(&scoped("browserContextId", "", id)))
    }

    /// `session` is the agent's, if it is the agent that asked.
    pub fn note(&mut self, command: u32, session: Option<&str>, reply: &Reply) {
        let Ok(result) = reply else { return };
        let is_telling = ISSUED.iter().chain(&["exceptionDetails"]).any(|key| result.get().contains(key));
        let Some(result) = is_telling.then(|| cdp::parse::<Value>(result.get()).ok()).flatten() else { return };
        if let Some(details) = result.get("exceptionDetails") {
            let thrown = details["exception"]["description"].as_str().and_then(|text| text.lines().next());
            self.faults.insert(command, Some(format!("the script threw {}", thrown.unwrap_or("an exception"))));
        }
        let mut unseen = vec![(String::new(), &result)];
        while let Some((at, value)) = unseen.pop() {
            match value {
                Value::Object(fields) => {
                    unseen.extend(fields.iter().map(|(key, value)| (format!("{at}/{key}"), value)))
                }
                Value::Array(items) => {
                    unseen.extend(items.iter().zip(0..).map(|(item, n)| (format!("{at}/{n}"), item)))
                }
                Value::String(id) if let Some(key) = ISSUED.iter().find(|key| at.ends_with(*key)) => match session {
                    Some(session) => drop(self.origins.insert(scoped(key, session, id), (command, at))),
                    None => drop(self.ids.insert((command, at), id.clone())),
                },
                _ => {}
            }
        }
    }
}

fn scoped(key: &str, session: &str, id: &str) -> (SessionId, String) {
    (if key == "browserContextId" { SessionId::new() } else { session.into() }, id.into())
}

/// The JSON pointers of the ids in a command's parameters, each with its key.
fn places(parameters: &Value) -> Vec<(String, &'static str)> {
    let own = ISSUED
        .into_iter()
        .chain(WORLDS)
        .chain([NODE, "frameId", "promiseObjectId"])
        .map(|key| (format!("/{key}"), key));
    let arguments = 0..parameters["arguments"].as_array().map_or(0, Vec::len);
    let all = own.chain(arguments.map(|index| (format!("/arguments/{index}/objectId"), "objectId")));
    all.filter(|(at, _)| parameters.pointer(at).is_some_and(|id| !id.is_null())).collect()
}

impl Browser {
    /// The result of a call to a page, which is null unless it came.
    pub(super) async fn query(&mut self, session: &str, method: &str, parameters: Value) -> Result<Value> {
        let call = self.send(session, &AnyCommand(method, &parameters), crate::browser::messages::Purpose::Awaited);
        let result = self.result_unless(call, |browser| browser.is_held_back(session)).await?;
        Ok(result.and_then(|result| cdp::parse(result.get()).ok()).unwrap_or_default())
    }

    /// The parameters as they are logged, and whether every id in them could be described.
    pub(super) async fn describe_ids(&mut self, session: &str, method: &str, given: &Value) -> Result<(Value, bool)> {
        let (mut parameters, mut is_whole) = (given.clone(), true);
        // A node that is given by its address needs none of the scripts that found it.
        if method.starts_with("DOM.") && (given.get("objectId").is_some() || given.get("nodeId").is_some()) {
            let node = json!({ "objectId": given.get("objectId"), "nodeId": given.get("nodeId") });
            let node: serde_json::Map<_, _> = node
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, id)| !id.is_null())
                .map(|(key, id)| (key.clone(), id.clone()))
                .collect();
            parameters.as_object_mut().into_iter().for_each(|fields| fields.retain(|key, _| !node.contains_key(key)));
            let described = self.query(session, "DOM.describeNode", node.into()).await?;
            parameters[NODE] = json!(described["node"][NODE].as_i64().unwrap_or(0));
        }
        for (at, key) in places(&parameters) {
            let Some(id) = parameters.pointer_mut(&at) else { continue };
            let reference = self.describe_id(session, key, id).await?;
            is_whole &= reference.is_some();
            *id = json!(reference.unwrap_or(Reference::Lost));
        }
        Ok((parameters, is_whole))
    }

    async fn describe_id(&mut self, session: &str, key: &str, id: &Value) -> Result<Option<Reference>> {
        let (own, documents) = (self.own_session(session).unwrap_or_default(), self.documents_of(session));
        let place = |browser: &Self, frame: &str| {
            browser.realms.in_frame(frame).and_then(|realm| documents.iter().position(|id| *id == realm.id))
        };
        Ok(match key {
            NODE => {
                let node = self.query(&own, "DOM.resolveNode", json!({ NODE: id })).await?["object"]["objectId"].take();
                let function = format!("function () {{ return {}.addressOf(this) }}", page::CONTROL);
                let call = json!({ "objectId": node, "functionDeclaration": function, "returnByValue": true });
                let address = self.query(&own, "Runtime.callFunctionOn", call).await?["result"]["value"].take();
                self.tell(&own, &AnyCommand("Runtime.releaseObject", &json!({ "objectId": node })));
                NodeAddress::deserialize(address).ok().and_then(|NodeAddress { realm, path, label }| {
                    let frame = place(self, self.realms.named(&realm)?.frame.as_ref()?)?;
                    Some(Reference::Node { frame, path, label })
                })
            }
            "frameId" => id.as_str().and_then(|frame| place(self, frame)).map(Reference::Frame),
            _ if WORLDS.contains(&key) => (self.realms.world(&own, id)).and_then(|(frame, name)| {
                Some(Reference::World { frame: place(self, frame)?, name: name.map(str::to_owned) })
            }),
            _ => {
                let origin = self.agent.results.origins.get(&scoped(key, session, id.as_str().unwrap_or_default()));
                origin.cloned().map(|(command, at)| Reference::Issued { command, at })
            }
        })
    }

    /// Logged parameters with this browser's ids, unless something that they name is not there.
    pub(super) async fn look_up_ids(&mut self, session: &str, mut parameters: Value) -> Result<Option<Value>> {
        for (at, key) in places(&parameters) {
            let Some(place) = parameters.pointer_mut(&at) else { continue };
            let Ok(reference) = Reference::deserialize(place.take()) else { return Ok(None) };
            *place = self.look_up(session, reference).await?;
            if place.is_null() {
                return Ok(None);
            }
            if key == "uniqueContextId" {
                let id = place.take();
                let is_call = parameters.get("functionDeclaration").is_some();
                parameters[if is_call { "executionContextId" } else { "contextId" }] = id;
                parameters.as_object_mut().and_then(|fields| fields.remove(key));
            }
        }
        Ok(Some(parameters))
    }

    async fn look_up(&mut self, session: &str, reference: Reference) -> Result<Value> {
        let documents = self.documents_of(session);
        let frame_id = |browser: &Self, frame: usize| {
            json!(documents.get(frame).and_then(|id| browser.realms.get(id)?.frame.as_ref()))
        };
        Ok(match reference {
            Reference::Issued { command, at } => {
                self.await_reply(command).await?;
                json!(self.agent.results.ids.get(&(command, at)))
            }
            Reference::World { frame, name: None } => json!(documents.get(frame).map(|realm| realm.context)),
            Reference::World { frame, name } => {
                let world = json!({ "frameId": frame_id(self, frame), "worldName": name });
                self.query(session, "Page.createIsolatedWorld", world).await?["executionContextId"].take()
            }
            Reference::Frame(frame) => frame_id(self, frame),
            Reference::Node { frame, path, label } => {
                let Some(RealmId { context, .. }) = documents.get(frame) else { return Ok(Value::Null) };
                let search = json!({ "expression": page::call("nodeAt", json!([path, label])), "contextId": context });
                let node = self.query(session, "Runtime.evaluate", search).await?["result"]["objectId"].take();
                self.query(session, "DOM.describeNode", json!({ "objectId": node })).await?["node"][NODE].take()
            }
            Reference::Lost => Value::Null,
        })
    }

    /// A script in a world of its own may be counting real frames, of which it had more in the recording.
    async fn await_reply(&mut self, command: u32) -> Result<()> {
        let has_come =
            |browser: &Self| browser.agent.relay.pending.values().all(|pending| pending.command != Some(command));
        let deadline = Instant::now() + REPLY_PATIENCE;
        while !self.wait_for_page(Duration::from_millis(FRAME_MS), has_come).await? && Instant::now() < deadline {
            self.draw(false).await?;
        }
        Ok(())
    }
}
