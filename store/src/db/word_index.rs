//! The FTS5 indexes of which sealed runs hold which words. They keep neither text nor positions.

use std::collections::{BTreeSet, HashSet};

use rusqlite::{Connection, params};

use super::{has_table, renew};
use crate::{Fault, Result, words::Words};

/// Removing a run writes its whole index anew, so each holds only a few.
const RUNS_AN_INDEX: u64 = 64;

fn index_of(run: i64) -> String {
    format!("words{}", run.unsigned_abs() / RUNS_AN_INDEX)
}

pub fn put(db: &Connection, run: i64, words: &Words) -> Result<(), Fault> {
    let (index, text) = (index_of(run), words.iter().collect::<Vec<_>>().join(" "));
    db.execute_batch(&format!(
        "CREATE VIRTUAL TABLE IF NOT EXISTS {index}
         USING fts5(text, content='', contentless_delete=1, detail=none, tokenize=ascii)"
    ))?;
    db.execute(&format!("INSERT INTO {index}(rowid, text) VALUES (?, ?)"), params![run, text])?;
    Ok(())
}

/// Those of `runs` that are indexed, and those in which each of `starts` begins some word.
pub fn search(db: &Connection, runs: &[i64], starts: &Words) -> Result<[HashSet<i64>; 2], Fault> {
    // Words hold only letters and digits, so none can end its quotes.
    let query: String = starts.iter().map(|start| format!("\"{start}\"* ")).collect();
    let (mut indexed, mut matching) = (HashSet::new(), HashSet::new());
    for index in indexes(db, runs)? {
        for run in db.prepare(&format!("SELECT rowid FROM {index}"))?.query_map([], |row| row.get(0))? {
            indexed.insert(run?);
        }
        let sql = format!("SELECT rowid FROM {index} WHERE {index} MATCH ?");
        for run in db.prepare(&sql)?.query_map([&query], |row| row.get(0))? {
            matching.insert(run?);
        }
    }
    Ok([indexed, matching])
}

pub fn delete(db: &Connection, runs: &[i64]) -> Result<(), Fault> {
    for index in indexes(db, runs)? {
        for run in runs.iter().filter(|run| index_of(**run) == index) {
            db.execute(&format!("DELETE FROM {index} WHERE rowid = ?"), [run])?;
        }
        if db.prepare(&format!("SELECT 1 FROM {index}"))?.exists([])? {
            // Until the index is merged, a deleted run's words are only marked as gone.
            db.execute(&format!("INSERT INTO {index}({index}) VALUES ('optimize')"), [])?;
            ["data", "idx"].into_iter().try_for_each(|part| renew(db, &format!("{index}_{part}")))?;
        } else {
            db.execute_batch(&format!("DROP TABLE {index}"))?;
        }
    }
    Ok(())
}

/// Those that exist.
fn indexes(db: &Connection, runs: &[i64]) -> Result<Vec<String>, Fault> {
    let names: BTreeSet<_> = runs.iter().copied().map(index_of).collect();
    names.into_iter().filter_map(|name| has_table(db, &name).map(|has| has.then_some(name)).transpose()).collect()
}
