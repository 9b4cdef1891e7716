use std::{
    io,
    path::{Path, PathBuf},
};

use rusqlite::{ErrorCode, ffi::SQLITE_IOERR_SHMSIZE};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("a screenshot is not a readable PNG: {0}")]
    Image(String),
    #[error("{}: {fault}", path.display())]
    Log { path: PathBuf, fault: Fault },
    #[error("the log is damaged: {0}")]
    MalformedRun(String),
}

impl Error {
    /// Whether a log is damaged or was altered, as opposed to wrongly named, set up or used.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::MalformedRun(_) | Self::Log { fault: Fault::Damaged(_) | Fault::DamagedSource(_), .. })
    }

    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Log { fault, .. } => Some(fault),
            _ => None,
        }
    }
}

/// What is wrong with a log, or with what was asked of it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("there is no such log. Make one with `reenact record`, or name another with --log")]
    Missing,
    #[error("this is not a reenact log, and it was left as it is. Name another file")]
    NotALog,
    #[error("this log has format {0}, which is newer than this reenact reads. Update reenact")]
    NewerFormat(i32),
    #[error("the log is damaged or was altered: {0}. Restore it from a copy, or record the run again")]
    Damaged(String),
    #[error("the recording's log is damaged or was altered: {0}. Restore it from a copy, or record the run again")]
    DamagedSource(String),
    #[error("the disk is full. What was committed before is safe. Free some space and try again")]
    DiskFull,
    #[error("there is not enough memory for what the log holds. Allow reenact more, if you trust the log")]
    OutOfMemory,
    #[error("the log or its folder is read-only. Change the permissions, or name another file with --log")]
    ReadOnly,
    #[error("another program has kept the log locked for a minute. Close it and try again")]
    Busy,
    #[error("the log cannot be accessed: {0}. Check the path, its permissions and the free space")]
    Io(String),
    #[error("there is already a recording named {0:?}. Pass --replace to record over it, or choose another --name")]
    NameTaken(String),
    #[error("there is already a recording named {0:?}. Rename or remove that one first, or choose another name")]
    NameInUse(String),
    #[error("it already has a baseline named {0:?}. Pass --replace to let the arriving run take the name")]
    BaselineInTheWay(String),
    #[error("it has a run {0} with other events. One of the two was altered, or copied before it ended")]
    IdTaken(String),
    #[error("a secret was scrubbed from run {0} while it was being read. Try again")]
    Rewritten(String),
    #[error("there is no run {0:?}. `reenact list` shows the runs")]
    UnknownRun(String),
    #[error("{prefix:?} fits several runs: {}. Give more of the id", ids.join(", "))]
    Ambiguous { prefix: String, ids: Vec<String> },
    #[error("no recording named {name:?} has finished. To use the newest unfinished one, give its id: {id}")]
    NoBaseline { name: String, id: String },
    #[error("run {0} is still being written. Stop it first, or wait until it ends")]
    StillRunning(String),
    #[error("{what} of {len} bytes is over the limit of {limit} bytes")]
    TooLarge { what: &'static str, len: u64, limit: usize },
    #[error("the event cannot be logged: {0}")]
    Unloggable(String),
    #[error("the run is closed, so nothing more can be logged in it")]
    Closed,
}

impl Fault {
    pub(crate) fn at(self, path: &Path) -> Error {
        Error::Log { path: path.to_owned(), fault: self }
    }

    /// Says where damage was found.
    pub(crate) fn within(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Damaged(what) => Self::Damaged(format!("{place}: {what}")),
            other => other,
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly,
            _ => Self::Io(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::NotALog,
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            // The WAL's index is the first file that a writer makes.
            _ if error.sqlite_error().is_some_and(|error| error.extended_code.get() == SQLITE_IOERR_SHMSIZE) => {
                Self::DiskFull
            }
            Some(ErrorCode::OutOfMemory) => Self::OutOfMemory,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => Self::ReadOnly,
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Busy,
            Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::FileLockingProtocolFailed) => {
                Self::Io(error.to_string())
            }
            // The statements are fixed, so a missing table or a value of the wrong type is the file's fault.
            _ => Self::Damaged(match error {
                rusqlite::Error::SqlInputError { msg, .. } => msg,
                other => other.to_string(),
            }),
        }
    }
}
