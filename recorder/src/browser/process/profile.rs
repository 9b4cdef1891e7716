//! A throwaway profile folder.

use std::{
    env,
    fs::{self, File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
};

use tempfile::TempDir;

const PREFIX: &str = "reenact-temp-";
const ATTEMPTS: usize = 8;

pub struct Profile {
    folder: TempDir,
    /// The folder itself is locked for as long as its owner lives. So whatever a kill leaves of it is seen to be free.
    _lock: File,
    sweeper: Option<JoinHandle<()>>,
}

impl Profile {
    /// Also removes, in the background, the profiles whose owner is gone.
    pub fn create() -> io::Result<Self> {
        for _ in 0..ATTEMPTS {
            let folder =
                tempfile::Builder::new().prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir()?;
            // Until it is locked, another process may take it for abandoned.
            if let Some(lock) = lock(folder.path()).filter(|_| folder.path().exists()) {
                return Ok(Self { folder, _lock: lock, sweeper: Some(thread::spawn(|| sweep(&env::temp_dir()))) });
            }
        }
        Err(io::Error::other(format!(
            "no folder in {} can be locked. Name another with TMPDIR",
            env::temp_dir().display()
        )))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        let _ = self.sweeper.take().map(JoinHandle::join);
    }
}

fn lock(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.try_lock().is_ok())
}

pub fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Some(_lock) = lock(&entry.path())
        {
            // One that belongs to another user stays.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_left_of_a_profile_goes_unless_its_owner_lives() {
        let parent = tempfile::tempdir().unwrap();
        let folders = ["reenact-temp-empty", "reenact-temp-half/data", "reenact-temp-used", "other"];
        let folders = folders.map(|name| parent.path().join(name));
        folders.iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        let _owner = lock(&folders[2]).unwrap();
        sweep(parent.path());
        assert_eq!(folders.map(|folder| folder.exists()), [false, false, true, true]);
    }
}
