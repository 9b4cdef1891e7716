//! What a new run is called.

use anyhow::{Result, ensure};

const ID_CHARS_IN_NAME: usize = 8;
const MAX_NAME_CHARS: usize = 100;

pub enum Name {
    Given {
        name: String,
        replace: bool,
    },
    /// This site's name and the start of the run's id.
    After(String),
}

impl Name {
    pub fn for_run(&self, id: &str) -> String {
        match self {
            Self::Given { name, .. } => name.clone(),
            Self::After(site) => format!("{site}-{}", &id[..ID_CHARS_IN_NAME]),
        }
    }
}

pub fn given_name(name: Option<&str>) -> Result<Option<String>> {
    let Some(name) = name.map(str::trim).filter(|name| !name.is_empty()) else { return Ok(None) };
    ensure!(name != "last", "`last` means the newest run, so choose another name");
    ensure!(
        name.chars().count() <= MAX_NAME_CHARS && !name.contains(char::is_control) && !name.starts_with('-'),
        "a name has at most {MAX_NAME_CHARS} characters on one line, and does not start with a dash"
    );
    Ok(Some(name.to_owned()))
}
