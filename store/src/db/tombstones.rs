//! What is left of removed runs.

use rusqlite::{Connection, params};

use super::has_table;
use crate::{Fault, Result, Tombstone};

pub fn put(db: &Connection, tombstone: &Tombstone) -> Result<(), Fault> {
    db.execute("CREATE TABLE IF NOT EXISTS tombstones(id TEXT, removed_unix_ms INT, operator TEXT)", [])?;
    let Tombstone { id, removed_unix_ms, operator } = tombstone;
    db.execute("INSERT INTO tombstones VALUES (?, ?, ?)", params![id, removed_unix_ms, operator])?;
    Ok(())
}

/// Oldest first.
pub fn all(db: &Connection) -> Result<Vec<Tombstone>, Fault> {
    if !has_table(db, "tombstones")? {
        return Ok(Vec::new());
    }
    let mut statement = db.prepare("SELECT id, removed_unix_ms, operator FROM tombstones ORDER BY rowid")?;
    let rows = statement
        .query_map([], |row| Ok(Tombstone { id: row.get(0)?, removed_unix_ms: row.get(1)?, operator: row.get(2)? }))?;
    Ok(rows.collect::<Result<_, _>>()?)
}
