//! What a run on a desktop started on.

use serde::{Deserialize, Serialize};

use super::Viewport;

/// It describes, and grants nothing: a later run gets its host, network and shared folder from its own invocation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DesktopSetup {
    pub kind: DesktopKind,
    /// For people to read, such as `Tensorlake sandbox 7f3k`.
    pub place: String,
    pub screen: Viewport,
    /// Only a local desktop is set to it.
    pub timezone: String,
    pub has_network: bool,
    pub has_shared_folder: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DesktopKind {
    Local,
    Tensorlake,
    Vnc,
}
