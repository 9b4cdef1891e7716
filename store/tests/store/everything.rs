//! What someone could get out of a log. The command line's tests use this too.

use std::{fs, path::Path};

use reenact_store::{Log, event::Reference};

/// The bytes of every file beside a log, free pages and WAL included, and everything that the log's rows decompress to.
pub fn in_log(path: &Path) -> Vec<u8> {
    let files = fs::read_dir(path.parent().unwrap()).unwrap().map(|file| file.unwrap().path());
    let mut all: Vec<u8> = files.filter(|file| file.is_file()).flat_map(|file| fs::read(file).unwrap()).collect();
    let db = rusqlite::Connection::open(path).unwrap();
    let mut tables =
        db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND sql LIKE '%data BLOB%'").unwrap();
    for table in tables.query_map([], |row| row.get::<_, String>(0)).unwrap() {
        let mut rows = db.prepare(&format!("SELECT data FROM {}", table.unwrap())).unwrap();
        for data in rows.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap() {
            all.extend(zstd::decode_all(data.unwrap().as_slice()).unwrap_or_default());
        }
    }
    // Deltas only decompress with their bases.
    let log = Log::open(path).unwrap();
    for run in log.runs().unwrap() {
        log.verify(&run.id).unwrap();
        for entry in log.entries(&run.id).unwrap() {
            for reference in entry.event.references() {
                if let Reference::Blob(blob) = reference {
                    all.extend(log.blob(blob).unwrap());
                }
            }
        }
    }
    all
}
