//! Full, small and read-only file systems, as bubblewrap mounts them.

use std::fs;

use super::{Bench, LOG, assert_nothing_left};
use crate::{
    browser::assert_replays,
    support::{Output, Project, logs::CHECKOUT},
};

const PAGE_BYTES: u64 = 4096;
const BUBBLEWRAP: [&str; 5] = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/"];
/// The small disk goes with the command, so its files are copied in before and out after.
const ON_A_COPY: &str = r#"echo > "$0/.filler" && cp -a kept/. "$0" || exit 99
"$@"; code=$?
rm "$0/.filler"; find kept -mindepth 1 -delete; cp -a "$0/." kept; exit $code"#;

/// Runs reenact with `folder` on a disk that has `free_kib` left.
async fn with_room(project: &Project, folder: &str, free_kib: u64, arguments: &str) -> Output {
    let (path, kept) = (project.path(folder), project.path("kept"));
    [&path, &kept].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    let files = fs::read_dir(&path).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
    let size = files.map(|len| len.next_multiple_of(PAGE_BYTES)).sum::<u64>() + PAGE_BYTES + free_kib * 1024;
    let (path, kept, size) = (path.to_str().unwrap(), kept.to_str().unwrap(), size.to_string());
    let mounts = ["--bind", path, kept, "--size", &size, "--tmpfs", path, "sh", "-c", ON_A_COPY, path];
    Output::of(&mut project.command_under(&[&BUBBLEWRAP[..], &mounts].concat(), arguments)).await
}

async fn read_only(project: &Project, folder: &str, arguments: &str) -> Output {
    let path = project.path(folder);
    let mount = ["--ro-bind", path.to_str().unwrap(), path.to_str().unwrap()];
    Output::of(&mut project.command_under(&[&BUBBLEWRAP[..], &mount].concat(), arguments)).await
}

#[tokio::test]
async fn a_disk_that_fills_under_the_log_ends_the_recording_and_keeps_its_steps() {
    let bench = Bench::new(50, "body=Visit$count").await;
    let project = &bench.project;
    let output = with_room(project, ".reenact", 300, &bench.recording("--name flow")).await.exits(2);
    assert_eq!(output.stderr.matches("error: .reenact/log.db: the disk is full").count(), 1, "{output:?}");
    assert_nothing_left(project).await;

    with_room(project, ".reenact", 0, "list").await.exits(0).says("interrupted");
    let finished = bench.assert_nothing_lost(LOG, bench.steps_seen()).await;
    assert!(finished > 0);
    assert_replays(project, "last", finished).await;
}

#[tokio::test]
async fn on_a_full_disk_a_change_is_made_whole_or_not_at_all() {
    let project = Project::new();
    CHECKOUT.write_to(&project.path("sent.db")).await;
    for (arguments, before, after) in [
        ("import sent.db", None, Some("checkout")),
        ("rename checkout order", Some("checkout"), Some("order")),
        ("rm order", Some("order"), None),
    ] {
        let succeeds_with = async |free_kib| {
            let output = with_room(&project, ".reenact", free_kib, arguments).await;
            let listed = project.run("list --json").await;
            assert!(listed.code == Some(0) || !project.path(LOG).exists(), "{arguments}, {free_kib}: {listed:?}");
            let name = listed.code.filter(|code| *code == 0).map(|_| listed.json()["runs"][0]["name"].clone());
            let has_succeeded = output.code == Some(0);
            let expected = if has_succeeded { after } else { before };
            assert_eq!(name.unwrap_or_default().as_str(), expected, "{arguments}, {free_kib}: {output:?}");
            has_succeeded || output.exits(2).says("the disk is full").code.is_none()
        };
        let mut free_kib = 0;
        while !succeeds_with(free_kib).await {
            free_kib += 8;
        }
        assert!(free_kib > 0);
        with_room(&project, ".reenact", 0, "verify").await.exits(0);
    }
    with_room(&project, "out", 0, "export sent.db --format har -o out/run.har").await.exits(2).says("No space left");
    with_room(&project, "out", 40, "export sent.db -o out/run.db").await.exits(2).says("the disk is full");
    assert_eq!(project.files_in("out"), [""; 0]);
}

#[tokio::test]
async fn a_full_or_ruined_cache_gives_no_verdict_and_names_its_setting() {
    let Bench { project, .. } = Bench::recorded(3).await;
    for free_kib in [0, 500] {
        let output = with_room(&project, "cache", free_kib, "replay").await;
        output.exits(2).says("is on a full disk").says("REENACT_CACHE").never_says("identical");
        assert_nothing_left(&project).await;
    }
    read_only(&project, "cache", "replay").await.exits(2).says("REENACT_CACHE");
    assert_replays(&project, "flow", 4).await;

    // As a power cut may leave it.
    let results = project.path("cache/results.db");
    fs::File::options().write(true).open(&results).unwrap().set_len(80).unwrap();
    assert_replays(&project, "flow", 4).await;
    rusqlite::Connection::open(&results).unwrap().execute_batch("DROP TABLE uses").unwrap();
    project.run("replay").await.exits(2).says("holds only results").says("Delete it");
}

#[tokio::test]
async fn a_full_temporary_folder_is_named_as_the_cause() {
    let bench = Bench::recorded(0).await;
    let project = &bench.project;
    for arguments in [&bench.recording(""), "replay flow"] {
        with_room(project, "tmp", 1000, arguments).await.exits(2).says("tmp is full").says("TMPDIR");
    }
    let download = bench.url("/big?size=40000000&header=Content-Disposition:attachment");
    project.write("steps.txt", format!("goto {download}"));
    with_room(project, "tmp", 30_000, &bench.recording("")).await.exits(1).says("tmp is full").says("TMPDIR");
    assert_nothing_left(project).await;
}

#[tokio::test]
async fn a_small_dev_shm_changes_nothing() {
    let bench = Bench::new(1, "body=Hello").await;
    // Docker's 64 MB, when other browsers have taken nearly all of it.
    let wrapper = [&BUBBLEWRAP[..], &["--size", "1000000", "--tmpfs", "/dev/shm"]].concat();
    let recording = bench.recording("--name flow").replace("400x300", "1280x800");
    for arguments in [&recording, "replay"] {
        Output::of(&mut bench.project.command_under(&wrapper, arguments)).await.exits(0);
    }
    assert_replays(&bench.project, "flow", 2).await;
    assert_nothing_left(&bench.project).await;
}

#[tokio::test]
async fn a_read_only_log_is_read_and_replayed_but_not_changed() {
    let bench = Bench::recorded(1).await;
    let (project, seen) = (&bench.project, bench.steps_seen());
    CHECKOUT.write_to(&project.path("sent.db")).await;
    for arguments in ["list", "show flow", "verify", "audit", "export flow -o copy.db", "replay"] {
        read_only(project, ".reenact", arguments).await.exits(0);
    }
    let new_log = bench.recording("--log .reenact/new.db");
    for arguments in [&bench.recording(""), &new_log, "rm flow", "rename flow other", "import sent.db"] {
        read_only(project, ".reenact", arguments).await.exits(2).says("read-only").says("--log");
    }
    assert_eq!(bench.steps_seen(), seen, "nothing is done that cannot be logged");
    assert_nothing_left(project).await;
}
