//! How a run starts and ends.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunStart {
    /// Random, in lower-case hex.
    pub id: String,
    pub name: String,
    pub kind: RunKind,
    /// The id of the run that this one replays, checks or forks.
    pub parent: Option<String>,
    pub operator: String,
    pub reenact_version: String,
    pub settings: BTreeMap<String, String>,
    pub meta: BTreeMap<String, String>,
}

impl RunStart {
    /// A recording with a new id.
    pub fn recording(name: impl Into<String>, operator: impl Into<String>) -> Self {
        Self {
            id: crate::new_run_id(),
            name: name.into(),
            kind: RunKind::Recording,
            parent: None,
            operator: operator.into(),
            reenact_version: env!("CARGO_PKG_VERSION").into(),
            settings: BTreeMap::new(),
            meta: BTreeMap::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunKind {
    Recording,
    Replay,
    Check,
    Fork,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum RunEnd {
    Finished,
    /// The operator stopped it. A run that was killed has no end at all.
    Interrupted,
    Failed(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum TaskEnd {
    Done,
    StepLimit,
    Declined,
    Stopped,
    Error(String),
}

/// What a replay must set up alike for a page to behave alike.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BrowserSetup {
    pub viewport: Viewport,
    pub locale: String,
    pub timezone: String,
    /// Each realm derives its `Math.random` from this.
    pub seed: u64,
    /// The page's date at page time zero.
    pub start_unix_ms: i64,
    /// Cookies and local storage to start with, as Playwright's storage state JSON.
    pub storage_state: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
}

impl Default for Viewport {
    fn default() -> Self {
        Self { width: 1280, height: 800 }
    }
}

/// What drew the frames.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Renderer {
    pub kind: BrowserKind,
    pub build: String,
    pub platform: String,
    pub user_agent: String,
    /// Differs when sample text in common font families is drawn differently.
    pub font_fingerprint: String,
}

impl Renderer {
    /// Whether equal pages give equal pixels on both.
    pub fn draws_like(&self, other: &Self) -> bool {
        (self.kind, &self.build, &self.platform, &self.font_fingerprint)
            == (other.kind, &other.build, &other.platform, &other.font_fingerprint)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum BrowserKind {
    HeadlessShell,
    Full,
}

/// A secret was replaced throughout the run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scrubbed {
    pub kind: SecretKind,
    /// The field, cookie or header that carried it.
    pub carrier: String,
    pub stand_in: String,
    /// Whether earlier events had to be rewritten.
    pub rewrote_run: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SecretKind {
    ApiKey,
    Password,
    Cookie,
    Credential,
}
