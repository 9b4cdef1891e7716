use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use reenact_recorder::browser::BrowserOptions;
use reenact_replayer::fork::Fork;

use super::{ExecutableArgs, ModelArgs, UploadArgs, has_display};
use crate::{
    logs::LogArgs,
    recording::Tasks,
    settings::{Settings, values},
    terminal::prompt::Prompt,
};

// Who decides, on what and in which browser: the same for `record` and `fork`.
#[derive(clap::Args)]
pub struct SessionArgs {
    /// A file of tasks, one a line. Without `exit` in it, the prompt follows
    #[arg(short, long, value_name = "FILE")]
    instructions: Option<String>,
    /// Type commands such as `click "Sign in"` in place of tasks. Needs no model and no key
    #[arg(long, conflicts_with_all = ["provider", "model", "system_prompt"])]
    pub manual: bool,
    /// Log a fact about the run, such as a commit or a ticket (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = values::key_value)]
    pub meta: Vec<(String, String)>,
    /// Also write the HTTP traffic to cua-session-<timestamp>.har, with secrets replaced
    #[arg(long)]
    pub save_har: bool,
    #[command(flatten)]
    pub log: LogArgs,

    #[command(flatten, next_help_heading = "Model")]
    pub model: ModelArgs,

    /// Show no window [default: without a terminal or a display]
    #[arg(long, overrides_with = "headed", help_heading = "Browser")]
    headless: bool,
    /// Show the window
    #[arg(long, help_heading = "Browser")]
    headed: bool,
    #[command(flatten, next_help_heading = "Browser")]
    browser: ExecutableArgs,
    #[command(flatten)]
    uploads: UploadArgs,
}

impl SessionArgs {
    pub fn instructions(&self) -> Option<PathBuf> {
        self.instructions.as_deref().filter(|path| !path.is_empty()).map(values::path)
    }

    pub fn tasks(&self, prompt: &Arc<Prompt>, fork: Option<&Fork>) -> Result<Tasks> {
        Tasks::new(self.instructions().as_deref(), prompt.clone(), self.manual, fork.cloned())
    }

    pub fn browser(&self, settings: &Settings, prompt: &Prompt) -> Result<BrowserOptions> {
        let headless = settings.switch("headless", (self.headless || self.headed).then_some(self.headless))?;
        let headed = headless.map_or_else(|| prompt.is_terminal() && has_display(), |headless| !headless);
        Ok(BrowserOptions { uploads: self.uploads.resolve()?, ..self.browser.resolve(settings, headed)? })
    }
}
