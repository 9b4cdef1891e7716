//! Who is calling, and what is theirs.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{extract::FromRequestParts, http::request::Parts};
use reenact_store::Hash;
use tokio::sync::{Semaphore, watch};

use super::{jobs::Job, live::Sandbox, lock, streams};
use crate::settings;

const SIGNATURE: &str = "visitor ";
/// After this, a visitor with nothing open is dropped from memory. The log has their archives.
const REMEMBERED: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Visitors(Mutex<HashMap<String, (Arc<Visitor>, Instant)>>);

pub struct Visitor {
    /// A hash of the cookie, which the log holds in its place.
    key: String,
    /// Open and archived, oldest first.
    pub sandboxes: Mutex<Vec<Arc<Sandbox>>>,
    /// Held while archives are restored or erased.
    pub archiving: Mutex<()>,
    pub jobs: Mutex<Vec<Arc<Job>>>,
    pub stream_slots: Arc<Semaphore>,
    /// Wakes the event streams, which then look for what is new.
    pub changes: watch::Sender<()>,
}

#[derive(Clone)]
pub struct Caller {
    pub visitor: Arc<Visitor>,
    pub is_operator: bool,
}

impl Visitors {
    pub fn with_secret(&self, secret: &str) -> Arc<Visitor> {
        self.with_key(format!("{:.32}", Hash::of(secret.as_bytes()).to_string()))
    }

    pub fn with_key(&self, key: String) -> Arc<Visitor> {
        let mut all = lock(&self.0);
        if !all.contains_key(&key) {
            all.retain(|_, (visitor, seen)| Arc::strong_count(visitor) > 1 || visitor.is_worth_keeping(*seen));
        }
        let new = |key: &String| {
            let (sandboxes, archiving, jobs, changes) = Default::default();
            let stream_slots = Arc::new(Semaphore::new(streams::MAX_OF_A_VISITOR));
            (Arc::new(Visitor { key: key.clone(), sandboxes, archiving, jobs, stream_slots, changes }), Instant::now())
        };
        let (visitor, seen) = all.entry(key).or_insert_with_key(new);
        *seen = Instant::now();
        visitor.clone()
    }

    pub fn sandboxes(&self) -> Vec<Arc<Sandbox>> {
        lock(&self.0).values().flat_map(|(visitor, _)| visitor.sandboxes()).collect()
    }
}

impl Visitor {
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Whether a run with this operator was started by this visitor.
    pub fn signed(&self, operator: &str) -> bool {
        operator.rsplit_once(SIGNATURE).is_some_and(|(_, key)| key == self.key)
    }

    pub fn sandboxes(&self) -> Vec<Arc<Sandbox>> {
        lock(&self.sandboxes).clone()
    }

    fn is_worth_keeping(&self, seen: Instant) -> bool {
        let sandboxes = lock(&self.sandboxes);
        let has_any = !sandboxes.is_empty() || !lock(&self.jobs).is_empty();
        (has_any && seen.elapsed() < REMEMBERED) || sandboxes.iter().any(|sandbox| !sandbox.is_archived())
    }
}

impl Caller {
    /// Who is logged as the operator of this caller's runs.
    pub fn signature(&self) -> String {
        let user = if self.is_operator { format!("{}, as ", settings::operator()) } else { String::new() };
        format!("{user}{SIGNATURE}{}", self.visitor.key)
    }

    pub fn may_see(&self, operator: &str) -> bool {
        self.is_operator || self.visitor.signed(operator)
    }

    /// Whether repeating a run may use the operator's secrets, files and commands. A visitor's run could be made to
    /// send them anywhere.
    pub fn trusts(&self, operator: &str) -> bool {
        self.is_operator && !operator.starts_with(SIGNATURE)
    }

    /// The caller as the maker of a run that repeats another, which must not be trusted more than that one is.
    pub fn repeating(&self, operator: &str) -> Self {
        Self { visitor: self.visitor.clone(), is_operator: self.trusts(operator) }
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(parts.extensions.get().cloned().expect("every request has passed the entrance"))
    }
}
