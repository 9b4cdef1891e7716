//! What the operator set for every new sandbox, and which of it a mere visitor gets.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use reenact_recorder::{
    Variables,
    browser::{BrowserOptions, Fence, NetworkPolicy},
    model::ModelSettings,
};
use reenact_store::{SigningKey, event::BrowserSetup};
use url::Url;

use super::refusal::{Refusal, Reply};
use crate::{
    commands::options::{
        DesktopGrantArgs, ExecutableArgs, MetaArgs, ModelArgs, NetworkArgs, PageArgs, UploadArgs, VariableArgs,
    },
    demo::{self, Server},
    settings::{Settings, values},
};

#[derive(Default, clap::Args)]
pub struct DefaultArgs {
    /// The page that a new browser starts on [default: the built-in demo shop]
    #[arg(long)]
    url: Option<String>,
    /// Offer no model, even if a key is set
    #[arg(long, conflicts_with_all = ["provider", "model", "system_prompt"])]
    manual: bool,
    #[command(flatten)]
    meta: MetaArgs,
    /// Accepted as by `record`. A sandbox never has a window
    #[arg(long, hide = true)]
    headless: bool,
    #[command(flatten, next_help_heading = "Model")]
    pub model: ModelArgs,
    #[command(flatten, next_help_heading = "Browser")]
    pub executable: ExecutableArgs,
    #[command(flatten)]
    uploads: UploadArgs,
    #[command(flatten)]
    pub page: PageArgs,
    #[command(flatten, next_help_heading = "Signing in and test data")]
    pub variables: VariableArgs,
    #[command(flatten, next_help_heading = "Network")]
    pub network: NetworkArgs,
    #[command(flatten)]
    pub desktop: DesktopGrantArgs,
}

pub struct Defaults {
    pub args: DefaultArgs,
    pub url: Url,
    /// It serves for as long as it is kept.
    shop: Option<Server>,
    pub meta: BTreeMap<String, String>,
    pub signing_key: Option<SigningKey>,
    /// The default first.
    pub models: Vec<ModelSettings>,
    pub why_no_model: Option<String>,
    pub max_steps: u32,
    browser: BrowserOptions,
    variables: Variables,
}

impl Defaults {
    pub async fn resolve(args: DefaultArgs, settings: &Settings, mut fence: Fence) -> Result<Self> {
        let (url, shop) = match settings.get("url", args.url.as_deref(), start_url)? {
            Some(url) => (url, None),
            None => {
                let shop = demo::start_shop().await?;
                (shop.url(), Some(shop))
            }
        };
        let (url, credentials) = values::split_credentials(url);
        fence.allow_origin(url.clone());
        let browser = BrowserOptions {
            uploads: args.uploads.resolve()?,
            save_storage_state: args.page.save_storage_state()?,
            network: NetworkPolicy { fence: Some(fence), ..NetworkPolicy::default() },
            ..args.executable.resolve(settings, false)?
        };
        let (models, why_no_model) = match args.model.choices(settings)? {
            _ if args.manual => (Vec::new(), Some("the server was started with --manual".into())),
            Ok(models) => (models, None),
            Err(error) => (Vec::new(), format!("{error:#}").split(", or use --manual").next().map(str::to_owned)),
        };
        // A fault in these should stop the server, and not its first visitor.
        args.page.setup(settings)?;
        args.desktop.resolve(settings, Vec::new())?;
        Ok(Self {
            browser: args.network.apply(browser, settings, &url, credentials)?,
            variables: args.variables.resolve(settings)?,
            meta: args.meta.resolve(),
            signing_key: crate::signing::signing_key(settings)?,
            max_steps: args.model.max_steps(settings)?,
            args,
            url,
            shop,
            models,
            why_no_model,
        })
    }

    /// For a browser that starts on `url`. Files and credentials go only to one that `is_trusted`.
    pub fn browser(&self, url: &Url, is_trusted: bool) -> BrowserOptions {
        // To start at `about:blank` must not open the browser's other `about:` pages.
        let start_url = Some(url.clone()).filter(|url| url.origin().is_tuple());
        let mut browser = BrowserOptions { start_url, ..self.browser.clone() };
        browser.http_credentials.take_if(|_| !is_trusted || url.origin() != self.url.origin());
        if !is_trusted {
            (browser.uploads, browser.save_storage_state, browser.network.headers) = Default::default();
        }
        browser
    }

    pub fn setup(&self, settings: &Settings, is_trusted: bool) -> Result<BrowserSetup> {
        let mut setup = self.args.page.setup(settings)?;
        setup.storage_state.take_if(|_| !is_trusted);
        Ok(setup)
    }

    pub fn variables(&self, is_trusted: bool) -> Variables {
        let mut variables = self.variables.for_run(&self.url);
        variables.secrets.retain(|_, _| is_trusted);
        variables
    }

    /// Nothing if none is asked for and there is none.
    pub fn model(&self, provider: Option<&str>) -> Reply<Option<ModelSettings>> {
        let Some(provider) = provider else { return Ok(self.models.first().cloned()) };
        let found = self.models.iter().find(|model| model.provider.to_string() == provider);
        Ok(Some(found.cloned().ok_or_else(|| Refusal::bad_input(format!("The server has no key for {provider:?}.")))?))
    }

    /// `--allow-host` implies the operator's start page, but not one that a caller picks.
    pub fn require_allowed(&self, url: &Url) -> Reply<()> {
        url.host_str().and_then(|host| self.browser.network.refusal(host)).map(Refusal::forbidden).map_or(Ok(()), Err)
    }

    pub fn site_name(&self, url: &Url) -> String {
        let is_shop = self.shop.as_ref().is_some_and(|shop| shop.url().origin() == url.origin());
        if is_shop { "demo-shop" } else { url.host_str().unwrap_or("page") }.to_owned()
    }
}

/// Unlike `record`'s, it is never a file, and no file is looked for.
pub fn start_url(text: &str) -> Result<Url> {
    let url = Url::parse(&reenact_recorder::address::complete(text)).ok();
    let url = url.context("write an address such as example.com or http://localhost:8080")?;
    let is_web = ["http", "https"].contains(&url.scheme()) || url.as_str() == "about:blank";
    ensure!(is_web, "a sandbox opens only http:// and https:// addresses");
    Ok(url)
}
