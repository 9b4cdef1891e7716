use reenact_fixtures::{
    orders::{Desk, PASSWORD, Release},
    providers::{ScriptedProvider, Turn},
};
use reenact_recorder::model::Provider;
use reenact_store::event::{Action, Point};

use super::{Team, origin};
use crate::support::Output;

#[tokio::test]
async fn one_login_serves_all_flows_and_its_faults_are_one_set_up_error() {
    let team = Team::new().await;
    let project = &team.project;
    let key = "OTP=JBSWY3DPEHPK3PXP";
    project.write(".env", key);
    let login = format!(
        "click \"User\"\ntype \"ada\\t{PASSWORD}\"\nclick \"One-time code\"\ntype {{{{OTP}}}}\nclick \"Enter\""
    );
    let arguments = "/account --name login --log login.db --totp OTP --save-storage-state state.json";
    team.record(&login, arguments).await.says("reads it from REENACT_SECRET_PASSWORD").never_says(PASSWORD);
    for name in ["first", "second"] {
        team.record("reload", &format!("/private --name {name} --storage-state state.json")).await;
    }
    team.desk.take_received();

    project.run("check").await.exits(2).says("--login RUN or a fresh --storage-state: first, second");
    project
        .run("check --login login.db")
        .await
        .exits(2)
        .says("set REENACT_SECRET_PASSWORD, for login")
        .says("pass --totp OTP");
    assert!(team.desk.take_received().is_empty());
    project.write(".env", format!("{key}\nREENACT_SECRET_PASSWORD=wrong-horse-12345"));
    project.run("check --login login.db --totp OTP").await.exits(2).says("the login login failed").never_says("second");

    team.desk.take_received();
    project.write(".env", format!("{key}\nREENACT_SECRET_PASSWORD={PASSWORD}"));
    project.run("check --login login.db --totp OTP").await.exits(0).never_says(PASSWORD);
    let writes = team.desk.take_writes();
    let code = writes[0].strip_prefix(&format!("/session user=ada&password={PASSWORD}&otp=")).unwrap();
    assert!(writes.len() == 1 && code.len() == 6 && code.parse::<u32>().is_ok(), "{writes:?}");
    project.run("check --storage-state state.json").await.exits(0);
    project.write(".env", format!("OTP=GEZDGNBVGY3TQOJQ\nREENACT_SECRET_PASSWORD={PASSWORD}"));
    assert_eq!(team.verdict("check login.db --totp OTP").await, "equivalent");
}

#[tokio::test]
async fn a_secret_reaches_its_origin_and_neither_the_model_nor_the_log_nor_another_origin() {
    let (team, other) = (Team::new().await, Desk::start(Release::default()).await);
    let (project, secret) = (&team.project, "s3cret-Token-value");
    let field = r#"<input autofocus style="position: fixed; right: 0" onchange="post('token', this.value)"><h1>"#;
    team.deploy(&[("<h1>", field)]);
    other.deploy(Release::editing(&[("<h1>", field)]));
    let enter = || {
        [Action::click(Point { x: 1200, y: 48 }), Action::Type { text: "{{TOKEN}}\n".into() }]
            .map(|action| Turn::Act(vec![action]))
    };
    let script = enter().into_iter().chain([Turn::say("Done")]);
    let model = ScriptedProvider::start(Provider::OpenAi, script).await.unwrap();
    project.write("tasks.txt", "Enter the token\nexit").write(".env", format!("TOKEN={secret}"));
    let mut record =
        project.command(&format!("record --name token --secret TOKEN -i tasks.txt --url {}", team.desk.url));
    Output::of(record.envs(model.variables())).await.exits(0).never_says(secret);
    let sent = vec![format!("/api/token {secret}")];
    assert_eq!(team.desk.take_writes(), sent);
    let told: String = model.requests().iter().map(|request| request.body.clone()).collect();
    assert!(told.contains("{{TOKEN}} (a secret)") && !told.contains(secret));
    project.run("show token --json").await.exits(0).never_says(secret);

    project.run("check").await.exits(2).says("pass --secret TOKEN");
    project
        .run(&format!("check --secret TOKEN@{} --base-url {}", origin(&team.desk), other.url))
        .await
        .exits(1)
        .says("TOKEN was not sent");
    assert!(other.take_writes().is_empty());
    let checked = project.run(&format!("check --secret TOKEN --base-url {} --json", other.url)).await.exits(0).json();
    assert_eq!(other.take_writes(), sent);
    project
        .run(&format!("show {} --json", checked["runs"][0]["id"].as_str().unwrap()))
        .await
        .exits(0)
        .never_says(secret);
}
