//! Browsers that outlast a run, so that the next one need only open a context.

use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use chromiumoxide::cdp::browser_protocol::browser::GetVersionParams;
use tokio::time::timeout;

use super::{
    cdp::Pipe,
    process::{Process, discard},
    proxy::Proxy,
};

/// A browser that takes longer over a simple call between two runs is replaced.
pub const HANDOVER_BOUND: Duration = Duration::from_secs(5);

/// Browsers that wait for their next run. Each serves one at a time, and there are never more than were once in use
/// together. Clones share them, and they exit when the last is dropped.
#[derive(Clone, Default)]
pub struct BrowserPool(Arc<Mutex<Vec<Idle>>>);

/// How a browser was launched. It serves only runs that would launch it alike.
#[derive(PartialEq)]
pub(super) struct Recipe {
    pub executable: PathBuf,
    pub arguments: Vec<String>,
    pub timezone: String,
}

/// What stays with a pooled browser from one run to the next.
pub(super) struct Pooled {
    pub recipe: Recipe,
    /// Refuses whatever the browser asks for outside a run's context.
    pub _dead_end: Proxy,
}

pub(super) struct Idle {
    pub process: Process,
    pub pipe: Pipe,
    pub pooled: Pooled,
    pub font_fingerprint: String,
}

impl BrowserPool {
    /// One that was launched by `recipe` and still answers. Failing that, another makes room for a new one.
    pub(super) async fn take(&self, recipe: &Recipe) -> Option<Idle> {
        let mut taken = {
            let mut idle = self.idle();
            let index = idle.iter().position(|idle| idle.pooled.recipe == *recipe).unwrap_or(0);
            (index < idle.len()).then(|| idle.remove(index))?
        };
        let probe = GetVersionParams::default();
        if taken.pooled.recipe == *recipe && matches!(timeout(HANDOVER_BOUND, taken.pipe.ask(&probe)).await, Ok(Ok(_)))
        {
            return Some(taken);
        }
        discard(taken).await;
        None
    }

    pub(super) fn keep(&self, browser: Idle) {
        self.idle().push(browser);
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Idle>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for BrowserPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BrowserPool({} idle)", self.idle().len())
    }
}
