//! Suites and their reports.

use std::fs;

use serde_json::Value;

use crate::support::{
    Project,
    logs::{CHECKOUT, Visit},
};

const MARKUP: &str = "</div><script>alert(1)</script>]]>\u{1}\u{ffff}";

fn each<'a>(report: &'a Value, field: &str) -> Vec<&'a str> {
    report["runs"].as_array().unwrap().iter().map(|run| run[field].as_str().unwrap()).collect()
}

#[tokio::test]
async fn page_text_stays_text_in_the_reports_of_a_diff() {
    let project = Project::new();
    let log = project.path(".reenact/log.db");
    CHECKOUT.write_to(&log).await;
    Visit { id: "bbbb222222222222", name: "<b>new", receipt: MARKUP, ..CHECKOUT }.write_to(&log).await;
    project.run("diff checkout <b>new --html out/diff.html --junit diff.xml").await.exits(1);

    let html = fs::read_to_string(project.path("out/diff.html")).unwrap();
    assert_eq!((html.matches("<script>").count(), html.matches("<b>new").count()), (1, 0));
    assert!(html.contains("alert(1)") && html.contains("default-src &#39;none&#39;"));
    // The frame, the patch on it and the pixels that differ.
    assert_eq!(html.matches("data:image/png").count(), 3);
    let xml = fs::read_to_string(project.path("diff.xml")).unwrap();
    assert!(xml.contains(r#"<failure message="step 1: the text differs" type="changed">"#), "{xml}");
    assert!(xml.contains("&lt;script&gt;") && !xml.contains(['\u{1}', '\u{ffff}']), "{xml}");

    project.run("diff checkout checkout --html out/diff.html").await.exits(0);
    assert!(!fs::read_to_string(project.path("out/diff.html")).unwrap().contains("data:image"));
}

#[tokio::test]
async fn a_report_never_overwrites_a_log() {
    let project = Project::new();
    CHECKOUT.write_to(&project.path("a.db")).await;
    project.run("replay --html a.db a.db").await.exits(2).says("it is a log");
    project.run("verify a.db").await.exits(0);
}

#[tokio::test]
async fn shards_are_complete_and_disjoint_whatever_the_order_of_the_files() {
    let project = Project::new();
    for name in ["a", "b", "c", "d", "e"] {
        Visit { name, ..CHECKOUT }.write_to(&project.path(&format!("{name}.db"))).await;
    }
    // These runs opened no browser, so each ends at once with an error of its own.
    for files in ["a.db b.db c.db d.db e.db", "e.db c.db a.db d.db b.db"] {
        for (shard, names) in [("1/3", &["a", "d"][..]), ("2/3", &["b", "e"]), ("3/3", &["c"])] {
            let report = project.run(&format!("replay {files} --shard {shard} --json")).await.exits(2).json();
            assert_eq!(each(&report, "name"), names);
        }
    }
    project.run("replay a.db --shard 0/3").await.exits(2).says("I from 1 to N");
    project.run("replay a.db b.db --shard 3/3").await.exits(2).says("at most 2 shards");
    project.run("replay a.db --jobs 0").await.exits(2).says("--jobs is not valid");
}

#[tokio::test]
async fn a_damaged_log_fails_alone_among_parallel_replays() {
    let project = Project::new();
    project.write("flow.txt", "click \"Apply\"\nexit");
    for name in ["a", "b"] {
        project.run(&format!("record --manual -i flow.txt --name {name} --log {name}.db")).await.exits(0);
    }
    let whole = fs::read(project.path("a.db")).unwrap();
    project.write("cut.db", &whole[..whole.len() / 2]);

    let output = project.run("replay a.db cut.db b.db --jobs 2 --json --junit junit.xml").await.exits(3).says("[3/3]");
    assert_eq!(each(&output.json(), "verdict"), ["identical", "failed", "identical"]);
    let xml = fs::read_to_string(project.path("junit.xml")).unwrap();
    assert!(xml.contains(r#"tests="3""#) && xml.contains(r#"errors="1""#), "{xml}");
}
