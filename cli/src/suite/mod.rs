//! Runs many flows side by side and reports on them, for `replay` and `check`.

mod flows;
mod outputs;

use std::{
    num::NonZeroUsize,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
pub use flows::Flow;
use flows::Shard;
use futures::TryFutureExt;
pub use outputs::{Outputs, ReportFiles};
use reenact_replayer::report::{Case, Report};
use tokio::task::JoinSet;

use crate::{
    cache::Cache,
    comparison::Comparison,
    exit::Exit,
    logs::{Found, Logs},
    settings::Settings,
    terminal::{self, Line, Tone, interrupts::Interrupts, suite},
};

/// Each job is a browser, so past this many, memory runs out before cores do.
const MAX_DEFAULT_JOBS: usize = 8;

#[derive(clap::Args)]
#[command(next_help_heading = "Suite")]
pub struct SuiteArgs {
    /// How many runs go at once, each in its own context [default: one a core, up to 8]
    #[arg(short, long, value_name = "N")]
    jobs: Option<String>,
    /// Take only the Ith of N equal parts of the runs, counting from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The name of a run that must not overlap with any other (repeatable)
    #[arg(long, value_name = "NAME")]
    alone: Vec<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    files: ReportFiles,
}

pub struct Suite {
    pub flows: Vec<Flow>,
    pub jobs: usize,
    json: bool,
    outputs: Outputs,
    cache: Cache,
}

impl SuiteArgs {
    /// The runs that `wanted` names, or else every baseline, as far as they are in this shard.
    pub fn plan(&self, wanted: &[String], logs: &mut Logs, settings: &Settings) -> Result<Suite> {
        let parse = |text: &str| text.parse::<NonZeroUsize>().context("use a whole number from 1");
        let jobs = settings.get("jobs", self.jobs.as_deref(), parse)?.map(NonZeroUsize::get);
        let alone = settings.list("alone", &self.alone, |name| Ok(name.to_owned()))?;
        let mut flows = flows::select(wanted, logs, self.shard)?;
        for flow in &mut flows {
            flow.alone = alone.contains(&flow.name);
        }
        let cores = || thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_DEFAULT_JOBS));
        let jobs = jobs.unwrap_or_else(|| if flows.len() > 1 { cores() } else { 1 });
        Ok(Suite { flows, jobs, json: self.json, outputs: self.files.create()?, cache: logs.cache.clone() })
    }
}

impl Suite {
    /// Those whose logs could be opened.
    pub fn recordings(&self) -> impl Iterator<Item = &Found> {
        self.flows.iter().filter_map(|flow| flow.recording.as_ref().ok())
    }

    /// Has `compare` judge each flow, and reports. It returns nothing for a run that was interrupted. An error or a
    /// panic in it fails only that flow. `command` also names the right side of the comparisons.
    pub async fn run<Comparing>(
        self,
        command: &str,
        interrupts: &Interrupts,
        mut compare: impl FnMut(Found) -> Comparing,
    ) -> Result<Exit>
    where
        Comparing: Future<Output = Result<Option<Comparison>>> + Send + 'static,
    {
        let (total, wants_scenes) = (self.flows.len(), self.outputs.wants_scenes());
        let mut waiting: Vec<_> = self.flows.into_iter().enumerate().collect();
        waiting.sort_by_key(|(_, flow)| flow.alone);
        let mut waiting = waiting.into_iter().peekable();
        let (mut running, mut ended) = (JoinSet::new(), Vec::new());
        loop {
            // Those that run alone come last, so nothing else can start beside one.
            let has_room = |(_, flow): &(usize, Flow)| running.len() < if flow.alone { 1 } else { self.jobs };
            if let Some((position, flow)) = waiting.next_if(|next| has_room(next) && !interrupts.run().is_cancelled()) {
                let cache = self.cache.clone();
                let comparing = flow.recording.map(|found| compare(found).map_err(move |error| cache.explain(error)));
                running.spawn(async move { (position, judge(flow.name, flow.file, comparing, wants_scenes).await) });
                continue;
            }
            let Some(joined) = running.join_next().await else { break };
            let (position, Some((case, exit))) = joined? else { continue };
            if total > 1 {
                terminal::note(suite::progress(&case, ended.len() + 1, total));
            }
            ended.push((position, case, exit));
        }
        if ended.len() < total {
            terminal::note(Line::of(Tone::Doubtful, "Interrupted, so there is no verdict."));
            return Ok(Exit::Interrupted);
        }

        ended.sort_by_key(|(position, ..)| *position);
        let (cases, exits): (_, Vec<_>) = ended.into_iter().map(|(_, case, exit)| (case, exit)).unzip();
        let report =
            Report { command: command.into(), sides: ["recording".into(), command.into()], cases, alignment: None };
        if self.json {
            terminal::print_json(&report.json())?;
        }
        for (error, _) in report.errors().into_iter().filter(|_| total == 1) {
            terminal::report_error(&anyhow!("{error}"));
        }
        if !self.json {
            terminal::print_all(suite::lines(&report))?;
        }
        self.outputs.write(&report)?;
        Ok(exits.into_iter().max().unwrap_or(Exit::Usage))
    }
}

