//! The names that runs were given after they were recorded.

use rusqlite::{Connection, params};

use super::has_table;
use crate::{Fault, Hash, Renaming, Result, format};

pub fn put(db: &Connection, id: &str, renaming: &Renaming) -> Result<(), Fault> {
    db.execute("CREATE TABLE IF NOT EXISTS renamings(id TEXT, renaming BLOB, checksum BLOB)", [])?;
    let encoded = format::encode(renaming);
    db.execute("INSERT INTO renamings VALUES (?, ?, ?)", params![id, encoded, checksum(id, &encoded).0])?;
    Ok(())
}

/// Each with its run's id, oldest first.
pub fn all(db: &Connection) -> Result<Vec<(String, Renaming)>, Fault> {
    if !has_table(db, "renamings")? {
        return Ok(Vec::new());
    }
    let mut statement = db.prepare("SELECT id, renaming, checksum FROM renamings ORDER BY rowid")?;
    let rows = statement.query_and_then([], |row| {
        let (id, encoded): (String, Vec<u8>) = (row.get(0)?, row.get(1)?);
        let is_sound = checksum(&id, &encoded) == Hash(row.get(2)?);
        let renaming = format::decode(&encoded).filter(|_| is_sound);
        let damaged = || Fault::Damaged(format!("the new name of run {id:?} does not match its checksum"));
        Ok((id.clone(), renaming.ok_or_else(damaged)?.0))
    })?;
    rows.collect()
}

/// Oldest first.
pub fn of_run(db: &Connection, id: &str) -> Result<Vec<Renaming>, Fault> {
    Ok(all(db)?.into_iter().filter(|(run, _)| run == id).map(|(_, renaming)| renaming).collect())
}

pub fn delete(db: &Connection, run: i64) -> Result<(), Fault> {
    if has_table(db, "renamings")? {
        db.execute("DELETE FROM renamings WHERE id = (SELECT id FROM runs WHERE key = ?)", [run])?;
    }
    Ok(())
}

fn checksum(id: &str, encoded: &[u8]) -> Hash {
    Hash::of(&format::encode(&(id, encoded)))
}
