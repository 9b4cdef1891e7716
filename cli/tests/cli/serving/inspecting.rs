//! `reenact view`, on runs that are written straight to a log.

use reenact_store::Pixels;
use serde_json::{Value, json};

use super::client::{Server, Visitor, each, text};
use crate::support::{
    Project,
    logs::{CHECKOUT, Visit},
};

const REFUND: Visit =
    Visit { id: "bbbb222222222222", name: "refund", receipt: "Card declined", status: 402, ..CHECKOUT };

async fn view(project: &Project, run: &str) -> (Server, Visitor) {
    for visit in [CHECKOUT, REFUND] {
        visit.write_to(&project.path(".reenact/log.db")).await;
    }
    let server = Server::of(&mut project.command(&format!("view {run} --port 0"))).await;
    let operator = server.operator().await;
    (server, operator)
}

async fn picture(visitor: &Visitor, path: &str) -> Pixels {
    let response = visitor.fetch(&format!("/api{path}")).await;
    assert_eq!(response.headers()["cache-control"], "private, max-age=31536000, immutable", "{path}");
    Pixels::from_png(&response.bytes().await.unwrap()).unwrap()
}

#[tokio::test]
async fn a_run_is_found_and_shown_step_by_step() {
    let project = Project::new();
    let (server, operator) = view(&project, "refund").await;
    let run = format!("/runs/{}", REFUND.id);
    assert_eq!(server.link.path(), run);
    for (query, expected) in [
        ("", json!(["refund", "checkout"])),
        ("q=DECL", json!(["refund"])),
        ("q=heck", json!(["checkout"])),
        ("offset=1", json!(["checkout"])),
    ] {
        assert_eq!(each(&operator.get(&format!("/runs?{query}")).await["runs"], "name"), expected, "{query}");
    }

    let detail = operator.get(&run).await;
    let paying = &detail["steps"][1];
    assert_eq!(each(&detail["steps"], "action"), json!(["go to https://shop.example/", "click button \"Pay\""]));
    assert_eq!(
        (&paying["path"], &paying["task"], &paying["errors"]),
        (&json!([{ "x": 5, "y": 5 }]), &json!("Pay for the basket."), &json!(1))
    );
    assert_eq!(each(&detail["findings"], "rule"), json!(["answer after error", "state change"]));
    assert_eq!(each(&detail["closing"], "kind"), json!(["message", "task_end"]));
    let step = operator.get(&format!("{run}/steps/1")).await;
    assert_eq!(
        (&step["text"], &step["errors"]),
        (&json!("Basket\nCard declined"), &json!(["POST https://shop.example/pay: 402"]))
    );
    assert_eq!(step["remarks"][1], json!({ "kind": "reasoning", "text": "There is a button for that." }));
    assert_eq!(operator.get(&format!("{run}/exchanges/0")).await["responseBody"]["text"], "{}");
    operator.is_refused(404, &format!("GET {run}/steps/2"), Value::Null, "no such step").await;

    let frame = text(&paying["frame"]);
    assert_eq!(picture(&operator, &format!("{run}/frames/{frame}")).await.hash().to_string(), frame);
    assert!(
        picture(&operator, &format!("{run}/thumbnails/{frame}")).await
            == picture(&operator, &format!("{run}/cover")).await
    );
    operator.is_refused(404, &format!("GET /runs/{}/frames/{frame}", CHECKOUT.id), Value::Null, "no such frame").await;

    let comparison = format!("/compare/{}/{}", CHECKOUT.id, REFUND.id);
    let compared = operator.get(&comparison).await;
    assert_eq!(each(&compared["steps"], "verdict"), json!(["identical", "changed"]));
    let wording = json!({ "summary": "the text differs", "details": ["- Paid $18", "+ Card declined"] });
    assert!(compared["steps"][1]["differences"].as_array().unwrap().contains(&wording), "{compared}");
    assert_eq!(picture(&operator, &format!("{comparison}/highlight/1")).await.width, 200);

    project.run("rm refund").await.exits(0);
    for part in [String::new(), "/steps/1".into(), format!("/frames/{frame}")] {
        operator.is_refused(404, &format!("GET {run}{part}"), Value::Null, "no such run").await;
    }
    server.visitor().await.is_refused(403, "POST /sessions", Value::Null, "does not offer").await;
}

#[tokio::test]
async fn an_export_is_a_download() {
    let project = Project::new();
    let (_server, operator) = view(&project, "").await;
    for (format, name, start) in [
        ("log", "checkout.db", "SQLite"),
        ("har", "checkout.har", "{"),
        ("gif", "checkout.gif", "GIF89a"),
        ("jsonl", "checkout-jsonl.zip", "PK"),
    ] {
        let job = operator.job(CHECKOUT.id, json!({ "kind": "export", "format": format })).await;
        let response = operator.fetch(&text(&job["downloadUrl"])).await;
        assert_eq!(response.headers()["content-disposition"], &format!("attachment; filename=\"{name}\""));
        let bytes = response.bytes().await.unwrap();
        assert!(bytes.starts_with(start.as_bytes()), "{format}");
        project.write(name, bytes);
    }
    project.run("verify ./checkout.db").await.exits(0);
    let zip = zip::ZipArchive::new(std::fs::File::open(project.path("checkout-jsonl.zip")).unwrap()).unwrap();
    assert!(["checkout.jsonl", "checkout-frames/0001.png"].iter().all(|name| zip.index_for_name(name).is_some()));
}

#[tokio::test]
async fn there_is_nothing_to_view_without_a_log_or_its_run() {
    let project = Project::new();
    project.run("view --port 0").await.exits(2).says("there is no such log");
    CHECKOUT.write_to(&project.path(".reenact/log.db")).await;
    project.run("view refund --port 0").await.exits(2).says("there is no run");
}

#[tokio::test]
async fn settings_that_only_a_live_site_needs_do_not_keep_a_run_from_being_viewed() {
    let project = Project::new();
    project.write("reenact.toml", "secret = ['SHOP_PIN']");
    let (_server, operator) = view(&project, "checkout").await;
    assert_eq!(operator.get("/info").await["agents"], json!([]));
    assert_eq!(operator.get(&format!("/runs/{}", CHECKOUT.id)).await["run"]["steps"], 2);
    operator.is_refused(500, &format!("GET /runs/{}/check-plan", CHECKOUT.id), Value::Null, "set SHOP_PIN").await;
    project.run("serve --port 0").await.exits(2).says("set SHOP_PIN");
}
