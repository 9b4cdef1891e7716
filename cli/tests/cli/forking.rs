//! Forks in a real Chromium. Unless a test is about `--live`, the site is stopped before the fork starts.

use std::{
    convert::Infallible,
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
};

use axum::{
    Router,
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::header::SET_COOKIE,
    response::{Html, Redirect, Sse, sse::Event},
    routing::{get, post},
};
use futures::{StreamExt, stream};
use reenact_fixtures::providers::{API_KEY, ScriptedProvider, Turn};
use reenact_recorder::model::Provider;
use reenact_store::{
    Log,
    event::{Action, Point},
};
use serde_json::Value;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::support::{Output, Project};

const PASSWORD: &str = "Hunter2-of-the-parent";
const CHAT: &str = r#"<button onclick="socket.send('tea')">Tea</button><button onclick="socket.send('cake')">Cake</button>
<button onclick="socket.send('soup')">Soup</button><script>
const socket = new WebSocket(`ws://${location.host}/socket`);
socket.onmessage = ({ data }) => document.body.append(` [${data}]`);
</script>"#;
const BELL: &str = r#"<button onclick="fetch('/ring?' + Date.now(), { method: 'POST' })">Ring</button>
<script>new EventSource('/rings').onmessage = ({ data }) => document.body.append(` [${data}]`)</script>"#;
const SIGN_IN: &str = r#"<form method="post"><input name="password" type="password" aria-label="Password"><button>Sign in</button></form>"#;

/// Serves until dropped.
struct Site {
    url: String,
    items: Arc<AtomicU32>,
    /// Whether a new screen comes between signing in and the basket.
    has_terms: Arc<AtomicBool>,
    _serving: DropGuard,
}

