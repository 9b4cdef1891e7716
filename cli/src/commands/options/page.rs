use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reenact_recorder::browser::fresh_setup;
use reenact_store::event::BrowserSetup;
use serde_json::Value;

use crate::{
    settings::{Settings, values},
    text_file,
};

/// A browser keeps about 5 MB of local storage for an origin.
const MAX_STORAGE_STATE_BYTES: u64 = 32 << 20;

#[derive(Default, clap::Args)]
pub struct PageArgs {
    /// The page's size in pixels [default: 1280x800]
    #[arg(long, value_name = "WIDTHxHEIGHT")]
    viewport: Option<String>,
    /// The page's language and formats [default: en-US]
    #[arg(long)]
    locale: Option<String>,
    /// The page's time zone, such as Europe/Berlin [default: the system's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Start with the cookies and local storage in this file, in Playwright's format
    #[arg(long, value_name = "FILE")]
    pub storage_state: Option<String>,
    /// Write the cookies and local storage to this file when the run ends
    #[arg(long, value_name = "FILE")]
    save_storage_state: Option<String>,
}

impl PageArgs {
    pub fn setup(&self, settings: &Settings) -> Result<BrowserSetup> {
        let viewport = settings.get("viewport", self.viewport.as_deref(), values::viewport)?;
        let locale = settings.get("locale", self.locale.as_deref(), values::locale)?;
        let timezone = settings.get("timezone", self.timezone.as_deref(), values::timezone)?;
        let storage_state = settings.path("storage_state", self.storage_state.as_deref())?;
        Ok(BrowserSetup {
            storage_state: storage_state.as_deref().map(read_storage_state).transpose()?,
            ..fresh_setup(
                viewport.unwrap_or_default(),
                locale.unwrap_or_else(|| values::DEFAULT_LOCALE.into()),
                timezone.unwrap_or_else(values::system_timezone),
            )
        })
    }

    /// Checked now, because the session is gone by the time that writing it fails.
    pub fn save_storage_state(&self) -> Result<Option<PathBuf>> {
        let Some(given) = self.save_storage_state.as_deref().filter(|path| !path.is_empty()) else { return Ok(None) };
        let path = std::path::absolute(values::path(given))?;
        ensure!(!path.is_dir(), "--save-storage-state needs a file, and {given} is a folder");
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)
            .and_then(|()| tempfile::tempfile_in(folder))
            .with_context(|| format!("--save-storage-state cannot write in {}", folder.display()))?;
        Ok(Some(path))
    }
}

pub fn read_storage_state(path: &Path) -> Result<String> {
    let text = text_file::read_up_to(MAX_STORAGE_STATE_BYTES, path)?;
    let state: Value = serde_json::from_str(&text).with_context(|| format!("{} is not JSON", path.display()))?;
    let lists: Vec<_> = ["cookies", "origins"].into_iter().filter_map(|key| state.get(key)).collect();
    ensure!(
        !lists.is_empty() && lists.into_iter().all(Value::is_array),
        "{} is not a storage state, which has the lists \"cookies\" and \"origins\". Write one with --save-storage-state",
        path.display()
    );
    Ok(state.to_string())
}
