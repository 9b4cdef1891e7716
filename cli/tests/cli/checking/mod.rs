//! `check` and `accept` in a real Chromium. `fixtures/tests/mutations` covers which changes are found.

mod noise;
mod places;
mod signing_in;
mod suites;

use reenact_fixtures::orders::{Desk, Release};

use crate::support::{Output, Project};

const SAVE: &str = "click \"Code\"\ntype 4821\nclick \"Save\"";
const BANNER: (&str, &str) = ("<h1>", r#"<div style="height: 1500px">Sale</div><h1>"#);

/// A project and the site that it records.
struct Team {
    project: Project,
    desk: Desk,
}

impl Team {
    async fn new() -> Self {
        Self { project: Project::new(), desk: Desk::start(Release::default()).await }
    }

    /// Records typed commands. `arguments` start with the page's path.
    async fn record(&self, commands: &str, arguments: &str) -> Output {
        self.project.write("tasks.txt", format!("{commands}\nexit\n"));
        let recorded =
            self.project.run(&format!("record --manual -i tasks.txt --url {}{arguments}", origin(&self.desk))).await;
        recorded.exits(0)
    }

    /// The verdict of a command on one run.
    async fn verdict(&self, arguments: &str) -> String {
        let output = self.project.run(&format!("{arguments} --json")).await;
        let verdict = output.json()["runs"][0]["verdict"].as_str().unwrap().to_owned();
        println!("{}{}", output.stdout, output.stderr);
        output.exits(i32::from(["changed", "failed"].contains(&verdict.as_str())));
        verdict
    }

    fn deploy(&self, edits: &[(&str, &str)]) {
        self.desk.deploy(Release::editing(edits));
    }
}

fn origin(desk: &Desk) -> String {
    desk.url.origin().ascii_serialization()
}
