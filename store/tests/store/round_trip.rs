//! What is written is what is read.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::{Arc, Mutex},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use reenact_store::{Fault, Frame, Log, RunStatus, RunWriter, WriterOptions, event::*, remove_runs, trim_to};

use crate::support::*;

#[tokio::test]
async fn a_finished_run_is_one_private_file_with_every_event() {
    let test = TestLog::new();
    let id = test.record("shop", steps(1, 100)).await;
    assert_eq!(test.files(), ["log.db"]);
    assert_eq!(fs::metadata(&test.path).unwrap().permissions().mode() & 0o777, 0o600);

    let before = fs::read(&test.path).unwrap();
    let log = test.open();
    assert_eq!(assert_steps(&log, &id, 1), 100);
    log.verify_file().unwrap();
    let events: Vec<_> = log.entries(&id).unwrap().into_iter().map(|entry| entry.event).collect();
    assert_eq!(events[1..events.len() - 1], steps(1, 100));
    let summary = log.find("shop").unwrap().unwrap();
    assert_eq!((summary.status, summary.steps, summary.sealed), (RunStatus::Finished, 100, true));
    assert_eq!(test.files(), ["log.db"]);
    assert!(fs::read(&test.path).unwrap() == before);
}

#[tokio::test]
async fn a_run_is_running_until_its_writer_goes() {
    let test = TestLog::new();
    let writer = test.writer("shop");
    let id = writer.id().to_owned();
    steps(1, 3).into_iter().chain(step(1, 3).into_iter().take(3)).for_each(|event| writer.append(event));
    writer.commit().await.unwrap();
    let log = test.open();
    assert_eq!(log.runs().unwrap()[0].status, RunStatus::Running);
    assert_eq!(remove_runs(&test.path, &[&id], "tester").unwrap_err().fault(), Some(&Fault::StillRunning(id.clone())));
    drop(writer);

    let run = log.run(&id).unwrap();
    assert_eq!((run.status, run.trailing.len()), (RunStatus::Interrupted, 3));
    assert_eq!(assert_steps(&log, &id, 1), 3);
    let step = &run.steps[1];
    assert_eq!((step.before.len(), step.after.len()), (1, 3));
    assert_eq!((step.requests().count(), step.notices().count(), step.inputs().count()), (1, 1, 2));
    assert_eq!(log.find("shop").unwrap_err().fault(), Some(&Fault::NoBaseline { name: "shop".into(), id }));
}

#[tokio::test]
async fn a_name_means_its_newest_finished_recording() {
    let test = TestLog::new();
    let first = test.record("shop", []).await;
    let refused = RunWriter::create(&test.path, start("shop"), WriterOptions::default()).err().unwrap();
    assert!(refused.to_string().contains("--replace") && !refused.is_damage());
    assert_eq!(test.files(), ["log.db"]);

    for (id, end) in [("abc1", RunEnd::Finished), ("abc2", RunEnd::Interrupted)] {
        let start = RunStart { id: id.into(), ..start("shop") };
        let writer =
            RunWriter::create(&test.path, start, WriterOptions { replace: true, ..Default::default() }).unwrap();
        writer.finish(end).await.unwrap();
        assert_eq!(writer.commit().await.unwrap_err().fault(), Some(&Fault::Closed));
    }
    let log = test.open();
    let found = |wanted| log.find(wanted).unwrap().map(|run| run.id);
    assert_eq!(found("shop").unwrap(), "abc1");
    assert_eq!(found("last").unwrap(), "abc2");
    assert_eq!(found(&first[..8]).unwrap(), first);
    assert_eq!((found("other"), found("")), (None, None));
    assert!(matches!(log.find("abc").unwrap_err().fault(), Some(Fault::Ambiguous { .. })));
    assert_eq!(log.baselines().unwrap().iter().map(|run| &run.id).collect::<Vec<_>>(), ["abc1"]);
}

#[tokio::test]
async fn the_listener_sees_what_the_log_holds() {
    let (test, heard) = (TestLog::new(), Arc::new(Mutex::new(Vec::new())));
    let sink = heard.clone();
    let listener = Arc::new(move |entry: &Entry| sink.lock().unwrap().push(entry.clone()));
    let options = WriterOptions { listener: Some(listener), ..Default::default() };
    let path = test.folder.path().join("new folder/a?b#c%41.db");
    let writer = RunWriter::create(&path, start("shop"), options).unwrap();
    steps(1, 2).into_iter().for_each(|event| writer.append(event));
    writer.finish(RunEnd::Failed("broke".into())).await.unwrap();
    assert_eq!(*heard.lock().unwrap(), Log::open(&path).unwrap().entries(writer.id()).unwrap());
}

