//! All of the SQL: opening and closing the file here, and one module for each table.

pub mod batches;
pub mod contents;
mod open;
mod packs;
pub mod renamings;
pub mod runs;
pub mod signatures;
pub mod tombstones;
pub mod word_index;

use std::path::{Path, PathBuf};

pub use open::{close, create, delete_log, erase_wal, open_to_change, open_to_read};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::{Fault, Result};

/// The value of a column that keeps those after it out of the pages that SQLite rearranges.
const MARGIN: &str = "zeroblob((SELECT page_size FROM pragma_page_size))";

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
        "CREATE TABLE draft{run}_batches(
           key INTEGER PRIMARY KEY, run INT, outline BLOB, margin BLOB, head BLOB, tags BLOB, data BLOB);
         CREATE TABLE draft{run}_contents(
           key INTEGER PRIMARY KEY, hash BLOB UNIQUE, base BLOB, pack INT, len INT, data BLOB);"
    ))?)
}

pub fn drop_draft(db: &Connection, run: i64) -> Result<(), Fault> {
    contents::drafts::clear(db, run)?;
    Ok(db
        .execute_batch(&format!("DROP TABLE IF EXISTS draft{run}_batches; DROP TABLE IF EXISTS draft{run}_contents"))?)
}

/// Wipes every trace of the rows that were deleted from a draft.
pub fn renew_draft(db: &Connection, run: i64) -> Result<(), Fault> {
    ["batches", "contents"].into_iter().try_for_each(|table| renew(db, &Tables::Draft(run).name(table)))
}

/// Wipes every trace of the runs that were deleted from the lists of runs.
pub fn renew_lists(db: &Connection) -> Result<(), Fault> {
    ["runs", "renamings", "signatures"].into_iter().try_for_each(|table| renew(db, table))
}

/// Writes a table anew, if it exists. Emptying it zeroes all of its pages, and so the stray copies of deleted rows.
fn renew(db: &Connection, table: &str) -> Result<(), Fault> {
    if has_table(db, table)? {
        db.execute_batch(&format!(
            "CREATE TEMP TABLE kept AS SELECT * FROM {table}; DELETE FROM {table};
             INSERT INTO {table} SELECT * FROM kept; DROP TABLE temp.kept"
        ))?;
    }
    Ok(())
}

/// Signatures, tombstones and the word index get their tables on first use, as many logs need none.
fn has_table(db: &Connection, name: &str) -> Result<bool, Fault> {
    Ok(db.prepare_cached("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?")?.exists([name])?)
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
