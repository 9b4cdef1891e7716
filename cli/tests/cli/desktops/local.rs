use std::{fs, process::Stdio, time::Duration};

use nix::sys::signal::Signal;
use reenact_fixtures::providers::{ScriptedProvider, Turn};
use reenact_recorder::model::Provider;
use reenact_store::event::Action;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{TASK, change_total, project, verdicts};
use crate::support::{
    Output, Project,
    process::{browser_exits, browser_processes, signal},
};

const RECORD: &str = "record --desktop local --desktop-share app --manual --name note -i task.txt";

#[tokio::test]
async fn a_task_across_two_programs_replays_goes_red_on_other_output_and_is_accepted() {
    let project = project();
    // A local desktop sees for itself that the program is still starting.
    project.write("task.txt", TASK.replace("wait 3", "screenshot"));
    project.run(RECORD).await.exits(0).says("open the desktop").says("reenact replay note --desktop-share app");
    project.run("replay note").await.exits(2).says("Name it with --desktop-share");
    for _ in 0..2 {
        assert_eq!(project.json("replay note --desktop-share app").await["runs"][0]["verdict"], "identical");
    }

    project.run("show note").await.exits(0).says("a local desktop, 1280x800, with a shared folder");
    project.run("audit note --html audit.html").await.exits(0);
    project.run("audit note").await.exits(0).says("a local desktop").says("click at (920, 705)");
    for format in ["log", "gif", "atif", "jsonl"] {
        project.run(&format!("export note --format {format} -o out-{format}")).await.exits(0);
    }
    for format in ["har", "playwright"] {
        project.run(&format!("export note --format {format} -o refused")).await.exits(2).says("a desktop run has no");
    }
    project.run("fork note --at 1 --manual").await.exits(2).says("Pass --live");
    let fork = "fork note --at 2 --live --desktop-share app --manual --name other --task screenshot";
    project.run(fork).await.exits(0).says("identical: 3 steps").says("Forked other: 4 steps");

    // Leaving pixels out would leave nothing, so it is not obeyed.
    change_total(&project);
    let checked = project.run("check note --desktop-share app --compare text --json --html report.html").await.exits(1);
    assert!(verdicts(&checked.json()).ends_with("changed identical"), "{checked:?}");
    project.run("accept note").await.exits(0).says("Accepted");
    project.write("reenact.toml", "patience = 60");
    project.run("replay note --desktop-share app").await.exits(0).says("identical: 5 steps");
}

#[tokio::test]
async fn nothing_is_clicked_where_the_screen_looks_different() {
    let project = project();
    project.write("task.txt", "type \"clear; cat shared/total\\n\"\nclick 220 140\nscreenshot\nexit");
    let filled = |digit: &str| format!("{}\n", digit.repeat(90)).repeat(20);
    project.write("app/total", filled("0")).run(RECORD).await.exits(0);
    change_total(&project);
    project.write("app/total", filled("8"));
    let replayed = project.run("replay note --desktop-share app --json").await.exits(1).says("nothing was clicked");
    assert!(verdicts(&replayed.json()).ends_with("changed failed skipped"), "{replayed:?}");
}

#[tokio::test]
async fn output_that_came_between_two_steps_is_compared() {
    let project = project();
    project.write("task.txt", "type \"clear; read <shared/go; cat shared/total; echo >shared/go\\n\"");
    let pipe = project.path("app/go");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());

    let mut child = project.command(RECORD).stdin(Stdio::piped()).spawn().unwrap();
    let steps = async || project.run("list --json").await.stdout.contains("\"steps\": 2");
    while !steps().await {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    tokio::fs::write(&pipe, "\n").await.unwrap();
    tokio::fs::read(&pipe).await.unwrap();
    // It takes a model this long to think, and the screen comes to rest meanwhile.
    tokio::time::sleep(Duration::from_secs(3)).await;
    child.stdin.take().unwrap().write_all(b"type \"clear\\n\"\nexit\n").await.unwrap();
    Output::at_exit(child).await.exits(0);

    // Nobody lets it print this time.
    change_total(&project);
    project.run("replay note --desktop-share app").await.exits(1).says("had come to show before this action");
}

#[tokio::test]
async fn a_last_wait_takes_its_recorded_time() {
    let project = project();
    project.write("task.txt", "type \"clear; sh shared/run\\n\"\nwait 6\nexit");
    project.write("app/run", "sleep 1.5; echo saved; sleep 99").run(RECORD).await.exits(0);
    change_total(&project);
    project.write("app/run", "sleep 1.5; echo saved; sleep 2; echo crashed; sleep 99");
    project.run("replay note --desktop-share app").await.exits(1).says("changed");
}

#[tokio::test]
async fn a_secret_is_typed_only_on_the_recorded_screen() {
    let project = project();
    project.write("task.txt", "type \"clear; sh shared/run\\n\"\ntype {{PIN}}\nexit");
    project.write(".env", "PIN=hunter2-Xq7").write("app/run", "stty -echo; sleep 99");
    project.run(&format!("{RECORD} --secret PIN")).await.exits(0);
    change_total(&project);
    project.write("app/run", "echo Server down");
    project.run("check note --desktop-share app --secret PIN").await.exits(1).says("nothing was typed");
}

