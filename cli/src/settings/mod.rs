//! Where settings come from: flags, then the environment and `.env`, then `reenact.toml`. An empty value is unset.

mod environment;
mod file;
mod tables;
pub mod values;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use environment::Environment;
pub use file::FILE_NAME;
use file::SettingsFile;
use reenact_recorder::model::Prices;

use crate::text_file;

#[derive(Clone)]
pub struct Settings {
    environment: Environment,
    file: SettingsFile,
}

impl Settings {
    /// Reads the environment and the two files of the current folder.
    pub fn load() -> Result<Self> {
        let dotenv = text_file::read_if_present(Path::new(environment::FILE_NAME))?;
        let toml = text_file::read_if_present(Path::new(file::FILE_NAME))?;
        Ok(Self { environment: Environment::new(dotenv), file: SettingsFile::parse(&toml)? })
    }

    /// A variable of the environment or `.env`.
    pub fn variable(&self, name: &str) -> Result<Option<String>> {
        self.environment.get(name)
    }

    /// The setting that is `--some-key` as a flag, `REENACT_SOME_KEY` as a variable and `some_key` in the file.
    /// An error names the place that the value came from.
    pub fn get<T>(&self, key: &str, flag: Option<&str>, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        debug_assert!(file::KEYS.contains(&key), "{key} is not a setting");
        let variable = format!("REENACT_{}", key.to_uppercase());
        let (value, place) = if let Some(value) = flag.and_then(non_empty) {
            (value, format!("--{}", key.replace('_', "-")))
        } else if let Some(value) = self.variable(&variable)? {
            (value, variable)
        } else if let Some(value) = self.file.get(key).and_then(non_empty) {
            (value, format!("`{key}` in {}", file::FILE_NAME))
        } else {
            return Ok(None);
        };
        parse(&value).map(Some).with_context(|| format!("{place} is not valid"))
    }

    /// The built-in prices, with those of `reenact.toml` over them.
    pub fn prices(&self) -> &Prices {
        &self.file.prices
    }

    pub fn tables(&self) -> &tables::Tables {
        &self.file.tables
    }

    pub fn text(&self, key: &str, flag: Option<&str>) -> Result<Option<String>> {
        self.get(key, flag, |text| Ok(text.to_owned()))
    }

    pub fn path(&self, key: &str, flag: Option<&str>) -> Result<Option<PathBuf>> {
        self.get(key, flag, |text| Ok(values::path(text)))
    }

    /// A setting that is on or off. `flag` is absent when no flag was given.
    pub fn switch(&self, key: &str, flag: Option<bool>) -> Result<Option<bool>> {
        self.get(key, flag.map(|on| if on { "true" } else { "false" }), values::switch)
    }

    /// A setting with several values: a repeated flag, a variable with commas or an array in the file.
    pub fn list<T>(&self, key: &str, flags: &[String], parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        let items = |text: &str| text.split(',').filter_map(non_empty).map(|item| parse(&item)).collect();
        Ok(self.get(key, Some(&flags.join(",")), items)?.unwrap_or_default())
    }
}

/// Who is logged as having started a run.
pub fn operator() -> String {
    let name = ["USER", "LOGNAME"].into_iter().find_map(|name| non_empty(&std::env::var(name).ok()?));
    name.unwrap_or_else(|| format!("user {}", rustix::process::getuid().as_raw()))
}

fn non_empty(value: &str) -> Option<String> {
    Some(value.trim()).filter(|value| !value.is_empty()).map(str::to_owned)
}