impl Site {
    async fn start() -> Self {
        let basket = async |items: State<Arc<AtomicU32>>| {
            let form = |name| format!(r#"<form method="post" action="/{name}"><button>{name}</button></form>"#);
            let count = items.load(Ordering::SeqCst);
            Html(format!(r#"{}{}<a href="/about">About</a> {count} items"#, form("add"), form("empty")))
        };
        let add = async |items: State<Arc<AtomicU32>>| {
            items.fetch_add(1, Ordering::SeqCst);
            Redirect::to("/")
        };
        let cookie = [(SET_COOKIE, "session=c00k1e-5f1d9a7b3e-0123456789; HttpOnly")];
        let (items, has_terms) = (Arc::<AtomicU32>::default(), Arc::<AtomicBool>::default());
        let asks = has_terms.clone();
        let sign_in = move |form: String| {
            let page = if asks.load(Ordering::SeqCst) { "/terms" } else { "/" };
            std::future::ready((cookie, Redirect::to(if form.contains(PASSWORD) { page } else { "/sign-in" })))
        };
        let bell = watch::Sender::new(());
        let rung = bell.subscribe();
        let rings = move || {
            let next = async |mut rung: watch::Receiver<()>| {
                rung.changed().await.ok().map(|()| (Ok::<_, Infallible>(Event::default().data("ding")), rung))
            };
            let greeting = stream::iter([Ok(Event::default().data("hello"))]);
            std::future::ready(Sse::new(greeting.chain(stream::unfold(rung.clone(), next))))
        };
        let routes = Router::new()
            .route("/bell", get(Html(BELL)))
            .route("/ring", post(move || async move { bell.send_replace(()) }))
            .route("/rings", get(rings))
            .route("/", get(basket))
            .route("/add", post(add))
            .route("/about", get(Html("About us")))
            .route("/sign-in", get(Html(SIGN_IN)).post(sign_in))
            .route("/terms", get(Html(r#"<a href="/">Agree</a>"#)))
            .route("/chat", get(Html(CHAT)))
            .route("/socket", get(async |upgrade: WebSocketUpgrade| upgrade.on_upgrade(take_orders)))
            .with_state(items.clone());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, stop) = (format!("http://{}", listener.local_addr().unwrap()), CancellationToken::new());
        tokio::spawn(
            axum::serve(listener, routes).with_graceful_shutdown(stop.clone().cancelled_owned()).into_future(),
        );
        Self { url, items, has_terms, _serving: stop.drop_guard() }
    }

    /// Records typed commands as `parent`.
    async fn record(&self, page: &str, commands: &str) -> Project {
        let project = Project::new();
        project.write("commands.txt", commands);
        project.run(&format!("record --manual --url {}{page} --name parent -i commands.txt", self.url)).await.exits(0);
        project
    }
}

async fn take_orders(mut socket: WebSocket) {
    while let Some(Ok(Message::Text(order))) = socket.recv().await {
        let _ = socket.send(format!("{order} served").into()).await;
    }
}

/// Forks `parent` as `child`.
async fn fork_by_hand(project: &Project, arguments: &str, commands: &str) -> Output {
    project.write("commands.txt", commands);
    project.run(&format!("fork parent --manual --name child -i commands.txt {arguments}")).await
}

async fn texts(project: &Project, run: &str) -> Vec<String> {
    let shown = project.json(&format!("show {run}")).await;
    shown["steps"].as_array().unwrap().iter().map(|step| step["text"].as_str().unwrap().trim().to_owned()).collect()
}

async fn assert_replays(project: &Project, run: &str) {
    let replayed = project.run(&format!("replay {run} --json")).await.json();
    assert_eq!(replayed["verdict"], "identical", "{replayed:#}");
}

#[tokio::test]
async fn another_provider_finishes_the_task_with_the_site_stopped() {
    let click = |x, y| Action::click(Point { x, y });
    let email = || Action::Type { text: "demo@example.com".into() };
    let script = [
        Turn::Act(vec![click(244, 412), click(244, 732)]),
        Turn::Act(vec![click(1040, 616), email(), click(1040, 668)]),
        Turn::say("The first model is done."),
    ];
    let first = ScriptedProvider::start(Provider::OpenAi, script).await.unwrap();
    let project = Project::new();
    project.write("tasks.txt", "Order coffee and a dripper.\n");
    Output::of(project.command("record --name order -i tasks.txt").envs(first.variables())).await.exits(0);

    let detour = Turn::Act(vec![click(996, 416), click(1030, 616), email(), click(1050, 668)]);
    let second = ScriptedProvider::start(Provider::Anthropic, [detour, Turn::say("Ordered.")]).await.unwrap();
    let mut fork = project.command("fork order --at 2 --name claude");
    Output::of(fork.envs(second.variables())).await.exits(0).says("identical: 3 steps").never_says("no answer");
    assert_eq!((first.requests().len(), second.refusals().len()), (3, 0));
    let told = &second.requests()[0].body;
    assert!(told.contains("Order coffee and a dripper.") && told.contains("Step 2: click"), "the past is missing");
    assert!(!told.contains("Step 3") && !told.contains("first model"), "the future is told");
    assert!(texts(&project, "claude").await[6].contains("is placed, for $47.00"));

    project.run("diff order claude --html diff.html").await.exits(1).says("The decisions part at step 3").says("$0.");
    let aligned = project.run("diff order claude --json").await.json()["alignment"].take();
    let pair = |step: &Value| (step["left"].as_u64(), step["right"].as_u64());
    let pairs: Vec<_> = aligned["steps"].as_array().unwrap().iter().map(pair).collect();
    assert_eq!(pairs[3..], [(None, Some(3)), (Some(3), Some(4)), (Some(4), Some(5)), (Some(5), Some(6))]);
    assert_eq!([&aligned["totals"][0]["requests"], &aligned["totals"][1]["requests"]], [3, 2]);

    let path = project.path(".reenact/log.db");
    let runs = project.json("list").await["runs"].take();
    assert_eq!((&runs[1]["parent"], &runs[1]["baseline"]), (&runs[0]["id"], &Value::Bool(false)));
    let log = Log::open(&path).unwrap();
    assert!(!format!("{:?}", log.entries(runs[1]["id"].as_str().unwrap()).unwrap()).contains(API_KEY));
    drop(log);
    reenact_store::remove_runs(&path, &[runs[0]["id"].as_str().unwrap()], "tester").unwrap();
    assert_replays(&project, "claude").await;
}

#[tokio::test]
async fn the_recorded_site_shows_only_what_the_fork_has_done_to_it() {
    let project = Site::start().await.record("/", "click \"add\"\nclick \"About\"").await;
    let commands = "click \"About\"\nback\nreload\nclick \"add\"\nreload\nclick \"empty\"";
    fork_by_hand(&project, "--at 0", commands).await.says("no answer to 1 request").says("step 6: POST http");
    let texts = texts(&project, "child").await;
    let endings = ["0 items", "About us", "0 items", "0 items", "1 items", "1 items"];
    assert!(texts.iter().zip(endings).all(|(text, ending)| text.ends_with(ending)), "{texts:?}");
    assert_replays(&project, "last").await;
}

#[tokio::test]
async fn a_socket_answers_each_message_when_the_fork_sends_it() {
    let project = Site::start().await.record("/chat", "screenshot\nclick \"Tea\"\nclick \"Cake\"").await;
    let commands = "click \"Cake\"\nclick \"Soup\"\nclick \"Tea\"\nreload\nclick \"Tea\"";
    fork_by_hand(&project, "--at 1", commands).await.exits(0).says("step 3: a message on ws://");
    let served: Vec<_> = texts(&project, "child").await.iter().map(|text| text.matches("served").count()).collect();
    assert_eq!(served, [0, 0, 1, 1, 2, 0, 1]);
    assert_replays(&project, "child").await;
}

#[tokio::test]
async fn a_stream_tells_of_a_request_only_once_the_fork_has_made_it() {
    let project = Site::start().await.record("/bell", "click \"Ring\"\nwait 1").await;
    fork_by_hand(&project, "--at 0", "wait 1\nwait 1\nwait 1\nclick \"Ring\"\nwait 1").await.exits(0);
    let texts = texts(&project, "child").await;
    assert!(texts[3].ends_with("[hello]") && texts[5].ends_with("[hello] [ding]"), "{texts:?}");
    assert_replays(&project, "child").await;
}

#[tokio::test]
async fn a_finished_task_is_history_and_the_later_ones_follow() {
    let look = || Turn::Act(vec![Action::Wait { ms: 2000 }]);
    let script = [look(), Turn::say("It is a shop."), look(), Turn::say("There are six.")];
    let first = ScriptedProvider::start(Provider::OpenAi, script).await.unwrap();
    let project = Project::new();
    project.write("tasks.txt", "What is this?\nCount the products.\n");
    Output::of(project.command("record --name parent -i tasks.txt").envs(first.variables())).await.exits(0);

    for (arguments, history, tasks) in [
        ("--at 0", "", &["What is this?", "Count the products."][..]),
        ("--at 1", "You said: It is a shop.", &["Count the products."]),
        ("--at 1 --task Leave", "You said: It is a shop.", &["Leave"]),
    ] {
        let second = ScriptedProvider::start(Provider::Gemini, tasks.iter().map(|_| Turn::say("Done."))).await.unwrap();
        Output::of(project.command(&format!("fork parent {arguments}")).envs(second.variables())).await.exits(0);
        let requests = second.requests();
        assert_eq!((requests.len(), second.refusals().len()), (tasks.len(), 0), "{arguments}");
        assert!(requests[0].body.contains(history) && !requests[0].body.contains("There are six"), "{arguments}");
        assert!(requests.iter().zip(tasks).all(|(request, task)| request.body.contains(task)), "{arguments}");
    }
}

#[tokio::test]
async fn a_fork_keeps_its_parents_stand_ins_and_scrubs_its_own_secrets() {
    let commands = format!("click \"Password\"\ntype {PASSWORD}\nclick \"Sign in\"");
    let project = Site::start().await.record("/sign-in", &commands).await;
    let commands = "back\ntriple_click \"Password\"\ntype Hunter3-of-the-fork";
    fork_by_hand(&project, "--at 3", commands).await.exits(0).says("identical: 4 steps");
    project.run("diff parent child").await.exits(1).says("The decisions part at step 4").never_says("Before that");
    project.run("show child --json").await.exits(0).never_says("Hunter");
    assert_replays(&project, "child").await;
}

#[tokio::test]
async fn an_offline_fork_says_why_the_real_password_does_not_sign_in() {
    let commands = format!("click \"Password\"\ntype {PASSWORD}\nclick \"Sign in\"");
    let project = Site::start().await.record("/sign-in", &commands).await;
    let forked = fork_by_hand(&project, "--at 0", &commands).await.exits(0).never_says(PASSWORD);
    forked.says("Step 2 typed a password. The recorded site knows only").says("--live");
    let resumed = fork_by_hand(&project, "--at 0", "resume 1\nclick \"add\"").await.exits(0);
    resumed.says("no answer to 1 request").never_says("typed a password");
}

#[tokio::test]
async fn a_fork_of_a_file_leaves_it_alone_and_needs_it_no_more() {
    let project = Site::start().await.record("/", "click \"add\"").await;
    fs::rename(project.path(".reenact/log.db"), project.path("flow.db")).unwrap();
    let before = fs::read(project.path("flow.db")).unwrap();
    project.run("fork flow.db --at 2 --manual").await.exits(2).says("has steps 0 to 1");
    project.run("fork flow.db --at 1 --manual --task reload").await.exits(0).says("reenact diff flow.db");
    assert!(fs::read(project.path("flow.db")).unwrap() == before);
    fs::remove_file(project.path("flow.db")).unwrap();
    assert_replays(&project, "last").await;
    project.run("replay").await.exits(2).says("no finished recording");
}

#[tokio::test]
async fn a_fork_stops_if_its_shared_steps_differ() {
    let project = Project::new();
    // The browser makes up a blob's address, out of reach of the page's seeded randomness.
    project.write("page.html", "<script>document.write(URL.createObjectURL(new Blob()).slice(-12))</script>");
    project
        .run(&format!("record --manual --name parent --url file://{}", project.path("page.html").display()))
        .await
        .exits(0);
    fork_by_hand(&project, "--at 0", "reload").await.exits(1).says("the text differs").says("did not reach");
    assert_eq!(texts(&project, "child").await.len(), 1);
}

#[tokio::test]
async fn resume_takes_the_parents_later_steps_on_their_own_targets() {
    let project = Site::start().await.record("/", "click \"add\"\nclick \"About\"").await;
    fork_by_hand(&project, "--at 0", "resume 3").await.exits(2).says("from 1 to 2");
    fork_by_hand(&project, "--at 0", "reload\nresume 1").await.exits(0).never_says("no answer");
    let texts = texts(&project, "child").await;
    assert!(texts.len() == 4 && texts[2].ends_with("1 items") && texts[3] == "About us", "{texts:?}");
    assert_replays(&project, "child").await;
    fork_by_hand(&project, "--at 2", "resume 1").await.exits(1).says("the parent's step 1 could not run");
}

#[tokio::test]
async fn a_live_fork_repairs_a_flow_that_has_gained_a_screen() {
    let commands = format!("click \"Password\"\ntype {PASSWORD}\nclick \"Sign in\"\nclick \"add\"");
    let (old, new) = (Site::start().await, Site::start().await);
    let project = old.record("/sign-in", &commands).await;
    new.has_terms.store(true, Ordering::SeqCst);
    project.write("reenact.toml", "patience = 1");
    let (moved, repair) = (format!("--base-url {}", new.url), "click \"Agree\"\nresume 4");
    fork_by_hand(&project, &format!("--at 3 {moved}"), repair).await.exits(2).says("--live");
    let live = format!("--at 3 --live {moved}");
    fork_by_hand(&project, &live, repair).await.exits(2).says("set REENACT_SECRET_PASSWORD");

    project.write(".env", format!("REENACT_SECRET_PASSWORD={PASSWORD}"));
    project.write("commands.txt", repair);
    let forked = project.run(&format!("fork parent --manual -i commands.txt {live}")).await.exits(0);
    forked.says("changed: 1 of 4 steps").never_says(PASSWORD);
    assert_eq!([&old, &new].map(|site| site.items.load(Ordering::SeqCst)), [1, 1]);
    project.run("show last --json").await.exits(0).says("1 items").never_says(PASSWORD);
    assert_replays(&project, "last").await;

    new.items.store(0, Ordering::SeqCst);
    let checked = project.json("check last").await;
    project.run(&format!("accept {}", checked["runs"][0]["id"].as_str().unwrap())).await.exits(0).says("Accepted");
    assert_eq!(texts(&project, "parent").await.len(), 6);
}
