//! The way to the worker, in which events get their order.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, mpsc},
};

use super::{Listener, now, worker::Message};
use crate::{
    event::{Entry, Event},
    reader::lock,
};

pub struct Queue {
    sender: mpsc::Sender<Message>,
    listener: Option<Listener>,
    line: Mutex<Line>,
}

struct Line {
    /// Absent once the run has ended.
    next_seq: Option<u64>,
    /// The oldest open reservation and all that came after it, each with its time.
    waiting: VecDeque<(i64, Place)>,
    reservations: u64,
}

enum Place {
    Reserved(u64),
    Filled(Option<Box<Event>>),
}

/// A place in the run for an event that is not known yet. Later ones are written once it is filled or dropped.
pub struct Reservation {
    queue: Arc<Queue>,
    number: u64,
}

impl Queue {
    /// For a run whose first event has been written.
    pub fn new(sender: mpsc::Sender<Message>, listener: Option<Listener>) -> Self {
        let line = Line { next_seq: Some(1), waiting: VecDeque::new(), reservations: 0 };
        Self { sender, listener, line: Mutex::new(line) }
    }

    pub fn append(&self, event: Event) {
        let mut line = lock(&self.line);
        line.waiting.push_back((now(), Place::Filled(Some(Box::new(event)))));
        self.pass_on(&mut line);
    }

    pub fn reserve(self: &Arc<Self>) -> Reservation {
        let mut line = lock(&self.line);
        line.reservations += 1;
        let number = line.reservations;
        line.waiting.push_back((now(), Place::Reserved(number)));
        Reservation { queue: self.clone(), number }
    }

    /// Gives up the open reservations, so that what waits behind them is written.
    pub fn cancel_reservations(&self) {
        let mut line = lock(&self.line);
        line.waiting.retain(|(_, place)| matches!(place, Place::Filled(_)));
        self.pass_on(&mut line);
    }

    pub fn send(&self, message: Message) {
        // With the worker gone, the dropped reply tells whoever waits.
        let _ = self.sender.send(message);
    }

    fn fill(&self, number: u64, event: Option<Event>) {
        let mut line = lock(&self.line);
        let is_it = |(_, place): &&mut (i64, Place)| matches!(*place, Place::Reserved(own) if own == number);
        if let Some((_, place)) = line.waiting.iter_mut().find(is_it) {
            *place = Place::Filled(event.map(Box::new));
            self.pass_on(&mut line);
        }
    }

    fn pass_on(&self, line: &mut Line) {
        while let Some((unix_ms, place)) = line.waiting.pop_front_if(|(_, place)| matches!(place, Place::Filled(_))) {
            let (Some(seq), Place::Filled(Some(event))) = (line.next_seq, place) else { continue };
            line.next_seq = (!matches!(*event, Event::RunEnded(_))).then_some(seq + 1);
            let entry = Entry { seq, unix_ms, event: *event };
            if let Some(listener) = &self.listener {
                listener(&entry);
            }
            self.send(Message::Entry(Box::new(entry)));
        }
    }
}

impl Reservation {
    pub fn fill(self, event: Event) {
        self.queue.fill(self.number, Some(event));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.queue.fill(self.number, None);
    }
}
