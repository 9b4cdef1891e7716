//! Where a replay or a check leaves its run and its frames.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use reenact_recorder::Step;
use reenact_store::{
    Log, Run, RunWriter, WriterOptions,
    event::{RunEnd, RunKind, RunStart},
    trim_to,
};

use crate::{Error, Result};

/// Past this size the results log loses its oldest runs.
const MAX_RESULTS_BYTES: u64 = 256 << 20;

/// Where replays and checks are logged, and in whose name.
#[derive(Debug, Clone, Default)]
pub struct Results {
    /// It is never the recording's file.
    pub log: PathBuf,
    pub operator: String,
    /// Set once a log that had grown too large has lost its oldest runs. Clones share it, so that no run of a suite
    /// removes another.
    trimmed: Arc<OnceLock<()>>,
}

impl Results {
    pub fn new(log: impl Into<PathBuf>, operator: impl Into<String>) -> Self {
        Self { log: log.into(), operator: operator.into(), trimmed: Arc::default() }
    }

    /// Leaves the old runs there, however large the log is.
    #[must_use]
    pub fn keeping_all(self) -> Self {
        Self { trimmed: Arc::new(().into()), ..self }
    }

    /// The first event of a run that repeats `recording`.
    pub(crate) fn start(&self, recording: &Run, kind: RunKind, settings: BTreeMap<String, String>) -> RunStart {
        let parent = Some(recording.start.id.clone());
        RunStart { kind, parent, settings, ..RunStart::recording(&recording.start.name, &self.operator) }
    }

    /// Starts a run that copies what it can from `source`, the recording's log.
    pub(crate) async fn writer(&self, start: RunStart, source: &Log, writing: WriterOptions) -> Result<RunWriter> {
        let writing = WriterOptions { durable: false, source: Some(source.path().into()), ..writing };
        let Self { log, trimmed, .. } = self.clone();
        let create = move || {
            let mut trimming = Ok(());
            trimmed.get_or_init(|| trimming = trim_to(&log, MAX_RESULTS_BYTES));
            trimming.and_then(|()| RunWriter::create(&log, start, writing))
        };
        Ok(blocking(create).await?)
    }

    /// Reads a sealed run back.
    pub(crate) fn read(&self, id: &str) -> Result<(Log, Run)> {
        let log = Log::open(&self.log)?;
        let run = log.run(id)?;
        Ok((log, run))
    }
}

/// Ends the run as it was `performed`. A computer that broke is no error here: the run now names the cause, which a
/// diff reports as a failed step.
pub(crate) async fn seal(writer: &RunWriter, performed: Result<RunEnd>) -> Result<()> {
    let end = performed.as_ref().map_or_else(|error| RunEnd::Failed(error.to_string()), Clone::clone);
    let sealed = writer.finish(end).await;
    match performed {
        Ok(_) | Err(Error::Recorder(reenact_recorder::Error::Computer(_))) => Ok(sealed?),
        Err(error) => Err(error),
    }
}

pub(crate) fn prepare_outputs(log: &Log, results_log: &Path, frames_dir: Option<&Path>) -> Result<()> {
    if fs::canonicalize(results_log).is_ok_and(|path| fs::canonicalize(log.path()).is_ok_and(|own| own == path)) {
        let path = log.path().display();
        return Err(Error::Usage(format!("{path} holds the results of replays. Replay the recording instead")));
    }
    frames_dir.map_or(Ok(()), |folder| fs::create_dir_all(folder).map_err(unwritable(folder)))
}

pub(crate) fn write_frame(step: &Step, folder: Option<&Path>) -> Result<()> {
    let Some((folder, png)) = folder.zip(step.observation.frame.png.as_ref()) else { return Ok(()) };
    let path = folder.join(format!("{:04}.png", step.index));
    fs::write(&path, png).map_err(unwritable(&path))
}

fn unwritable(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::Write { what: path.display().to_string(), cause }
}

/// Keeps the log's work from stalling other replays on the same runtime.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
