//! The index of runs.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{Tables, renamings};
use crate::{
    Fault, Hash, Result, RunSummary,
    format::{self, batch::Chain},
};

const SELECT: &str = "SELECT key, id, sealed, summary, checksum FROM runs";

#[derive(Debug, Clone, PartialEq)]
pub struct RunRow {
    /// Rises with each run, and is never used again.
    pub key: i64,
    /// An unsealed run is `Running` here, whatever became of its writer.
    pub summary: RunSummary,
    pub chain: Chain,
}

impl RunRow {
    pub fn tables(&self) -> Tables {
        if self.summary.sealed { Tables::Shared } else { Tables::Draft(self.key) }
    }

    fn checksum(&self) -> Hash {
        Hash::of(&format::encode(&(self.key, &self.summary, self.chain)))
    }

    fn from_sql(row: &Row) -> Result<Self, Fault> {
        let (key, id, sealed, checksum): (i64, String, bool, _) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(4)?);
        format::decode(&row.get::<_, Vec<u8>>(3)?)
            .map(|((summary, chain), _)| Self { key, summary, chain })
            .filter(|run| run.checksum() == Hash(checksum) && run.summary.id == id && run.summary.sealed == sealed)
            .ok_or_else(|| Fault::Damaged(format!("the index entry of run {id:?} does not match its checksum")))
    }
}

pub fn insert(db: &Connection, summary: RunSummary) -> Result<RunRow, Fault> {
    if key_of(db, &summary.id)?.is_some() {
        return Err(Fault::Unloggable(format!("the log already has a run {}", summary.id)));
    }
    db.execute("INSERT INTO runs(id) VALUES (?)", [&summary.id])?;
    Ok(RunRow { key: db.last_insert_rowid(), summary, chain: Chain::START })
}

pub fn update(db: &Connection, run: &RunRow) -> Result<(), Fault> {
    let summary = format::encode(&(&run.summary, run.chain));
    let changed = db
        .prepare_cached("UPDATE runs SET sealed = ?, summary = ?, checksum = ? WHERE key = ?")?
        .execute(params![run.summary.sealed, summary, run.checksum().0, run.key])?;
    if changed == 1 { Ok(()) } else { Err(Fault::UnknownRun(run.summary.id.clone())) }
}

/// Oldest first, under their present names. To be called in a transaction.
pub fn all(db: &Connection) -> Result<Vec<RunRow>, Fault> {
    let mut statement = db.prepare_cached(&format!("{SELECT} ORDER BY key"))?;
    let mut runs = statement.query_and_then([], RunRow::from_sql)?.collect::<Result<Vec<_>, _>>()?;
    // A damaged page can hide rows, and a run that is not listed would not be replayed.
    let count = "SELECT count(*) FROM runs INDEXED BY sqlite_autoindex_runs_1 WHERE id >= ''";
    if db.query_row(count, [], |row| row.get::<_, usize>(0))? != runs.len() {
        return Err(Fault::Damaged("the list of runs is incomplete".into()));
    }
    let mut names: HashMap<_, _> = renamings::all(db)?.into_iter().map(|(id, renaming)| (id, renaming.to)).collect();
    for run in &mut runs {
        if let Some(name) = names.remove(&run.summary.id) {
            run.summary.name = name;
        }
    }
    Ok(runs)
}

/// Under the name that it was recorded with.
pub fn get(db: &Connection, id: &str) -> Result<RunRow, Fault> {
    let found = db.prepare_cached(&format!("{SELECT} WHERE id = ?"))?.query_and_then([id], RunRow::from_sql)?.next();
    match found.transpose()? {
        Some(run) if run.summary.id == id => Ok(run),
        None if all(db)?.iter().all(|run| run.summary.id != id) => Err(Fault::UnknownRun(id.to_owned())),
        _ => Err(Fault::Damaged(format!("the index has lost run {id}"))),
    }
}

/// Works on a damaged row too, so that it can be removed.
pub fn key_of(db: &Connection, id: &str) -> Result<Option<i64>, Fault> {
    Ok(db.query_row("SELECT key FROM runs WHERE id = ?", [id], |row| row.get(0)).optional()?)
}

/// Oldest first.
pub fn keys(db: &Connection) -> Result<Vec<i64>, Fault> {
    select_keys(db, "SELECT key FROM runs ORDER BY key")
}

/// Newest first.
pub fn unsealed(db: &Connection) -> Result<Vec<i64>, Fault> {
    select_keys(db, "SELECT key FROM runs WHERE NOT sealed ORDER BY key DESC")
}

pub fn delete(db: &Connection, run: i64) -> Result<(), Fault> {
    db.execute("DELETE FROM runs WHERE key = ?", [run])?;
    Ok(())
}

fn select_keys(db: &Connection, sql: &str) -> Result<Vec<i64>, Fault> {
    Ok(db.prepare_cached(sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
