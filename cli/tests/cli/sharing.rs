//! `audit`, `export`, `import`, `rm`, `keygen`, and finding runs.

use std::fs;

use reenact_fixtures::providers::{API_KEY, ScriptedProvider, Turn};
use reenact_recorder::model::Provider;
use reenact_store::event::{Action, Point, RunEnd};
use serde_json::{Value, json};

use crate::support::{
    Output, Project,
    logs::{CHECKOUT, Visit},
};

const HOSTILE: &str = "</dd><script>alert(1)</script>\u{1b}[2J";

async fn project() -> Project {
    let project = Project::new();
    let refund = Visit {
        id: "bbbb222222222222",
        name: "refund",
        receipt: HOSTILE,
        status: 500,
        end: RunEnd::Interrupted,
        ..CHECKOUT
    };
    for visit in [CHECKOUT, refund] {
        visit.write_to(&project.path(".reenact/log.db")).await;
    }
    project
}

async fn names(project: &Project, command: &str) -> Vec<Value> {
    project.json(command).await["runs"].as_array().unwrap().iter().map(|run| run["name"].clone()).collect()
}

#[tokio::test]
async fn runs_are_filtered_and_searched() {
    let project = project().await;
    for (options, expected) in [
        ("--name CHECK", &["checkout"][..]),
        ("--status interrupted", &["refund"]),
        ("--model gpt", &[]),
        ("--since 1h --until 2999-01-01", &["checkout", "refund"]),
        ("--until 1d", &[]),
        ("--search paid", &["checkout"]),
        ("--search basket --name ref", &["refund"]),
    ] {
        assert_eq!(names(&project, &format!("list {options}")).await, expected, "{options}");
    }
    project.run("list --since yesterday").await.exits(2).says("30d");
}

