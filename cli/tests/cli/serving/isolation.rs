//! What keeps visitors, sandboxes and other sites apart, and the limits. Every address here is one of the test's own.

use reqwest::{Method, header};
use serde_json::{Value, json};

use super::client::{Server, each, text};
use crate::support::{
    Output, Project,
    logs::CHECKOUT,
    site::{SESSION, Site},
};

#[tokio::test]
async fn a_visitor_finds_nothing_of_another_or_of_the_command_line() {
    let (project, site) = (Project::new(), Site::start().await);
    CHECKOUT.write_to(&project.path(".reenact/log.db")).await;
    let server = Server::start(&project, &format!("--url {}", site.host)).await;
    let (owner, other, operator) = (server.visitor().await, server.visitor().await, server.operator().await);
    let mut overheard = other.listen("").await;
    let id = owner.open(Value::Null).await;
    for (stranger, path) in [(&other, "screen"), (&other, "input"), (&operator, "screen")] {
        assert_eq!(stranger.socket_from(&other.origin, &format!("/sessions/{id}/{path}")).await.err(), Some(404));
    }
    assert_eq!(
        owner.socket_from(&format!("http://{}", site.host), &format!("/sessions/{id}/screen")).await.err(),
        Some(403)
    );
    owner.close(&id).await;
    let job = text(&owner.job(&id, json!({ "kind": "export", "format": "har" })).await["id"]);
    let replay = text(&owner.job(&id, json!({ "kind": "replay" })).await["resultId"]);

    let body = json!({ "content": "Hi", "id": 1, "approved": true, "step": 0, "name": "mine", "kind": "replay" });
    let of_a_session = "GET ,DELETE ,DELETE /permanent,GET /messages,POST /messages,POST /stop,POST /approval,\
        GET /screenshot,POST /refresh,GET /live";
    for route in of_a_session.split(',').map(|route| route.replacen(' ', &format!(" /sessions/{id}"), 1)) {
        other.is_refused(404, &route, body.clone(), "no such sandbox").await;
    }
    for run in [&id, &replay, CHECKOUT.id] {
        let frame = text(&operator.get(&format!("/runs/{run}")).await["steps"][0]["frame"]);
        let of_a_run = format!(
            "GET ,GET /steps/0,GET /steps/0/model,GET /exchanges/0,GET /frames/{frame},GET /thumbnails/{frame},\
             GET /cover,GET /check-plan,POST /jobs,POST /name,POST /fork"
        );
        let comparing = [format!("GET /compare/{run}/{run}"), format!("GET /compare/{run}/{run}/highlight/0")];
        for route in of_a_run.split(',').map(|route| route.replacen(' ', &format!(" /runs/{run}"), 1)).chain(comparing)
        {
            other.is_refused(404, &route, body.clone(), "no such run").await;
        }
    }
    for route in [format!("GET /jobs/{job}"), format!("DELETE /jobs/{job}"), format!("GET /jobs/{job}/file")] {
        other.is_refused(404, &route, Value::Null, "no such job").await;
    }
    assert_eq!(other.get("/runs?q=basket").await, json!({ "runs": [], "total": 0 }));
    assert_eq!(each(&owner.get("/runs").await["runs"], "id"), json!([replay, id]));
    assert_eq!(each(&operator.get("/runs").await["runs"], "id"), json!([replay, id, CHECKOUT.id]));
    assert_eq!(operator.get("/sessions").await, json!({ "sessions": [] }));

    let own = other.create(json!({ "url": "about:blank" })).await;
    assert_eq!(overheard.next().await["sessions"], json!([]));
    assert_eq!(overheard.next().await["session"]["id"], own);
}

