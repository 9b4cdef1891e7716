//! Sandboxes that are driven by hand, on a server with no key.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{Router, response::Html, routing::get};
use reenact_store::Log;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::Semaphore};

use super::client::{Server, each, text};
use crate::support::{Output, PATIENCE, Project, site::Site};

fn click(row: i32) -> Value {
    json!({ "type": "click", "x": 150, "y": 100 * row + 50 })
}

fn typing(text: impl ToString) -> Value {
    json!({ "type": "text", "text": text.to_string() })
}

/// Serves for as long as the test runs.
async fn host(routes: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, routes).into_future());
    host
}

#[tokio::test]
async fn a_sign_in_by_hand_is_a_baseline_without_its_password() {
    let (project, site) = (Project::new(), Site::start().await);
    let server = Server::start(&project, "").await;
    let operator = server.operator().await;
    let info = operator.get("/info").await;
    assert!(info["agents"] == json!([]) && text(&info["noAgentReason"]).ends_with("in .env"), "{info}");
    let id = operator.open(json!({ "url": site.host, "name": "sign-in" })).await;
    operator.is_refused(409, &format!("POST /sessions/{id}/messages"), json!({ "content": "Go" }), "by hand").await;

    let tab = json!({ "type": "key_press", "keys": ["Tab"] });
    let backspace = json!({ "type": "key_press", "keys": ["Backspace"] });
    let password = "admx".chars().map(typing).chain([backspace]).chain("in".chars().map(typing));
    operator.drive(&id, [click(0), typing("ada"), tab].into_iter().chain(password).chain([click(2)])).await;
    assert!(text(&operator.close(&id).await["url"]).ends_with("/account"));
    operator.is_refused(409, "POST /sessions", json!({ "name": "sign-in" }), "already a recording").await;

    let log = Log::open(project.path(".reenact/log.db")).unwrap();
    let entries = log.entries(&id).unwrap();
    let run = log.run(&id).unwrap();
    let form = run.steps.last().unwrap().requests().find_map(|request| request.body.as_ref()).unwrap();
    let logged = format!("{entries:?} {} {:?}", log.text(form).unwrap(), operator.chat(&id).await);
    assert!(logged.contains("user=ada&password=") && !logged.contains("admin"), "{logged}");
    for cookie in operator.cookies.split("; ").filter_map(|cookie| cookie.split_once('=')) {
        assert!(!logged.contains(cookie.1), "{cookie:?}");
    }

    assert_eq!(project.json("replay sign-in").await["runs"][0]["verdict"], "identical");
    Output::of(project.command("check sign-in").env("REENACT_SECRET_PASSWORD", "admin")).await.exits(0);
    let plan = json!({ "origins": [format!("http://{}", site.host)], "secrets": ["REENACT_SECRET_PASSWORD"], "confirmations": [] });
    assert_eq!(operator.get(&format!("/runs/{id}/check-plan")).await, plan);
    operator.is_refused(400, &format!("POST /runs/{id}/jobs"), json!({ "kind": "check" }), "Give a value").await;
    let checked =
        operator.job(&id, json!({ "kind": "check", "secrets": { "REENACT_SECRET_PASSWORD": "admin" } })).await;
    // The field's pixels are excused, as the whole password is typed with its first key.
    assert_eq!((&checked["verdict"], &checked["done"]), (&json!("equivalent"), &json!(12)));
}

