use std::path::PathBuf;

use reenact_store::event::{BrowserKind, BrowserSetup, Viewport};
use secrecy::SecretString;
use url::Url;

use super::{BrowserPool, Fence};

/// What the present invocation grants a browser. None of it is ever taken from a log, except `kind`.
#[derive(Debug, Clone, Default)]
pub struct BrowserOptions {
    /// Overrides detection.
    pub executable: Option<PathBuf>,
    /// The DevTools socket of a browser to use in place of launching one.
    pub remote: Option<Url>,
    /// Where a headless shell is taken from and left for the next run. Such a run may neither have an agent attached nor
    /// use the middle button, which pastes what an earlier run selected.
    pub pool: Option<BrowserPool>,
    /// The kind of binary to prefer. By default it is the headless shell.
    pub kind: Option<BrowserKind>,
    /// What pages are told that they run in, if not the browser itself.
    pub user_agent: Option<String>,
    /// Shows each frame in a window that takes no input.
    pub headed: bool,
    /// Runs the page itself in a window, open to a person's input and to DevTools.
    pub inspectable: bool,
    /// Starts sooner, but pages get no WebGL or WebGPU.
    pub without_gpu: bool,
    pub network: NetworkPolicy,
    /// Accepts invalid certificates.
    pub insecure: bool,
    /// Answers HTTP authentication challenges from the start page's origin.
    pub http_credentials: Option<(String, SecretString)>,
    /// The only files that a file chooser is given.
    pub uploads: Vec<PathBuf>,
    /// Where to write cookies and local storage on closing, in Playwright's format.
    pub save_storage_state: Option<PathBuf>,
    /// The URL that the operator typed. Only if it is a `file:` or browser-internal one may such URLs be opened.
    pub start_url: Option<Url>,
}

#[derive(Debug, Clone, Default)]
pub struct NetworkPolicy {
    /// When not empty, the only hosts that may be reached, on any port. `*.example.com` covers subdomains.
    pub allowed_hosts: Vec<String>,
    /// An `http://` or `socks5://` proxy to go through, with its credentials in the URL.
    pub upstream_proxy: Option<Url>,
    /// The origins that the run has been moved away from, which nothing may reach.
    pub closed_origins: Vec<Url>,
    /// Closes loopback and link-local addresses, under whatever name. It has no effect through an upstream proxy.
    pub closes_this_machine: bool,
    /// Headers to add to the requests for one origin. They are not logged.
    pub headers: Vec<OriginHeader>,
    pub fence: Option<Fence>,
}

#[derive(Debug, Clone)]
pub struct OriginHeader {
    pub origin: Url,
    pub name: String,
    pub value: SecretString,
}

/// A set-up for a new recording: today's date and a new seed.
pub fn fresh_setup(viewport: Viewport, locale: String, timezone: String) -> BrowserSetup {
    let start_unix_ms = jiff::Timestamp::now().as_millisecond();
    BrowserSetup { viewport, locale, timezone, seed: rand::random(), start_unix_ms, storage_state: None }
}
