//! The user's cache folder. What replays and diffs produce goes here, so that they never write beside a recording.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use reenact_store::{Fault, Log, delete_log};

use crate::{exit::log_error, settings::Settings};

const RESULTS_LOG: &str = "results.db";
const KEPT_IMAGES: usize = 200;

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn locate(settings: &Settings) -> Result<Self> {
        let folder = settings.path("cache", None)?.or_else(|| Some(dirs::cache_dir()?.join("reenact")));
        folder.map(Self::at).context("this user has no cache folder. Name one with REENACT_CACHE")
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// It is never synced, so a power cut can ruin it. One that no longer opens is begun anew.
    pub fn results_log(&self) -> Result<PathBuf> {
        let path = self.file(RESULTS_LOG)?;
        if Log::open(&path).is_err_and(|error| error.is_damage()) {
            delete_log(&path);
        }
        Ok(path)
    }

    /// A fault of the results log says nothing about a recording, and has other remedies than the store knows of.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let own = self.folder.join(RESULTS_LOG);
        let what = match error.chain().find_map(log_error) {
            Some(reenact_store::Error::Log { path, fault }) if *path == own => match fault {
                Fault::DiskFull => "is on a full disk. Free some space",
                Fault::ReadOnly => "is read-only. Delete it",
                Fault::Damaged(_) | Fault::NotALog | Fault::NewerFormat(_) => "cannot be read. Delete it",
                _ => return error,
            },
            _ => return error,
        };
        anyhow!("{}, which holds only results, {what}, or name another cache folder with REENACT_CACHE", own.display())
    }

    pub fn existing_results_log(&self) -> Option<PathBuf> {
        Some(self.folder.join(RESULTS_LOG)).filter(|path| path.exists())
    }

    pub fn demo_log(&self) -> Result<PathBuf> {
        self.file("demo.db")
    }

    pub fn file(&self, name: &str) -> Result<PathBuf> {
        private_folder(&self.folder).map(|()| self.folder.join(name))
    }

    /// Saves an image, and drops the oldest ones.
    pub fn save_image(&self, file_name: &str, png: &[u8]) -> Result<PathBuf> {
        let folder = self.folder.join("images");
        private_folder(&folder)?;
        let path = folder.join(file_name);
        let saved = fs::write(&path, png).and_then(|()| keep_newest(&folder, KEPT_IMAGES));
        saved.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

fn private_folder(path: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    // Left to the log, the error would advise --log, which does not move the cache.
    let writable = made.and_then(|()| tempfile::tempfile_in(path).map(drop));
    writable
        .with_context(|| format!("cannot write in {}. Name another cache folder with REENACT_CACHE", path.display()))
}

/// Another process may be removing the same files, so one that has gone is no error.
fn keep_newest(folder: &Path, count: usize) -> io::Result<()> {
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(dated).collect();
    files.sort();
    for (_, path) in files.into_iter().rev().skip(count) {
        let _ = fs::remove_file(path);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_takes_no_files_names_its_setting() {
        // Not even root can write there.
        let error = Cache::at("/proc".into()).results_log().unwrap_err();
        assert!(error.to_string().contains("REENACT_CACHE"), "{error}");
    }
}
