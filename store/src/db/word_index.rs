//! The FTS5 index of which sealed runs hold which words. It keeps neither text nor positions.

use std::collections::HashSet;

use rusqlite::{Connection, Params, params};

use super::has_table;
use crate::{Fault, Result, words::Words};

pub fn put(db: &Connection, run: i64, words: &Words) -> Result<(), Fault> {
    db.execute_batch(
        "CREATE VIRTUAL TABLE IF NOT EXISTS words
         USING fts5(text, content='', contentless_delete=1, detail=none, tokenize=ascii)",
    )?;
    db.execute(
        "INSERT INTO words(rowid, text) VALUES (?, ?)",
        params![run, words.iter().collect::<Vec<_>>().join(" ")],
    )?;
    Ok(())
}

pub fn indexed_runs(db: &Connection) -> Result<HashSet<i64>, Fault> {
    select_runs(db, "SELECT rowid FROM words", [])
}

/// The runs in which each of `starts` begins some word.
pub fn matching_runs(db: &Connection, starts: &Words) -> Result<HashSet<i64>, Fault> {
    // Words hold only letters and digits, so none can end its quotes.
    let query: String = starts.iter().map(|start| format!("\"{start}\"* ")).collect();
    select_runs(db, "SELECT rowid FROM words WHERE words MATCH ?", [query])
}

pub fn delete(db: &Connection, runs: &[i64]) -> Result<(), Fault> {
    if has_table(db, "words")? {
        runs.iter().try_for_each(|run| db.execute("DELETE FROM words WHERE rowid = ?", [run]).map(drop))?;
        // Until the index is merged, a deleted run's words are only marked as gone.
        db.execute("INSERT INTO words(words) VALUES ('optimize')", [])?;
    }
    Ok(())
}

fn select_runs(db: &Connection, sql: &str, params: impl Params) -> Result<HashSet<i64>, Fault> {
    if !has_table(db, "words")? {
        return Ok(HashSet::new());
    }
    Ok(db.prepare(sql)?.query_map(params, |row| row.get(0))?.collect::<Result<_, _>>()?)
}
