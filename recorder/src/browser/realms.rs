//! The documents and workers that run the page scripts, and the calls into them.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use reenact_store::event::{Event, Notice};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::{
    Browser,
    cdp::{self, CallId, SessionId},
    messages::{Fault, Mark, Purpose},
    page::{self, Operation, Report, Status},
};
use crate::Result;

/// A worker that takes longer is computing or sleeping, and is left to it until it answers.
const WORKER_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RealmId {
    pub session: SessionId,
    pub context: i64,
}

pub struct Realm {
    pub id: RealmId,
    pub name: String,
    /// Absent for a worker.
    pub frame: Option<String>,
    /// Whether its `RealmStarted` has been fed. Until then it takes no part in ticks.
    pub started: bool,
    pub status: Status,
    pub logged_milestones: u32,
    /// The name that it draws its randomness under, which `name` extends if another realm had it first.
    own_name: String,
    overdue: Option<CallId>,
}

pub struct Realms {
    pub installer: String,
    /// The started ones are in the order in which they were started.
    pub all: Vec<Realm>,
    names_seen: HashSet<String>,
    contexts: HashMap<RealmId, Context>,
    /// When the latest operation was sent.
    operated_at: Option<Mark>,
}

#[derive(Deserialize)]
pub struct Evaluated<T> {
    pub result: EvaluatedValue<T>,
}

#[derive(Deserialize)]
pub struct EvaluatedValue<T> {
    pub value: T,
}

