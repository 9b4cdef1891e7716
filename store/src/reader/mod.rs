//! Reading a log. Everything that is handed out has been checked against the hash chain.

mod excerpt;
pub(crate) mod loader;
mod search;

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
pub use excerpt::Excerpt;
use loader::Loader;
use rusqlite::Connection;

use crate::{
    Blob, Fault, Frame, Hash, Pixels, Renaming, Result, Run, RunStatus, RunSummary, Seal, Tombstone,
    db::{self, batches, contents::shared, renamings, runs, runs::RunRow, signatures, tombstones},
    event::{BodyPart, Entry, Event, Reference, RunKind, RunStart},
    format::{
        batch::{self, Chain},
        content::Content,
    },
    liveness,
};

/// A log that is open for reading only. It sees what writers commit while it is open.
pub struct Log {
    path: PathBuf,
    real_path: PathBuf,
    db: Mutex<Connection>,
    loader: Loader,
    /// How far each unsealed run had come when it was read. A late secret may since have replaced its blobs.
    unsealed_reads: Mutex<HashMap<String, Chain>>,
}

impl Log {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (db, real_path) = db::open_to_read(path).map_err(|fault| fault.at(path))?;
        Ok(Self {
            path: path.to_owned(),
            real_path,
            db: Mutex::new(db),
            loader: Loader::default(),
            unsealed_reads: Mutex::default(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn real_path(&self) -> &Path {
        &self.real_path
    }

    /// Oldest first.
    pub fn tombstones(&self) -> Result<Vec<Tombstone>> {
        self.locating(|| self.query(tombstones::all))
    }

    /// Oldest first.
    pub fn runs(&self) -> Result<Vec<RunSummary>> {
        self.locating(|| self.query(runs::all)?.into_iter().map(|run| self.current_summary(run)).collect())
    }

    /// The newest finished recording of each name, oldest first.
    pub fn baselines(&self) -> Result<Vec<RunSummary>> {
        let mut names = HashSet::new();
        let newest_first = self.runs()?.into_iter().rev();
        let mut baselines: Vec<_> =
            newest_first.filter(|run| run.can_be_baseline() && names.insert(run.name.clone())).collect();
        baselines.reverse();
        Ok(baselines)
    }

    /// Resolves `last`, an id, a name or the start of an id, in that order. A name means its baseline, or if no
    /// recording has it, its newest fork.
    pub fn find(&self, wanted: &str) -> Result<Option<RunSummary>> {
        let mut runs = self.runs()?;
        if wanted == "last" {
            return Ok(runs.pop());
        }
        let mut named = runs.iter().rev().filter(|run| run.name == wanted && run.kind == RunKind::Recording);
        let found =
            runs.iter().find(|run| run.id == wanted).or_else(|| named.clone().find(|run| run.can_be_baseline()));
        if found.is_some() {
            return Ok(found.cloned());
        }
        if let Some(run) = named.next() {
            return Err(Fault::NoBaseline { name: run.name.clone(), id: run.id.clone() }.at(&self.path));
        }
        if let Some(fork) = runs.iter().rfind(|run| run.name == wanted && run.kind == RunKind::Fork) {
            return Ok(Some(fork.clone()));
        }
        runs.retain(|run| !wanted.is_empty() && run.id.starts_with(wanted));
        if runs.len() > 1 {
            let ids = runs.into_iter().rev().take(8).map(|run| run.id).collect();
            return Err(Fault::Ambiguous { prefix: wanted.to_owned(), ids }.at(&self.path));
        }
        Ok(runs.pop())
    }

    pub fn entries(&self, id: &str) -> Result<Vec<Entry>> {
        self.locating(|| Ok(self.collect(id)?.1))
    }

    /// Whether it holds the run with this whole id.
    pub fn has(&self, id: &str) -> Result<bool> {
        self.locating(|| Ok(self.query(|db| runs::key_of(db, id))?.is_some()))
    }

    /// A run's first event, without reading or checking those far after it.
    pub fn start(&self, id: &str) -> Result<RunStart> {
        self.locating(|| {
            let batch = self.query(|db| batches::first(db, &runs::get(db, id)?, 1))?.pop();
            let entries = batch.map(|batch| batch::read_batch(&batch, &mut { Chain::START })).transpose()?;
            match entries.into_iter().flatten().next() {
                Some(Entry { event: Event::RunStarted(start), .. }) if start.id == id => Ok(start),
                _ => Err(Fault::Damaged(format!("run {id} lacks its first event"))),
            }
        })
    }

    pub fn run(&self, id: &str) -> Result<Run> {
        let (row, entries) = self.locating(|| self.collect(id))?;
        self.assemble(row, entries)
    }

    fn assemble(&self, row: RunRow, entries: Vec<Entry>) -> Result<Run> {
        let renamed = self.renamings(&row.summary.id)?.pop();
        let status = match row.summary.sealed {
            true => row.summary.status,
            false if self.locating(|| self.current_summary(row))?.status == RunStatus::Interrupted => {
                RunStatus::Interrupted
            }
            // Also when it has ended since, because these entries lack its end.
            false => RunStatus::Running,
        };
        let mut run = Run::from_entries(entries, status)?;
        run.start.name = renamed.map_or(run.start.name, |latest| latest.to);
        Ok(run)
    }

    /// Oldest first. No chain or signature covers them.
    pub fn renamings(&self, id: &str) -> Result<Vec<Renaming>> {
        self.locating(|| self.query(|db| renamings::of_run(db, id)))
    }

    pub fn blob(&self, blob: &Blob) -> Result<Bytes> {
        self.locating(|| self.load_blob(&self.loader, blob))
    }

    pub fn text(&self, blob: &Blob) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.blob(blob)?).into_owned())
    }

