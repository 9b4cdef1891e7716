//! Reading runs: their list, timelines, steps, pictures and comparisons.

mod comparison;
mod open_run;
mod pictures;
mod step;
mod timeline;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::{Query, State},
    routing::get,
};
use bytes::Bytes;
use hashlink::LruCache;
pub use open_run::OpenRun;
use reenact_replayer::Diff;
use reenact_store::{Hash, RunSummary};
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::{
    App,
    api::RunList,
    lock,
    refusal::{Reply, blocking},
    visitors::Caller,
};

const RUNS_A_PAGE: usize = 100;
const MAX_RUNS_A_PAGE: usize = 1000;
const KEPT_THUMBNAILS: usize = 500;
const KEPT_DIFFS: usize = 8;

/// What is too slow to work out for every request.
pub struct Memory {
    thumbnails: Mutex<LruCache<Hash, Bytes>>,
    /// One thumbnail is made at a time, so that a filmstrip leaves room for the frame that is being looked at.
    thumbnail_turn: Semaphore,
    diffs: Mutex<LruCache<[String; 2], Arc<Diff>>>,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            thumbnails: Mutex::new(LruCache::new(KEPT_THUMBNAILS)),
            thumbnail_turn: Semaphore::new(1),
            diffs: Mutex::new(LruCache::new(KEPT_DIFFS)),
        }
    }
}

impl Memory {
    pub fn forget(&self, run: &String) {
        lock(&self.diffs).retain(|ids, _| !ids.contains(run));
    }
}

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/runs", get(list))
        .route("/runs/{id}", get(timeline::detail))
        .route("/runs/{id}/steps/{step}", get(step::detail))
        .route("/runs/{id}/steps/{step}/model", get(step::model_calls))
        .route("/runs/{id}/exchanges/{exchange}", get(step::exchange))
        .route("/runs/{id}/frames/{frame}", get(pictures::frame))
        .route("/runs/{id}/thumbnails/{frame}", get(pictures::thumbnail))
        .route("/runs/{id}/cover", get(pictures::cover))
        .route("/compare/{left}/{right}", get(comparison::compare))
        .route("/compare/{left}/{right}/highlight/{step}", get(comparison::highlight))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    q: String,
    offset: usize,
    limit: Option<usize>,
}

async fn list(State(app): State<Arc<App>>, caller: Caller, Query(search): Query<Search>) -> Reply<Json<RunList>> {
    blocking(move || {
        let (shelf, query) = (app.library.shelf(&caller)?, search.q.trim().to_lowercase());
        let with_words = app.library.log()?.map(|log| log.search(&query)).transpose()?.unwrap_or_default();
        let with_words: HashSet<_> = with_words.into_iter().map(|run| run.id).collect();
        let matches = |run: &RunSummary| {
            let labels = [Some(&run.name), run.model.as_ref()];
            with_words.contains(&run.id)
                || run.id.starts_with(&query)
                || labels.into_iter().flatten().any(|label| label.to_lowercase().contains(&query))
        };
        let found: Vec<_> = shelf.runs.iter().rev().filter(|run| matches(&run.summary)).collect();
        let page = found.iter().skip(search.offset).take(search.limit.unwrap_or(RUNS_A_PAGE).min(MAX_RUNS_A_PAGE));
        Ok(Json(RunList { runs: page.map(|run| shelf.row(run)).collect(), total: found.len() }))
    })
    .await
}
