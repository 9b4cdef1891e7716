use anyhow::{Context, Result, ensure};
use reenact_recorder::browser::{BrowserOptions, OriginHeader};
use reenact_replayer::live::Site;
use url::Url;

use crate::settings::{Settings, values};

#[derive(Default, clap::Args)]
pub struct SiteArgs {
    /// Run on this origin in place of the one that a run started on, which then gets no request
    #[arg(long, value_name = "ORIGIN")]
    base_url: Option<String>,
    /// Repeat actions on this origin without asking (repeatable)
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
}

impl SiteArgs {
    pub fn resolve(&self, settings: &Settings, allowed_hosts: Vec<String>) -> Result<Site> {
        let mut site = Site {
            base_url: settings.get("base_url", self.base_url.as_deref(), values::origin)?,
            allowed: settings.list("allow_origin", &self.allow_origin, values::origin)?,
            allowed_hosts,
            ..Site::default()
        };
        for (from, table) in &settings.tables().origins {
            let (from, to) = (origin_in_file(from)?, origin_in_file(table.to.as_ref().unwrap_or(from))?);
            site.moves.push((from, to));
        }
        Ok(site)
    }
}

#[derive(clap::Args)]
pub struct RemoteArgs {
    /// Use the idle browser at this http(s):// or ws(s):// DevTools address in place of launching one
    #[arg(long, value_name = "URL")]
    cdp_url: Option<String>,
}

impl RemoteArgs {
    pub fn apply(&self, browser: BrowserOptions, settings: &Settings) -> Result<BrowserOptions> {
        let address = |text: &str| {
            let url = Url::parse(&reenact_recorder::address::complete(text))?;
            ensure!(["http", "https", "ws", "wss"].contains(&url.scheme()), "use an http, https, ws or wss address");
            Ok(url)
        };
        Ok(BrowserOptions { remote: settings.get("cdp_url", self.cdp_url.as_deref(), address)?, ..browser })
    }
}

/// Those of `[origins]`. The headers of an origin that is moved go to its new place.
pub(super) fn headers(settings: &Settings) -> Result<Vec<OriginHeader>> {
    let mut headers = Vec::new();
    for (from, table) in &settings.tables().origins {
        let origin = origin_in_file(table.to.as_ref().unwrap_or(from))?;
        for (name, value) in &table.headers {
            let value =
                expanded(value, settings).with_context(|| format!("the header {name} for {from} is not valid"))?;
            let is_sound = axum::http::HeaderName::try_from(name).is_ok() && !value.contains(char::is_control);
            ensure!(is_sound, "the header {name:?} for {from} has characters that no header may have");
            headers.push(OriginHeader { origin: origin.clone(), name: name.clone(), value: value.into() });
        }
    }
    Ok(headers)
}

fn origin_in_file(text: &str) -> Result<Url> {
    values::origin(text).context("an entry of [origins] in reenact.toml is not valid")
}

/// Replaces each `${NAME}` by that variable.
fn expanded(text: &str, settings: &Settings) -> Result<String> {
    let mut pieces = text.split("${");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.try_fold(first, |done, piece| {
        let (name, rest) = piece.split_once('}').context("a ${ lacks its }")?;
        Ok(done
            + &settings.variable(name)?.with_context(|| format!("set {name}, in the environment or in .env"))?
            + rest)
    })
}