#[tokio::test]
async fn an_audit_covers_a_run_or_a_file_and_keeps_text_as_text() {
    let project = project().await;
    let audit = project.run("audit checkout").await.exits(0).says("tester at").says("unsigned");
    audit.says("step 1  state change  POST https://shop.example/pay (200)").says(r#"click button "Pay""#);
    assert_eq!(names(&project, "audit .reenact/log.db").await, ["checkout", "refund"]);
    project.run("audit --html audit.html").await.exits(0).says("answer after error").never_says("\u{1b}");
    let html = fs::read_to_string(project.path("audit.html")).unwrap();
    assert!(html.contains("alert(1)") && !html.contains("<script>alert"));
    assert!(html.contains(r##"href="#run-2-step-2""##) && html.contains(r#"id="run-2-step-2""#));

    let db = rusqlite::Connection::open(project.path(".reenact/log.db")).unwrap();
    db.execute("DELETE FROM batches WHERE run = 2", []).unwrap();
    let audit = project.run("audit --json").await.exits(3).json();
    assert_eq!((&audit["damaged"][0]["id"], &audit["runs"][1]), (&json!("bbbb222222222222"), &Value::Null));
}

#[tokio::test]
async fn a_run_leaves_and_arrives_once_and_no_export_overwrites_a_log() {
    let (ours, theirs) = (project().await, Project::new());
    ours.run("export checkout --format log -o sent.db").await.exits(0);
    for format in ["log", "har"] {
        ours.run(&format!("export bbbb --format {format} -o sent.db")).await.exits(2).says("left as it is");
    }
    ours.run("export checkout -o sent.har").await.exits(2).says("--format har");
    fs::copy(ours.path("sent.db"), theirs.path("sent.db")).unwrap();
    theirs.run("import sent.db").await.exits(0).says("added    aaaa1111");
    theirs.run("import sent.db").await.exits(0).says("present  aaaa1111");
    assert_eq!(names(&theirs, "list").await, ["checkout"]);
    theirs.write("notes.db", "not a log").run("import notes.db").await.exits(2).says("not a reenact log");
}

#[tokio::test]
async fn rm_leaves_a_tombstone_unless_it_is_a_dry_run() {
    let project = project().await;
    project.run("rm").await.exits(2);
    project.run("rm --older-than 6m").await.exits(2).says("90min");
    project.run("rm checkout nothing").await.exits(2);
    project.run("rm --older-than 1d").await.exits(0).says("No run is that old");
    project.run("rm --older-than 2999-01-01 --dry-run").await.exits(0).says("would remove bbbb2222");
    assert_eq!(names(&project, "list").await, ["checkout", "refund"]);
    project.run("rm checkout aaaa").await.exits(0).says("removed  aaaa1111");
    assert_eq!(project.files_in(".reenact"), ["log.db"]);
    project.run("verify").await.exits(0).says("removed  aaaa111111111111  by tester").says("intact   bbbb");
    project.run("rm --older-than 2999-01-01").await.exits(0);
    assert_eq!(project.json("audit").await["removed"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_run_that_was_removed_and_imported_again_is_told_once_with_that_past() {
    let project = project().await;
    for command in ["export checkout -o sent.db", "rm checkout bbbb", "import sent.db"] {
        project.run(command).await.exits(0);
    }
    let verified = project.run("verify").await.exits(0).says("removed  bbbb").never_says("removed  aaaa");
    verified.says("intact   aaaa").says("imported again after tester removed it at");
    let audit = project.json("audit").await;
    assert_eq!((&audit["removed"][0]["id"], &audit["removed"][1]), (&json!("bbbb222222222222"), &Value::Null));
    project.run("audit checkout").await.exits(0).says("again, after tester removed it at");
}

#[tokio::test]
async fn a_bad_public_key_is_explained_and_never_quoted() {
    let project = project().await;
    project.run("keygen -o own.key").await.exits(0);
    let secret = fs::read_to_string(project.path("own.key")).unwrap();
    project.write("notes.pub", "ssh-ed25519 AAAA");
    for (given, explanation) in [
        ("missing.pub", "--public-key names no file, and is no public key"),
        ("notes.pub", "notes.pub, given as --public-key, holds no public key"),
        ("own.key", "own.key, given as --public-key, holds a secret key"),
        (secret.trim(), "is a secret key"),
    ] {
        project.run(&format!("verify --public-key {given}")).await.exits(2).says(explanation).never_says(secret.trim());
    }
}

#[tokio::test]
async fn a_model_s_run_is_signed_and_its_traffic_is_shown() {
    let project = project().await;
    let key = project.run("keygen").await.exits(0).stdout;
    project.run("keygen").await.exits(2).says("left as it is");
    project.run("keygen -o other.key").await.exits(0);
    let script = [Turn::Act(vec![Action::click(Point { x: 244, y: 412 })]), Turn::say("It is in the cart.")];
    let model = ScriptedProvider::start(Provider::OpenAi, script).await.unwrap();
    project.write("tasks.txt", "Add coffee.\nexit\n");
    Output::of(project.command("record --headless --name order -i tasks.txt").envs(model.variables())).await.exits(0);

    project.run("export order -o sent.db").await.exits(0);
    project.run("import sent.db --log theirs.db").await.exits(0);
    project.run(&format!("verify theirs.db --public-key {key}")).await.exits(0).says("signed by");
    project.run("verify order --public-key other.key.pub").await.exits(3).says("not signed by that key");
    project.run(&format!("verify checkout --public-key {key}")).await.exits(3).says("but unsigned");

    let run = project.json("audit order").await["runs"][0].take();
    assert_eq!((&run["signer"], &run["totals"]["model_calls"]), (&json!(key.trim()), &json!(2)));
    assert!(run["totals"]["cost_usd"].as_f64().unwrap() > 0.0);
    let step = project.run("show order --step 1 --json").await.exits(0).never_says(API_KEY).json()["steps"][0].take();
    let request = step["model_calls"][0]["request"].as_str().unwrap();
    assert!(serde_json::from_str::<Value>(request).is_ok() && request.contains("Add coffee."));
    assert!(fs::read(step["frame_file"].as_str().unwrap()).unwrap().starts_with(b"\x89PNG"));
    project.run("show order --step 1").await.exits(0).says("Add coffee.").says("computer_call");
    project.run("show order --step 2").await.exits(0).says("It is in the cart.");

    project.run("export order --format atif -o out/order.json").await.exits(0);
    let trajectory: Value = serde_json::from_slice(&fs::read(project.path("out/order.json")).unwrap()).unwrap();
    let sources: Vec<_> = trajectory["steps"].as_array().unwrap().iter().map(|step| &step["source"]).collect();
    assert_eq!(sources, ["system", "user", "system", "agent", "agent"]);
    let (call, result) =
        (&trajectory["steps"][3]["tool_calls"][0], &trajectory["steps"][3]["observation"]["results"][0]);
    assert_eq!((&call["function_name"], &call["tool_call_id"]), (&json!("click"), &result["source_call_id"]));
    assert!(project.path("out").join(result["content"][1]["source"]["path"].as_str().unwrap()).is_file());
}
