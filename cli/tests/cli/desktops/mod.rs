//! Runs on a real Xvnc: local, behind the mock of Tensorlake, and behind a port.
#![cfg(target_os = "linux")]

mod local;
mod remote;

use serde_json::Value;

use crate::support::Project;

/// Writes a file in the terminal, opens it in another program and closes that with a click.
const TASK: &str = r#"type "(echo Dear customer; cat shared/total) >note.txt\n"
type "xmessage -geometry 300x100+900+600 -fn fixed -file note.txt\n"
wait 3
click 920 705
exit
"#;

fn project() -> Project {
    let project = Project::new();
    std::fs::create_dir(project.path("app")).unwrap();
    project.write("app/total", "Total: 42.30\n").write("task.txt", TASK).write("reenact.toml", "patience = 60");
    project
}

/// A step that will not come out as recorded is not worth the patience that a loaded machine needs.
fn change_total(project: &Project) {
    project.write("app/total", "Total: 42.80\n").write("reenact.toml", "patience = 1");
}

fn verdicts(report: &Value) -> String {
    let steps = report["runs"][0]["steps"].as_array().unwrap();
    steps.iter().map(|step| step["verdict"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}
