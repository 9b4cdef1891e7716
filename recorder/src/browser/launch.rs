//! Starts a browser and brings it to the blank page before step 0.

use chromiumoxide::cdp::{
    browser_protocol::{browser, emulation, fetch},
    js_protocol::runtime::EvaluateParams,
};
use reenact_store::{
    Hash, RunWriter,
    event::{BrowserKind, BrowserSetup, Event, Renderer, Viewport},
};
use serde::Deserialize;

use super::{
    Browser, BrowserOptions,
    cdp::BROWSER,
    files::Files,
    messages::RESPONSE_BOUND,
    network::Network,
    page::{self, Moment},
    process::{Process, detect, flags},
    proxy::Proxy,
    realms::{Evaluated, Realms},
    remote,
    screen::FrameClock,
    window::Window,
};
use crate::{Computer, Error, Result, World};

/// The first with everything that the page scripts use.
const OLDEST_MAJOR_VERSION: u32 = 140;
const MAX_VIEWPORT_SIDE: u32 = 8192;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    product: String,
    user_agent: String,
}

/// Starts a browser with a fresh profile, and logs `BrowserStarted`.
pub async fn launch(
    options: BrowserOptions,
    setup: BrowserSetup,
    world: Box<dyn World>,
    log: RunWriter,
) -> Result<Box<dyn Computer>> {
    // A log may come from a stranger.
    let Viewport { width, height } = setup.viewport;
    if width.max(height) > MAX_VIEWPORT_SIDE {
        return Err(Error::Setup(format!(
            "a page of {width}x{height} is over the limit of {MAX_VIEWPORT_SIDE} a side"
        )));
    }
    let files = Files::offering(&options.uploads)?;
    let proxy = Proxy::start(options.network.clone(), world.has_network())?;
    let (process, pipe, kind, name) = match &options.remote {
        Some(address) => {
            (None, remote::connect(address, &options).await?, BrowserKind::Full, "the remote browser".into())
        }
        None => {
            let executable = detect::find(&options)?;
            let (arguments, name) = (
                flags::for_run(&options, &setup, executable.kind, &proxy.server()),
                executable.path.display().to_string(),
            );
            // Service workers can have a process to themselves, which no page's time zone override reaches.
            let (process, pipe) = Process::spawn(&executable, &arguments, &[("TZ", &setup.timezone)])
                .map_err(|error| Error::Setup(format!("cannot start {name}: {error}")))?;
            (Some(process), pipe, executable.kind, name)
        }
    };
    let window =
        if options.headed && !options.inspectable { Some(Window::open(&options, setup.viewport).await?) } else { None };
    let mut browser = Browser {
        window,
        moment: Moment { now: 0, date_offset: setup.start_unix_ms, step: 0, copied: false },
        realms: Realms::new(page::installer(setup.seed, world.as_ref(), &options.network.closed_origins)),
        network: Network::new(world.first_free_exchange()),
        frame_clock: FrameClock::for_browser(kind),
        process,
        captures: Default::default(),
        calls: Default::default(),
        tabs: Default::default(),
        files,
        devices: Default::default(),
        pace: Default::default(),
        agent: Default::default(),
        renderer: None,
        dialog: None,
        notices: Vec::new(),
        last_observation: None,
        last_survey: Default::default(),
        options,
        setup,
        world,
        log,
        pipe,
        proxy,
    };
    let renderer = browser.start(kind).await.map_err(|error| match error {
        Error::Computer(cause) => Error::Setup(format!("cannot start {name}: {cause}")),
        other => other,
    })?;
    browser.renderer = Some(renderer.clone());
    browser.log.append(Event::BrowserStarted { setup: browser.setup.clone(), renderer });
    Ok(Box::new(browser))
}

impl Browser {
    async fn start(&mut self, kind: BrowserKind) -> Result<Renderer> {
        let version: Version = self.ask(BROWSER, &browser::GetVersionParams::default()).await?;
        let build = version.product.rsplit('/').next().unwrap_or_default().to_owned();
        if build
            .split('.')
            .next()
            .and_then(|major| major.parse::<u32>().ok())
            .is_some_and(|major| major < OLDEST_MAJOR_VERSION)
        {
            return Err(Error::Computer(format!(
                "it is version {build}; update it to {OLDEST_MAJOR_VERSION} or later"
            )));
        }
        // Sites treat the headless name differently, and a run should see what a person would.
        self.tabs.user_agent =
            self.options.user_agent.clone().unwrap_or_else(|| version.user_agent.replace("HeadlessChrome", "Chrome"));
        self.tabs.build.clone_from(&build);

        // On the browser's own session, interception covers every frame and worker from its first request.
        self.tell(BROWSER, &fetch::EnableParams { patterns: None, handle_auth_requests: Some(true) });
        self.keep_downloads(None);
        self.attach_to_children(BROWSER);
        if !self.wait_until(RESPONSE_BOUND, |browser| browser.tabs.active().is_some()).await? {
            return Err(Error::Computer("it opened no page".into()));
        }

        let tab = self.active_session()?;
        let timezone = emulation::SetTimezoneOverrideParams::new(&self.setup.timezone);
        if self.call(&tab, &timezone).await?.is_none() {
            let name = &self.setup.timezone;
            return Err(Error::Setup(format!(
                "the browser knows no time zone {name:?}; use a name such as Europe/Paris"
            )));
        }
        let sample: Evaluated<String> = self.ask(&tab, &EvaluateParams::new(page::FINGERPRINT)).await?;
        self.restore_storage_state().await?;
        Ok(Renderer {
            kind,
            build,
            platform: match self.options.remote {
                Some(_) => "remote".into(),
                None => format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            },
            user_agent: self.tabs.user_agent.clone(),
            font_fingerprint: format!("{:?}", Hash::of(sample.result.value.as_bytes())),
        })
    }
}