#[tokio::test]
async fn every_kind_of_input_reaches_a_page_that_moves_by_itself_and_replays() {
    const PAGE: &str = r#"<body style="margin: 0; height: 3000px; user-select: none"><p id="log"></p><script>
        for (const kind of ["dblclick", "contextmenu", "wheel"]) addEventListener(kind, () => log.append(kind + " "));
        addEventListener("mouseup", (event) => event.x > 400 && log.append("dropped "));
        addEventListener("keydown", (event) => event.key == "?" && log.append(confirm("Sure?") + " "));
        new EventSource("/news").onmessage = ({ target }) => { target.close(); document.body.style.background = "lime" };
    </script>"#;
    let gate = Arc::new(Semaphore::new(0));
    let waiting = gate.clone();
    let news = async move || {
        let event = async move { waiting.acquire().await.map(|_| axum::response::sse::Event::default().data("now")) };
        axum::response::Sse::new(futures::StreamExt::chain(futures::stream::once(event), futures::stream::pending()))
    };
    let routes =
        Router::new().route("/", get(Html(PAGE))).route("/news", get(news)).route("/other", get(Html("Other")));
    let (project, host) = (Project::new(), host(routes).await);
    let server = Server::start(&project, &format!("--url {host}")).await;
    let visitor = server.visitor().await;
    let id = visitor.open(Value::Null).await;

    let mut screen = visitor.screen(&id).await;
    assert_eq!(screen.frame().await.rgb[..3], [255, 255, 255]);
    gate.add_permits(1);
    while screen.frame().await.rgb[..3] != [0, 255, 0] {}
    let inputs = [
        json!({ "type": "click", "x": 50, "y": 300, "count": 2 }),
        json!({ "type": "click", "x": 50, "y": 300, "button": "right" }),
        json!({ "type": "drag", "path": [{ "x": 50, "y": 300 }, { "x": 5000, "y": 300 }] }),
        json!({ "type": "scroll", "x": 50, "y": 300, "dx": 0, "dy": 120.5 }),
        typing("?"),
    ];
    visitor.drive(&id, inputs).await;
    assert_eq!(screen.told("dialog/question").await, "Sure?");
    visitor.drive(&id, [json!({ "type": "key_press", "keys": ["Enter"] })]).await;
    screen.send(json!({ "type": "hover" })).await;
    assert!(screen.told("message").await.contains("not understood"));
    // What is still waiting when the tab is closed is performed first.
    screen.send(json!({ "type": "goto", "url": format!("{host}/other") })).await;
    for kind in ["reload", "back", "forward", "nothing"] {
        screen.send(json!({ "type": kind })).await;
    }
    screen.told("message").await;
    let closed = visitor.close(&id).await;
    assert_eq!((&closed["steps"], text(&closed["url"]).ends_with("/other")), (&json!(11), true), "{closed}");
    screen.next(|message| message.is_close().then_some(())).await;

    let seen = visitor.get(&format!("/runs/{id}/steps/6")).await;
    assert_eq!(text(&seen["text"]).trim(), "dblclick contextmenu dropped wheel true");
    assert_eq!(visitor.job(&id, json!({ "kind": "replay" })).await["verdict"], "identical");
}

