use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use reenact_recorder::{
    browser::BrowserOptions,
    desktop::{DesktopOptions, Source},
};
use reenact_store::event::DesktopKind;
use url::Url;

use crate::{
    sandboxes,
    settings::{Settings, values},
    terminal::words,
};

pub const REPLAY_IT: &str = "Replay it: reenact replay";
const VNC_PORT: u16 = 5900;
const VNC_PASSWORD: &str = "REENACT_VNC_PASSWORD";

#[derive(Default, clap::Args)]
pub struct ShareArgs {
    /// A folder that a local desktop may read, as ~/shared
    #[arg(long, value_name = "DIR", help_heading = "Desktop")]
    desktop_share: Option<String>,
}

#[derive(clap::Args)]
pub struct DesktopArgs {
    /// The desktop to use: local, tensorlake or vnc://HOST:PORT, whose password is in REENACT_VNC_PASSWORD
    #[arg(long, value_name = "WHERE", num_args = 0..=1, default_missing_value = "local", help_heading = "Desktop")]
    desktop: Option<String>,
    #[command(flatten)]
    grants: DesktopGrantArgs,
}

#[derive(Default, clap::Args)]
pub struct DesktopGrantArgs {
    /// Let a local or Tensorlake desktop reach the network. This machine's loopback stays closed
    #[arg(long, help_heading = "Desktop")]
    desktop_network: bool,
    #[command(flatten)]
    share: ShareArgs,
}

impl ShareArgs {
    pub fn resolve(&self, settings: &Settings) -> Result<Option<PathBuf>> {
        let Some(given) = settings.path("desktop_share", self.desktop_share.as_deref())? else { return Ok(None) };
        let folder = given.canonicalize().with_context(|| format!("cannot share {}", given.display()))?;
        ensure!(folder.is_dir(), "--desktop-share takes a folder, and {} is a file", given.display());
        Ok(Some(folder))
    }
}

impl DesktopGrantArgs {
    pub fn resolve(&self, settings: &Settings, allowed_hosts: Vec<String>) -> Result<DesktopOptions> {
        Ok(DesktopOptions {
            has_network: settings.switch("desktop_network", self.desktop_network.then_some(true))?.unwrap_or(false),
            allowed_hosts,
            shared_folder: self.share.resolve(settings)?,
            ..DesktopOptions::default()
        })
    }
}

impl DesktopArgs {
    pub fn is_chosen(&self) -> bool {
        self.desktop.is_some()
    }

    pub fn is_given(&self) -> bool {
        self.is_chosen() || self.grants.desktop_network || self.grants.share.desktop_share.is_some()
    }

    /// The advice for repeating a run on this desktop: what goes before the run's name, and what after it.
    pub fn repeating_command(&self, options: &DesktopOptions) -> (&'static str, String) {
        let flag = |name, value: &str| format!(" --{name} {}", words::shell_word(value));
        let is_local = options.kind() == DesktopKind::Local;
        let flags = [
            self.desktop.as_deref().filter(|_| !is_local).map(|place| flag("desktop", place)),
            self.grants.desktop_network.then(|| " --desktop-network".into()),
            self.grants.share.desktop_share.as_deref().map(|folder| flag("desktop-share", folder)),
        ];
        let replays = is_local && !options.has_network;
        (if replays { REPLAY_IT } else { "Check it: reenact check" }, flags.into_iter().flatten().collect())
    }

    /// `browser` says whether frames are shown in a window.
    pub fn resolve(
        &self,
        settings: &Settings,
        allowed_hosts: Vec<String>,
        browser: &BrowserOptions,
    ) -> Result<DesktopOptions> {
        let source = self.desktop.as_deref().map(|text| source(text.trim(), settings)).transpose()?;
        let options = DesktopOptions {
            source,
            window: browser.headed.then(|| browser.clone()),
            ..self.grants.resolve(settings, allowed_hosts)?
        };
        if options.kind() != DesktopKind::Local {
            let is_closed = options.kind() == DesktopKind::Tensorlake && !options.has_network;
            ensure!(options.allowed_hosts.is_empty() || is_closed, "--allow-host confines only a local desktop");
            ensure!(self.grants.share.desktop_share.is_none(), "--desktop-share is only for a local desktop");
        }
        Ok(options)
    }
}

/// That of a replay, which has no flag for it.
pub fn patience(settings: &Settings) -> Result<Option<Duration>> {
    Ok(settings.get("patience", None, values::count)?.map(|seconds| Duration::from_secs(seconds.into())))
}

/// What was given may hold a password, so no error repeats it.
fn source(text: &str, settings: &Settings) -> Result<Source> {
    match text.to_lowercase().as_str() {
        "local" => return Ok(Source::Local),
        "tensorlake" => return Ok(Source::Tensorlake(sandboxes::watched_rental(settings)?)),
        _ => {}
    }
    let url = Url::parse(text).ok().filter(|url| url.scheme() == "vnc");
    let Some((url, host)) = url.as_ref().and_then(|url| Some((url, url.host_str()?))) else {
        bail!("--desktop takes local, tensorlake or vnc://HOST:PORT");
    };
    ensure!(
        url.username().is_empty() && url.password().is_none() && url.query().is_none(),
        "--desktop takes only a host and a port. Put the password in {VNC_PASSWORD}, in the environment or in .env"
    );
    let password = settings.variable(VNC_PASSWORD)?.map(Into::into);
    Ok(Source::Vnc { host: host.into(), port: url.port().unwrap_or(VNC_PORT), password })
}
