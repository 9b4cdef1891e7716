//! Options that several commands share.

mod browser;
mod desktop;
mod model;
mod network;
mod page;
mod session;
mod site;
mod variables;

use std::collections::BTreeMap;

use anyhow::Result;
pub use browser::{BrowserArgs, ExecutableArgs, UploadArgs, has_display};
pub use desktop::{DesktopArgs, DesktopGrantArgs, REPLAY_IT, ShareArgs, patience};
pub use model::ModelArgs;
pub use network::NetworkArgs;
pub use page::{PageArgs, read_storage_state};
use reenact_replayer::Signals;
pub use session::SessionArgs;
pub use site::{RemoteArgs, SiteArgs};
pub use variables::{Grant, VariableArgs};

use crate::{
    logs::LogArgs,
    settings::{Settings, values},
};

#[derive(Default, clap::Args)]
pub struct MetaArgs {
    /// Log a fact about each run, such as a commit or a ticket (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = values::key_value)]
    meta: Vec<(String, String)>,
}

impl MetaArgs {
    pub fn resolve(&self) -> BTreeMap<String, String> {
        self.meta.iter().cloned().collect()
    }
}

// What is kept of a recording, and where.
#[derive(clap::Args)]
pub struct KeepingArgs {
    #[command(flatten)]
    pub meta: MetaArgs,
    /// Also write each run's HTTP traffic to cua-session-<timestamp>.har, with secrets replaced
    #[arg(long)]
    pub save_har: bool,
    #[command(flatten)]
    pub log: LogArgs,
}

#[derive(Default, clap::Args)]
pub struct CompareArgs {
    /// What to compare, between commas: pixels, text, url, requests, errors, dialogs, downloads [default: all]
    #[arg(long, value_name = "SIGNALS")]
    compare: Option<String>,
}

impl CompareArgs {
    pub fn resolve(&self, settings: &Settings) -> Result<Signals> {
        Ok(settings.get("compare", self.compare.as_deref(), |list| Ok(list.parse()?))?.unwrap_or_default())
    }
}
