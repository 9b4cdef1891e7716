//! What the index knows of a run. All of it follows from the run's events.

use serde::{Deserialize, Serialize};

use crate::event::{Entry, Event, RunEnd, RunKind, RunStart};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunSummary {
    pub id: String,
    pub name: String,
    pub kind: RunKind,
    pub parent: Option<String>,
    pub started_unix_ms: i64,
    pub status: RunStatus,
    /// Whether the run has its last event. One that is running or was killed has not.
    pub sealed: bool,
    /// How many steps have an outcome, step 0 included.
    pub steps: u32,
    /// The model that was last asked.
    pub model: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunStatus {
    Running,
    /// Stopped by the operator, or killed.
    Interrupted,
    Finished,
    Failed,
}

impl RunStatus {
    pub fn word(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Interrupted => "interrupted",
            Self::Finished => "finished",
            Self::Failed => "failed",
        }
    }
}

impl RunSummary {
    pub(crate) fn new(start: &RunStart, started_unix_ms: i64) -> Self {
        Self {
            id: start.id.clone(),
            name: start.name.clone(),
            kind: start.kind,
            parent: start.parent.clone(),
            started_unix_ms,
            status: RunStatus::Running,
            sealed: false,
            steps: 0,
            model: None,
        }
    }

    pub(crate) fn count(&mut self, entry: &Entry) {
        match &entry.event {
            Event::Outcome(_) => self.steps += 1,
            Event::ModelRequest(request) => self.model = Some(request.model.clone()),
            Event::RunEnded(end) => {
                self.sealed = true;
                self.status = match end {
                    RunEnd::Finished => RunStatus::Finished,
                    RunEnd::Interrupted => RunStatus::Interrupted,
                    RunEnd::Failed(_) => RunStatus::Failed,
                };
            }
            _ => {}
        }
    }

    /// Whether its name stands for this run, unless a newer one qualifies too.
    pub(crate) fn can_be_baseline(&self) -> bool {
        self.kind == RunKind::Recording && self.status == RunStatus::Finished
    }
}
