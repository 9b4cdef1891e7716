//! Frames and blobs by hash, and which runs use the shared ones.
//!
//! The base of a shared row is shared. The base of a draft's row is shared or in the same draft.

use std::collections::HashSet;

use rusqlite::{Connection, MAIN_DB, OptionalExtension, Params, ToSql, blob::ZeroBlob, params};

use super::{Tables, runs};
use crate::{
    Fault, Hash, Result,
    format::content::{Codec, Stored},
};

/// Larger data is streamed, because SQLite copies a whole value once to read it and twice to write it.
const MAX_COPIED_BYTES: usize = 4 << 20;

pub fn get(db: &Connection, tables: Tables, hash: Hash) -> Result<Option<Stored>, Fault> {
    let table = tables.name("contents");
    let sql = format!(
        "SELECT base, codec, checksum, iif(length(data) <= {MAX_COPIED_BYTES}, data, NULL), key
         FROM {table} WHERE hash = ?"
    );
    let mut statement = db.prepare_cached(&sql)?;
    let mut rows = statement.query([hash.0])?;
    let Some(row) = rows.next()? else { return Ok(None) };
    let (base, checksum): (Option<_>, [u8; 8]) = (row.get(0)?, row.get(2)?);
    let data = match row.get::<_, Option<Vec<u8>>>(3)? {
        Some(data) => data,
        None => {
            let large = db.blob_open(MAIN_DB, table.as_str(), "data", row.get(4)?, true)?;
            let mut data = vec![0; large.len()];
            large.read_at_exact(&mut data, 0)?;
            data
        }
    };
    Codec::from_number(row.get(1)?)
        .map(|codec| Some(Stored { hash, base: base.map(Hash), codec, data: data.into() }))
        .filter(|stored| stored.as_ref().is_some_and(|stored| stored.checksum() == checksum))
        .ok_or_else(|| Fault::Damaged(format!("the stored form of {hash:?} does not match its checksum")))
}

pub fn has(db: &Connection, tables: Tables, hash: Hash) -> Result<bool, Fault> {
    let sql = format!("SELECT 1 FROM {} WHERE hash = ?", tables.name("contents"));
    Ok(db.prepare_cached(&sql)?.exists([hash.0])?)
}

pub fn locate(db: &Connection, hash: Hash) -> Result<Option<Tables>, Fault> {
    if has(db, Tables::Shared, hash)? {
        return Ok(Some(Tables::Shared));
    }
    for draft in runs::unsealed(db)?.into_iter().map(Tables::Draft) {
        if has(db, draft, hash)? {
            return Ok(Some(draft));
        }
    }
    Ok(None)
}

/// The row of `hash`, then that of its base and so on, down to a row without a base or a hash that is `at_hand`.
pub fn lineage(
    db: &Connection,
    hash: Hash,
    mut at_hand: impl FnMut(Hash) -> Result<bool, Fault>,
) -> Result<Vec<Stored>, Fault> {
    let tables = locate(db, hash)?.ok_or_else(|| Fault::Damaged("it is missing".into()))?;
    let (mut rows, mut visited, mut next) = (Vec::new(), HashSet::new(), Some(hash));
    while let Some(hash) = next {
        if at_hand(hash)? {
            break;
        }
        let row = match get(db, Tables::Shared, hash)? {
            None if tables != Tables::Shared => get(db, tables, hash)?,
            shared => shared,
        };
        let row = row.filter(|_| visited.insert(hash));
        let row = row.ok_or_else(|| Fault::Damaged(format!("its base {hash:?} is missing")))?;
        next = row.base;
        rows.push(row);
    }
    Ok(rows)
}

/// Adds a row, or gives the one with the same hash another form.
pub fn put(db: &Connection, tables: Tables, stored: &Stored) -> Result<(), Fault> {
    let table = tables.name("contents");
    let sql = format!(
        "INSERT INTO {table}(hash, base, codec, checksum, data) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT(hash) DO UPDATE SET base = ?2, codec = ?3, checksum = ?4, data = ?5"
    );
    let (base, is_large) = (stored.base.map(|base| base.0), stored.data.len() > MAX_COPIED_BYTES);
    let data: &dyn ToSql = if is_large { &ZeroBlob(stored.data.len() as u64) } else { &&*stored.data };
    db.prepare_cached(&sql)?.execute(params![stored.hash.0, base, stored.codec as u8, stored.checksum(), data])?;
    if is_large {
        let key =
            db.query_row(&format!("SELECT key FROM {table} WHERE hash = ?"), [stored.hash.0], |row| row.get(0))?;
        db.blob_open(MAIN_DB, table.as_str(), "data", key, false)?.write_at(&stored.data, 0)?;
    }
    Ok(())
}

pub fn delete(db: &Connection, tables: Tables, hash: Hash) -> Result<(), Fault> {
    db.prepare_cached(&format!("DELETE FROM {} WHERE hash = ?", tables.name("contents")))?.execute([hash.0])?;
    Ok(())
}

/// In the order in which they were added.
pub fn hashes(db: &Connection, tables: Tables) -> Result<Vec<Hash>, Fault> {
    select_hashes(db, &format!("SELECT hash FROM {} ORDER BY key", tables.name("contents")), [])
}

/// The rows that have `base` as their base.
pub fn dependents(db: &Connection, tables: Tables, base: Hash) -> Result<Vec<Hash>, Fault> {
    select_hashes(db, &format!("SELECT hash FROM {} WHERE base = ?", tables.name("contents")), [base.0])
}

/// Keeps a shared row for as long as `run` exists.
pub fn add_use(db: &Connection, run: i64, hash: Hash) -> Result<(), Fault> {
    let sql = "INSERT OR IGNORE INTO uses SELECT ?, key FROM contents WHERE hash = ?";
    db.prepare_cached(sql)?.execute(params![run, hash.0])?;
    Ok(())
}

pub fn delete_use(db: &Connection, run: i64, hash: Hash) -> Result<(), Fault> {
    let sql = "DELETE FROM uses WHERE run = ? AND content = (SELECT key FROM contents WHERE hash = ?)";
    db.prepare_cached(sql)?.execute(params![run, hash.0])?;
    Ok(())
}

pub fn used_by(db: &Connection, run: i64) -> Result<Vec<Hash>, Fault> {
    select_hashes(db, "SELECT hash FROM uses JOIN contents ON key = content WHERE run = ? ORDER BY key", [run])
}

pub fn is_used(db: &Connection, hash: Hash) -> Result<bool, Fault> {
    let sql = "SELECT run FROM uses WHERE content = (SELECT key FROM contents WHERE hash = ?) LIMIT 1";
    Ok(db.prepare_cached(sql)?.query_row([hash.0], |_| Ok(())).optional()?.is_some())
}

fn select_hashes(db: &Connection, sql: &str, params: impl Params) -> Result<Vec<Hash>, Fault> {
    Ok(db.prepare_cached(sql)?.query_map(params, |row| row.get(0).map(Hash))?.collect::<Result<_, _>>()?)
}
