//! The tabs and contexts that an agent opens, brings to the front and closes.

use reenact_store::event::Command;
use serde_json::{Value, json};

use super::relay::AnyCommand;
use crate::{
    Result,
    browser::{
        Browser,
        cdp::{BROWSER, SessionId},
        messages::RESPONSE_BOUND,
        realms::RealmId,
        tabs::Tab,
    },
};

impl Browser {
    /// The tab of a session, be it the agent's or the run's own.
    pub(super) fn tab_of(&self, session: &str) -> Option<&Tab> {
        let target = self.agent.relay.target_of(session);
        self.tabs.open.iter().find(|tab| Some(tab.target.as_str()) == target || tab.session == session)
    }

    pub(super) fn own_session(&self, session: &str) -> Option<SessionId> {
        self.tab_of(session).map(|tab| tab.session.clone())
    }

    pub(super) fn is_held_back(&self, session: &str) -> bool {
        self.tab_of(session).is_some_and(|tab| self.is_navigating(&tab.session))
    }

    /// The number of the session's tab, unless that is in front.
    pub(super) fn tab_behind(&self, session: &str) -> Option<u32> {
        let number = self.tab_of(session)?.number;
        (self.tabs.active()?.number != number).then_some(number)
    }

    /// The top one first.
    pub(super) fn documents_of(&self, session: &str) -> Vec<RealmId> {
        let top = self.tab_of(session).and_then(|tab| self.realms.in_frame(&tab.target));
        top.map_or_else(Vec::new, |top| self.documents_under(top))
    }

    /// The command's result, if it is about tabs or contexts. No parameter but the context reaches the browser.
    pub(super) async fn arrange_tabs(&mut self, command: &Command, parameters: &Value) -> Result<Option<Value>> {
        let context = parameters["browserContextId"].as_str();
        let tab = self.tabs.open.iter().find(|tab| Some(tab.number) == command.tab);
        let tab = tab.map(|tab| (tab.session.clone(), tab.target.clone()));
        Ok(Some(match (command.method.as_str(), tab) {
            ("Target.createBrowserContext", _) => {
                let created: Value = self.ask(BROWSER, &AnyCommand(&command.method, &json!({}))).await?;
                self.keep_downloads(created["browserContextId"].as_str());
                created
            }
            ("Target.disposeBrowserContext", _) => {
                let listed: Value = self.ask(BROWSER, &AnyCommand("Target.getTargets", &json!({}))).await?;
                let targets = listed["targetInfos"].as_array().into_iter().flatten();
                let inside =
                    targets.filter(|target| context.is_some() && target["browserContextId"].as_str() == context);
                let targets: Vec<_> = inside.filter_map(|target| target["targetId"].as_str()).collect();
                self.close_tabs(&targets, &command.method, json!({ "browserContextId": context })).await?
            }
            ("Target.createTarget", _) => self.open_tab(context).await?,
            ("Target.closeTarget", Some((_, target))) => {
                self.close_tabs(&[&target], &command.method, json!({ "targetId": target })).await?
            }
            ("Page.bringToFront", Some((session, _))) => {
                self.tabs.chosen = Some(session.clone());
                self.query(&session, &command.method, json!({})).await?;
                json!({})
            }
            ("Target.closeTarget" | "Page.bringToFront", None) => json!({}),
            _ => return Ok(None),
        }))
    }

    async fn open_tab(&mut self, context: Option<&str>) -> Result<Value> {
        let blank = json!({ "url": "about:blank" });
        let mut parameters = blank.clone();
        context.into_iter().for_each(|context| parameters["browserContextId"] = context.into());
        let created = self.query(BROWSER, "Target.createTarget", parameters).await?;
        let Some(target) = created["targetId"].as_str() else { return Ok(json!({})) };
        self.wait_until(RESPONSE_BOUND, |browser| browser.tabs.is_top_frame(target)).await?;
        let session = self.active_session()?;
        // Whether its first document gets the page scripts is a matter of luck, so it is given a second.
        self.query(&session, "Page.navigate", blank.clone()).await?;
        self.query(&session, "Runtime.evaluate", json!({ "expression": "0" })).await?;
        self.rename_next_document().await?;
        self.query(&session, "Page.navigate", blank).await?;
        self.query(&session, "Runtime.evaluate", json!({ "expression": "0" })).await?;
        Ok(created)
    }

    /// A run always has a tab to observe, so the last one gives way to a blank one.
    async fn close_tabs(&mut self, targets: &[&str], method: &str, parameters: Value) -> Result<Value> {
        if self.tabs.open.iter().all(|tab| targets.contains(&tab.target.as_str())) {
            self.open_tab(None).await?;
        }
        if self.call(BROWSER, &AnyCommand(method, &parameters)).await?.is_some() {
            let are_closed = |browser: &Self| targets.iter().all(|target| !browser.tabs.is_top_frame(target));
            self.wait_for_page(RESPONSE_BOUND, are_closed).await?;
        }
        Ok(json!({ "success": true }))
    }
}
