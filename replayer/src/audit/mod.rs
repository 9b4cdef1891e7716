//! What happened in a run and what deserves a second look, from its events alone. `docs/audit.md` lists the rules.

mod findings;
mod html;
mod steps;

use std::collections::{BTreeMap, BTreeSet};

pub use findings::{Finding, Rule};
use reenact_recorder::{describe, model::Prices};
use reenact_store::{Log, Renaming, Run, RunSummary, Seal, Tombstone};
use serde::Serialize;
pub(crate) use steps::of_run as steps_of;
pub use steps::{ModelCall, Remark, Screen, Spending, StateChange, Step};

use crate::Result;

#[derive(Debug, Serialize)]
pub struct Audit {
    pub file: String,
    pub runs: Vec<RunAudit>,
    /// Nothing is told of these, since nothing in them can be trusted.
    pub damaged: Vec<Damaged>,
    pub removed: Vec<Removed>,
}

#[derive(Debug, Serialize)]
pub struct Damaged {
    /// Absent if the fault is in the file's own structures.
    pub id: Option<String>,
    pub fault: String,
}

#[derive(Debug, Serialize)]
pub struct Removed {
    pub id: String,
    pub time: String,
    pub operator: String,
}

#[derive(Debug, Serialize)]
pub struct RunAudit {
    pub id: String,
    pub name: String,
    /// Each change of name in words, oldest first. No signature covers them.
    pub renamed: Vec<String>,
    /// In words, each time that it was removed from this log and imported again.
    pub imported: Vec<String>,
    pub parent: Option<String>,
    pub status: &'static str,
    pub operator: String,
    pub started: String,
    /// `signed`, `unsigned` or `unsealed`.
    pub seal: &'static str,
    pub signer: Option<String>,
    /// Absent for a browser.
    pub desktop: Option<String>,
    pub settings: BTreeMap<String, String>,
    pub meta: BTreeMap<String, String>,
    pub totals: Totals,
    pub findings: Vec<Finding>,
    pub steps: Vec<Step>,
}

#[derive(Debug, Serialize)]
pub struct Totals {
    /// Those with an outcome, step 0 included.
    pub steps: usize,
    pub duration_ms: i64,
    pub models: BTreeSet<String>,
    #[serde(flatten)]
    pub spending: Spending,
}

/// What a run's events tell, without the verifying that an audit adds.
pub struct Story {
    pub steps: Vec<Step>,
    pub findings: Vec<Finding>,
    pub totals: Totals,
}

impl Story {
    pub fn of(run: &Run, prices: &Prices) -> Self {
        let steps = steps::of_run(run, prices);
        let calls = || steps.iter().flat_map(|step| &step.model_calls);
        let times = run.entries().map(|entry| entry.unix_ms).chain(run.steps.iter().map(|step| step.observed_unix_ms));
        let totals = Totals {
            steps: run.steps.len(),
            duration_ms: times.max().map_or(0, |last| last.saturating_sub(run.started_unix_ms)),
            models: calls().map(|call| call.model.clone()).collect(),
            spending: Spending::of(calls()),
        };
        Self { findings: findings::of_run(run, &steps), totals, steps }
    }
}

impl Audit {
    /// Verifies the run first.
    pub fn of_run(log: &Log, run: &RunSummary, prices: &Prices) -> Result<Self> {
        let mut audit = Self::empty(log);
        audit.add(log, run, prices).map(|()| audit)
    }

    /// Every run and tombstone, after verifying the file.
    pub fn of_log(log: &Log, prices: &Prices) -> Result<Self> {
        let mut audit = Self::empty(log);
        audit.unless_damaged(None, log.verify_file())?;
        let runs = log.runs()?;
        runs.iter().try_for_each(|run| audit.add(log, run, prices))?;
        for tombstone in log.tombstones()?.into_iter().filter(|removed| runs.iter().all(|run| run.id != removed.id)) {
            let time = utc_time(tombstone.removed_unix_ms);
            audit.removed.push(Removed { id: tombstone.id, time, operator: tombstone.operator });
        }
        Ok(audit)
    }

    fn empty(log: &Log) -> Self {
        let file = log.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { file, runs: Vec::new(), damaged: Vec::new(), removed: Vec::new() }
    }

    fn unless_damaged<T>(&mut self, id: Option<&str>, read: reenact_store::Result<T>) -> Result<Option<T>> {
        match read {
            Err(error) if error.is_damage() => {
                let fault = error.fault().map_or_else(|| error.to_string(), ToString::to_string);
                self.damaged.push(Damaged { id: id.map(str::to_owned), fault });
                Ok(None)
            }
            other => Ok(Some(other?)),
        }
    }

    fn add(&mut self, log: &Log, summary: &RunSummary, prices: &Prices) -> Result<()> {
        let read = log.verify(&summary.id).and_then(|seal| Ok((seal, log.run(&summary.id)?)));
        let Some((seal, run)) = self.unless_damaged(Some(&summary.id), read)? else { return Ok(()) };
        let (seal, signer) = match seal {
            Seal::Signed(signer) => ("signed", Some(signer.to_string())),
            Seal::Unsigned => ("unsigned", None),
            Seal::Unsealed => ("unsealed", None),
        };
        let Story { steps, findings, totals } = Story::of(&run, prices);
        self.runs.push(RunAudit {
            findings,
            renamed: log.renamings(&summary.id)?.iter().map(renaming).collect(),
            imported: log.tombstones()?.iter().filter(|removed| removed.id == summary.id).map(reimport).collect(),
            desktop: run.desktop().map(describe::desktop),
            id: run.start.id,
            name: run.start.name,
            parent: run.start.parent,
            status: run.status.word(),
            operator: run.start.operator,
            started: utc_time(run.started_unix_ms),
            seal,
            signer,
            settings: run.start.settings,
            meta: run.start.meta,
            totals,
            steps,
        });
        Ok(())
    }
}

impl RunAudit {
    /// Labelled lines on who ran it, what vouches for it and what it took.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let seal = match (&self.signer, self.seal) {
            (Some(signer), _) => format!("intact, and signed by {signer}"),
            (None, "unsealed") => "intact as far as it goes, but unsealed: it has no end".to_owned(),
            (None, _) => "intact and sealed, but unsigned: whoever could write the file could have made it".to_owned(),
        };
        let Totals { steps, duration_ms, models, spending } = &self.totals;
        let meta: Vec<_> = self.meta.iter().map(|(key, value)| format!("{key} = {value}")).collect();
        let facts = [
            ("run by", format!("{} at {}", self.operator, self.started)),
            ("log", seal),
            ("renamed", self.renamed.join("\n")),
            ("imported", self.imported.join("\n")),
            ("parent", self.parent.clone().unwrap_or_default()),
            ("desktop", self.desktop.clone().unwrap_or_default()),
            ("meta", meta.join(", ")),
            ("steps", format!("{steps} in {}", seconds(*duration_ms))),
            ("model", models.iter().cloned().collect::<Vec<_>>().join(", ")),
            ("spent", spending.to_string()),
        ];
        facts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }
}

fn renaming(Renaming { from, to, unix_ms, operator }: &Renaming) -> String {
    format!("from {from} to {to}, by {operator} at {}", utc_time(*unix_ms))
}

fn reimport(removed: &Tombstone) -> String {
    format!("again, after {} removed it at {}", removed.operator, utc_time(removed.removed_unix_ms))
}

pub(crate) fn utc_time(unix_ms: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(unix_ms).unwrap_or_default())
}

fn seconds(ms: i64) -> String {
    format!("{:.1} s", ms as f64 / 1000.0)
}
