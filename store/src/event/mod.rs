//! Everything a run can hold. These types are the stored format: bincode writes variants and fields by position.

mod action;
mod check;
mod command;
mod desktop;
mod model;
mod observation;
mod reference;
mod run;
mod world;

pub use action::*;
pub use check::*;
pub use command::*;
pub use desktop::*;
pub use model::*;
pub use observation::*;
pub use reference::*;
pub use run::*;
use serde::{Deserialize, Serialize};
pub use world::*;

/// An event with its place in the run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub unix_ms: i64,
    pub event: Event,
}

/// A step is an `Action` and the `Outcome` after it. Events between an outcome and the next action belong to that
/// next step: they are what the decider did, and what happened while it thought.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    RunStarted(RunStart),
    BrowserStarted {
        setup: BrowserSetup,
        renderer: Renderer,
    },
    TaskStarted {
        instruction: String,
    },
    TaskEnded(TaskEnd),
    SystemPrompt(String),
    ModelRequest(ModelRequest),
    ModelResponse(ModelResponse),
    Reasoning(String),
    Message(String),
    SafetyCheck(SafetyCheck),
    /// Durable before the action is performed. Step 0 is the `Goto` that opens the page.
    Action {
        step: u32,
        action: Action,
        target: Option<Target>,
    },
    Outcome(Outcome),
    Request(Request),
    Input(Input),
    /// Bytes that `crypto` gave a realm, in the order drawn.
    Entropy {
        realm: String,
        bytes: bytes::Bytes,
    },
    Notice(Notice),
    Scrubbed(Scrubbed),
    RunEnded(RunEnd),
    /// Why something that a model asked for was not understood or not run. The model was told the same.
    CallError(String),
    Placeholder(Placeholder),
    Checking(Checking),
    /// What an outside agent told its model, less the lines that it had sent the time before.
    Prompt(String),
    /// What a model asked an outside agent to do. `arguments` is JSON.
    ToolCall {
        name: String,
        arguments: String,
    },
    DesktopStarted(DesktopSetup),
    /// A desktop just before the next action, if it no longer looked as at the last outcome.
    ScreenChanged(crate::Frame),
}
