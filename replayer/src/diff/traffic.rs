//! Compares the requests of each step, and what a replay sent on its sockets.

use std::collections::{BTreeMap, HashMap, HashSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use reenact_store::{
    Hash, Log, Run, RunStep,
    event::{AnswerSource, Event, ExchangeId, Input, Notice, Request, RunKind, SocketEvent, SocketMessage},
};

use super::{
    Answer, Difference, LineDiff, Note, RequestSummary, Side, Unpaired,
    pairing::{without, without_blob_ids},
};
use crate::{Result, events, matching::with_sorted_query};

/// Larger bodies are files, whose lines would explain nothing.
const MAX_EXPLAINED_BODY_BYTES: u64 = 1 << 20;
const SWITCHING_PROTOCOLS: u16 = 101;

pub(super) struct Traffic<'a> {
    logs: [&'a Log; 2],
    /// For each run, the requests of each step.
    requests: [HashMap<usize, Vec<Sent<'a>>>; 2],
    /// The left run's requests, if the right run is its replay and so uses its exchange ids.
    recorded: Option<HashMap<ExchangeId, Recorded<'a>>>,
}

pub(super) struct Recorded<'a> {
    request: &'a Request,
    step: usize,
    /// Whether it came after the previous step's observation but before any further action.
    between_steps: bool,
}

pub(super) struct Sent<'a> {
    pub request: &'a Request,
    /// What it is compared as: itself, or the recorded request that it was loosely matched to.
    counts_as: &'a Request,
    pub answer: Answer,
    /// A GET that the page cancelled before any answer. Whether it even leaves the page is a race.
    pub abandoned: bool,
}

impl<'a> Traffic<'a> {
    /// An answer counts if it came within the first `shared_steps`, which both runs finished.
    pub fn new(left: Side<'a>, right: Side<'a>, is_replay: bool, shared_steps: usize) -> Self {
        let recorded = is_replay.then(|| recorded_requests(left.1));
        let requests = [by_step(left.1, shared_steps, None), by_step(right.1, shared_steps, recorded.as_ref())];
        Self { logs: [left.0, right.0], requests, recorded }
    }

    pub fn compare(&self, left: &RunStep, right: &RunStep) -> Result<(Vec<Difference>, Vec<Note>)> {
        let [ours, theirs] = self.requests.each_ref().map(|steps| steps.get(&(left.index as usize)));
        let [(left_abandoned, ours), (right_abandoned, theirs)]: [(Vec<_>, Vec<_>); 2] =
            [ours, theirs].map(|sent| sent.into_iter().flatten().partition(|sent| sent.abandoned));
        let notes = theirs.iter().filter_map(|sent| sent.scored_note()).collect();

        let mut unpaired = Unpaired::of(ours, theirs, |sent| (sent.address(), self.body(sent), sent.answer.clone()));
        // A request that one run abandoned may have lived a little longer in the other.
        let excuse = |sent, abandoned: Vec<&Sent>| {
            let key = |sent: &&Sent| (sent.address(), sent.answer == Answer::Missing);
            without(sent, abandoned.iter().map(|sent| (sent.address(), false)).collect(), key)
        };
        unpaired.only_left = excuse(unpaired.only_left, right_abandoned);
        unpaired.only_right = excuse(unpaired.only_right, left_abandoned);

        let body = self.explain_body(&unpaired)?;
        let requests = (!unpaired.is_empty()).then(|| Difference::Requests(unpaired.map(Sent::summary)));
        Ok((requests.into_iter().chain(body).chain(self.compare_sockets(left, right)).collect(), notes))
    }

    /// Two unrelated runs have their own ids, times and tokens, so only a replay's bodies are compared.
    fn body(&self, sent: &Sent) -> Option<Hash> {
        sent.counts_as.body.as_ref().filter(|_| self.recorded.is_some()).map(|body| body.hash)
    }

