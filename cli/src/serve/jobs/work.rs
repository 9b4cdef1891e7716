//! What each kind of job does, through the code of the command with its name.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use reenact_recorder::model::Consent;
use reenact_replayer::{CheckOptions, DesktopReplay, Diff, ReplayOptions, Results, accept, check, replay};
use reenact_store::{
    Run, RunStatus,
    event::{Answerer, Event, RunKind},
};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::Job;
use crate::{
    checking::Checking,
    commands::{
        accept::ensure_current,
        export::{Format, write_log, write_run},
        options::{CompareArgs, patience},
    },
    comparison::safe_name,
    exit::Exit,
    logs::Found,
    serve::{
        App,
        api::{JobKind, NewJob, SandboxKind, Verdict},
        library::Shelf,
        lock, planning,
        refusal::{Refusal, Reply},
        visitors::Caller,
    },
};

pub enum Work {
    Replay(Found),
    Check(Box<Checking>, Confirmed),
    Accept { baseline: Found, check: Found },
    Export(Found, Format),
}

/// The answer that came with the request, to every safety check of the recording.
pub struct Confirmed(bool);

#[async_trait]
impl Consent for Confirmed {
    async fn ask(&mut self, _: &str, _: &str) -> (bool, Answerer) {
        (self.0, Answerer::Person)
    }
}

impl Work {
    /// Refuses now whatever can be known to fail.
    pub fn plan(app: &App, caller: &Caller, shelf: &Shelf, found: &Found, asked: NewJob) -> Reply<Self> {
        let run = &found.summary;
        if run.status == RunStatus::Running {
            return Err(Refusal::not_now("This run is still going. Close its sandbox first."));
        }
        Ok(match asked {
            NewJob::Replay if matches!(run.kind, RunKind::Replay | RunKind::Check) => {
                return Err(Refusal::bad_input("This run is itself a result. Replay its recording."));
            }
            NewJob::Replay => Self::Replay(found.clone()),
            NewJob::Check { base_url, secrets, confirm } => {
                let mut checking = planning::plan(app, caller, found, base_url.as_deref())?;
                planning::give_secrets(&mut checking, secrets)?;
                Self::Check(Box::new(checking), Confirmed(confirm.unwrap_or(app.defaults()?.args.model.yes)))
            }
            NewJob::Accept => {
                let parent = run.parent.as_ref().filter(|_| run.kind == RunKind::Check);
                let baseline =
                    shelf.find(parent.ok_or_else(|| Refusal::bad_input("Only a check can be accepted."))?)?;
                ensure_current(baseline).map_err(Refusal::not_now)?;
                // The operator may have given the name to a run of their own since.
                let holder = baseline.log.baselines()?.into_iter().find(|run| run.name == baseline.summary.name);
                if holder.is_some_and(|run| shelf.find(&run.id).is_err()) {
                    return Err(Refusal::forbidden("The baseline of this name is not yours."));
                }
                Self::Accept { baseline: baseline.clone(), check: found.clone() }
            }
            NewJob::Export { format } => Self::Export(found.clone(), format),
        })
    }

    pub fn kind(&self) -> JobKind {
        match self {
            Self::Replay(_) => JobKind::Replay,
            Self::Check(..) => JobKind::Check,
            Self::Accept { .. } => JobKind::Accept,
            Self::Export(..) => JobKind::Export,
        }
    }

    /// Nothing if it was cancelled.
    pub async fn perform(self, app: &App, caller: &Caller, job: &Arc<Job>) -> Result<Option<()>> {
        match self {
            Self::Replay(found) => run_replay(app, caller, job, found).await,
            Self::Check(checking, confirmed) => run_check(job, &checking, confirmed).await,
            Self::Accept { baseline, check } => {
                ensure_current(&baseline)?;
                let (old, new) = (baseline.log.run(&baseline.summary.id)?, check.log.run(&check.summary.id)?);
                let signing_key = crate::signing::signing_key(&app.settings)?;
                let id = accept(
                    (&baseline.log, &old),
                    (&check.log, &new),
                    caller.repeating(&old.start.operator).signature(),
                    signing_key,
                )
                .await?;
                let id = id.context("the check passed, so its baseline stays as it is")?;
                job.change(|job| job.result_id = Some(id));
                Ok(Some(()))
            }
            Self::Export(found, format) => {
                let folder = tempfile::tempdir().context("cannot make a folder for the export")?;
                let path = export(app, &found, format, folder.path())?;
                *lock(&job.file) = Some((folder, path));
                job.change(|job| job.download_url = Some(format!("/api/jobs/{}/file", job.id)));
                Ok(Some(()))
            }
        }
    }
}

