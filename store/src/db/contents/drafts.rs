//! The content that is new in an unsealed run.

use rusqlite::{Connection, OptionalExtension, Params, params};

use super::{MAX_SMALL_BYTES, shared};
use crate::{
    Fault, Hash, Result,
    db::{
        Tables, has_table,
        packs::{self, Place},
    },
    format::content::Stored,
};

fn table(run: i64) -> String {
    Tables::Draft(run).name("contents")
}

pub fn has(db: &Connection, run: i64, hash: Hash) -> Result<bool, Fault> {
    Ok(db.prepare_cached(&format!("SELECT 1 FROM {} WHERE hash = ?", table(run)))?.exists([hash.0])?)
}

pub(super) fn record(db: &Connection, run: i64, hash: Hash) -> Result<Option<Vec<u8>>, Fault> {
    if let Some((place, _)) = own_packs(db, run, hash)? {
        return packs::read(db, place).map(Some);
    }
    let mut statement = db.prepare_cached(&format!("SELECT data FROM {} WHERE hash = ?", table(run)))?;
    Ok(statement.query_row([hash.0], |row| row.get(0)).optional()?)
}

/// Adds a row, or gives the one with the same hash another form.
pub fn put(db: &Connection, run: i64, stored: &Stored) -> Result<(), Fault> {
    delete_packs(db, run, stored.hash)?;
    let place = (stored.data.len() > MAX_SMALL_BYTES).then(|| packs::add(db, stored.record())).transpose()?;
    let data = place.is_none().then(|| stored.record_bytes());
    let sql = format!(
        "INSERT INTO {}(hash, base, pack, len, data) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT(hash) DO UPDATE SET base = ?2, pack = ?3, len = ?4, data = ?5",
        table(run)
    );
    let (base, pack, len) = (stored.base.map(|base| base.0), place.map(|at| at.pack), place.map(|at| at.len));
    db.prepare_cached(&sql)?.execute(params![stored.hash.0, base, pack, len, data])?;
    Ok(())
}

pub fn delete(db: &Connection, run: i64, hash: Hash) -> Result<(), Fault> {
    delete_packs(db, run, hash)?;
    delete_row(db, run, hash)
}

/// Deletes all that the run's draft holds, if it has one.
pub fn clear(db: &Connection, run: i64) -> Result<(), Fault> {
    if !has_table(db, &table(run))? {
        return Ok(());
    }
    hashes(db, run)?.into_iter().try_for_each(|hash| delete(db, run, hash))
}

/// Moves the whole draft to the shared content, and claims it for `run`.
pub fn share(db: &Connection, run: i64) -> Result<(), Fault> {
    let (hashes, mut change) = (hashes(db, run)?, shared::Change::new(db));
    for &hash in &hashes {
        if shared::find(db, hash)?.is_some() {
            delete_packs(db, run, hash)?;
        } else if let Some((place, base)) = own_packs(db, run, hash)? {
            change.index(hash, base, place)?;
        } else if let Some(stored) = super::get(db, Tables::Draft(run), hash)? {
            change.put(&stored)?;
        }
        // The next pack can then take its pages.
        delete_row(db, run, hash)?;
    }
    change.finish()?;
    hashes.into_iter().try_for_each(|hash| shared::add_use(db, run, hash))
}

/// The rows that have `base` as their base.
pub fn dependents(db: &Connection, run: i64, base: Hash) -> Result<Vec<Hash>, Fault> {
    select_hashes(db, &format!("SELECT hash FROM {} WHERE base = ?", table(run)), [base.0])
}

/// In the order in which they were added.
fn hashes(db: &Connection, run: i64) -> Result<Vec<Hash>, Fault> {
    select_hashes(db, &format!("SELECT hash FROM {} ORDER BY key", table(run)), [])
}

/// The place and the base of large content.
fn own_packs(db: &Connection, run: i64, hash: Hash) -> Result<Option<(Place, Option<Hash>)>, Fault> {
    let sql = format!("SELECT pack, len, base FROM {} WHERE hash = ? AND pack IS NOT NULL", table(run));
    let found = db.prepare_cached(&sql)?.query_row([hash.0], |row| {
        Ok((Place { pack: row.get(0)?, start: 0, len: row.get(1)? }, row.get::<_, Option<_>>(2)?.map(Hash)))
    });
    Ok(found.optional()?)
}

fn delete_packs(db: &Connection, run: i64, hash: Hash) -> Result<(), Fault> {
    own_packs(db, run, hash)?.map_or(Ok(()), |(place, _)| packs::delete(db, place))
}

fn delete_row(db: &Connection, run: i64, hash: Hash) -> Result<(), Fault> {
    db.prepare_cached(&format!("DELETE FROM {} WHERE hash = ?", table(run)))?.execute([hash.0])?;
    Ok(())
}

fn select_hashes(db: &Connection, sql: &str, params: impl Params) -> Result<Vec<Hash>, Fault> {
    Ok(db.prepare_cached(sql)?.query_map(params, |row| row.get(0).map(Hash))?.collect::<Result<_, _>>()?)
}
