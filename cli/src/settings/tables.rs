//! The parts of `reenact.toml` that no flag can spell.

use std::collections::BTreeMap;

use reenact_replayer::IgnoreRule;
use serde::Deserialize;

pub const KEYS: [&str; 6] = ["flows", "ignore", "origins", "setup", "teardown", "vars"];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Tables {
    /// Shell commands that run before and after a suite of checks.
    pub setup: Option<String>,
    pub teardown: Option<String>,
    pub flows: BTreeMap<String, FlowTable>,
    pub ignore: Vec<IgnoreRule>,
    pub origins: BTreeMap<String, OriginTable>,
    pub vars: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FlowTable {
    pub setup: Option<String>,
    pub teardown: Option<String>,
    /// For a secret of this flow, the variable to read in its place.
    pub secrets: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OriginTable {
    pub to: Option<String>,
    pub headers: BTreeMap<String, String>,
}
