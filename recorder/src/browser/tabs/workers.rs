//! Workers, each held at its first statement until its start has a place in the log.

use std::{collections::HashMap, time::Instant};

use chromiumoxide::cdp::js_protocol::{debugger, runtime};
use serde_json::json;

use crate::browser::{Browser, cdp::SessionId, page};

#[derive(Default)]
pub struct Workers {
    open: HashMap<SessionId, Worker>,
    seen: u32,
}

struct Worker {
    /// Dedicated workers are told their name by their creator instead.
    name: String,
    /// Also the id of its script's load.
    target: String,
    attached_at: Instant,
    is_held: bool,
}

impl Workers {
    pub fn is_service_worker(&self, session: &str) -> bool {
        self.open.get(session).is_some_and(|worker| worker.name.starts_with("service_worker"))
    }

    /// The load of a worker's script only ends once that has run.
    pub fn holds_worker_loaded_by(&self, load: &str) -> bool {
        self.open.values().any(|worker| worker.is_held && worker.target == load)
    }

    pub(super) fn attached(&self) -> impl Iterator<Item = (&SessionId, Instant)> {
        self.open.iter().map(|(session, worker)| (session, worker.attached_at))
    }

    pub(super) fn forget(&mut self, session: &str) {
        self.open.remove(session);
    }
}

impl Browser {
    /// A waiting worker still lacks much of its global scope, so the scripts go in at its first statement.
    pub(super) fn set_up_worker(&mut self, session: &str, kind: &str, target: String) {
        self.tabs.workers.seen += u32::from(kind != "worker");
        let name = format!("{kind}#{}", self.tabs.workers.seen);
        self.tabs
            .workers
            .open
            .insert(session.into(), Worker { name, target, attached_at: Instant::now(), is_held: false });
        self.tell(session, &debugger::EnableParams::default());
        let first_statement = debugger::SetInstrumentationBreakpointInstrumentation::BeforeScriptExecution;
        self.tell(session, &debugger::SetInstrumentationBreakpointParams::new(first_statement));
    }

    pub(in crate::browser) fn on_worker_about_to_run(&mut self, session: &str) {
        if let Some(worker) = self.tabs.workers.open.get_mut(session) {
            worker.is_held = true;
            let source = format!("{}{}", self.realms.installer, page::starter(&worker.name, self.moment));
            self.tell(session, &runtime::EvaluateParams::new(source));
        }
    }

    /// A worker stays at its first statement until its start has a place in the log, and takes its time from there.
    pub(in crate::browser) fn let_worker_run(&mut self, session: &str) {
        if self.tabs.workers.open.get_mut(session).is_some_and(|worker| std::mem::take(&mut worker.is_held)) {
            self.tell(session, &runtime::EvaluateParams::new(page::call("startClock", json!([self.moment]))));
            self.tell(session, &debugger::DisableParams::default());
        }
    }
}
