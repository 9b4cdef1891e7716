//! Signing, copying, searching and removing runs.

use memchr::memmem;
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use reenact_store::{
    Fault, Hash, RunStatus, RunWriter, Seal, SigningKey, WriterOptions, copy_runs, event::*, remove_runs,
};
use rusqlite::Connection;

use crate::support::*;

async fn signed(test: &TestLog, name: &str, key: &SigningKey, page: u64) -> String {
    let options = WriterOptions { signing_key: Some(key.clone()), ..Default::default() };
    let writer = RunWriter::create(&test.path, start(name), options).unwrap();
    steps(page, 3).into_iter().for_each(|event| writer.append(event));
    writer.finish(RunEnd::Finished).await.unwrap();
    writer.id().to_owned()
}

fn found(test: &TestLog, query: &str) -> Vec<String> {
    test.open().search(query).unwrap().into_iter().map(|run| run.name).collect()
}

#[tokio::test]
async fn a_signature_survives_copying_and_fits_no_other_run() {
    let (test, copy, key) = (TestLog::new(), TestLog::new(), SigningKey::generate());
    let first = signed(&test, "first", &key.to_secret_text().parse().unwrap(), 1).await;
    let second = test.record("second", steps(2, 3)).await;
    copy_runs(&test.open(), &[&first, &second], &copy.path, false).unwrap();
    assert_eq!(copy.open().verify(&first).unwrap(), Seal::Signed(key.public()));
    assert_eq!(copy.open().verify(&second).unwrap(), Seal::Unsigned);

    Connection::open(&copy.path).unwrap().execute("UPDATE signatures SET run = run + 1", []).unwrap();
    let error = copy.open().verify(&second).unwrap_err();
    assert!(error.is_damage() && error.to_string().contains("signature"), "{error}");
}

#[tokio::test]
async fn a_copy_holds_nothing_of_other_runs_and_arrives_once() {
    let (test, copy) = (TestLog::new(), TestLog::new());
    test.record("whole", steps(1, 10)).await;
    // Its frame and texts are stored as differences from those of the other run.
    let tail = test.record("tail", step(1, 9)).await;
    let copied = copy_runs(&test.open(), &[&tail, &tail], &copy.path, false).unwrap();
    assert_eq!((copied.added.len(), copied.present.len()), (1, 1));
    assert_eq!(copy.open().entries(&tail).unwrap(), test.open().entries(&tail).unwrap());
    assert!(memmem::find(&everything_in(&copy), b"has 8 items").is_none());
    assert_eq!((found(&copy, "9 items"), copy.files()), (vec!["tail".to_owned()], vec!["log.db".to_owned()]));
    assert!(copy_runs(&copy.open(), &[&tail], &test.path, false).unwrap().added.is_empty());
}

#[tokio::test]
async fn a_copy_takes_no_name_or_id_and_brings_no_damage() {
    let (theirs, ours) = (TestLog::new(), TestLog::new());
    let own = ours.record("shop", steps(1, 1)).await;
    let ids = [theirs.record("other", steps(2, 1)).await, theirs.record("shop", steps(3, 1)).await];
    let fault = |ids: &[String]| copy_runs(&theirs.open(), ids, &ours.path, false).unwrap_err().fault().cloned();
    assert_eq!(fault(&ids), Some(Fault::BaselineInTheWay("shop".into())));
    for id in [&own, "../../x"] {
        let writer = RunWriter::create(&theirs.path, RunStart { id: id.into(), ..start(id) }, Default::default());
        writer.unwrap().finish(RunEnd::Finished).await.unwrap();
        assert!(matches!(fault(&[id.into()]), Some(Fault::IdTaken(_) | Fault::Damaged(_))));
    }
    Connection::open(&theirs.path).unwrap().execute("DELETE FROM contents WHERE key = 1", []).unwrap();
    assert!(matches!(fault(&ids[..1]), Some(Fault::Damaged(_))));
    assert_eq!(ours.open().runs().unwrap().len(), 1);

    copy_runs(&theirs.open(), &ids[1..], &ours.path, true).unwrap();
    assert_eq!(ours.open().find("shop").unwrap().unwrap().id, ids[1]);
}

