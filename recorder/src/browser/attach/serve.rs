//! Serves one of the agent's requests other than input, and says which step it makes, if any.

use std::time::Duration;

use reenact_store::{
    Blob,
    event::{Action, ChosenFile, Command, Effect, Event, Input, Notice},
};
use serde_json::{Value, json};

use super::{
    commands::{objection, viewport},
    lockstep::{Lockstep, likeness},
    methods::{Treatment, treatment},
    relay::{Pending, Request},
};
use crate::{
    Result,
    browser::{Browser, files::Files},
};

/// How long the page stands still for a read.
const READ_PATIENCE: Duration = Duration::from_secs(2);
/// How far page time may be behind when a script runs. Timers that it sets are early by as much.
const SCRIPT_LAG: Duration = Duration::from_millis(50);
/// These act on the tab in front.
const IN_FRONT: [&str; 5] =
    ["Input.", "Page.navigate", "Page.reload", "Page.captureScreenshot", "Emulation.setDeviceMetricsOverride"];

/// Absent while recording.
pub type Pacing<'a, 'b> = &'a mut Option<Lockstep<'b>>;

impl Browser {
    pub(super) async fn serve(&mut self, mut request: Request, pacing: Pacing<'_, '_>) -> Result<Option<Action>> {
        let session = self.session_of(&request.caller).await?;
        let (treatment, tab) = (treatment(&request.method), self.tab_of(&session).map(|tab| tab.target.clone()));
        if let Some(number) =
            self.tab_behind(&session).filter(|_| IN_FRONT.iter().any(|start| request.method.starts_with(start)))
        {
            self.agent.queue.push_front(request);
            return self.show_tab(number, pacing).await.map(Some);
        }
        let is_top = request.get("frameId").as_str().is_none_or(|frame| tab.as_deref() == Some(frame));
        match (request.method.as_str(), treatment) {
            ("Page.navigate", _) if is_top && tab.is_some() => {
                let url = request.get("url").as_str().unwrap_or_default().to_owned();
                if request.get("referrer").as_str().is_some_and(|referrer| !referrer.is_empty()) {
                    self.name_once("a referrer for a navigation, left out here");
                }
                self.agent.navigator = Some(request.caller);
                return Ok(Some(Action::Goto { url }));
            }
            ("Page.captureScreenshot", _) if request.get("captureBeyondViewport") != true => {
                self.keep_up(Duration::ZERO).await?;
                self.take_place(&request.method, pacing).await?;
                let call = self.pass_on(&self.own_session(&session).unwrap_or(session), request);
                self.draw_until_answered(call).await?;
            }
            (_, Treatment::Setting | Treatment::Script) if self.agent.relay.is_worker(&session) => {
                if request.method.starts_with("Runtime.") {
                    self.name_once("a script of the agent's in a worker");
                }
                self.pass_on(&session, request);
            }
            ("Page.close", _) => {
                (request.method, request.params) =
                    ("Target.closeTarget".into(), [("targetId".into(), json!(tab))].into_iter().collect());
                self.agent.queue.push_front(request);
            }
            ("Page.bringToFront" | "Target.activateTarget", _) => {
                self.agent.relay.accept(&request.caller);
                let target = request.get("targetId").as_str().or(tab.as_deref());
                let wanted = self.tabs.open.iter().find(|tab| Some(tab.target.as_str()) == target);
                if let Some(number) = wanted.and_then(|tab| self.tab_behind(&tab.session)) {
                    return self.show_tab(number, pacing).await.map(Some);
                }
            }
            (_, Treatment::Setting | Treatment::Script) => return self.serve_logged(&session, request, pacing).await,
            (_, Treatment::Special) => return self.serve_special(&session, request).await,
            (_, Treatment::Read) => {
                self.take_place(&request.method, pacing).await?;
                let call = self.pass_on(&session, request);
                let is_over =
                    |browser: &Self| !browser.agent.relay.pending.contains_key(&call) || browser.is_held_back(&session);
                self.wait_for_page(READ_PATIENCE, is_over).await?;
            }
            (method, Treatment::Unrepeatable) => {
                self.name_once(&format!("the agent's command {method}"));
                self.pass_on(&session, request);
            }
            (_, Treatment::Housekeeping | Treatment::Urgent) => drop(self.pass_on(&session, request)),
            (_, Treatment::Ignored) => self.agent.relay.accept(&request.caller),
            (_, Treatment::Gesture) => self.agent.relay.refuse(&request.caller, "input goes to a page"),
            (method, Treatment::Refused) => {
                self.agent.relay.refuse(&request.caller, format!("reenact does not pass {method} on to its browser"));
            }
        }
        Ok(None)
    }

