//! From flags and settings to the plan of a check, for `check`, a live fork and the web app.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use reenact_replayer::{CheckOptions, Ignore};
use reenact_store::event::RunKind;

use super::{Checking, Hooks, Plan};
use crate::{
    commands::options::{NetworkArgs, SiteArgs, read_storage_state},
    logs::{Found, Logs},
    settings::{Settings, values},
    terminal::{self, Line, Tone},
};

const DEFAULT_PATIENCE_SECONDS: u32 = 10;

/// The options that say where a check goes and what it ignores.
pub fn site_options(
    site: &SiteArgs,
    network: &NetworkArgs,
    patience: Option<&str>,
    settings: &Settings,
) -> Result<CheckOptions> {
    let patience = settings.get("patience", patience, values::count)?;
    Ok(CheckOptions {
        site: site.resolve(settings, network.named_hosts(settings)?)?,
        // A bad rule is one error, and not one a flow.
        ignore: Ignore::new(&settings.tables().ignore, "").context("reenact.toml is not valid")?,
        patience: Duration::from_secs(patience.unwrap_or(DEFAULT_PATIENCE_SECONDS).into()),
        ..CheckOptions::default()
    })
}

pub fn plan(found: &Found, network: &NetworkArgs, shared: &CheckOptions, settings: &Settings) -> Result<Plan> {
    let (id, name) = (&found.summary.id, &found.summary.name);
    ensure!(
        ![RunKind::Replay, RunKind::Check].contains(&found.summary.kind),
        "{id} is itself a result. Check its recording"
    );
    let run = Arc::new(found.log.run(id)?);
    let start_url =
        shared.site.start_url(&run).with_context(|| format!("{name} opened no page, so there is nothing to check"))?;
    let table = settings.tables().flows.get(name).cloned().unwrap_or_default();
    let options = CheckOptions {
        browser: network.apply(shared.browser.clone(), settings, &start_url, None)?,
        ignore: Ignore::new(&settings.tables().ignore, name)?,
        ..shared.clone()
    };
    Ok(Plan {
        starts_signed_in: run.setup.as_ref().is_some_and(|setup| setup.storage_state.is_some()),
        hooks: Hooks {
            setup: table.setup,
            teardown: table.teardown,
            flow: Some(name.clone()),
            origin: Some(start_url).filter(|_| run.desktop().is_none()),
        },
        recording: (found.log.clone(), run),
        options,
    })
}

/// The plans with what goes before them: the set-up commands, and the flags `--login` and `--storage-state`.
pub fn checking(
    plans: Vec<Plan>,
    [login, storage_state]: [Option<&str>; 2],
    network: &NetworkArgs,
    options: &CheckOptions,
    logs: &mut Logs,
    settings: &Settings,
) -> Result<Checking> {
    let login = settings.text("login", login)?.filter(|_| !options.recorded_api);
    let login = login.map(|wanted| plan(&logs.one(&wanted)?, network, options, settings)).transpose();
    let storage_state = settings.path("storage_state", storage_state)?;
    let tables = settings.tables();
    let checking = Checking {
        plans,
        login: login.context("--login is not valid")?,
        storage_state: storage_state.as_deref().map(read_storage_state).transpose()?,
        hooks: Hooks {
            setup: tables.setup.clone(),
            teardown: tables.teardown.clone(),
            flow: None,
            origin: options.site.base_url.clone(),
        },
    };
    require_sign_in(&checking, options.recorded_api)?;
    Ok(checking)
}

/// A flow that was recorded with a storage state needs a fresh one, as the log has only stand-ins.
fn require_sign_in(checking: &Checking, is_api_recorded: bool) -> Result<()> {
    let needy: Vec<_> = checking.plans.iter().filter(|plan| plan.starts_signed_in).map(Plan::name).collect();
    if needy.is_empty() && (checking.login.is_some() || checking.storage_state.is_some()) {
        terminal::note(Line::of(
            Tone::Doubtful,
            "No run was recorded with --storage-state, so each starts signed out.",
        ));
    }
    ensure!(
        needy.is_empty() || is_api_recorded || checking.login.is_some() || checking.storage_state.is_some(),
        "these runs were recorded with a storage state, so they need --login RUN or a fresh --storage-state: {}",
        needy.join(", ")
    );
    Ok(())
}
