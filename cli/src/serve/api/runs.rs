//! Runs, their steps and their comparisons.

use std::collections::BTreeMap;

use reenact_replayer::audit;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Point, Rect, Size};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[ts(type = r#""recording" | "replay" | "check" | "fork""#)]
pub struct RunKind(pub &'static str);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[ts(type = r#""running" | "interrupted" | "finished" | "failed""#)]
pub struct RunStatus(pub &'static str);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[ts(type = r#""identical" | "equivalent" | "changed" | "failed" | "skipped""#)]
pub struct Verdict(pub reenact_replayer::Verdict);

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RunRow {
    pub id: String,
    pub name: String,
    pub kind: RunKind,
    pub status: RunStatus,
    pub parent: Option<String>,
    pub started_at: i64,
    pub steps: u32,
    pub model: Option<String>,
    /// Its name stands for this run.
    pub baseline: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RunList {
    pub runs: Vec<RunRow>,
    pub total: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Spending {
    pub model_calls: usize,
    pub latency_ms: i64,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

impl From<&audit::Spending> for Spending {
    fn from(spent: &audit::Spending) -> Self {
        let audit::Spending { model_calls, input_tokens, cached_tokens, output_tokens, cost_usd, .. } = *spent;
        Self { model_calls, latency_ms: spent.model_latency_ms, input_tokens, cached_tokens, output_tokens, cost_usd }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: String,
    pub warning: bool,
    pub step: u32,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RunDetail {
    pub run: RunRow,
    pub operator: String,
    pub duration_ms: i64,
    pub screen: Option<Size>,
    pub settings: BTreeMap<String, String>,
    pub meta: BTreeMap<String, String>,
    /// Why the run failed.
    pub error: Option<String>,
    pub spending: Spending,
    pub findings: Vec<Finding>,
    pub steps: Vec<StepRow>,
    /// What was said after the last step, such as the final answer.
    pub closing: Vec<Remark>,
    /// Its replays, checks and forks, newest first.
    pub children: Vec<RunRow>,
    pub can: Abilities,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Abilities {
    pub replay: bool,
    pub check: bool,
    pub fork: bool,
    /// Whether a fork can do without the live site.
    pub offline: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    Screenshot,
    Click,
    Move,
    Drag,
    Scroll,
    Type,
    Key,
    Wait,
    Navigate,
}

/// The action was chosen on the frame of the step before, so that is where `path` and `target` belong.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StepRow {
    pub index: u32,
    pub action: String,
    pub kind: ActionKind,
    /// One point for a click, a move or a scroll, and more for a drag.
    pub path: Vec<Point>,
    pub scroll: Option<Point>,
    pub target: Option<Rect>,
    /// The screen after the action, for /frames/ and /thumbnails/.
    pub frame: Option<String>,
    pub url: String,
    pub title: String,
    /// Since the run began.
    pub at_ms: i64,
    pub duration_ms: i64,
    /// Absent if no model was asked, or it has no price.
    pub cost_usd: Option<f64>,
    pub failure: Option<String>,
    /// The task that starts here.
    pub task: Option<String>,
    pub requests: usize,
    /// How many lines `StepDetail.errors` has.
    pub errors: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum RemarkKind {
    SystemPrompt,
    Task,
    Prompt,
    Reasoning,
    Message,
    ToolCall,
    TaskEnd,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Remark {
    pub kind: RemarkKind,
    pub text: String,
}

impl From<&audit::Remark> for Remark {
    fn from(remark: &audit::Remark) -> Self {
        let (kind, text) = match remark {
            audit::Remark::SystemPrompt(text) => (RemarkKind::SystemPrompt, text),
            audit::Remark::Prompt(text) => (RemarkKind::Prompt, text),
            audit::Remark::ToolCall(text) => (RemarkKind::ToolCall, text),
            audit::Remark::Task(text) => (RemarkKind::Task, text),
            audit::Remark::Reasoning(text) => (RemarkKind::Reasoning, text),
            audit::Remark::Message(text) => (RemarkKind::Message, text),
            audit::Remark::TaskEnd(text) => (RemarkKind::TaskEnd, text),
        };
        Self { kind, text: text.clone() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StepDetail {
    pub index: u32,
    pub url: String,
    pub title: String,
    pub remarks: Vec<Remark>,
    pub spending: Spending,
    pub requests: Vec<Exchange>,
    /// Uncaught errors, console errors, and requests that failed or were blocked.
    pub errors: Vec<String>,
    pub console: Vec<ConsoleLine>,
    /// Dialogs, downloads, tabs and the like.
    pub notices: Vec<String>,
    pub text: String,
    pub controls: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ConsoleLine {
    pub level: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Exchange {
    pub id: u32,
    pub method: String,
    pub url: String,
    pub kind: String,
    pub status: Option<u16>,
    pub failure: Option<String>,
    pub bytes: u64,
    /// `live`, `agent`, or how a replay matched it: `exact`, `normalised`, `scored` or `missing`.
    pub source: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ExchangeDetail {
    pub request_headers: Vec<(String, String)>,
    pub request_body: Option<Body>,
    pub response_headers: Vec<(String, String)>,
    pub response_body: Option<Body>,
}

/// `text` is absent for binary data, and is cut at 200,000 bytes.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Body {
    pub bytes: usize,
    pub text: Option<String>,
    pub truncated: bool,
}

/// Images in the request are replaced by a short note.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ModelCall {
    pub url: String,
    pub attempt: u32,
    pub request: String,
    pub status: Option<u16>,
    pub response: Option<String>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ModelCallList {
    pub calls: Vec<ModelCall>,
}

/// A recording is the left side of a comparison with its own replay or check, whichever was named first.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub left: RunRow,
    pub right: RunRow,
    pub verdict: Verdict,
    /// What was excused throughout, and likely causes.
    pub notes: Vec<String>,
    pub steps: Vec<StepComparison>,
    /// For runs that each decided for themselves: their steps, paired by what they did.
    pub pairs: Vec<Pair>,
    /// For such runs: a heading row, then rows such as cost.
    pub totals: Vec<Vec<String>>,
    /// The first step at which they decided differently.
    pub parted_at: Option<u32>,
    /// The right run is a check that can become the baseline.
    pub acceptable: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Pair {
    pub left: Option<u32>,
    pub right: Option<u32>,
    pub action: String,
    pub page_differs: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StepComparison {
    pub index: u32,
    pub action: String,
    pub verdict: Verdict,
    /// For /frames/ of the left run.
    pub left_frame: Option<String>,
    pub right_frame: Option<String>,
    pub differences: Vec<Difference>,
    /// Where pixels differ.
    pub regions: Vec<Rect>,
    pub notes: Vec<String>,
}

/// A line of `details` that starts with "- " is only in the left run, and one with "+ " only in the right.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    pub summary: String,
    pub details: Vec<String>,
}

#[derive(Deserialize, TS)]
pub struct NewName {
    pub name: String,
}