    async fn serve_special(&mut self, session: &str, mut request: Request) -> Result<Option<Action>> {
        match request.method.as_str() {
            "Page.reload" => {
                self.agent.answered_by_step.push(request.caller);
                return Ok(Some(Action::Reload));
            }
            "Page.navigateToHistoryEntry" => return self.serve_history(session, request).await,
            "Page.handleJavaScriptDialog" => return Ok(self.serve_dialog(session, request)),
            "Target.attachToTarget" | "Target.setAutoAttach" if request.get("autoAttach") != false => {
                if request.get("flatten") != true {
                    self.agent.relay.refuse(&request.caller, "reenact has only flat sessions: pass flatten");
                    return Ok(None);
                }
                // The agent is not heard during a step, so nothing may wait for it.
                request.params.entry("waitForDebuggerOnStart").and_modify(|waits| *waits = false.into());
                self.pass_on(session, request);
                return Ok(None);
            }
            "Input.setInterceptDrags" => {
                self.agent.drag_listener = (request.get("enabled") == true).then(|| session.into())
            }
            "Target.detachFromTarget" => self.agent.relay.disown(request.get("sessionId").as_str().unwrap_or_default()),
            "Browser.setDownloadBehavior" | "Page.setDownloadBehavior" => {
                self.agent.downloads.arrange(session, &request)
            }
            "Security.setIgnoreCertificateErrors" if request.get("ignore") == true && !self.options.insecure => {
                self.name_once("an exception for invalid certificates, which only --insecure grants");
            }
            _ => {}
        }
        self.agent.relay.accept(&request.caller);
        if request.method == "Browser.close" {
            self.agent.relay.hang_up(request.caller.connection);
        }
        Ok(None)
    }

    /// A longer way through history is one step for each entry.
    async fn serve_history(&mut self, session: &str, request: Request) -> Result<Option<Action>> {
        let history = self.query(session, "Page.getNavigationHistory", json!({})).await?;
        let entries = history["entries"].as_array().into_iter().flatten();
        let wanted = entries.zip(0..).find(|(entry, _)| entry["id"] == *request.get("entryId")).map(|(_, index)| index);
        let Some(by) = wanted.zip(history["currentIndex"].as_i64()).map(|(wanted, current): (i64, _)| wanted - current)
        else {
            self.agent.relay.refuse(&request.caller, "No entry with passed id");
            return Ok(None);
        };
        let action = [Action::Back, Action::Reload, Action::Forward][(by.signum() + 1) as usize].clone();
        self.agent.steps_due.extend(std::iter::repeat_n(action, by.unsigned_abs().max(1) as usize));
        self.agent.answered_by_step.push(request.caller);
        Ok(None)
    }

    fn serve_dialog(&mut self, session: &str, request: Request) -> Option<Action> {
        if self.agent.relay.take_alert(session) {
            self.agent.relay.accept(&request.caller);
            self.agent.relay.emit(session, "Page.javascriptDialogClosed", &json!({ "result": true, "userInput": "" }));
            return None;
        }
        let Some(dialog) = &self.dialog else {
            self.agent.relay.refuse(&request.caller, "No dialog is showing");
            return None;
        };
        // One that came up between two steps must be observed before it can be answered.
        if !dialog.is_announced {
            self.agent.queue.push_front(request);
            return Some(Action::Screenshot);
        }
        let press = |key: &str| Action::KeyPress { keys: vec![key.into()] };
        let answer = match request.get("promptText").as_str().filter(|_| dialog.takes_text()) {
            _ if request.get("accept") != true => press("Escape"),
            Some(text) => Action::Type { text: format!("{text}\n") },
            None => press("Enter"),
        };
        self.agent.answered_by_step.push(request.caller);
        Some(answer)
    }

