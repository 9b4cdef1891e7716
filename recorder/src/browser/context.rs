//! The context that a run gets in a browser that outlasts it: a pooled one or a remote one.
//!
//! Cookies, storage, workers, permissions, credentials and connections belong to the context, and go with it.

use chromiumoxide::cdp::browser_protocol::{browser::BrowserContextId, fetch, target};
use serde_json::Value;
use tokio::time::timeout;

use super::{
    Browser,
    cdp::{BROWSER, Pipe},
    pool::{HANDOVER_BOUND, Idle},
    process::{discard, flags},
    screen::FrameClock,
};
use crate::Result;

/// An agent's calls that would otherwise mean the browser's default context.
const FOR_ONE_CONTEXT: [&str; 3] = ["Storage.getCookies", "Storage.setCookies", "Browser.setPermission"];

impl Browser {
    /// Opens it with a blank page.
    pub(super) async fn open_context(&mut self) -> Result<()> {
        let is_local = self.options.remote.is_none();
        let creation = target::CreateBrowserContextParams {
            dispose_on_detach: Some(true),
            proxy_server: is_local.then(|| self.proxy.server()),
            proxy_bypass_list: is_local.then(|| flags::NO_PROXY_BYPASS.into()),
            ..Default::default()
        };
        let created: target::CreateBrowserContextReturns = self.ask(BROWSER, &creation).await?;
        self.context = Some(created.browser_context_id);
        let page = target::CreateTargetParams {
            browser_context_id: self.context.clone(),
            enable_begin_frame_control: (self.frame_clock == FrameClock::Ours).then_some(true),
            ..target::CreateTargetParams::new("about:blank")
        };
        self.ask::<_, Value>(BROWSER, &page).await.map(drop)
    }

    pub(super) fn is_foreign(&self, context: Option<&BrowserContextId>) -> bool {
        self.context.is_some() && self.context.as_ref() != context
    }

    pub(super) fn confine_to_context(&self, method: &str, parameters: &mut Value) {
        if let Some(context) = self.context.as_ref().filter(|_| FOR_ONE_CONTEXT.contains(&method)) {
            parameters["browserContextId"] = context.inner().as_str().into();
        }
    }

    /// Ends the run's part in the browser, which exits unless it is remote or can go back to its pool.
    pub(super) async fn leave(&mut self) {
        let mut pipe = std::mem::replace(&mut self.pipe, Pipe::closed());
        let (process, pooled, context) = (self.process.take(), self.pooled.take(), self.context.take());
        // A page that is being closed may still send something, which no log would hold.
        self.proxy.close();
        let is_at_rest = !self.is_in_step && !self.captures.is_under_way() && self.dialog.is_none();
        // The clipboard is the whole browser's.
        let is_fit = is_at_rest && !self.moment.copied;
        let is_clean = match context.filter(|_| is_fit || process.is_none()) {
            Some(context) => timeout(HANDOVER_BOUND, close_context(&mut pipe, context)).await == Ok(Ok(())),
            None => false,
        };
        self.files.scratch = None;
        match (process, pooled.zip(self.options.pool.as_ref()), &self.renderer) {
            (Some(process), Some((pooled, pool)), Some(renderer)) if is_clean => {
                pool.keep(Idle { process, pipe, pooled, font_fingerprint: renderer.font_fingerprint.clone() });
            }
            (process, ..) => discard(process).await,
        }
    }
}

/// Afterwards the browser sends nothing more. Ending interception lets paused requests go, so that comes last.
async fn close_context(pipe: &mut Pipe, context: BrowserContextId) -> std::result::Result<(), String> {
    pipe.ask(&target::DisposeBrowserContextParams::new(context)).await?;
    let detach = target::SetAutoAttachParams { flatten: Some(true), ..target::SetAutoAttachParams::new(false, false) };
    pipe.ask(&detach).await?;
    pipe.ask(&fetch::DisableParams::default()).await.map(drop)
}
