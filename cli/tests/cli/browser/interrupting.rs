use nix::sys::signal::Signal;
use reenact_fixtures::providers::{CONCERN, Turn};
use tokio::{process::Child, time::timeout};

use super::{Studio, assert_replays, each, typing};
use crate::support::{
    Output, PATIENCE,
    process::{Terminal, browser_exits, browser_processes, signal},
    site::click_row,
};

/// A recorder that has taken two steps and waits for a model that never answers.
async fn stalled_recorder() -> (Studio, Child) {
    let studio = Studio::new([Turn::Act(vec![click_row(0), typing("guest")]), Turn::Stall]).await;
    studio.project.write("tasks.txt", "Fill it in.\nNever run.");
    let child = studio.record("/ --name flow -i tasks.txt").spawn().unwrap();
    timeout(PATIENCE, studio.model.received(2)).await.unwrap();
    assert!(browser_processes(&studio.project).await > 0);
    (studio, child)
}

#[tokio::test]
async fn a_killed_recorder_leaves_a_run_that_replays_and_no_browser() {
    let (studio, child) = stalled_recorder().await;
    // An outcome is committed in the background, so the model can be asked first.
    let last_outcome_is_logged = async { while studio.project.json("list").await["runs"][0]["steps"] != 3 {} };
    timeout(PATIENCE, last_outcome_is_logged).await.unwrap();
    assert_eq!(studio.project.json("show last").await["status"], "running");
    signal(&child, Signal::SIGKILL);
    assert_eq!(Output::at_exit(child).await.code, None);
    let project = studio.go_offline();
    browser_exits(&project).await;

    assert_eq!(project.json("show last").await["status"], "interrupted");
    project.run("verify").await.exits(0).says("it has no end");
    project.run("replay flow").await.exits(2);
    assert_replays(&project, "last", 3).await;
    assert_eq!(project.files_in("tmp"), [""; 0], "the next start removes the abandoned profile");
}

#[tokio::test]
async fn a_signal_ends_an_unattended_run_as_interrupted() {
    for sent in [Signal::SIGINT, Signal::SIGTERM] {
        let (studio, child) = stalled_recorder().await;
        signal(&child, sent);
        Output::at_exit(child).await.exits(130).says("Interrupted flow: 3 steps");
        let project = studio.go_offline();
        browser_exits(&project).await;
        let run = project.json("show last").await;
        assert_eq!((each(&run["tasks"], "end"), &run["status"]), (vec!["stopped"], &"interrupted".into()));
        assert_eq!(project.files_in("tmp"), [""; 0]);
        assert_eq!(project.files_in(".reenact"), ["log.db"]);
    }
}

#[tokio::test]
async fn at_a_terminal_ctrl_c_stops_only_the_task_and_safety_checks_are_asked() {
    let script = [Turn::Act(vec![click_row(0)]), Turn::Stall, Turn::Confirm(typing("guest")), Turn::say("Filled in.")];
    let studio = Studio::new(script).await;
    let (mut terminal, child) = Terminal::spawn(studio.record("/"));
    terminal.type_at_prompt("Start.\r").await;
    timeout(PATIENCE, studio.model.received(2)).await.unwrap();
    signal(&child, Signal::SIGINT);
    terminal.shows("stopped").await;
    // Up arrow, Home.
    terminal.type_at_prompt("\x1b[A\x01Again: \r").await;
    terminal.shows(CONCERN).await;
    terminal.type_at_prompt("y\r").await;
    terminal.shows("Filled in.").await;
    terminal.type_at_prompt("exit\r").await;
    Output::at_exit(child).await.exits(0);

    let project = studio.go_offline();
    let run = project.json("show last").await;
    assert_eq!(each(&run["tasks"], "instruction"), ["Start.", "Again: Start."]);
    assert_eq!(each(&run["tasks"], "end"), ["stopped", "done"]);
    assert_replays(&project, "", 3).await;
}

#[tokio::test]
async fn a_second_ctrl_c_ends_the_run_without_waiting_for_the_step() {
    let studio = Studio::new([]).await;
    let (mut terminal, child) = Terminal::spawn(studio.record("/ --manual"));
    terminal.type_at_prompt("tpye s3cret\r").await;
    terminal.shows("is not a command").await;
    terminal.type_at_prompt("wait 60\r").await;
    terminal.shows("wait 60 s\r\n").await;
    for _ in 0..2 {
        signal(&child, Signal::SIGINT);
        terminal.shows("\n").await;
    }
    Output::at_exit(child).await.exits(130);

    let project = studio.go_offline();
    browser_exits(&project).await;
    assert_eq!(each(&project.json("show last").await["tasks"], "instruction"), ["wait 60"]);
    assert_replays(&project, "last", 1).await;
}

#[tokio::test]
async fn an_interrupt_at_the_prompt_ends_the_run_and_restores_the_terminal() {
    for sent in [None, Some(Signal::SIGINT), Some(Signal::SIGTERM)] {
        let studio = Studio::new([]).await;
        let (mut terminal, child) = Terminal::spawn(studio.record("/ --manual"));
        terminal.type_at_prompt(if sent.is_none() { "\x03" } else { "cli" }).await;
        sent.into_iter().for_each(|sent| signal(&child, sent));
        terminal.shows("Interrupted").await;
        Output::at_exit(child).await.exits(130);
        assert!(terminal.echoes(), "{sent:?}");
    }
}
