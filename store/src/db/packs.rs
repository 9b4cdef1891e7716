//! The bytes of frames and blobs, kept where deleting them leaves no copy.
//!
//! SQLite rearranges only the start of a row, and keeps the rest in overflow pages that it zeroes when they are freed.
//! So each pack begins with a margin of a page.

use bytes::Buf;
use rusqlite::{Connection, MAIN_DB, params};

use super::MARGIN;
use crate::{Fault, Result, format::content::MAX_BLOB_BYTES};

/// What is longer goes on in the packs with the next keys.
const MAX_PACK_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub pack: i64,
    pub start: usize,
    pub len: usize,
}

impl Place {
    /// Each pack that it reaches into, with where it starts there and how many bytes it has there.
    fn pieces(self) -> impl Iterator<Item = (i64, usize, usize)> {
        // A damaged length must not keep anybody busy.
        let offsets = (0..self.len.min(2 * MAX_BLOB_BYTES)).step_by(MAX_PACK_BYTES);
        offsets.zip(0..).map(move |(offset, index)| {
            (self.pack.wrapping_add(index), self.start, (self.len - offset).min(MAX_PACK_BYTES))
        })
    }
}

pub fn add(db: &Connection, mut bytes: impl Buf) -> Result<Place, Fault> {
    let mut statement = db.prepare_cached(&format!("INSERT INTO packs(margin, data) VALUES ({MARGIN}, ?)"))?;
    let (len, mut first) = (bytes.remaining(), None);
    while bytes.has_remaining() {
        let piece = bytes.copy_to_bytes(bytes.remaining().min(MAX_PACK_BYTES));
        first.get_or_insert(statement.insert(params![&*piece])?);
    }
    Ok(Place { pack: first.unwrap_or_default(), start: 0, len })
}

pub fn read(db: &Connection, place: Place) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    for (pack, start, len) in place.pieces() {
        let (data, end) = (db.blob_open(MAIN_DB, c"packs", c"data", pack, true)?, bytes.len());
        bytes.try_reserve(len).map_err(|_| Fault::OutOfMemory)?;
        bytes.resize(end + len, 0);
        data.read_at_exact(&mut bytes[end..], start)?;
    }
    Ok(bytes)
}

/// Deletes the packs that `place` reaches into.
pub fn delete(db: &Connection, place: Place) -> Result<(), Fault> {
    // A damaged place may reach into a pack that is in use.
    let sql = "DELETE FROM packs WHERE key = ?1 AND NOT EXISTS (SELECT 1 FROM contents WHERE pack = ?1)";
    let mut statement = db.prepare_cached(sql)?;
    place.pieces().try_for_each(|(pack, ..)| statement.execute([pack]).map(drop))?;
    Ok(())
}
