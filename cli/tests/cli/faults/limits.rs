//! Input past a limit, with too little memory to take it in.

use std::{fs::File, io::Write, process::Stdio};

use reenact_fixtures::{
    forgery::{self, Row},
    providers::{ScriptedProvider, Turn},
};
use reenact_recorder::model::Provider;
use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpListener, process::Command};

use super::{Bench, LOG, assert_nothing_left, until};
use crate::{
    serving::client::Server,
    support::{Output, Project, logs::CHECKOUT},
};

const CAP_BYTES: u64 = 300_000_000;

/// With that much memory.
fn capped(project: &Project, arguments: &str) -> Command {
    let mut command = project.command_under(&["prlimit", &format!("--data={CAP_BYTES}")], arguments);
    // The stack of each counts, and there is otherwise one for each core.
    command.env("TOKIO_WORKER_THREADS", "2");
    command
}

async fn assert_refused(project: &Project, arguments: &str, code: i32, saying: &str) {
    let output = Output::of(&mut capped(project, arguments)).await.exits(code).says(saying);
    assert!(output.stderr.len() < 2000, "the message repeats the input");
}

#[tokio::test]
async fn a_file_past_its_limit_is_refused() {
    let nested = |open: &str, close: &str| format!("{}{}", open.repeat(500_000), close.repeat(500_000));
    let (manual, state) = ("record --manual -i file", "record --manual --storage-state file");
    // Without a text, the file has 8 GB.
    for (name, text, arguments, saying) in [
        ("reenact.toml", None, "list", "over the limit of 4 MiB"),
        ("reenact.toml", Some(format!("a = {}", nested("[", "]"))), "list", "line 1 of reenact.toml"),
        ("reenact.toml", Some(format!("{} = 1", ["a"; 500_000].join("."))), "list", "line 1 of reenact.toml"),
        (".env", None, "list", "over the limit of 4 MiB"),
        ("file", None, manual, "over the limit of 4 MiB"),
        ("file", Some(format!("type {}", "a".repeat(100_000))), manual, "at most 100000 characters"),
        ("file", Some(format!("keypress {}a", "ctrl-".repeat(10_000))), manual, "at most 256 characters"),
        ("file", None, "record --system-prompt file", "over the limit of 4 MiB"),
        ("file", None, state, "over the limit of 32 MiB"),
        ("file", Some(format!(r#"{{"cookies":{}}}"#, nested("[", "]"))), state, "recursion limit"),
        ("file", None, "record --manual --upload file", "over the limit of"),
    ] {
        let project = Project::new();
        let file = File::create(project.path(name)).unwrap();
        text.map_or_else(|| file.set_len(8 << 30), |text| (&file).write_all(text.as_bytes())).unwrap();
        assert_refused(&project, arguments, 2, saying).await;
    }
}

#[tokio::test]
async fn a_log_that_would_decompress_past_a_limit_is_refused() {
    for (rows, code, saying) in [
        (vec![Row::Batch(forgery::zeros(1 << 30))], 3, "does not decompress"),
        (vec![Row::Batch(forgery::zeros(100 << 20)); 100], 2, "over the limit"),
        (vec![Row::Blobs(forgery::zeros(1 << 30))], 3, "does not decompress"),
        // Within the limit, but not within the cap.
        (vec![Row::Blobs(forgery::zeros(800 << 20))], 2, "not enough memory"),
        (vec![Row::Frames(forgery::black_frame(30_000, 30_000))], 3, "do not fit"),
    ] {
        let project = Project::new();
        CHECKOUT.write_to(&project.path("sent.db")).await;
        rows.iter().for_each(|row| forgery::plant(&project.path("sent.db"), row).unwrap());
        for arguments in ["verify sent.db", "import sent.db", "export sent.db --format jsonl -o run.jsonl"] {
            assert_refused(&project, arguments, code, saying).await;
        }
        assert!(!project.path(LOG).exists());
    }
}

#[tokio::test]
async fn a_providers_reply_past_its_limit_is_refused() {
    let bench = Bench::new(0, "").await;
    let model = ScriptedProvider::start(Provider::OpenAi, [Turn::Endless]).await.unwrap();
    // Capped only once it runs, as the browser would inherit the cap.
    let mut record = bench.project.command(&bench.recording("").replace("--manual", ""));
    let mut child =
        record.envs(model.variables()).env("TOKIO_WORKER_THREADS", "2").stdin(Stdio::piped()).spawn().unwrap();
    until(|| bench.steps_seen() > 0).await;
    let cap = [format!("--pid={}", child.id().unwrap()), format!("--data={CAP_BYTES}")];
    assert!(Command::new("prlimit").args(cap).status().await.unwrap().success());
    child.stdin.take().unwrap().write_all(b"Look around.").await.unwrap();
    Output::at_exit(child).await.exits(1).says("the answer is over 8 MB");
    assert_nothing_left(&bench.project).await;
}

#[tokio::test]
async fn a_request_past_the_apis_limits_is_refused() {
    let project = Project::new();
    let server = Server::of(&mut capped(&project, "serve --port 0")).await;
    let operator = server.operator().await;
    let send = |body: reqwest::Body| operator.request(reqwest::Method::POST, "/api/sessions").body(body).send();
    let endless = futures::stream::repeat_with(|| std::io::Result::Ok(vec![b' '; 1 << 16]));
    // The server may hang up before the client has read its answer.
    assert!(send(reqwest::Body::wrap_stream(endless)).await.ok().is_none_or(|response| response.status() == 413));
    assert_eq!(send(format!(r#"{{"url":{}"#, "[".repeat(200_000)).into()).await.unwrap().status(), 400);
    operator.is_refused(413, "POST /sessions", json!({ "url": "x".repeat(300_000) }), "at most 256 KiB").await;
}

#[tokio::test]
async fn a_vnc_server_that_claims_too_much_is_refused() {
    let greeting = |side: u16, name_len: u32| {
        [
            &b"RFB 003.008\n\x01\x01\0\0\0\0"[..],
            &side.to_be_bytes(),
            &side.to_be_bytes(),
            &[0; 16],
            &name_len.to_be_bytes(),
        ]
        .concat()
    };
    let vast_picture = [0, 0, 0, 1, 0, 0, 0, 0, 0, 9, 0, 9, 0, 0, 0, 16, 255, 255, 255, 255];
    for (bytes, saying) in [
        (greeting(u16::MAX, 0), "larger than 8K"),
        (greeting(9, u32::MAX), "an overlong text"),
        ([greeting(9, 0), vast_picture.into()].concat(), "more data than its rectangle can hold"),
    ] {
        let (project, listener) = (Project::new(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let arguments = format!("record --manual --desktop vnc://{}", listener.local_addr().unwrap());
        let serving = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.write_all(&bytes).await.unwrap();
            stream
        };
        tokio::join!(assert_refused(&project, &arguments, 2, saying), serving);
    }
}
