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
    Browser, BrowserOptions, NetworkPolicy,
    cdp::{BROWSER, Pipe},
    files::Files,
    messages::RESPONSE_BOUND,
    network::Network,
    page::{self, Moment},
    pool::{Idle, Pooled, Recipe},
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

/// A running browser that a run has to itself.
struct Obtained {
    process: Option<Process>,
    pipe: Pipe,
    kind: BrowserKind,
    /// For messages.
    name: String,
    pooled: Option<Pooled>,
    font_fingerprint: Option<String>,
}

/// Gives the run a fresh profile or context, and logs `BrowserStarted`.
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
    let mut files = Files::offering(&options.uploads)?;
    let proxy = Proxy::start(options.network.clone(), world.has_network())?;
    let Obtained { process, pipe, kind, name, pooled, font_fingerprint } = obtain(&options, &setup, &proxy).await?;
    let scratch = process.as_ref().map(Process::scratch).transpose();
    files.scratch = scratch.map_err(|error| Error::Setup(format!("cannot make a folder for downloads: {error}")))?;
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
        pooled,
        context: None,
        is_in_step: false,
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
        last_finding: None,
        last_survey: Default::default(),
        options,
        setup,
        world,
        log,
        pipe,
        proxy,
    };
    let renderer = browser.start(kind, font_fingerprint).await.map_err(|error| match error {
        Error::Computer(cause) => Error::Setup(format!("cannot start {name}: {cause}")),
        other => other,
    })?;
    browser.renderer = Some(renderer.clone());
    browser.log.append(Event::BrowserStarted { setup: browser.setup.clone(), renderer });
    Ok(Box::new(browser))
}

async fn obtain(options: &BrowserOptions, setup: &BrowserSetup, proxy: &Proxy) -> Result<Obtained> {
    if let Some(address) = &options.remote {
        let (pipe, name) = (remote::connect(address, options).await?, "the remote browser".into());
        return Ok(Obtained {
            process: None,
            pipe,
            kind: BrowserKind::Full,
            name,
            pooled: None,
            font_fingerprint: None,
        });
    }
    let executable = detect::find(options)?;
    let (kind, name) = (executable.kind, executable.path.display().to_string());
    let mut arguments = flags::for_run(options, setup, kind);
    // In a full browser a context is a private window, whose rules differ from those of a recording's profile.
    let pooled = if let Some(pool) = options.pool.as_ref().filter(|_| kind == BrowserKind::HeadlessShell) {
        let recipe = Recipe {
            executable: executable.path.clone(),
            arguments: arguments.clone(),
            timezone: setup.timezone.clone(),
        };
        if let Some(Idle { process, pipe, pooled, font_fingerprint }) = pool.take(&recipe).await {
            let (process, pooled, font_fingerprint) = (Some(process), Some(pooled), Some(font_fingerprint));
            return Ok(Obtained { process, pipe, kind, name, pooled, font_fingerprint });
        }
        let dead_end = Proxy::start(NetworkPolicy::default(), false)?;
        arguments.extend(flags::for_proxy(&dead_end.server()));
        Some(Pooled { recipe, _dead_end: dead_end })
    } else {
        arguments.extend(flags::for_proxy(&proxy.server()));
        arguments.push("about:blank".into());
        None
    };
    // Service workers can have a process to themselves, which no page's time zone override reaches.
    let (process, pipe) = Process::spawn(&executable, &arguments, &[("TZ", &setup.timezone)])
        .map_err(|error| Error::Setup(format!("cannot start {name}: {error}")))?;
    Ok(Obtained { process: Some(process), pipe, kind, name, pooled, font_fingerprint: None })
}

impl Browser {
    async fn start(&mut self, kind: BrowserKind, known_fingerprint: Option<String>) -> Result<Renderer> {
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

        if self.pooled.is_some() || self.options.remote.is_some() {
            self.open_context().await?;
        }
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
        let sampling = format!("{}sampleFonts({})", page::FINGERPRINT, known_fingerprint.is_none());
        let sample: Evaluated<String> = self.ask(&tab, &EvaluateParams::new(sampling)).await?;
        self.restore_storage_state().await?;
        Ok(Renderer {
            kind,
            build,
            platform: match self.options.remote {
                Some(_) => "remote".into(),
                None => format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            },
            user_agent: self.tabs.user_agent.clone(),
            font_fingerprint: known_fingerprint
                .unwrap_or_else(|| format!("{:?}", Hash::of(sample.result.value.as_bytes()))),
        })
    }
}
