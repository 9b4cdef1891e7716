use chromiumoxide::cdp::browser_protocol::page as cdp_page;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::Refusal;
use crate::{
    Result,
    browser::{
        Browser, cdp,
        messages::{Purpose, RESPONSE_BOUND},
    },
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Navigated {
    error_text: Option<String>,
    #[serde(default)]
    is_download: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct History {
    current_index: usize,
    entries: Vec<HistoryEntry>,
}

#[derive(Deserialize)]
struct HistoryEntry {
    id: i64,
    url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RefreshScheduled {
    frame_id: String,
    /// In seconds.
    delay: f64,
    url: String,
}

impl Browser {
    pub(in crate::browser) fn started_at(&self, scheme: &str) -> bool {
        self.options.start_url.as_ref().is_some_and(|start| start.scheme() == scheme)
    }

    pub(super) fn go_to(&mut self, address: &str) -> Result<Refusal> {
        let Ok(url) = Url::parse(&crate::address::complete(address)) else {
            return Ok(Some(format!("{address:?} is not a URL")));
        };
        let first_scheme = self.devices.first_scheme.get_or_insert_with(|| url.scheme().into()).clone();
        let is_allowed = match url.scheme() {
            "http" | "https" => true,
            // Offline, these too are answered from the log and never read from this machine.
            "file" | "data" if !self.world.is_live() => url.scheme() == first_scheme,
            scheme => url.as_str() == "about:blank" || self.started_at(scheme),
        };
        if !is_allowed {
            return Ok(Some(format!("{}: URLs may not be opened unless the run started at one", url.scheme())));
        }
        // The reply only comes once the document has been delivered.
        let call = self.send(&self.active_session()?, &cdp_page::NavigateParams::new(url.as_str()), Purpose::Awaited);
        self.agent.on_navigation(call, self.active_session()?);
        self.devices.navigation = Some((call, url.into()));
        self.devices.last_load_failure = None;
        self.tabs.expect_navigation();
        Ok(None)
    }

    /// Why the step's `Goto` did not arrive, if it did not.
    pub(in crate::browser) async fn navigation_failure(&mut self) -> Result<Refusal> {
        let Some((call, url)) = self.devices.navigation.take().filter(|_| self.dialog.is_none()) else {
            return Ok(None);
        };
        if self.tabs.active().is_some_and(|tab| self.network.is_loading_document(&tab.target)) {
            return Ok(Some(format!("cannot open {url}: the server has not answered")));
        }
        self.wait_for_page(RESPONSE_BOUND, |browser| !browser.calls.is_open(call)).await?;
        let cause = match self.calls.take(call) {
            Some(Ok(result)) => cdp::parse::<Navigated>(result.get())
                .ok()
                .filter(|done| !done.is_download)
                .and_then(|done| done.error_text),
            Some(Err(refusal)) => Some(refusal),
            None => None,
        };
        // An error status is the site's own answer.
        let cause = cause
            .filter(|cause| !["net::ERR_HTTP_RESPONSE_CODE_FAILURE", "net::ERR_ABORTED"].contains(&cause.as_str()));
        Ok(cause.map(|cause| format!("cannot open {url}: {}", self.devices.last_load_failure.take().unwrap_or(cause))))
    }

    pub(super) async fn move_in_history(&mut self, by: isize) -> Result<Refusal> {
        let session = self.active_session()?;
        let History { current_index, entries } =
            self.ask(&session, &cdp_page::GetNavigationHistoryParams::default()).await?;
        // The blank page that a tab starts with is no part of the run.
        let wanted = current_index
            .checked_add_signed(by)
            .and_then(|index| entries.get(index))
            .filter(|entry| entry.url != "about:blank");
        let Some(entry) = wanted else {
            // There is no tab strip, so this is the only way out of a tab that a link opened.
            if by < 0 && self.close_later_tab(|tab| tab.session == session) {
                return Ok(None);
            }
            return Ok(Some(format!("there is no {} page", if by < 0 { "previous" } else { "next" })));
        };
        self.tell(&session, &cdp_page::NavigateToHistoryEntryParams::new(entry.id));
        self.tabs.expect_navigation();
        Ok(None)
    }

    /// One without a delay follows straight from the load, as a script's redirect does.
    pub(in crate::browser) fn on_refresh_scheduled(
        &mut self,
        RefreshScheduled { frame_id, delay, url }: RefreshScheduled,
    ) {
        let realm = self.realms.all.iter().find(|realm| realm.frame.as_ref() == Some(&frame_id) && delay > 0.0);
        if let Some(id) = realm.map(|realm| realm.id.clone()) {
            self.tell(&id.session, &self.evaluation(&id, "ownRefresh", json!([url, delay])));
        }
    }

    pub(super) fn reload(&mut self) -> Result<Refusal> {
        self.tell(&self.active_session()?, &cdp_page::ReloadParams::default());
        self.tabs.expect_navigation();
        Ok(None)
    }
}
