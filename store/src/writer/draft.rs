//! An unsealed run in the file, and the transactions that take it from its first event to its seal.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use rusqlite::Connection;

use super::{WriterOptions, intake::Intake, packer::Packer};
use crate::{
    Blob, Fault, Hash, Result, RunSummary, SigningKey,
    db::{
        self, batches,
        contents::{self, drafts, shared},
        runs,
        runs::RunRow,
        signatures, word_index,
    },
    event::{Entry, Event, Reference, RunKind},
    format::{
        Effort,
        batch::{self, Batch, BatchWriter, Chain},
        content::{Content, Stored},
    },
    liveness::{self, WriterLock},
    reader::loader::Loader,
    removal,
    scrub::LoadBlob,
    words::Words,
};

pub struct Draft {
    db: Connection,
    path: PathBuf,
    row: RunRow,
    effort: Effort,
    intake: Intake,
    packer: Packer,
    /// Blobs that a rewrite removed. The packer may yet deliver them, or use them as bases.
    dropped: HashSet<Hash>,
    lock: WriterLock,
    signing_key: Option<SigningKey>,
}

impl Draft {
    pub fn create(path: &Path, first: &Entry, options: &WriterOptions) -> Result<Self> {
        let open_source = |source: &Path| db::open_to_read(source).map(|(db, _)| db).map_err(|fault| fault.at(source));
        let source = options.source.as_deref().map(open_source).transpose()?;
        let open = || {
            let effort = if options.durable { Effort::Thorough } else { Effort::Quick };
            let packer = Packer::start(effort)?;
            let (db, path) = db::create(path, options.durable)?;
            match begin(&db, &path, first, options.replace) {
                Ok((row, lock)) => {
                    let intake = Intake::new(row.key, source, options.durable);
                    Ok(Self {
                        db,
                        path,
                        row,
                        effort,
                        intake,
                        packer,
                        dropped: HashSet::new(),
                        lock,
                        signing_key: options.signing_key.clone(),
                    })
                }
                Err(fault) => {
                    db::close(db, &path);
                    Err(fault)
                }
            }
        };
        open().map_err(|fault: Fault| fault.at(path))
    }

    pub fn append(&mut self, entries: &[Entry]) -> Result<(), Fault> {
        let new_batches = extend(&mut self.row, entries)?;
        let arrivals = self.intake.prepare(&self.db, entries.iter().map(|entry| &entry.event))?;
        let transaction = db::write(&self.db)?;
        self.swap_in(self.packer.ready())?;
        let jobs = self.intake.store(&self.db, arrivals)?;
        batches::append(&self.db, &self.row, &new_batches)?;
        runs::update(&self.db, &self.row)?;
        transaction.commit()?;
        jobs.into_iter().for_each(|job| self.packer.submit(job));
        Ok(())
    }

    /// Gets a blob that an event refers to without its bytes.
    pub fn load(&self, loader: &Loader, blob: &Blob) -> Result<Bytes, Fault> {
        let missing = || Fault::Unloggable(format!("no log has its content {:?}", blob.hash));
        // Outside one transaction, another writer could move the content between finding and reading it.
        let mut transaction = db::read(&self.db)?;
        if contents::locate(&transaction, blob.hash)?.is_none() {
            transaction = db::read(self.intake.source().ok_or_else(missing)?)?;
        }
        match loader.load(&transaction, blob.hash)? {
            Content::Blob(bytes) => Ok(bytes),
            Content::Frame(_) => Err(missing()),
        }
    }

    /// Passes every event through `edit`, which says whether it changed it. If it changed any, the run is chained anew,
    /// and nothing of what it was stays in the file or the WAL. Returns whether that happened.
    pub fn rewrite(
        &mut self,
        mut edit: impl FnMut(&mut Entry, LoadBlob) -> Result<bool, Fault>,
    ) -> Result<bool, Fault> {
        let loader = Loader::default();
        let mut rechained = BatchWriter::new(Chain::START, Effort::Quick);
        let (mut changed, mut arrivals, mut dropped, mut kept) = (false, Vec::new(), HashSet::new(), HashSet::new());
        let hashes = |entry: &Entry| entry.event.references().iter().map(Reference::hash).collect::<Vec<_>>();
        self.read_events(|mut entry| {
            let before = hashes(&entry);
            if edit(&mut entry, &|blob| self.load(&loader, blob))? {
                changed = true;
                dropped.extend(before);
                arrivals.extend(self.intake.prepare(&self.db, [&entry.event].into_iter())?);
            }
            kept.extend(hashes(&entry));
            rechained.push(&entry)
        })?;
        if !changed {
            return Ok(false);
        }
        let dropped: HashSet<_> = dropped.difference(&kept).copied().collect();
        let (rechained, chain) = rechained.finish();
        let (db, run, draft) = (&self.db, self.row.key, self.row.tables());
        let mut rebased = Vec::new();
        let reading = db::read(db)?;
        for &base in &dropped {
            for hash in drafts::dependents(db, run, base)?.into_iter().filter(|hash| !dropped.contains(hash)) {
                rebased.push(Stored::pack(hash, &loader.load(db, hash)?, None, Effort::Quick));
            }
        }
        drop(reading);

        let transaction = db::write(db)?;
        self.swap_in(rebased)?;
        let mut released = Vec::new();
        for &hash in &dropped {
            drafts::delete(db, run, hash)?;
            released.extend(shared::find(db, hash)?);
            self.intake.forget(hash);
        }
        released.iter().try_for_each(|item| shared::delete_use(db, run, *item))?;
        removal::delete_unused(db, &released, Effort::Quick)?;
        self.dropped.extend(dropped);
        let jobs = self.intake.store(db, arrivals)?;
        batches::delete(db, draft, run)?;
        db::renew_draft(db, run)?;
        self.row.chain = chain;
        batches::append(db, &self.row, &rechained)?;
        runs::update(db, &self.row)?;
        transaction.commit()?;
        jobs.into_iter().for_each(|job| self.packer.submit(job));
        db::erase_wal(db).map(|()| true)
    }

