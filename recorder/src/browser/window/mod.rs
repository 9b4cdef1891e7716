//! A window in which a person can watch a run. It is a second browser that shows the frames of the first, so nothing
//! done in it can reach the page, and a run that is watched is the same as one that is not.

use base64::prelude::*;
use chromiumoxide::cdp::{browser_protocol::target, js_protocol::runtime::EvaluateParams};
use reenact_store::event::{Observation, Point, Viewport};
use serde_json::json;
use tokio::time::timeout;

use super::{
    BrowserOptions,
    cdp::{self, BROWSER, Pipe, SessionId},
    messages::RESPONSE_BOUND,
    process::{Process, detect, flags},
};
use crate::{Error, Result};

const SCRIPT: &str = include_str!("window.js");

pub struct Window {
    pipe: Pipe,
    session: SessionId,
    _process: Process,
}

impl Window {
    pub async fn open(options: &BrowserOptions, viewport: Viewport) -> Result<Self> {
        let executable = detect::find_with_window(options)?;
        let failed = |cause: String| {
            Error::Setup(format!("cannot open a window with {}: {cause}. Try --headless", executable.path.display()))
        };
        let (process, mut pipe) = Process::spawn(&executable, &flags::for_window(viewport), &[])
            .map_err(|error| failed(error.to_string()))?;
        pipe.send(
            BROWSER,
            &target::SetAutoAttachParams { flatten: Some(true), ..target::SetAutoAttachParams::new(true, false) },
        );
        match timeout(RESPONSE_BOUND, first_page(&mut pipe)).await {
            Ok(Some(session)) => Ok(Self { pipe, session, _process: process }),
            _ => Err(failed(process.last_words().unwrap_or_else(|| "it showed none".into()))),
        }
    }

    /// Does nothing once the person has closed the window.
    pub fn show(&mut self, observation: &Observation, pointer: Option<Point>) {
        while self.pipe.incoming.try_recv().is_ok() {}
        let png = observation.frame.png.as_ref().map(|png| BASE64_STANDARD.encode(png));
        let view = json!({ "png": png, "url": observation.url, "pointer": pointer });
        self.pipe.send(&self.session, &EvaluateParams::new(format!("{SCRIPT}\nshowView({view})")));
    }
}

async fn first_page(pipe: &mut Pipe) -> Option<SessionId> {
    loop {
        let message = pipe.incoming.recv().await?;
        let event: serde_json::Value = cdp::parse(message.result.unwrap_or_default().get()).ok()?;
        if message.method == "Target.attachedToTarget" && event["targetInfo"]["type"] == "page" {
            return event["sessionId"].as_str().map(str::to_owned);
        }
    }
}
