//! One tab: what its requests and its worker share.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use bytes::Bytes;
use reenact_recorder::desktop;
use reenact_store::{
    Frame,
    event::{Action, DialogKind, Entry, Event, Notice, RunEnd},
};
use tokio::sync::{Notify, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::{chat::Chat, input::Inputs};
use crate::{
    serve::{
        api::{Approval, Message, Page, PageDialog, Session, SessionState},
        lock,
        refusal::{Refusal, Reply},
    },
    terminal::interrupts::Interrupts,
};

/// How long a sandbox that is closed has for the input and the step that are under way.
const CLOSING_PATIENCE: Duration = Duration::from_secs(8);

pub struct Sandbox {
    pub id: String,
    /// Only the latest is kept, so a slow viewer skips frames.
    pub screen: watch::Sender<Screen>,
    /// What noVNC is shown.
    pub desktop: desktop::Screen,
    /// Cancelling its run cuts the worker short.
    pub interrupts: Interrupts,
    pub archived: CancellationToken,
    state: Mutex<State>,
    has_orders: Notify,
    visitors_changes: watch::Sender<()>,
}

#[derive(Clone, Default)]
pub struct Screen {
    pub frame: Option<Frame>,
    pub page: Page,
}

#[derive(Default)]
struct State {
    chat: Chat,
    /// How often the session's state has changed.
    turns: u64,
    inputs: Inputs,
    /// One that has yet to start.
    task: Option<String>,
    /// Present from when a task is sent until it has ended.
    stop: Option<CancellationToken>,
    answer: Option<oneshot::Sender<bool>>,
    approvals: u64,
    has_booted: bool,
    end: Option<RunEnd>,
}

pub struct Glance {
    pub session: Session,
    pub turns: u64,
    pub messages: Vec<Message>,
}

/// What the worker is to do next.
pub enum Order {
    Act(Action),
    Task(String, CancellationToken),
    End(RunEnd),
    /// Nothing, but perhaps something by this time.
    Wait(Option<Instant>),
}

/// What a visitor asks of a sandbox.
impl Sandbox {
    pub fn new(chat: Chat, visitors_changes: watch::Sender<()>) -> Self {
        let archived = CancellationToken::new();
        if chat.session.archived {
            archived.cancel();
        }
        Self {
            id: chat.session.id.clone(),
            screen: watch::Sender::default(),
            desktop: desktop::Screen::default(),
            interrupts: Interrupts::default(),
            archived,
            state: Mutex::new(State { chat, ..State::default() }),
            has_orders: Notify::new(),
            visitors_changes,
        }
    }

    pub fn session(&self) -> Session {
        lock(&self.state).chat.session.clone()
    }

    pub fn is_archived(&self) -> bool {
        lock(&self.state).chat.session.archived
    }

    /// One that never got as far as the log has no message.
    pub fn is_logged_archive(&self) -> bool {
        let chat = &lock(&self.state).chat;
        chat.session.archived && !chat.messages.is_empty()
    }

    pub fn is_named(&self, name: &str) -> bool {
        lock(&self.state).chat.session.name == name
    }

    pub fn rename(&self, name: &str) {
        if !self.is_named(name) {
            self.change(|state| state.chat.rename(name));
        }
    }

    /// The session, and the messages from place `from` on, as of one moment.
    pub fn glance(&self, from: u64) -> Glance {
        let State { chat, turns, .. } = &*lock(&self.state);
        let messages = chat.messages[chat.messages.partition_point(|message| message.id < from)..].to_vec();
        Glance { session: chat.session.clone(), turns: *turns, messages }
    }

    pub fn live_png(&self) -> Option<Bytes> {
        self.screen.borrow().frame.as_ref()?.png.clone()
    }

    pub fn last_logged_frame(&self) -> Option<Frame> {
        lock(&self.state).chat.frame.clone()
    }

    /// One that comes while the sandbox boots waits for it.
    pub fn send_task(&self, task: String) -> Reply<()> {
        self.change(|state| {
            state.require_open()?;
            if state.chat.session.agent.is_none() {
                return Err(Refusal::not_now("This sandbox has no model, and can only be driven by hand."));
            }
            if state.stop.is_some() {
                return Err(Refusal::not_now("The agent is still at work. Wait for it, or stop it."));
            }
            (state.task, state.stop) = (Some(task), Some(self.interrupts.run().child_token()));
            Ok(())
        })
    }

    pub fn input(&self, action: Action) -> Reply<()> {
        let mut state = lock(&self.state);
        state.require_open()?;
        match state.chat.session.state {
            SessionState::Ready => state.inputs.push(action, Instant::now()).inspect(|()| self.has_orders.notify_one()),
            SessionState::Pending => Err(Refusal::not_now("The sandbox is still booting.")),
            _ => Err(Refusal::not_now("The agent is at work. Stop it to take over.")),
        }
    }

    pub fn stop_task(&self) {
        self.change(|state| state.stop.iter().for_each(CancellationToken::cancel));
    }

    pub fn answer(&self, id: u64, approved: bool) -> Reply<()> {
        self.change(|state| {
            let asked = state.chat.session.approval.take_if(|approval| approval.id == id);
            let answered = asked.and_then(|_| state.answer.take()?.send(approved).ok());
            answered.ok_or_else(|| Refusal::not_now("That safety check no longer waits for an answer."))
        })
    }

    /// Input that has been accepted is still performed, if the run is to count as finished.
    pub fn end(&self, end: RunEnd) {
        self.change(|state| {
            state.stop.iter().for_each(CancellationToken::cancel);
            if end != RunEnd::Finished || !state.has_booted {
                self.interrupts.run().cancel();
            }
            state.end.get_or_insert(end);
        });
    }

    /// Returns once the run is sealed.
    pub async fn close(&self) {
        self.end(RunEnd::Finished);
        if tokio::time::timeout(CLOSING_PATIENCE, self.archived.cancelled()).await.is_err() {
            self.interrupts.run().cancel();
            self.archived.cancelled().await;
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let before = state.chat.session.state;
        let result = change(&mut state);
        state.chat.session.state = state.session_state();
        state.turns += u64::from(state.chat.session.state != before);
        drop(state);
        self.has_orders.notify_one();
        self.visitors_changes.send_replace(());
        result
    }
}

/// What its worker asks and tells.
impl Sandbox {
    pub fn next_order(&self) -> Order {
        let mut state = lock(&self.state);
        match (state.inputs.pop(Instant::now()), state.stop.clone(), state.end.clone()) {
            _ if self.interrupts.run().is_cancelled() => Order::End(RunEnd::Interrupted),
            (Ok(action), ..) => Order::Act(action),
            (Err(None), Some(stop), _) if let Some(task) = state.task.take() => Order::Task(task, stop),
            (Err(None), _, Some(end)) => Order::End(end),
            (Err(until), ..) => Order::Wait(until),
        }
    }

    pub async fn orders_changed(&self) {
        self.has_orders.notified().await;
    }

    /// Hears each event of the run, not yet scrubbed.
    pub fn hear(&self, entry: &Entry) {
        if lock(&self.state).chat.take_live(entry) {
            self.visitors_changes.send_replace(());
        }
        self.screen.send_if_modified(|screen| screen.follow(&entry.event));
    }

    pub fn show(&self, frame: Frame) {
        self.screen.send_if_modified(|screen| screen.frame.replace(frame.clone()) != Some(frame));
    }

    pub fn has_booted(&self) {
        self.change(|state| state.has_booted = true);
    }

    pub fn task_ended(&self) {
        self.change(|state| (state.stop, state.answer, state.chat.session.approval) = (None, None, None));
    }

    pub fn ask(&self, code: &str, message: &str) -> oneshot::Receiver<bool> {
        let (answer, answered) = oneshot::channel();
        self.change(|state| {
            state.approvals += 1;
            state.answer = Some(answer);
            let message = state.chat.passwords.mask(message);
            state.chat.session.approval = Some(Approval { id: state.approvals, code: code.into(), message });
        });
        answered
    }

    /// `logged` is the chat as the log has it, which is without the secrets that the live one may hold.
    pub fn archive(&self, logged: Option<Chat>, error: Option<String>) {
        self.change(|state| {
            state.chat = logged.unwrap_or_else(|| std::mem::take(&mut state.chat));
            state.chat.session.error = error.or(state.chat.session.error.take());
            state.chat.archive();
            (state.inputs, state.task) = Default::default();
        });
        self.screen.send_replace(Screen::default());
        self.desktop.clear();
        self.archived.cancel();
    }
}

impl State {
    fn session_state(&self) -> SessionState {
        match &self.stop {
            _ if self.chat.session.archived => self.chat.session.state,
            _ if self.end.is_some() => SessionState::Stopping,
            _ if !self.has_booted => SessionState::Pending,
            Some(stop) if stop.is_cancelled() => SessionState::Stopping,
            Some(_) => SessionState::Running,
            None => SessionState::Ready,
        }
    }

    fn require_open(&self) -> Reply<()> {
        let is_closed = self.chat.session.archived || self.end.is_some();
        if is_closed { Err(Refusal::not_now("This sandbox is closed. Open a new one.")) } else { Ok(()) }
    }
}

impl Screen {
    /// Returns whether the event changed it.
    fn follow(&mut self, event: &Event) -> bool {
        match event {
            Event::Action { .. } => self.page.busy = true,
            Event::Outcome(outcome) => {
                self.page.busy = false;
                if let Some(seen) = &outcome.observation {
                    (self.page.url, self.page.title) = (seen.url.clone(), seen.title.clone());
                    self.frame = Some(seen.frame.clone());
                }
            }
            Event::Notice(Notice::DialogOpened { kind, message }) if *kind != DialogKind::Alert => {
                let question = if *kind == DialogKind::BeforeUnload { "Leave this page?" } else { message }.into();
                self.page.dialog = Some(PageDialog { question, takes_text: *kind == DialogKind::Prompt });
            }
            Event::Notice(Notice::DialogAnswered { .. }) => self.page.dialog = None,
            _ => return false,
        }
        true
    }
}
