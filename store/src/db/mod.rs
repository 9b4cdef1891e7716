//! All of the SQL: opening and closing the file here, and one module for each table.

pub mod batches;
pub mod contents;
mod open;
pub mod renamings;
pub mod runs;
pub mod signatures;
pub mod tombstones;
pub mod word_index;

use std::path::{Path, PathBuf};

pub use open::{close, create, erase_wal, open_to_change, open_to_read};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::{Fault, Result};

/// Where a run's batches and contents are.
///
/// SQLite leaves stray copies of rows in pages that it rearranges, even with `secure_delete`. So an unsealed run, which
/// may yet turn out to hold a secret, has tables of its own: dropping them wipes every page that it ever touched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tables {
    Shared,
    Draft(i64),
}

impl Tables {
    fn name(self, table: &str) -> String {
        match self {
            Self::Shared => table.to_owned(),
            Self::Draft(run) => format!("draft{run}_{table}"),
        }
    }
}

pub fn create_draft(db: &Connection, run: i64) -> Result<(), Fault> {
    Ok(db.execute_batch(&format!(
        "CREATE TABLE draft{run}_batches(key INTEGER PRIMARY KEY, run INT, head BLOB, tags BLOB, data BLOB);
         CREATE TABLE draft{run}_contents(
           key INTEGER PRIMARY KEY, hash BLOB UNIQUE, base BLOB, codec INT, checksum BLOB, data BLOB);"
    ))?)
}

pub fn drop_draft(db: &Connection, run: i64) -> Result<(), Fault> {
    Ok(db
        .execute_batch(&format!("DROP TABLE IF EXISTS draft{run}_batches; DROP TABLE IF EXISTS draft{run}_contents"))?)
}

/// Moves a draft to fresh pages and wipes the old ones, and with them every trace of the rows that were deleted.
pub fn renew_draft(db: &Connection, run: i64) -> Result<(), Fault> {
    db.execute_batch(&format!(
        "ALTER TABLE draft{run}_batches RENAME TO old_batches; ALTER TABLE draft{run}_contents RENAME TO old_contents"
    ))?;
    create_draft(db, run)?;
    Ok(db.execute_batch(&format!(
        "INSERT INTO draft{run}_batches SELECT * FROM old_batches; DROP TABLE old_batches;
         INSERT INTO draft{run}_contents SELECT * FROM old_contents; DROP TABLE old_contents"
    ))?)
}

/// Signatures, tombstones and the word index get their tables on first use, as many logs need none.
fn has_table(db: &Connection, name: &str) -> Result<bool, Fault> {
    Ok(db.prepare_cached("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?")?.exists([name])?)
}

/// Writes every page anew, which wipes the stray copies of deleted rows, and empties the WAL.
pub fn rebuild_file(db: &Connection) -> Result<(), Fault> {
    db.execute_batch("VACUUM")?;
    erase_wal(db)
}

/// Takes the write lock at once. A transaction that began by reading could not wait for it.
pub fn write(db: &Connection) -> Result<Transaction<'_>, Fault> {
    Ok(Transaction::new_unchecked(db, TransactionBehavior::Immediate)?)
}

/// A consistent view while other processes write.
pub fn read(db: &Connection) -> Result<Transaction<'_>, Fault> {
    Ok(Transaction::new_unchecked(db, TransactionBehavior::Deferred)?)
}

pub fn size(db: &Connection) -> Result<u64, Fault> {
    let sql = "SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    Ok(db.query_row(sql, [], |row| row.get(0))?)
}

/// Checks SQLite's own structures throughout the file.
pub fn check_integrity(db: &Connection) -> Result<(), Fault> {
    let report: String = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if report == "ok" { Ok(()) } else { Err(Fault::Damaged(report.replace('\n', " "))) }
}

pub fn beside(log: &Path, suffix: &str) -> PathBuf {
    let mut name = log.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
