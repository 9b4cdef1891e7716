//! Frames and blobs by hash: those that sealed runs share, and those of drafts.
//!
//! The base of a shared row is shared. The base of a draft's row is shared or in the same draft.

pub mod drafts;
pub mod shared;

use std::collections::HashSet;

use rusqlite::Connection;

use super::{Tables, runs};
use crate::{Fault, Hash, Result, format::content::Stored};

/// Larger content has packs of its own from the start, so that it is written only once.
const MAX_SMALL_BYTES: usize = 256 << 10;

pub fn get(db: &Connection, tables: Tables, hash: Hash) -> Result<Option<Stored>, Fault> {
    let record = match tables {
        Tables::Shared => shared::record(db, hash)?,
        Tables::Draft(run) => drafts::record(db, run, hash)?,
    };
    let damaged = || Fault::Damaged(format!("the stored form of {hash:?} does not match its checksum"));
    let checked = |record: Vec<u8>| Stored::from_record(record.into()).filter(|stored| stored.hash == hash);
    record.map(|record| checked(record).ok_or_else(damaged)).transpose()
}

pub fn has(db: &Connection, tables: Tables, hash: Hash) -> Result<bool, Fault> {
    match tables {
        Tables::Shared => Ok(shared::find(db, hash)?.is_some()),
        Tables::Draft(run) => drafts::has(db, run, hash),
    }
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
