//! Options that several commands share.

mod desktop;
mod model;
mod network;
mod page;
mod session;
mod site;
mod variables;

use std::{env, fs::File, path::PathBuf};

use anyhow::{Context, Result, ensure};
pub use desktop::{DesktopArgs, DesktopGrantArgs, REPLAY_IT, ShareArgs, patience};
pub use model::ModelArgs;
pub use network::NetworkArgs;
pub use page::{PageArgs, read_storage_state};
use reenact_recorder::browser::BrowserOptions;
use reenact_replayer::Signals;
pub use session::SessionArgs;
pub use site::{RemoteArgs, SiteArgs};
pub use variables::{Grant, VariableArgs};

use crate::settings::{Settings, values};

#[derive(Default, clap::Args)]
pub struct ExecutableArgs {
    /// The Chromium, Chrome or Edge to run [default: the first one found]
    #[arg(long, value_name = "PATH")]
    browser: Option<String>,
}

impl ExecutableArgs {
    pub fn resolve(&self, settings: &Settings, headed: bool) -> Result<BrowserOptions> {
        ensure!(!headed || has_display(), "a window needs a display, and neither DISPLAY nor WAYLAND_DISPLAY is set");
        let executable = settings.path("browser", self.browser.as_deref())?;
        Ok(BrowserOptions { executable, headed, ..BrowserOptions::default() })
    }
}

#[derive(Default, clap::Args)]
pub struct UploadArgs {
    /// A file to hand to the page's file choosers, which get no other (repeatable)
    #[arg(long, value_name = "FILE")]
    upload: Vec<String>,
}

impl UploadArgs {
    pub fn resolve(&self) -> Result<Vec<PathBuf>> {
        let readable = |given: &String| {
            let path = std::path::absolute(values::path(given))?;
            ensure!(!path.is_dir(), "it is a folder");
            File::open(&path)?;
            Ok(path)
        };
        self.upload.iter().map(|given| readable(given).with_context(|| format!("cannot upload {given}"))).collect()
    }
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

pub fn has_display() -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(target_os = "macos") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}