#[tokio::test]
async fn a_run_that_has_lost_its_claim_on_content_is_damaged() {
    let test = TestLog::new();
    let id = test.record("shop", steps(1, 2)).await;
    Connection::open(&test.path).unwrap().execute("DELETE FROM uses WHERE content = 1", []).unwrap();
    let error = test.open().verify(&id).unwrap_err();
    assert!(error.is_damage() && error.to_string().contains("claim"), "{error}");
}

#[tokio::test]
async fn a_run_that_decompresses_beyond_reason_is_refused_unread() {
    let test = TestLog::new();
    let id = test.record("bomb", []).await;
    let (db, bomb) = (Connection::open(&test.path).unwrap(), zstd::bulk::compress(&vec![0; 64 << 20], 1).unwrap());
    for _ in 0..100 {
        let sql = "INSERT INTO batches SELECT NULL, run, outline, NULL, head, tags, ? FROM batches LIMIT 1";
        db.execute(sql, [&bomb]).unwrap();
    }
    assert!(matches!(test.open().run(&id).unwrap_err().fault(), Some(Fault::TooLarge { .. })));
}

#[tokio::test]
async fn a_killed_run_is_copied_and_a_running_one_is_not() {
    let (test, copy) = (TestLog::new(), TestLog::new());
    let writer = test.writer("cut");
    steps(1, 2).into_iter().for_each(|event| writer.append(event));
    writer.commit().await.unwrap();
    let id = writer.id().to_owned();
    let refused = copy_runs(&test.open(), &[&id], &copy.path, false).unwrap_err();
    assert_eq!(refused.fault(), Some(&Fault::StillRunning(id.clone())));
    drop(writer);
    copy_runs(&test.open(), &[&id], &copy.path, false).unwrap();
    assert_eq!((assert_steps(&copy.open(), &id, 1), copy.open().run(&id).unwrap().status), (2, RunStatus::Interrupted));
    assert_eq!(copy.open().verify(&id).unwrap(), Seal::Unsealed);
}

#[tokio::test]
async fn sealed_and_unsealed_runs_are_found_alike() {
    let test = TestLog::new();
    let events = [
        Event::TaskStarted { instruction: "Refund the ÉCLAIRS".into() },
        Event::Reasoning("ada@shop.test 注文を確認".into()),
    ];
    test.record("sealed", events.iter().cloned().chain(steps(7, 1))).await;
    test.record("other", steps(8, 1)).await;
    let writer = test.writer("open");
    events.into_iter().chain(steps(7, 1)).for_each(|event| writer.append(event));
    writer.commit().await.unwrap();
    for query in ["refund", "éclair", "ada@shop.test", "確認", "\"page 7\" refu*"] {
        assert_eq!(found(&test, query), ["sealed", "open"], "{query}");
    }
    for query in ["fund", "refund OR page", "\"", ""] {
        assert!(found(&test, query).is_empty(), "{query}");
    }
}

#[tokio::test]
async fn a_removed_run_leaves_only_its_tombstone() {
    let test = TestLog::new();
    let marker = |run: u64| hex::encode(noise(run + 100, 10));
    let mut ids = Vec::new();
    for run in 0..24 {
        // Rows this small share pages, and are stored as they are.
        let bodies =
            (0..8).map(|n| response(n, &[], [marker(run).into_bytes(), noise(run * 8 + u64::from(n), 99)].concat()));
        let events = bodies.chain([Event::Reasoning(marker(run))]).chain(steps(run % 3, 2));
        ids.push(test.record(&marker(run), events).await);
    }
    let (before, removed) = (test.size(), ids.iter().step_by(2).collect::<Vec<_>>());
    remove_runs(&test.path, &removed, "ada").unwrap();
    let (all, log) = (everything_in(&test), test.open());
    for (run, id) in (0..).zip(&ids) {
        let is_kept = run % 2 == 1;
        assert_eq!(memmem::find(&all, &marker(run).as_bytes()[4..]).is_some(), is_kept, "run {run}");
        assert_eq!(found(&test, &marker(run)).len(), usize::from(is_kept));
        assert!(!is_kept || assert_steps(&log, id, run % 3) == 2);
    }
    assert!(log.tombstones().unwrap().iter().map(|tombstone| &tombstone.id).eq(removed));
    log.verify_file().unwrap();
    assert!(test.size() < before);
}

