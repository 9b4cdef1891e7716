//! Runs one logged command. An agent's own and a log's go through the same code here.

use std::time::{Duration, Instant};

use reenact_store::event::{Command, Notice, Viewport};
use serde_json::{Value, json, value::to_raw_value};

use super::{
    methods::{Treatment, treatment},
    relay::{AnyCommand, Caller, Pending},
};
use crate::{
    Result,
    browser::{
        Browser,
        cdp::{self, CallId, SessionId},
        messages::{Purpose, RESPONSE_BOUND},
        page::Operation,
        screen::FrameClock,
    },
};

const NOT_THERE: &str = "the element, frame or tab that the agent's command names is not there";
const VIEWPORT_SIDES: std::ops::RangeInclusive<u64> = 1..=8192;
const FRAME_PAUSE: Duration = Duration::from_millis(2);

/// Why a command may not run, whoever gives it.
pub fn objection(method: &str, parameters: &Value) -> Option<&'static str> {
    let is_web = |url: &str| url.starts_with("http://") || url.starts_with("https://") || url == "about:blank";
    let is_given = |value: &Value| value.as_array().is_some_and(|items| !items.is_empty());
    match method {
        "Target.createBrowserContext" if parameters["proxyServer"].is_string() => {
            Some("a context may not have a proxy of its own; pass --proxy to reenact")
        }
        "Page.navigate" if !parameters["url"].as_str().is_some_and(is_web) => {
            Some("a frame may only go to an http(s) URL")
        }
        "Input.dispatchDragEvent" if is_given(&parameters["data"]["files"]) => {
            Some("local files may not be dragged in")
        }
        "Emulation.setDeviceMetricsOverride" if viewport(parameters).is_none() => {
            Some("a viewport's sides are 1 to 8192")
        }
        _ => None,
    }
}

pub fn viewport(parameters: &Value) -> Option<Viewport> {
    let side =
        |name: &str| parameters[name].as_u64().filter(|side| VIEWPORT_SIDES.contains(side)).map(|side| side as u32);
    Some(Viewport { width: side("width")?, height: side("height")? })
}

impl Browser {
    /// Does what the log says that the agent did, as far as a log may.
    pub(in crate::browser) async fn repeat_command(&mut self, command: &Command) -> Result<()> {
        if !matches!(treatment(&command.method), Treatment::Setting | Treatment::Script) || command.parameters.len == 0
        {
            return Ok(());
        }
        self.agent.results.faults.insert(command.number, Some(NOT_THERE.into()));
        let logged = cdp::parse::<Value>(&String::from_utf8_lossy(&self.bytes_of(&command.parameters)?));
        let (Ok(logged @ Value::Object(_)), Some(session)) = (logged, self.stand_in_session(command.tab).await?) else {
            return Ok(());
        };
        match self.look_up_ids(&session, logged).await? {
            Some(parameters) => self.run_command(command, &session, parameters, None).await,
            None => Ok(()),
        }
    }

    /// A session in the place of the agent's, so that its scripts come after the run's own as they did then.
    async fn stand_in_session(&mut self, tab: Option<u32>) -> Result<Option<SessionId>> {
        if !self.agent.stand_ins.contains_key(&None) {
            let root = self.open_session(None).await?;
            self.agent.stand_ins.insert(None, root);
        }
        let target = self.tabs.open.iter().find(|open| Some(open.number) == tab).map(|open| open.target.clone());
        if tab.is_some() && target.is_none() {
            return Ok(None);
        }
        if !self.agent.stand_ins.contains_key(&tab) {
            let (root, attach) = (self.agent.stand_ins[&None].clone(), json!({ "targetId": target, "flatten": true }));
            let attached: Value = self.ask(&root, &AnyCommand("Target.attachToTarget", &attach)).await?;
            let session = attached["sessionId"].as_str().unwrap_or_default().to_owned();
            for method in ["Page.enable", "Runtime.enable", "Network.enable"] {
                self.query(&session, method, json!({})).await?;
            }
            self.agent.stand_ins.insert(tab, session);
        }
        Ok(self.agent.stand_ins.get(&tab).cloned())
    }