#[tokio::test]
async fn requests_from_other_sites_and_bad_ones_are_refused() {
    let project = Project::new();
    let server = Server::start(&project, "").await;
    let visitor = server.visitor().await;
    for (name, value) in [(header::HOST, "other.test"), (header::ORIGIN, "http://other.test"), (header::ORIGIN, "null")]
    {
        for (method, path) in [(Method::GET, "/"), (Method::GET, "/api/events"), (Method::POST, "/api/sessions")] {
            assert_eq!(
                visitor.request(method, path).header(&name, value).send().await.unwrap().status(),
                403,
                "{value}"
            );
        }
    }
    let stale = visitor.fetch("/?token=guess").await;
    assert_eq!(stale.status(), 403);
    assert!(stale.text().await.unwrap().starts_with("This link is from another start"));
    let sent_on = visitor.fetch(&format!("//other.test/runs?q=a&{}", server.link.query().unwrap())).await;
    assert_eq!(sent_on.headers()[header::LOCATION], "/other.test/runs?q=a");
    let stranger = super::client::Visitor { cookies: "vnc_cua_visitor=short".into(), ..visitor.clone() };
    let welcome = stranger.fetch("/api/info").await;
    let header = |name| welcome.headers()[name].to_str().unwrap();
    assert!(
        header("set-cookie").starts_with("vnc_cua_visitor=") && header("set-cookie").contains("HttpOnly; SameSite=Lax")
    );
    assert!(header("content-security-policy").starts_with("default-src 'self';"));

    project.write("page.html", "Private");
    let file = format!("file://{}", project.path("page.html").display());
    for (status, asked, saying) in [
        (400, json!({ "url": file }), "only http"),
        (400, json!({ "url": project.path("page.html") }), "write an address"),
        (400, json!({ "url": 7 }), "not understood"),
        (400, json!({ "provider": "openai" }), "no key"),
        (403, json!({ "name": "mine" }), "Only the operator"),
        (413, json!({ "url": "x".repeat(300_000) }), "at most 256 KiB"),
    ] {
        visitor.is_refused(status, "POST /sessions", asked, saying).await;
    }
    visitor.is_refused(400, "GET /runs/any/steps/first", Value::Null, "first").await;
    visitor.is_refused(404, "GET /nothing", Value::Null, "no such route").await;
    assert_eq!(visitor.get("/sessions").await, json!({ "sessions": [] }));
}

#[tokio::test]
async fn a_sandbox_reaches_neither_its_server_nor_what_is_the_operators() {
    let (project, site) = (Project::new(), Site::start().await);
    let cookie = json!({ "name": "session", "value": SESSION, "domain": "127.0.0.1", "path": "/", "expires": -1 });
    project.write("state.json", json!({ "cookies": [cookie] }).to_string());
    let server = Server::start(&project, &format!("--url {}/account --storage-state state.json", site.host)).await;
    let (visitor, operator) = (server.visitor().await, server.operator().await);
    for (caller, greeting) in [(&visitor, "Who are you?"), (&operator, "Welcome back")] {
        let id = caller.open(Value::Null).await;
        let port = server.link.port().unwrap();
        let goto = |host| json!({ "type": "goto", "url": format!("http://{host}:{port}/api/info") });
        caller.drive(&id, ["localhost", "127.1", "[::ffff:127.0.0.1]"].map(goto)).await;
        caller.close(&id).await;
        assert_eq!(caller.chat(&id).await.iter().filter(|line| line.contains("belongs to reenact itself")).count(), 3);
        assert_eq!(text(&caller.get(&format!("/runs/{id}/steps/0")).await["text"]).trim(), greeting);
    }
}

#[tokio::test]
async fn a_public_server_keeps_sandboxes_and_checks_from_private_addresses() {
    let (project, site, private) = (Project::new(), Site::start().await, Site::start().await);
    let options = "--public-url https://reenact.test --allow-private open.localhost --allow-host *.localhost";
    let server = Server::start(&project, &format!("--url {} {options}", site.host)).await;
    let visitor = server.visitor().await;
    let port = private.host.rsplit(':').next().unwrap();

    let closed = visitor.create(json!({ "url": private.host })).await;
    assert!(text(&visitor.session_in(&closed, "error").await["error"]).contains("is a private address"));
    let id = visitor.open(Value::Null).await;
    visitor.drive(&id, [json!({ "type": "goto", "url": format!("open.localhost:{port}/account") })]).await;
    visitor.close(&id).await;
    assert_eq!(text(&visitor.get(&format!("/runs/{id}/steps/1")).await["text"]).trim(), "Who are you?");

    let check = visitor.job(&id, json!({ "kind": "check", "baseUrl": private.host })).await;
    let compared = visitor.get(&format!("/compare/{id}/{}", text(&check["resultId"]))).await;
    assert!(text(&compared["steps"][0]["differences"][0]["summary"]).contains("is a private address"), "{compared}");
    let forked = visitor.expect(201, &format!("POST /runs/{id}/fork"), json!({ "step": 0, "live": true })).await;
    let fork = text(&forked["session"]["id"]);
    visitor.drive(&fork, [json!({ "type": "goto", "url": private.host })]).await;
    assert!(visitor.chat(&fork).await.last().unwrap().contains("is a private address"));
    // A start page of the caller's choice is not added to --allow-host, as the operator's is.
    let unlisted = format!("localhost:{port}");
    visitor.is_refused(403, "POST /sessions", json!({ "url": unlisted }), "not an allowed host").await;
    visitor
        .is_refused(
            403,
            &format!("POST /runs/{id}/jobs"),
            json!({ "kind": "check", "baseUrl": unlisted }),
            "not an allowed host",
        )
        .await;
}

