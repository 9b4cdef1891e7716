//! The thread that finds a smaller form for content that is already safe in the log.

use std::{
    collections::HashMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

use bytes::Bytes;

use crate::{
    Hash, Pixels,
    format::{
        Effort,
        content::{Content, Stored},
    },
};

/// The most bases that must be decoded to read one frame or blob.
const MAX_DEPTH: usize = 40;
/// With more than this many decoded bytes waiting, the packer hurries.
const HURRY_BYTES: u64 = 48 << 20;
/// Past this, content keeps its first form.
const MAX_BACKLOG_BYTES: u64 = 256 << 20;
const MAX_BLOB_BYTES: u64 = 32 << 20;

/// A series in which each item is likely to resemble the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Frames,
    PageText,
    Controls,
    RequestBodies,
    Documents,
    Data,
}

pub struct Job {
    pub hash: Hash,
    /// A PNG in [`Lane::Frames`].
    pub bytes: Bytes,
    pub decoded_len: u64,
    pub lane: Option<Lane>,
    /// Present when the log had it already, with this many bases. It then only serves as the next item's base.
    pub known_depth: Option<usize>,
}

impl Job {
    fn decode(&self) -> Option<Content> {
        match self.lane {
            Some(Lane::Frames) => Pixels::from_png(&self.bytes).ok().map(Content::Frame),
            _ => Some(Content::Blob(self.bytes.clone())),
        }
    }

    fn cost(&self) -> u64 {
        if self.known_depth.is_some() { self.bytes.len() as u64 } else { self.decoded_len }
    }
}

pub struct Packer {
    jobs: Option<Sender<Job>>,
    packed: Receiver<Stored>,
    backlog: Arc<AtomicU64>,
}

impl Packer {
    pub fn start(effort: Effort) -> io::Result<Self> {
        let ((jobs, incoming), (outgoing, packed)) = (mpsc::channel::<Job>(), mpsc::channel());
        let backlog = Arc::new(AtomicU64::new(0));
        let waiting = backlog.clone();
        thread::Builder::new().name("log packer".into()).spawn(move || {
            let mut lanes = Lanes::default();
            for job in incoming {
                let behind = waiting.fetch_sub(job.cost(), Ordering::Relaxed) > HURRY_BYTES;
                let stored = lanes.pack(job, if behind { Effort::Quick } else { effort });
                if stored.is_some_and(|stored| outgoing.send(stored).is_err()) {
                    return;
                }
            }
        })?;
        Ok(Self { jobs: Some(jobs), packed, backlog })
    }

    pub fn submit(&self, job: Job) {
        if let Some(jobs) = &self.jobs
            && (job.lane == Some(Lane::Frames) || job.decoded_len <= MAX_BLOB_BYTES)
            && self.backlog.load(Ordering::Relaxed) < MAX_BACKLOG_BYTES
        {
            self.backlog.fetch_add(job.cost(), Ordering::Relaxed);
            let _ = jobs.send(job);
        }
    }

    /// What has been packed since the last call.
    pub fn ready(&self) -> Vec<Stored> {
        self.packed.try_iter().collect()
    }

    /// Waits for the rest.
    pub fn finish(&mut self) -> Vec<Stored> {
        self.jobs = None;
        self.packed.iter().collect()
    }
}

#[derive(Default)]
struct Lanes {
    /// With its decoded form, if that has been needed.
    latest: HashMap<Lane, (Job, Option<Content>)>,
    depths: HashMap<Hash, usize>,
}

impl Lanes {
    fn pack(&mut self, job: Job, effort: Effort) -> Option<Stored> {
        if let Some(depth) = job.known_depth {
            self.depths.entry(job.hash).or_insert(depth);
            let lane =
                job.lane.filter(|lane| self.latest.get(lane).is_none_or(|(latest, _)| latest.hash != job.hash))?;
            self.latest.insert(lane, (job, None));
            return None;
        }
        let content = job.decode()?;
        let base = job.lane.and_then(|lane| self.latest.remove(&lane));
        let base = base.filter(|(base, _)| self.depths[&base.hash] < MAX_DEPTH);
        let base = base.and_then(|(base, decoded)| Some((base.hash, decoded.or_else(|| base.decode())?)));
        let stored = Stored::pack(job.hash, &content, base.as_ref().map(|(hash, base)| (*hash, base)), effort);
        // A photograph can be smaller as the PNG that it came as.
        let stored = Some(stored).filter(|stored| stored.data.len() < job.bytes.len());
        let base = stored.as_ref().and_then(|stored| stored.base);
        self.depths.insert(job.hash, base.map_or(0, |base| self.depths[&base] + 1));
        if let Some(lane) = job.lane {
            self.latest.insert(lane, (job, Some(content)));
        }
        stored
    }
}
