//! The runs that a caller may see: those of the log, and their replays and checks in the results log.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use hashlink::LruCache;
use reenact_recorder::model::Prices;
use reenact_store::{Fault, Log, RunStatus, RunSummary, remove_runs};

use super::{
    api,
    inspect::OpenRun,
    lock,
    refusal::{Refusal, Reply},
    visitors::Caller,
};
use crate::{cache::Cache, logs::Found, terminal::words};

/// The setting that marks a run as a tab's, and names its kind.
pub const SANDBOX_SETTING: &str = "sandbox";
const OPEN_RUNS: usize = 16;
/// About 200 MB. The run that was opened last stays, whatever its size.
const OPEN_EVENTS: usize = 500_000;

pub struct Library {
    pub path: PathBuf,
    pub cache: Cache,
    prices: Prices,
    /// By run id. It is only in a run's first event, which never changes.
    sources: Mutex<HashMap<String, Source>>,
    open: Mutex<LruCache<String, Arc<OpenRun>>>,
}

#[derive(Clone, Default)]
struct Source {
    operator: String,
    is_sandbox: bool,
}

/// What one caller sees at one moment.
pub struct Shelf {
    /// Oldest first.
    pub runs: Vec<Found>,
    baselines: HashSet<String>,
}

impl Library {
    pub fn new(path: PathBuf, cache: Cache, prices: Prices) -> Self {
        Self { path, cache, prices, sources: Mutex::default(), open: Mutex::new(LruCache::new(OPEN_RUNS)) }
    }

    /// Opened anew each time, so that the last writer can leave a single file. Nothing before the first run.
    pub fn log(&self) -> reenact_store::Result<Option<Arc<Log>>> {
        open_if_present(&self.path)
    }

    fn results(&self) -> reenact_store::Result<Option<Arc<Log>>> {
        self.cache.existing_results_log().map_or(Ok(None), |path| open_if_present(&path))
    }

    pub fn shelf(&self, caller: &Caller) -> Reply<Shelf> {
        let log = self.log()?;
        let baselines = log.as_ref().map(|log| log.baselines()).transpose()?.into_iter().flatten();
        let mut runs = runs_of(log)?;
        let ids: HashSet<_> = runs.iter().map(|run| run.summary.id.clone()).collect();
        // Every project's results share one log. It is only a cache, so its faults must not hide the recordings.
        let results = self.results().and_then(runs_of).unwrap_or_default().into_iter();
        let is_ours =
            |run: &RunSummary| !ids.contains(&run.id) && run.parent.as_ref().is_some_and(|id| ids.contains(id));
        runs.extend(results.filter(|run| is_ours(&run.summary)));
        runs.retain(|run| caller.is_operator || caller.may_see(&self.source(run).operator));
        runs.sort_by_key(|run| run.summary.started_unix_ms);
        Ok(Shelf { runs, baselines: baselines.map(|run| run.id).collect() })
    }

    /// The runs of the caller's own tabs, whether open or not.
    pub fn sandbox_runs(&self, caller: &Caller) -> Reply<Vec<Found>> {
        let is_own = |source: Source| source.is_sandbox && caller.visitor.signed(&source.operator);
        Ok(runs_of(self.log()?)?.into_iter().filter(|run| is_own(self.source(run))).collect())
    }

    /// A run as it is now.
    pub fn open(&self, caller: &Caller, id: &str) -> Reply<Arc<OpenRun>> {
        if let Some(open) = self.at_hand(caller, id).filter(|open| open.is_final()) {
            return Ok(open);
        }
        let found = self.shelf(caller)?.take(id)?;
        let open = Arc::new(OpenRun::read(found, &self.prices)?);
        let mut all = lock(&self.open);
        all.insert(id.to_owned(), open.clone());
        while all.len() > 1 && all.iter().map(|(_, open)| open.events).sum::<usize>() > OPEN_EVENTS {
            all.remove_lru();
        }
        Ok(open)
    }

    /// A run as it was last read. It may have gone on since.
    pub fn at_hand(&self, caller: &Caller, id: &str) -> Option<Arc<OpenRun>> {
        let open = lock(&self.open).get(id).cloned()?;
        (caller.may_see(&open.run.start.operator) && open.log.has(id).ok()?).then_some(open)
    }

    /// Removes a run and its results, which hold copies of its pages.
    pub fn remove(&self, caller: &Caller, id: &str) -> Reply<()> {
        let is_part = |run: &Found| run.summary.parent.as_deref() == Some(id);
        let results: Vec<_> = runs_of(self.results()?)?.into_iter().filter(is_part).collect();
        if results.iter().any(|run| run.summary.status == RunStatus::Running) {
            return Err(Refusal::not_now("This run is being replayed or checked. Delete it when that is over."));
        }
        let ids: Vec<_> = results.into_iter().map(|run| run.summary.id).collect();
        lock(&self.open).retain(|open, _| open != id && !ids.contains(open));
        if let Some(path) = self.cache.existing_results_log().filter(|_| !ids.is_empty()) {
            remove_runs(&path, &ids, &caller.signature())?;
        }
        if runs_of(self.log()?)?.into_iter().any(|run| run.summary.id == id) {
            remove_runs(&self.path, &[id], &caller.signature())?;
        }
        Ok(())
    }

    /// Lets go of the logs.
    pub fn close(&self) {
        lock(&self.open).clear();
    }

    /// A run that cannot be read is nobody's, so only the operator learns of it.
    fn source(&self, Found { log, summary }: &Found) -> Source {
        if let Some(known) = lock(&self.sources).get(&summary.id) {
            return known.clone();
        }
        let Ok(start) = log.start(&summary.id) else { return Source::default() };
        let source = Source { is_sandbox: start.settings.contains_key(SANDBOX_SETTING), operator: start.operator };
        lock(&self.sources).insert(start.id, source.clone());
        source
    }
}

impl Shelf {
    pub fn find(&self, id: &str) -> Reply<&Found> {
        self.runs.iter().find(|run| run.summary.id == id).ok_or_else(|| Refusal::unknown("run"))
    }

    fn take(self, id: &str) -> Reply<Found> {
        self.find(id).cloned()
    }

    pub fn row(&self, Found { summary: run, .. }: &Found) -> api::RunRow {
        api::RunRow {
            id: run.id.clone(),
            name: run.name.clone(),
            kind: api::RunKind(words::kind(run.kind)),
            status: api::RunStatus(run.status.word()),
            parent: run.parent.clone(),
            started_at: run.started_unix_ms,
            steps: run.steps,
            model: run.model.clone(),
            baseline: self.baselines.contains(&run.id),
        }
    }
}

fn open_if_present(path: &Path) -> reenact_store::Result<Option<Arc<Log>>> {
    match Log::open(path) {
        Err(error) if error.fault() == Some(&Fault::Missing) => Ok(None),
        // A writer makes a log of an empty file.
        Err(_) if path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0) => Ok(None),
        opened => Ok(Some(Arc::new(opened?))),
    }
}

fn runs_of(log: Option<Arc<Log>>) -> reenact_store::Result<Vec<Found>> {
    let Some(log) = log else { return Ok(Vec::new()) };
    Ok(log.runs()?.into_iter().map(|summary| Found { log: log.clone(), summary }).collect())
}
