//! Work on a run that takes a while.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Verdict;
use crate::commands::export::Format;

#[derive(Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum NewJob {
    Replay,
    Check {
        #[ts(optional)]
        base_url: Option<String>,
        #[ts(optional)]
        secrets: Option<BTreeMap<String, String>>,
        /// Approves `CheckPlan.confirmations`.
        #[ts(optional)]
        confirm: Option<bool>,
    },
    Accept,
    Export {
        format: Format,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    Replay,
    Check,
    Accept,
    Export,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Done,
    Failed,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: String,
    pub kind: JobKind,
    pub run_id: String,
    pub state: JobState,
    /// Steps done, of `total`.
    pub done: u32,
    pub total: u32,
    pub error: Option<String>,
    /// Of a replay or a check.
    pub verdict: Option<Verdict>,
    /// The replay or check, to compare with `runId`; or the new baseline.
    pub result_id: Option<String>,
    pub download_url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct JobReply {
    pub job: Job,
}

/// What a check or a live fork of a run will do, to show before it starts.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CheckPlan {
    pub origins: Vec<String>,
    /// The names to give values for.
    pub secrets: Vec<String>,
    /// The safety checks that were approved in the recording.
    pub confirmations: Vec<String>,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct NewFork {
    pub step: u32,
    #[ts(optional)]
    pub live: Option<bool>,
    #[ts(optional)]
    pub provider: Option<String>,
    #[ts(optional)]
    pub secrets: Option<BTreeMap<String, String>>,
}
