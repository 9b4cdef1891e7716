//! What an attached agent does to a browser other than with the mouse and the keyboard.

use serde::{Deserialize, Serialize};

use super::{ChosenFile, Target, Viewport};
use crate::Blob;

/// One of the agent's DevTools commands. Of one that only reads, the log keeps just the method and its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Command {
    /// Counts from 1 within the run.
    pub number: u32,
    /// Tabs count from 1 in the order in which they opened. Absent for a command to the whole browser.
    pub tab: Option<u32>,
    pub method: String,
    /// JSON, in which each of the browser's ids has given way to a description that holds in any browser.
    pub parameters: Blob,
    /// Those that it gives to a file input.
    pub files: Vec<ChosenFile>,
}

impl Command {
    /// Whether its parameters are one cookie, or have a list of `cookies` as a storage state does.
    pub fn sets_cookies(&self) -> bool {
        self.method.ends_with(".setCookies") || self.method.ends_with(".setCookie")
    }

    /// Whether its parameters have `headers` for the requests to come.
    pub fn sets_headers(&self) -> bool {
        self.method == "Network.setExtraHTTPHeaders"
    }
}

/// The step that follows a command which had an effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scripted {
    /// The command's number. In a run that did not repeat it, the step brings the effect about by itself.
    pub command: u32,
    pub effect: Effect,
    pub target: Option<Target>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    Focus {
        selects_text: bool,
    },
    Fill {
        value: String,
        has_focus: bool,
    },
    Choose {
        labels: Vec<String>,
    },
    SetFiles {
        names: Vec<String>,
    },
    Click,
    /// The document's new position.
    ScrollTo {
        x: i32,
        y: i32,
    },
    OpenTab,
    ShowTab {
        number: u32,
    },
    CloseTab,
    Resize(Viewport),
    /// Something that only the command itself can do.
    Other,
}

impl Effect {
    /// Whether it can be brought about on its target without the command.
    pub fn stands_alone(&self) -> bool {
        matches!(
            self,
            Self::Focus { .. } | Self::Fill { .. } | Self::Choose { .. } | Self::Click | Self::ScrollTo { .. }
        )
    }
}
