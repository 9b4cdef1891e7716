//! Each run's events.

use rusqlite::{Connection, params};

use super::{Tables, runs::RunRow};
use crate::{Fault, Hash, Result, format::batch::Batch};

pub fn append(db: &Connection, run: &RunRow, batches: &[Batch]) -> Result<(), Fault> {
    let sql = format!("INSERT INTO {}(run, head, tags, data) VALUES (?, ?, ?, ?)", run.tables().name("batches"));
    let mut statement = db.prepare_cached(&sql)?;
    for batch in batches {
        statement.execute(params![run.key, batch.head.0, batch.tags, batch.data])?;
    }
    Ok(())
}

pub fn of_run(db: &Connection, run: &RunRow) -> Result<Vec<Batch>, Fault> {
    first(db, run, usize::MAX)
}

pub fn first(db: &Connection, run: &RunRow, count: usize) -> Result<Vec<Batch>, Fault> {
    let sql = format!("SELECT head, tags, data FROM {} WHERE run = ? ORDER BY key", run.tables().name("batches"));
    let mut statement = db.prepare_cached(&sql)?;
    let rows = statement
        .query_map([run.key], |row| Ok(Batch { head: Hash(row.get(0)?), tags: row.get(1)?, data: row.get(2)? }))?;
    Ok(rows.take(count).collect::<Result<_, _>>()?)
}

pub fn delete(db: &Connection, tables: Tables, run: i64) -> Result<(), Fault> {
    db.execute(&format!("DELETE FROM {} WHERE run = ?", tables.name("batches")), [run])?;
    Ok(())
}