/// Each removal makes SQLite rearrange the rows that stay, and those are removed later.
#[tokio::test]
async fn removing_runs_one_by_one_leaves_no_stray_copy() {
    let test = TestLog::new();
    let marker = |run: u64| hex::encode(noise(run + 100, 10));
    let body = |run: u64, n: u64| {
        let len = if (run % 16, n) == (0, 0) { 1_200_000 } else { 20 + (run * 37 + n * 101) as usize % 900 };
        [marker(run).into_bytes(), noise(run * 8 + n, len)].concat()
    };
    let mut runs = Vec::new();
    for run in 0..70 {
        // The last body is also the next run's.
        let bodies = (0..5).map(|n| body(run, n)).chain([noise(run, 300), noise(run + 1, 300)]);
        let events = bodies.map(|body| response(0, &[], body)).chain([Event::Reasoning(marker(run))]);
        runs.push((run, test.record(&marker(run), events).await));
    }
    runs.shuffle(&mut StdRng::seed_from_u64(1));
    while runs.len() > 5 {
        let (run, id) = runs.pop().unwrap();
        remove_runs(&test.path, &[id], "ada").unwrap();
        assert_eq!(test.files(), ["log.db"]);
        let file = std::fs::read(&test.path).unwrap();
        let hashes = (0..5).map(|n| Hash::of(&body(run, n)).0[..8].to_vec());
        for trace in hashes.chain([marker(run).as_bytes()[4..].to_vec()]) {
            assert!(memmem::find(&file, &trace).is_none(), "run {run}");
        }
    }
    for (run, id) in runs {
        test.open().verify(&id).unwrap();
        assert_eq!(found(&test, &marker(run)), [marker(run)]);
    }
    test.open().verify_file().unwrap();
}

#[tokio::test]
async fn removing_a_run_rewrites_little_of_the_others() {
    let test = TestLog::new();
    let first = test.record("first", steps(1, 3)).await;
    test.record("large", (0..400).map(|n| response(0, &[], noise(n, 5000)))).await;
    let before = std::fs::read(&test.path).unwrap();
    remove_runs(&test.path, &[first], "ada").unwrap();
    let after = std::fs::read(&test.path).unwrap();
    let changed = before.chunks(1024).zip(after.chunks(1024)).filter(|(before, after)| before != after).count();
    assert!(changed < before.len() / 1024 / 10, "{changed} pages");
}

#[tokio::test]
async fn a_rewrite_under_a_reader_is_not_damage() {
    let test = TestLog::new();
    let writer = test.writer("live");
    writer.append(response(0, &[], "token k3J9x2LmQ8vB4nR7tY1z"));
    writer.commit().await.unwrap();
    let log = test.open();
    let Event::Input(Input::Response { body, .. }) = log.entries(writer.id()).unwrap().remove(1).event else {
        panic!()
    };
    writer.conceal("k3J9x2LmQ8vB4nR7tY1z");
    writer.commit().await.unwrap();
    assert_eq!(log.blob(&body).unwrap_err().fault(), Some(&Fault::Rewritten(writer.id().into())));
}

#[tokio::test]
async fn a_log_with_a_computed_column_is_refused() {
    let test = TestLog::new();
    test.record("shop", []).await;
    let table = "CREATE TABLE tombstones(removed_unix_ms INT, operator TEXT, id AS/**/(hex(zeroblob(400000000))))";
    Connection::open(&test.path).unwrap().execute(table, []).unwrap();
    assert!(reenact_store::Log::open(&test.path).unwrap_err().is_damage());
}

#[tokio::test]
async fn large_bodies_are_stored_and_copied_whole() {
    let (test, copy) = (TestLog::new(), TestLog::new());
    let bodies = [noise(1, 17 << 20), [noise(2, 5 << 20), vec![0; 12 << 20]].concat()];
    let id = test.record("large", bodies.iter().map(|body| response(0, &[], body))).await;
    copy_runs(&test.open(), &[&id], &copy.path, false).unwrap();
    copy.open().verify(&id).unwrap();
    assert!(((22 << 20)..(23 << 20)).contains(&copy.size()), "{}", copy.size());
}
