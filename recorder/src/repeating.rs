//! What a decider needs in order to repeat a step on a page that may have changed.

use std::{fmt::Debug, time::Duration};

use async_trait::async_trait;
use reenact_store::{
    Frame, RunWriter,
    event::{Action, Rect, Request},
};
use serde::Deserialize;

use crate::{Computer, Result};

/// Turns a recorded action into one for the page as it is.
#[async_trait]
pub trait Aim: Send + Debug {
    /// Runs before the computer is prepared for the step, and may move the page with [`Computer::approach`].
    async fn approach(&mut self, computer: &mut dyn Computer) -> Result<()>;

    /// The action, or why there is none. The page stands still from here until it is performed.
    async fn confirm(
        &mut self,
        computer: &mut dyn Computer,
        log: &RunWriter,
    ) -> Result<std::result::Result<Action, String>>;
}

/// The state that a repeated step should end in.
pub trait Expected: Send + Sync + Debug {
    /// The selectors of elements that are no part of it.
    fn ignored(&self) -> &[String];

    /// `survey` has no parts.
    fn is_shown(&self, survey: &Survey) -> bool;

    /// Whether the step waits for the answer to this request, however slow.
    fn awaits(&self, request: &Request) -> bool;

    /// The delays of the timeouts that the recording got there without.
    fn timeouts_left(&self) -> &[u32] {
        &[]
    }

    /// Whether no step follows.
    fn is_last(&self) -> bool {
        false
    }

    /// How long a quiet page is given to get there.
    fn patience(&self) -> Duration;

    /// Only used to skip decoding a capture with the very same bytes.
    fn frame(&self) -> Option<&Frame>;
}

/// A page and its frames, without the elements that are ignored.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    pub url: String,
    pub text: String,
    pub controls: String,
    pub parts: Vec<Part>,
}

/// A block of text, a control, a picture or an ignored element.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    /// A control's is its line among the controls.
    pub text: String,
    /// For text, also the room beside it that a longer one would shift.
    pub area: Rect,
    pub selector: String,
    pub is_ignored: bool,
}
