use std::fs;

use reenact_fixtures::providers::{API_KEY, Turn};

use super::{Studio, assert_replays, last_text, typing};
use crate::support::{
    Output, Project, everything,
    site::{SESSION, click_row},
};

fn everything_in(project: &Project) -> String {
    String::from_utf8_lossy(&everything::in_log(&project.path(".reenact/log.db"))).into()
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
async fn a_password_that_a_prompt_asks_for_stays_secret() {
    let studio = Studio::new([]).await;
    let lines = "click Enter\ntype guest\nkeypress Enter\ntype admin\nkeypress Enter";
    let recorded = studio.record_lines(lines, "/prompts --manual --name flow").await;
    recorded.exits(0).says("guest").says("REENACT_SECRET_PASSWORD").never_says("admin");
    let project = &studio.project;
    assert!(last_text(project, "flow").await.contains("Welcome back"));
    assert!(!everything_in(project).contains("admin"));
    assert_replays(project, "flow", 6).await;
    project.write(".env", "REENACT_SECRET_PASSWORD=admin").run("check flow").await.exits(0);

    project.run("export flow --format playwright -o flow.spec.js").await.exits(0);
    let test = fs::read_to_string(project.path("flow.spec.js")).unwrap();
    assert!(test.contains("accept('guest')") && test.contains("accept(secret('PASSWORD'))"), "{test}");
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
