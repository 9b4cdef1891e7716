//! `--learn`: checks an unchanged site several times, and writes rules for what varied.

use std::{collections::BTreeMap, fs::File, io::Write, time::Duration};

use anyhow::{Context, Result};
use reenact_replayer::{Checked, Ignore, IgnoreRule, learn};

use super::{Checking, Plan};
use crate::{
    settings::FILE_NAME,
    terminal::{self, Line, Tone, interrupts::Interrupts, words},
};

const MAX_PASSES: usize = 6;
/// Words and pictures only count as noise once two passes have differed in them.
const FRUITLESS_PASSES: usize = 2;

#[derive(Default)]
struct Progress {
    last: Option<Checked>,
    /// How many passes in a row have added no rule.
    fruitless: usize,
}

impl Checking {
    /// Adds the new rules to the plans and to `reenact.toml`.
    pub async fn learn(&mut self, known: &[IgnoreRule], interrupts: &Interrupts) -> Result<()> {
        let mut progress: Vec<_> = self.plans.iter().map(|_| Progress::default()).collect();
        let mut learnt: Vec<IgnoreRule> = Vec::new();
        for pass in 1..=MAX_PASSES {
            let is_open = |own: &Progress| own.fruitless < FRUITLESS_PASSES;
            if !progress.iter().any(is_open) {
                break;
            }
            terminal::note(Line::of(Tone::Faint, format!("Learning, pass {pass}")));
            let work = async {
                let state = self.sign_in(interrupts).await?;
                for (plan, own) in self.plans.iter().zip(&mut progress).filter(|(_, own)| is_open(own)) {
                    let mut plan = plan.signed_in(state.as_ref());
                    (plan.options.surveys, plan.options.frames_dir) = (true, None);
                    // Noise never goes away, so there is no use in waiting for that.
                    plan.options.patience = Duration::ZERO;
                    plan.use_rules(&[known, &learnt].concat())?;
                    let Some(checked) = plan.check(interrupts).await? else { return Ok(()) };
                    let rules = learn(&checked, own.last.as_ref())?;
                    let added = rules.into_iter().filter(|rule| merge(&mut learnt, rule, plan.name())).count();
                    *own = Progress { last: Some(checked), fruitless: if added > 0 { 0 } else { own.fruitless + 1 } };
                }
                Ok(())
            };
            self.hooks.around(work).await?;
            if interrupts.run().is_cancelled() {
                return Ok(());
            }
        }
        self.plans.iter_mut().try_for_each(|plan| plan.use_rules(&[known, &learnt].concat()))?;
        write(&learnt)
    }
}

impl Plan {
    fn use_rules(&mut self, rules: &[IgnoreRule]) -> Result<()> {
        self.options.ignore = Ignore::new(rules, self.name())?;
        Ok(())
    }
}

/// Returns whether the rule is new for `flow`.
fn merge(rules: &mut Vec<IgnoreRule>, rule: &IgnoreRule, flow: &str) -> bool {
    let is_same = |known: &IgnoreRule| IgnoreRule { flows: rule.flows.clone(), ..known.clone() } == *rule;
    let index = rules.iter().position(is_same).unwrap_or_else(|| {
        rules.push(rule.clone());
        rules.len() - 1
    });
    let flows = &mut rules[index].flows;
    let is_new = !flows.iter().any(|known| known == flow);
    flows.extend(is_new.then(|| flow.to_owned()));
    is_new
}

/// Appends, which leaves the file's comments and layout as they are.
fn write(rules: &[IgnoreRule]) -> Result<()> {
    if rules.is_empty() {
        terminal::note(Line::plain("Nothing that varies by itself was found."));
        return Ok(());
    }
    let tables = toml::to_string(&BTreeMap::from([("ignore", rules)]))?;
    terminal::note_text(Line::default(), Tone::Plain, &tables);
    let addition = format!("\n# Written by `reenact check --learn`. A check is blind to what these match.\n{tables}");
    let old = std::fs::read(FILE_NAME).unwrap_or_default();
    toml::from_slice::<toml::Table>(&[&old, addition.as_bytes()].concat()).ok().with_context(|| {
        format!("the rules above cannot be appended to {FILE_NAME} as it is written. Add them by hand")
    })?;
    let appended = File::options()
        .append(true)
        .create(true)
        .open(FILE_NAME)
        .and_then(|mut file| file.write_all(addition.as_bytes()));
    appended.with_context(|| format!("cannot write the rules above to {FILE_NAME}"))?;
    terminal::note(Line::of(
        Tone::Strong,
        format!("Added {} to {FILE_NAME}. Review them.", words::counted(rules.len(), "ignore rule")),
    ));
    Ok(())
}
