//! `--live`: the parent is planned as a suite of one check would be.

use std::sync::Arc;

use anyhow::{Result, ensure};
use reenact_recorder::browser::BrowserOptions;
use reenact_replayer::{CheckOptions, Results};
use tokio::sync::Mutex;

use crate::{
    checking::{Checking, access, planning},
    commands::options::{DesktopArgs, NetworkArgs, SiteArgs, VariableArgs},
    logs::{Found, Logs},
    settings::Settings,
    terminal::{consent::Approver, prompt::Prompt},
};

#[derive(clap::Args)]
pub struct LiveArgs {
    /// Use the real site from step 0, under the rules of `check`
    #[arg(long)]
    pub live: bool,
    #[command(flatten)]
    site: SiteArgs,
    #[command(flatten)]
    variables: VariableArgs,
    /// Start with the cookies and local storage in this file, in Playwright's format
    #[arg(long, value_name = "FILE", requires = "live")]
    storage_state: Option<String>,
    /// Check this run first, and start with the cookies and local storage that it ends with
    #[arg(long, value_name = "RUN", requires = "live")]
    login: Option<String>,
    #[command(flatten)]
    network: NetworkArgs,
    #[command(flatten)]
    desktop: DesktopArgs,
}

impl LiveArgs {
    /// Asks for leave and for secrets, and touches no site yet.
    pub async fn plan(
        &self,
        parent: &Found,
        (browser, approver): (BrowserOptions, Approver),
        logs: &mut Logs,
        settings: &Settings,
        prompt: &Prompt,
    ) -> Result<Checking> {
        let is_desktop = parent.log.run(&parent.summary.id)?.desktop().is_some();
        ensure!(
            is_desktop || !self.desktop.is_given(),
            "{} was recorded in a browser, not on a desktop",
            parent.summary.name
        );
        let options = CheckOptions {
            desktop: self.desktop.resolve(settings, self.network.named_hosts(settings)?, &browser)?,
            browser,
            results: Results::new(logs.cache.results_log()?, crate::settings::operator()),
            variables: self.variables.resolve(settings)?,
            consent: Some(Arc::new(Mutex::new(approver))),
            ..planning::site_options(&self.site, &self.network, None, settings)?
        };
        let plans = vec![planning::plan(parent, &self.network, &options, settings)?];
        let sign_in = [self.login.as_deref(), self.storage_state.as_deref()];
        let mut checking = planning::checking(plans, sign_in, &self.network, &options, logs, settings)?;
        let mut plans: Vec<_> = checking.plans.iter_mut().chain(&mut checking.login).collect();
        access::allow_origins(&mut plans, prompt).await?;
        access::supply_secrets(&mut plans, &self.variables.grants(settings)?, settings)?;
        Ok(checking)
    }
}
