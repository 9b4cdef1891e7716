mod attaching;
mod demo;
#[cfg(target_os = "linux")]
mod headed;
mod interrupting;
mod recording;
mod replaying;
mod signing_in;

use reenact_fixtures::providers::{ScriptedProvider, Turn};
use reenact_recorder::model::Provider;
use reenact_store::event::Action;
use serde_json::Value;
use tokio::process::Command;

use crate::support::{Output, Project, site::Site};

/// A project with a live site and a scripted model.
struct Studio {
    project: Project,
    site: Site,
    model: ScriptedProvider,
}

impl Studio {
    async fn new(script: impl IntoIterator<Item = Turn>) -> Self {
        let model = ScriptedProvider::start(Provider::OpenAi, script).await.unwrap();
        Self { project: Project::new(), site: Site::start().await, model }
    }

    /// `record` on the site. `arguments` start with the page's path.
    fn record(&self, arguments: &str) -> Command {
        let mut command = self.project.command(&format!("record --headless --url {}{arguments}", self.site.host));
        command.envs(self.model.variables());
        command
    }

    /// Records the lines of a file.
    async fn record_lines(&self, lines: &str, arguments: &str) -> Output {
        self.project.write("tasks.txt", lines);
        Output::of(&mut self.record(&format!("{arguments} -i tasks.txt"))).await
    }

    /// Stops the site and the model.
    fn go_offline(self) -> Project {
        assert_eq!(self.model.refusals(), [""; 0]);
        self.project
    }
}

fn typing(text: &str) -> Action {
    Action::Type { text: text.into() }
}

/// One field of each item of a JSON array.
pub fn each<'a>(items: &'a Value, field: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap_or("null")).collect()
}

pub async fn assert_replays(project: &Project, run: &str, steps: usize) {
    let replayed = &project.run(&format!("replay {run} --json")).await.json()["runs"][0];
    assert_eq!(each(&replayed["steps"], "verdict"), vec!["identical"; steps], "{replayed}");
    assert_eq!(replayed["verdict"], "identical");
}

async fn last_text(project: &Project, run: &str) -> String {
    each(&project.json(&format!("show {run}")).await["steps"], "text").pop().unwrap().trim().to_owned()
}
