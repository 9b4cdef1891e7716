//! The signatures of sealed runs.

use rusqlite::{Connection, OptionalExtension, params};

use super::has_table;
use crate::{Fault, PublicKey, Result, signing::Signature};

pub fn put(db: &Connection, run: i64, signature: &Signature) -> Result<(), Fault> {
    db.execute("CREATE TABLE IF NOT EXISTS signatures(run INTEGER PRIMARY KEY, signer BLOB, signature BLOB)", [])?;
    db.execute("INSERT INTO signatures VALUES (?, ?, ?)", params![run, signature.signer.0, signature.bytes])?;
    Ok(())
}

pub fn get(db: &Connection, run: i64) -> Result<Option<Signature>, Fault> {
    if !has_table(db, "signatures")? {
        return Ok(None);
    }
    let found = db.query_row("SELECT signer, signature FROM signatures WHERE run = ?", [run], |row| {
        Ok(Signature { signer: PublicKey(row.get(0)?), bytes: row.get(1)? })
    });
    Ok(found.optional()?)
}

pub fn delete(db: &Connection, run: i64) -> Result<(), Fault> {
    if has_table(db, "signatures")? {
        db.execute("DELETE FROM signatures WHERE run = ?", [run])?;
    }
    Ok(())
}
