use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reenact_store::{
    Frame,
    event::{Action, ExchangeId, Input, Notice, Observation, Point, Renderer, Target},
};

use crate::{
    Error, Expected, Result, Step, Survey,
    browser::attach::{Endpoint, Rehearsal},
    desktop::Sight,
};

/// A screen with a mouse and a keyboard. It logs its own dealings with the world; the session logs the steps.
#[async_trait]
pub trait Computer: Send {
    /// Brings the computer up to the moment of the next action, after the decider has taken its time.
    async fn prepare(&mut self, step: u32, settle: &Settle) -> Result<()>;

    /// Acts, settles and observes. An action that cannot run is a `failure`; an error means the computer broke.
    async fn perform(&mut self, action: &Action, settle: &Settle) -> Result<Performed>;

    /// Whether the step just performed was observed without its frame. See [`Schedule::may_overlap`].
    fn is_frame_late(&self) -> bool {
        false
    }

    /// The oldest frame that a step was observed without.
    async fn late_frame(&mut self) -> Result<Frame> {
        Err(Error::Computer("no frame is on its way".into()))
    }

    /// Whether a page that stands still has been sent something that cannot wait, such as a heartbeat.
    async fn is_needed(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Lets `duration` of real time pass for the page.
    async fn idle(&mut self, duration: Duration) -> Result<()>;

    /// Serves the agent at `endpoint` from the end of `last` until it acts. There is no action once it has left.
    async fn attend(&mut self, _endpoint: &Endpoint, _last: &Step, _: Option<Rehearsal<'_>>) -> Result<Option<Action>> {
        Err(Error::Setup("an agent can only be attached to a browser".into()))
    }

    /// The screen as it is now, outside any step.
    async fn frame(&mut self) -> Result<Frame>;

    /// The screen, if it may have changed since it was last captured, and looking now leaves no trace in the run.
    async fn new_frame(&mut self) -> Result<Option<Frame>> {
        Ok(None)
    }

    async fn target_at(&mut self, point: Point) -> Result<Option<Target>>;

    async fn focused_target(&mut self) -> Result<Option<Target>>;

    /// Every rendered control, on screen or not, in document order.
    async fn controls(&mut self) -> Result<Vec<Control>>;

    /// Every rendered element with the role of `target`, whether or not it is a control.
    async fn elements_like(&mut self, _target: &Target) -> Result<Vec<Control>> {
        self.controls().await
    }

    /// Hands over an input between two steps, such as a scroll towards the next target.
    async fn approach(&mut self, _input: Input) -> Result<()> {
        Ok(())
    }

    /// The page apart from the elements that match `ignored`, and where its parts are. `with_selectors` names each.
    async fn survey(&mut self, _ignored: &[String], _with_selectors: bool) -> Result<Survey> {
        Ok(Survey::default())
    }

    /// Waits for a desktop to show `sight`, and returns whether it did.
    async fn shows(&mut self, _sight: &Sight) -> Result<bool> {
        Ok(false)
    }

    /// The origin of the document that has the focus, or with `all` of every document that it could move to.
    async fn keyboard_origins(&mut self, _all: bool) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn renderer(&self) -> Option<&Renderer> {
        None
    }

    async fn close(&mut self) -> Result<()>;
}

/// When a step is over.
#[derive(Debug, Clone)]
pub enum Settle {
    /// When nothing more is about to happen, or at a bound.
    Quiet,
    /// When everything that a recorded step was given has been handed over again.
    Schedule(Box<Schedule>),
    /// When the page is quiet and in the expected state, or has been given its time to get there.
    Until(Arc<dyn Expected>),
    /// When a desktop shows this, or has been given its time to.
    Showing(Box<Sight>),
}

/// What a recorded step was given, in order.
#[derive(Debug, Clone, Default)]
pub struct Schedule {
    /// Inputs logged between the previous outcome and the action.
    pub before: Vec<Input>,
    /// Inputs logged between the action and its outcome.
    pub after: Vec<Input>,
    /// The requests that the step made and did not cancel, answered or not.
    pub requests: Vec<ExchangeId>,
    /// Requests that the page cancelled and then made again, each with how many of `before` preceded it. A replay that
    /// missed one would take its repeat for it.
    pub abandoned_before: Vec<(usize, ExchangeId)>,
    /// The same for `after`.
    pub abandoned_after: Vec<(usize, ExchangeId)>,
    /// Whether no document was asked for or began, in this step or the next. None then needs to be told the time.
    pub opens_no_document: bool,
    /// Whether the next step may begin once this one's frame has left the page, before it has been captured.
    pub may_overlap: bool,
    /// The recorded frame. It is only used to skip decoding a capture with the very same bytes.
    pub frame: Option<Frame>,
}

/// What came of an action.
#[derive(Debug, Clone)]
pub struct Performed {
    pub failure: Option<String>,
    pub observation: Observation,
    /// Those logged since the previous observation.
    pub notices: Vec<Notice>,
}

/// A button, link, field or the like.
#[derive(Debug, Clone, PartialEq)]
pub struct Control {
    pub target: Target,
    /// Where a click would hit it now. Absent when it is off screen or covered.
    pub point: Option<Point>,
    /// The scroll that brings it closer, when it is out of view.
    pub scroll: Option<Action>,
}
