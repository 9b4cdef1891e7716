use std::process::Stdio;

use reenact_fixtures::orders::{Desk, Release};
use reenact_store::{
    Log, RunWriter, WriterOptions,
    event::{Action, Event, RunEnd},
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use super::{SAVE, Team, origin};
use crate::support::Output;

#[tokio::test]
async fn a_check_that_was_accepted_from_elsewhere_keeps_the_origins_of_its_recording() {
    let (team, preview) = (Team::new().await, Desk::start(Release::editing(&[("18.00", "19.00")])).await);
    team.record(SAVE, "/").await;
    let on_preview = format!("check --base-url {}", origin(&preview));
    team.project.run(&format!("{on_preview} --save ./saved.db")).await.exits(1);
    team.project.run("diff .reenact/log.db saved.db").await.exits(1).says("+ Total 19.00");
    team.project.run("accept --from saved.db").await.exits(0);
    team.deploy(&[("18.00", "19.00")]);
    preview.take_received();
    team.project.run("check").await.exits(0);
    assert!(preview.take_received().is_empty());

    team.desk.take_received();
    preview.deploy(Release::editing(&[("'/api/stock'", &format!("'{}api/stock'", team.desk.url))]));
    team.project.run(&on_preview).await.exits(1);
    assert!(team.desk.take_received().is_empty());
}

#[tokio::test]
async fn a_moved_run_leaves_its_old_origins_alone_and_sends_headers_to_one() {
    let start = || Desk::start(Release::default());
    let (team, old_api, site, api) = (Team::new().await, start().await, start().await, start().await);
    let calling =
        |api: &Desk| Release::editing(&[("fetch('/api/stock');", &format!("new Image().src = '{}pixel';", api.url))]);
    team.desk.deploy(calling(&old_api));
    team.record(SAVE, "/").await;
    let _ = (team.desk.take_received(), old_api.take_received());
    let table = format!(
        "[origins.'{}']\nto = '{}'\nheaders = {{ X-Bypass = 'key ${{BYPASS}}' }}",
        origin(&old_api),
        origin(&api)
    );
    team.project.write("reenact.toml", table).write(".env", "BYPASS=open-sesame");

    site.deploy(calling(&api));
    assert_eq!(team.verdict(&format!("check --base-url {}", site.url)).await, "identical");
    assert_eq!(api.take_received()[0].headers["x-bypass"], "key open-sesame");
    assert!(site.take_received().iter().all(|request| !request.headers.contains_key("x-bypass")));

    let stale =
        format!("new Image().src = '{}pixel'; new WebSocket('ws://{}/feed');", old_api.url, team.desk.url.authority());
    site.deploy(Release::editing(&[("fetch('/api/stock');", &stale)]));
    team.project.run(&format!("check --base-url {}", site.url)).await.exits(1).says("the run was moved away");
    assert!(team.desk.take_received().is_empty() && old_api.take_received().is_empty());
}

#[tokio::test]
async fn without_a_terminal_an_origin_that_nobody_named_is_refused() {
    let team = Team::new().await;
    team.record(SAVE, "/ --log local.db").await;
    let log = Log::open(team.project.path("local.db")).unwrap();
    let run = log.run(&log.runs().unwrap()[0].id).unwrap();
    let options = WriterOptions { source: Some(log.path().into()), scrub: false, ..WriterOptions::default() };
    let writer = RunWriter::create(&team.project.path("public.db"), run.start.clone(), options).unwrap();
    for mut entry in log.entries(&run.start.id).unwrap() {
        let url = match &mut entry.event {
            Event::RunStarted(_) | Event::RunEnded(_) => continue,
            Event::Action { action: Action::Goto { url }, .. } => Some(url),
            Event::Request(request) => Some(&mut request.url),
            Event::Outcome(outcome) => outcome.observation.as_mut().map(|seen| &mut seen.url),
            _ => None,
        };
        url.into_iter().for_each(|url| *url = url.replace(&origin(&team.desk), "https://shop.invalid"));
        writer.append(entry.event);
    }
    writer.finish(RunEnd::Finished).await.unwrap();

    // With no browser to start, a broken guard could reach nothing either.
    let refused = team.project.run("check public.db --yes --browser /nowhere").await.exits(2);
    refused.says("POST https://shop.invalid/api/save").says("--allow-origin https://shop.invalid");
    team.project.run(&format!("check public.db --base-url {}", team.desk.url)).await.exits(0);
}

#[tokio::test]
async fn with_a_recorded_api_a_new_front_end_is_checked_with_no_back_end() {
    let (team, site) = (Team::new().await, Desk::start(Release::default()).await);
    let socket = "const feed = new WebSocket('/feed'); feed.onmessage = ({ data }) => (advert.textContent = data);";
    let edits = [
        ("fetch('/api/stock');", socket),
        ("'Saved';", "'Saved ' + new Date().toISOString().slice(0, 13); feed.send('Sold out');"),
    ];
    team.deploy(&edits);
    team.record(SAVE, "/ --name save").await;
    team.project.run("show save --json").await.says("Sold out");

    site.deploy(Release::editing(&edits));
    let check = format!("check --recorded-api --base-url {}", site.url);
    assert_eq!(team.verdict(&check).await, "identical");
    site.deploy(Release::editing(&[(edits[0].0, &socket.replace("= data", "= data + '!'")), edits[1]]));
    team.project.run(&check).await.exits(1).says("+ Sold out!");
    assert!(site.take_received().iter().all(|request| ["/", "/app.3f9a1c2e.js"].contains(&request.path.as_str())));
    team.project.run("accept").await.exits(0);
    assert_eq!(team.verdict("replay").await, "identical");
}

#[tokio::test]
async fn a_remote_browser_records_and_checks_and_refuses_what_it_cannot_enforce() {
    let team = Team::new().await;
    let named = std::env::var("REENACT_BROWSER").ok();
    let names = named.iter().map(String::as_str).chain([
        "chromium-headless-shell",
        "chromium",
        "chromium-browser",
        "google-chrome",
    ]);
    let spawn = |name: &str| {
        let profile = format!("--user-data-dir={}", team.project.path("profile").display());
        let flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--remote-debugging-port=0",
        ];
        Command::new(name)
            .args(flags)
            .args([&profile, "about:blank"])
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .ok()
    };
    let mut browser = Killed(names.into_iter().find_map(spawn).expect("no Chromium is on the PATH"));
    let mut lines = BufReader::new(browser.0.stderr.take().unwrap()).lines();
    let socket = loop {
        let line = lines.next_line().await.unwrap().expect("the browser exited");
        if let Some((_, socket)) = line.split_once("listening on ") {
            break socket.parse::<url::Url>().unwrap();
        }
    };

    team.record(SAVE, &format!("/ --cdp-url {socket}")).await;
    let check = format!("check --cdp-url http://{}", socket.authority());
    assert!(["identical", "equivalent"].contains(&&*team.verdict(&check).await));
    team.deploy(&[("#333", "#555")]);
    let (port, certificate) = reenact_fixtures::site::tls_front(socket.port().unwrap()).await.unwrap();
    let secure = format!("check --cdp-url wss://localhost:{port}{}", socket.path());
    team.project.write("trusted.pem", certificate).run(&secure).await.exits(2).says("certificate");
    Output::of(team.project.command(&secure).env("SSL_CERT_FILE", "trusted.pem")).await.exits(1).says("pixels");
    team.project.run(&format!("{check} --allow-host localhost")).await.exits(2).says("--allow-host cannot be enforced");
    team.project.run("replay").await.exits(0);
}

/// A browser may be a script that starts others, so its whole group goes.
struct Killed(tokio::process::Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let group = nix::unistd::Pid::from_raw(self.0.id().unwrap().cast_signed());
        nix::sys::signal::killpg(group, nix::sys::signal::SIGKILL).unwrap();
    }
}
