use anyhow::{Context, Result, ensure};
use reenact_recorder::browser::{BrowserOptions, NetworkPolicy};
use url::Url;

use crate::settings::{
    Settings,
    values::{self, Credentials},
};

#[derive(Default, clap::Args)]
pub struct NetworkArgs {
    /// Block every host but this one and the start page's, on any port. `*.example.com` covers subdomains (repeatable)
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Reach the site through this http:// or socks5:// proxy
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Accept invalid certificates
    #[arg(long)]
    insecure: bool,
    /// Answer the start page's HTTP authentication with the USER:PASSWORD in this environment variable [default:
    /// REENACT_HTTP_CREDENTIALS]
    #[arg(long, value_name = "VARIABLE")]
    http_credentials: Option<Option<String>>,
}

impl NetworkArgs {
    /// `in_url` are the credentials that were typed as part of `start_url`.
    pub fn apply(
        &self,
        browser: BrowserOptions,
        settings: &Settings,
        start_url: &Url,
        in_url: Option<Credentials>,
    ) -> Result<BrowserOptions> {
        let mut allowed_hosts = self.named_hosts(settings)?;
        if !allowed_hosts.is_empty() {
            allowed_hosts.extend(start_url.host_str().map(str::to_owned));
            allowed_hosts.sort();
            allowed_hosts.dedup();
        }
        let upstream_proxy = settings.get("proxy", self.proxy.as_deref(), values::proxy)?;
        Ok(BrowserOptions {
            network: NetworkPolicy {
                allowed_hosts,
                upstream_proxy,
                headers: super::site::headers(settings)?,
                ..browser.network
            },
            insecure: settings.switch("insecure", self.insecure.then_some(true))?.unwrap_or(false),
            http_credentials: if in_url.is_some() { in_url } else { self.credentials(settings)? },
            start_url: Some(start_url.clone()),
            ..browser
        })
    }

    pub fn named_hosts(&self, settings: &Settings) -> Result<Vec<String>> {
        settings.list("allow_host", &self.allow_host, values::host)
    }

    fn credentials(&self, settings: &Settings) -> Result<Option<Credentials>> {
        let Some(Some(variable)) = &self.http_credentials else {
            let found = settings.get("http_credentials", None, values::credentials)?;
            let is_wanted = self.http_credentials.is_some();
            ensure!(found.is_some() || !is_wanted, "set REENACT_HTTP_CREDENTIALS to USER:PASSWORD");
            return Ok(found);
        };
        ensure!(
            variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
            "--http-credentials takes the name of a variable, which keeps the password out of the shell's history. \
             Set REENACT_HTTP_CREDENTIALS to USER:PASSWORD, in the environment or in .env"
        );
        let value = settings.variable(variable)?.with_context(|| format!("set {variable} to USER:PASSWORD"))?;
        values::credentials(&value).map(Some).with_context(|| format!("{variable} is not valid"))
    }
}
