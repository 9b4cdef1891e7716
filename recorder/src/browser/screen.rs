//! Draws frames and captures them.

use chromiumoxide::cdp::browser_protocol::{headless_experimental as headless, page::CaptureScreenshotParams};
use reenact_store::{Frame, Pixels, event::BrowserKind};
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::{Browser, cdp, messages::RESPONSE_BOUND, page::Base64};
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

impl Browser {
    pub(super) fn is_drawable(&self) -> bool {
        self.top_realm().is_some_and(|realm| realm.status.drawable)
    }

    /// Runs the browser's rendering steps, which lay the page out and fire its observers, scroll and animation events.
    /// With `to_compositor`, the frame also reaches the thread that scrolls.
    pub(super) async fn draw(&mut self, to_compositor: bool) -> Result<()> {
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
                FrameClock::Ours => {
                    let screenshot =
                        Some(headless::ScreenshotParams { optimize_for_speed: Some(true), ..Default::default() });
                    self.call(&session, &headless::BeginFrameParams { screenshot, ..Default::default() }).await?
                }
                FrameClock::Browsers => {
                    self.call(
                        &session,
                        &CaptureScreenshotParams { optimize_for_speed: Some(true), ..Default::default() },
                    )
                    .await?
                }
            };
            // A new document's first frame only sets up the surface that the next one is captured from.
            if let Some(Captured { data }) = result.and_then(|result| cdp::parse(result.get()).ok()) {
                return Ok(Frame::from_png(data.0, expected)?);
            }
            if Instant::now() > deadline {
                return Err(Error::Computer("the browser gives no screenshot".into()));
            }
        }
        let blank =
            || Frame::from_pixels(&Pixels::filled(self.setup.viewport.width, self.setup.viewport.height, [255; 3]));
        Ok(self.last_observation.as_ref().map_or_else(blank, |last| last.frame.clone()))
    }
}
