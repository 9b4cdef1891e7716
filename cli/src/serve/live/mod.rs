//! Tabs: each is a sandbox with a chat, and one run in the log.

mod chat;
mod input;
mod opening;
mod person;
mod sandbox;
mod screen;
mod vnc;
mod worker;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use axum::{
    Json, Router,
    extract::{FromRequestParts, Path, State},
    http::{StatusCode, request::Parts},
    routing::{delete, get, post},
};
pub use input::MAX_TEXT_CHARS;
use reenact_recorder::model::ModelSettings;
use reenact_store::RunStatus;
pub use sandbox::{Glance, Sandbox};

use self::{chat::Chat, opening::Tab};
use super::{
    App,
    api::{AgentChoice, Answer, MessageList, NewFork, NewMessage, NewSession, SessionList, SessionReply},
    lock,
    refusal::{Given, Refusal, Reply, blocking},
    visitors::Caller,
};
use crate::logs::Found;

pub const MAX_MESSAGE_CHARS: usize = 20_000;

type Created = (StatusCode, Json<SessionReply>);

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/sessions", get(list).post(create))
        .route("/sessions/{id}", get(async |OwnSandbox(sandbox)| reply(&sandbox)).delete(close))
        .route("/sessions/{id}/permanent", delete(erase))
        .route("/sessions/{id}/messages", get(messages).post(send))
        .route("/sessions/{id}/stop", post(stop))
        .route("/sessions/{id}/approval", post(answer))
        .route("/sessions/{id}/screenshot", get(screen::screenshot))
        .route("/sessions/{id}/refresh", post(screen::refresh))
        .route("/sessions/{id}/live", get(screen::multipart))
        .route("/sessions/{id}/screen", get(screen::screen_socket))
        .route("/sessions/{id}/input", get(screen::input_socket))
        .route("/sessions/{id}/vnc", get(vnc::socket))
        .route("/runs/{id}/fork", post(fork))
}

/// The caller's own sandbox that the path names. It is the only way from an id to a sandbox.
pub struct OwnSandbox(pub Arc<Sandbox>);

impl FromRequestParts<Arc<App>> for OwnSandbox {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Reply<Self> {
        let Ok(caller) = Caller::from_request_parts(parts, app).await;
        let Path(id) = Path::<String>::from_request_parts(parts, app).await.map_err(|_| Refusal::unknown("sandbox"))?;
        let find = || caller.visitor.sandboxes().into_iter().find(|sandbox| sandbox.id == id);
        if find().is_none() {
            restore_archives(app, &caller).await?;
        }
        find().map(Self).ok_or_else(|| Refusal::unknown("sandbox"))
    }
}

/// Brings a visitor's archives in line with the log, which outlives the server and has other users.
pub async fn restore_archives(app: &Arc<App>, caller: &Caller) -> Reply<()> {
    let (app, caller) = (app.clone(), caller.clone());
    blocking(move || {
        let visitor = &caller.visitor;
        let _alone = lock(&visitor.archiving);
        // One that is archived while the log is read may be missing from what was read.
        let logged = visitor.sandboxes().into_iter().filter(|sandbox| sandbox.is_logged_archive());
        let mut removed: HashSet<_> = logged.map(|sandbox| sandbox.id.clone()).collect();
        let (runs, mut restored) = (app.library.sandbox_runs(&caller)?, Vec::new());
        let known: HashMap<_, _> =
            visitor.sandboxes().into_iter().map(|sandbox| (sandbox.id.clone(), sandbox)).collect();
        for Found { log, summary } in runs {
            removed.remove(&summary.id);
            if let Some(sandbox) = known.get(&summary.id) {
                sandbox.rename(&summary.name);
            } else if summary.status != RunStatus::Running
                // The run list tells of a run that is damaged, which must not hide the others here.
                && let Ok(entries) = log.entries(&summary.id)
            {
                let mut chat = Chat::archived(&entries);
                chat.rename(&summary.name);
                restored.push(Arc::new(Sandbox::new(chat, visitor.changes.clone())));
            }
        }
        if !removed.is_empty() || !restored.is_empty() {
            let mut sandboxes = lock(&visitor.sandboxes);
            sandboxes.retain(|sandbox| !removed.contains(&sandbox.id));
            sandboxes.extend(restored);
            sandboxes.sort_by_cached_key(|sandbox| sandbox.session().created_at);
            visitor.changes.send_replace(());
        }
        Ok(())
    })
    .await
}

