//! Plans a check or a live fork as the command line does, but behind the sandboxes' guards.

use std::collections::{BTreeMap, BTreeSet};

use reenact_recorder::Secret;
use reenact_replayer::{
    CheckOptions, Results,
    live::{Site, Slot, Typed},
};
use reenact_store::event::{DesktopKind, Event, PlaceholderKind};

use super::{
    App, api, desktops,
    refusal::{Refusal, Reply},
    visitors::Caller,
};
use crate::{
    checking::{Checking, Hooks, Plan, access, planning},
    commands::options::{CompareArgs, SiteArgs},
    logs::{Found, Logs},
    settings::values,
};

/// Plans with the secrets that the server has. Asking for it is the caller's leave to act on the run's origins.
pub fn plan(app: &App, caller: &Caller, found: &Found, base_url: Option<&str>) -> Reply<Checking> {
    let (defaults, settings) = (app.defaults()?, &app.settings);
    let network = &defaults.args.network;
    let maker = caller.repeating(&found.log.start(&found.summary.id)?.operator);
    let is_trusted = maker.is_operator;
    let mut options = CheckOptions {
        browser: defaults.browser(&defaults.url, is_trusted),
        results: Results::new(app.library.cache.results_log()?, maker.signature()),
        compare: CompareArgs::default().resolve(settings)?,
        variables: defaults.args.variables.plain(settings)?,
        ..planning::site_options(&SiteArgs::default(), network, None, settings)?
    };
    options.browser.save_storage_state = None;
    if !is_trusted {
        options.site = Site::default();
    }
    if let Some(origin) = base_url.filter(|origin| !origin.trim().is_empty()) {
        options.site.base_url = Some(values::origin(origin).map_err(Refusal::bad_input)?);
    }
    let mut plan = planning::plan(found, network, &options, settings).map_err(Refusal::bad_input)?;
    let kind = desktops::kind_of(&plan.recording.1)?;
    if kind != api::SandboxKind::Browser {
        app.require_offered(caller, kind)?;
        plan.options.desktop = app.desktop(kind, is_trusted)?;
    }
    let mut checking = if is_trusted {
        let logs = &mut Logs::at(app.library.path.clone(), settings)?;
        let sign_in = [None, defaults.args.page.storage_state.as_deref()];
        planning::checking(vec![plan], sign_in, network, &options, logs, settings).map_err(Refusal::bad_input)?
    } else {
        plan.options.browser.start_url.iter().try_for_each(|url| defaults.require_allowed(url))?;
        (plan.options.browser, plan.hooks) = (options.browser, Hooks::default());
        Checking { plans: vec![plan], login: None, storage_state: None, hooks: Hooks::default() }
    };
    let mut plans: Vec<_> = checking.plans.iter_mut().chain(&mut checking.login).collect();
    for Plan { recording, options, .. } in plans.iter_mut().map(|plan| &mut **plan) {
        options.site.allowed.extend(options.site.exposure(&recording.1, &options.ignore).origins);
    }
    if is_trusted {
        // Those that are missing are asked of the caller.
        let _ = access::supply_secrets(&mut plans, &defaults.args.variables.grants(settings)?, settings);
    }
    Ok(checking)
}

/// Adds the secrets that the caller typed in. Each goes only to the page that the run typed it on.
pub fn give_secrets(checking: &mut Checking, given: Option<BTreeMap<String, String>>) -> Reply<()> {
    for plan in checking.plans.iter_mut().chain(&mut checking.login) {
        for slot in missing_secrets(plan) {
            let value = given.as_ref().and_then(|given| given.get(&slot.name)).filter(|value| !value.is_empty());
            let value = value.ok_or_else(|| Refusal::bad_input(format!("Give a value for {}.", slot.name)))?;
            let secret = Secret::new(value.as_str().into(), access::page_of(plan, &slot));
            plan.options.variables.secrets.entry(slot.name).or_insert(secret);
        }
    }
    Ok(())
}

pub fn summary(checking: &Checking) -> api::CheckPlan {
    let (mut origins, mut secrets, mut confirmations) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for plan in checking.plans.iter().chain(&checking.login) {
        let (site, run) = (&plan.options.site, &plan.recording.1);
        let start = site.start_url(run);
        origins.extend(start.iter().chain(&site.allowed).map(|url| url.origin().ascii_serialization()));
        origins.extend(run.desktop().map(|setup| match setup.kind {
            DesktopKind::Tensorlake => "A new Tensorlake sandbox, which is paid for".to_owned(),
            _ => "A new desktop on this server".to_owned(),
        }));
        secrets.extend(missing_secrets(plan).into_iter().map(|slot| slot.name));
        confirmations.extend(run.entries().filter_map(|entry| match &entry.event {
            Event::SafetyCheck(check) if check.approved => Some(check.message.clone()),
            _ => None,
        }));
    }
    origins.remove("null");
    api::CheckPlan { origins: Vec::from_iter(origins), secrets: Vec::from_iter(secrets), confirmations }
}

fn missing_secrets(plan: &Plan) -> Vec<Slot> {
    let is_missing = |slot: &&Slot| {
        slot.kind != PlaceholderKind::Variable && !plan.options.variables.secrets.contains_key(&slot.name)
    };
    Typed::of(&plan.recording.1).slots().iter().filter(is_missing).cloned().collect()
}
