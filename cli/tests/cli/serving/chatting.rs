//! Chats with a model, their event streams and their archives.

use futures::future::join_all;
use nix::sys::signal::Signal;
use reenact_fixtures::providers::{CONCERN, ScriptedProvider, Turn};
use reenact_recorder::model::Provider;
use reenact_store::{Log, event::Action};
use serde_json::{Value, json};

use super::client::{Server, each, text};
use crate::support::{
    Project,
    process::browser_exits,
    site::{Site, click_row},
};

async fn serve(project: &Project, site: &Site, model: &ScriptedProvider) -> Server {
    Server::of(project.command(&format!("serve --port 0 --url {}", site.host)).envs(model.variables())).await
}

#[tokio::test]
async fn a_chat_is_archived_survives_a_crash_and_can_be_deleted() {
    let script = [Turn::Act(vec![click_row(0), Action::Type { text: "ada".into() }]), Turn::say("It is filled in.")];
    let model = ScriptedProvider::start(Provider::OpenAi, script).await.unwrap();
    let (project, site) = (Project::new(), Site::start().await);
    let server = serve(&project, &site, &model).await;
    let visitor = server.visitor().await;
    let mut events = visitor.listen("").await;
    assert_eq!(events.next().await, json!({ "type": "hello", "sessions": [], "jobs": [] }));

    let (closed, crashed) = (visitor.create(Value::Null).await, visitor.create(Value::Null).await);
    visitor.say(&closed, "  Fill in\nthe user. ").await;
    let mut heard = events.messages_until(|event| event["message"]["content"] == "Fill in\nthe user.").await;
    // The listener is away for the rest of the task, and for the closing.
    let last_id = events.last_id;
    visitor.session_in(&closed, "ready").await;
    visitor.is_refused(409, &format!("DELETE /sessions/{closed}/permanent"), Value::Null, "Close the sandbox").await;
    assert_eq!(visitor.close(&closed).await["state"], "terminated");
    heard.extend(
        visitor.listen(&last_id).await.messages_until(|event| event["message"]["content"] == "Sandbox closed").await,
    );
    heard.retain(|message| message["sessionId"] == closed);
    assert_eq!(heard, visitor.messages(&closed).await);
    let chat = visitor.chat(&closed).await;
    for line in [r#"assistant action: type "ada" into textbox "User""#, "assistant text: It is filled in."] {
        assert!(chat.iter().any(|said| said == line), "{chat:#?}");
    }

    visitor.session_in(&crashed, "ready").await;
    visitor.until(&format!("/runs/{crashed}"), |run| run["run"]["steps"] == 1).await;
    server.stop(Signal::SIGKILL).await;
    browser_exits(&project).await;
    let server = Server::start(&project, "").await;
    let visitor = server.welcome_back(visitor);
    let sessions = visitor.get("/sessions").await["sessions"].take();
    assert_eq!((each(&sessions, "id"), each(&sessions, "archived")), (json!([closed, crashed]), json!([true, true])));
    assert_eq!(
        (&sessions[0]["title"], &sessions[0]["agent"]["provider"]),
        (&json!("Fill in the user."), &json!("openai"))
    );
    assert_eq!(visitor.chat(&closed).await, chat);
    assert!(visitor.chat(&crashed).await.last().unwrap().contains("The server stopped"));
    for session in sessions.as_array().unwrap() {
        assert!(visitor.fetch(&text(&session["screenshotUrl"])).await.bytes().await.unwrap().starts_with(b"\x89PNG"));
    }
    visitor.is_refused(409, &format!("POST /sessions/{closed}/messages"), json!({ "content": "More" }), "closed").await;

    assert_eq!(visitor.job(&closed, json!({ "kind": "replay" })).await["verdict"], "identical");
    let (neighbour, mut events) = (server.visitor().await, visitor.listen("").await);
    let busy = neighbour.open(Value::Null).await;
    visitor.expect(204, &format!("DELETE /sessions/{closed}/permanent"), Value::Null).await;
    events.messages_until(|event| *event == json!({ "type": "session.deleted", "sessionId": closed })).await;
    visitor.expect(404, &format!("GET /runs/{closed}/steps/0"), Value::Null).await;
    neighbour.drive(&busy, [json!({ "type": "reload" })]).await;
    assert_eq!(neighbour.close(&busy).await["state"], "terminated");
    assert_eq!(each(&project.json("list").await["runs"], "id"), json!([crashed, busy]));
    assert_eq!(Log::open(project.path("cache/results.db")).unwrap().runs().unwrap(), []);
}

