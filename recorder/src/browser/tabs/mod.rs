//! Tabs, each set up before it runs. The agent works in the newest.

mod starters;
mod workers;

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use chromiumoxide::cdp::{
    browser_protocol::{animation, browser::BrowserContextId, emulation, inspector, network, page as cdp_page, target},
    js_protocol::runtime,
};
use reenact_store::event::{Notice, Viewport};
use serde::Deserialize;

use self::workers::Workers;
use super::{
    Browser,
    cdp::{BROWSER, CallId, SessionId},
    messages::Purpose,
    page,
};
use crate::{Error, Result};

/// How long a navigation that a page asked for counts as under way before it makes a request.
const NAVIGATION_PATIENCE: Duration = Duration::from_millis(500);
/// How long a new tab or worker counts as under way before its scripts run.
const START_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Tabs {
    pub user_agent: String,
    pub build: String,
    /// Stays the active one, whatever opens meanwhile.
    pub kept: Option<SessionId>,
    pub expects_no_document: bool,
    /// The one that an attached agent has brought to the front since the newest opened.
    pub chosen: Option<SessionId>,
    /// Oldest first.
    pub open: Vec<Tab>,
    pub workers: Workers,
    tabs_seen: u32,
    /// With the step and the time, this tells apart the documents that one frame has in turn.
    documents_delivered: u64,
    navigation_expected_at: Option<Instant>,
    /// Frames on their way to a document that needs no network, and so cannot be held.
    local_navigations: HashSet<String>,
    /// A link is being opened in a tab that the browser is yet to make.
    awaits_tab: bool,
}

pub struct Tab {
    pub session: SessionId,
    /// Also the id of its main frame.
    pub target: String,
    /// The address that an error page stands for.
    pub unreachable_url: Option<String>,
    has_navigated: bool,
    is_closing: bool,
    has_opener: bool,
    /// A page opened it, and its first document is about to appear.
    is_committing: bool,
    pub number: u32,
    pub viewport: Viewport,
    starter: Option<String>,
    /// When it was opened by a page, or last dropped its documents.
    emptied_at: Option<Instant>,
    /// A call sent as the latest navigation began, which is answered when that is over.
    navigation_probe: Option<CallId>,
}

impl Tabs {
    pub fn active(&self) -> Option<&Tab> {
        let find = |session: &Option<SessionId>| self.open.iter().find(|tab| Some(&tab.session) == session.as_ref());
        find(&self.kept).or(find(&self.chosen)).or(self.open.last())
    }

    pub fn is_top_frame(&self, frame: &str) -> bool {
        self.open.iter().any(|tab| tab.target == frame)
    }

    pub fn is_committing(&self) -> bool {
        self.open.iter().any(|tab| tab.is_committing)
    }

    pub fn expect_navigation(&mut self) {
        self.navigation_expected_at = Some(Instant::now());
    }

    pub fn navigation_began(&mut self) {
        self.navigation_expected_at = None;
    }
}

