//! Browsers that die, and pages that never come to rest.

use std::{fs, process::Stdio};

use nix::sys::signal::{Signal, kill};
use tokio::process::Command;

use super::{Bench, LOG, assert_nothing_left, short_or_long, until};
use crate::{
    browser::{assert_replays, each},
    support::{Output, Project, process::processes},
};

/// What a process has in its command line, and what is said when it dies.
const VICTIMS: [(&str, &str); 2] =
    [("--remote-debugging-pipe", "the browser exited"), ("--type=renderer", "the page crashed")];

async fn kill_all(project: &Project, marked: &str) {
    let is_victim = |line: &str| line.contains(marked) && line.contains("--type=") == marked.starts_with("--type=");
    let victims: Vec<_> = processes(project).await.into_iter().filter(|(_, line)| is_victim(line)).collect();
    assert!(!victims.is_empty());
    // A launcher script goes with its browser, and may be gone already.
    for (id, _) in victims {
        let _ = kill(id, Signal::SIGKILL);
    }
}

#[tokio::test]
async fn a_killed_browser_or_renderer_fails_the_recording_and_keeps_its_steps() {
    for (victim, cause) in VICTIMS {
        let bench = Bench::new(1, "body=Hello").await;
        // The recorder waits for more lines, with the page running.
        let mut child = bench.record("--name flow").stdin(Stdio::piped()).spawn().unwrap();
        let _more_lines = child.stdin.take();
        until(|| bench.steps_seen() == 2).await;
        kill_all(&bench.project, victim).await;
        Output::at_exit(child).await.exits(1).says(cause).says("Failed flow");
        assert_nothing_left(&bench.project).await;

        let finished = bench.assert_nothing_lost(LOG, 2).await;
        bench.project.run("replay flow").await.exits(2).says("has finished");
        assert_replays(&bench.project, "last", finished).await;
    }
}

#[tokio::test]
async fn a_killed_browser_or_renderer_fails_the_replay() {
    let Bench { project, .. } = Bench::recorded(3).await;
    for (victim, cause) in VICTIMS {
        // Writing to a pipe holds the replay after step 1.
        let (first, pipe) = (project.path("frames/0000.png"), project.path("frames/0001.png"));
        fs::create_dir(project.path("frames")).unwrap();
        assert!(Command::new("mkfifo").arg(&pipe).status().await.unwrap().success());
        let child = project.command("replay --json --frames frames").spawn().unwrap();
        until(|| first.exists()).await;
        kill_all(&project, victim).await;
        let _reader = fs::File::options().read(true).write(true).open(&pipe).unwrap();

        let replayed = Output::at_exit(child).await.exits(1).says(cause).json()["runs"][0].take();
        assert_eq!((&replayed["verdict"], each(&replayed["steps"], "verdict")[0]), (&"failed".into(), "identical"));
        assert_nothing_left(&project).await;
        fs::remove_dir_all(project.path("frames")).unwrap();
    }
}

#[tokio::test]
async fn a_page_in_an_endless_loop_fails_the_recording_and_keeps_its_steps() {
    for &button in short_or_long(&["Loop"][..], &["Loop", "Promises", "Talk", "Throw"]) {
        let bench = Bench::new(0, "").await;
        bench.project.write("steps.txt", format!("goto {}\nclick {button}\nreload", bench.url("/hostile/broken.html")));
        Output::of(&mut bench.record("")).await.exits(1).says("a script may be in an endless loop").says("Failed");
        assert_nothing_left(&bench.project).await;
        assert_eq!(bench.assert_nothing_lost(LOG, 3).await, 2);
        assert_replays(&bench.project, "last", 2).await;
    }
}
