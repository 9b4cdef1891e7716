use std::{fs, process::Stdio};

use reenact_fixtures::providers::{CONCERN, Turn};
use serde_json::Value;
use tokio::{io::AsyncWriteExt, net::TcpSocket};

use super::{Studio, assert_replays, each, last_text, typing};
use crate::support::{Output, Project, site::click_row};

#[tokio::test]
async fn tasks_come_from_the_file_and_then_from_a_pipe() {
    let script = [
        Turn::Act(vec![click_row(0), typing("guest")]),
        Turn::say("Typed it."),
        Turn::Act(vec![click_row(2)]),
        Turn::say("It refused."),
    ];
    let studio = Studio::new(script).await;
    studio.project.write("tasks.txt", "Fill in the user.\n").write("prompt.txt", "\u{feff}Be brief.\r\n");
    let arguments = "/ --name flow -i tasks.txt --system-prompt prompt.txt --save-har";
    let mut child = studio.record(arguments).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"\r\nSend the form.\r\nExit\r\nNever run.\r\n").await.unwrap();
    let output = Output::at_exit(child).await.exits(0).says("click textbox \"User\"").says("Recorded flow: 4 steps");
    assert!(output.stdout.contains("Typed it.") && !output.stdout.contains("click"), "{output:?}");
    assert_eq!(studio.model.requests()[0].json["instructions"], "Be brief.");

    let project = studio.go_offline();
    let run = project.json("show flow").await;
    assert_eq!(each(&run["tasks"], "instruction"), ["Fill in the user.", "Send the form."]);
    assert_eq!(last_text(&project, "flow").await, "Wrong password");
    assert_replays(&project, "flow", 4).await;

    let har = project.files_in("").into_iter().find(|name| name.starts_with("cua-session-")).unwrap();
    let har: Value = serde_json::from_slice(&fs::read(project.path(&har)).unwrap()).unwrap();
    let post = har["log"]["entries"].as_array().unwrap().iter().find(|entry| entry["request"]["method"] == "POST");
    assert_eq!(post.unwrap()["response"]["status"], 403);
}

#[tokio::test]
async fn unattended_tasks_that_do_not_finish_exit_with_1() {
    let script = [Turn::Act(vec![click_row(0), click_row(1)]), Turn::Confirm(click_row(2)), Turn::say("Stopping.")];
    let studio = Studio::new(script).await;
    let output = studio.record_lines("One.\nTwo.\nThree.", "/ --max-steps 1").await.exits(1);
    output.says("step limit").says("no --yes").says(CONCERN);
    let run = studio.go_offline().json("show last").await;
    assert_eq!(each(&run["tasks"], "end"), ["step limit", "declined", "done"]);
    assert_eq!(run["steps"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn yes_approves_a_safety_check() {
    let studio = Studio::new([Turn::Confirm(click_row(2)), Turn::say("Sent.")]).await;
    studio.record_lines("Send it.", "/ --yes").await.exits(0).says("approved by --yes");
    assert_eq!(last_text(&studio.go_offline(), "last").await, "Wrong password");
}

#[tokio::test]
async fn nothing_follows_a_command_that_failed() {
    let studio = Studio::new([]).await;
    let output = studio.record_lines("click \"User\"\nclick \"Passcode\"\ntype s3cret", "/ --manual --name flow").await;
    output.exits(1).says("line 2 of tasks.txt did not finish").never_says("s3cret");
    let run = studio.project.json("show last").await;
    assert_eq!((each(&run["tasks"], "end"), &run["status"]), (vec!["done", "error"], &"failed".into()));
    studio.project.run("replay flow").await.exits(2);
}

#[tokio::test]
async fn a_site_that_is_down_leaves_no_baseline() {
    // Bound but not listening: the port is this test's, and refuses every connection.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (project, address) = (Project::new(), socket.local_addr().unwrap());
    let output = project.run(&format!("record --manual --name flow --url {address}")).await.exits(2);
    assert!(output.stderr.lines().last().unwrap().to_lowercase().contains("refused"), "{output:?}");
    output.says(&format!("cannot open http://{address}/"));
    project.run("replay").await.exits(2).says("no finished recording");
}

#[tokio::test]
async fn a_start_address_that_has_no_page_leaves_no_baseline() {
    let studio = Studio::new([]).await;
    for path in ["/no-content", "/to-reset"] {
        studio.record_lines("", &format!("{path} --manual --name flow")).await.exits(2).says("is no page");
    }
    studio.project.run("replay").await.exits(2).says("no finished recording");
}

#[tokio::test]
async fn two_recorders_share_a_log_and_replay_into_their_own_folders() {
    let studio = Studio::new([]).await;
    studio.project.write("commands.txt", "click \"User\"\ntype guest");
    let start = |name| studio.record(&format!("/ --manual -i commands.txt --name {name}")).spawn().unwrap();
    let (first, second) = tokio::join!(Output::at_exit(start("../up")), Output::at_exit(start("plain")));
    let _ = (first.exits(0), second.exits(0));

    let project = studio.go_offline();
    assert_eq!(project.files_in(".reenact"), ["log.db"]);
    project.run("verify").await.exits(0);
    project.run("replay --frames frames").await.exits(0).says("2 runs").says("2  identical");
    assert_eq!(project.files_in("frames"), ["___up", "plain"]);
    assert_eq!(project.files_in("frames/plain"), ["0000.png", "0001.png", "0002.png"]);
}
