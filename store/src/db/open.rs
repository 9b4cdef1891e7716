//! The file's life: made whole or not at all, in WAL mode while written, and a single file once closed.

use std::{
    fs::{self, TryLockError},
    io::{self, Read},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use rusqlite::{Connection, OpenFlags, config::DbConfig};
use url::Url;

use super::{beside, runs};
use crate::{Fault, Result, liveness};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"rEnA");
const FORMAT: i32 = 1;
/// Small pages waste little in a log of one short run, and cost large rows only 4 bytes each.
const PAGE_BYTES: u32 = 1024;
/// For a log of results, which nobody keeps. Every page costs several system calls.
const SCRATCH_PAGE_BYTES: u32 = 16 << 10;
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// Returns the connection with the log's real path, which is where SQLite and other writers put their files.
pub fn open_to_read(path: &Path) -> Result<(Connection, PathBuf), Fault> {
    let path = resolve(path)?;
    let open = |options: &str, setup: &str| {
        let db = connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY, options)?;
        db.execute_batch(setup)?;
        check_format(&db).map(|()| db)
    };
    // In WAL mode SQLite wants to make files beside the log. Where it cannot, nobody is writing either.
    let db = match open("", "") {
        Err(Fault::ReadOnly | Fault::Io(_)) if beside(&path, "-wal").exists() => {
            open("vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE")
        }
        Err(Fault::ReadOnly | Fault::Io(_)) => open("immutable=1", ""),
        Err(Fault::NotALog) if has_damaged_header(&path) => Err(Fault::Damaged("its header is invalid".into())),
        other => other,
    }?;
    check_schema(&db).map(|()| (db, path))
}

/// Opens a log for writing, and makes it first if the file is missing or empty.
pub fn create(path: &Path, durable: bool) -> Result<(Connection, PathBuf), Fault> {
    if !path.try_exists()? {
        make(path, durable)?;
    } else if fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() == 0) {
        #[cfg(unix)]
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        initialise(&resolve(path)?, durable)?;
    }
    open_to_change(path, durable)
}

/// Makes a blank log beside `path`, and moves it there.
fn make(path: &Path, durable: bool) -> Result<(), Fault> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let one_at_a_time = fs::File::open(folder)?;
    retry(|| match one_at_a_time.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Fault::Busy),
        other => Ok(other.map_err(io::Error::from)?),
    })?;
    // A link that leads nowhere is not to be replaced.
    if path.symlink_metadata().is_ok() {
        return Ok(());
    }
    // SQLite would apply the WAL of a deleted log to the new one. A blank is what a kill left.
    let blank = beside(path, "-blank");
    [path, &blank].into_iter().for_each(delete_log);
    let made = || {
        fs::File::options().write(true).create_new(true).mode(0o600).open(&blank)?;
        initialise(&resolve(&blank)?, durable)?;
        Ok(fs::rename(&blank, path)?)
    };
    made().inspect_err(|_| delete_log(&blank))
}

/// Deletes a log with the files that SQLite keeps beside it, as far as they exist and can be deleted.
pub fn delete_log(path: &Path) {
    for suffix in ["", "-wal", "-shm", "-journal"] {
        let _ = fs::remove_file(beside(path, suffix));
    }
}

pub fn open_to_change(path: &Path, durable: bool) -> Result<(Connection, PathBuf), Fault> {
    // Even to open another program's database for writing could change it.
    let (reader, path) = open_to_read(path)?;
    drop(reader);
    let db = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE, "")?;
    if db.is_readonly("main")? {
        return Err(Fault::ReadOnly);
    }
    set_durable(&db, durable)?;
    db.pragma_update(None, "secure_delete", true)?;
    // Reading puts the connection in WAL mode if the file is, and then keeps others from leaving that mode.
    retry(|| {
        check_format(&db)?;
        if db.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))? != "wal" {
            // A kill must not leave a rollback journal, which a reader could not undo. The switch is a single write.
            db.pragma_update(None, "journal_mode", "MEMORY")?;
            db.pragma_update(None, "journal_mode", "WAL")?;
        }
        check_format(&db)
    })?;
    Ok((db, path))
}

/// Empties the WAL, which still holds the earlier versions of pages.
pub fn erase_wal(db: &Connection) -> Result<(), Fault> {
    retry(|| match db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
        true => Err(Fault::Busy),
        false => Ok(()),
    })
}