/// Opens a tab on the Tensorlake sandbox with this label.
pub fn reopen(app: &Arc<App>, caller: &Caller, label: String) -> Reply<()> {
    Tab::reattached(app, label)?.open(app, caller).map(drop)
}

/// How many sandboxes the caller may have open.
pub fn allowance(app: &App, caller: &Caller) -> u32 {
    let limits = &app.limits;
    if caller.is_operator { limits.sandboxes } else { limits.sandboxes_per_visitor.min(limits.sandboxes) }
}

pub fn agent_choice(model: &ModelSettings) -> AgentChoice {
    AgentChoice { provider: model.provider.to_string(), model: model.model.clone() }
}

fn reply(sandbox: &Sandbox) -> Json<SessionReply> {
    Json(SessionReply { session: sandbox.session() })
}

async fn list(State(app): State<Arc<App>>, caller: Caller) -> Reply<Json<SessionList>> {
    restore_archives(&app, &caller).await?;
    Ok(Json(SessionList { sessions: caller.visitor.sandboxes().iter().map(|sandbox| sandbox.session()).collect() }))
}

async fn create(State(app): State<Arc<App>>, caller: Caller, Given(asked): Given<NewSession>) -> Reply<Created> {
    let session = blocking(move || Tab::new(&app, &caller, asked)?.open(&app, &caller)).await?;
    Ok((StatusCode::CREATED, Json(SessionReply { session })))
}

async fn fork(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path(id): Path<String>,
    Given(asked): Given<NewFork>,
) -> Reply<Created> {
    let session = blocking(move || Tab::fork(&app, &caller, &id, asked)?.open(&app, &caller)).await?;
    Ok((StatusCode::CREATED, Json(SessionReply { session })))
}

async fn messages(OwnSandbox(sandbox): OwnSandbox) -> Json<MessageList> {
    Json(MessageList { messages: sandbox.glance(0).messages })
}

async fn send(OwnSandbox(sandbox): OwnSandbox, Given(message): Given<NewMessage>) -> Reply<Created> {
    let task = message.content.trim();
    match task.chars().count() {
        0 => return Err(Refusal::bad_input("The message is empty.")),
        1..=MAX_MESSAGE_CHARS => sandbox.send_task(task.to_owned())?,
        count => {
            return Err(Refusal::too_large(format!(
                "A message has at most {MAX_MESSAGE_CHARS} characters, and this has {count}."
            )));
        }
    }
    Ok((StatusCode::ACCEPTED, reply(&sandbox)))
}

async fn stop(OwnSandbox(sandbox): OwnSandbox) -> Json<SessionReply> {
    sandbox.stop_task();
    reply(&sandbox)
}

async fn answer(OwnSandbox(sandbox): OwnSandbox, Given(answer): Given<Answer>) -> Reply<Json<SessionReply>> {
    sandbox.answer(answer.id, answer.approved).map(|()| reply(&sandbox))
}

async fn close(OwnSandbox(sandbox): OwnSandbox) -> Reply<Json<SessionReply>> {
    // It must go on if the caller hangs up.
    let closing = tokio::spawn(async move {
        sandbox.close().await;
        reply(&sandbox)
    });
    Ok(closing.await?)
}

async fn erase(State(app): State<Arc<App>>, caller: Caller, OwnSandbox(sandbox): OwnSandbox) -> Reply<StatusCode> {
    if !sandbox.is_archived() {
        return Err(Refusal::not_now("Close the sandbox before you delete it."));
    }
    blocking(move || {
        let visitor = &caller.visitor;
        let _alone = lock(&visitor.archiving);
        if lock(&visitor.jobs).iter().any(|job| job.view().run_id == sandbox.id && !job.is_over()) {
            return Err(Refusal::not_now("This run has a job under way. Cancel it, or wait for it."));
        }
        app.library.remove(&caller, &sandbox.id)?;
        app.inspection.forget(&sandbox.id);
        lock(&visitor.jobs).retain(|job| job.view().run_id != sandbox.id);
        lock(&visitor.sandboxes).retain(|other| other.id != sandbox.id);
        visitor.changes.send_replace(());
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
