//! SIGKILL at any moment of a log's life.

use std::{
    env,
    io::{BufRead, BufReader},
    path::Path,
    thread,
    time::Duration,
};

use rand::{Rng, SeedableRng, rngs::StdRng};
use reenact_store::{Log, RunStatus, RunWriter, WriterOptions, copy_runs, event::*, remove_runs};

use crate::{
    faults::{CHILD_LOG, child},
    support::*,
};

const KILLS: usize = 200;
const KILLS_A_LOG: usize = 4;
const STEPS: u32 = 2;
/// How many times one round of the writer reports.
const REPORTS: usize = STEPS as usize + 4;

/// Records, copies and removes runs for ever, and reports each thing once it is safe.
async fn write_until_killed(path: &Path) {
    println!("\ndone start");
    loop {
        let options = WriterOptions { replace: true, ..WriterOptions::default() };
        let writer = RunWriter::create(path, start("killed"), options).unwrap();
        let id = writer.id();
        for index in 0..STEPS {
            step(1, index).into_iter().for_each(|event| writer.append(event));
            // The next commit then has to rewrite the run.
            writer.append(Event::Message(format!("the key is secret-key-{index:08}")));
            writer.commit().await.unwrap();
            println!("done step {id}");
            writer.conceal(&format!("secret-key-{index:08}"));
        }
        writer.finish(RunEnd::Finished).await.unwrap();
        println!("done seal {id}");
        copy_runs(&Log::open(path).unwrap(), &[id], &path.with_file_name("copy.db"), true).unwrap();
        println!("done copy {id}");
        remove_runs(path, &[id], "tester").unwrap();
        println!("done removal {id}");
    }
}

#[tokio::test]
async fn a_writer_killed_at_200_random_moments_loses_nothing_that_it_committed() {
    if let Some(path) = env::var_os(CHILD_LOG) {
        return write_until_killed(path.as_ref()).await;
    }
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..KILLS / KILLS_A_LOG {
        let test = TestLog::new();
        for _ in 0..KILLS_A_LOG {
            let (after, delay) = (random.random_range(1..=REPORTS), random.random_range(0..12_000));
            assert_kept(&test, &kill_writer(&test, after, Duration::from_micros(delay)));
        }
        let finished = test.record("next", steps(1, 1)).await;
        let killed: Vec<_> = test.open().runs().unwrap().into_iter().map(|run| run.id).collect();
        remove_runs(&test.path, &killed[..killed.len() - 1], "tester").unwrap();
        assert_eq!(assert_steps(&test.open(), &finished, 1), 1);
        let own: Vec<_> = test.files().into_iter().filter(|name| !name.contains("copy.db")).collect();
        assert_eq!(own, ["log.db"], "the next writer clears up");
    }
}

/// Returns all that it reported.
fn kill_writer(test: &TestLog, after_reports: usize, delay: Duration) -> Vec<String> {
    let name = "kills::a_writer_killed_at_200_random_moments_loses_nothing_that_it_committed";
    let mut writer = child(&env::current_exe().unwrap(), name, &test.path).spawn().unwrap();
    let lines = BufReader::new(writer.stdout.take().unwrap()).lines().map_while(Result::ok);
    let mut reports = lines.filter_map(|line| line.strip_prefix("done ").map(str::to_owned));
    let awaited: Vec<_> = reports.by_ref().take(after_reports).collect();
    thread::sleep(delay);
    writer.kill().unwrap();
    assert_eq!(writer.wait().unwrap().code(), None, "the writer failed by itself");
    awaited.into_iter().chain(reports).collect()
}

fn assert_kept(test: &TestLog, reports: &[String]) {
    let open = |name: &str| {
        let path = test.path.with_file_name(name);
        let log = path.exists().then(|| Log::open(path).unwrap())?;
        log.verify_file().unwrap();
        for run in log.runs().unwrap() {
            let steps = assert_steps(&log, &run.id, 1);
            let is_whole = run.status == RunStatus::Finished && steps == STEPS;
            assert!(is_whole || (name == "log.db" && run.status == RunStatus::Interrupted && !run.sealed), "{run:?}");
        }
        Some(log)
    };
    let (log, copy) = (open("log.db"), open("copy.db"));
    for (what, id) in reports.iter().filter_map(|report| report.split_once(' ')) {
        let (log, times) =
            (log.as_ref().unwrap(), |what| reports.iter().filter(|r| **r == format!("{what} {id}")).count());
        let is_removed = log.tombstones().unwrap().iter().any(|tombstone| tombstone.id == id);
        assert_eq!(log.has(id).unwrap(), !is_removed);
        match what {
            "copy" => assert!(copy.as_ref().unwrap().has(id).unwrap()),
            "removal" => assert!(is_removed),
            _ if is_removed => assert_eq!(times("copy"), 1),
            "step" => assert!(log.run(id).unwrap().steps.len() >= times("step")),
            _ => assert_eq!(log.run(id).unwrap().status, RunStatus::Finished),
        }
    }
}

#[tokio::test]
async fn a_new_log_takes_nothing_from_the_wal_of_a_deleted_one() {
    let test = TestLog::new();
    let writer = test.writer("killed");
    steps(1, 2).into_iter().for_each(|event| writer.append(event));
    writer.commit().await.unwrap();
    let killed = test.snapshot();
    std::fs::remove_file(&killed.path).unwrap();

    let id = killed.record("new", steps(2, 1)).await;
    let log = killed.open();
    assert_eq!((log.runs().unwrap().len(), assert_steps(&log, &id, 2)), (1, 1));
    log.verify_file().unwrap();
}
