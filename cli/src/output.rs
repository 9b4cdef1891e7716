//! Files that a command is asked to write.

use std::{
    fs,
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use reenact_replayer::export::frame_file;
use reenact_store::{Fault, Log, RunStep};
use tempfile::NamedTempFile;

/// Writes the file whole or not at all, and for its owner alone, as it holds what the log does.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let is_no_log = !path.is_file() || Log::open(path).is_err_and(|error| error.fault() == Some(&Fault::NotALog));
    ensure!(is_no_log, "{} is a log or unreadable, and was left as it is. Name another file", path.display());
    let write = || {
        // A pipe or a device, such as /dev/stdout, is not to be replaced.
        if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return buffered(fs::File::options().append(true).open(path)?, fill);
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let file = NamedTempFile::new_in(folder)?;
        buffered(&file, fill)?;
        Ok(file.persist(&path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes the frame after each step as 0000.png, 0001.png, ...
pub fn write_frames(log: &Log, steps: &[RunStep], folder: &Path) -> Result<()> {
    for step in steps {
        let Some(observation) = &step.observation else { continue };
        let png = log.pixels(&observation.frame)?.to_png();
        write(&folder.join(frame_file(step.index)), |file| Ok(file.write_all(&png)?))?;
    }
    Ok(())
}

fn buffered(file: impl Write, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut file = BufWriter::new(file);
    fill(&mut file)?;
    Ok(file.flush()?)
}
