//! Each run's events.

use rusqlite::{Connection, Row, params};

use super::{MARGIN, Tables, runs::RunRow};
use crate::{
    Fault, Hash, Result,
    format::{batch::Batch, outline::Outline},
};

const COLUMNS: &str = "outline, head, tags, data";

pub fn append(db: &Connection, run: &RunRow, batches: &[Batch]) -> Result<(), Fault> {
    // As for a pack. A draft needs none, since its whole table goes.
    let margin = if run.summary.sealed { MARGIN } else { "NULL" };
    let sql = format!("INSERT INTO {}(run, margin, {COLUMNS}) VALUES (?, {margin}, ?, ?, ?, ?)", table(run));
    let mut statement = db.prepare_cached(&sql)?;
    for batch in batches {
        statement.execute(params![run.key, batch.outline.to_bytes(), batch.head.0, batch.tags, batch.data])?;
    }
    Ok(())
}

pub fn of_run(db: &Connection, run: &RunRow) -> Result<Vec<Batch>, Fault> {
    first(db, run, usize::MAX)
}

pub fn first(db: &Connection, run: &RunRow, count: usize) -> Result<Vec<Batch>, Fault> {
    let mut statement =
        db.prepare_cached(&format!("SELECT {COLUMNS} FROM {} WHERE run = ? ORDER BY key", table(run)))?;
    statement.query_and_then([run.key], batch)?.take(count).collect()
}

/// Each with the key of its batch, in order.
pub fn outlines(db: &Connection, run: &RunRow) -> Result<Vec<(i64, Outline)>, Fault> {
    let mut statement =
        db.prepare_cached(&format!("SELECT outline, key FROM {} WHERE run = ? ORDER BY key", table(run)))?;
    statement.query_and_then([run.key], |row| Ok((row.get(1)?, outline(row)?)))?.collect()
}

pub fn get(db: &Connection, run: &RunRow, key: i64) -> Result<Batch, Fault> {
    let mut statement = db.prepare_cached(&format!("SELECT {COLUMNS} FROM {} WHERE key = ?", table(run)))?;
    let found = statement.query_and_then([key], batch)?.next();
    found.unwrap_or_else(|| Err(Fault::Damaged("a batch of its events is missing".into())))
}

/// The chain's head after the batch with this key.
pub fn head(db: &Connection, run: &RunRow, key: i64) -> Result<Hash, Fault> {
    Ok(Hash(db.query_row(&format!("SELECT head FROM {} WHERE key = ?", table(run)), [key], |row| row.get(0))?))
}

pub fn delete(db: &Connection, tables: Tables, run: i64) -> Result<(), Fault> {
    db.execute(&format!("DELETE FROM {} WHERE run = ?", tables.name("batches")), [run])?;
    Ok(())
}

fn table(run: &RunRow) -> String {
    run.tables().name("batches")
}

fn outline(row: &Row) -> Result<Outline, Fault> {
    Outline::from_bytes(&row.get::<_, Vec<u8>>(0)?)
        .ok_or_else(|| Fault::Damaged("the outline of a batch does not match its checksum".into()))
}

fn batch(row: &Row) -> Result<Batch, Fault> {
    Ok(Batch { outline: outline(row)?, head: Hash(row.get(1)?), tags: row.get(2)?, data: row.get(3)? })
}
