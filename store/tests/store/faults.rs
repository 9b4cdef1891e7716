//! Crowds, damage and files that are no logs.

use std::{
    env, fs,
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    },
    path::Path,
    process::{Command, Stdio},
    thread,
};

use rand::{Rng, SeedableRng, rngs::StdRng};
use reenact_store::{Fault, Log, Result, RunStatus, RunWriter, WriterOptions, event::*, remove_runs};
use rusqlite::Connection;

use crate::support::*;

/// Makes a test act as its own child process, on this log.
pub const CHILD_LOG: &str = "REENACT_TEST_CHILD_LOG";
const NOBODY: u32 = 65534;

pub fn child(program: &Path, test: &str, log: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["--exact", test, "--nocapture"]).env(CHILD_LOG, log).stdout(Stdio::piped());
    command
}

#[tokio::test]
async fn running_out_of_space_loses_no_committed_step() {
    if let Some(path) = env::var_os(CHILD_LOG) {
        let writer = RunWriter::create(path.as_ref(), start("cramped"), WriterOptions::default()).unwrap();
        for index in 0..10_000 {
            step(1, index).into_iter().for_each(|event| writer.append(event));
            match writer.commit().await {
                Ok(()) => println!("\ncommitted"),
                Err(error) => return assert!(!error.is_damage() && error.to_string().contains("space"), "{error}"),
            }
        }
        panic!("the limit was never reached");
    }
    let test = TestLog::new();
    let unlimited =
        child(&env::current_exe().unwrap(), "faults::running_out_of_space_loses_no_committed_step", &test.path);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap "" XFSZ; ulimit -f 600; exec "$@""#, "sh"]).env(CHILD_LOG, &test.path);
    let output = limited.arg(unlimited.get_program()).args(unlimited.get_args()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let committed = String::from_utf8_lossy(&output.stdout).lines().filter(|line| *line == "committed").count();
    let log = test.open();
    assert!(committed > 0 && assert_steps(&log, &log.runs().unwrap()[0].id, 1) as usize >= committed);
}

#[tokio::test]
async fn a_log_opens_in_a_read_only_folder() {
    if let Some(path) = env::var_os(CHILD_LOG) {
        let log = Log::open(&path).unwrap();
        assert_eq!(assert_steps(&log, &log.find("last").unwrap().unwrap().id, 1), 3);
        let refused = RunWriter::create(path.as_ref(), start("more"), WriterOptions::default()).err().unwrap();
        return assert_eq!(refused.fault(), Some(&Fault::ReadOnly));
    }
    let test = TestLog::new();
    let writer = test.writer("shop");
    steps(1, 3).into_iter().for_each(|event| writer.append(event));
    writer.commit().await.unwrap();
    let (killed, without_index) = (test.snapshot(), test.snapshot());
    fs::remove_file(without_index.folder.path().join("log.db-shm")).unwrap();
    // A reader keeps the log in WAL mode, and then only the main file is passed on.
    let reader = test.open();
    writer.finish(RunEnd::Finished).await.unwrap();
    let main_file_alone = test.snapshot();
    for suffix in ["shm", "wal"] {
        fs::remove_file(main_file_alone.folder.path().join(format!("log.db-{suffix}"))).unwrap();
    }
    drop(reader);
    test.record("again", steps(1, 3)).await;

    // Permissions do not bind root, so root reads as another user, who must be able to reach the program.
    let programs = tempfile::tempdir().unwrap();
    let program = programs.path().join("tests");
    assert!(Command::new("cp").arg(env::current_exe().unwrap()).arg(&program).status().unwrap().success());
    let set_mode = |path: &Path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    set_mode(programs.path(), 0o755);
    set_mode(&program, 0o755);
    for log in [test, killed, without_index, main_file_alone] {
        let files = log.files();
        files.iter().for_each(|name| set_mode(&log.folder.path().join(name), 0o444));
        set_mode(log.folder.path(), 0o555);
        let mut command = child(&program, "faults::a_log_opens_in_a_read_only_folder", &log.path);
        if fs::metadata(&program).unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        let output = command.output().unwrap();
        set_mode(log.folder.path(), 0o755);
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{files:?}: {output:?}");
    }
}

#[test]
fn eight_writers_share_a_log_that_they_race_to_make() {
    let test = TestLog::new();
    let record = |writer: u64| {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let log = test.writer(&writer.to_string());
            for index in 0..10 {
                step(writer % 3, index).into_iter().for_each(|event| log.append(event));
                log.commit().await.unwrap();
            }
            log.finish(RunEnd::Finished).await.unwrap();
        });
    };
    thread::scope(|scope| (0..8).for_each(|writer| drop(scope.spawn(move || record(writer)))));
    let log = test.open();
    assert_eq!(log.baselines().unwrap().len(), 8);
    for run in log.runs().unwrap() {
        assert_eq!(assert_steps(&log, &run.id, run.name.parse::<u64>().unwrap() % 3), 10);
    }
    log.verify_file().unwrap();
}