async fn run_replay(app: &App, caller: &Caller, job: &Arc<Job>, found: Found) -> Result<Option<()>> {
    let told = job.clone();
    let (run, mut desktop) = (found.log.run(&found.summary.id)?, DesktopReplay::default());
    if run.desktop().is_some() {
        let is_offered = app.require_offered(caller, SandboxKind::LocalDesktop).is_ok();
        ensure!(is_offered, "this server offers you no local desktop, which a replay needs");
        desktop = DesktopReplay {
            options: app.desktop(SandboxKind::LocalDesktop, caller.trusts(&run.start.operator))?,
            ignore: app.settings.tables().ignore.clone(),
            patience: patience(&app.settings)?,
        };
    }
    let options = ReplayOptions {
        desktop,
        browser: app.offline_browser()?,
        results: Results::new(app.library.cache.results_log()?, caller.signature()),
        compare: CompareArgs::default().resolve(&app.settings)?,
        on_step: Some(Arc::new(move |step| told.change(|job| job.done = step.index + 1))),
        ..ReplayOptions::default()
    };
    let replaying = Box::pin(replay(found.log, &found.summary.id, options, job.interrupts.run()));
    let replayed = job.interrupts.cut_short(replaying).await.transpose()?;
    Ok(replayed.and_then(|replayed| judged(job, &replayed.run, &replayed.diff)))
}

async fn run_check(job: &Arc<Job>, checking: &Checking, confirmed: Confirmed) -> Result<Option<()>> {
    let (told, mut outcome) = (job.clone(), None);
    let work = async |options| {
        let options = CheckOptions {
            consent: Some(Arc::new(tokio::sync::Mutex::new(confirmed))),
            listener: Some(Arc::new(move |entry| {
                if let Event::Outcome(outcome) = &entry.event {
                    told.change(|job| job.done = outcome.step + 1);
                }
            })),
            ..options
        };
        let checking = Box::pin(check(checking.plans[0].recording.clone(), &options, job.interrupts.run()));
        let checked = job.interrupts.cut_short(checking).await.transpose()?;
        outcome = checked.and_then(|checked| judged(job, &checked.sides[1].1, &checked.diff));
        Ok(Exit::Success)
    };
    checking.instead(&job.interrupts, work).await?;
    Ok(outcome)
}

/// A result that was stopped halfway has no verdict.
fn judged(job: &Job, result: &Run, diff: &Diff) -> Option<()> {
    (result.status != RunStatus::Interrupted).then(|| {
        job.change(|job| (job.verdict, job.result_id) = (Some(Verdict(diff.verdict)), Some(diff.right.clone())))
    })
}

/// Returns the one file to download.
fn export(app: &App, found: &Found, format: Format, folder: &Path) -> Result<PathBuf> {
    let name = safe_name(&found.summary.name).replace(|c: char| !c.is_ascii(), "_");
    let extension = match format {
        Format::Log => "db",
        Format::Har => "har",
        Format::Playwright => "spec.js",
        Format::Atif => "json",
        Format::Jsonl => "jsonl",
        Format::Gif => "gif",
    };
    let contents = folder.join("export");
    let path = contents.join(format!("{name}.{extension}"));
    match format {
        Format::Log => write_log(std::slice::from_ref(found), &path)?,
        _ => write_run(found, format, &path, &app.settings)?,
    }
    if !matches!(format, Format::Atif | Format::Jsonl) {
        return Ok(path);
    }
    let archive = folder.join(format!("{name}-{extension}.zip"));
    let mut zip = ZipWriter::new(File::create(&archive)?);
    add_folder(&mut zip, &contents, &contents)?;
    zip.finish()?;
    Ok(fs::remove_dir_all(contents).map(|()| archive)?)
}

fn add_folder(zip: &mut ZipWriter<File>, root: &Path, folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            add_folder(zip, root, &path)?;
        } else {
            zip.start_file_from_path(path.strip_prefix(root)?, SimpleFileOptions::default())?;
            io::copy(&mut File::open(&path)?, zip)?;
        }
    }
    Ok(())
}
