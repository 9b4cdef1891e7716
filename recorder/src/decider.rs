use async_trait::async_trait;
use reenact_store::{
    Frame, RunWriter,
    event::{Action, Notice, Observation, Point, Target, TaskEnd},
};
use tokio::sync::Mutex;

use crate::{Aim, Computer, Control, Result, Settle, Survey, Variables};

/// Chooses actions: a model, typed commands or a recorded run.
#[async_trait]
pub trait Decider: Send {
    /// Starts a task. Whatever the previous one left undone is dropped.
    fn begin(&mut self, _instruction: &str) {}

    /// Chooses what follows `turn.last`. The future is dropped when the task is stopped, and the decider must stay
    /// usable for the next one. A decision to act may also go unperformed: compare `turn.last.index` to tell.
    async fn decide(&mut self, turn: Turn<'_, '_>) -> Result<Decision>;

    /// Whether the page should stand still while this decider thinks, so that it acts on the frame that it saw.
    fn acts_on_frames(&self) -> bool {
        false
    }
}

/// What a [`Decider`] chose.
#[derive(Debug)]
pub enum Decision {
    /// A new recording settles with [`Settle::Quiet`].
    Act(Action, Settle),
    /// An action that is only known at the last moment, when its target has been found.
    #[doc(hidden)]
    Aim(Box<dyn Aim>, Settle),
    End(TaskEnd),
}

/// What a [`Decider`] has to go on.
pub struct Turn<'a, 'c> {
    pub last: &'a Step,
    pub inspector: Inspector<'a, 'c>,
    /// For the decider's own events, such as model traffic.
    pub log: &'a RunWriter,
    pub variables: &'a Variables,
}

/// A finished step. Its frame and text have their bytes at hand.
#[derive(Debug, Clone)]
pub struct Step {
    pub index: u32,
    pub action: Action,
    pub target: Option<Target>,
    /// Why the action did not run.
    pub failure: Option<String>,
    pub observation: Observation,
    pub notices: Vec<Notice>,
}

/// Looks at the computer without changing it.
#[derive(Clone, Copy)]
pub struct Inspector<'a, 'c>(pub(crate) &'a Mutex<&'c mut dyn Computer>);

impl Inspector<'_, '_> {
    /// The screen as it is now.
    pub async fn frame(&self) -> Result<Frame> {
        self.0.lock().await.frame().await
    }

    pub async fn new_frame(&self) -> Result<Option<Frame>> {
        self.0.lock().await.new_frame().await
    }

    pub async fn target_at(&self, point: Point) -> Result<Option<Target>> {
        self.0.lock().await.target_at(point).await
    }

    pub async fn focused_target(&self) -> Result<Option<Target>> {
        self.0.lock().await.focused_target().await
    }

    #[doc(hidden)]
    pub async fn survey(&self, ignored: &[String], with_selectors: bool) -> Result<Survey> {
        self.0.lock().await.survey(ignored, with_selectors).await
    }

    /// Every rendered control, on screen or not, in document order.
    pub async fn controls(&self) -> Result<Vec<Control>> {
        self.0.lock().await.controls().await
    }
}
