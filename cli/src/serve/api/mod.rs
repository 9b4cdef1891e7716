//! What goes over the wire. The front end's `api/types.ts` is generated from these types.

mod jobs;
mod live;
mod runs;
#[cfg(test)]
mod typescript;

pub use jobs::*;
pub use live::*;
use reenact_store::event;
pub use runs::*;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Info {
    pub version: String,
    /// Whether the visitor came through the link with the token.
    pub operator: bool,
    /// What this visitor's new tab can be.
    pub kinds: Vec<SandboxKind>,
    /// Those that have a key, the default first. With none, sandboxes are driven by hand.
    pub agents: Vec<AgentChoice>,
    /// Why there is no agent, and how to get one.
    pub no_agent_reason: Option<String>,
    /// Where a new browser starts unless told otherwise.
    pub start_url: String,
    pub limits: Limits,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct AgentChoice {
    pub provider: String,
    pub model: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub sandboxes_per_visitor: u32,
    pub sandboxes: u32,
    pub message_chars: usize,
    pub text_chars: usize,
    pub idle_seconds: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, TS)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl From<event::Point> for Point {
    fn from(event::Point { x, y }: event::Point) -> Self {
        Self { x, y }
    }
}

impl From<event::Rect> for Rect {
    fn from(event::Rect { x, y, width, height }: event::Rect) -> Self {
        Self { x, y, width, height }
    }
}

impl From<&reenact_store::Frame> for Size {
    fn from(frame: &reenact_store::Frame) -> Self {
        Self { width: frame.width, height: frame.height }
    }
}

impl From<event::Viewport> for Size {
    fn from(event::Viewport { width, height }: event::Viewport) -> Self {
        Self { width, height }
    }
}
