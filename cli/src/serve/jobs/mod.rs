//! Replays, checks, accepts and exports, which go on after their request and tell their progress as events.

mod work;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    body::Body,
    extract::{Path, State},
    http::{StatusCode, header},
    response::IntoResponse,
    routing::{get, post},
};
use tempfile::TempDir;
use tokio::sync::{Semaphore, watch};
use tokio_util::io::ReaderStream;

use self::work::Work;
use super::{
    App,
    api::{self, CheckPlan, JobReply, JobState, NewJob},
    lock, planning,
    refusal::{Given, Refusal, Reply, blocking},
    visitors::Caller,
};
use crate::terminal::interrupts::Interrupts;

const AT_ONCE: usize = 2;
const MAX_UNFINISHED: usize = 32;
const MAX_UNFINISHED_A_VISITOR: usize = 4;
const KEPT_A_VISITOR: usize = 12;

pub struct Slots {
    running: Semaphore,
    unfinished: Arc<Semaphore>,
}

impl Default for Slots {
    fn default() -> Self {
        Self { running: Semaphore::new(AT_ONCE), unfinished: Arc::new(Semaphore::new(MAX_UNFINISHED)) }
    }
}

pub struct Job {
    view: Mutex<api::Job>,
    /// An export, in a folder that goes when the job does.
    file: Mutex<Option<(TempDir, PathBuf)>>,
    interrupts: Interrupts,
    visitors_changes: watch::Sender<()>,
}

impl Job {
    pub fn view(&self) -> api::Job {
        lock(&self.view).clone()
    }

    fn change(&self, change: impl FnOnce(&mut api::Job)) {
        change(&mut lock(&self.view));
        self.visitors_changes.send_replace(());
    }

    pub fn is_over(&self) -> bool {
        !matches!(lock(&self.view).state, JobState::Queued | JobState::Running)
    }

    async fn run(self: &Arc<Self>, app: &App, caller: &Caller, work: Work) {
        let stop = self.interrupts.run();
        let working = async {
            let _turn = stop.run_until_cancelled(app.job_slots.running.acquire()).await?;
            self.change(|job| job.state = JobState::Running);
            Box::pin(work.perform(app, caller, self)).await.transpose()
        };
        let outcome = working.await;
        self.change(|job| match outcome {
            Some(Ok(())) => (job.state, job.done) = (JobState::Done, job.total),
            Some(Err(error)) => (job.state, job.error) = (JobState::Failed, Some(format!("{error:#}"))),
            None => job.state = JobState::Cancelled,
        });
    }
}

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/runs/{id}/check-plan", get(check_plan))
        .route("/runs/{id}/jobs", post(start))
        .route("/jobs/{id}", get(show).delete(cancel))
        .route("/jobs/{id}/file", get(download))
}

async fn check_plan(State(app): State<Arc<App>>, caller: Caller, Path(id): Path<String>) -> Reply<Json<CheckPlan>> {
    blocking(move || {
        Ok(Json(planning::summary(&planning::plan(&app, &caller, app.library.shelf(&caller)?.find(&id)?, None)?)))
    })
    .await
}

async fn start(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path(id): Path<String>,
    Given(asked): Given<NewJob>,
) -> Reply<(StatusCode, Json<JobReply>)> {
    blocking(move || {
        let shelf = app.library.shelf(&caller)?;
        let found = shelf.find(&id)?;
        let (total, work) = (found.summary.steps, Work::plan(&app, &caller, &shelf, found, asked)?);
        if matches!(work, Work::Replay(_) | Work::Check(..)) {
            app.require_room(&caller, &app.library.cache.results_log()?)?;
        }
        let view = api::Job {
            id: reenact_store::new_run_id(),
            kind: work.kind(),
            run_id: id,
            state: JobState::Queued,
            done: 0,
            total,
            error: None,
            verdict: None,
            result_id: None,
            download_url: None,
        };
        let (file, interrupts) = (Mutex::default(), Interrupts::within(&app.closing));
        let job =
            Job { view: Mutex::new(view.clone()), file, interrupts, visitors_changes: caller.visitor.changes.clone() };
        enqueue(&app, &caller, Arc::new(job), work)?;
        Ok((StatusCode::ACCEPTED, Json(JobReply { job: view })))
    })
    .await
}

fn enqueue(app: &Arc<App>, caller: &Caller, job: Arc<Job>, work: Work) -> Reply<()> {
    let mut jobs = lock(&caller.visitor.jobs);
    if jobs.iter().filter(|job| !job.is_over()).count() >= MAX_UNFINISHED_A_VISITOR {
        return Err(Refusal::over_limit(format!(
            "You have {MAX_UNFINISHED_A_VISITOR} jobs under way. Wait for one to end."
        )));
    }
    let place = app.job_slots.unfinished.clone().try_acquire_owned();
    let place = place.map_err(|_| Refusal::over_limit("The server has too many jobs waiting. Try again shortly."))?;
    let (running, app_for_job, owner) = (job.clone(), app.clone(), caller.clone());
    app.spawn_worker(async move || {
        running.run(&app_for_job, &owner, work).await;
        drop(place);
    })?;
    jobs.push(job);
    if let Some(oldest) = jobs.iter().position(|job| job.is_over()).filter(|_| jobs.len() > KEPT_A_VISITOR) {
        jobs.remove(oldest);
    }
    caller.visitor.changes.send_replace(());
    Ok(())
}

fn own_job(caller: &Caller, id: &str) -> Reply<Arc<Job>> {
    lock(&caller.visitor.jobs).iter().find(|job| job.view().id == id).cloned().ok_or_else(|| Refusal::unknown("job"))
}

async fn show(caller: Caller, Path(id): Path<String>) -> Reply<Json<JobReply>> {
    Ok(Json(JobReply { job: own_job(&caller, &id)?.view() }))
}

async fn cancel(caller: Caller, Path(id): Path<String>) -> Reply<Json<JobReply>> {
    own_job(&caller, &id)?.interrupts.run().cancel();
    show(caller, Path(id)).await
}

async fn download(caller: Caller, Path(id): Path<String>) -> Reply<impl IntoResponse> {
    let job = own_job(&caller, &id)?;
    let path = lock(&job.file).as_ref().map(|(_, path)| path.clone()).ok_or_else(|| Refusal::unknown("export"))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let file = tokio::fs::File::open(&path).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
        (header::CONTENT_LENGTH, file.metadata().await?.len().to_string()),
    ];
    Ok((headers, Body::from_stream(ReaderStream::new(file))))
}
