//! Tells a run that is being written from one whose writer was killed.
//!
//! A writer holds a lock on a file beside the log, which the system releases however the process ends. The log itself
//! cannot carry that lock: closing any handle on it would drop SQLite's own locks.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

pub struct WriterLock {
    path: PathBuf,
    _locked: File,
}

impl WriterLock {
    /// To be called under the log's write lock, so that no other writer has the same `run`.
    pub fn acquire(log: &Path, run: i64) -> io::Result<Self> {
        let path = lock_path(log, run);
        clear(log, run);
        let file = File::create_new(&path)?;
        file.lock()?;
        Ok(Self { path, _locked: file })
    }
}

impl Drop for WriterLock {
    fn drop(&mut self) {
        // An unlocked file means the same as none.
        let _ = fs::remove_file(&self.path);
    }
}

pub fn is_being_written(log: &Path, run: i64) -> bool {
    File::open(lock_path(log, run)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Removes what a killed writer left.
pub fn clear(log: &Path, run: i64) {
    let _ = fs::remove_file(lock_path(log, run));
}

fn lock_path(log: &Path, run: i64) -> PathBuf {
    crate::db::beside(log, &format!("-run{run}"))
}
