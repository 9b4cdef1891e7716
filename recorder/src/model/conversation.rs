//! What the decider needs of a provider, in no provider's terms.

use std::{collections::VecDeque, time::Duration};

use reenact_store::{
    Frame,
    event::{Action, Rect, Usage},
};
use serde_json::Value;

use super::{body::Body, command::Command, screen::Screen};
use crate::Result;

/// A history with one provider, and its wire format.
pub trait Conversation: Send {
    fn endpoint(&self) -> Endpoint;

    /// Adds our turn. Several may follow one another, when a request was stopped or failed.
    fn tell(&mut self, turn: &OurTurn) -> Result<()>;

    fn request(&self) -> Body;

    fn usage(&self, response: &Value) -> Usage;

    /// Adds the model's turn, unless it is a fault. `raw` is the text of `response`.
    fn accept(&mut self, response: &Value, raw: &str) -> std::result::Result<Reply, Fault>;

    /// What an HTTP error's `error` object says beyond its status.
    fn diagnose(&mut self, error: &Value) -> Option<Remedy>;

    /// An error is told to the model.
    fn translate(&self, command: &mut Command, screen: &Screen) -> std::result::Result<Plan, String>;

    /// Whether the history is too close to the provider's limits to be sent.
    fn is_full(&self) -> bool;

    /// Whether the last turn had no way to show the model a screen that it has not seen.
    fn is_blind(&self) -> bool {
        false
    }

    fn clear(&mut self);
}

pub struct Endpoint {
    pub default_base_url: &'static str,
    /// Follows the base URL's own path.
    pub path: Vec<String>,
    /// `authorization` takes the key as a bearer token.
    pub key_header: &'static str,
    pub headers: Vec<(&'static str, &'static str)>,
}

pub struct OurTurn<'a> {
    /// One for each call of the last reply.
    pub answers: &'a [Answer],
    /// What the user wants, when a task or a conversation starts.
    pub instructions: &'a [String],
    /// What happened that a screenshot does not show.
    pub report: Option<&'a str>,
    pub frame: &'a Frame,
}

impl OurTurn<'_> {
    /// The answer that carries the report, for providers whose answers can hold text. The report quotes the page, so it
    /// should not speak with the user's voice.
    pub fn reporting_answer(&self) -> Option<usize> {
        self.answers.iter().rposition(|answer| answer.outcome != CallOutcome::Skipped)
    }
}

#[derive(Default)]
pub struct Reply {
    pub remarks: Vec<Remark>,
    pub calls: Vec<Call>,
    /// The model made no call, but has not given its final answer either.
    pub paused: bool,
}

pub enum Remark {
    Reasoning(String),
    Message(String),
}

#[derive(Default)]
pub struct Call {
    /// The call as the provider sent it, for its answer to refer to.
    pub wire: Value,
    pub commands: VecDeque<Command>,
    pub checks: Vec<Check>,
}

/// The provider's objection to a call.
pub struct Check {
    pub code: String,
    pub message: String,
    /// No answer can allow the call.
    pub forbids: bool,
    pub approved: bool,
}

/// What a command comes to.
pub struct Plan {
    pub actions: Vec<Action>,
    pub view: View,
}

impl From<Vec<Action>> for Plan {
    fn from(actions: Vec<Action>) -> Self {
        Self { actions, view: View::Nothing }
    }
}

/// What a call asked to be shown.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum View {
    #[default]
    Nothing,
    Screen,
    Zoom(Rect),
    Text(String),
}

pub struct Answer {
    pub call: Call,
    pub outcome: CallOutcome,
    pub view: View,
    /// The screen and the address after the call.
    pub frame: Frame,
    pub url: String,
}

#[derive(PartialEq)]
pub enum CallOutcome {
    Done,
    Failed(String),
    /// An earlier call of the same reply failed.
    Skipped,
}

impl CallOutcome {
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Done => None,
            Self::Failed(reason) => Some(reason),
            // Anthropic's protocol fixes this wording, and it serves the others as well.
            Self::Skipped => Some("Not executed: an earlier computer action in this turn failed."),
        }
    }
}

/// Why an attempt gave no reply.
pub struct Fault {
    pub message: String,
    pub remedy: Remedy,
}

impl Fault {
    pub fn new(remedy: Remedy, message: impl Into<String>) -> Self {
        Self { message: message.into(), remedy }
    }

    pub fn passing(message: impl Into<String>) -> Self {
        Self::new(Remedy::Retry(None), message)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Remedy {
    /// Send the same request again, after the server's delay if it names one.
    Retry(Option<Duration>),
    /// The history is lost or too long: go on with the task in a new conversation.
    Restart,
    /// End the task.
    GiveUp,
    /// End the task. The provider objects to something in the history, so the next task starts a new one.
    DropHistory,
    /// As `DropHistory`, and never mention the task again, since it may be what was refused.
    DropTask,
}