/// Overriding the user agent would otherwise leave these empty, which no real browser does.
fn client_hints(build: &str) -> emulation::UserAgentMetadata {
    let brands = |version: &str| Some(vec![emulation::UserAgentBrandVersion::new("Chromium", version)]);
    emulation::UserAgentMetadata {
        brands: brands(build.split('.').next().unwrap_or_default()),
        full_version_list: brands(build),
        platform: if cfg!(target_os = "macos") { "macOS" } else { "Linux" }.into(),
        platform_version: String::new(),
        architecture: if cfg!(target_arch = "aarch64") { "arm" } else { "x86" }.into(),
        model: String::new(),
        mobile: false,
        bitness: Some("64".into()),
        wow64: None,
        form_factors: None,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attached {
    session_id: SessionId,
    target_info: TargetInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TargetInfo {
    target_id: String,
    r#type: String,
    url: String,
    #[serde(default)]
    can_access_opener: bool,
    browser_context_id: Option<BrowserContextId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Detached {
    session_id: SessionId,
}

#[derive(Deserialize)]
pub struct FrameNavigated {
    frame: NavigatedFrame,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NavigatedFrame {
    id: String,
    loader_id: String,
    security_origin: String,
    unreachable_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FrameDetached {
    frame_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NavigationRequested {
    frame_id: String,
    url: String,
    disposition: String,
}

impl Browser {
    pub(super) fn active_session(&self) -> Result<SessionId> {
        let tab = self.tabs.active().ok_or_else(|| Error::Computer("the browser's last tab was closed".into()))?;
        Ok(tab.session.clone())
    }

    pub(super) fn viewport(&self) -> Viewport {
        self.tabs.active().map_or(self.setup.viewport, |tab| tab.viewport)
    }

    /// Whether a navigation, tab or worker has been announced and is yet to show up.
    pub(super) fn is_expecting_realm(&self) -> bool {
        let Tabs { open, workers, navigation_expected_at, .. } = &self.tabs;
        let tabs = open.iter().filter_map(|tab| Some((&tab.session, tab.emptied_at?)));
        let mut all = tabs.chain(workers.attached());
        navigation_expected_at.is_some_and(|at| at.elapsed() < NAVIGATION_PATIENCE)
            || self.is_active_tab_navigating()
            || open.iter().any(|tab| tab.is_closing)
            || all.any(|(session, since)| since.elapsed() < START_PATIENCE && !self.realms.has_any_in(session))
    }

    pub(super) fn on_navigation_requested(&mut self, requested: NavigationRequested) {
        let NavigationRequested { frame_id, url, disposition } = requested;
        self.tabs.awaits_tab |= disposition.starts_with("new");
        self.tabs.expect_navigation();
        self.tabs.local_navigations.remove(&frame_id);
        if ["about:srcdoc", "data:", "blob:"].iter().any(|start| url.starts_with(start))
            && !self.tabs.is_top_frame(&frame_id)
        {
            self.tabs.local_navigations.insert(frame_id);
        }
    }

    /// A document or tab that cannot be held must start at the page time at which it was asked for.
    pub(super) async fn finish_local_navigations(&mut self) -> Result<()> {
        let are_finished = |browser: &Self| browser.tabs.local_navigations.is_empty() && !browser.tabs.awaits_tab;
        if !are_finished(self) {
            self.wait_for_page(START_PATIENCE, are_finished).await?;
            self.tabs.local_navigations.clear();
            self.tabs.awaits_tab = false;
        }
        Ok(())
    }

    /// From the moment that a tab drops its old documents, calls to it no longer wait for the network.
    pub(super) fn on_documents_replaced(&mut self, session: &str) {
        self.on_contexts_gone(session, None);
        let Some(tab) = self.tabs.open.iter_mut().find(|tab| tab.session == session) else { return };
        (tab.navigation_probe, tab.emptied_at) = (None, Some(Instant::now()));
    }

    pub(super) fn on_document_requested(&mut self, frame: &str) {
        self.tabs.navigation_began();
        if let Some(index) = self.tabs.open.iter().position(|tab| tab.target == frame) {
            let probe =
                self.send(&self.tabs.open[index].session.clone(), &runtime::EvaluateParams::new("0"), Purpose::Probe);
            self.tabs.open[index].navigation_probe = Some(probe);
        }
    }

    /// While a tab is getting a new top document, the browser holds back every call to it.
    pub(super) fn is_navigating(&self, session: &str) -> bool {
        let probe = self.tabs.open.iter().find(|tab| tab.session == session).and_then(|tab| tab.navigation_probe);
        probe.is_some_and(|call| self.calls.is_open(call))
    }

    /// The call that tells when the navigation under way in a top frame is over.
    pub(super) fn navigation_probe(&self, frame: &str) -> Option<CallId> {
        let tab = self.tabs.open.iter().find(|tab| tab.target == frame)?;
        tab.navigation_probe.filter(|&call| self.calls.is_open(call))
    }

    /// A tab that was opened only for a download has nothing to show, and a browser with a window closes it too.
    pub(super) fn close_if_blank(&mut self, frame: &str) {
        self.tabs.local_navigations.remove(frame);
        self.close_later_tab(|tab| tab.target == frame && !tab.has_navigated);
    }

    /// Returns whether there was such a tab. The first is never closed.
    pub(super) fn close_later_tab(&mut self, is_wanted: impl Fn(&Tab) -> bool) -> bool {
        let Some(tab) = self.tabs.open.iter_mut().skip(1).find(|tab| is_wanted(tab)) else { return false };
        tab.is_closing = true;
        let closing = target::CloseTargetParams::new(tab.target.clone());
        self.tell(BROWSER, &closing);
        true
    }

    pub(super) fn is_active_tab_navigating(&self) -> bool {
        self.tabs.active().is_some_and(|tab| self.is_navigating(&tab.session))
    }

    pub(super) fn attach_to_children(&mut self, session: &str) {
        let kinds: &[&str] =
            if session == BROWSER { &["page", "service_worker", "shared_worker"] } else { &["worker", "worklet"] };
        let filter = kinds.iter().map(|&kind| target::FilterEntry { exclude: None, r#type: Some(kind.into()) });
        let filter = Some(target::TargetFilter::new(filter.collect::<Vec<_>>()));
        self.tell(
            session,
            &target::SetAutoAttachParams {
                flatten: Some(true),
                filter,
                ..target::SetAutoAttachParams::new(true, true)
            },
        );
    }

    pub(super) fn on_attached(&mut self, parent: &str, Attached { session_id: session, target_info: info }: Attached) {
        if info.r#type == "browser" {
            return;
        }
        let is_internal = info.url.starts_with("devtools:") || info.url.starts_with("chrome-extension:");
        let is_foreign = parent == BROWSER && self.is_foreign(info.browser_context_id.as_ref());
        // A worklet waits to be started even if it is not attached to, and starting it is all that it needs.
        if !is_internal && !is_foreign && info.r#type != "worklet" {
            self.tell(&session, &runtime::EnableParams::default());
            self.tell(&session, &runtime::AddBindingParams::new(page::BINDING));
            // Otherwise every error that a page makes, thrown or not, has its whole stack taken.
            self.tell(&session, &runtime::SetMaxCallStackSizeToCaptureParams::new(0));
            // Bodies are taken from interception, so the inspector need keep none.
            let no_bodies = network::EnableParams {
                max_total_buffer_size: Some(0),
                max_resource_buffer_size: Some(0),
                max_post_data_size: Some(1),
                ..Default::default()
            };
            self.tell(&session, &no_bodies);
            // What a cache still holds depends on real time and on memory pressure.
            self.tell(&session, &network::SetCacheDisabledParams::new(true));
            self.attach_to_children(&session);
            if info.r#type == "page" {
                self.set_up_tab(&session, info.target_id, info.can_access_opener)
            } else {
                self.set_up_worker(&session, &info.r#type, info.target_id)
            }
        }
        self.tell(&session, &runtime::RunIfWaitingForDebuggerParams::default());
    }

    fn set_up_tab(&mut self, session: &str, target: String, has_opener: bool) {
        let (width, height) = (i64::from(self.setup.viewport.width), i64::from(self.setup.viewport.height));
        let metrics = emulation::SetDeviceMetricsOverrideParams::new(width, height, 1.0, false);
        let light = vec![
            emulation::MediaFeature::new("prefers-color-scheme", "light"),
            emulation::MediaFeature::new("prefers-reduced-motion", "no-preference"),
        ];
        if self.options.remote.is_some() {
            // A browser that reenact launches has a flag for this.
            self.tell(session, &emulation::SetScrollbarsHiddenParams::new(true));
        }
        self.tell(session, &cdp_page::EnableParams::default());
        self.tell(session, &inspector::EnableParams::default());
        self.tell(
            session,
            &emulation::SetDeviceMetricsOverrideParams {
                screen_width: Some(width),
                screen_height: Some(height),
                position_x: Some(0),
                position_y: Some(0),
                ..metrics
            },
        );
        self.tell(session, &emulation::SetEmulatedMediaParams { media: None, features: Some(light) });
        self.tell(session, &emulation::SetFocusEmulationEnabledParams::new(true));
        self.tell(session, &emulation::SetLocaleOverrideParams { locale: Some(self.setup.locale.clone()) });
        self.tell(
            session,
            &emulation::SetUserAgentOverrideParams {
                accept_language: Some(self.setup.locale.clone()),
                user_agent_metadata: Some(client_hints(&self.tabs.build)),
                ..emulation::SetUserAgentOverrideParams::new(&self.tabs.user_agent)
            },
        );
        self.tell(session, &cdp_page::SetInterceptFileChooserDialogParams::new(true));
        self.stop_timeline(session);

        self.tabs.tabs_seen += 1;
        (self.tabs.awaits_tab, self.tabs.chosen) = (false, None);
        let number = self.tabs.tabs_seen;
        self.tabs.open.push(Tab {
            session: session.into(),
            target,
            unreachable_url: None,
            has_navigated: false,
            is_closing: false,
            has_opener,
            is_committing: false,
            number,
            viewport: self.setup.viewport,
            starter: None,
            navigation_probe: None,
            emptied_at: (number > 1).then(Instant::now),
        });
        // An opener can write to the blank document at once. Any other tab's is only ever left.
        let at_once = |source: &str| cdp_page::AddScriptToEvaluateOnNewDocumentParams {
            run_immediately: Some(has_opener),
            ..source.into()
        };
        self.tell(session, &at_once(&self.realms.installer));
        self.send(session, &at_once(&self.starter_for(number)), Purpose::Starter);
        if number > 1 {
            self.tabs.navigation_began();
            self.pace.milestones += 1;
            self.notice(Notice::TabOpened);
        }
    }

    /// At a navigation each session on a tab sets the rate again, so all of them must ask for this.
    pub(super) fn stop_timeline(&mut self, session: &str) {
        self.tell(session, &animation::EnableParams::default());
        self.tell(session, &animation::SetPlaybackRateParams::new(0.0));
    }

    pub(super) fn on_detached(&mut self, Detached { session_id: session }: Detached) {
        self.calls.abandon(&session);
        self.on_contexts_gone(&session, None);
        self.abandon_loads(|load| load.session == session);
        self.tabs.workers.forget(&session);
        if let Some(index) = self.tabs.open.iter().position(|tab| tab.session == session) {
            self.tabs.open.remove(index);
            self.pace.milestones += 1;
            self.notice(Notice::TabClosed);
            if let Ok(session) = self.active_session() {
                self.tell(&session, &cdp_page::BringToFrontParams::default());
            }
        }
    }

    pub(super) fn on_crashed(&mut self, session: &str) -> Result<()> {
        if self.tabs.open.iter().any(|tab| tab.session == session) {
            return Err(self.breakdown("the page crashed", "it may have run out of memory"));
        }
        Ok(())
    }

    pub(super) fn on_frame_navigated(&mut self, _session: &str, FrameNavigated { frame }: FrameNavigated) {
        // A remote browser may give the document a new frame host, which would get a starter that was held back.
        if self.options.remote.is_some() && self.tabs.is_top_frame(&frame.id) {
            self.refresh_starters_where(|_, _| true);
        }
        self.tabs.navigation_began();
        self.tabs.local_navigations.remove(&frame.id);
        self.files.visited_origins.insert(frame.security_origin);
        self.abandon_loads(|load| load.frame.as_ref() == Some(&frame.id) && load.loader != frame.loader_id);
        if let Some(tab) = self.tabs.open.iter_mut().find(|tab| tab.target == frame.id) {
            (tab.unreachable_url, tab.is_committing) = (frame.unreachable_url, false);
            if !std::mem::replace(&mut tab.has_navigated, true) && tab.number > 1 {
                // One that was opened in the background may never draw.
                self.pipe.send(&tab.session, &cdp_page::BringToFrontParams::default());
            }
        }
    }

    pub(super) fn on_frame_detached(&mut self, FrameDetached { frame_id }: FrameDetached) {
        self.tabs.local_navigations.remove(&frame_id);
        self.abandon_loads(|load| load.frame.as_ref() == Some(&frame_id));
    }
}
