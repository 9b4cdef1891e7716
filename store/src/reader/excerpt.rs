//! Opens one step by decoding only the batches that bear on it.

use std::collections::{BTreeMap, HashSet};

use rusqlite::Connection;

use super::Log;
use crate::{
    Fault, Result, Run,
    db::{batches, runs, runs::RunRow},
    event::{Entry, Event, ExchangeId, ModelRequest, Notice},
    format::{
        batch::{self, Chain},
        outline::Outline,
    },
};

/// A run as far as one of its steps concerns it.
#[derive(Debug)]
pub struct Excerpt {
    /// It has that step alone. Its trailing entries are the later answers to the step's requests, and the run's end.
    /// For an index past the last step it has no step, and all of the trailing entries.
    pub run: Run,
    /// The model requests of earlier steps that this one's keep parts of.
    pub earlier_requests: Vec<Entry>,
}

impl Log {
    pub fn excerpt(&self, id: &str, step: u32) -> Result<Excerpt> {
        let read = |db: &Connection| {
            let mut reading = Reading::open(db, runs::get(db, id)?)?;
            let own = reading.step(step)?;
            let earlier_requests = reading.earlier_requests(&own)?;
            let (setup, sequel) = (reading.setup(&own)?, reading.sequel(&own)?);
            Ok((reading.row, [setup, own, sequel].concat(), earlier_requests))
        };
        let (row, entries, earlier_requests) =
            self.locating(|| self.query(read).map_err(|fault| fault.within(format!("run {id}"))))?;
        self.note_read(&row);
        Ok(Excerpt { run: self.assemble(row, entries)?, earlier_requests })
    }
}

/// One run's batches, each decoded when it is first needed.
struct Reading<'a> {
    db: &'a Connection,
    row: RunRow,
    outlines: Vec<(i64, Outline)>,
    decoded: BTreeMap<usize, Vec<Entry>>,
}

impl<'a> Reading<'a> {
    fn open(db: &'a Connection, row: RunRow) -> Result<Self, Fault> {
        let outlines = batches::outlines(db, &row)?;
        let follow =
            |seq: u64, (_, next): &(i64, Outline)| (next.first_seq == seq).then(|| seq + u64::from(next.events));
        let head = outlines.last().map(|&(key, _)| batches::head(db, &row, key)).transpose()?;
        if outlines.iter().try_fold(0, follow).zip(head) != Some((row.chain.events, row.chain.head)) {
            return Err(Fault::Damaged("the events are not those that the run was written with".into()));
        }
        Ok(Self { db, row, outlines, decoded: BTreeMap::new() })
    }

    /// Checked against the chain, from the head that the batch before it states.
    fn decode(&self, index: usize) -> Result<Vec<Entry>, Fault> {
        let (key, outline) = self.outlines[index];
        let head = index.checked_sub(1).map(|before| batches::head(self.db, &self.row, self.outlines[before].0));
        let mut chain = Chain { events: outline.first_seq, head: head.unwrap_or(Ok(Chain::START.head))? };
        batch::read_batch(&batches::get(self.db, &self.row, key)?, &mut chain)
    }

    /// Those entries of a batch that are `wanted`. The step's own batches are not decoded again.
    fn pick(&self, index: usize, mut wanted: impl FnMut(&Entry) -> bool) -> Result<Vec<Entry>, Fault> {
        Ok(match self.decoded.get(&index) {
            Some(entries) => entries.iter().filter(|entry| wanted(entry)).cloned().collect(),
            None => self.decode(index)?.into_iter().filter(wanted).collect(),
        })
    }

    /// The entries after the previous step's outcome, up to this one's or to the end.
    fn step(&mut self, step: u32) -> Result<Vec<Entry>, Fault> {
        let ending = |step| self.outlines.iter().position(|(_, outline)| outline.last_step >= Some(step));
        let last_ending = self.outlines.iter().rposition(|(_, outline)| outline.last_step.is_some());
        let first = step.checked_sub(1).and_then(|previous| ending(previous).or(last_ending)).unwrap_or(0);
        let last = ending(step).unwrap_or(self.outlines.len() - 1);
        let mut own = Vec::new();
        for index in first..=last {
            let entries = self.decode(index)?;
            self.decoded.insert(index, entries);
        }
        for entry in self.decoded.values().flatten() {
            own.push(entry);
            match &entry.event {
                Event::Outcome(outcome) if outcome.step < step => own.clear(),
                Event::Outcome(_) => break,
                _ => {}
            }
        }
        Ok(own.into_iter().cloned().collect())
    }

    /// How the run and its computer began, unless that is among the step's `own` entries.
    fn setup(&self, own: &[Entry]) -> Result<Vec<Entry>, Fault> {
        let (mut setup, own_seq) = (Vec::new(), own.first().map_or(u64::MAX, |entry| entry.seq));
        for (index, (_, outline)) in self.outlines.iter().enumerate() {
            setup.extend(self.pick(index, |Entry { seq, event, .. }| {
                *seq < own_seq
                    && matches!(event, Event::RunStarted(_) | Event::BrowserStarted { .. } | Event::DesktopStarted(_))
            })?);
            if setup.len() > 1 || outline.last_step.is_some() {
                break;
            }
        }
        Ok(setup)
    }

    /// Oldest first.
    fn earlier_requests(&self, own: &[Entry]) -> Result<Vec<Entry>, Fault> {
        let mut needed = own.iter().filter_map(model_request).map(ModelRequest::reach).max().unwrap_or(0);
        let (mut found, own_seq) = (Vec::new(), own.first().map_or(0, |entry| entry.seq));
        for (index, (_, outline)) in self.outlines.iter().enumerate().rev() {
            if outline.first_seq < own_seq && outline.least_kept_parts.is_some_and(|kept| kept < needed) {
                let requests = self.pick(index, |entry| entry.seq < own_seq && model_request(entry).is_some())?;
                let supplies = |entry: &Entry| model_request(entry).is_some_and(|it| it.supplies(&mut needed));
                found.extend(requests.into_iter().rev().filter(supplies));
            }
        }
        found.reverse();
        Ok(found)
    }

    /// The heads of the answers that come after the step, and the run's end.
    fn sequel(&self, own: &[Entry]) -> Result<Vec<Entry>, Fault> {
        let mut open = HashSet::new();
        for entry in own {
            if let Event::Request(request) = &entry.event {
                open.insert(request.exchange);
            }
            answered(entry).map(|exchange| open.remove(&exchange));
        }
        let (mut sequel, own_seq) = (Vec::new(), own.last().map_or(u64::MAX, |entry| entry.seq));
        let from = self.decoded.keys().next_back().copied().unwrap_or(0);
        for index in from..self.outlines.len() {
            if !open.is_empty() || index + 1 == self.outlines.len() {
                sequel.extend(self.pick(index, |entry| {
                    let is_answer = answered(entry).is_some_and(|exchange| open.remove(&exchange));
                    entry.seq > own_seq && (is_answer || matches!(entry.event, Event::RunEnded(_)))
                })?);
            }
        }
        Ok(sequel)
    }
}

pub(super) fn model_request(entry: &Entry) -> Option<&ModelRequest> {
    if let Event::ModelRequest(request) = &entry.event { Some(request) } else { None }
}

/// The exchange that this entry shows to be no longer waiting for an answer.
fn answered(entry: &Entry) -> Option<ExchangeId> {
    match &entry.event {
        Event::Input(input) => input.exchange(),
        Event::Notice(Notice::Cancelled { exchange }) => Some(*exchange),
        _ => None,
    }
}
