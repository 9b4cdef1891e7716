//! When a recorded answer is handed to a fork. A socket, a stream or a long poll answers over many steps.

use std::sync::LazyLock;

use reenact_store::event::{ExchangeId, Input, RequestKind, SocketMessage};
use regex::Regex;

use super::site::Site;

#[derive(Clone)]
pub(super) struct Answer {
    pub input: Input,
    /// The parent's step that it came in.
    pub step: u32,
    pub cue: Cue,
}

/// What an answer followed, within its step.
#[derive(Clone, Copy)]
pub(super) enum Cue {
    /// The request itself.
    Opening,
    /// This one of the messages that the page sent on the same socket.
    Message(usize),
    /// A move elsewhere, such as a form that a stream then tells of.
    Move,
    /// Nothing: the server sent it by itself.
    Time,
}

/// One of the fork's exchanges, with what the parent's has yet to give.
pub(super) struct Line {
    pub id: ExchangeId,
    /// The parent's exchange in the site.
    index: usize,
    waiting: Vec<Answer>,
    /// For each of the parent's messages, whether the fork has sent it.
    sent: Vec<bool>,
}

impl Line {
    /// What was sent and answered before the parent's step `from` is past.
    pub fn new(id: ExchangeId, site: &Site, index: usize, from: u32) -> Self {
        let exchange = &site.exchanges[index];
        let waiting = exchange.answers.iter().filter(|answer| answer.step >= from).cloned().collect();
        Self { id, index, waiting, sent: exchange.messages.iter().map(|(step, _)| *step < from).collect() }
    }

    pub fn is_spent(&self, site: &Site) -> bool {
        self.waiting.is_empty() && site.exchanges[self.index].request.kind != RequestKind::Socket
    }

    /// Returns whether the parent sent the same.
    pub fn hear(&mut self, message: &SocketMessage, site: &mut Site) -> bool {
        let messages = &site.exchanges[self.index].messages;
        let unsent = || (0..messages.len()).filter(|&number| !self.sent[number]);
        let same = unsent().find(|&number| messages[number].1 == *message);
        let Some(number) = same.or_else(|| unsent().find(|&number| differ_in_time(&messages[number].1, message)))
        else {
            return false;
        };
        self.sent[number] = true;
        site.moved_to = site.moved_to.max(messages[number].0);
        true
    }

    /// The answers whose cues have come. `clock` is the parent's step that the fork's time has got to.
    pub fn take_due(&mut self, site: &Site, clock: u32) -> Vec<Input> {
        let mut has_gap = false;
        let is_due = |answer: &mut Answer| {
            let is_cued = match answer.cue {
                Cue::Opening => true,
                Cue::Message(number) => self.sent[number],
                Cue::Move => answer.step <= site.moved_to,
                Cue::Time => answer.step <= clock.min(site.horizon()),
            };
            // Messages stand alone, but a stream with a hole in it means nothing.
            has_gap |= !is_cued && !matches!(answer.input, Input::Socket { .. });
            is_cued && !has_gap
        };
        self.waiting.extract_if(.., is_due).map(|answer| addressed(answer.input, self.id)).collect()
    }
}

/// The fork's clock parts from its parent's, and messages often carry it.
fn differ_in_time(a: &SocketMessage, b: &SocketMessage) -> bool {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b1\d{12}\b|\d{4}-\d\d-\d\dT[\d:.]+").expect("the pattern is valid"));
    let (SocketMessage::Text(a), SocketMessage::Text(b)) = (a, b) else { return false };
    TIME.replace_all(a, "") == TIME.replace_all(b, "")
}

fn addressed(mut input: Input, id: ExchangeId) -> Input {
    if let Input::Response { exchange, .. }
    | Input::StreamStart { exchange, .. }
    | Input::Chunk { exchange, .. }
    | Input::StreamEnd { exchange, .. }
    | Input::Failure { exchange, .. }
    | Input::Socket { exchange, .. } = &mut input
    {
        *exchange = id;
    }
    input
}
