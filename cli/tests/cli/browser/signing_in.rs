use std::fs;

use reenact_fixtures::providers::{API_KEY, Turn};
use reenact_store::{Log, event::Reference};

use super::{Studio, assert_replays, last_text, typing};
use crate::support::{
    Output, Project,
    site::{SESSION, click_row},
};

/// Every event and body of the log as text, and the file itself.
fn everything_in(project: &Project) -> String {
    let path = project.path(".reenact/log.db");
    let (log, mut text) = (Log::open(&path).unwrap(), String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned());
    for entry in log.runs().unwrap().iter().flat_map(|run| log.entries(&run.id).unwrap()) {
        text += &format!("{:?}", entry.event);
        for reference in entry.event.references() {
            if let Reference::Blob(blob) = reference {
                text += &log.text(blob).unwrap();
            }
        }
    }
    text
}

async fn a_password_in_the_task_stays_secret(password: &str) {
    let actions = vec![click_row(0), typing("guest"), click_row(1), typing(password), click_row(2)];
    let studio = Studio::new([Turn::Act(actions), Turn::say(&format!("I signed in with {password}."))]).await;
    let output = studio.record_lines(&format!("Sign in as guest with {password}."), "/ --save-har").await;
    output.exits(0).says("I signed in with ••••.").never_says(&format!("\"{password}\""));
    let project = studio.go_offline();

    let har = project.files_in("").into_iter().find(|name| name.ends_with(".har")).unwrap();
    let kept = everything_in(&project) + &fs::read_to_string(project.path(&har)).unwrap();
    assert!(kept.contains("Sign in as guest with") && kept.contains("user=guest&password="));
    for secret in [password, SESSION, API_KEY] {
        assert!(!kept.contains(secret), "{secret} is kept");
    }
    assert_eq!(last_text(&project, "last").await, "Welcome back");
    assert_replays(&project, "last", 6).await;
}

#[tokio::test]
async fn a_password_that_is_a_word_stays_secret() {
    a_password_in_the_task_stays_secret("admin").await;
}

#[tokio::test]
async fn a_password_that_is_a_number_stays_secret() {
    a_password_in_the_task_stays_secret("123456").await;
}

#[tokio::test]
async fn a_saved_session_starts_the_next_run_signed_in() {
    let studio = Studio::new([]).await;
    let sign_in = "click \"Password\"\ntype admin\nkeypress Enter";
    studio.record_lines(sign_in, "/ --manual --save-storage-state auth/state.json").await.exits(0).never_says("admin");
    studio.record_lines("", "/account --manual --storage-state auth/state.json").await.exits(0);
    let project = studio.go_offline();
    assert_eq!(last_text(&project, "last").await, "Welcome back");
    let kept = everything_in(&project);
    assert!(!kept.contains(SESSION) && !kept.contains("admin"));
    assert_replays(&project, "last", 1).await;
}

#[tokio::test]
async fn http_credentials_come_from_a_variable_or_the_url() {
    let studio = Studio::new([]).await;
    let mut from_variable = studio.record("/private --manual --name variable --http-credentials STAGING");
    Output::of(from_variable.env("STAGING", "me:s3cret")).await.exits(0);
    let from_url = format!("record --manual --name url --url http://me:s3cret@{}/private", studio.site.host);
    studio.project.run(&from_url).await.exits(0).never_says("s3cret");
    let project = studio.go_offline();
    for run in ["variable", "url"] {
        assert_eq!(last_text(&project, run).await, "Members only");
        assert_replays(&project, run, 1).await;
    }
    let kept = everything_in(&project);
    assert!(!kept.contains("s3cret") && !kept.contains("bWU6czNjcmV0"));
}