#[tokio::test]
async fn a_run_is_checked_accepted_and_forked() {
    let has_changed = Arc::new(AtomicBool::new(false));
    let is_new = has_changed.clone();
    let page = async move || {
        let price = if is_new.load(Ordering::Relaxed) { 20 } else { 18 };
        Html(format!(r#"<button style="width: 300px; height: 100px" onclick="this.after(' ${price}')">Add</button>"#))
    };
    let (project, host) = (Project::new(), host(Router::new().route("/", get(page))).await);
    project.write("reenact.toml", "patience = 1\nsetup = 'echo >> set-up'");
    let server = Server::start(&project, &format!("--url {host}")).await;
    let visitor = server.visitor().await;
    let id = visitor.open(Value::Null).await;
    visitor.drive(&id, [click(0), click(0)]).await;
    visitor.is_refused(409, &format!("POST /runs/{id}/jobs"), json!({ "kind": "replay" }), "still going").await;
    visitor.close(&id).await;

    has_changed.store(true, Ordering::Relaxed);
    let check = text(&visitor.job(&id, json!({ "kind": "check" })).await["resultId"]);
    let compared = visitor.get(&format!("/compare/{check}/{id}")).await;
    assert_eq!((&compared["left"]["id"], &compared["acceptable"]), (&json!(id), &json!(true)));
    assert_eq!(each(&compared["steps"], "verdict"), json!(["identical", "changed", "changed"]));
    let accepted = text(&visitor.job(&check, json!({ "kind": "accept" })).await["resultId"]);
    assert_eq!(visitor.get(&format!("/runs/{accepted}")).await["run"]["baseline"], true);
    visitor.is_refused(409, &format!("POST /runs/{check}/jobs"), json!({ "kind": "accept" }), "newer baseline").await;

    visitor.is_refused(400, &format!("POST /runs/{id}/fork"), json!({ "step": 3 }), "steps 0 to 2").await;
    for (live, expected) in [(false, "Add $18 $18"), (true, "Add $20 $20")] {
        let forked = visitor.expect(201, &format!("POST /runs/{id}/fork"), json!({ "step": 1, "live": live })).await;
        let fork = text(&forked["session"]["id"]);
        assert_eq!(visitor.session_in(&fork, "ready").await["parent"], id);
        visitor.drive(&fork, [click(0)]).await;
        visitor.close(&fork).await;
        assert_eq!(text(&visitor.get(&format!("/runs/{fork}/steps/2")).await["text"]).trim(), expected);
    }
    let children = visitor.get(&format!("/runs/{id}")).await["children"].take();
    assert_eq!(each(&children, "kind"), json!(["fork", "fork", "recording", "check"]));
    assert_eq!(visitor.get("/sessions").await["sessions"].as_array().unwrap().len(), 3);

    // The operator's commands run neither for a visitor nor for a visitor's run, nor for a fork of one.
    let operator = server.operator().await;
    let fork = text(
        &operator.expect(201, &format!("POST /runs/{accepted}/fork"), json!({ "step": 0 })).await["session"]["id"],
    );
    operator.session_in(&fork, "ready").await;
    operator.close(&fork).await;
    for run in [&accepted, &fork] {
        operator.job(run, json!({ "kind": "check" })).await;
    }
    assert!(!project.path("set-up").exists());

    let (rename, name) = (format!("POST /runs/{accepted}/name"), json!({ "name": "basket" }));
    visitor.is_refused(403, &rename, name.clone(), "Only the operator").await;
    operator.expect(204, &rename, name).await;
    assert_eq!(visitor.get("/sessions").await["sessions"][0]["title"], "basket");
}

#[tokio::test]
async fn a_check_that_waits_for_its_site_is_cancelled_without_a_verdict() {
    let (project, site) = (Project::new(), Site::start().await);
    let server = Server::start(&project, "").await;
    let visitor = server.visitor().await;
    let id = visitor.open(json!({ "url": site.host })).await;
    visitor.close(&id).await;

    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let asked = json!({ "kind": "check", "baseUrl": silent.local_addr().unwrap().to_string() });
    let started = visitor.expect(202, &format!("POST /runs/{id}/jobs"), asked).await;
    let job = format!("/jobs/{}", text(&started["job"]["id"]));
    let _unanswered = tokio::time::timeout(PATIENCE, silent.accept()).await.unwrap();
    let erase = format!("DELETE /sessions/{id}/permanent");
    visitor.is_refused(409, &erase, Value::Null, "a job under way").await;
    visitor.expect(200, &format!("DELETE {job}"), Value::Null).await;
    let ended = visitor.until(&job, |reply| reply["job"]["state"] != "running").await["job"].take();
    assert_eq!((&ended["state"], &ended["verdict"]), (&json!("cancelled"), &Value::Null), "{ended}");
    visitor.expect(204, &erase, Value::Null).await;
    assert_eq!(visitor.get("/runs").await["total"], 0);
}

#[tokio::test]
async fn a_page_that_fills_the_log_ends_its_tab_and_deleting_it_makes_room() {
    let noise =
        async || Vec::from_iter(std::iter::repeat_with(rand::random::<u128>).take(1 << 19).flat_map(u128::to_le_bytes));
    let page = Html("<script>fetch('/noise').then((reply) => reply.blob())</script>");
    let host = host(Router::new().route("/", get(page)).route("/noise", get(noise))).await;
    let project = Project::new();
    let server = Server::start(&project, "--max-log-size 1").await;
    let (visitor, operator) = (server.visitor().await, server.operator().await);

    let id = visitor.create(json!({ "url": host })).await;
    assert!(text(&visitor.session_in(&id, "error").await["error"]).contains("log is full"));
    visitor.is_refused(429, "POST /sessions", Value::Null, "log is full, at 1 MB").await;
    operator.close(&operator.open(json!({ "url": "about:blank" })).await).await;
    visitor.expect(204, &format!("DELETE /sessions/{id}/permanent"), Value::Null).await;
    visitor.create(json!({ "url": "about:blank" })).await;
}
