//! Compares the requests of a check with its recording's, by method, path and status.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::LazyLock,
};

use reenact_store::{
    Run,
    event::{Event, ExchangeId, Input, Request, RequestKind},
};
use regex::Regex;

use super::{Answer, Difference, Eye, Lens, Note, RequestSummary, Unpaired, pairing::without, traffic};
use crate::{events, live::changes_state};

/// A method and a URL without its query.
pub(crate) type Address = (String, String);

/// A write that follows its action by no more than this was debounced, and is as much the action's as any.
const DEBOUNCE_MS: u64 = 700;

pub(super) struct LiveTraffic {
    /// For each run, the requests of each step.
    calls: [HashMap<usize, Vec<Call>>; 2],
    /// For each run, the calls whose number and step depend on timing.
    recurring: [HashSet<(Address, Answer)>; 2],
    /// The reads that ended alike in both runs, such as a poll, whatever it was told before the job was done.
    concluded: HashSet<Address>,
}

#[derive(Clone)]
struct Call {
    address: Address,
    /// Before ignore rules.
    path: String,
    answer: Answer,
    /// A read, or a write that a timer may have made.
    may_recur: bool,
    is_read: bool,
    is_dropped: bool,
}

impl LiveTraffic {
    pub fn new(runs: [&Run; 2], lens: &Lens) -> Self {
        let calls = [(Eye::Left, runs[0]), (Eye::Right, runs[1])].map(|(eye, run)| calls(run, eye, lens));
        let recurring = calls
            .each_ref()
            .map(|steps| steps.values().flatten().filter(|call| call.may_recur).map(Call::key).collect());
        let [left, right] = calls.each_ref().map(last_reads);
        let concluded = left.into_iter().filter(|(address, answer)| right.get(address) == Some(answer));
        Self { concluded: concluded.map(|(address, _)| address.clone()).collect(), calls, recurring }
    }

    pub fn compare(&self, step: usize) -> (Option<Difference>, Option<Note>) {
        let [left, right] = self.calls.each_ref().map(|steps| steps.get(&step).cloned().unwrap_or_default());
        let exact = Unpaired::of(left.clone(), right.clone(), |call| {
            (call.address.0.clone(), call.path.clone(), call.answer.clone())
        });
        let Unpaired { mut only_left, mut only_right } = Unpaired::of(left, right, Call::key);
        let counts = |call: &Call, other: usize| {
            let is_interim = !call.answer.is_error() && self.concluded.contains(&call.address);
            !(call.is_dropped || is_interim || (call.may_recur && self.recurring[other].contains(&call.key())))
        };
        only_left.retain(|call| counts(call, 1));
        only_right.retain(|call| counts(call, 0));
        // An answer that the recording never waited for may be anything but an error.
        let unawaited: Vec<_> =
            only_left.iter().filter(|call| call.answer == Answer::Pending).map(Call::outline).collect();
        let sound = only_right.iter().map(Call::outline).filter(|outline| unawaited.contains(outline)).collect();
        let unpaired = Unpaired {
            only_left: without(only_left, sound, Call::outline),
            only_right: without(only_right, unawaited, Call::outline),
        };

        let excused = (exact.only_left.len() + exact.only_right.len())
            .saturating_sub(unpaired.only_left.len() + unpaired.only_right.len());
        let note = (excused > 0).then_some(Note::RequestsExcused { count: excused });
        ((!unpaired.is_empty()).then(|| Difference::Requests(unpaired.map(Call::summary))), note)
    }
}

impl Call {
    fn key(&self) -> (Address, Answer) {
        (self.address.clone(), self.answer.clone())
    }

    fn outline(&self) -> (Address, bool) {
        (self.address.clone(), self.answer.is_error())
    }

    fn summary(self) -> RequestSummary {
        RequestSummary { method: self.address.0, url: self.address.1, answer: self.answer }
    }
}

impl Answer {
    pub fn is_error(&self) -> bool {
        !matches!(self, Self::Status(..400) | Self::Pending)
    }
}

/// What a request is compared as. Every build gives its files new hashes, so those are left out.
pub(crate) fn address(request: &Request, eye: Eye, lens: &Lens) -> Address {
    static HASH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[.-](?:[0-9a-f]{6,}|[\w-]?\w*[0-9A-Z][\w]{4,})((?:\.chunk|\.min)?\.\w+)$").expect("it is valid")
    });
    let url = lens.url(eye, &request.url);
    let is_asset = matches!(request.kind, RequestKind::Script | RequestKind::Stylesheet | RequestKind::Font);
    let path = without_query(&url);
    (request.method.clone(), if is_asset { HASH.replace(path, ".…$1").into_owned() } else { path.to_owned() })
}

fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or_default()
}

fn last_reads(calls: &HashMap<usize, Vec<Call>>) -> HashMap<&Address, &Answer> {
    let in_order: BTreeMap<_, _> = calls.iter().collect();
    let reads = in_order.into_values().flatten().filter(|call| call.is_read && call.answer != Answer::Pending);
    reads.map(|call| (&call.address, &call.answer)).collect()
}

/// The requests that a timer may have made, as opposed to an action.
fn timed_requests(run: &Run) -> HashSet<ExchangeId> {
    let (mut timed, mut step, mut passed_ms) = (HashSet::new(), 0, 0);
    for (place, event) in events::placed(run) {
        if std::mem::replace(&mut step, place.step) != place.step || !place.after_action {
            passed_ms = 0;
        }
        match event {
            Event::Input(Input::Tick { by_ms, .. }) => passed_ms += u64::from(*by_ms),
            Event::Request(request) => {
                // To send one of these twice does no more than to send it once.
                let is_idempotent = ["PUT", "DELETE"].contains(&request.method.as_str());
                if !place.after_action || passed_ms > if is_idempotent { 0 } else { DEBOUNCE_MS } {
                    timed.insert(request.exchange);
                }
            }
            _ => {}
        }
    }
    timed
}

fn calls(run: &Run, eye: Eye, lens: &Lens) -> HashMap<usize, Vec<Call>> {
    let timed = timed_requests(run);
    let call = |sent: traffic::Sent| {
        let url = lens.filled(eye, &sent.request.url);
        Call {
            address: address(sent.request, eye, lens),
            path: without_query(&url).to_owned(),
            may_recur: !changes_state(sent.request) || timed.contains(&sent.request.exchange),
            is_read: !changes_state(sent.request),
            is_dropped: sent.abandoned || lens.ignore.drops(&url),
            answer: match sent.answer {
                Answer::Failure(reason) => Answer::Failure(lens.filled(eye, &reason)),
                answer => answer,
            },
        }
    };
    let steps = traffic::by_step(run, usize::MAX, None);
    steps.into_iter().map(|(step, sent)| (step, sent.into_iter().map(call).collect())).collect()
}
