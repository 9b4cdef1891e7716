//! `--attach`, with the Playwright scripts in `fixtures/agents` as the agent.

use std::{fs, process::Stdio};

use nix::sys::signal::Signal;
use reenact_fixtures::site::{HOST, Site};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use super::{assert_replays, each, last_text};
use crate::support::{Output, Project, everything, process};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/agents/playwright.js");

struct Stage {
    project: Project,
    site: Site,
    script: &'static str,
}

impl Stage {
    async fn new(script: &'static str) -> Self {
        Self { project: Project::new(), site: Site::start(false).await.unwrap(), script }
    }

    fn attached(&self, arguments: &str, word: &str) -> Command {
        let mut command = self.project.command(&format!("{arguments} --attach -- node"));
        command.args([SCRIPTS, self.script, &format!("http://{HOST}:{}", self.site.port), word]);
        command
    }

    async fn record(&self, arguments: &str) -> Output {
        Output::of(&mut self.attached(&format!("record --name run {arguments}"), "Ada")).await.exits(0)
    }

    /// Those after step 0, without the site's address or the final look at the page.
    async fn actions(&self) -> Vec<String> {
        let (run, site) = (self.project.json("show run").await, format!("http://{HOST}:{}", self.site.port));
        let actions = each(&run["steps"], "action").into_iter().skip(1).filter(|action| *action != "screenshot");
        actions.map(|action| action.replace(&site, "")).collect()
    }

    /// Stops the site, and replays both without the agent and with it.
    async fn assert_replays(&mut self) {
        self.site.stop().await;
        let steps = self.project.json("show run").await["steps"].as_array().unwrap().len();
        assert_replays(&self.project, "run", steps).await;
        let again = self.rerun("Ada").await.exits(0).json();
        assert_eq!(again["runs"][0]["verdict"], "identical", "{again}");
    }

    async fn rerun(&self, word: &str) -> Output {
        Output::of(&mut self.attached("replay run --json", word)).await
    }
}

fn first_difference(report: &Value) -> (usize, &Value) {
    let mut steps = report["runs"][0]["steps"].as_array().unwrap().iter().enumerate();
    steps.find_map(|(index, step)| Some((index, step["differences"].get(0)?))).unwrap()
}