    /// Ends the run with `end`, and moves it to the shared tables in as few batches as fit.
    pub fn seal(&mut self, end: &Entry) -> Result<(), Fault> {
        let mut merged = BatchWriter::new(Chain::START, self.effort);
        let (loader, mut words) = (Loader::default(), (self.effort == Effort::Thorough).then(Words::default));
        self.read_events(|entry| {
            words.iter_mut().try_for_each(|words| words.add_event(&entry.event, &|blob| self.load(&loader, blob)))?;
            merged.push(&entry)
        })?;
        merged.push(end)?;
        let (merged, chain) = merged.finish();
        let packed = self.packer.finish();

        let (db, run) = (&self.db, self.row.key);
        let transaction = db::write(db)?;
        self.swap_in(packed)?;
        drafts::share(db, run)?;
        db::drop_draft(db, run)?;
        self.row.chain = chain;
        self.row.summary.count(end);
        batches::append(db, &self.row, &merged)?;
        words.iter().try_for_each(|words| word_index::put(db, run, words))?;
        self.signing_key.iter().try_for_each(|key| signatures::put(db, run, &key.sign(chain)))?;
        runs::update(db, &self.row)?;
        Ok(transaction.commit()?)
    }

    pub fn close(self) {
        // The source may be this very log.
        drop((self.intake, self.lock));
        db::close(self.db, &self.path);
    }

    pub fn read_events(&self, each: impl FnMut(Entry) -> Result<(), Fault>) -> Result<(), Fault> {
        batch::read(&batches::of_run(&self.db, &self.row)?, self.row.chain, each)
    }

    fn swap_in(&self, packed: Vec<Stored>) -> Result<(), Fault> {
        let is_stale =
            |stored: &Stored| stored.base.iter().chain([&stored.hash]).any(|hash| self.dropped.contains(hash));
        packed
            .iter()
            .filter(|stored| !is_stale(stored))
            .try_for_each(|stored| drafts::put(&self.db, self.row.key, stored))
    }
}

fn begin(db: &Connection, path: &Path, first: &Entry, replace: bool) -> Result<(RunRow, WriterLock), Fault> {
    let Event::RunStarted(start) = &first.event else { unreachable!("the writer makes the first event") };
    let transaction = db::write(db)?;
    if start.kind == RunKind::Recording
        && !replace
        && runs::all(db)?.iter().any(|run| run.summary.name == start.name && run.summary.can_be_baseline())
    {
        return Err(Fault::NameTaken(start.name.clone()));
    }
    for run in runs::unsealed(db)?.into_iter().filter(|run| !liveness::is_being_written(path, *run)) {
        liveness::clear(path, run);
    }
    let mut row = runs::insert(db, RunSummary::new(start, first.unix_ms))?;
    let lock = WriterLock::acquire(path, row.key)?;
    db::create_draft(db, row.key)?;
    let new_batches = extend(&mut row, std::slice::from_ref(first))?;
    batches::append(db, &row, &new_batches)?;
    runs::update(db, &row)?;
    transaction.commit()?;
    Ok((row, lock))
}

/// Moves `row` past `entries`, and returns them as batches.
fn extend(row: &mut RunRow, entries: &[Entry]) -> Result<Vec<Batch>, Fault> {
    let mut writer = BatchWriter::new(row.chain, Effort::Quick);
    for entry in entries {
        writer.push(entry)?;
        row.summary.count(entry);
    }
    let (batches, chain) = writer.finish();
    row.chain = chain;
    Ok(batches)
}