    /// Shows the first request that has its counterpart's address but another body.
    fn explain_body(&self, unpaired: &Unpaired<&Sent>) -> Result<Option<Difference>> {
        let olds: HashMap<_, _> = unpaired.only_left.iter().rev().map(|old| (old.address(), old)).collect();
        let mut pairs = unpaired.only_right.iter().filter_map(|new| Some((olds.get(&new.address())?, new)));
        let Some((old, new)) = pairs.find(|(old, new)| self.body(old) != self.body(new)) else { return Ok(None) };
        let bodies = [old, new].map(|sent| sent.request.body.as_ref());
        if bodies.iter().flatten().any(|body| body.len > MAX_EXPLAINED_BODY_BYTES) {
            return Ok(None);
        }
        let text = |side: usize| -> Result<String> {
            let bytes = bodies[side].map(|body| self.logs[side].blob(body)).transpose()?.unwrap_or_default();
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let RequestSummary { method, url, .. } = new.summary();
        Ok(Some(Difference::RequestBody { method, url, lines: LineDiff::between(&text(0)?, &text(1)?) }))
    }

    fn compare_sockets(&self, left: &RunStep, right: &RunStep) -> Vec<Difference> {
        let Some(recorded) = &self.recorded else { return Vec::new() };
        let mut sockets = BTreeMap::<ExchangeId, [Vec<&SocketMessage>; 2]>::new();
        for (side, step) in [left, right].into_iter().enumerate() {
            for notice in step.notices() {
                if let Notice::SocketSent { exchange, message } = notice {
                    sockets.entry(*exchange).or_default()[side].push(message);
                }
            }
        }
        let unequal = sockets.into_iter().filter(|(_, [left, right])| left != right);
        unequal
            .filter_map(|(exchange, messages)| {
                let [left, right] = messages.map(|messages| messages.into_iter().map(message_line).collect::<String>());
                let url = recorded.get(&exchange).map_or("a socket that was not recorded", |found| &found.request.url);
                let differs = left != right;
                differs.then(|| Difference::SocketMessages { url: url.into(), lines: LineDiff::between(&left, &right) })
            })
            .collect()
    }
}

impl Sent<'_> {
    fn address(&self) -> (String, String) {
        (self.counts_as.method.clone(), with_sorted_query(&without_blob_ids(&self.counts_as.url)))
    }

    fn summary(&self) -> RequestSummary {
        let Request { method, url, .. } = self.request;
        RequestSummary { method: method.clone(), url: url.clone(), answer: self.answer.clone() }
    }

    fn scored_note(&self) -> Option<Note> {
        let was_scored = self.request.source == AnswerSource::Scored && !std::ptr::eq(self.request, self.counts_as);
        was_scored.then(|| {
            let RequestSummary { method, url, .. } = self.summary();
            Note::ScoredMatch { method, url, recorded_url: self.counts_as.url.clone() }
        })
    }
}

fn recorded_requests(run: &Run) -> HashMap<ExchangeId, Recorded<'_>> {
    let placed = events::placed(run).filter_map(|(place, event)| match event {
        Event::Request(request) => {
            let between_steps = !place.after_action;
            Some((request.exchange, Recorded { request, step: place.step as usize, between_steps }))
        }
        _ => None,
    });
    placed.collect()
}

pub(super) fn by_step<'a>(
    run: &'a Run,
    shared_steps: usize,
    recorded: Option<&HashMap<ExchangeId, Recorded<'a>>>,
) -> HashMap<usize, Vec<Sent<'a>>> {
    let (mut answers, mut answered, mut abandoned) = (HashMap::new(), HashSet::new(), HashSet::new());
    for (place, event) in events::placed(run) {
        match event {
            Event::Input(input) => {
                let Some((exchange, answer)) = input.exchange().zip(answer_in(input)) else { continue };
                if answered.insert(exchange) && (place.step as usize) < shared_steps && !abandoned.contains(&exchange) {
                    answers.insert(exchange, answer);
                }
            }
            Event::Notice(Notice::Cancelled { exchange }) if !answered.contains(exchange) => {
                abandoned.insert(*exchange);
            }
            _ => {}
        }
    }

    let mut steps = HashMap::<_, Vec<_>>::new();
    for (place, event) in events::placed(run) {
        let Event::Request(request) = event else { continue };
        // A fork was given a failure instead, and so is its replay.
        let is_missing = request.source == AnswerSource::Missing && run.start.kind != RunKind::Fork;
        let twin = recorded.and_then(|recorded| recorded.get(&request.exchange)).filter(|_| !is_missing);
        let is_loose = matches!(request.source, AnswerSource::Normalised | AnswerSource::Scored);
        // What the recording logged just after an observation may beat that observation in a replay.
        let step = place.step as usize;
        let early = twin.is_some_and(|twin| twin.between_steps && twin.step == step + 1);
        steps.entry(step + usize::from(early)).or_default().push(Sent {
            request,
            counts_as: twin.filter(|_| is_loose).map_or(request, |twin| twin.request),
            answer: if is_missing {
                Answer::Missing
            } else {
                answers.remove(&request.exchange).unwrap_or(Answer::Pending)
            },
            abandoned: request.method == "GET" && abandoned.contains(&request.exchange),
        });
    }
    steps
}

fn answer_in(input: &Input) -> Option<Answer> {
    match input {
        Input::Response { head, .. } | Input::StreamStart { head, .. } => Some(Answer::Status(head.status)),
        Input::Failure { reason, .. } => Some(Answer::Failure(reason.clone())),
        Input::Socket { event: SocketEvent::Open { .. }, .. } => Some(Answer::Status(SWITCHING_PROTOCOLS)),
        Input::Socket { .. } => Some(Answer::Failure("ConnectionFailed".into())),
        _ => None,
    }
}

fn message_line(message: &SocketMessage) -> String {
    match message {
        SocketMessage::Text(text) => {
            format!("text {}\n", without_blob_ids(text).replace('\\', "\\\\").replace('\n', "\\n"))
        }
        SocketMessage::Binary(bytes) => format!("binary {}\n", BASE64_STANDARD.encode(bytes)),
    }
}
