//! Copying runs between logs. A copy has the run's id, names, chain and signature, and nothing of any other run.

use std::{collections::HashSet, path::Path};

use rusqlite::Connection;

use crate::{
    Fault, Hash, Log, Result, RunSummary,
    db::{
        self, Tables, batches,
        contents::{self, shared},
        renamings, runs,
        runs::RunRow,
        signatures, word_index,
    },
    format::{Effort, batch::Batch, content::Stored},
    liveness,
    reader::loader::Loader,
    signing::Signature,
    words::Words,
};

const MAX_ID_CHARS: usize = 64;

#[derive(Debug, Default)]
pub struct Copied {
    pub added: Vec<RunSummary>,
    /// The target had these already.
    pub present: Vec<RunSummary>,
}

/// Copies all of the runs or none to the log at `target`, which is made if need be. Takes whole ids.
///
/// `source` is not trusted: each run is verified before anything is written. A run may take over the name of one of
/// the target's baselines only if `replace` is set.
pub fn copy_runs(source: &Log, ids: &[impl AsRef<str>], target: &Path, replace: bool) -> Result<Copied> {
    let in_source = |fault: Fault| fault.at(source.path());
    let in_target = |fault: Fault| fault.at(target);
    let verified = ids.iter().map(|id| verified_row(source, id.as_ref())).collect::<Result<Vec<_>>>()?;
    let (db, real_path) = db::create(target, true).map_err(in_target)?;
    let copy = || {
        let transaction = db::write(&db).map_err(in_target)?;
        let own = runs::all(&db).map_err(in_target)?;
        let mut copied = Copied::default();
        for row in verified {
            let names = source.renamings(&row.summary.id)?;
            let name = names.last().map_or(&row.summary.name, |latest| &latest.to).clone();
            let summary = RunSummary { name, ..row.summary.clone() };
            if has_run(&db, &row).map_err(in_target)? {
                copied.present.push(summary);
                continue;
            }
            let takes_name = |own: &RunRow| own.summary.name == summary.name && own.summary.can_be_baseline();
            if !replace && row.summary.can_be_baseline() && own.iter().any(takes_name) {
                return Err(in_target(Fault::BaselineInTheWay(summary.name)));
            }
            let parcel = Parcel::read(source, &row).map_err(in_source)?;
            let run = parcel.put_events(&db, &row).map_err(in_target)?;
            let (loader, mut sent, mut change) = (Loader::default(), HashSet::new(), shared::Change::new(&db));
            for &hash in &parcel.contents {
                if !contents::has(&db, Tables::Shared, hash).map_err(in_target)? {
                    let stored = source.query(|db| standalone(db, &loader, hash, &sent)).map_err(in_source)?;
                    change.put(&stored).map_err(in_target)?;
                }
                sent.insert(hash);
            }
            change.finish().map_err(in_target)?;
            parcel.contents.iter().try_for_each(|hash| shared::add_use(&db, run, *hash)).map_err(in_target)?;
            names.iter().try_for_each(|renaming| renamings::put(&db, &summary.id, renaming)).map_err(in_target)?;
            copied.added.push(summary);
        }
        transaction.commit().map_err(|error| in_target(error.into()))?;
        Ok(copied)
    };
    let copied = copy();
    db::close(db, &real_path);
    copied
}

fn verified_row(source: &Log, id: &str) -> Result<RunRow> {
    let row = source.query(|db| runs::get(db, id)).map_err(|fault| fault.at(source.path()))?;
    // Ids end up in file names and addresses.
    if !(1..=MAX_ID_CHARS).contains(&id.len()) || !id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
        return Err(Fault::Damaged(format!("{id:?} is not a run's id")).at(source.path()));
    }
    if !row.summary.sealed && liveness::is_being_written(source.real_path(), row.key) {
        return Err(Fault::StillRunning(id.to_owned()).at(source.path()));
    }
    source.verify(id).map(|_| row)
}

fn has_run(db: &Connection, row: &RunRow) -> Result<bool, Fault> {
    match runs::key_of(db, &row.summary.id)? {
        Some(_) if runs::get(db, &row.summary.id)?.chain != row.chain => Err(Fault::IdTaken(row.summary.id.clone())),
        found => Ok(found.is_some()),
    }
}

/// A run without its frames and blobs, which are copied one at a time.
struct Parcel {
    batches: Vec<Batch>,
    signature: Option<Signature>,
    words: Words,
    /// In the order of their first use, in which bases come first.
    contents: Vec<Hash>,
}

impl Parcel {
    fn read(source: &Log, row: &RunRow) -> Result<Self, Fault> {
        let (mut contents, mut seen) = (Vec::new(), HashSet::new());
        source.read_events(&row.summary.id, |entry| {
            contents
                .extend(entry.event.references().iter().map(|found| found.hash()).filter(|hash| seen.insert(*hash)));
            Ok(())
        })?;
        let (batches, signature) = source.query(|db| Ok((batches::of_run(db, row)?, signatures::get(db, row.key)?)))?;
        Ok(Self { batches, signature, words: source.words(&row.summary.id)?, contents })
    }

    /// Returns the run's key in `db`.
    fn put_events(&self, db: &Connection, row: &RunRow) -> Result<i64, Fault> {
        let row = RunRow { chain: row.chain, ..runs::insert(db, row.summary.clone())? };
        if row.summary.sealed {
            word_index::put(db, row.key, &self.words)?;
        } else {
            db::create_draft(db, row.key)?;
        }
        self.signature.iter().try_for_each(|signature| signatures::put(db, row.key, signature))?;
        batches::append(db, &row, &self.batches)?;
        runs::update(db, &row).map(|()| row.key)
    }
}

/// The content as it is stored, unless its base is not among those `sent`: that may be another run's.
fn standalone(db: &Connection, loader: &Loader, hash: Hash, sent: &HashSet<Hash>) -> Result<Stored, Fault> {
    match contents::lineage(db, hash, |wanted| Ok(wanted != hash))?.pop() {
        Some(stored) if stored.base.is_none_or(|base| sent.contains(&base)) => Ok(stored),
        _ => Ok(Stored::pack(hash, &loader.load(db, hash)?, None, Effort::Thorough)),
    }
}