#[tokio::test]
async fn a_form_becomes_steps_that_check_export_and_replay_and_an_edit_is_caught() {
    let mut stage = Stage::new("form").await;
    stage.record("").await.never_says("admin");
    let expected = [
        "go to /agents/desk.html",
        r#"select the text of textbox "Name""#,
        r#"type "Ada" into textbox "Name""#,
        r#"focus textbox "Password""#,
        r#"type a password into textbox "Password""#,
        r#"choose "Large" in combobox "Size""#,
        r#"set textbox "Day" to "2030-01-02""#,
        r#"focus textbox "Notes""#,
        r#"type "Hi there" into textbox "Notes""#,
        r#"click checkbox "Gift""#,
        r#"click button "Send""#,
        "scroll to (0, 2111)",
        r#"click button "Far""#,
    ];
    assert_eq!(stage.actions().await, expected);
    let sent = r#"sent {"name":"Ada","size":"Large","day":"2030-01-02","notes":"Hi there","gift":"on"} 5"#;
    assert!(last_text(&stage.project, "run").await.contains(sent));
    assert!(!written_to(&stage.project, ".reenact/log.db").contains("admin"));

    stage.project.write(".env", "REENACT_SECRET_PASSWORD=admin");
    for check in ["check run", "check run --allow-scripts"] {
        stage.project.run(check).await.exits(0).never_says("changed");
    }
    stage.project.run("export run --format playwright -o run.spec.js").await.exits(0);
    let test = fs::read_to_string(stage.project.path("run.spec.js")).unwrap();
    assert!(test.contains(".selectOption([{ label: 'Large' }]);") && !test.contains("fixme"), "{test}");

    stage.assert_replays().await;
    let edited = stage.rerun("Bob").await.exits(1).json();
    let (index, difference) = first_difference(&edited);
    let lines = [r#"- type "Ada" into textbox "Name""#, r#"+ type "Bob" into textbox "Name""#];
    assert_eq!((index, &difference["lines"]), (3, &json!(lines)));
}

fn written_to(project: &Project, log: &str) -> String {
    String::from_utf8_lossy(&everything::in_log(&project.path(log))).into()
}

#[tokio::test]
async fn scripts_replay_with_their_time_and_randomness_and_a_check_runs_them_only_with_leave() {
    let mut stage = Stage::new("scripts").await;
    stage.record("").await.never_says("not recorded");
    let text = last_text(&stage.project, "run").await;
    for line in ["answer 42", "late 0.", "twice", "file figures", "dropped card"] {
        assert!(text.contains(line), "{text}");
    }
    stage.project.run("show run --step 2").await.exits(0).says("run a script").says("double(21)");
    stage.project.run("check run --patience 1").await.exits(1).says("only with --allow-scripts");
    stage.assert_replays().await;
}

#[tokio::test]
async fn contexts_tabs_dialogs_and_downloads_work_and_replay() {
    let mut stage = Stage::new("windows").await;
    stage.record("").await.says("downloaded \"receipt.txt\"").never_says("not recorded");
    let actions = stage.actions().await;
    for action in ["open a tab", "resize the page to 900x600", "switch to tab 2", "go back", "close a tab"] {
        assert!(actions.contains(&action.into()), "{actions:#?}");
    }
    stage.assert_replays().await;
}

#[tokio::test]
async fn the_agent_cannot_lift_the_policy_and_what_cannot_be_replayed_is_named_and_never_identical() {
    let stage = Stage::new("guards").await;
    let named = "a request that the agent rewrote";
    stage.record(&format!("--allow-host {HOST}")).await.says(named).says("only --insecure grants");
    assert!(stage.site.requests().iter().all(|request| request.contains(HOST)), "{:?}", stage.site.requests());
    stage.project.run("replay run").await.exits(1).says(named);
}

#[tokio::test]
async fn what_the_agent_answers_itself_replays_and_is_not_sent_by_a_check() {
    let mut stage = Stage::new("routes").await;
    stage.record("").await.never_says("not recorded");
    assert!(last_text(&stage.project, "run").await.contains("dark"));
    stage.project.run("check run --patience 1").await.exits(1).says("which the agent kept from the site");
    assert!(stage.site.requests().iter().all(|request| request.starts_with("GET")), "{:?}", stage.site.requests());
    stage.assert_replays().await;
    stage.rerun("Bob").await.exits(1).says("the agent's recorded answer to");
}

#[tokio::test]
async fn model_calls_are_logged_and_answered_from_the_log_until_one_departs() {
    let mut stage = Stage::new("model").await;
    let answer = json!({ "choices": [{ "message": { "role": "assistant", "content": "Gift" } }] });
    let model = axum::Router::new().route("/chat/completions", axum::routing::post(axum::Json(answer)));
    let listener = tokio::net::TcpListener::bind((HOST, 0)).await.unwrap();
    stage.project.write(".env", format!("OPENAI_BASE_URL=http://{}", listener.local_addr().unwrap()));
    let serving = tokio::spawn(axum::serve(listener, model).into_future());
    stage.record("").await;
    serving.abort();
    stage
        .project
        .run("audit run")
        .await
        .exits(0)
        .says("Which box would Ada tick on Desk?")
        .says(r#"click checkbox "Gift""#);
    stage.assert_replays().await;
    Output::of(&mut stage.attached("replay run", "Bob")).await.exits(1).says("model call 1").says("Bob");
}

#[tokio::test]
async fn what_no_step_describes_is_scrubbed_and_an_edit_to_it_is_caught() {
    let mut stage = Stage::new("setup").await;
    stage.record("").await;
    let logged = written_to(&stage.project, ".reenact/log.db");
    for secret in ["Cookie-0123", "plainkey", "Stored0123", "swordfish", "letmein", "Unsent0123"] {
        assert!(!logged.contains(secret), "{secret}");
    }
    stage.assert_replays().await;
    stage.rerun("header").await.exits(1).says("command Network.setExtraHTTPHeaders departs").never_says("plainkey");
    stage.rerun("script").await.exits(1).says("the agent's script departs");
    stage.rerun("less").await.exits(1).says("never gave the recorded command Page.addScript");
}

#[tokio::test]
async fn a_secret_that_only_the_replayed_agent_has_stays_out_of_the_results() {
    let stage = Stage::new("token").await;
    stage.record("").await;
    stage.rerun("New").await.exits(1).never_says("New-Token");
    let results = written_to(&stage.project, "cache/results.db");
    assert!(results.contains("sending ") && !results.contains("New-Token"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_agent_behind_a_wrapper_ends_with_it() {
    let project = Project::new();
    let mut command = project.command("record --attach -- sh -c");
    command.arg("sh -c 'trap \"\" TERM; echo $$; exec sleep 100 >/dev/null 2>&1'; echo after");
    let mut reenact = command.spawn().unwrap();
    let mut lines = BufReader::new(reenact.stdout.take().unwrap()).lines();
    let agent = lines.next_line().await.unwrap().unwrap();
    process::signal(&reenact, Signal::SIGTERM);
    Output::at_exit(reenact).await.exits(143);
    assert_eq!(fs::read_to_string(format!("/proc/{agent}/cmdline")).unwrap_or_default(), "");
}

#[tokio::test]
async fn exit_codes_and_signals_pass_through() {
    let project = Project::new();
    let shell = |arguments: &str, script: &str| {
        let mut command = project.command(&format!("{arguments} --attach -- sh -c"));
        command.arg(script).stdin(Stdio::piped());
        command
    };
    Output::of(&mut shell("record", "exit 7")).await.exits(7).says("never connected").says("Failed");
    project.run("record --attach -- no-such-agent").await.exits(2).says("cannot start no-such-agent");
    Output::of(&mut shell("record --name idle", "true")).await.exits(0);
    Output::of(&mut shell("replay idle", "exit 3")).await.exits(1).says("the agent failed");

    let mut reenact = shell("record", "echo ready; exec cat").spawn().unwrap();
    let (_stdin, mut lines) = (reenact.stdin.take(), BufReader::new(reenact.stdout.take().unwrap()).lines());
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "ready");
    process::signal(&reenact, Signal::SIGTERM);
    assert!(lines.next_line().await.unwrap().unwrap().starts_with("Interrupted"));
    Output::at_exit(reenact).await.exits(143);
    process::browser_exits(&project).await;
}
