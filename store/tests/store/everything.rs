//! What someone could get out of a log. The command line's tests use this too.

use std::{fs, io::Read, path::Path};

use reenact_store::{Log, event::Reference};

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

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
            let data = data.unwrap();
            for start in (0..data.len()).filter(|&at| data[at..].starts_with(&ZSTD_MAGIC)) {
                let _ = zstd::Decoder::new(&data[start..]).unwrap().single_frame().read_to_end(&mut all);
            }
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
