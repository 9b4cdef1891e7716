//! Gets the blobs and frames that events refer to into the log by the cheapest way: shared with an earlier run, copied
//! from the source log, or stored in a quick first form.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use rusqlite::Connection;

use super::packer::{Job, Lane};
use crate::{
    Fault, Hash, Result,
    db::{
        self, Tables,
        contents::{self, drafts, shared},
    },
    event::{Event, Input, Outcome, Reference, header},
    format::{
        Effort,
        content::{Codec, Content, MAX_BLOB_BYTES, Stored},
    },
};

pub struct Intake {
    run: i64,
    source: Option<Connection>,
    /// Whether to check a shared row before relying on it.
    careful: bool,
    /// What the run has, with the number of bases that it had on arrival.
    held: HashMap<Hash, usize>,
}

/// A blob or frame on its way in.
pub struct Arrival {
    hash: Hash,
    lane: Option<Lane>,
    decoded_len: u64,
    bytes: Option<Bytes>,
    compressed: Option<Stored>,
}

impl Intake {
    pub fn new(run: i64, source: Option<Connection>, careful: bool) -> Self {
        Self { run, source, careful, held: HashMap::new() }
    }

    pub fn source(&self) -> Option<&Connection> {
        self.source.as_ref()
    }

    pub fn forget(&mut self, hash: Hash) {
        self.held.remove(&hash);
    }

    /// Does the compressing, which must not hold up other writers.
    pub fn prepare<'a>(&self, db: &Connection, events: impl Iterator<Item = &'a Event>) -> Result<Vec<Arrival>, Fault> {
        let (mut arrivals, mut seen) = (Vec::new(), HashSet::new());
        for event in events {
            for reference in event.references() {
                let mut arrival = Arrival::new(event, reference)?;
                if let (Reference::Blob(_), Some(bytes)) = (reference, &arrival.bytes)
                    && seen.insert(arrival.hash)
                    && !self.is_at_hand(db, arrival.hash)?
                {
                    let content = Content::Blob(bytes.clone());
                    arrival.compressed = Some(Stored::pack(arrival.hash, &content, None, Effort::Quick));
                }
                arrivals.push(arrival);
            }
        }
        Ok(arrivals)
    }

    /// To be called in a transaction. Returns the packer's part.
    pub fn store(&mut self, db: &Connection, arrivals: Vec<Arrival>) -> Result<Vec<Job>, Fault> {
        let mut jobs = Vec::new();
        for arrival in arrivals {
            let known_depth = match self.held.get(&arrival.hash) {
                Some(depth) => Some(*depth),
                None => self.admit(db, &arrival)?,
            };
            self.held.insert(arrival.hash, known_depth.unwrap_or(0));
            let Arrival { hash, lane, decoded_len, bytes, compressed } = arrival;
            let incompressible = decoded_len > 4096 && compressed.is_some_and(|stored| stored.codec == Codec::Raw);
            if let Some(bytes) = bytes.filter(|_| lane.is_some() || !incompressible) {
                jobs.push(Job { hash, bytes, decoded_len, lane, known_depth });
            }
        }
        Ok(jobs)
    }

    fn is_at_hand(&self, db: &Connection, hash: Hash) -> Result<bool, Fault> {
        Ok(self.held.contains_key(&hash)
            || contents::has(db, Tables::Shared, hash)?
            || self.source.as_ref().is_some_and(|source| contents::locate(source, hash).is_ok_and(|at| at.is_some())))
    }

    /// Returns its number of bases, unless the content is new.
    fn admit(&self, db: &Connection, arrival: &Arrival) -> Result<Option<usize>, Fault> {
        let hash = arrival.hash;
        let copied = if contents::has(db, Tables::Shared, hash)? { Ok(true) } else { self.copy(db, hash) };
        match copied {
            Ok(true) => {}
            Err(fault) if arrival.bytes.is_none() => return Err(fault),
            Ok(false) | Err(_) => {
                drafts::put(db, self.run, &arrival.first_form()?)?;
                return Ok(None);
            }
        }
        shared::add_use(db, self.run, hash)?;
        if !self.careful {
            return Ok(Some(0));
        }
        match contents::lineage(db, hash, |base| Ok(self.held.contains_key(&base))) {
            Ok(rows) => {
                let held_base = rows.last().and_then(|row| self.held.get(&row.base?));
                Ok(Some(held_base.map_or(rows.len() - 1, |depth| depth + rows.len())))
            }
            // Recording again is the remedy for damage, so the new run must not inherit it.
            Err(Fault::Damaged(_)) => {
                let mut change = shared::Change::new(db);
                change.put(&arrival.first_form()?)?;
                change.finish()?;
                shared::add_use(db, self.run, hash).map(|()| Some(0))
            }
            Err(fault) => Err(fault),
        }
    }

    /// Returns whether the source has it.
    fn copy(&self, db: &Connection, hash: Hash) -> Result<bool, Fault> {
        let Some(source) = &self.source else { return Ok(false) };
        let in_source = |fault| if let Fault::Damaged(what) = fault { Fault::DamagedSource(what) } else { fault };
        let source = db::read(source)?;
        if contents::locate(&source, hash).map_err(in_source)?.is_none() {
            return Ok(false);
        }
        let is_here = |base| Ok(contents::has(db, Tables::Shared, base)? || drafts::has(db, self.run, base)?);
        let rows = contents::lineage(&source, hash, is_here).map_err(in_source)?;
        rows.last().and_then(|row| row.base).map_or(Ok(()), |base| shared::add_use(db, self.run, base))?;
        rows.iter().rev().try_for_each(|row| drafts::put(db, self.run, row))?;
        Ok(true)
    }
}

impl Arrival {
    fn new(event: &Event, reference: Reference) -> Result<Self, Fault> {
        let (lane, decoded_len, bytes) = match reference {
            Reference::Frame(frame) => {
                (Some(Lane::Frames), u64::from(frame.width) * u64::from(frame.height) * 3, frame.png.clone())
            }
            Reference::Blob(blob) if blob.len > MAX_BLOB_BYTES as u64 => {
                return Err(Fault::TooLarge { what: "a body", len: blob.len, limit: MAX_BLOB_BYTES });
            }
            Reference::Blob(blob) => (lane_of(event, blob.hash), blob.len, blob.bytes.clone()),
        };
        Ok(Self { hash: reference.hash(), lane, decoded_len, bytes, compressed: None })
    }

    fn first_form(&self) -> Result<Stored, Fault> {
        let hash = self.hash;
        let data = self.bytes.clone();
        let data = data.ok_or_else(|| Fault::Unloggable(format!("no log has its content {hash:?}")))?;
        let codec = if self.lane == Some(Lane::Frames) { Codec::Png } else { Codec::Raw };
        Ok(self.compressed.clone().unwrap_or(Stored { hash, base: None, codec, data }))
    }
}

fn lane_of(event: &Event, blob: Hash) -> Option<Lane> {
    match event {
        Event::Outcome(Outcome { observation: Some(seen), .. }) => {
            Some(if seen.text.hash == blob { Lane::PageText } else { Lane::Controls })
        }
        Event::Request(_) => Some(Lane::RequestBodies),
        Event::Input(Input::Response { head, .. }) => match header(&head.headers, "content-type")? {
            kind if kind.contains("html") => Some(Lane::Documents),
            kind if kind.contains("json") => Some(Lane::Data),
            _ => None,
        },
        _ => None,
    }
}
