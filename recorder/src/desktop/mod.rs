//! A whole desktop, seen and driven over VNC.
//!
//! A [`Machine`] is where the desktop runs: `local`, `tensorlake` or someone's own server. The `link` keeps an `rfb`
//! connection to it, `input` turns actions into key and pointer events, and `settle` says when a step is over.
//! The `viewer` lets people watch and act.

mod input;
mod launch;
mod link;
pub mod local;
mod options;
mod own_server;
#[doc(hidden)]
pub mod rfb;
mod settle;
mod sight;
pub mod tensorlake;
mod viewer;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
pub use launch::launch;
pub use options::{DesktopOptions, Source};
use reenact_store::{
    Blob, Frame, Pixels, RunWriter,
    event::{Action, Event, Notice, Observation, Point, Target},
};
use secrecy::SecretString;
pub use sight::Sight;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::Instant,
};
pub use viewer::Screen;

use crate::{Computer, Control, Performed, Result, Settle, browser::Window};

/// What step 0 of a desktop run opens, and the origin that its secrets go to.
pub const ADDRESS: &str = "desktop:";

pub fn address() -> url::Url {
    ADDRESS.parse().expect("it is a URL")
}

const CUT_OFF: &str = "the connection dropped during this action, so it may be partly done; it was not repeated";

#[doc(hidden)]
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Something that has a VNC server. One that reenact started goes when it is dropped.
#[async_trait]
trait Machine: Send + Sync {
    /// Such as `the local desktop`.
    fn place(&self) -> String;

    /// An [`Error::Computer`](crate::Error::Computer) may pass if it is tried again, and any other will not.
    async fn connect(&self) -> Result<Box<dyn Stream>>;

    fn password(&self) -> Option<SecretString> {
        None
    }

    /// Whether a program is known to be at work, though it may not have drawn anything yet.
    fn is_busy(&self) -> bool {
        false
    }

    async fn stop(&mut self) -> Result<()> {
        Ok(())
    }
}

pub struct Desktop {
    link: link::Link,
    log: RunWriter,
    devices: input::Devices,
    pace: settle::Pace,
    /// Since the last step ended.
    meanwhile: settle::Pictures,
    window: Option<Window>,
    /// The latest screen in the log. Absent before step 0.
    logged: Option<Arc<Pixels>>,
    /// Those of the present step.
    notices: Vec<Notice>,
}

impl Desktop {
    fn notice(&mut self, notice: Notice) {
        self.log.append(Event::Notice(notice.clone()));
        self.notices.push(notice);
    }

    /// Restores the connection if it has dropped, with nothing held down. Returns whether it had.
    async fn mend(&mut self) -> Result<bool> {
        if self.link.is_open() {
            return Ok(false);
        }
        self.link.restore(&self.devices.let_go()).await?;
        self.notice(Notice::Reconnected);
        Ok(true)
    }

    /// The screen as the server has it now.
    async fn look(&mut self) -> Result<Arc<Pixels>> {
        self.link.exchange(Vec::new()).await;
        self.mend().await?;
        Ok(self.link.pixels())
    }
}

#[async_trait]
impl Computer for Desktop {
    async fn prepare(&mut self, _step: u32, _settle: &Settle) -> Result<()> {
        let now = self.look().await?;
        if self.logged.as_ref().is_some_and(|logged| *logged != now) {
            self.log.append(Event::ScreenChanged(Frame::from_pixels(&now)));
            self.meanwhile.note(now);
            if self.is_moving() {
                let cause = "the screen was still changing when the action came".into();
                self.log.append(Event::Notice(Notice::Unsettled { cause }));
            }
        }
        Ok(())
    }

    async fn perform(&mut self, action: &Action, settle: &Settle) -> Result<Performed> {
        let is_opening = self.logged.is_none();
        let mut failure = if is_opening { None } else { self.act(action).await? };
        let pixels = match settle {
            Settle::Showing(sight) => {
                let pixels = self.await_sight(sight).await?;
                // The screen proves that the action arrived, unless it was to stay as it was.
                failure = failure.filter(|cause| !(cause == CUT_OFF && sight.hold.is_zero() && sight.is_in(&pixels)));
                pixels
            }
            _ => self.settle_after(action, is_opening).await?,
        };
        let observation = Observation {
            frame: Frame::from_pixels(&pixels),
            url: String::new(),
            title: String::new(),
            text: Blob::new(""),
            controls: Blob::new(""),
        };
        (self.logged, self.meanwhile) = (Some(pixels), Default::default());
        if let Some(window) = &mut self.window {
            window.show(&observation, Some(self.devices.pointer));
        }
        Ok(Performed { failure, observation, notices: std::mem::take(&mut self.notices) })
    }

    /// A desktop cannot be held still.
    async fn is_needed(&mut self) -> Result<bool> {
        Ok(true)
    }

    async fn idle(&mut self, duration: Duration) -> Result<()> {
        let end = Instant::now() + duration;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            self.await_change(left).await?;
            self.meanwhile.note(self.link.pixels());
        }
        Ok(())
    }

    async fn frame(&mut self) -> Result<Frame> {
        Ok(Frame::from_pixels(&*self.look().await?))
    }

    async fn new_frame(&mut self) -> Result<Option<Frame>> {
        Ok(self.link.has_news().then(|| Frame::from_pixels(&self.link.pixels())))
    }

    async fn target_at(&mut self, _point: Point) -> Result<Option<Target>> {
        Ok(None)
    }

    async fn focused_target(&mut self) -> Result<Option<Target>> {
        Ok(None)
    }

    async fn controls(&mut self) -> Result<Vec<Control>> {
        Err(crate::Error::Decider(
            "a desktop has no named controls; give the place as X Y, as in: click 100 200".into(),
        ))
    }

    async fn shows(&mut self, sight: &Sight) -> Result<bool> {
        let now = self.await_sight(sight).await?;
        let is_shown = sight.is_in(&now);
        // A picture that was waited for is no passing one.
        self.meanwhile.note(now);
        self.meanwhile.drawn_at = None;
        Ok(is_shown)
    }

    async fn keyboard_origins(&mut self, _all: bool) -> Result<Vec<String>> {
        Ok(vec![ADDRESS.into()])
    }

    async fn close(&mut self) -> Result<()> {
        self.window = None;
        self.link.close(self.devices.let_go()).await
    }
}
