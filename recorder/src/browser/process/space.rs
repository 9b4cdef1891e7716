//! The room that a browser needs for its files and its shared memory. Without it, it dies or hangs and says nothing.

use std::{env, path::Path};

/// Enough to start and show a page.
const LEAST_BYTES: u64 = 16 << 20;
/// Frames and bodies pass through shared memory, of which Docker gives only 64 MB.
const AMPLE_SHARED_BYTES: u64 = 2 << 30;

/// Whether shared memory is better kept in the temporary folder than in `/dev/shm`.
pub fn lacks_shared_memory() -> bool {
    let shared = free_bytes(Path::new("/dev/shm")).unwrap_or(0);
    cfg!(target_os = "linux") && shared < AMPLE_SHARED_BYTES && Some(shared) < free_bytes(&env::temp_dir())
}

/// What to tell the operator, if the temporary folder has no room for `bytes` beside the browser's own needs.
pub fn shortage(bytes: u64) -> Option<String> {
    let folder = env::temp_dir();
    free_bytes(&folder).filter(|free| *free < LEAST_BYTES.saturating_add(bytes)).map(|_| {
        format!("the disk that holds {} is full. Free some space, or name another folder with TMPDIR", folder.display())
    })
}

fn free_bytes(folder: &Path) -> Option<u64> {
    rustix::fs::statvfs(folder).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}
