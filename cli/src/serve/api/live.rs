//! Sandboxes, their chats and their screens.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{AgentChoice, Job, Point, Size};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum SandboxKind {
    #[default]
    Browser,
    LocalDesktop,
    TensorlakeDesktop,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    #[default]
    Pending,
    Ready,
    Running,
    Stopping,
    Terminated,
    Error,
}

/// A tab. Its id is that of its run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    /// The run's name, which `reenact replay` and `check` take.
    pub name: String,
    /// The start of the first task, or else the name.
    pub title: String,
    pub kind: SandboxKind,
    pub state: SessionState,
    /// Its sandbox is gone, and it can be deleted. True in the states `terminated` and `error`.
    pub archived: bool,
    pub error: Option<String>,
    /// Absent if it can only be driven by hand.
    pub agent: Option<AgentChoice>,
    pub created_at: i64,
    /// Of the page, as of the last step.
    pub url: String,
    pub screen: Size,
    pub steps: u32,
    /// Changes with every step.
    pub screenshot_url: Option<String>,
    /// A safety check that waits for an answer.
    pub approval: Option<Approval>,
    /// The run that it was forked from.
    pub parent: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: u64,
    pub code: String,
    pub message: String,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct NewSession {
    pub kind: Option<SandboxKind>,
    pub url: Option<String>,
    /// One of `Info.agents`.
    pub provider: Option<String>,
    /// Operator only. Closing the tab makes the run the baseline of this name.
    pub name: Option<String>,
    /// Operator only: take the name from the baseline that has it.
    pub replace: Option<bool>,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct NewMessage {
    pub content: String,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub id: u64,
    pub approved: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum MessageKind {
    Text,
    Reasoning,
    Action,
    Status,
    Error,
}

/// An action by hand has the role `user`, and an agent's has `assistant`.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// The event's place in the run, so it is unique and ordered within a session.
    pub id: u64,
    pub session_id: String,
    pub role: Role,
    pub kind: MessageKind,
    pub content: String,
    /// The step that an action or its failure belongs to.
    pub step: Option<u32>,
    /// It goes on with the typing or scrolling of the message before it, and tells of both.
    pub continues: bool,
    pub created_at: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SessionList {
    pub sessions: Vec<Session>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SessionReply {
    pub session: Session,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct MessageList {
    pub messages: Vec<Message>,
}

/// Each is sent as a named event, whose name is its `type`.
#[derive(Serialize, TS)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum ServerEvent {
    #[serde(rename = "hello")]
    Hello { sessions: Vec<Session>, jobs: Vec<Job> },
    #[serde(rename = "session.upsert")]
    Session { session: Box<Session> },
    #[serde(rename = "session.terminated")]
    Terminated { session_id: String },
    #[serde(rename = "session.deleted")]
    Deleted { session_id: String },
    #[serde(rename = "run.state")]
    State { session_id: String, state: SessionState },
    #[serde(rename = "screenshot.updated")]
    Screenshot { session_id: String, url: String },
    #[serde(rename = "message.created")]
    Message { message: Message },
    #[serde(rename = "job.upsert")]
    Job { job: Job },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum MouseButton {
    Left,
    Middle,
    Right,
}

/// Points are whole pixels of the frame. Keys and modifiers are `KeyboardEvent.key` values.
#[derive(Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PersonInput {
    PointerMove {
        x: i32,
        y: i32,
    },
    Click {
        x: i32,
        y: i32,
        #[ts(optional)]
        button: Option<MouseButton>,
        #[ts(optional)]
        count: Option<u32>,
        #[ts(optional)]
        modifiers: Option<Vec<String>>,
    },
    Drag {
        path: Vec<Point>,
        #[ts(optional)]
        modifiers: Option<Vec<String>>,
    },
    Scroll {
        x: i32,
        y: i32,
        dx: f64,
        dy: f64,
    },
    Text {
        text: String,
    },
    KeyPress {
        keys: Vec<String>,
    },
    Goto {
        url: String,
    },
    Back,
    Forward,
    Reload,
}

/// The text messages of the screen socket. Its binary messages are PNG frames.
#[derive(Serialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ScreenNotice {
    Page(Page),
    Refused { message: String },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, TS)]
pub struct Page {
    pub url: String,
    pub title: String,
    /// An action is being performed.
    pub busy: bool,
    pub dialog: Option<PageDialog>,
}

/// It is not in the frame, and holds the page until Enter or Escape.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PageDialog {
    pub question: String,
    /// Whether text that is typed before Enter is the answer.
    pub takes_text: bool,
}
