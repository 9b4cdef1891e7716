//! A Chromium whose clock, randomness and network belong to the run.
//!
//! `Browser` is one state machine, driven by the browser's messages in the order in which they were sent. The page
//! only moves when it is fed an [`Input`]: `settle` chooses the next one and `feed`
//! hands it over. Each other module owns one part of the state and the messages that change it.

mod actions;
pub mod attach;
mod cdp;
mod context;
mod dialogs;
mod feed;
mod files;
mod launch;
mod messages;
mod network;
mod observe;
mod options;
mod page;
mod pool;
mod process;
mod proxy;
mod realms;
mod remote;
mod screen;
mod settle;
mod storage_state;
mod survey;
mod tabs;
mod window;

use std::time::Duration;

use async_trait::async_trait;
use chromiumoxide::cdp::browser_protocol::browser::BrowserContextId;
pub use launch::launch;
pub use options::{BrowserOptions, NetworkPolicy, OriginHeader, fresh_setup};
pub use pool::BrowserPool;
pub use proxy::{ClosedPort, Fence};
use reenact_store::{
    Frame, RunWriter,
    event::{Action, BrowserSetup, Event, Input, Notice, Observation, Point, Renderer, Target},
};

// A desktop has a throwaway folder, a proxy and a window too.
pub(crate) use self::{process::Profile, proxy::Proxy, window::Window};
use crate::{Computer, Control, Performed, Result, Settle, Step, Survey, World};

struct Browser {
    options: BrowserOptions,
    setup: BrowserSetup,
    world: Box<dyn World>,
    log: RunWriter,
    pipe: cdp::Pipe,
    /// Absent once closed.
    process: Option<process::Process>,
    pooled: Option<pool::Pooled>,
    /// Absent if the browser was launched for this run alone.
    context: Option<BrowserContextId>,
    /// Stays set if a step breaks off.
    is_in_step: bool,
    window: Option<window::Window>,
    proxy: proxy::Proxy,
    frame_clock: screen::FrameClock,
    captures: screen::Captures,
    renderer: Option<Renderer>,

    moment: page::Moment,
    calls: messages::Calls,
    tabs: tabs::Tabs,
    realms: realms::Realms,
    network: network::Network,
    files: files::Files,
    devices: actions::Devices,
    dialog: Option<dialogs::Dialog>,
    pace: settle::Pace,
    agent: attach::Agent,
    /// Those of the present step.
    notices: Vec<Notice>,
    last_observation: Option<Observation>,
    last_survey: Survey,
    last_finding: Option<observe::Finding>,
}

impl Browser {
    fn notice(&mut self, notice: Notice) {
        self.log.append(Event::Notice(notice.clone()));
        self.notices.push(notice);
    }
}

#[async_trait]
impl Computer for Browser {
    async fn prepare(&mut self, step: u32, settle: &Settle) -> Result<()> {
        self.is_in_step = true;
        self.moment.step = step;
        self.tabs.expects_no_document = matches!(settle, Settle::Schedule(schedule) if schedule.opens_no_document);
        match settle {
            Settle::Quiet | Settle::Until(_) | Settle::Showing(_) => self.catch_up().await?,
            Settle::Schedule(schedule) => self.follow(&schedule.before, &schedule.abandoned_before).await?,
        }
        self.network.begin_step();
        Ok(())
    }

    async fn perform(&mut self, action: &Action, settle: &Settle) -> Result<Performed> {
        let refusal = self.act(action).await?;
        let expected = match settle {
            Settle::Quiet | Settle::Showing(_) => {
                let wait_ms = if let Action::Wait { ms } = action { *ms } else { 0 };
                self.settle_quietly(wait_ms).await?;
                None
            }
            Settle::Schedule(schedule) => {
                self.settle_by(schedule).await?;
                schedule.frame.as_ref()
            }
            Settle::Until(expected) => {
                self.settle_until(action, expected.as_ref()).await?;
                expected.frame()
            }
        };
        let failure = refusal.or(self.navigation_failure().await?);
        let may_overlap = matches!(settle, Settle::Schedule(schedule) if schedule.may_overlap);
        let observation = self.observe(expected, may_overlap).await?;
        if let Some(window) = &mut self.window {
            window.show(&observation, self.devices.pointer);
        }
        self.is_in_step = false;
        Ok(Performed { failure, observation, notices: std::mem::take(&mut self.notices) })
    }

    fn is_frame_late(&self) -> bool {
        self.captures.is_under_way()
    }

    async fn late_frame(&mut self) -> Result<Frame> {
        self.take_late_frame().await
    }

    async fn is_needed(&mut self) -> Result<bool> {
        self.wait_until(Duration::from_millis(1), |browser| browser.network.is_pinged()).await
    }

    async fn idle(&mut self, duration: Duration) -> Result<()> {
        self.run_in_real_time(duration).await
    }

    async fn attend(
        &mut self,
        endpoint: &attach::Endpoint,
        last: &Step,
        rehearsal: Option<attach::Rehearsal<'_>>,
    ) -> Result<Option<Action>> {
        self.attend_to(endpoint, last, rehearsal).await
    }

    async fn frame(&mut self) -> Result<Frame> {
        self.capture(None).await
    }

    async fn new_frame(&mut self) -> Result<Option<Frame>> {
        // Capturing draws. Only right after a logged frame does that show the page nothing that a replay would not.
        if self.pace.drawing != screen::Drawing::Drawn || self.dialog.is_some() {
            return Ok(None);
        }
        self.capture(None).await.map(Some)
    }

    async fn target_at(&mut self, point: Point) -> Result<Option<Target>> {
        self.find_target(Some(point)).await
    }

    async fn focused_target(&mut self) -> Result<Option<Target>> {
        self.find_target(None).await
    }

    async fn controls(&mut self) -> Result<Vec<Control>> {
        self.find_controls().await
    }

    async fn elements_like(&mut self, target: &Target) -> Result<Vec<Control>> {
        self.find_like(target).await
    }

    async fn approach(&mut self, input: Input) -> Result<()> {
        self.feed_between_steps(input).await
    }

    async fn survey(&mut self, ignored: &[String], with_selectors: bool) -> Result<Survey> {
        self.survey_documents(ignored, with_selectors).await
    }

    async fn keyboard_origins(&mut self, all: bool) -> Result<Vec<String>> {
        self.document_origins(all).await
    }

    fn renderer(&self) -> Option<&Renderer> {
        self.renderer.as_ref()
    }

    async fn close(&mut self) -> Result<()> {
        let saved = self.save_storage_state().await;
        let window = self.window.take();
        tokio::join!(self.leave(), process::discard(window));
        saved
    }
}