    async fn serve_logged(
        &mut self,
        session: &str,
        mut request: Request,
        pacing: Pacing<'_, '_>,
    ) -> Result<Option<Action>> {
        let (given, mut tab) = (request.parameters(), self.tab_of(session).map(|tab| tab.number));
        let paths = given["files"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let files = match (objection(&request.method, &given), Files::offering(&paths.collect::<Vec<_>>())) {
            (None, Ok(files)) => files.offered,
            (objection, files) => {
                let cause = objection.map(str::to_owned).or(files.err().map(|error| error.to_string()));
                self.agent.relay.refuse(&request.caller, cause.unwrap_or_default());
                return Ok(None);
            }
        };
        if given["mobile"] == true {
            self.name_once("a phone's zoom, left out here");
        }
        if request.method.starts_with("Target.") {
            tab = self.tabs.open.iter().find(|tab| given["targetId"] == tab.target).map(|tab| tab.number);
        }
        // The log has the text in its action and the files by content, and the first context has no id there.
        let is_first_context = !self.agent.results.knows_context(&given["browserContextId"]);
        let left_out = ["files", "targetId", if is_first_context { "browserContextId" } else { "" }];
        request.params.retain(|key, _| !left_out.contains(&key.as_str()) && request.method != "Input.insertText");
        let (mut parameters, Request { caller, method, .. }) = (request.parameters(), request);
        if let Some(lockstep) = pacing {
            (lockstep.rehearsal.disguise)(&method, &mut parameters);
        }

        match pacing {
            Some(lockstep) => self.step_to(lockstep, likeness(&method, &parameters)).await?,
            None => self.keep_up(SCRIPT_LAG).await?,
        }
        let is_watched = treatment(&method) == Treatment::Script || !files.is_empty();
        let watch = if is_watched { Some(self.begin_watch(session).await?) } else { None };
        let (described, is_whole) = self.describe_ids(session, &method, &parameters).await?;
        let command = self.log_command(tab, &method, described.to_string(), files, pacing);
        let (tabs, size) = (self.tabs.open.iter().map(|tab| tab.number).collect::<Vec<_>>(), self.viewport());
        if is_watched {
            // Like an action, it may do something that cannot be undone.
            self.log.commit().await?;
        }
        self.run_command(&command, session, parameters, Some(caller)).await?;

        let effect = match (method.as_str(), watch) {
            (_, Some(watch)) => self.end_watch(watch).await?,
            ("Input.insertText", _) => {
                return Ok(Some(Action::Type { text: given["text"].as_str().unwrap_or_default().into() }));
            }
            ("Target.createTarget", _) => {
                let url = given["url"].as_str().filter(|url| !["", "about:blank"].contains(url));
                self.agent.steps_due.extend(url.map(|url| Action::Goto { url: url.into() }));
                Some(Effect::OpenTab)
            }
            _ if !self.tabs.open.iter().map(|tab| tab.number).eq(tabs) => Some(Effect::CloseTab),
            _ => (self.viewport() != size).then(|| Effect::Resize(viewport(&given).unwrap_or(self.setup.viewport))),
        };
        if effect.is_some() && !is_whole {
            self.name_once("a script of the agent's on an object that came with an event");
        }
        // A script that waits may need frames, which only the tab in front gets.
        let is_waiting =
            self.agent.relay.pending.values().any(|pending: &Pending| pending.command == Some(command.number));
        let behind = self.tab_behind(session).filter(|_| is_watched && (is_waiting || effect.is_some()));
        let shown = match behind {
            Some(number) => Some(self.show_tab(number, pacing).await?),
            None => None,
        };
        match effect {
            Some(effect) => self.step_for(command.number, effect).await.map(Some),
            None => Ok(shown),
        }
    }

    pub(super) async fn show_tab(&mut self, number: u32, pacing: Pacing<'_, '_>) -> Result<Action> {
        let (method, parameters) = ("Page.bringToFront", json!({}));
        if let Some(lockstep) = pacing {
            self.step_to(lockstep, likeness(method, &parameters)).await?;
        }
        let command = self.log_command(Some(number), method, parameters.to_string(), Vec::new(), pacing);
        self.run_command(&command, "", parameters, None).await?;
        self.step_for(command.number, Effect::ShowTab { number }).await
    }

    /// A read changes nothing, but what it finds depends on its place among the page's inputs.
    async fn take_place(&mut self, method: &str, pacing: Pacing<'_, '_>) -> Result<()> {
        self.log_command(None, method, String::new(), Vec::new(), pacing);
        match pacing {
            Some(lockstep) => self.step_to(lockstep, likeness(method, &Value::Null)).await,
            None => Ok(()),
        }
    }

    /// A replay's log gets none of the commands. They may hold a password that it never sees typed, and so cannot scrub.
    fn log_command(
        &mut self,
        tab: Option<u32>,
        method: &str,
        parameters: String,
        files: Vec<ChosenFile>,
        pacing: Pacing<'_, '_>,
    ) -> Command {
        self.agent.commands += 1;
        let command = Command {
            number: self.agent.commands,
            tab,
            method: method.into(),
            parameters: Blob::new(parameters),
            files,
        };
        match pacing {
            Some(lockstep) => (lockstep.rehearsal.on_command)(&command),
            None => self.log.append(Event::Input(Input::Command(Box::new(command.clone())))),
        }
        command
    }

    pub(super) fn name_once(&mut self, feature: &str) {
        if self.agent.named.insert(feature.into()) {
            self.notice(Notice::Uncontrolled { feature: feature.into() });
        }
    }
}