#[tokio::test]
async fn the_person_answers_safety_checks_stops_the_agent_and_only_then_takes_over() {
    let script = [Turn::Confirm(click_row(0)), Turn::say("Clicked."), Turn::Confirm(click_row(2)), Turn::Stall];
    let model = ScriptedProvider::start(Provider::OpenAi, script).await.unwrap();
    let (project, site) = (Project::new(), Site::start().await);
    let server = serve(&project, &site, &model).await;
    let visitor = server.visitor().await;
    let id = visitor.open(Value::Null).await;
    for approved in [true, false] {
        visitor.say(&id, "Click.").await;
        let asked = visitor.session_when(&id, |session| session["approval"]["message"] == CONCERN).await;
        let (route, answer) =
            (format!("POST /sessions/{id}/approval"), json!({ "id": asked["approval"]["id"], "approved": approved }));
        visitor.expect(200, &route, answer.clone()).await;
        visitor.expect(409, &route, answer).await;
        assert_eq!(visitor.session_in(&id, "ready").await["steps"], 2);
    }

    visitor.say(&id, "Think.").await;
    model.received(4).await;
    let mut screen = visitor.screen(&id).await;
    screen.send(json!({ "type": "text", "text": "too soon" })).await;
    assert!(screen.told("message").await.contains("The agent is at work"));
    visitor.is_refused(409, &format!("POST /sessions/{id}/messages"), json!({ "content": "More" }), "at work").await;
    visitor.expect(200, &format!("POST /sessions/{id}/stop"), Value::Null).await;
    visitor.drive(&id, [json!({ "type": "text", "text": "ada" })]).await;
    model.extend([Turn::say("I see.")]);
    visitor.say(&id, "Look.").await;
    visitor.session_in(&id, "ready").await;

    let chat = visitor.chat(&id).await.join("\n");
    let mut rest = chat.as_str();
    for part in [
        "check approved",
        "assistant action: click",
        "check declined",
        "Stopped",
        "user action: type \"ada\"",
        "I see.",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its place in:\n{chat}")).1;
    }
    assert_eq!(model.refusals(), [""; 0]);

    server.stop(Signal::SIGTERM).await.exits(0);
    browser_exits(&project).await;
    project.run("verify").await.exits(0).never_says("unsealed");
    assert_eq!(project.files_in(".reenact"), ["log.db"]);
}

#[tokio::test]
async fn two_hundred_listeners_hear_all_of_eight_sandboxes_though_one_reads_nothing() {
    const SANDBOXES: usize = 8;
    let model = ScriptedProvider::start(Provider::OpenAi, vec![Turn::say("Done."); SANDBOXES]).await.unwrap();
    let (project, site) = (Project::new(), Site::start().await);
    let server = serve(&project, &site, &model).await;
    let operator = server.operator().await;
    let mut stalled = operator.listen("").await;
    let hear_all = async |events: &mut super::client::Events| {
        let mut open = SANDBOXES;
        let is_last = |event: &Value| {
            open -= usize::from(event["type"] == "session.terminated");
            open == 0
        };
        let mut heard = events.messages_until(is_last).await;
        heard.sort_by_key(|message| text(&message["sessionId"]));
        heard
    };
    let mut listeners = join_all((0..200).map(|_| operator.listen(""))).await;
    let chatting = async {
        let mut ids = join_all((0..SANDBOXES).map(|_| operator.open(Value::Null))).await;
        operator.is_refused(429, "POST /sessions", Value::Null, "as many sandboxes").await;
        ids.sort();
        let chat = async |id: &String| {
            operator.say(id, "Look.").await;
            operator.session_in(id, "ready").await;
            operator.close(id).await;
            operator.messages(id).await
        };
        join_all(ids.iter().map(chat)).await.concat()
    };
    let (said, heard) = tokio::join!(chatting, join_all(listeners.iter_mut().map(hear_all)));
    assert_eq!(said.iter().filter(|message| message["content"] == "Done.").count(), SANDBOXES);
    for heard in heard.into_iter().chain([hear_all(&mut stalled).await]) {
        assert_eq!(heard, said);
    }
}

#[tokio::test]
async fn a_model_cannot_open_local_files_or_the_browsers_own_pages() {
    let (project, site) = (Project::new(), Site::start().await);
    project.write("page.html", "Private");
    let goto = |url: String| Turn::Calls(vec![json!({ "name": "navigate", "args": { "url": url } })]);
    let file = format!("file://{}", project.path("page.html").display());
    let script = [goto(file), goto("about:version".into()), Turn::say("Neither opens.")];
    let model = ScriptedProvider::start(Provider::Gemini, script).await.unwrap();
    let server = serve(&project, &site, &model).await;
    let visitor = server.visitor().await;
    let id = visitor.open(json!({ "url": "about:blank" })).await;
    visitor.say(&id, "Look around.").await;
    assert_eq!(visitor.session_in(&id, "ready").await["url"], "about:blank");
    let chat = visitor.chat(&id).await;
    assert_eq!(chat.iter().filter(|line| line.contains("URLs may not be opened")).count(), 2, "{chat:#?}");
}

#[tokio::test]
async fn a_password_that_the_model_repeats_is_masked_while_the_chat_is_live() {
    let sign_in = vec![click_row(1), Action::Type { text: "123456".into() }];
    let script = [Turn::say("I will use 123456."), Turn::Act(sign_in), Turn::say("I typed 123456, not swordfish.")];
    let model = ScriptedProvider::start(Provider::OpenAi, script).await.unwrap();
    let (project, site) = (Project::new(), Site::start().await);
    let server = serve(&project, &site, &model).await;
    let visitor = server.visitor().await;
    let id = visitor.open(Value::Null).await;
    for task in ["My password is 123456.", "Sign in, or else try the password swordfish."] {
        visitor.say(&id, task).await;
        visitor.session_in(&id, "ready").await;
    }
    let chat = visitor.chat(&id).await;
    let said: Vec<_> = chat.iter().filter_map(|line| line.strip_prefix("assistant text: ")).collect();
    assert_eq!(said, ["I will use ••••.", "I typed ••••, not ••••."]);
}
