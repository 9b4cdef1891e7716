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

/// The browser that runs the page.
pub fn find(options: &BrowserOptions) -> Result<Executable> {
    if options.inspectable {
        return find_with_window(options);
    }
    let found = || if options.kind == Some(BrowserKind::Full) { full().or_else(shell) } else { shell().or_else(full) };
    named(options)?.or_else(found).map(Executable::at).ok_or_else(|| missing("no Chromium, Chrome or Edge was found"))
}

pub fn find_with_window(options: &BrowserOptions) -> Result<Executable> {
    let path = named(options)?.filter(|path| kind_of(path) == BrowserKind::Full).or_else(full);
    path.map(Executable::at).ok_or_else(|| missing("no Chromium, Chrome or Edge that can show a window was found"))
}

impl Executable {
    fn at(path: PathBuf) -> Self {
        Self { kind: kind_of(&path), path }
    }
}

fn named(options: &BrowserOptions) -> Result<Option<PathBuf>> {
    let unusable = |path: &Path| {
        Error::Setup(format!("the browser {} is not a program that can be run; check the setting", path.display()))
    };
    options.executable.as_ref().map(|path| which::which(path).map_err(|_| unusable(path))).transpose()
}

fn shell() -> Option<PathBuf> {
    HEADLESS_SHELLS.iter().find_map(|name| which::which(name).ok())
}

fn full() -> Option<PathBuf> {
    default_executable(DetectionOptions::default()).ok()
}

fn missing(what: &str) -> Error {
    Error::Setup(format!(
        "{what}; install one (on Debian: apt install chromium chromium-headless-shell), or name it with --browser"
    ))
}

fn kind_of(path: &Path) -> BrowserKind {
    let name = path.file_name().unwrap_or_default().to_string_lossy().replace('_', "-");
    if name.contains("headless-shell") { BrowserKind::HeadlessShell } else { BrowserKind::Full }
}
