//! Giving a run another name. The name that it was recorded under is part of its chain, so the new one is kept beside it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{
    Fault, Result, RunSummary,
    db::{self, renamings, runs},
    liveness,
    removal::change,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Renaming {
    pub from: String,
    pub to: String,
    pub unix_ms: i64,
    pub operator: String,
}

/// Renames the run with this whole id, and returns the runs whose name changed. A baseline takes along the others of its
/// name, or one that it replaced would become the baseline again.
pub fn rename_run(path: &Path, id: &str, name: &str, operator: &str) -> Result<Vec<RunSummary>> {
    let mut renamed = Vec::new();
    change(path, true, |db, real_path| {
        let transaction = db::write(db)?;
        let all = runs::all(db)?;
        let baseline = |name: &str| all.iter().rfind(|run| run.summary.name == name && run.summary.can_be_baseline());
        let chosen = all.iter().find(|run| run.summary.id == id).ok_or_else(|| Fault::UnknownRun(id.to_owned()))?;
        let from = &chosen.summary.name;
        if from == name {
            return Ok(());
        }
        if baseline(name).is_some() {
            return Err(Fault::NameInUse(name.to_owned()));
        }
        let is_baseline = baseline(from) == Some(chosen);
        let unix_ms = jiff::Timestamp::now().as_millisecond();
        let renaming = Renaming { from: from.clone(), to: name.into(), unix_ms, operator: operator.into() };
        for run in all.iter().filter(|run| *run == chosen || (is_baseline && run.summary.name == *from)) {
            if liveness::is_being_written(real_path, run.key) {
                return Err(Fault::StillRunning(run.summary.id.clone()));
            }
            renamings::put(db, &run.summary.id, &renaming)?;
            renamed.push(RunSummary { name: name.into(), ..run.summary.clone() });
        }
        Ok(transaction.commit()?)
    })?;
    Ok(renamed)
}
