//! The promises of `docs/reliability.md`, through the real command line. `make test-faults` runs their long forms.

mod browsers;
mod damage;
mod disks;
mod kills;
mod limits;
mod providers;

use std::env;

use rand::{SeedableRng, rngs::StdRng};
use reenact_fixtures::site::{HOST, Site};
use reenact_store::{Log, event::Event};
use tokio::{process::Command, time::timeout};

use crate::support::{PATIENCE, Project, process::browser_exits};

const LOG: &str = ".reenact/log.db";

fn short_or_long<T>(short: T, long: T) -> T {
    if env::var_os("FAULTS_LONG").is_some() { long } else { short }
}

fn seeded() -> StdRng {
    StdRng::seed_from_u64(env::var("FAULTS_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

/// A project with a site that counts the steps which reach it.
struct Bench {
    project: Project,
    site: Site,
}

impl Bench {
    /// Its script goes to `pages` pages after the first, each with this query.
    async fn new(pages: usize, query: &str) -> Self {
        let bench = Self { project: Project::new(), site: Site::start(false).await.unwrap() };
        let lines = (1..=pages).map(|page| format!("goto {}\n", bench.url(&format!("/step/{page}?{query}"))));
        bench.project.write("steps.txt", lines.collect::<String>());
        bench
    }

    /// As [`Self::new`], with a recording named `flow`.
    async fn recorded(pages: usize) -> Self {
        let bench = Self::new(pages, "body=Hello").await;
        bench.project.run(&bench.recording("--name flow")).await.exits(0);
        bench
    }

    fn url(&self, path: &str) -> String {
        format!("http://{HOST}:{}{path}", self.site.port)
    }

    /// The arguments that record the script.
    fn recording(&self, options: &str) -> String {
        format!("record --manual --viewport 400x300 -i steps.txt --url {} {options}", self.url("/step/0?body=Start"))
    }

    fn record(&self, options: &str) -> Command {
        self.project.command(&self.recording(options))
    }

    fn steps_seen(&self) -> usize {
        self.site.requests().iter().filter(|request| request.contains("/step/")).count()
    }

    /// Whatever reached the site is in the newest run, which verifies. Returns how many of its steps were finished.
    async fn assert_nothing_lost(&self, log: &str, steps_seen: usize) -> usize {
        self.project.run(&format!("verify --log {log}")).await.exits(0);
        let log = Log::open(self.project.path(log)).unwrap();
        let entries = log.entries(&log.find("last").unwrap().unwrap().id).unwrap();
        let count = |is_it: fn(&Event) -> bool| entries.iter().filter(|entry| is_it(&entry.event)).count();
        let actions = count(|event| matches!(event, Event::Action { .. }));
        let finished = count(|event| matches!(event, Event::Outcome(outcome) if outcome.observation.is_some()));
        assert!(actions >= steps_seen && finished + 1 >= actions, "{actions} and {finished} of {steps_seen}");
        finished
    }
}

async fn assert_nothing_left(project: &Project) {
    browser_exits(project).await;
    assert_eq!(project.files_in("tmp"), [""; 0]);
}

async fn until(is_so: impl Fn() -> bool) {
    let waiting = async {
        while !is_so() {
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
    };
    timeout(PATIENCE, waiting).await.expect("it never came to that");
}