#[tokio::test]
async fn a_model_request_is_rebuilt_from_its_parts() {
    let (test, pixels) = (TestLog::new(), screen(1, 0));
    let text = |text: &str| BodyPart::Text(text.into());
    let first = model_request(0, vec![text("[\""), BodyPart::Image(Frame::from_pixels(&pixels)), text("\"]")]);
    let id = test.record("shop", [first, model_request(2, vec![text("\",2]")])]).await;
    let (log, image) = (test.open(), BASE64_STANDARD.encode(pixels.to_png()));
    let entries = log.entries(&id).unwrap();
    assert_eq!(log.model_request_body(&entries, 1).unwrap(), format!("[\"{image}\"]"));
    assert_eq!(log.model_request_body(&entries, 2).unwrap(), format!("[\"{image}\",2]"));
    assert_eq!(log.runs().unwrap()[0].model.as_deref(), Some("a-model"));
}

#[tokio::test]
async fn content_is_copied_from_the_source_without_its_bytes() {
    let (recording, results) = (TestLog::new(), TestLog::new());
    let id = recording.record("shop", steps(1, 5)).await;
    let options =
        WriterOptions { source: Some(recording.path.clone()), scrub: false, durable: false, ..Default::default() };
    let writer =
        RunWriter::create(&results.path, RunStart { kind: RunKind::Replay, ..start("shop") }, options).unwrap();
    // Only the last step, whose frame has those of the others as bases.
    let entries = recording.open().entries(&id).unwrap();
    entries[25..31].iter().for_each(|entry| writer.append(entry.event.clone()));
    writer.finish(RunEnd::Finished).await.unwrap();
    drop(recording);

    let log = results.open();
    log.verify(writer.id()).unwrap();
    let seen = log.run(writer.id()).unwrap().steps.remove(0).observation.unwrap();
    assert_eq!(log.pixels(&seen.frame).unwrap(), screen(1, 4));
}

#[tokio::test]
async fn content_is_stored_once_and_goes_with_its_last_run() {
    let test = TestLog::new();
    let kept = test.record("kept", steps(1, 10)).await;
    let one_run = test.size();
    assert!(one_run < 3 * screen(1, 0).rgb.len() as u64, "frames are deltas: {one_run}");
    let copy = test.record("copy", steps(1, 10)).await;
    assert!(test.size() <= one_run + 6144);

    let whole = test.record("whole", steps(2, 10)).await;
    let tail = test.record("tail", step(2, 9)).await;
    remove_runs(&test.path, &[copy, whole], "tester").unwrap();
    test.open().verify(&tail).unwrap();
    remove_runs(&test.path, &[tail], "tester").unwrap();
    assert!(test.size() <= one_run + 6144);
    assert_eq!(assert_steps(&test.open(), &kept, 1), 10);
    assert_eq!(test.files(), ["log.db"]);
}

#[tokio::test]
async fn trimming_drops_the_oldest_runs() {
    let test = TestLog::new();
    trim_to(&test.path, 0).unwrap();
    for page in 0..8 {
        test.record(&page.to_string(), steps(page, 2)).await;
    }
    let cap = test.size() / 2;
    trim_to(&test.path, cap).unwrap();
    assert!(test.size() <= cap);
    let runs = test.open().runs().unwrap();
    assert!(runs.len() > 1);
    for (run, page) in runs.iter().rev().zip((0..8).rev()) {
        assert_eq!(assert_steps(&test.open(), &run.id, page), 2);
    }
    trim_to(&test.path, 0).unwrap();
    assert_eq!(test.open().runs().unwrap().len(), 1);
}

#[tokio::test]
async fn a_reserved_place_keeps_its_order_however_it_ends() {
    let test = TestLog::new();
    let writer = test.writer("shop");
    let task = |name: &str| Event::TaskStarted { instruction: name.into() };
    let first = writer.reserve();
    writer.append(task("b"));
    let (dropped, second) = (writer.reserve(), writer.reserve());
    writer.append(task("d"));
    second.fill(task("c"));
    writer.commit().await.unwrap();
    assert_eq!(test.open().entries(writer.id()).unwrap().len(), 1);

    let _forgotten = writer.reserve();
    first.fill(task("a"));
    drop(dropped);
    writer.finish(RunEnd::Finished).await.unwrap();
    let events: Vec<_> = test.open().entries(writer.id()).unwrap().into_iter().map(|entry| entry.event).collect();
    assert_eq!(events[1..events.len() - 1], ["a", "b", "c", "d"].map(task));
}