#[test]
fn writers_and_removals_race_over_shared_content() {
    let test = TestLog::new();
    let record_and_remove = |writer: u32| {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        for round in 0..3 {
            let id = runtime.block_on(test.record(&format!("{writer}-{round}"), steps(1, 2 + writer)));
            if round < 2 {
                reenact_store::remove_runs(&test.path, &[id], "tester").unwrap();
            }
        }
    };
    thread::scope(|scope| (0..4).for_each(|writer| drop(scope.spawn(move || record_and_remove(writer)))));
    let log = test.open();
    let mut lengths: Vec<_> = log.runs().unwrap().iter().map(|run| assert_steps(&log, &run.id, 1)).collect();
    lengths.sort();
    assert_eq!(lengths, [2, 3, 4, 5]);
    log.verify_file().unwrap();
}

/// Everything that a replay would take from the log.
fn read_all(path: &Path) -> Result<String> {
    let (log, mut all) = (Log::open(path)?, String::new());
    for run in log.baselines()? {
        for entry in log.entries(&run.id)? {
            all += &format!("{run:?}{entry:?}");
            for reference in entry.event.references() {
                all += &match reference {
                    Reference::Blob(blob) => log.text(blob)?,
                    Reference::Frame(frame) => log.pixels(frame)?.hash().to_string(),
                };
            }
        }
    }
    Ok(all)
}

#[tokio::test]
async fn damage_is_reported_or_changes_nothing() {
    let test = TestLog::new();
    test.record("first", steps(1, 3)).await;
    test.record("second", steps(1, 4)).await;
    let (original, truth) = (fs::read(&test.path).unwrap(), read_all(&test.path).unwrap());
    let mut random = StdRng::seed_from_u64(2);
    // Most structure lies at the start of a page.
    let page_starts = (0..original.len()).step_by(1024).flat_map(|page| [page, page + 4, page + 9]);
    let places: Vec<_> =
        page_starts.chain(0..108).chain((0..600).map(|_| random.random_range(0..original.len()))).collect();
    let mut reported = 0;
    for at in places {
        let mut damaged = original.clone();
        damaged[at] ^= 1 << random.random_range(0..8);
        let copy = TestLog::new();
        fs::write(&copy.path, &damaged).unwrap();
        match read_all(&copy.path) {
            Ok(read) => assert!(read == truth, "a flip in byte {at} went unnoticed"),
            Err(error) => {
                let is_newer = matches!(error.fault(), Some(Fault::NewerFormat(_)));
                assert!(error.is_damage() || is_newer, "byte {at}: {error}");
                reported += 1;
            }
        }
        assert!(fs::read(&copy.path).unwrap() == damaged);
    }
    assert!(reported > 300);

    for len in (1..original.len()).step_by(509).chain([16, 71, 72, 99, 100, original.len() - 1]) {
        fs::write(&test.path, &original[..len]).unwrap();
        match read_all(&test.path) {
            Ok(read) => assert!(read == truth, "a cut at {len} went unnoticed"),
            Err(error) => assert!(error.is_damage(), "cut at {len}: {error}"),
        }
    }
}

