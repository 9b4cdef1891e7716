//! What a step left on the screen, and what happened on the way.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{ExchangeId, SocketMessage};
use crate::{Blob, Frame};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub step: u32,
    /// Why the action could not run.
    pub failure: Option<String>,
    /// Absent only when the computer broke.
    pub observation: Option<Observation>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub frame: Frame,
    pub url: String,
    pub title: String,
    /// The rendered text of the whole document and its frames, as UTF-8.
    pub text: Blob,
    /// One control a line with its state, as UTF-8: `checkbox "Gift wrap" checked`.
    pub controls: Blob,
}

/// Something a page did, as opposed to something it was given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    Console {
        level: String,
        text: String,
    },
    UncaughtError {
        message: String,
    },
    DialogOpened {
        kind: DialogKind,
        message: String,
    },
    DialogAnswered {
        accepted: bool,
        /// A prompt's default, if that was the answer. One that was typed is in the actions.
        text: String,
    },
    Download {
        name: String,
        content: Blob,
    },
    /// `files` are the names of those handed over, which is none without `--upload`.
    FileChooser {
        files: Vec<String>,
    },
    TabOpened,
    TabClosed,
    /// Network policy refused a request or a connection.
    Blocked {
        url: String,
        reason: String,
    },
    /// The page gave up on a request before it was answered.
    Cancelled {
        exchange: ExchangeId,
    },
    SocketSent {
        exchange: ExchangeId,
        message: SocketMessage,
    },
    /// These characters of the step's `Type` went into a password field, which the action's target cannot tell when
    /// typing moves the focus.
    PasswordTyped {
        chars: Range<u32>,
        field: String,
    },
    /// The page used something whose behaviour the log does not capture.
    Uncontrolled {
        feature: String,
    },
    /// The step ended at its bound with this still going on.
    Unsettled {
        cause: String,
    },
    /// A replay waited in vain for something that the recording did next.
    Diverged {
        expected: String,
    },
    /// The page asked for WebGL or WebGPU, so its replay needs them too.
    GpuUsed,
    /// The page made a request, or sent a message, that the recorded site has no answer to.
    Unanswered {
        what: String,
    },
    /// The step ended before any timeout with one of these delays had run, such as a toast's lifetime.
    TimeoutsLeft {
        delays_ms: Vec<u32>,
    },
    /// The connection to a desktop dropped and was made again. Whatever was held down has been released.
    Reconnected,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DialogKind {
    Alert,
    Confirm,
    Prompt,
    BeforeUnload,
}
