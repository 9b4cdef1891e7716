//! A tab's starter is the script that tells its next document its name and the time.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page as cdp_page;

use super::Tab;
use crate::{
    Result,
    browser::{
        Browser,
        cdp::{self, Reply},
        messages::Purpose,
        page::{self, Moment},
    },
};

const STARTER_PATIENCE: Duration = Duration::from_secs(1);

impl Browser {
    pub(super) fn starter_for(&self, tab_number: u32) -> String {
        let Moment { step, now, .. } = self.moment;
        // A new tab's starter cannot be replaced in time for a script's redirect, so the page must complete the name.
        let is_new = self.tabs.open.iter().skip(1).any(|tab| tab.number == tab_number && !tab.has_navigated);
        let open_end = if is_new { "~" } else { "" };
        page::starter(&format!("tab{tab_number}@{step}:{now}:{}{open_end}", self.tabs.documents_delivered), self.moment)
    }

    /// Before a document is delivered, what it starts from must be in place, and what the next one does must differ.
    pub(in crate::browser) async fn make_way_for_document(&mut self, frame: &str) -> Result<()> {
        let is_top = self.tabs.is_top_frame(frame);
        self.tabs.documents_delivered += 1;
        self.tabs.expects_no_document = false;
        if !is_top {
            self.refresh_starters();
        }
        self.wait_for_page(STARTER_PATIENCE, |browser| !browser.calls.has_starter_pending()).await?;
        if let Some(tab) = self.tabs.open.iter_mut().find(|tab| tab.target == frame) {
            tab.is_committing = !tab.has_navigated && tab.number > 1;
            // This one is held back until the document has arrived.
            self.refresh_starters_where(|browser, _| browser.options.remote.is_none());
        }
        Ok(())
    }

    /// For a document that comes without a request.
    pub(in crate::browser) async fn rename_next_document(&mut self) -> Result<()> {
        self.tabs.documents_delivered += 1;
        self.refresh_starters();
        self.wait_for_page(STARTER_PATIENCE, |browser| !browser.calls.has_starter_pending()).await.map(drop)
    }

    /// Lets the next new document know the time, and gives it a name that no earlier one had.
    pub(in crate::browser) fn refresh_starters(&mut self) {
        if !self.tabs.expects_no_document {
            self.refresh_starters_where(|browser, tab| !browser.is_navigating(&tab.session));
        }
    }

    pub(super) fn refresh_starters_where(&mut self, applies: impl Fn(&Self, &Tab) -> bool) {
        for index in 0..self.tabs.open.len() {
            let tab = &self.tabs.open[index];
            // Whether a new tab's first navigation holds calls back is a matter of luck.
            let is_opening = tab.is_committing || (tab.number > 1 && !tab.has_navigated && !tab.has_opener);
            if is_opening || !applies(self, tab) {
                continue;
            }
            let Tab { session, number, starter, .. } = &mut self.tabs.open[index];
            let (session, number, old) = (session.clone(), *number, starter.take());
            if let Some(old) = old {
                self.tell(&session, &cdp_page::RemoveScriptToEvaluateOnNewDocumentParams::new(old));
            }
            self.send(
                &session,
                &cdp_page::AddScriptToEvaluateOnNewDocumentParams::new(self.starter_for(number)),
                Purpose::Starter,
            );
        }
    }

    pub(in crate::browser) fn on_starter_added(&mut self, session: &str, reply: Reply) {
        let added = reply
            .ok()
            .and_then(|result| cdp::parse::<cdp_page::AddScriptToEvaluateOnNewDocumentReturns>(result.get()).ok());
        let tab = self.tabs.open.iter_mut().find(|tab| tab.session == session);
        if let Some(old) = tab.zip(added).and_then(|(tab, added)| tab.starter.replace(added.identifier.into())) {
            self.tell(session, &cdp_page::RemoveScriptToEvaluateOnNewDocumentParams::new(old));
        }
    }
}
