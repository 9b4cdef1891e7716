//! Removing runs, and the content that only they used.

use std::{collections::HashSet, fs, path::Path};

use rusqlite::Connection;

use crate::{
    Fault, Result,
    db::{
        self, Tables, batches,
        contents::shared::{self, Change, Item},
        renamings, runs, signatures, tombstones, word_index,
    },
    format::{Effort, content::Stored},
    liveness,
    reader::loader::Loader,
};

/// All that stays of a removed run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tombstone {
    pub id: String,
    pub removed_unix_ms: i64,
    pub operator: String,
}

/// Removes all of the runs or none, leaves their tombstones and gives their space back. Takes whole ids.
pub fn remove_runs(path: &Path, ids: &[impl AsRef<str>], operator: &str) -> Result<()> {
    change(path, true, |db, real_path| {
        let transaction = db::write(db)?;
        let key_of = |id: &str| match runs::key_of(db, id)? {
            Some(run) if liveness::is_being_written(real_path, run) => Err(Fault::StillRunning(id.to_owned())),
            found => found.ok_or_else(|| Fault::UnknownRun(id.to_owned())),
        };
        let keys = ids.iter().map(|id| key_of(id.as_ref())).collect::<Result<Vec<_>, _>>()?;
        remove(db, real_path, &keys, Effort::Thorough)?;
        let removed_unix_ms = jiff::Timestamp::now().as_millisecond();
        for id in ids {
            tombstones::put(db, &Tombstone { id: id.as_ref().into(), removed_unix_ms, operator: operator.into() })?;
        }
        db::renew_lists(db)?;
        transaction.commit()?;
        db::erase_wal(db)
    })
}

/// Wipes what a removal that was interrupted left of its runs.
pub fn finish_removals(path: &Path) -> Result<()> {
    if db::beside(path, "-wal").exists() { change(path, true, |db, _| db::erase_wal(db)) } else { Ok(()) }
}

/// Once the log is over `max_bytes`, removes its oldest runs until it is a quarter below. The newest run and those
/// that are being written stay.
pub fn trim_to(path: &Path, max_bytes: u64) -> Result<()> {
    if !fs::metadata(path).is_ok_and(|file| file.len() > max_bytes) {
        return Ok(());
    }
    change(path, false, |db, real_path| {
        let transaction = db::write(db)?;
        let mut keys = runs::keys(db)?;
        keys.pop();
        for run in keys.into_iter().filter(|run| !liveness::is_being_written(real_path, *run)) {
            if db::size(db)? <= max_bytes - max_bytes / 4 {
                break;
            }
            remove(db, real_path, &[run], Effort::Quick)?;
        }
        Ok(transaction.commit()?)
    })
}

pub(crate) fn change(
    path: &Path,
    durable: bool,
    work: impl FnOnce(&Connection, &Path) -> Result<(), Fault>,
) -> Result<()> {
    let (db, real_path) = db::open_to_change(path, durable).map_err(|fault| fault.at(path))?;
    let result = work(&db, &real_path);
    db::close(db, &real_path);
    result.map_err(|fault| fault.at(path))
}

fn remove(db: &Connection, path: &Path, keys: &[i64], effort: Effort) -> Result<(), Fault> {
    let mut released = Vec::new();
    for &run in keys {
        for item in shared::used_by(db, run)? {
            shared::delete_use(db, run, item)?;
            released.push(item);
        }
        batches::delete(db, Tables::Shared, run)?;
        db::drop_draft(db, run)?;
        signatures::delete(db, run)?;
        renamings::delete(db, run)?;
        runs::delete(db, run)?;
        liveness::clear(path, run);
    }
    word_index::delete(db, keys)?;
    delete_unused(db, &released, effort)
}

/// Deletes those of the items that no run uses. One that stays and had one of them as its base is stored whole.
pub(crate) fn delete_unused(db: &Connection, candidates: &[Item], effort: Effort) -> Result<(), Fault> {
    let (loader, mut change) = (Loader::default(), Change::new(db));
    let (mut unused, mut rebased) = (Vec::new(), HashSet::new());
    for &item in candidates {
        if item.is_used(db)? {
            continue;
        }
        unused.push(item);
        for dependent in item.dependents(db)? {
            if !dependent.is_used(db)? {
                continue;
            }
            let Some(hash) = dependent.hash(db)?.filter(|hash| rebased.insert(*hash)) else { continue };
            match loader.load(db, hash) {
                Ok(content) => change.put(&Stored::pack(hash, &content, None, effort))?,
                // It is lost already, and must not keep damaged runs from being removed.
                Err(Fault::Damaged(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
    }
    unused.into_iter().try_for_each(|item| change.delete(item))?;
    change.finish()
}
