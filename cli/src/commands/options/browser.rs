use std::{env, fs::File, path::PathBuf};

use anyhow::{Context, Result, ensure};
use reenact_recorder::browser::BrowserOptions;

use crate::settings::{Settings, values};

// The browser of a recording.
#[derive(clap::Args)]
pub struct BrowserArgs {
    /// Show no window [default: without a terminal or a display]
    #[arg(long, overrides_with = "headed")]
    headless: bool,
    /// Show the window
    #[arg(long)]
    headed: bool,
    #[command(flatten)]
    executable: ExecutableArgs,
    #[command(flatten)]
    uploads: UploadArgs,
}

impl BrowserArgs {
    pub fn resolve(&self, settings: &Settings, is_headed_by_default: bool) -> Result<BrowserOptions> {
        let headless = settings.switch("headless", (self.headless || self.headed).then_some(self.headless))?;
        let headed = headless.map_or(is_headed_by_default, |headless| !headless);
        Ok(BrowserOptions { uploads: self.uploads.resolve()?, ..self.executable.resolve(settings, headed)? })
    }
}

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

pub fn has_display() -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(target_os = "macos") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}
