//! Settings and users' files. The browser is one that does not exist, so each run fails after logging its settings.

use reenact_store::Log;
use serde_json::{Value, json};

use crate::support::{Output, Project, logs::CHECKOUT};

const RECORD: &str = "record --browser ./no-browser";

async fn logged_settings(project: &Project, arguments: &str, variables: &[(&str, &str)]) -> Value {
    let mut command = project.command(&format!("{RECORD} {arguments}"));
    Output::of(command.envs(variables.iter().copied())).await.exits(2).says("Recording ");
    project.json("show last").await["settings"].take()
}

fn ways_to_save(text: &str) -> [Vec<u8>; 5] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(to_bytes).collect();
    let spaced = format!("\n  \n{}", text.replace('\n', "  \n\n"));
    [text.into(), spaced.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows.into()]
}

#[tokio::test]
async fn flags_beat_the_environment_then_dotenv_then_the_file() {
    let project = Project::new();
    project.write("reenact.toml", "locale='fr'\ntimezone='Asia/Tokyo'\nviewport='400x400'\nmax_steps=4\nmodel=''");
    project
        .write(".env", "OPENAI_API_KEY=sk-test\nREENACT_LOCALE=it\nREENACT_TIMEZONE=Asia/Seoul\nREENACT_MAX_STEPS=3");
    let variables = [("REENACT_LOCALE", "es"), ("REENACT_TIMEZONE", "europe/berlin"), ("REENACT_MAX_STEPS", "")];
    let settings = logged_settings(&project, "--locale de_DE --viewport=", &variables).await;
    let found = ["locale", "timezone", "max_steps", "viewport", "model"].map(|key| &settings[key]);
    assert_eq!(found, ["de-DE", "Europe/Berlin", "3", "400x400", "gpt-5.4"]);
}

#[tokio::test]
async fn the_defaults_are_logged() {
    let project = Project::new();
    let settings = logged_settings(&project, "--manual --url=localhost:1 --meta a=b=c", &[("TZ", "Asia/Tokyo")]).await;
    let expected = json!({
        "url": "http://localhost:1/", "viewport": "1280x800", "locale": "en-US", "timezone": "Asia/Tokyo",
        "headless": "true", "manual": "true", "browser": "./no-browser", "var.unique": settings["var.unique"].as_str().unwrap(),
    });
    assert_eq!(settings, expected);
    let run = project.json("show last").await;
    assert_eq!([&run["status"], &run["meta"]["a"], &run["operator"]], ["failed", "b=c", "tester"]);
    assert_eq!(run["name"], format!("localhost-{}", &run["id"].as_str().unwrap()[..8]));
}

#[tokio::test]
async fn allowing_a_host_allows_the_start_page_too() {
    let arguments = "--manual --url localhost:1 --allow-host https://CDN.example/x --allow-host *.api.example";
    let settings = logged_settings(&Project::new(), arguments, &[]).await;
    assert_eq!(settings["allow_host"], "*.api.example, cdn.example, localhost");
}

#[tokio::test]
async fn credentials_are_neither_logged_nor_printed() {
    let project = Project::new();
    let arguments = "--url http://me:s3cret@localhost:1/ --proxy socks5://me:s3cret@localhost:2";
    let mut command = project.command(&format!("{RECORD} {arguments}"));
    command.envs([("OPENAI_API_KEY", "sk-s3cret"), ("OPENAI_BASE_URL", "http://localhost:3/v1?key=s3cret")]);
    Output::of(&mut command).await.exits(2).says("Recording http://localhost:1/").never_says("s3cret");

    let log = Log::open(project.path(".reenact/log.db")).unwrap();
    let run = log.run(&log.runs().unwrap()[0].id).unwrap();
    assert!(!format!("{run:?}").contains("s3cret"));
    assert_eq!(
        [&run.start.settings["proxy"], &run.start.settings["http_credentials"]],
        ["socks5://localhost:2", "given"]
    );
}

