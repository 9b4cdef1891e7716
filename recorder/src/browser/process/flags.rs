//! The browser's command line.

use reenact_store::event::{BrowserKind, BrowserSetup, Viewport};

use crate::browser::{BrowserOptions, screen::FrameClock};

const TITLE_BAR_HEIGHT: u32 = 40;
/// Loopback would otherwise go round the proxy.
pub const NO_PROXY_BYPASS: &str = "<-loopback>";

const ALWAYS: &[&str] = &[
    // No port is left open, and the browser exits when the pipe closes.
    "--remote-debugging-pipe=cbor",
    // Nothing talks to the browser's maker, the keychain or the user.
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-sync",
    "--disable-breakpad",
    "--disable-search-engine-choice-screen",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    "--deny-permission-prompts",
];

const FOR_A_RUN: &[&str] = &[
    // Experiments would make two profiles of one build behave differently.
    "--disable-field-trial-config",
    // UDP would otherwise go round the proxy.
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    // The same pixels on every run: software rendering at one scale and colour profile, and whole tiles redrawn.
    "--disable-gpu",
    "--force-device-scale-factor=1",
    "--force-color-profile=srgb",
    "--disable-lcd-text",
    "--disable-partial-raster",
    "--disable-checker-imaging",
    "--hide-scrollbars",
    // Nothing moves by the compositor's real clock. Animated images show their first frame.
    "--disable-threaded-animation",
    "--disable-smooth-scrolling",
    "--blink-settings=imageAnimationPolicy=2,primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    // A page and its frames share one thread and one compositor, so one barrier covers them all.
    "--disable-site-isolation-trials",
    // A page that came back from this cache, or reloaded by itself, would skip the log.
    "--disable-back-forward-cache",
    "--disable-auto-reload",
    // Page time runs faster than real time, which must not look like a flood, a hang or a hidden tab.
    "--disable-ipc-flooding-protection",
    "--disable-hang-monitor",
    "--disable-renderer-backgrounding",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--allow-pre-commit-input",
    // Whether a popup is allowed depends on the real time since the last click.
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
];

const DISABLED_FEATURES: &[&str] = &[
    // These hold back tasks or frames for a stretch of real time.
    "DeferRendererTasksAfterInput",
    "PaintHolding",
    // A replayed response has no address, so a page would lose the right to reach its own local server.
    "LocalNetworkAccessChecks",
    // These make requests of their own, or change the page's.
    "HttpsUpgrades",
    "HttpsFirstBalancedModeAutoEnable",
    "AutofillServerCommunication",
    "OptimizationHints",
    "MediaRouter",
    "Translate",
    "NetworkTimeServiceQuerying",
    "Prerender2",
    "ServiceWorkerAutoPreload",
    // These start a new renderer or compositor for a navigation, which only costs time here.
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    // As for site isolation.
    "IsolateSandboxedIframes",
];

/// With no graphics library loaded, compositing needs no process of its own.
const WITHOUT_GPU: &[&str] =
    &["--disable-software-rasterizer", "--use-gl=disabled", "--in-process-gpu", "--no-unsandboxed-zygote"];

const WITH_OUR_FRAME_CLOCK: &[&str] = &[
    "--enable-begin-frame-control",
    "--run-all-compositor-stages-before-draw",
    // A capture is of the page, whose size is emulated. Each frame would be drawn a second time for the window.
    "--window-size=1,1",
];

fn always() -> Vec<String> {
    // The sandbox cannot start as root.
    let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
    let cramped = super::space::lacks_shared_memory().then_some("--disable-dev-shm-usage");
    ALWAYS.iter().copied().chain(as_root).chain(cramped).map(String::from).collect()
}

/// For the browser that only shows frames, and so needs no network.
pub fn for_window(viewport: Viewport) -> Vec<String> {
    let size = format!("--window-size={},{}", viewport.width, viewport.height + TITLE_BAR_HEIGHT);
    let own = [
        "--app=data:text/html,<title>reenact</title><body>",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--test-type",
        &size,
    ];
    always().into_iter().chain(own.map(String::from)).collect()
}

pub fn for_proxy(server: &str) -> [String; 2] {
    [format!("--proxy-server={server}"), format!("--proxy-bypass-list={NO_PROXY_BYPASS}")]
}

pub fn for_run(options: &BrowserOptions, setup: &BrowserSetup, kind: BrowserKind) -> Vec<String> {
    let mut arguments = always();
    arguments.extend(FOR_A_RUN.iter().map(|&flag| flag.into()));
    arguments.extend([
        format!("--disable-features={}", DISABLED_FEATURES.join(",")),
        format!("--lang={}", setup.locale),
        format!("--accept-lang={}", setup.locale),
    ]);
    let conditional = [
        ("--headless", !options.inspectable),
        // A headless browser has WebGL in software without being asked.
        ("--enable-unsafe-swiftshader", options.inspectable),
        ("--ignore-certificate-errors", options.insecure),
        // Keeps cookies and storage off the disk. A full browser would open a second kind of window for it.
        ("--incognito", kind == BrowserKind::HeadlessShell),
        // One process fewer to start, and every body crosses one boundary fewer.
        ("--enable-features=NetworkServiceInProcess2", kind == BrowserKind::HeadlessShell),
    ];
    arguments.extend(conditional.into_iter().filter(|&(_, applies)| applies).map(|(flag, _)| flag.into()));
    if options.without_gpu && kind == BrowserKind::HeadlessShell {
        arguments.extend(WITHOUT_GPU.iter().map(|&flag| flag.into()));
    }
    match FrameClock::for_browser(kind) {
        FrameClock::Ours => arguments.extend(WITH_OUR_FRAME_CLOCK.iter().map(|&flag| flag.into())),
        FrameClock::Browsers => arguments.extend([
            "--disable-frame-rate-limit".into(),
            format!("--window-size={},{}", setup.viewport.width, setup.viewport.height),
        ]),
    }
    arguments
}
