//! A suite of checks from start to end: its set-up, its login and its flows.

pub mod access;
mod hooks;
mod learning;
pub mod planning;

use anyhow::{Context, Result, bail};
pub use hooks::Hooks;
use reenact_replayer::{Answer, CheckOptions, Checked, Difference, Logged, Signals, StepDiff, Verdict, check};
use reenact_store::RunStatus;

use crate::{cache::Cache, comparison::Comparison, exit::Exit, suite::Suite, terminal::interrupts::Interrupts};

pub struct Checking {
    /// One for each flow whose log can be read.
    pub plans: Vec<Plan>,
    pub login: Option<Plan>,
    pub storage_state: Option<String>,
    pub hooks: Hooks,
}

#[derive(Clone)]
pub struct Plan {
    pub recording: Logged,
    pub options: CheckOptions,
    pub hooks: Hooks,
    /// Whether it starts from the suite's storage state.
    pub starts_signed_in: bool,
}

impl Checking {
    pub async fn run(&self, suite: Suite, cache: &Cache, interrupts: &Interrupts) -> Result<Exit> {
        let work = async {
            let state = self.sign_in(interrupts).await?;
            let comparing = suite.run("check", interrupts, |found| {
                let is_its = |plan: &&Plan| {
                    plan.recording.1.start.id == found.summary.id && plan.recording.0.path() == found.log.path()
                };
                let plan = self.plans.iter().find(is_its).map(|plan| plan.signed_in(state.as_ref()));
                let (cache, interrupts) = (cache.clone(), interrupts.clone());
                async move {
                    let checked = plan.context("the run was not planned")?.check(&interrupts).await?;
                    checked.map(|Checked { diff, sides, .. }| Comparison::new(diff, sides, &cache)).transpose()
                }
            });
            comparing.await
        };
        self.hooks.around(work).await
    }

    /// Does `work` in place of checking the first flow, within the same commands and after the same login.
    pub async fn instead(
        &self,
        interrupts: &Interrupts,
        work: impl AsyncFnOnce(CheckOptions) -> Result<Exit>,
    ) -> Result<Exit> {
        let signed_in = async {
            let plan = self.plans[0].signed_in(self.sign_in(interrupts).await?.as_ref());
            if interrupts.run().is_cancelled() {
                return Ok(Exit::Interrupted);
            }
            plan.hooks.around(work(plan.options)).await
        };
        self.hooks.around(signed_in).await
    }

    /// The storage state that the flows start from.
    async fn sign_in(&self, interrupts: &Interrupts) -> Result<Option<String>> {
        let Some(mut login) = self.login.clone().filter(|_| !interrupts.run().is_cancelled()) else {
            return Ok(self.storage_state.clone());
        };
        let folder = tempfile::tempdir().context("cannot make a folder for the login's cookies")?;
        let path = folder.path().join("state.json");
        login.options.browser.save_storage_state = Some(path.clone());
        (login.options.storage_state, login.options.compare) = (self.storage_state.clone(), Signals::default());
        let Some(checked) = login.check(interrupts).await? else { return Ok(None) };
        if let Some((step, difference)) = login_failure(&checked.diff.steps) {
            let details: String = difference.details().iter().map(|detail| format!("\n  {detail}")).collect();
            bail!(
                "the login {} failed at step {}, so no flow was checked: {difference}{details}",
                login.name(),
                step.index
            );
        }
        Ok(Some(std::fs::read_to_string(path)?))
    }
}

/// A page that merely looks different has still signed in. One that ends elsewhere, or still asks for a password or
/// was refused, has not.
fn login_failure(steps: &[StepDiff]) -> Option<(&StepDiff, &Difference)> {
    let last = steps.iter().rfind(|step| step.verdict != Verdict::Skipped)?.index;
    let asks_for_password =
        |lines: &[String]| lines.iter().any(|line| line.contains("\" length=") || line.ends_with("\" filled"));
    let mut differences =
        steps.iter().flat_map(|step| step.differences.iter().map(move |difference| (step, difference)));
    differences.find(|(step, difference)| match difference {
        Difference::Failed { .. } => true,
        Difference::Url { .. } => step.index == last,
        Difference::Controls(lines) => {
            step.index == last
                && lines.hunks.iter().any(|hunk| asks_for_password(&hunk.added) && !asks_for_password(&hunk.removed))
        }
        Difference::Requests(requests) => {
            let is_refusal = |answer: &Answer| matches!(answer, Answer::Status(400..));
            requests.only_right.iter().any(|new| {
                is_refusal(&new.answer)
                    && new.method != "GET"
                    && requests.only_left.iter().any(|old| old.url == new.url)
            })
        }
        _ => false,
    })
}

impl Plan {
    pub fn name(&self) -> &str {
        &self.recording.1.start.name
    }

    fn signed_in(&self, state: Option<&String>) -> Self {
        let mut plan = self.clone();
        plan.options.storage_state = state.filter(|_| self.starts_signed_in).cloned();
        plan
    }

    /// Nothing if it was interrupted.
    async fn check(&self, interrupts: &Interrupts) -> Result<Option<Checked>> {
        let checking = interrupts.cut_short(Box::pin(check(self.recording.clone(), &self.options, interrupts.run())));
        let checked = self.hooks.around(async { Ok(checking.await.transpose()?) }).await?;
        Ok(checked.filter(|checked| checked.sides[1].1.status != RunStatus::Interrupted))
    }
}
