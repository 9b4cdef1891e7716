//! What the page should come to after each step, and which of its pixels are excused.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock, Mutex, PoisonError},
    time::Duration,
};

use reenact_recorder::{Expected, Part, Survey, Variables};
use reenact_store::{
    Frame, Log, Run,
    event::{Notice, PlaceholderKind, Rect, Request},
};
use regex::Regex;

use crate::{
    Result,
    aim::Arrivals,
    diff::{Address, Eye, Lens, address, masked},
    events,
    live::{Typed, changes_state},
};

/// A shorter text may be part of another by chance.
const MIN_TELLING_CHARS: usize = 8;

/// What all the steps of one check share.
#[derive(Debug)]
pub(super) struct Script {
    pub lens: Arc<Lens>,
    pub states: Vec<State>,
    /// The writes that the live page has made so far.
    pub sent: Mutex<HashSet<Address>>,
    pub arrivals: Arc<Arrivals>,
    variables: Variables,
    has_codes: bool,
    /// The requests that outlived their step in the recording, such as long polls.
    unawaited: HashSet<Address>,
}

#[derive(Debug)]
pub(super) struct State {
    pub frame: Frame,
    /// The text and the controls as they were shown.
    shown: [String; 2],
    /// The URL, the text and the controls through the lens.
    pub words: [String; 3],
    writes: Vec<Address>,
    timeouts_left: Vec<u32>,
}

#[derive(Debug)]
pub(super) struct Expectation {
    pub script: Arc<Script>,
    pub step: usize,
    pub patience: Duration,
}

impl Script {
    /// `shown` is the recording or its reference.
    pub fn new(shown: (&Log, &Run), typed: &Typed, lens: Lens, variables: Variables) -> Result<Self> {
        let has_codes = typed.slots().iter().any(|slot| slot.kind == PlaceholderKind::OneTimeCode);
        let (states, sent, arrivals, unawaited) = Default::default();
        let mut script = Self { lens: Arc::new(lens), states, sent, arrivals, variables, has_codes, unawaited };
        for step in events::finished_steps(shown.1) {
            let Some(seen) = &step.observation else { continue };
            let [text, controls] = match masked(shown.1, step.index).and_then(|masked| masked.rest.clone()) {
                Some(rest) if !script.lens.ignore.selectors.is_empty() => rest,
                _ => [shown.0.text(&seen.text)?, shown.0.text(&seen.controls)?],
            };
            let cancelled = step
                .notices()
                .filter_map(|notice| if let Notice::Cancelled { exchange } = notice { Some(*exchange) } else { None });
            let ended: HashSet<_> = step.inputs().filter_map(|input| input.exchange()).chain(cancelled).collect();
            let outlived = step.requests().filter(|request| !ended.contains(&request.exchange));
            script.unawaited.extend(outlived.map(|request| address(request, Eye::Left, &script.lens)));
            script.arrivals.note(&script.lens, Eye::Left, script.states.len(), &text);
            let timeouts_left = step.notices().find_map(|notice| match notice {
                Notice::TimeoutsLeft { delays_ms } => Some(delays_ms.clone()),
                _ => None,
            });
            script.states.push(State {
                timeouts_left: timeouts_left.unwrap_or_default(),
                frame: seen.frame.clone(),
                words: script.words(Eye::Left, &seen.url, &text, &controls),
                shown: [text, controls],
                writes: step.requests().filter_map(|request| script.write(request, Eye::Left)).collect(),
            });
        }
        Ok(script)
    }

    /// The request's address, if it changes state and is not ignored.
    pub fn write(&self, request: &Request, eye: Eye) -> Option<Address> {
        let counts = changes_state(request) && !self.lens.ignore.drops(&self.lens.filled(eye, &request.url));
        counts.then(|| address(request, eye, &self.lens))
    }

    pub fn shows(&self, step: usize, survey: &Survey) -> bool {
        self.states[step].words == self.words(Eye::Right, &survey.url, &survey.text, &survey.controls)
    }

    /// Whether the text and the controls are those of `step`, whatever the URL.
    pub fn reads_like(&self, step: usize, survey: &Survey) -> bool {
        self.states[step].words[1..] == self.words(Eye::Right, "", &survey.text, &survey.controls)[1..]
    }

    fn words(&self, eye: Eye, url: &str, text: &str, controls: &str) -> [String; 3] {
        [self.lens.url(eye, &self.variables.conceal(url)), self.text(eye, text), self.text(eye, controls)]
    }

    /// A live page has the real secrets, where its log will have stand-ins.
    pub fn text(&self, eye: Eye, text: &str) -> String {
        static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b\d{6}\b|\{\{\w+\}\}").expect("it is valid"));
        let text = self.lens.text(eye, &self.variables.conceal(text));
        if self.has_codes { CODE.replace_all(&text, "…").into_owned() } else { text }
    }

    /// The lines and table cells that differ from those of `step`, but only in ways that are excused.
    pub fn excused(&self, step: usize, survey: &Survey) -> Vec<String> {
        let state = &self.states[step];
        let cells: HashSet<_> = state.shown.iter().flat_map(|text| text.split(['\n', '\t'])).collect();
        let expected: HashSet<_> = state.words[1..].iter().flat_map(|text| text.lines()).collect();
        let lines = survey.text.lines().chain(survey.controls.lines());
        let new = lines.filter(|line| line.split('\t').any(|cell| !cells.contains(cell)));
        let excused = new.filter(|line| expected.contains(self.text(Eye::Right, line).as_str()));
        excused.flat_map(|line| line.split('\t')).filter(|cell| !cells.contains(cell)).map(squeezed).collect()
    }
}

/// The places of ignored elements, and of the parts that show an `excused` text.
pub(crate) fn areas(parts: &[Part], excused: &[String]) -> Vec<Rect> {
    let holds = |whole: &str, part: &str| whole == part || (part.len() >= MIN_TELLING_CHARS && whole.contains(part));
    let is_excused = |line: String| !line.is_empty() && excused.iter().any(|text| holds(&line, text));
    let parts = parts.iter().filter(|part| part.is_ignored || part.text.lines().map(squeezed).any(is_excused));
    parts.map(|part| part.area).collect()
}

/// Without what style sheets do to a text.
fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<String>().to_lowercase()
}

impl Expected for Expectation {
    fn ignored(&self) -> &[String] {
        &self.script.lens.ignore.selectors
    }

    fn is_shown(&self, survey: &Survey) -> bool {
        let sent = self.script.sent.lock().unwrap_or_else(PoisonError::into_inner);
        self.script.states[self.step].writes.iter().all(|write| sent.contains(write))
            && self.script.shows(self.step, survey)
    }

    fn awaits(&self, request: &Request) -> bool {
        let Script { lens, unawaited, .. } = &*self.script;
        let is_drained = self.is_last() && changes_state(request);
        !lens.ignore.drops(&request.url) && (is_drained || !unawaited.contains(&address(request, Eye::Right, lens)))
    }

    fn is_last(&self) -> bool {
        self.step + 1 == self.script.states.len()
    }

    fn timeouts_left(&self) -> &[u32] {
        &self.script.states[self.step].timeouts_left
    }

    fn patience(&self) -> Duration {
        self.patience
    }

    fn frame(&self) -> Option<&Frame> {
        Some(&self.script.states[self.step].frame)
    }
}
