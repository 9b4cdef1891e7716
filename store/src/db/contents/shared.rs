//! The content of sealed runs: where in the packs each item is, and which runs use it.
//!
//! Stray copies of these rows outlast them, so they hold only numbers.

use std::collections::BTreeMap;

use rusqlite::{Connection, Params, params};

use super::MAX_SMALL_BYTES;
use crate::{
    Fault, Hash, Result,
    db::packs::{self, Place},
    format::content::Stored,
};

/// A pack of small items ends with the one that takes it past this. Reading an item walks its pack from the start.
const FULL_PACK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Item {
    key: i64,
    place: Place,
}

impl Item {
    /// Absent if its pack is damaged.
    pub fn hash(self, db: &Connection) -> Result<Option<Hash>, Fault> {
        let start = unless_damaged(packs::read(db, Place { len: size_of::<Hash>(), ..self.place }))?;
        Ok(start.and_then(|start| start.try_into().ok()).map(Hash))
    }

    pub fn is_used(self, db: &Connection) -> Result<bool, Fault> {
        Ok(db.prepare_cached("SELECT 1 FROM uses WHERE content = ?")?.exists([self.key])?)
    }

    /// The items that have this one as their base, and rarely one whose base only has the same tag.
    pub fn dependents(self, db: &Connection) -> Result<Vec<Item>, Fault> {
        select(db, "base_tag = (SELECT tag FROM contents WHERE key = ?)", [self.key])
    }
}

/// Enough of a hash to find its item among millions, and too little to tell what that was.
fn tag(Hash([first, second, third, ..]): Hash) -> i32 {
    i32::from_be_bytes([first, second, third, 0]) >> 8
}

pub fn find(db: &Connection, hash: Hash) -> Result<Option<Item>, Fault> {
    for item in select(db, "tag = ?", [tag(hash)])? {
        if item.hash(db)? == Some(hash) {
            return Ok(Some(item));
        }
    }
    Ok(None)
}

pub(super) fn record(db: &Connection, hash: Hash) -> Result<Option<Vec<u8>>, Fault> {
    find(db, hash)?.map(|item| packs::read(db, item.place)).transpose()
}

/// Keeps an item for as long as `run` exists. Does nothing if it is not shared.
pub fn add_use(db: &Connection, run: i64, hash: Hash) -> Result<(), Fault> {
    if let Some(item) = find(db, hash)? {
        db.prepare_cached("INSERT OR IGNORE INTO uses VALUES (?, ?)")?.execute([run, item.key])?;
    }
    Ok(())
}

pub fn delete_use(db: &Connection, run: i64, item: Item) -> Result<(), Fault> {
    db.prepare_cached("DELETE FROM uses WHERE run = ? AND content = ?")?.execute([run, item.key])?;
    Ok(())
}

pub fn used_by(db: &Connection, run: i64) -> Result<Vec<Item>, Fault> {
    select(db, "key IN (SELECT content FROM uses WHERE run = ?)", [run])
}

/// Additions and deletions, gathered so that small items share packs. They are complete after [`Self::finish`].
pub struct Change<'a> {
    db: &'a Connection,
    /// The next pack, and its items with their hash, base and length.
    pack: Vec<u8>,
    items: Vec<(Hash, Option<Hash>, usize)>,
    /// The packs that have lost an item.
    stale: BTreeMap<i64, Place>,
}

impl<'a> Change<'a> {
    pub fn new(db: &'a Connection) -> Self {
        Self { db, pack: Vec::new(), items: Vec::new(), stale: BTreeMap::new() }
    }

    /// Adds an item, or gives the one with the same hash another form.
    pub fn put(&mut self, stored: &Stored) -> Result<(), Fault> {
        if stored.data.len() > MAX_SMALL_BYTES {
            return self.index(stored.hash, stored.base, packs::add(self.db, stored.record())?);
        }
        let record = stored.record_bytes();
        self.items.push((stored.hash, stored.base, record.len()));
        self.pack.extend(record);
        if self.pack.len() >= FULL_PACK_BYTES { self.flush() } else { Ok(()) }
    }

    /// As [`Self::put`], for an item that is in the packs already.
    pub(super) fn index(&mut self, hash: Hash, base: Option<Hash>, place: Place) -> Result<(), Fault> {
        let former = find(self.db, hash)?;
        self.stale.extend(former.map(|item| (item.place.pack, item.place)));
        let row = params![former.map(|item| item.key), tag(hash), base.map(tag), place.pack, place.start, place.len];
        self.db.prepare_cached("REPLACE INTO contents VALUES (?, ?, ?, ?, ?, ?)")?.execute(row)?;
        Ok(())
    }

    /// Deletes an item, wherever it is by now.
    pub fn delete(&mut self, item: Item) -> Result<(), Fault> {
        let present = select(self.db, "key = ?", [item.key])?;
        self.stale.extend(present.iter().map(|item| (item.place.pack, item.place)));
        self.db.prepare_cached("DELETE FROM contents WHERE key = ?")?.execute([item.key])?;
        Ok(())
    }

    /// Writes what waits, moves the remaining items out of each pack that has lost one, and deletes those packs.
    pub fn finish(mut self) -> Result<(), Fault> {
        self.flush()?;
        for &pack in self.stale.keys() {
            let (mut bytes, mut moved) = (Vec::new(), Vec::new());
            for item in select(self.db, "pack = ?", [pack])? {
                // What cannot be read is lost already.
                let record = unless_damaged(packs::read(self.db, item.place))?.unwrap_or_default();
                moved.push((item.key, bytes.len(), record.len()));
                bytes.extend(record);
            }
            let pack = packs::add(self.db, bytes.as_slice())?.pack;
            let mut update =
                self.db.prepare_cached("UPDATE contents SET pack = ?, start = ?, len = ? WHERE key = ?")?;
            for (key, start, len) in moved {
                update.execute(params![pack, start, len, key])?;
            }
        }
        self.stale.into_values().try_for_each(|place| packs::delete(self.db, place))
    }

    fn flush(&mut self) -> Result<(), Fault> {
        let mut place = packs::add(self.db, std::mem::take(&mut self.pack).as_slice())?;
        for (hash, base, len) in std::mem::take(&mut self.items) {
            self.index(hash, base, Place { len, ..place })?;
            place.start += len;
        }
        Ok(())
    }
}

fn select(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Item>, Fault> {
    let sql = format!("SELECT key, pack, start, len FROM contents WHERE {condition} ORDER BY key");
    let mut statement = db.prepare_cached(&sql)?;
    let items = statement.query_map(params, |row| {
        Ok(Item { key: row.get(0)?, place: Place { pack: row.get(1)?, start: row.get(2)?, len: row.get(3)? } })
    })?;
    Ok(items.collect::<Result<_, _>>()?)
}

fn unless_damaged<T>(result: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match result {
        Err(Fault::Damaged(_)) => Ok(None),
        other => other.map(Some),
    }
}