#[tokio::test]
async fn verify_names_the_first_fault() {
    let original = TestLog::new();
    let id = original.record("shop", steps(1, 3)).await;
    let tampered = |edit: &dyn Fn(&Connection)| {
        let test = original.snapshot();
        edit(&Connection::open(&test.path).unwrap());
        let error = test.open().verify(&id).unwrap_err();
        assert!(error.is_damage());
        error.to_string()
    };
    let encode = |entry| bincode::serde::encode_to_vec(entry, bincode::config::standard()).unwrap();
    let with_events = |edit: fn(&mut Vec<Entry>)| {
        let mut entries = original.open().entries(&id).unwrap();
        edit(&mut entries);
        let data = zstd::bulk::compress(&entries.into_iter().flat_map(encode).collect::<Vec<_>>(), 1).unwrap();
        tampered(&|db| assert_eq!(db.execute("UPDATE batches SET data = ?", [&data]), Ok(1)))
    };
    assert!(with_events(|entries| entries[9].unix_ms += 1).contains("event 9 does not match the hash chain"));
    assert!(with_events(|entries| drop(entries.remove(7))).contains("event 7 is missing or out of order"));
    assert!(with_events(|entries| entries.swap(5, 11)).contains("event 5 is missing or out of order"));
    assert!(with_events(|entries| entries.truncate(13)).contains("event 13 is missing"));
    for (sql, fault) in [
        ("DELETE FROM batches", "event 0 and those after it are missing"),
        ("DELETE FROM contents WHERE key = 2", "event 6: frame"),
        ("UPDATE contents SET len = len - 1 WHERE key = 1", "event 4: blob"),
        ("UPDATE runs SET sealed = 0", "index entry"),
    ] {
        let message = tampered(&|db| db.execute_batch(sql).unwrap());
        assert!(message.contains(fault), "{message}");
    }
}

#[tokio::test]
async fn recording_again_mends_damaged_content() {
    let test = TestLog::new();
    let first = test.record("first", steps(1, 3)).await;
    Connection::open(&test.path).unwrap().execute("UPDATE contents SET len = len - 1 WHERE key <= 3", []).unwrap();
    let second = test.record("second", steps(1, 3)).await;
    assert_eq!(assert_steps(&test.open(), &first, 1) + assert_steps(&test.open(), &second, 1), 6);
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_named_and_left_alone() {
    let (text, foreign, newer) = (TestLog::new(), TestLog::new(), TestLog::new());
    fs::write(&text.path, "Open the shop\n").unwrap();
    Connection::open(&foreign.path).unwrap().execute_batch("CREATE TABLE runs(id)").unwrap();
    newer.record("shop", []).await;
    Connection::open(&newer.path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    for (test, fault) in [(text, Fault::NotALog), (foreign, Fault::NotALog), (newer, Fault::NewerFormat(99))] {
        let before = fs::read(&test.path).unwrap();
        let errors = [
            Log::open(&test.path).unwrap_err(),
            RunWriter::create(&test.path, start("shop"), WriterOptions::default()).err().unwrap(),
            remove_runs(&test.path, &["abc"], "tester").unwrap_err(),
        ];
        assert!(errors.iter().all(|error| error.fault() == Some(&fault) && !error.is_damage()), "{errors:?}");
        assert!(fs::read(&test.path).unwrap() == before);
        assert_eq!(test.files(), ["log.db"]);
    }

    let test = TestLog::new();
    assert_eq!(Log::open(&test.path).unwrap_err().fault(), Some(&Fault::Missing));
    assert_eq!(Log::open(test.folder.path()).unwrap_err().fault(), Some(&Fault::NotALog));
    assert!(test.files().is_empty());
    // As `mktemp` leaves it.
    fs::write(&test.path, "").unwrap();
    let id = test.record("shop", steps(1, 1)).await;
    assert_eq!(assert_steps(&test.open(), &id, 1), 1);
}

#[tokio::test]
async fn after_a_failed_write_nothing_more_is_logged() {
    let test = TestLog::new();
    let writer = test.writer("shop");
    step(1, 0).into_iter().for_each(|event| writer.append(event));
    writer.commit().await.unwrap();
    let content = reenact_store::Blob { bytes: None, ..reenact_store::Blob::new("lost") };
    writer.append(Event::Notice(Notice::Download { name: "a".into(), content }));
    assert!(matches!(writer.commit().await.unwrap_err().fault(), Some(Fault::Unloggable(_))));
    step(1, 1).into_iter().for_each(|event| writer.append(event));
    assert!(writer.finish(RunEnd::Finished).await.is_err());
    assert_eq!(assert_steps(&test.open(), writer.id(), 1), 1);
    assert_eq!(test.open().runs().unwrap()[0].status, RunStatus::Interrupted);
}
