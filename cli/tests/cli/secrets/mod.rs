//! Secrets on their way through a real Chromium: none is left in anything written, and the run still replays.

mod site;

use std::fs;

use serde_json::json;
use site::*;

use crate::support::{Project, everything};

async fn record(project: &Project, origin: &str, options: &str, buttons: &[&str]) {
    let clicks: String = buttons.iter().map(|name| format!("click button \"{name}\"\n")).collect();
    project.write("steps.txt", format!("click textbox \"Password\"\ntype {PASSWORD}\n{clicks}exit\n"));
    project
        .run(&format!("record --manual --headless --name login -i steps.txt --url {origin} {options}"))
        .await
        .exits(0);
}

#[tokio::test]
async fn no_secret_is_written_and_the_run_replays_without_them() {
    let (project, registered) = (Project::new(), Registered::default());
    let origin = site::start(registered.clone()).await;
    let state = json!({
        "cookies": [{ "name": "remember", "value": STORED_COOKIE, "domain": "127.0.0.1", "path": "/", "expires": -1,
            "httpOnly": true, "secure": false, "sameSite": "Lax" }],
        "origins": [{ "origin": origin, "localStorage": [{ "name": "accessToken", "value": STORED_TOKEN }] }],
    });
    project.write("state.json", state.to_string());
    let cases: Vec<_> =
        "cookie json chunked jwt generated stored basic form multipart encoded socket challenge".split(' ').collect();
    project.write(".env", format!("REENACT_HTTP_CREDENTIALS=ada:{HTTP_PASSWORD}"));
    record(&project, &origin, "--storage-state state.json", &cases).await;

    let shown = project.json("show login").await;
    let text = shown["steps"].as_array().unwrap().last().unwrap()["text"].as_str().unwrap();
    assert!(cases.iter().all(|case| text.contains(&format!("{case}: welcome"))) && text.contains("Ada12"), "{text}");
    project.run("show login --events").await.says("Chunk {");
    let replay = project.run("replay login --json --html out/report.html --junit out/junit.xml").await.exits(0);
    assert_eq!(replay.json()["runs"][0]["verdict"], "identical", "{}", replay.stdout);

    let mut written = project.run("audit login --json --html out/audit.html").await.exits(0).stdout.into_bytes();
    for format in ["har", "playwright", "atif", "jsonl"] {
        project.run(&format!("export login --format {format} -o out/run.{format}")).await.exits(0);
    }
    project.run("export login --format log -o sent/login.db").await.exits(0);
    written.extend(project.files_in("out").iter().flat_map(|name| fs::read(project.path("out").join(name))).flatten());
    for log in [".reenact/log.db", "cache/results.db", "sent/login.db"] {
        written.extend(everything::in_log(&project.path(log)));
    }
    let written = String::from_utf8_lossy(&written);
    assert!(written.contains("/login/chunked"));
    let generated = registered.lock().unwrap().pop().unwrap();
    let encoded = [basic(PASSWORD), basic(HTTP_PASSWORD)].map(|encoded| encoded[8..].to_owned());
    let tokens = [HTTP_PASSWORD, JSON_TOKEN, CHUNKED_TOKEN, JWT_SIGNATURE, STORED_TOKEN, STORED_COOKIE, SESSION_COOKIE];
    for secret in PASSWORD.split('&').chain(tokens).chain(encoded.iter().chain([&generated]).map(String::as_str)) {
        // Any part, as a stream may have split it.
        for part in (0..=secret.len() - 10).map(|at| &secret[at..at + 10]) {
            assert!(!written.contains(part), "{part} of {secret} was written");
        }
    }
}

#[tokio::test]
async fn a_page_that_shows_its_secret_differs_and_scrubbing_is_named() {
    let project = Project::new();
    record(&project, &site::start(Registered::default()).await, "", &["reveal"]).await;
    project
        .run("replay login")
        .await
        .exits(1)
        .says("the secret in word was replaced by a stand-in")
        .never_says(PASSWORD);
}