#[derive(Deserialize)]
pub struct ContextCreated {
    context: Context,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Context {
    id: i64,
    unique_id: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    aux_data: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ContextDestroyed {
    execution_context_id: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BindingCalled {
    execution_context_id: i64,
    payload: String,
}

impl Realms {
    pub fn new(installer: String) -> Self {
        Self { installer, all: Vec::new(), names_seen: HashSet::new(), contexts: HashMap::new(), operated_at: None }
    }

    pub fn get(&self, id: &RealmId) -> Option<&Realm> {
        self.all.iter().find(|realm| realm.id == *id)
    }

    pub fn named(&self, name: &str) -> Option<&Realm> {
        self.all.iter().find(|realm| realm.name == name)
    }

    pub fn in_frame(&self, frame: &str) -> Option<&Realm> {
        self.started().find(|realm| realm.frame.as_deref() == Some(frame))
    }

    pub fn started(&self) -> impl Iterator<Item = &Realm> {
        self.all.iter().filter(|realm| realm.started)
    }

    /// The frame of the context with this id or unique id, and the name of its world unless that is the page's own.
    pub fn world(&self, session: &str, id: &Value) -> Option<(&str, Option<&str>)> {
        let is_it = |context: &Context| *id == context.id || *id == context.unique_id;
        let (_, context) = self.contexts.iter().find(|(realm, context)| realm.session == session && is_it(context))?;
        let is_own = context.aux_data["isDefault"] == true;
        Some((context.aux_data["frameId"].as_str()?, (!is_own).then_some(&context.name)))
    }

    pub fn has_seen(&self, name: &str) -> bool {
        self.names_seen.contains(name)
    }

    pub fn has_any_in(&self, session: &str) -> bool {
        self.all.iter().any(|realm| realm.id.session == session)
    }

    /// Moves a realm to the end of the started ones.
    pub fn start(&mut self, name: &str) {
        if let Some(index) = self.all.iter().position(|realm| realm.name == name) {
            let realm = self.all.remove(index);
            self.all.push(Realm { started: true, ..realm });
        }
    }

    pub fn on_context_created(&mut self, session: &str, ContextCreated { context }: ContextCreated) {
        self.contexts.insert(RealmId { session: session.into(), context: context.id }, context);
    }

    fn on_hello(&mut self, id: RealmId, own_name: String) {
        let mut name = own_name.clone();
        while !self.names_seen.insert(name.clone()) {
            name.push('+');
        }
        let frame = self.contexts.get(&id).and_then(|context| context.aux_data["frameId"].as_str()).map(str::to_owned);
        self.all.retain(|realm| realm.id != id && (frame.is_none() || realm.frame != frame));
        self.all.push(Realm {
            id,
            name,
            frame,
            started: false,
            status: Status::default(),
            logged_milestones: 0,
            own_name,
            overdue: None,
        });
    }
}

impl Browser {
    /// The top document of the tab that the agent works in, unless a dialog or a navigation holds it up.
    pub(super) fn top_realm(&self) -> Option<&Realm> {
        self.realms.in_frame(&self.tabs.active()?.target).filter(|realm| self.is_responsive(&realm.id))
    }

    /// Those of the tab that the agent works in, the top one first.
    pub(super) fn documents(&self) -> Vec<RealmId> {
        self.top_realm().map_or_else(Vec::new, |top| self.documents_under(top))
    }

    pub(super) fn documents_under(&self, top: &Realm) -> Vec<RealmId> {
        let frames = self.realms.started().filter(|realm| realm.id.session == top.id.session && realm.id != top.id);
        [top].into_iter().chain(frames).map(|realm| realm.id.clone()).collect()
    }

    pub(super) fn evaluation(&self, realm: &RealmId, method: &str, arguments: Value) -> EvaluateParams {
        EvaluateParams {
            // Plain ids start again in a new process, where a call that was held back would find the wrong realm.
            unique_context_id: Some(
                self.realms
                    .contexts
                    .get(realm)
                    .map(|context| context.unique_id.clone())
                    .unwrap_or_else(|| "gone".into()),
            ),
            await_promise: Some(true),
            return_by_value: Some(true),
            ..EvaluateParams::new(page::call(method, arguments))
        }
    }

    pub(super) fn invoke(&mut self, realm: &RealmId, method: &str, arguments: Value) -> CallId {
        self.send(&realm.session, &self.evaluation(realm, method, arguments), Purpose::Awaited)
    }

    /// What a call into a realm returned, unless the realm has gone or is held up.
    pub(super) async fn returned<T: DeserializeOwned>(&mut self, realm: &RealmId, call: CallId) -> Result<Option<T>> {
        let is_moot = |browser: &Self| browser.realms.get(realm).is_none() || browser.is_navigating(&realm.session);
        let result = if self.realms.get(realm).is_some_and(|realm| realm.frame.is_some()) {
            self.result_unless(call, is_moot).await?
        } else {
            self.wait_for_page(WORKER_PATIENCE, |browser| !browser.calls.is_open(call) || is_moot(browser)).await?;
            let overdue = self.calls.is_open(call).then_some(call);
            self.update_realm(realm, |realm| realm.overdue = overdue);
            self.calls.take(call).and_then(|reply| reply.ok())
        };
        Ok(result.and_then(|result| value_of(&result)))
    }

    pub(super) fn update_realm(&mut self, id: &RealmId, change: impl FnOnce(&mut Realm)) {
        if let Some(realm) = self.realms.all.iter_mut().find(|realm| realm.id == *id) {
            change(realm);
        }
    }

    pub(super) fn is_responsive(&self, id: &RealmId) -> bool {
        self.dialog.is_none()
            && !self.is_navigating(&id.session)
            && self.realms.get(id).is_some_and(|realm| !realm.overdue.is_some_and(|call| self.calls.is_open(call)))
    }

    /// Performs an operation and lets all that follows from it run. Returns false if it waited in vain.
    pub(super) async fn operate(&mut self, realm: &RealmId, operation: &Operation) -> Result<bool> {
        if self.dialog.is_some() && matches!(operation, Operation::Socket { .. } | Operation::Series { .. }) {
            // The recording had these in the series that opened the dialog, where they waited for its answer.
            self.tell(&realm.session, &self.evaluation(realm, "operate", json!([operation, self.moment])));
            return Ok(true);
        }
        let call = self.begin_operation(realm, operation);
        self.realms.operated_at = call.map(|_| self.mark());
        self.finish_operation(realm, call).await
    }

    fn begin_operation(&mut self, realm: &RealmId, operation: &Operation) -> Option<CallId> {
        self.is_responsive(realm).then(|| {
            self.let_worker_run(&realm.session);
            self.invoke(realm, "operate", json!([operation, self.moment]))
        })
    }

    async fn finish_operation(&mut self, realm: &RealmId, call: Option<CallId>) -> Result<bool> {
        let Some(call) = call else { return Ok(true) };
        let status: Status = self.returned(realm, call).await?.unwrap_or_default();
        let succeeded = !status.missed;
        self.update_realm(realm, |realm| realm.status = status);
        self.finish_local_navigations().await?;
        Ok(succeeded)
    }

    /// Documents go one after another, so that their scripts interleave in the same way every time. Workers go alongside,
    /// as all that passes between them and others is held.
    pub(super) async fn operate_everywhere(&mut self, operation: &Operation) -> Result<()> {
        let ids = |is_worker| {
            self.realms
                .started()
                .filter(|realm| realm.frame.is_none() == is_worker)
                .map(|realm| realm.id.clone())
                .collect::<Vec<_>>()
        };
        let (workers, documents) = (ids(true), ids(false));
        let calls: Vec<_> = workers.iter().map(|worker| self.begin_operation(worker, operation)).collect();
        for document in &documents {
            self.operate(document, operation).await?;
        }
        for (worker, call) in workers.iter().zip(calls) {
            self.finish_operation(worker, call).await?;
        }
        Ok(())
    }

    /// Lets the active tab finish with an input event or a frame.
    pub(super) async fn settle_documents(&mut self) -> Result<()> {
        for realm in self.documents() {
            self.operate(&realm, &Operation::Settle).await?;
        }
        Ok(())
    }

    /// Whether the only realm has just told its status after an operation, with no news since. It says so only once.
    pub(super) fn take_fresh_status(&mut self) -> bool {
        self.realms.operated_at.take() == Some(self.mark()) && self.realms.all.len() == 1
    }

    /// Brings every realm's status up to date, and changes nothing.
    pub(super) async fn poll_realms(&mut self) -> Result<()> {
        let realms: Vec<_> =
            self.realms.started().map(|realm| realm.id.clone()).filter(|id| self.is_responsive(id)).collect();
        let calls: Vec<_> = realms.iter().map(|realm| self.invoke(realm, "poll", json!([]))).collect();
        for (realm, call) in realms.iter().zip(calls) {
            let status = self.returned(realm, call).await?.unwrap_or_default();
            self.update_realm(realm, |realm| realm.status = status);
        }
        Ok(())
    }

    /// Without `context`, all of the session's are gone.
    pub(super) fn on_contexts_gone(&mut self, session: &str, context: Option<ContextDestroyed>) {
        let is_gone = |id: &RealmId| {
            id.session == session && context.as_ref().is_none_or(|gone| gone.execution_context_id == id.context)
        };
        self.realms.all.retain(|realm| !is_gone(&realm.id));
        self.realms.contexts.retain(|id, _| !is_gone(id));
        self.network.close_channels(is_gone);
    }

    pub(super) fn on_report(&mut self, session: &str, called: BindingCalled) -> std::result::Result<(), Fault> {
        let id = RealmId { session: session.into(), context: called.execution_context_id };
        match cdp::parse(&called.payload)? {
            Report::Hello { realm } => self.realms.on_hello(id, realm),
            Report::Entropy { bytes } => {
                if let Some(realm) = self.realms.get(&id) {
                    self.log.append(Event::Entropy { realm: realm.own_name.clone(), bytes: bytes.0 });
                }
            }
            Report::Uncontrolled { feature } => self.notice(Notice::Uncontrolled { feature }),
            Report::GpuUsed => self.notice(Notice::GpuUsed),
            Report::Wake => {}
            Report::Posted => self.pace.expect_more(),
            Report::Copied => self.moment.copied = true,
            traffic => self.on_traffic_report(id, traffic)?,
        }
        Ok(())
    }
}

fn value_of<T: DeserializeOwned>(result: &RawValue) -> Option<T> {
    cdp::parse::<Evaluated<T>>(result.get())
        .inspect_err(|_| tracing::warn!("a page script returned {:.400}", result.get()))
        .ok()
        .map(|evaluated| evaluated.result.value)
}