/// Leaves a single file unless others have it open. Everything is committed by now, so a failure loses nothing.
pub fn close(db: Connection, path: &Path) {
    const ATTEMPTS: usize = 4;
    let leave_wal = |db: &Connection| {
        db.busy_timeout(Duration::ZERO).and_then(|()| db.pragma_update(None, "journal_mode", "MEMORY")).is_ok()
    };
    if leave_wal(&db) {
        return;
    }
    // The main file alone should hold everything, as that is what people copy.
    let _ = db.busy_timeout(Duration::from_secs(1));
    let _ = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
    let writing = runs::unsealed(&db).is_ok_and(|runs| runs.iter().any(|run| liveness::is_being_written(path, *run)));
    drop(db);
    // Writers that end together stand in each other's way.
    for _ in 0..if writing { 0 } else { ATTEMPTS } {
        pause();
        if connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, "").is_ok_and(|db| leave_wal(&db)) {
            return;
        }
    }
}

fn resolve(path: &Path) -> Result<PathBuf, Fault> {
    match fs::canonicalize(path) {
        Ok(path) if path.is_file() => Ok(path),
        Ok(_) => Err(Fault::NotALog),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Fault::Missing),
        Err(error) => Err(error.into()),
    }
}

fn connect(path: &Path, access: OpenFlags, options: &str) -> Result<Connection, Fault> {
    let url = Url::from_file_path(path).map_err(|()| Fault::Io("its path is not absolute".into()))?;
    let flags = access | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(format!("{url}?{options}"), flags)?;
    db.busy_timeout(LOCK_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(32);
    // A log may come from a stranger, so its schema must not run anything.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    Ok(db)
}

fn initialise(path: &Path, durable: bool) -> Result<(), Fault> {
    let db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, "")?;
    set_durable(&db, durable)?;
    db.pragma_update(None, "page_size", if durable { PAGE_BYTES } else { SCRATCH_PAGE_BYTES })?;
    db.pragma_update(None, "auto_vacuum", "FULL")?;
    let transaction = super::write(&db)?;
    if db.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
        db.execute_batch(include_str!("schema.sql"))?;
        db.pragma_update(None, "application_id", APPLICATION_ID)?;
        db.pragma_update(None, "user_version", FORMAT)?;
    }
    Ok(transaction.commit()?)
}

fn set_durable(db: &Connection, durable: bool) -> Result<(), Fault> {
    Ok(db.pragma_update(None, "synchronous", if durable { "FULL" } else { "OFF" })?)
}

fn check_format(db: &Connection) -> Result<(), Fault> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    match (pragma("application_id")?, pragma("user_version")?) {
        (APPLICATION_ID, FORMAT) => Ok(()),
        (APPLICATION_ID, newer) if newer > FORMAT => Err(Fault::NewerFormat(newer)),
        (APPLICATION_ID, _) => Err(Fault::Damaged("its format number is invalid".into())),
        _ => Err(Fault::NotALog),
    }
}

/// Whether a file that is no log begins almost as one does, or is cut off before that can be told.
fn has_damaged_header(path: &Path) -> bool {
    const MAGIC: &[u8] = b"SQLite format 3\0";
    const ID_AT: usize = 68;
    let mut header = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(ID_AT as u64 + 4).read_to_end(&mut header));
    match header.get(ID_AT..).and_then(<[u8]>::first_chunk) {
        Some(id) => (i32::from_be_bytes(*id) ^ APPLICATION_ID).count_ones() <= 1,
        None => read.is_ok_and(|len| len > 0) && header.iter().zip(MAGIC).all(|(found, wanted)| found == wanted),
    }
}

/// A computed column could make gigabytes of a tiny file.
fn check_schema(db: &Connection) -> Result<(), Fault> {
    let sql = "SELECT lower(coalesce(group_concat(sql, ' '), '')) FROM sqlite_schema";
    let schema: String = db.query_row(sql, [], |row| row.get(0))?;
    if schema.split(|c: char| !c.is_ascii_alphabetic()).any(|word| matches!(word, "as" | "default" | "check")) {
        return Err(Fault::Damaged("its tables are not those of a log".into()));
    }
    Ok(())
}

/// For the few operations in which SQLite does not wait for a lock by itself.
fn retry(mut operation: impl FnMut() -> Result<(), Fault>) -> Result<(), Fault> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    loop {
        match operation() {
            Err(Fault::Busy) if Instant::now() < deadline => pause(),
            result => return result,
        }
    }
}

fn pause() {
    thread::sleep(Duration::from_micros(rand::random_range(200..4000)));
}