#[tokio::test]
async fn limits_are_kept_and_an_idle_sandbox_makes_room() {
    let project = Project::new();
    let server = Server::start(&project, "--max-sandboxes 2 --max-visitor-sandboxes 1").await;
    let visitors = [server.visitor().await, server.visitor().await, server.visitor().await];
    let id = visitors[0].create(Value::Null).await;
    visitors[0].is_refused(429, "POST /sessions", Value::Null, "You have as many sandboxes open as you may: 1").await;
    visitors[1].create(Value::Null).await;
    visitors[2].is_refused(429, "POST /sessions", Value::Null, "The server runs as many sandboxes as it may: 2").await;
    let send = format!("POST /sessions/{id}/messages");
    visitors[0].is_refused(413, &send, json!({ "content": "é".repeat(20_001) }), "at most 20000 characters").await;
    visitors[0].is_refused(400, &send, json!({ "content": " \n" }), "empty").await;
    visitors[0].close(&id).await;
    visitors[2].create(Value::Null).await;

    let server = Server::start(&project, "--idle-timeout 1").await;
    let visitor = server.visitor().await;
    let id = visitor.create(Value::Null).await;
    assert!(text(&visitor.session_in(&id, "terminated").await["name"]).starts_with("demo-shop-"));
    assert_eq!(
        visitor.chat(&id).await.last().unwrap(),
        "system status: Sandbox closed after 1 s without a task or any input"
    );
}

#[tokio::test]
async fn a_visitor_has_only_so_many_streams() {
    let project = Project::new();
    let server = Server::start(&project, "").await;
    let (visitor, other) = (server.visitor().await, server.visitor().await);
    let id = visitor.create(Value::Null).await;
    let input = format!("/sessions/{id}/input");
    let socket = visitor.socket_from(&server.link.origin().ascii_serialization(), &input).await.unwrap();
    let mut streams = vec![visitor.fetch(&format!("/api/sessions/{id}/live")).await];
    while streams.len() < 255 {
        streams.push(visitor.fetch("/api/events").await);
    }
    assert!(streams.iter().all(|stream| stream.status() == 200));
    visitor.is_refused(429, "GET /events", Value::Null, "as many streams and sockets open as you may: 256").await;
    assert_eq!(other.fetch("/api/events").await.status(), 200);

    drop(socket);
    let freed = async { while visitor.fetch("/api/events").await.status() != 200 {} };
    tokio::time::timeout(std::time::Duration::from_secs(60), freed).await.unwrap();
}

#[tokio::test]
async fn the_environment_names_the_address_and_the_log_and_a_bad_set_up_is_explained() {
    let project = Project::new();
    CHECKOUT.write_to(&project.path("app.db")).await;
    project.write(".env", "HOST=localhost\nPORT=0\nAPP_DB_PATH=app.db");
    let server = Server::of(&mut project.command("serve")).await;
    assert_eq!(server.operator().await.get("/runs").await["total"], 1);

    let port = server.link.port().unwrap().to_string();
    let host = server.link.host_str().unwrap();
    Output::of(project.command("serve").envs([("HOST", host), ("PORT", &port)])).await.exits(2).says("is taken");
    Output::of(project.command("serve").env("PORT", "web")).await.exits(2).says("not a port");
    project.run("serve --provider gemini").await.exits(2).says("no key for gemini");
    project.run("serve --allow-private 10.0.0.0/99").await.exits(2).says("neither a host nor a network");
    project.run("serve --log .env").await.exits(2).says("not a reenact log");
}
