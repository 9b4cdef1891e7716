//! `reenact mcp` with a real Chromium: under the official TypeScript client, and line by line.

use std::{env, path::Path, process::Stdio};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout, Command},
    time::timeout,
};

use crate::support::{Output, PATIENCE, Project, site::Site};

fn call(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

fn text(result: &Value) -> String {
    result["content"].as_array().unwrap().iter().filter_map(|block| block["text"].as_str()).collect()
}

/// What the official client reports of a server with these arguments, after making the calls.
async fn official_client(project: &Project, era: &str, arguments: &str, calls: &[Value]) -> Value {
    let server = project.command(arguments);
    let server = server.as_std();
    let mut node = Command::new("node");
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/mcp-client/main.js"))
        .args([era, &json!(calls).to_string()])
        .arg(server.get_program())
        .args(server.get_args())
        .current_dir(project.path(""))
        .env_clear()
        .envs(server.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Output::of(&mut node).await.exits(0).json()
}

#[tokio::test]
async fn the_official_client_records_runs_that_replay_check_and_audit() {
    let (project, site) = (Project::new(), Site::start().await);
    project.write(".env", "PASSWORD=123456");
    let act = |command: &str| call("act", json!({"command": command, "screenshot": false}));
    let calls = [
        call("look", json!({})),
        call("open", json!({"task": "Sign in as Ada"})),
        call("read", json!({})),
        call("act", json!({"command": "click \"Password\"", "reason": "The form wants a password."})),
        act("type {{PASSWORD}}"),
        act("click \"Register\""),
        act("tpye hunter2"),
        act("click button \"Sign in\""),
        call("read", json!({})),
        call("finish", json!({"answer": "Signed in."})),
        call("open", json!({"url": "file:///etc/hostname"})),
        call("open", json!({"url": format!("{}/account", site.host)})),
        call("finish", json!({"succeeded": false})),
    ];
    let arguments = format!("mcp --url {} --name sign-in --secret PASSWORD", site.host);
    let report = official_client(&project, "modern", &arguments, &calls).await;
    assert_eq!(report["version"], "2026-07-28");
    assert_eq!(report["tools"], json!(["act", "finish", "look", "open", "read"]));
    let expected = [
        (true, "Call `open`"),
        (false, "{{PASSWORD}} (a secret)"),
        (false, "button \"Sign in\""),
        (false, "Step: 2"),
        (false, "Step: 3"),
        (true, "no control matches \"Register\""),
        (true, "is not a command"),
        (false, "/account"),
        (false, "Welcome back"),
        (false, "reenact replay sign-in"),
        (true, "start the url with https://"),
        (false, "Step: 0"),
        (false, "is logged as failed"),
    ];
    assert_eq!(report["results"].as_array().unwrap().len(), expected.len());
    for (result, (is_error, words)) in report["results"].as_array().unwrap().iter().zip(expected) {
        assert!(result["isError"] == is_error && text(result).contains(words), "{words}: {}", text(result));
    }
    assert!(report["results"][3]["content"][1]["data"].as_str().unwrap().starts_with("iVBORw0KGgo"));

    let audit = project.run("audit sign-in").await.exits(0).says("Sign in as Ada").says("The form wants a password.");
    audit.says("Signed in.");
    project.run("show sign-in --events").await.exits(0).says("test-client 1.0.0").never_says("hunter2");
    assert!(project.json("show last").await["name"].as_str().unwrap().starts_with("sign-in-"));
    let checked = project.json("check sign-in --secret PASSWORD").await;
    assert_eq!(checked["runs"][0]["verdict"], "identical", "{checked}");
    drop(site);
    assert_eq!(project.json("replay sign-in").await["runs"][0]["verdict"], "identical");
}

#[tokio::test]
async fn a_client_that_leaves_has_a_sealed_run() {
    let (project, site) = (Project::new(), Site::start().await);
    let calls = [
        call("open", json!({"url": site.host.replace("127.0.0.1", "localhost")})),
        call("open", json!({"url": site.host, "name": "left"})),
    ];
    let report = official_client(&project, "legacy", "mcp --allow-host 127.0.0.1", &calls).await;
    assert_eq!(report["version"], "2025-11-25");
    // The client's first page does not widen what the operator allowed.
    assert_eq!([&report["results"][0]["isError"], &report["results"][1]["isError"]], [true, false], "{report}");
    assert_eq!(project.json("show last").await["status"], "interrupted");
    project.run("verify").await.exits(0).never_says("unsealed");
}

struct Wire {
    server: Child,
    requests: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Wire {
    async fn open(project: &Project, arguments: &str, version: &str) -> Self {
        let mut server = project.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        let (requests, replies) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
        let mut wire = Self { server, requests, replies };
        let hello =
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "old", "version": "1"}});
        assert_eq!(wire.ask("initialize", hello).await["protocolVersion"], version);
        wire.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        wire
    }

    async fn send(&mut self, message: Value) {
        self.requests.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).await;
        let line = timeout(PATIENCE, self.replies.next_line()).await.unwrap().unwrap().unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }
}

#[tokio::test]
async fn older_protocol_versions_are_served() {
    for version in ["2024-11-05", "2025-03-26", "2025-06-18"] {
        let mut wire = Wire::open(&Project::new(), "mcp", version).await;
        assert_eq!(wire.ask("tools/list", json!({})).await["tools"].as_array().unwrap().len(), 5);
        assert!(text(&wire.ask("tools/call", call("open", json!({}))).await).contains("give a url"));
        drop(wire.requests);
        Output::at_exit(wire.server).await.exits(0);
    }
}

#[tokio::test]
async fn the_page_lives_between_calls_and_a_signal_seals_the_run() {
    let project = Project::new();
    let page = format!(
        "<p>{}</p><script>setTimeout(() => console.log(document.title = 'Later'), 4000)</script>",
        "word ".repeat(5000)
    );
    project.write("page.html", page);
    let mut wire = Wire::open(&project, "mcp --url ./page.html", "2024-11-05").await;
    assert!(!text(&wire.ask("tools/call", call("open", json!({}))).await).contains("Later"));
    let has_run = async { while !project.run("show last --events").await.stdout.contains("text: \"Later\"") {} };
    timeout(PATIENCE, has_run).await.unwrap();
    let first = text(&wire.ask("tools/call", call("read", json!({}))).await);
    assert!(first.contains("Title: Later") && first.ends_with("with offset 20000]"));
    assert!(text(&wire.ask("tools/call", call("read", json!({"offset": 20000}))).await).trim_end().ends_with("word"));

    let waiting = call("act", json!({"command": "wait 300"}));
    wire.send(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": waiting})).await;
    let is_waiting = async { while !project.run("show last --events").await.stdout.contains("Wait {") {} };
    timeout(PATIENCE, is_waiting).await.unwrap();
    kill(Pid::from_raw(wire.server.id().unwrap().cast_signed()), Signal::SIGTERM).unwrap();
    Output::at_exit(wire.server).await.exits(130).says("Interrupted");
    while let Some(line) = wire.replies.next_line().await.unwrap() {
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["result"]["isError"], true);
    }
    project.run("verify").await.exits(0).never_says("unsealed");
    assert_eq!(project.json("replay last").await["runs"][0]["verdict"], "identical");
}

#[tokio::test]
async fn a_secret_needs_an_origin_that_the_client_did_not_choose() {
    let project = Project::new();
    project.write(".env", "PASSWORD=123456");
    project.run("mcp --secret PASSWORD").await.exits(2).says("PASSWORD@ORIGIN");
    assert_eq!(project.run("mcp --secret PASSWORD@localhost:1").await.exits(0).stdout, "");
}
