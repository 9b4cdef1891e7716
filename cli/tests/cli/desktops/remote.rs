use std::{process::Stdio, time::Duration};

use nix::sys::signal::Signal;
use reenact_fixtures::desktops::{API_KEY, MockTensorlake, VNC_PASSWORD, VncServer};

use super::{change_total, project, verdicts};
use crate::support::{Output, PATIENCE, process::signal};

#[tokio::test(flavor = "multi_thread")]
async fn a_tensorlake_run_is_checked_only_on_request_and_leaves_no_sandbox() {
    let project = project();
    let service = MockTensorlake::start(Some(project.path("app")), []).await.unwrap();
    let run = async |arguments: &str| Output::of(project.command(arguments).envs(service.variables())).await;
    let recorded = run("record --desktop tensorlake --manual --name note -i task.txt").await.exits(0);
    recorded.says("reenact check note --desktop tensorlake");
    run("show note --events").await.says("Tensorlake sandbox sbx1").never_says(API_KEY);

    for refused in ["replay note", "replay note --desktop tensorlake", "check note", "fork note --at 1 --live --manual"]
    {
        run(refused).await.exits(2).says("reenact check");
    }
    assert_eq!(service.created().len(), 1);

    run("check note --desktop tensorlake").await.exits(0).says("identical: 5 steps");
    change_total(&project);
    assert!(
        verdicts(&run("check note --desktop tensorlake --json").await.exits(1).json()).ends_with("changed identical")
    );
    assert_eq!((service.created().len(), service.charged(), service.refusals()), (3, 0, vec![]));

    let mut stranger = project.command("check note --desktop tensorlake");
    let refused = Output::of(stranger.envs(service.variables()).env("TENSORLAKE_API_KEY", "tl_wrong")).await;
    refused.exits(2).says("check TENSORLAKE_API_KEY").never_says("tl_wrong");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sandbox_is_terminated_however_reenact_is_stopped() {
    let (project, service) = (project(), MockTensorlake::start(None, []).await.unwrap());
    let charges = async |count| {
        let reached = async {
            while service.charged() != count {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(PATIENCE, reached).await.unwrap();
    };
    for stop in [Signal::SIGTERM, Signal::SIGKILL] {
        let mut record = project.command("record --desktop tensorlake --manual");
        let child = record.envs(service.variables()).stdin(Stdio::piped()).spawn().unwrap();
        charges(1).await;
        signal(&child, stop);
        charges(0).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_own_server_takes_its_password_from_the_environment() {
    let (project, server) = (project(), VncServer::start().await.unwrap());
    let place = format!("--desktop vnc://127.0.0.1:{}", server.port);
    let record = format!("record {place} --manual --name own -i task.txt");
    project.write("task.txt", "type \"echo é\\n\"\ntype \"clear\\n\"\nexit");
    project.run(&record).await.exits(2).says("set REENACT_VNC_PASSWORD");
    project.write(".env", "REENACT_VNC_PASSWORD=wrong").run(&record).await.exits(2).says("refused the password");
    project.write(".env", format!("REENACT_VNC_PASSWORD={VNC_PASSWORD}")).run(&record).await.exits(0);
    project.run("show own --events").await.exits(0).never_says(VNC_PASSWORD);
    project.run("check own").await.exits(2).says("a log cannot choose");

    // The desktop is as the recording left it, and not as it found it.
    change_total(&project);
    let checked = project.run(&format!("check own {place} --json")).await.exits(1).says("nothing was typed");
    assert_eq!(verdicts(&checked.json()), "changed failed skipped");
}
