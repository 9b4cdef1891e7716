use std::path::PathBuf;

use reenact_store::event::DesktopKind;
use secrecy::SecretString;

use super::{Screen, tensorlake::Rental};
use crate::browser::BrowserOptions;

/// What the present invocation grants a desktop. None of it is ever taken from a log.
#[derive(Debug, Clone, Default)]
pub struct DesktopOptions {
    /// Without one, the desktop is local.
    pub source: Option<Source>,
    /// Opens the network to a local or Tensorlake desktop.
    pub has_network: bool,
    /// When not empty, the only hosts that a local desktop with a network may reach.
    pub allowed_hosts: Vec<String>,
    /// A folder that a local desktop may read, as `~/shared`.
    pub shared_folder: Option<PathBuf>,
    /// Shows each frame in a window of this browser.
    pub window: Option<BrowserOptions>,
    /// Is kept up to date, for viewers. It serves one desktop.
    pub screen: Option<Screen>,
}

#[derive(Debug, Clone)]
pub enum Source {
    Local,
    Tensorlake(Rental),
    Vnc { host: String, port: u16, password: Option<SecretString> },
}

impl DesktopOptions {
    pub fn kind(&self) -> DesktopKind {
        match self.source {
            None | Some(Source::Local) => DesktopKind::Local,
            Some(Source::Tensorlake(_)) => DesktopKind::Tensorlake,
            Some(Source::Vnc { .. }) => DesktopKind::Vnc,
        }
    }
}
