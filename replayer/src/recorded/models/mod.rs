//! A recorded run in the place of an outside agent's models. `docs/model-proxy.md` says how requests are matched.

mod comparison;
mod report;
mod variation;

use std::sync::{Mutex, MutexGuard};

use async_trait::async_trait;
use comparison::{Body, Comparison};
use reenact_recorder::model::proxy::{Answer, Call, Models, Route, Service};
use reenact_store::{
    Run,
    event::{BodyPart, Event, ModelRequest, ModelResponse},
};
pub use report::{Departure, LooseMatch, ModelReport, RequestChange};
use tokio_util::sync::CancellationToken;
pub(crate) use variation::Variations;

use crate::{Result, typed::TypedSecrets};

/// How many calls that are still to be made a request is compared with. An agent may make several at once.
const LOOKAHEAD: usize = 16;

/// Answers each request that matches a recorded one, until one departs. It reaches no network.
pub struct RecordedModels {
    calls: Vec<RecordedCall>,
    last_step: u32,
    progress: Mutex<Progress>,
    departed: CancellationToken,
}

struct RecordedCall {
    /// The one that followed.
    step: u32,
    /// Absent if the call was reenact's own.
    route: Option<Route>,
    request: ModelRequest,
    response: Option<ModelResponse>,
}

struct Progress {
    /// The indexes of the calls that are still to be made.
    pending: Vec<usize>,
    variations: Variations,
    report: ModelReport,
}

impl RecordedModels {
    pub fn new(run: &Run) -> Result<Self> {
        let last_step = run.steps.len() as u32;
        let in_steps = run.steps.iter().flat_map(|step| {
            step.before
                .iter()
                .map(|entry| (step.index, entry))
                .chain(step.after.iter().map(|entry| (step.index + 1, entry)))
        });
        let mut calls = Vec::<RecordedCall>::new();
        for (step, entry) in in_steps.chain(run.trailing.iter().map(|entry| (last_step, entry))) {
            match (&entry.event, calls.last_mut()) {
                (Event::ModelRequest(request), _) => calls.push(RecordedCall {
                    step,
                    route: Route::of(request),
                    request: request.clone(),
                    response: None,
                }),
                (Event::ModelResponse(response), Some(call)) => call.response = Some(response.clone()),
                _ => {}
            }
        }
        let malformed =
            || reenact_store::Error::MalformedRun("a model request keeps more of the last than there is".into());
        calls.iter().try_fold(Vec::new(), |previous, call| call.request.whole_body(&previous)).ok_or_else(malformed)?;

        let pending =
            (0..calls.len()).filter(|&at| calls[at].route.is_some() && calls[at].response.is_some()).collect();
        let stand_ins = TypedSecrets::of(run).stand_ins().map(str::to_owned).collect();
        let variations = Variations::of(run, stand_ins);
        let progress = Mutex::new(Progress { pending, variations, report: ModelReport::default() });
        Ok(Self { calls, last_step, progress, departed: CancellationToken::new() })
    }

    /// Resolves at the first request that departs from the recording.
    pub async fn departed(&self) -> Departure {
        self.departed.cancelled().await;
        self.progress().report.departure.clone().expect("it is set before the token is cancelled")
    }

    /// For when the agent has ended. A recorded call that it did not make is a departure too.
    pub fn report(&self) -> ModelReport {
        let progress = self.progress();
        let missed = progress.pending.first().map(|&index| {
            let cause = format!(
                "the agent ended without making it ({} of the recorded calls are left)",
                progress.pending.len()
            );
            self.departure(index, cause, Vec::new())
        });
        ModelReport { departure: progress.report.departure.clone().or(missed), ..progress.report.clone() }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().expect("no holder panics")
    }

    fn departure(&self, index: usize, cause: String, changes: Vec<RequestChange>) -> Departure {
        let step = self.calls.get(index).map_or(self.last_step, |call| call.step);
        Departure { call: index + 1, step, cause, changes }
    }

    fn bodies(&self) -> impl Iterator<Item = Vec<&BodyPart>> {
        self.calls.iter().scan(Vec::new(), |previous, call| {
            *previous = call.request.whole_body(previous)?;
            Some(previous.clone())
        })
    }

    fn take(&self, call: &Call, progress: &mut Progress) -> std::result::Result<ModelResponse, Departure> {
        let (route, body) = (call.route(), Body::of(call.body()));
        let candidates = &progress.pending[..progress.pending.len().min(LOOKAHEAD)];
        let recorded = self.bodies().enumerate().filter(|(index, _)| candidates.contains(index)).take(candidates.len());
        let mut comparisons = recorded.map(|(index, parts)| {
            let then = (self.calls[index].route.as_ref(), &Body::of(parts));
            (index, Comparison::of(then, (&route, &body), &progress.variations))
        });
        let Some(next) = comparisons.next() else {
            let cause = format!("the recording has no further call, and the agent sent {route}");
            return Err(self.departure(self.calls.len(), cause, Vec::new()));
        };
        let (index, mut comparison) = match next {
            (_, Comparison { ref changes, .. }) if changes.is_empty() => next,
            (index, Comparison { changes, .. }) => comparisons
                .find(|(_, later)| later.changes.is_empty())
                .ok_or_else(|| self.departure(index, "its request differs".into(), changes))?,
        };
        let Some(mut response) = self.calls[index].response.clone().filter(Answer::can_repeat) else {
            return Err(self.departure(
                index,
                "its answer was not text, so the log does not hold it".into(),
                Vec::new(),
            ));
        };
        if index != progress.pending[0] {
            comparison.reasons.push(format!("it came before call {}", progress.pending[0] + 1));
        }
        progress.pending.retain(|pending| *pending != index);
        progress.variations.remember(comparison.renamed);
        response.body = progress.variations.in_present_terms(&response.body);
        match comparison.reasons {
            reasons if reasons.is_empty() => progress.report.exact += 1,
            reasons => {
                progress.report.loose.push(LooseMatch { call: index + 1, step: self.calls[index].step, reasons })
            }
        }
        Ok(response)
    }

    fn has_used(&self, service: Service) -> bool {
        self.calls.iter().any(|call| call.request.provider == service.name())
    }
}

#[async_trait]
impl Models for RecordedModels {
    fn services(&self) -> Vec<Service> {
        Service::offered(self.has_used(Service::Azure), self.has_used(Service::OpenAi))
    }

    /// Only those that were used, since an agent may choose its model by which key it finds.
    fn keyless_services(&self) -> Vec<Service> {
        Service::ALL.into_iter().filter(|service| self.has_used(*service)).collect()
    }

    async fn answer(&self, call: &Call) -> std::result::Result<Answer, String> {
        let taken = {
            let mut progress = self.progress();
            let taken = progress.report.departure.clone().map_or_else(|| self.take(call, &mut progress), Err);
            progress.report.departure = taken.as_ref().err().cloned();
            taken
        };
        match taken {
            Ok(response) => Answer::repeating(response).await,
            Err(departure) => {
                self.departed.cancel();
                Ok(Answer::bad_request(&departure.headline()))
            }
        }
    }
}
