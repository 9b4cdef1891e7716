//! `list`, `show`, `verify` and `diff`, and how a run is named.

use std::{fs, process::Stdio};

use reenact_store::{
    Pixels,
    event::{RunEnd, RunKind},
};
use serde_json::json;

use crate::support::{
    Output, Project,
    logs::{CHECKOUT, Visit},
};

const LOG: &str = ".reenact/log.db";
const BROKEN: Visit =
    Visit { id: "bbbb222222222222", name: "broken", receipt: "Payment failed", status: 500, ..CHECKOUT };
const STOPPED: Visit = Visit { id: "bbbb333333333333", name: "stopped", end: RunEnd::Interrupted, ..CHECKOUT };

async fn project() -> Project {
    let project = Project::new();
    for visit in [CHECKOUT, BROKEN, STOPPED] {
        visit.write_to(&project.path(LOG)).await;
    }
    project
}

macro_rules! assert_stdout {
    ($output:expr, @$expected:literal) => {
        let filters = vec![(r"\d{4}-\d\d-\d\d \d\d:\d\d", "YYYY-MM-DD hh:mm"), (r"/\S+/cache/", "CACHE/")];
        let stdout = $output.stdout;
        insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(stdout, @$expected) });
    };
}

#[tokio::test]
async fn list_marks_what_each_name_stands_for() {
    let project = project().await;
    Visit { id: "cccc444444444444", ..CHECKOUT }.write_to(&project.path(LOG)).await;
    assert_stdout!(project.run("list").await.exits(0), @r"
    ID                NAME      STATUS       STARTED           STEPS  MODEL
    aaaa111111111111  checkout  finished     YYYY-MM-DD hh:mm  2      -
    bbbb222222222222  broken    baseline     YYYY-MM-DD hh:mm  2      -
    bbbb333333333333  stopped   interrupted  YYYY-MM-DD hh:mm  2      -
    cccc444444444444  checkout  baseline     YYYY-MM-DD hh:mm  2      -
    ");
    let runs = &project.json("list").await["runs"];
    assert_eq!((&runs[0]["baseline"], &runs[3]["baseline"]), (&json!(false), &json!(true)));
    assert_eq!(runs[3]["status"], "finished");
}

#[tokio::test]
async fn show_tells_a_run_and_a_step() {
    let project = project().await;
    assert_stdout!(project.run("show checkout").await.exits(0), @r#"
    checkout  recording aaaa111111111111  finished
    started     YYYY-MM-DD hh:mm by tester, with reenact 1.2.3
    settings    viewport = 200x100
    meta        ticket = SHOP-7

       0  go to https://shop.example/
    > Pay for the basket.
          There is a button for that.
       1  click button "Pay"
          The page says:
          Paid $18
    "#);
    assert_stdout!(project.run("show checkout --step 1 --frames saved").await.exits(0), @r#"
    Step 1: click button "Pay"
    requests    200 POST https://shop.example/pay
    notices     console log: Paid $18
    url         https://shop.example/
    title       Shop
    text        Basket
                Paid $18
    controls    button "Pay"
    frame       saved/0001.png
    "#);
    project.run("show checkout --step 2").await.exits(2).says("steps 0 to 1");
}

#[tokio::test]
async fn show_gives_json_and_frames() {
    let project = project().await;
    let run = project.json("show checkout --frames frames").await;
    assert_eq!([&run["id"], &run["name"], &run["status"]], [CHECKOUT.id, "checkout", "finished"]);
    let step = &run["steps"][1];
    assert_eq!(step["index"], 1);
    assert_eq!([&step["action"], &step["url"]], ["click button \"Pay\"", "https://shop.example/"]);
    assert_eq!(step["text"], "Basket\nPaid $18");
    assert_eq!(run["tasks"][0]["end"], "done");
    assert_eq!(project.files_in("frames"), ["0000.png", "0001.png"]);
}

#[tokio::test]
async fn diff_explains_the_first_difference() {
    let project = project().await;
    assert_stdout!(project.run("diff checkout broken").await.exits(1), @r#"
       0  identical   go to https://shop.example/
       1  changed     click button "Pay"

    First difference, at step 1: click button "Pay"  (- checkout, + broken)
      the requests differ
        - POST https://shop.example/pay (200)
        + POST https://shop.example/pay (500)
      the text differs
        - Paid $18
        + Payment failed
      240 pixels in 1 region changed
        24x10 at (32, 40)
      the changed pixels are marked in CACHE/images/aaaa111111111111-bbbb222222222222-1.png

    changed: 1 of 2 steps
    "#);
    let diff = project.run("diff checkout broken --json").await.exits(1).json();
    assert_eq!([&diff["verdict"], &diff["steps"][0]["verdict"]], ["changed", "identical"]);
    let image = Pixels::from_png(&fs::read(diff["highlight"].as_str().unwrap()).unwrap()).unwrap();
    assert_eq!((image.width, image.height), (200, 100));
}

#[tokio::test]
async fn diff_says_what_it_left_out() {
    let project = project().await;
    project.run("diff checkout checkout").await.exits(0).says("identical: 2 steps");
    project.run("diff checkout broken --compare url").await.exits(0).says("not compared: pixels").says("equivalent: 2");
    project.run("diff checkout broken --compare pixel").await.exits(2).says("choose from");
}

#[tokio::test]
async fn a_run_is_named_by_name_id_path_or_last() {
    let project = project().await;
    Visit { id: "dddd555555555555", ..CHECKOUT }.write_to(&project.path("flow.db")).await;
    Visit { id: "eeee666666666666", kind: RunKind::Replay, ..CHECKOUT }
        .write_to(&project.path("cache/results.db"))
        .await;
    for (wanted, id) in [
        ("broken", BROKEN.id),
        ("aa", CHECKOUT.id),
        ("last", STOPPED.id),
        ("flow.db", "dddd555555555555"),
        ("checkout --log flow.db", "dddd555555555555"),
        ("eeee", "eeee666666666666"),
        ("eeee --log absent.db", "eeee666666666666"),
    ] {
        assert_eq!(project.json(&format!("show {wanted}")).await["id"], id, "{wanted}");
    }
    for (arguments, error) in [
        ("show bbbb", "fits several runs"),
        ("show stopped", STOPPED.id),
        ("show e", "there is no run \"e\""),
        ("show absent.db", "there is no file absent.db"),
        ("show .reenact/log.db", "does not hold exactly one run"),
        ("replay eeee", "is itself a replay"),
        ("replay --pause-at 1", "takes one run"),
        ("replay checkout --headed", "needs a display"),
    ] {
        if !(cfg!(target_os = "macos") && arguments.ends_with("--headed")) {
            project.run(arguments).await.exits(2).says(error);
        }
    }
}

#[tokio::test]
async fn nothing_to_read_is_a_usage_error_that_writes_nothing() {
    let project = Project::new();
    project.write("notes.txt", "not a log, but long enough to be taken for one ".repeat(20));
    let before = fs::read(project.path("notes.txt")).unwrap();
    for command in ["list", "show last", "verify", "replay", "diff a b"] {
        project.run(command).await.exits(2).says("there is no such log");
        project.run(&format!("{command} --log notes.txt")).await.exits(2).says("not a reenact log");
    }
    project.run("record --manual --log notes.txt").await.exits(2).says("not a reenact log");
    assert_eq!(project.files_in(""), ["notes.txt", "tmp"]);
    assert_eq!(fs::read(project.path("notes.txt")).unwrap(), before);

    STOPPED.write_to(&project.path(LOG)).await;
    project.run("replay").await.exits(2).says("no finished recording");
}

#[tokio::test]
async fn verify_finds_an_altered_run_and_still_checks_the_others() {
    let project = project().await;
    assert_stdout!(project.run("verify").await.exits(0), @r"
    intact   aaaa111111111111  checkout  unsigned
    intact   bbbb222222222222  broken  unsigned
    intact   bbbb333333333333  stopped  unsigned
    ");
    // Text this short is stored as it is.
    let mut bytes = fs::read(project.path(LOG)).unwrap();
    let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"ment failed")).collect();
    places.into_iter().for_each(|at| bytes[at] = b'M');
    project.write(LOG, &bytes);

    project.run("verify").await.exits(3).says("damaged  bbbb2222").says("intact   bbbb3333");
    project.run("verify checkout").await.exits(0);
    for command in ["show broken --json", "diff checkout broken"] {
        project.run(command).await.exits(3).says("damaged");
    }
    assert_eq!(fs::read(project.path(LOG)).unwrap(), bytes);
}

#[tokio::test]
async fn text_from_a_page_cannot_steer_the_terminal() {
    let project = project().await;
    let hostile =
        Visit { id: "ffff777777777777", name: "a\x1b[2J", receipt: "\x1b]0;x\x07\u{9b}2J\r\u{202e}", ..CHECKOUT };
    hostile.write_to(&project.path(LOG)).await;
    for command in ["list", "verify", "show last", "show last --step 1", "show last --events", "diff checkout last"]
        .into_iter()
        .chain(["list --json", "show last --json", "diff checkout last --json"])
    {
        let stdout = project.run(command).await.stdout;
        assert!(stdout.contains("2J"), "{command}: {stdout}");
        assert!(!stdout.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'), "{command}: {stdout:?}");
    }
}

#[tokio::test]
async fn a_reader_that_leaves_changes_no_exit_code() {
    let project = project().await;
    for (command, code) in [("list", 0), ("show last --json", 0), ("diff checkout broken", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Output::of(project.command(command).stdout(Stdio::from(writer))).await.exits(code);
        assert_eq!(output.stderr, "");
    }
}
