//! A throwaway profile folder.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

const PREFIX: &str = "reenact-profile-";
/// Locked for as long as the folder's owner lives, even if it is killed.
const LOCK: &str = "in-use";

pub struct Profile {
    folder: TempDir,
    _lock: File,
}

impl Profile {
    pub fn create() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        // It takes its name only once locked, so that it is never seen to be free.
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        lock.as_file().lock()?;
        Ok(Self { _lock: lock.persist(folder.path().join(LOCK))?, folder })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Removes the profiles beside this one whose owner is gone.
    pub fn sweep_in_background(&self) {
        let parent = self.folder.path().parent().map(Path::to_owned);
        std::thread::spawn(move || {
            for entry in parent.iter().flat_map(fs::read_dir).flatten().flatten() {
                let is_profile = entry.file_name().to_string_lossy().starts_with(PREFIX);
                if is_profile && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
                    // One that belongs to another user stays.
                    let _ = fs::remove_dir_all(entry.path());
                }
            }
        });
    }
}
