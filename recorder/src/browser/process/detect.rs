//! Finds a browser on this machine.

use std::path::{Path, PathBuf};

use chromiumoxide::detection::{DetectionOptions, default_executable};
use reenact_store::event::BrowserKind;

use crate::{Error, Result, browser::BrowserOptions};

const HEADLESS_SHELLS: [&str; 3] = ["chromium-headless-shell", "chrome-headless-shell", "headless_shell"];

pub struct Executable {
    pub path: PathBuf,
    pub kind: BrowserKind,
}

pub fn find(options: &BrowserOptions) -> Result<Executable> {
    let shell = || HEADLESS_SHELLS.iter().find_map(|name| which::which(name).ok());
    let full = || default_executable(DetectionOptions::default()).ok();
    let path = match &options.executable {
        Some(path) => Some(which::which(path).map_err(|_| {
            Error::Setup(format!("the browser {} is not a program that can be run; check the setting", path.display()))
        })?),
        None if options.headed => full(),
        None if options.kind == Some(BrowserKind::Full) => full().or_else(shell),
        None => shell().or_else(full),
    };
    let path = path.ok_or_else(|| {
        Error::Setup(
            "no Chromium, Chrome or Edge was found; install one (on Debian: apt install chromium \
             chromium-headless-shell), or name it with --browser"
                .into(),
        )
    })?;
    let kind = kind_of(&path);
    if options.headed && kind == BrowserKind::HeadlessShell {
        return Err(Error::Setup(format!(
            "{} cannot show a window; name a full browser, or run headless",
            path.display()
        )));
    }
    Ok(Executable { path, kind })
}

fn kind_of(path: &Path) -> BrowserKind {
    let name = path.file_name().unwrap_or_default().to_string_lossy().replace('_', "-");
    if name.contains("headless-shell") { BrowserKind::HeadlessShell } else { BrowserKind::Full }
}
