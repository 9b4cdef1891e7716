//! Finds the runs that a command names: in the log, in a log given by its path, or among the results.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use reenact_store::{Fault, Log, RunSummary, event::RunKind};

use crate::{cache::Cache, settings::Settings, terminal::words::shell_word};

const DEFAULT_LOG: &str = ".reenact/log.db";
/// The results of every project share one log, so a short word must not pass for the start of an id there.
const MIN_RESULT_ID_CHARS: usize = 4;

#[derive(clap::Args)]
pub struct LogArgs {
    /// The log to use [default: .reenact/log.db]
    #[arg(long, value_name = "FILE")]
    log: Option<String>,
}

impl LogArgs {
    pub fn path(&self, settings: &Settings) -> Result<PathBuf> {
        Ok(settings.path("log", self.log.as_deref())?.unwrap_or_else(|| DEFAULT_LOG.into()))
    }

    pub fn is_given(&self) -> bool {
        self.log.is_some()
    }

    /// What a suggested command needs in order to use the same log.
    pub fn as_flag(&self) -> String {
        self.log.as_ref().map(|log| format!(" --log {}", shell_word(log))).unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Found {
    pub log: Arc<Log>,
    pub summary: RunSummary,
}

pub struct Logs {
    path: PathBuf,
    log: Option<Arc<Log>>,
    pub cache: Cache,
}

impl Logs {
    pub fn new(args: &LogArgs, settings: &Settings) -> Result<Self> {
        Self::at(args.path(settings)?, settings)
    }

    pub fn at(path: PathBuf, settings: &Settings) -> Result<Self> {
        Ok(Self { path, log: None, cache: Cache::locate(settings)? })
    }

    /// Opened on first use, as a command that is given paths or result ids needs none.
    pub fn log(&mut self) -> reenact_store::Result<Arc<Log>> {
        let log = self.log.take().map_or_else(|| Log::open(&self.path).map(Arc::new), Ok)?;
        Ok(self.log.insert(log).clone())
    }

    /// The baselines that `wanted` names, or else all of the log's. A path stands for all of that log's.
    pub fn several(&mut self, wanted: &[String]) -> Result<Vec<Found>> {
        if wanted.is_empty() {
            return baselines(self.log()?);
        }
        let mut found = Vec::new();
        for wanted in wanted {
            match log_at(wanted)? {
                Some(log) => found.extend(baselines(log)?),
                None => found.push(self.named(wanted)?),
            }
        }
        Ok(found)
    }

    /// A path stands for that log's only baseline, or its only run.
    pub fn one(&mut self, wanted: &str) -> Result<Found> {
        let Some(log) = log_at(wanted)? else { return self.named(wanted) };
        for mut candidates in [log.baselines()?, log.runs()?] {
            if candidates.len() == 1 {
                return Ok(Found { log, summary: candidates.remove(0) });
            }
        }
        bail!("{wanted} does not hold exactly one run. Name one of `reenact list --log {wanted}`, with the same --log")
    }

    /// The latest check of `recording` in the log that `wanted` is the path of.
    pub fn check_of(&self, recording: &Found, wanted: &str) -> Result<Option<Found>> {
        let Some(log) = log_at(wanted)? else { return Ok(None) };
        let is_its =
            |run: &RunSummary| run.kind == RunKind::Check && run.parent.as_ref() == Some(&recording.summary.id);
        let latest = log.runs()?.into_iter().filter(is_its).max_by_key(|run| run.started_unix_ms);
        Ok(latest.map(|summary| Found { log, summary }))
    }

    fn named(&mut self, wanted: &str) -> Result<Found> {
        let log = self.log();
        match &log {
            Ok(log) if let Some(summary) = log.find(wanted)? => return Ok(Found { log: log.clone(), summary }),
            Err(error) if error.fault() != Some(&Fault::Missing) => return Err(error.clone().into()),
            _ => {}
        }
        if let Some(found) = self.among_results(wanted)? {
            return Ok(found);
        }
        ensure!(!wanted.ends_with(".db"), "there is no file {wanted}");
        log?;
        Err(Fault::UnknownRun(wanted.to_owned())).with_context(|| self.path.display().to_string())
    }

    fn among_results(&self, wanted: &str) -> Result<Option<Found>> {
        let could_be_id = wanted.len() >= MIN_RESULT_ID_CHARS && wanted.chars().all(|c| c.is_ascii_hexdigit());
        let Some(path) = self.cache.existing_results_log().filter(|_| could_be_id) else { return Ok(None) };
        let log = Arc::new(Log::open(path)?);
        Ok(log.find(wanted)?.map(|summary| Found { log, summary }))
    }
}

/// A plain word is a name, even if a file is called the same.
pub fn is_log_path(wanted: &str) -> bool {
    wanted.contains(['/', '.']) && Path::new(wanted).is_file()
}

/// The log that `wanted` is the path of.
pub fn log_at(wanted: &str) -> Result<Option<Arc<Log>>> {
    Ok(is_log_path(wanted).then(|| Log::open(wanted)).transpose()?.map(Arc::new))
}

fn baselines(log: Arc<Log>) -> Result<Vec<Found>> {
    let summaries = log.baselines()?;
    ensure!(
        !summaries.is_empty(),
        "{} has no finished recording. `reenact list` shows its other runs, which can be named by id",
        log.path().display()
    );
    Ok(summaries.into_iter().map(|summary| Found { log: log.clone(), summary }).collect())
}