/// Nothing if the run was interrupted.
async fn judge(
    name: String,
    file: String,
    comparing: Result<impl Future<Output = Result<Option<Comparison>>> + Send + 'static>,
    wants_scenes: bool,
) -> Option<(Case, Exit)> {
    let began = Instant::now();
    let (own_name, own_file) = (name.clone(), file.clone());
    // A task of its own confines a panic.
    let judging = tokio::spawn(async move {
        let Some(comparison) = comparing?.await? else { return Ok(None) };
        let exit = comparison.exit();
        let case = tokio::task::block_in_place(|| comparison.into_case(own_name, own_file, wants_scenes))?;
        Ok(Some((case, exit)))
    });
    let (case, exit) = match judging.await.context("reenact has a bug").flatten() {
        Ok(judged) => judged?,
        Err(error) => {
            let outcome = Err(format!("{error:#}"));
            let case = Case { name, file, duration: Duration::ZERO, outcome, scenes: Vec::new(), highlight: None };
            (case, Exit::for_error(&error))
        }
    };
    Some((Case { duration: began.elapsed(), ..case }, exit))
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use reenact_store::{
        Log, RunWriter,
        event::{RunEnd, RunStart},
    };

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn jobs_are_bounded_a_lone_flow_has_no_company_and_a_panic_stops_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.db");
        for name in ["lone", "a", "panics", "b", "c"] {
            let start = RunStart::recording(name, "tester");
            RunWriter::create(&path, start, Default::default()).unwrap().finish(RunEnd::Finished).await.unwrap();
        }
        let log = Arc::new(Log::open(&path).unwrap());
        let flows = log.runs().unwrap().into_iter().map(|summary| Flow::from(Found { log: log.clone(), summary }));
        let flows = flows.map(|flow| Flow { alone: flow.name == "lone", ..flow }).collect();
        let suite =
            Suite { flows, jobs: 2, json: false, outputs: Outputs::default(), cache: Cache::at(folder.path().into()) };

        // Each flow holds a clone from its start to its end.
        let (token, company) = (Arc::new(()), Mutex::new(Vec::new()));
        let interrupts = Interrupts::default();
        let exit = suite.run("replay", &interrupts, |found| {
            company.lock().unwrap().push((found.summary.name.clone(), Arc::strong_count(&token) - 1));
            let token = token.clone();
            async move {
                drop(token);
                assert_ne!(found.summary.name, "panics");
                Err(anyhow!("there is no browser"))
            }
        });
        assert_eq!(exit.await.unwrap(), Exit::Usage);
        let company = company.into_inner().unwrap();
        assert_eq!((company.len(), &company[4]), (5, &("lone".to_owned(), 0)));
        assert!(company.iter().all(|(_, others)| *others < 2), "{company:?}");
    }
}