    /// Returns once the page has done all that follows at this moment. A promise may be left to later inputs.
    pub(super) async fn run_command(
        &mut self,
        command: &Command,
        session: &str,
        mut parameters: Value,
        caller: Option<Caller>,
    ) -> Result<()> {
        let (mut method, own) = (command.method.as_str(), self.own_session(session).unwrap_or_default());
        let pending = Pending { caller, command: Some(command.number), session: session.into() };
        let objection = objection(method, &parameters);
        self.agent.results.faults.insert(command.number, objection.map(str::to_owned));
        let done = match objection {
            Some(objection) => Some(Err(objection.to_owned())),
            None => self.arrange_tabs(command, &parameters).await?.map(Ok),
        };
        if let Some(done) = done {
            self.conclude(pending, done.map(|result| to_raw_value(&result).unwrap_or_default()));
            return Ok(());
        }
        match method {
            "Input.insertText" => {
                self.devices.inserts_text = true;
                self.agent.answered_by_step.extend(pending.caller);
                return Ok(());
            }
            "DOM.setFileInputFiles" => parameters["files"] = json!(self.copy_files(&command.files)?),
            "Emulation.setDeviceMetricsOverride" | "Emulation.clearDeviceMetricsOverride" => {
                parameters = self.resize(&own, parameters);
                method = "Emulation.setDeviceMetricsOverride";
            }
            "Storage.setCookies" | "Network.setCookies" | "Network.setCookie" => self.keep_lifetimes(&mut parameters),
            _ => {}
        }
        self.confine_to_context(method, &mut parameters);
        // Of two sessions that emulate, each would undo the other's work.
        let is_emulation = method.starts_with("Emulation.") || method == "Page.captureScreenshot";
        let session = if is_emulation && !own.is_empty() { &own } else { session };
        let call = self.pipe.send(session, &AnyCommand(method, &parameters));
        self.agent.relay.pending.insert(call, pending);
        if method.starts_with("Input.") || method == "Page.captureScreenshot" {
            self.draw_until_answered(call).await?;
        }
        let may_take_long =
            parameters["awaitPromise"] == true || ["Runtime.awaitPromise", "Page.navigate"].contains(&method);
        let barrier = may_take_long.then(|| {
            self.send(session, &AnyCommand("Runtime.evaluate", &json!({ "expression": "0" })), Purpose::Probe)
        });
        let has_run = |browser: &Self| {
            !browser.agent.relay.pending.contains_key(&call)
                || barrier.is_some_and(|barrier| !browser.calls.is_open(barrier))
                || browser.is_held_back(session)
        };
        self.wait_for_page(RESPONSE_BOUND, has_run).await?;
        for realm in self.documents_of(session) {
            self.operate(&realm, &Operation::Settle).await?;
        }
        Ok(())
    }

    /// Screenshots and touches only come about as frames are drawn.
    pub(super) async fn draw_until_answered(&mut self, call: CallId) -> Result<()> {
        let (began, is_answered) = (Instant::now(), |browser: &Self| !browser.agent.relay.pending.contains_key(&call));
        while !self.wait_for_page(FRAME_PAUSE, is_answered).await?
            && self.top_realm().is_some()
            && began.elapsed() < RESPONSE_BOUND
        {
            if self.frame_clock == FrameClock::Ours {
                self.draw(true).await?;
            }
        }
        Ok(())
    }

    /// A run's points are its frames' pixels, so the scale stays 1, and no page is zoomed out as on a phone.
    fn resize(&mut self, session: &str, mut parameters: Value) -> Value {
        let size = viewport(&parameters).unwrap_or(self.setup.viewport);
        self.tabs.open.iter_mut().filter(|tab| tab.session == session).for_each(|tab| tab.viewport = size);
        let fixed = [("width", json!(size.width)), ("height", json!(size.height)), ("deviceScaleFactor", json!(1))];
        for (name, value) in fixed.into_iter().chain([("mobile", json!(false)), ("dontSetVisibleSize", json!(false))]) {
            parameters[name] = value;
        }
        parameters
    }

    /// The browser judges a cookie's date by the real clock, and a replay may come much later.
    fn keep_lifetimes(&self, parameters: &mut Value) {
        let age = (jiff::Timestamp::now().as_millisecond() - self.moment.unix_ms()) as f64 / 1000.0;
        let extend = |cookie: &mut Value| {
            if let Some(expires) = cookie["expires"].as_f64().filter(|&expires| expires > 0.0 && !self.world.is_live())
            {
                cookie["expires"] = json!(expires + age);
            }
        };
        match parameters.get_mut("cookies").and_then(Value::as_array_mut) {
            Some(cookies) => cookies.iter_mut().for_each(extend),
            None => extend(parameters),
        }
    }

    /// Types `text` in one piece and without key events, as an input method does.
    pub(in crate::browser) async fn insert_text(&mut self, text: &str) -> Result<()> {
        if let Some(field) = self.focused_password_field() {
            self.notice(Notice::PasswordTyped { chars: 0..text.chars().count() as u32, field });
        }
        self.call(&self.active_session()?, &AnyCommand("Input.insertText", &json!({ "text": text }))).await?;
        self.settle_documents().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_command_names_a_local_file_a_proxy_or_an_endless_screen() {
        for (method, parameters) in [
            ("Page.navigate", json!({ "url": "file:///notes.txt" })),
            ("Page.navigate", json!({ "url": "view-source:file:///notes.txt" })),
            ("Input.dispatchDragEvent", json!({ "data": { "files": ["/notes.txt"] } })),
            ("Target.createBrowserContext", json!({ "proxyServer": "direct://" })),
            ("Emulation.setDeviceMetricsOverride", json!({ "width": 100_000, "height": 600 })),
        ] {
            assert!(objection(method, &parameters).is_some(), "{method} {parameters}");
        }
        assert_eq!(objection("Page.navigate", &json!({ "url": "https://example.com" })), None);
    }
}
