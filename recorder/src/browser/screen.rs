//! Draws frames and captures them.

use std::collections::VecDeque;

use chromiumoxide::cdp::browser_protocol::{headless_experimental as headless, page::CaptureScreenshotParams};
use reenact_store::{Frame, Pixels, event::BrowserKind};
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use tokio::time::Instant;

use super::{
    Browser,
    cdp::{self, CallId},
    messages::{Purpose, RESPONSE_BOUND},
    page::Base64,
    realms::RealmId,
};
use crate::{Error, Result};

/// How long to wait for a frame that the browser draws by its own clock.
const FRAME_PATIENCE_MS: u32 = 2000;

/// Who decides when a frame is drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum FrameClock {
    /// Nothing is drawn unless asked for, and nothing is rasterised unless captured. Only the headless shell can do
    /// this, and not on macOS.
    Ours,
    Browsers,
}

impl FrameClock {
    pub fn for_browser(kind: BrowserKind) -> Self {
        if kind == BrowserKind::HeadlessShell && !cfg!(target_os = "macos") { Self::Ours } else { Self::Browsers }
    }
}

/// How far the page's latest change has come on its way to the screen.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Drawing {
    Due,
    Drawn,
    #[default]
    Captured,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Captured {
    #[serde(alias = "screenshotData")]
    data: Base64,
}

/// Drawing, copying and encoding a frame take longer than the rest of most steps, and the page has no part in them.
#[derive(Default)]
pub struct Captures {
    /// The document last captured, which therefore has a surface to capture.
    shown: Option<RealmId>,
    /// With the frame that it is expected to be.
    under_way: Option<(CallId, Option<Frame>)>,
    late: VecDeque<Frame>,
}

impl Captures {
    pub fn is_under_way(&self) -> bool {
        self.under_way.is_some()
    }
}

fn frame_with_screenshot() -> headless::BeginFrameParams {
    let screenshot = Some(headless::ScreenshotParams { optimize_for_speed: Some(true), ..Default::default() });
    headless::BeginFrameParams { screenshot, ..Default::default() }
}

fn frame_in(result: Option<Box<RawValue>>, expected: Option<&Frame>) -> Result<Option<Frame>> {
    let captured: Option<Captured> = result.and_then(|result| cdp::parse(result.get()).ok());
    Ok(captured.map(|Captured { data }| Frame::from_png(data.0, expected)).transpose()?)
}

fn no_screenshot() -> Error {
    Error::Computer("the browser gives no screenshot".into())
}

impl Browser {
    pub(super) fn is_drawable(&self) -> bool {
        self.top_realm().is_some_and(|realm| realm.status.drawable)
    }

    /// Runs the browser's rendering steps, which lay the page out and fire its observers, scroll and animation events.
    /// With `to_compositor`, the frame also reaches the thread that scrolls.
    pub(super) async fn draw(&mut self, to_compositor: bool) -> Result<()> {
        self.finish_capture().await?;
        let Some(realm) = self.top_realm().map(|realm| realm.id.clone()) else {
            return Ok(());
        };
        match self.frame_clock {
            FrameClock::Ours => {
                let frame =
                    headless::BeginFrameParams { no_display_updates: Some(!to_compositor), ..Default::default() };
                self.call(&realm.session, &frame).await.map(drop)
            }
            FrameClock::Browsers => {
                let call = self.invoke(&realm, "nextFrame", json!([FRAME_PATIENCE_MS]));
                self.returned::<u8>(&realm, call).await.map(drop)
            }
        }
    }

    /// The screen as it is. A page that cannot draw shows what it last did.
    pub(super) async fn capture(&mut self, expected: Option<&Frame>) -> Result<Frame> {
        self.pace.drawing = Drawing::Captured;
        let deadline = Instant::now() + RESPONSE_BOUND;
        while self.is_drawable() {
            let session = self.active_session()?;
            let result = match self.frame_clock {
                FrameClock::Ours => self.call(&session, &frame_with_screenshot()).await?,
                FrameClock::Browsers => {
                    self.call(
                        &session,
                        &CaptureScreenshotParams { optimize_for_speed: Some(true), ..Default::default() },
                    )
                    .await?
                }
            };
            // A new document's first frame only sets up the surface that the next one is captured from.
            if let Some(frame) = frame_in(result, expected)? {
                self.captures.shown = self.top_realm().map(|realm| realm.id.clone());
                return Ok(frame);
            }
            if Instant::now() > deadline {
                return Err(no_screenshot());
            }
        }
        Ok(self.last_frame())
    }

    fn last_frame(&self) -> Frame {
        let blank =
            || Frame::from_pixels(&Pixels::filled(self.setup.viewport.width, self.setup.viewport.height, [255; 3]));
        self.last_observation.as_ref().map_or_else(blank, |last| last.frame.clone())
    }

    /// A call that is answered once the page has handed its next frame over, if its capture can then go on alone.
    pub(super) fn watch_for_frame(&mut self) -> Option<CallId> {
        let top = self.top_realm().map(|realm| realm.id.clone())?;
        // A worker hands its canvases over by itself.
        let has_worker = self.realms.all.iter().any(|realm| realm.frame.is_none());
        let is_safe = self.frame_clock == FrameClock::Ours
            && self.is_drawable()
            && self.captures.shown.as_ref() == Some(&top)
            && !has_worker
            && !self.pace.has_diverged;
        is_safe.then(|| self.send(&top.session, &self.evaluation(&top, "frameHandedOver", json!([])), Purpose::Probe))
    }

    /// Returns when nothing that the page does can change the capture any more, with the frame before in its place.
    pub(super) async fn begin_capture(&mut self, watch: CallId, expected: Option<&Frame>) -> Result<Frame> {
        if !self.is_drawable() || !self.calls.is_open(watch) {
            return self.capture(expected).await;
        }
        self.pace.drawing = Drawing::Captured;
        let call = self.send(&self.active_session()?, &frame_with_screenshot(), Purpose::Awaited);
        let is_handed_over = |browser: &Self| !browser.calls.is_open(watch) || !browser.calls.is_open(call);
        if !self.wait_until(RESPONSE_BOUND, is_handed_over).await? {
            return Err(no_screenshot());
        }
        self.captures.under_way = Some((call, expected.cloned()));
        Ok(self.last_frame())
    }

    /// The browser draws one frame at a time.
    pub(super) async fn finish_capture(&mut self) -> Result<()> {
        let Some((call, expected)) = self.captures.under_way.take() else { return Ok(()) };
        self.wait_until(RESPONSE_BOUND, |browser| !browser.calls.is_open(call)).await?;
        let result = self.calls.take(call).and_then(|reply| reply.ok());
        let frame = frame_in(result, expected.as_ref())?.ok_or_else(no_screenshot)?;
        self.last_observation.iter_mut().for_each(|last| last.frame = frame.clone());
        self.captures.late.push_back(frame);
        Ok(())
    }

    pub(super) async fn take_late_frame(&mut self) -> Result<Frame> {
        if self.captures.late.is_empty() {
            self.finish_capture().await?;
        }
        self.captures.late.pop_front().ok_or_else(no_screenshot)
    }
}
