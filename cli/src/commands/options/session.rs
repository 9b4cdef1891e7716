use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use reenact_recorder::browser::BrowserOptions;
use reenact_replayer::fork::Fork;

use super::{BrowserArgs, KeepingArgs, ModelArgs, has_display};
use crate::{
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
    #[command(flatten)]
    pub keeping: KeepingArgs,

    #[command(flatten, next_help_heading = "Model")]
    pub model: ModelArgs,

    #[command(flatten, next_help_heading = "Browser")]
    browser: BrowserArgs,
}

impl SessionArgs {
    pub fn instructions(&self) -> Option<PathBuf> {
        self.instructions.as_deref().filter(|path| !path.is_empty()).map(values::path)
    }

    pub fn tasks(&self, prompt: &Arc<Prompt>, fork: Option<&Fork>) -> Result<Tasks> {
        Tasks::new(self.instructions().as_deref(), prompt.clone(), self.manual, fork.cloned())
    }

    pub fn browser(&self, settings: &Settings, prompt: &Prompt) -> Result<BrowserOptions> {
        self.browser.resolve(settings, prompt.is_terminal() && has_display())
    }
}
