//! What a suite must be given before it starts: leave to act on its origins, and its secrets.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use reenact_replayer::live::{Exposure, PASSWORD_PREFIX, Slot, Typed};
use reenact_store::event::PlaceholderKind;
use url::Url;

use super::Plan;
use crate::{
    commands::options::Grant,
    settings::Settings,
    terminal::{
        self, Line, Tone,
        prompt::{Prompt, Typed as Answer},
    },
};

const MAX_REQUESTS_SHOWN: usize = 20;

/// Asks once for all the origins that nobody has allowed.
pub async fn allow_origins(plans: &mut [&mut Plan], prompt: &Prompt) -> Result<()> {
    let (mut origins, mut requests) = (BTreeSet::new(), BTreeMap::<_, usize>::new());
    for Plan { recording, options, .. } in plans.iter().map(|plan| &**plan) {
        let Exposure { origins: own, requests: made } = options.site.exposure(&recording.1, &options.ignore);
        origins.extend(own);
        made.into_iter().for_each(|request| *requests.entry(request).or_default() += 1);
    }
    if origins.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = origins.iter().map(|url| url.origin().ascii_serialization()).collect();
    terminal::note(Line::of(Tone::Doubtful, format!("This repeats real actions on {}.", names.join(", "))));
    let heading = if requests.is_empty() {
        "No recorded request changed state there."
    } else {
        "These recorded requests changed state:"
    };
    terminal::note(Line::plain(heading));
    for (request, times) in requests.iter().take(MAX_REQUESTS_SHOWN) {
        terminal::note(
            Line::plain(format!("  {request}"))
                .and(Tone::Faint, if *times > 1 { format!("  {times} times") } else { String::new() }),
        );
    }
    if requests.len() > MAX_REQUESTS_SHOWN {
        terminal::note(Line::of(Tone::Faint, format!("  and {} more", requests.len() - MAX_REQUESTS_SHOWN)));
    }
    let flags = names.iter().map(|name| format!("--allow-origin {name}")).collect::<Vec<_>>().join(" ");
    ensure!(prompt.is_terminal(), "there is no terminal to ask. Move the run with --base-url, or pass {flags}");
    let is_yes = |line: &str| ["y", "yes"].contains(&line.trim().to_lowercase().as_str());
    ensure!(
        matches!(prompt.ask("Go ahead? [y/N] ").await?, Answer::Line(line) if is_yes(&line)),
        "nothing was checked"
    );
    plans.iter_mut().for_each(|plan| plan.options.site.allowed.extend(origins.clone()));
    Ok(())
}

/// Gives each flow the secrets that it types, or names all that are missing in one error.
pub fn supply_secrets(plans: &mut [&mut Plan], grants: &[Grant], settings: &Settings) -> Result<()> {
    let mut missing = BTreeMap::<String, BTreeSet<String>>::new();
    for plan in plans {
        let flow = plan.name().to_owned();
        let typed = Typed::of(&plan.recording.1);
        for slot in typed.slots().iter().filter(|slot| slot.kind != PlaceholderKind::Variable) {
            let (name, password) = (&slot.name, password_grant(plan, slot));
            let variable = settings.tables().flows.get(&flow).and_then(|table| table.secrets.get(name)).unwrap_or(name);
            let need = match grants.iter().find(|grant| grant.name == *name).or(password.as_ref()) {
                None if slot.kind == PlaceholderKind::OneTimeCode => format!("pass --totp {name}"),
                None => format!("pass --secret {name}"),
                Some(grant) => match grant.read(variable, settings)? {
                    None => format!("set {variable}"),
                    Some(secret) => {
                        plan.options.variables.secrets.insert(name.clone(), secret);
                        continue;
                    }
                },
            };
            missing.entry(need).or_default().insert(flow.clone());
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let line =
        |(need, flows): (String, BTreeSet<String>)| format!("\n  {need}, for {}", Vec::from_iter(flows).join(", "));
    bail!(
        "secrets are missing. Their values come from the environment or .env{}",
        missing.into_iter().map(line).collect::<String>()
    )
}

/// A scrubbed password needs no flag. It goes to the page that it was typed on, which has been allowed.
fn password_grant(plan: &Plan, slot: &Slot) -> Option<Grant> {
    let origin = page_of(plan, slot);
    // A desktop has no such page, so there every secret needs its flag.
    let is_granted = slot.name.starts_with(PASSWORD_PREFIX) && plan.recording.1.desktop().is_none();
    is_granted.then(|| Grant { name: slot.name.clone(), origin, is_totp: false })
}

/// Where the plan types into a slot.
pub fn page_of(plan: &Plan, slot: &Slot) -> Option<Url> {
    let (run, step) = (&plan.recording.1, slot.step.checked_sub(1)?);
    let page = &run.steps.get(step as usize)?.observation.as_ref()?.url;
    Url::parse(&plan.options.site.moves_for(run).apply(page)).ok()
}
