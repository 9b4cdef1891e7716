#![cfg(target_os = "linux")]

use nix::sys::signal::Signal;
use reenact_fixtures::{
    desktops::MockTensorlake,
    providers::{ScriptedProvider, Turn},
};
use reenact_recorder::model::Provider;
use serde_json::{Value, json};

use super::client::{Server, Socket, Visitor, text};
use crate::support::Project;

async fn viewer(visitor: &Visitor, id: &str) -> Socket {
    let mut socket = visitor.socket_from(&visitor.origin, &format!("/sessions/{id}/vnc")).await.unwrap();
    socket.send_bytes(b"RFB 003.008\n\x01\x01").await;
    socket.next(|message| message.into_data().ends_with(b"reenact").then_some(())).await;
    socket
}

/// Returns once the server has read the key, which it shows by answering the request for a picture after it.
async fn press(visitor: &Visitor, id: &str, key: u8) {
    let mut socket = viewer(visitor, id).await;
    socket.send_bytes(&[4, 1, 0, 0, 0, 0, 0, key, 3, 0, 0, 0, 0, 0, 0, 1, 0, 1]).await;
    socket.next(|message| message.is_binary().then_some(())).await;
}

#[tokio::test]
async fn a_desktop_is_its_visitors_alone_and_only_shown_while_the_agent_acts() {
    let (project, model) = (Project::new(), ScriptedProvider::start(Provider::OpenAi, [Turn::Stall]).await.unwrap());
    let server = Server::of(project.command("serve --port 0").envs(model.variables())).await;
    let (owner, other) = (server.visitor().await, server.visitor().await);
    assert_eq!(owner.get("/info").await["kinds"], json!(["browser", "local_desktop"]));
    let id = owner.open(json!({ "kind": "local_desktop" })).await;
    let path = format!("/sessions/{id}/vnc");
    assert_eq!(other.socket_from(&other.origin, &path).await.err(), Some(404));
    assert_eq!(owner.socket_from("http://other.test", &path).await.err(), Some(403));

    owner.say(&id, "Think.").await;
    press(&owner, &id, b'n').await;
    owner.expect(200, &format!("POST /sessions/{id}/stop"), Value::Null).await;
    owner.session_in(&id, "ready").await;
    press(&owner, &id, b'y').await;
    owner.close(&id).await;
    let mut actions = owner.chat(&id).await;
    actions.retain(|line| line.contains(" action: "));
    assert_eq!(actions, [r#"user action: type "y""#]);

    for kind in ["replay", "check"] {
        assert_eq!(owner.job(&id, json!({ "kind": kind })).await["verdict"], "identical");
    }
    let fork = format!("POST /runs/{id}/fork");
    owner.is_refused(400, &fork, json!({ "step": 1 }), "only live").await;
    let forked = text(&owner.expect(201, &fork, json!({ "step": 1, "live": true })).await["session"]["id"]);
    assert_eq!(owner.session_in(&forked, "ready").await["kind"], "local_desktop");
    press(&owner, &forked, b'z').await;
    assert_eq!(owner.close(&forked).await["steps"], 3);
}

#[tokio::test]
async fn strangers_get_no_desktop() {
    let project = Project::new();
    let server = Server::start(&project, "--public-url https://reenact.test").await;
    server
        .visitor()
        .await
        .is_refused(403, "POST /sessions", json!({ "kind": "local_desktop" }), "does not offer")
        .await;
    assert_eq!(server.operator().await.get("/info").await["kinds"], json!(["browser", "local_desktop"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restarted_server_gives_a_rented_sandbox_back_to_its_visitor() {
    let (project, service) = (Project::new(), MockTensorlake::start(None, []).await.unwrap());
    let start = async || Server::of(project.command("serve --port 0").envs(service.variables())).await;
    let mut server = start().await;
    let mut visitor = server.visitor().await;
    let mut id = visitor.open(json!({ "kind": "tensorlake_desktop" })).await;
    for stop in [Signal::SIGKILL, Signal::SIGTERM] {
        server.stop(stop).await;
        server = start().await;
        visitor = server.welcome_back(visitor);
        assert_eq!(server.visitor().await.get("/sessions").await["sessions"], json!([]));
        let mut tabs = visitor.get("/sessions").await["sessions"].as_array().unwrap().clone();
        tabs.retain(|tab| tab["archived"] == false);
        let [tab] = &tabs[..] else { panic!("{tabs:?}") };
        id = text(&tab["id"]);
        visitor.session_in(&id, "ready").await;
        assert_eq!((service.created().len(), service.charged()), (1, 1));
    }
    press(&visitor, &id, b'x').await;
    assert_eq!(visitor.close(&id).await["steps"], 2);
    assert_eq!((service.charged(), service.refusals()), (0, vec![]));
}