#[tokio::test]
async fn a_descriptor_that_reenact_was_started_with_stays_outside() {
    let project = project();
    project.write("task.txt", "type \"for p in /proc/[0-9]*; do echo >$p/fd/8/escaped; done\\n\"\nexit");
    let reenact = project.command(RECORD);
    let reenact = reenact.as_std();
    let mut wrapped = tokio::process::Command::new("sh");
    wrapped.args(["-c", r#"exec "$0" "$@" 8<app"#]).arg(reenact.get_program()).args(reenact.get_args());
    wrapped.env_clear().envs(reenact.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Output::of(wrapped.current_dir(project.path("")).stdout(Stdio::piped()).stderr(Stdio::piped())).await.exits(0);
    assert_eq!(project.files_in("app"), ["total"]);
}

#[tokio::test]
async fn what_varies_by_itself_is_learnt_and_all_else_still_counts() {
    let project = project();
    let command = "clear; cat shared/total; echo; echo; echo order $RANDOM$RANDOM$RANDOM | cut -c -15";
    project.write("task.txt", format!("type \"{command}\\n\"\nexit")).run(RECORD).await.exits(0);
    project.run("check note --learn --desktop-share app").await.exits(0).says("ignore rule").says("equivalent");
    project.run("replay note --desktop-share app").await.exits(0).says("pixels were ignored");
    let rules = fs::read_to_string(project.path("reenact.toml")).unwrap().replace("patience = 60", "patience = 1");
    change_total(&project);
    project.write("reenact.toml", rules).run("replay note --desktop-share app").await.exits(1).says("changed");
}

#[tokio::test]
async fn every_provider_drives_a_desktop_and_a_secret_stays_out_of_the_log() {
    const SECRET: &str = "hunter2-Xq7";
    for provider in Provider::ALL {
        let typing = |text: &str| Turn::Act(vec![Action::Type { text: text.into() }]);
        let script = [typing("read -s x; echo ${#x}\n"), typing("{{PIN}}\n"), Turn::say("Done.")];
        let (project, model) = (project(), ScriptedProvider::start(provider, script).await.unwrap());
        project.write("task.txt", "Count the PIN.\nexit").write(".env", format!("PIN={SECRET}"));
        let mut record = project.command("record --desktop --name pin --secret PIN -i task.txt");
        Output::of(record.envs(model.variables())).await.exits(0).never_says(SECRET);
        assert_eq!(model.refusals(), [""; 0]);
        project.run("show pin --events").await.exits(0).says("Linux desktop").says("PasswordTyped").never_says(SECRET);
        if provider == Provider::OpenAi {
            project.run("replay pin").await.exits(0).says("identical");
            project.run("check pin").await.exits(2).says("pass --secret PIN");
            project.run("check pin --secret PIN").await.exits(0).says("identical").never_says(SECRET);
        }
    }
}

#[tokio::test]
async fn a_killed_recording_takes_its_desktop_along_and_the_next_start_removes_its_folder() {
    let project = project();
    let mut child = project.command("record --desktop --manual").stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"type \"setsid sleep 1000 &\\n\"\nscreenshot\n").await.unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    while !lines.next_line().await.unwrap().unwrap().contains("screenshot") {}
    // One of them is the sandbox's first process, without which the kernel keeps none of the others.
    assert_eq!(browser_processes(&project).await, 2);
    signal(&child, Signal::SIGKILL);
    browser_exits(&project).await;

    assert_eq!(project.files_in("tmp").len(), 1);
    project.run("record --desktop --manual").await.exits(0);
    assert_eq!(project.files_in("tmp"), [""; 0]);
}

#[tokio::test]
async fn what_cannot_work_is_refused_with_the_next_step() {
    let project = Project::new();
    let without_programs = Output::of(project.command("record --desktop --manual").env("PATH", "/absent")).await;
    without_programs.exits(2).says("apt install bubblewrap");
    for (arguments, expected) in [
        ("record --desktop rdp://host --manual", "takes local, tensorlake or vnc://"),
        ("record --desktop vnc://:hunter2@127.0.0.1:1 --manual", "Put the password in REENACT_VNC_PASSWORD"),
        ("record --desktop tensorlake --manual", "set TENSORLAKE_API_KEY"),
        ("record --desktop local --url example.com", "cannot be used with"),
        ("record --desktop-network --manual", "need --desktop"),
        ("record --desktop --desktop-share absent --manual", "cannot share absent"),
    ] {
        project.run(arguments).await.exits(2).says(expected).never_says("hunter2");
    }
    for region in ["[0, 0, 90, 26]", "'90x26+0+0'", "{ x = 0, y = 0, w = 90, h = 26 }"] {
        project.write("reenact.toml", format!("[[ignore]]\nregion = {region}"));
        project.run("replay").await.exits(2).says("write a region in whole pixels");
    }
}