#[tokio::test]
async fn files_read_alike_however_they_were_saved() {
    let files = [
        (".env", "OPENAI_API_KEY=sk-test\nREENACT_MODEL=gpt-é\n"),
        ("reenact.toml", "locale = 'de'\nallow_host = ['a.example', 'b.example']\n"),
        ("state.json", "{\"cookies\": [],\n\"origins\": []}\n"),
        ("prompt.txt", "Be brief.\n"),
        ("commands.txt", "wait\nEXIT\nnot a command\n"),
    ];
    for way in 0..5 {
        let project = Project::new();
        for (name, text) in files {
            project.write(name, &ways_to_save(text)[way]);
        }
        let arguments = "--url localhost:1 --storage-state state.json --system-prompt prompt.txt";
        let settings = logged_settings(&project, arguments, &[]).await;
        let found = ["model", "locale", "allow_host", "storage_state"].map(|key| &settings[key]);
        assert_eq!(found, ["gpt-é", "de", "a.example, b.example, localhost", "given"], "way {way}");
        logged_settings(&project, "--url localhost:1 --manual --instructions=commands.txt", &[]).await;
    }
}

#[tokio::test]
async fn bad_arguments_are_refused_before_anything_starts() {
    let project = Project::new();
    project.write("typo.txt", "wait\n\nclik 1 2\n").write("latin.txt", b"caf\xe9").write("empty.txt", "\n");
    project.write("list.json", "[]");
    for (arguments, error) in [
        ("", "there is no model key"),
        ("--provider opnai", "--provider is not valid"),
        ("--max-steps 0", "above 0"),
        ("--system-prompt empty.txt", "is empty"),
        ("--manual -i typo.txt", "line 3 of typo.txt is not a command"),
        ("--manual -i latin.txt", "line 1 is not UTF-8"),
        ("--manual -i absent.txt", "cannot read absent.txt"),
        ("--manual --viewport big", "--viewport is not valid: `big` is not a size"),
        ("--manual --timezone Mars/Olympus", "not a time zone"),
        ("--manual --name last", "choose another name"),
        ("--manual --meta ticket", "KEY=VALUE"),
        ("--manual --upload absent.pdf", "cannot upload absent.pdf"),
        ("--manual --storage-state typo.txt", "typo.txt is not JSON"),
        ("--manual --storage-state list.json", "is not a storage state"),
        ("--manual --save-storage-state typo.txt/state.json", "cannot write in"),
        ("--manual --url me:s3cret@localhost", "start it with https://"),
        ("--manual --proxy ftp://me:s3cret@localhost", "socks5://"),
        ("--manual --http-credentials me:s3cret", "the name of a variable"),
        ("--manual --http-credentials STAGING", "set STAGING to USER:PASSWORD"),
        ("--manual --http-credentials", "set REENACT_HTTP_CREDENTIALS"),
    ] {
        project.run(&format!("{RECORD} {arguments}")).await.exits(2).says(error).never_says("s3cret");
    }
    assert!(!project.path(".reenact").exists());
}

#[tokio::test]
async fn a_bad_settings_file_is_named_without_its_secrets() {
    for (name, text, error) in [
        ("reenact.toml", "veiwport = '1x1'", "unknown key `veiwport`"),
        ("reenact.toml", "\nhttp_credentials = me:s3cret", "line 2 of reenact.toml is not valid TOML"),
        ("reenact.toml", "max_steps = 'many'", "`max_steps` in reenact.toml is not valid"),
        (".env", "OPENAI_API_KEY=\"sk-s3cret", "line 1 of .env cannot be read"),
        (".env", "OPENAI_API_KEY=sk-s3cret\nOPENAI_BASE_URL: http://localhost:1", "line 2 of .env cannot be read"),
    ] {
        let project = Project::new();
        project.write(name, text).run(RECORD).await.exits(2).says(error).never_says("s3cret");
    }
}

#[tokio::test]
async fn a_taken_name_needs_replace_and_a_failed_run_does_not_get_it() {
    let project = Project::new();
    CHECKOUT.write_to(&project.path(".reenact/log.db")).await;
    project.run(&format!("{RECORD} --manual --name checkout")).await.exits(2).says("--replace");
    project.run(&format!("{RECORD} --manual --name checkout --replace")).await.exits(2).never_says("--replace");
    assert_eq!(project.json("show checkout").await["id"], CHECKOUT.id);
}
