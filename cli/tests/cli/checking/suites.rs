use std::fs;

use reenact_fixtures::providers::{ScriptedProvider, Turn};
use reenact_recorder::model::Provider;
use reenact_store::event::{Action, Point};

use super::{BANNER, SAVE, Team};
use crate::support::Output;

#[tokio::test]
async fn a_changed_check_becomes_a_baseline_that_replays_and_a_failed_one_is_refused() {
    let team = Team::new().await;
    let project = &team.project;
    team.record(SAVE, "/ --name save --log save.db").await;
    let recorded = fs::read(project.path("save.db")).unwrap();
    assert_eq!(team.verdict("check save.db").await, "identical");
    project.run("accept save.db").await.exits(0).says("stays as it is");

    team.deploy(&[(">Save<", ">Store<")]);
    assert_eq!(team.verdict("check save.db").await, "failed");
    project.run("accept save.db").await.exits(2).says("failed, so it cannot be a baseline");

    team.deploy(&[BANNER]);
    project.run("check save.db --save ci.db --html report.html").await.exits(1).says("healed").says("+ Sale");
    assert_eq!(fs::read(project.path("save.db")).unwrap(), recorded);
    project.run("diff save.db ci.db").await.exits(1).says("+ Sale");
    project.run("check save.db --save save.db").await.exits(2).says("holds recordings");
    project.run("keygen").await.exits(0);
    project.run("accept --from ci.db save.db").await.exits(0).says("Accepted save");
    assert!(["identical", "equivalent"].contains(&&*team.verdict("check save.db").await));
    team.desk.take_received();
    assert_eq!(team.verdict("replay save.db").await, "identical");
    assert!(team.desk.take_received().is_empty());
    project.run("verify --log save.db").await.exits(0).says("signed by");
}

#[tokio::test]
async fn commands_run_around_the_suite_and_a_flow_and_variables_are_filled_anew() {
    let team = Team::new().await;
    let echo = ("textContent = 'Saved'", "textContent = 'Saved ' + code.value");
    team.deploy(&[echo]);
    team.record(
        "click \"Code\"\ntype {{who}}-{{unique}}\nclick \"Save\"",
        "/?for={{who}} --name save --var who=Ada-Byron",
    )
    .await;
    let first = team.desk.take_writes().remove(0);
    assert!(first.starts_with("/api/save Ada-Byron-u"), "{first}");

    team.project.run("show save --json").await.exits(0).says("{{who}}-{{unique}}");

    let hooks =
        "setup = 'echo up >> ran'\nteardown = 'echo down >> ran'\n[flows.save]\nsetup = 'echo $REENACT_FLOW >> ran'";
    team.project.write("reenact.toml", hooks);
    assert_eq!(team.verdict("check --var who=Grace").await, "equivalent");
    let second = team.desk.take_writes().remove(0);
    assert!(
        second.starts_with("/api/save Grace-u") && second[second.len() - 10..] != first[first.len() - 10..],
        "{second}"
    );
    assert_eq!(fs::read_to_string(team.project.path("ran")).unwrap(), "up\nsave\ndown\n");

    // A page that still shows the recorded value has not saved the new one.
    team.deploy(&[(echo.0, &format!("textContent = 'Saved {}'", &first["/api/save ".len()..]))]);
    assert_eq!(team.verdict("check").await, "changed");

    team.desk.take_received();
    team.project.write("reenact.toml", "setup = 'exit 3'\nteardown = 'echo tidied'");
    team.project.run("check").await.exits(2).says("set-up command `exit 3` failed").says("tidied");
    assert!(team.desk.take_received().is_empty());
}

#[tokio::test]
async fn a_step_that_needed_a_safety_confirmation_needs_it_again() {
    let team = Team::new().await;
    let script = [Turn::Confirm(Action::click(Point { x: 900, y: 28 })), Turn::say("Done")];
    let model = ScriptedProvider::start(Provider::OpenAi, script).await.unwrap();
    team.project.write("tasks.txt", "Turn it up\nexit");
    let mut record = team.project.command(&format!("record --yes -i tasks.txt --url {}", team.desk.url));
    Output::of(record.envs(model.variables())).await.exits(0);
    let writes = team.desk.take_writes();

    team.project.run("check").await.exits(1).says("needs a safety confirmation");
    assert!(team.desk.take_writes().is_empty());
    team.project.run("check --yes").await.exits(0);
    assert_eq!((writes.len(), team.desk.take_writes()), (1, writes));
}
