//! Recorders that are killed, and recorders that share a log.

use std::{fs, time::Duration};

use futures::future::join_all;
use nix::sys::signal::Signal;
use rand::Rng;

use super::{Bench, LOG, assert_nothing_left, seeded, short_or_long, until};
use crate::{
    browser::assert_replays,
    support::{
        Output,
        process::{browser_exits, signal},
    },
};

const PAGES: usize = 3;

#[tokio::test]
async fn a_recorder_killed_at_random_moments_loses_no_step_and_leaves_nothing_behind() {
    let (bench, mut random) = (Bench::recorded(PAGES).await, seeded());
    let (project, mut killed) = (&bench.project, 0);
    let runs = async || project.json("list").await["runs"].as_array().unwrap().len();
    while killed < short_or_long(5, 200) {
        // Before the first page, there is a log to open and a browser to start. After the last, a run to seal.
        let pages = random.random_range(0..=PAGES + 1);
        let delay = Duration::from_micros(random.random_range(0..if pages == 0 { 500_000 } else { 120_000 }));
        let (seen_before, runs_before) = (bench.steps_seen(), runs().await);
        let child = bench.record("").spawn().unwrap();
        until(|| bench.steps_seen() >= seen_before + pages).await;
        tokio::time::sleep(delay).await;
        signal(&child, Signal::SIGKILL);
        match Output::at_exit(child).await {
            Output { code: None, .. } => killed += 1,
            in_time => drop(in_time.exits(0)),
        }
        browser_exits(project).await;

        let seen = bench.steps_seen() - seen_before;
        if runs().await == runs_before {
            assert_eq!(seen, 0);
            continue;
        }
        let finished = bench.assert_nothing_lost(LOG, seen).await;
        let run = project.json("show last").await;
        assert!(run["status"] == "interrupted" || (run["status"] == "finished" && finished == PAGES + 1), "{run}");
        match finished {
            0 => drop(project.run("replay last").await.exits(2).says("nothing to replay")),
            _ => assert_replays(project, "last", finished).await,
        }
        project.run(&format!("rm {}", run["id"].as_str().unwrap())).await.exits(0);
    }
    Output::of(&mut bench.record("")).await.exits(0);
    assert_replays(project, "flow", PAGES + 1).await;
    assert_nothing_left(project).await;
    assert_eq!(project.files_in(".reenact"), ["log.db"]);
}

#[tokio::test]
async fn eight_recorders_share_one_log_while_it_is_read() {
    let bench = Bench::new(2, "body=Visit$count").await;
    let project = &bench.project;
    let recorders =
        (0..8).map(|number| Output::at_exit(bench.record(&format!("--name flow{number}")).spawn().unwrap()));
    let reading = async {
        until(|| bench.steps_seen() > 0).await;
        for _ in 0..5 {
            project.run("verify").await.exits(0);
        }
    };
    for output in tokio::join!(join_all(recorders), reading).0 {
        output.exits(0).says("3 steps");
    }
    assert_eq!(project.run("verify").await.exits(0).stdout.matches("intact").count(), 8);
    assert_nothing_left(project).await;

    // The main file alone is what people copy.
    fs::copy(project.path(LOG), project.path("copy.db")).unwrap();
    let listed = project.json("list --log copy.db").await;
    let runs = listed["runs"].as_array().unwrap();
    assert!(runs.len() == 8 && runs.iter().all(|run| run["status"] == "finished" && run["steps"] == 3), "{listed}");
    assert_replays(project, "flow7 --log copy.db", 3).await;
}