    pub fn pixels(&self, frame: &Frame) -> Result<Pixels> {
        self.locating(|| self.load_frame(&self.loader, frame))
    }

    /// Rebuilds the body of the model request that is event `seq` among `entries`: a run's, or an [`Excerpt`]'s.
    pub fn model_request_body<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>, seq: u64) -> Result<String> {
        let entries = entries.into_iter().take_while(|entry| entry.seq <= seq);
        let requests: Vec<_> = entries.filter_map(|entry| Some((entry.seq, excerpt::model_request(entry)?))).collect();
        let (mut needed, mut parts) = (u32::MAX, Vec::new());
        let suppliers: Vec<_> = requests.into_iter().rev().filter(|(_, it)| it.supplies(&mut needed)).collect();
        for (seq, request) in suppliers.into_iter().rev() {
            parts = request.whole_body(&parts).ok_or_else(|| {
                Fault::Damaged(format!("event {seq} keeps more of the previous request than there is")).at(&self.path)
            })?;
        }
        let mut body = String::new();
        for part in parts {
            match part {
                BodyPart::Text(text) => body.push_str(text),
                BodyPart::Image(frame) => BASE64_STANDARD.encode_string(self.pixels(frame)?.to_png(), &mut body),
                BodyPart::File(blob) => BASE64_STANDARD.encode_string(self.blob(blob)?, &mut body),
                BodyPart::Earlier(_) => {}
            }
        }
        Ok(body)
    }

    /// Checks a run's chain, index entry, blobs, frames and signature. The error names the first fault.
    pub fn verify(&self, id: &str) -> Result<Seal> {
        let (loader, mut checked) = (Loader::default(), HashSet::new());
        let check = |entry: Entry| {
            for reference in entry.event.references().into_iter().filter(|found| checked.insert(found.hash())) {
                match reference {
                    Reference::Blob(blob) => self.load_blob(&loader, blob).map(drop),
                    Reference::Frame(frame) => self.load_frame(&loader, frame).map(drop),
                }
                .map_err(|fault| fault.within(format!("event {}", entry.seq)))?;
            }
            Ok(())
        };
        let row = self.locating(|| self.read_events(id, check))?;
        self.locating(|| {
            // Content that a run does not claim would go when another run is removed.
            let claimed: HashSet<_> = self.query(|db| {
                shared::used_by(db, row.key)?.into_iter().filter_map(|item| item.hash(db).transpose()).collect()
            })?;
            if let Some(hash) = checked.difference(&claimed).next().filter(|_| row.summary.sealed) {
                return Err(Fault::Damaged(format!("run {id}: its claim on {hash:?} is missing")));
            }
            match (self.query(|db| signatures::get(db, row.key))?, row.summary.sealed) {
                (None, false) => Ok(Seal::Unsealed),
                (None, true) => Ok(Seal::Unsigned),
                (Some(signature), true) if signature.covers(row.chain) => Ok(Seal::Signed(signature.signer)),
                // It was sealed while it was being read.
                (Some(_), false) if self.query(|db| runs::get(db, id))?.summary.sealed => Ok(Seal::Unsealed),
                (Some(_), _) => Err(Fault::Damaged(format!("run {id}: its signature does not match its events"))),
            }
        })
    }

    /// Checks SQLite's own structures, which takes time in proportion to the whole log.
    pub fn verify_file(&self) -> Result<()> {
        self.locating(|| self.query(db::check_integrity))
    }

    fn collect(&self, id: &str) -> Result<(RunRow, Vec<Entry>), Fault> {
        let mut entries = Vec::new();
        let row = self.read_events(id, |entry| {
            entries.push(entry);
            Ok(())
        })?;
        Ok((row, entries))
    }

    pub(crate) fn read_events(
        &self,
        id: &str,
        mut each: impl FnMut(Entry) -> Result<(), Fault>,
    ) -> Result<RunRow, Fault> {
        let mut read = || {
            let (row, batches) = self.query(|db| {
                let row = runs::get(db, id)?;
                batches::of_run(db, &row).map(|batches| (row, batches))
            })?;
            self.note_read(&row);
            let mut summary = None;
            batch::read(&batches, row.chain, |entry| {
                match (&mut summary, &entry.event) {
                    (None, Event::RunStarted(start)) => summary = Some(RunSummary::new(start, entry.unix_ms)),
                    (Some(summary), _) if !summary.sealed => summary.count(&entry),
                    _ => return Err(Fault::Damaged(format!("event {} lies outside the run", entry.seq))),
                }
                each(entry)
            })?;
            let agrees = summary.as_ref() == Some(&row.summary);
            agrees.then_some(row).ok_or_else(|| Fault::Damaged("its index entry disagrees with its events".into()))
        };
        read().map_err(|fault| fault.within(format!("run {id}")))
    }

    fn note_read(&self, row: &RunRow) {
        if !row.summary.sealed {
            lock(&self.unsealed_reads).entry(row.summary.id.clone()).or_insert(row.chain);
        }
    }

    fn current_summary(&self, run: RunRow) -> Result<RunSummary, Fault> {
        if run.summary.sealed || liveness::is_being_written(&self.real_path, run.key) {
            return Ok(run.summary);
        }
        // The writer may have sealed the run and left since the row was read.
        let summary = RunSummary { name: run.summary.name, ..self.query(|db| runs::get(db, &run.summary.id))?.summary };
        Ok(if summary.sealed { summary } else { RunSummary { status: RunStatus::Interrupted, ..summary } })
    }

    fn load_blob(&self, loader: &Loader, blob: &Blob) -> Result<Bytes, Fault> {
        self.load(loader, "blob", blob.hash, |content| match content {
            Content::Blob(bytes) if bytes.len() as u64 == blob.len => Some(bytes),
            _ => None,
        })
    }

    fn load_frame(&self, loader: &Loader, frame: &Frame) -> Result<Pixels, Fault> {
        self.load(loader, "frame", frame.hash, |content| match content {
            Content::Frame(pixels) if (pixels.width, pixels.height) == (frame.width, frame.height) => Some(pixels),
            _ => None,
        })
    }

    fn load<T>(&self, loader: &Loader, kind: &str, hash: Hash, fit: impl Fn(Content) -> Option<T>) -> Result<T, Fault> {
        self.query(|db| loader.fetch(db, hash))
            .and_then(|fetched| loader.decode(fetched))
            .and_then(|content| fit(content).ok_or_else(|| Fault::Damaged("it has the wrong size".into())))
            .map_err(|fault| {
                self.rewritten_run(hash).map_or(fault, Fault::Rewritten).within(format!("{kind} {hash:?}"))
            })
    }

    /// The run that has dropped `hash` since it was read, if that is why it cannot be loaded.
    fn rewritten_run(&self, hash: Hash) -> Option<String> {
        let reads = lock(&self.unsealed_reads).clone();
        let has_dropped = |id: &str, chain: Chain| {
            let mut is_used = false;
            let row = self.read_events(id, |entry| {
                is_used |= entry.event.references().iter().any(|found| found.hash() == hash);
                Ok(())
            });
            row.is_ok_and(|row| row.chain != chain && !is_used)
        };
        reads.into_iter().find(|(id, chain)| has_dropped(id, *chain)).map(|(id, _)| id)
    }

    pub(crate) fn query<T>(&self, query: impl FnOnce(&Connection) -> Result<T, Fault>) -> Result<T, Fault> {
        let db = lock(&self.db);
        let transaction = db::read(&db)?;
        query(&transaction)
    }

    fn locating<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T> {
        work().map_err(|fault| fault.at(&self.path))
    }
}

impl std::fmt::Debug for Log {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Log({})", self.path.display())
    }
}

/// None of this crate's locks guards anything that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
