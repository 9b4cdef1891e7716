//! Pairs the steps of two runs that decided differently, and totals what each spent.

use reenact_recorder::model::Prices;
use reenact_store::{
    Run, RunStep,
    event::{Action, Entry, Event, Point, RunKind},
};
use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::{diff::phrase, events, fork::forked_at};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Alignment {
    pub steps: Vec<Pairing>,
    /// Absent if both runs decided alike throughout.
    pub parting: Option<Parting>,
    pub totals: [Totals; 2],
    /// If one run is a fork of the other: what the parent spent on the part that the fork did anew.
    pub parent_after_fork: Option<(u32, Totals)>,
}

/// One decision, with its step in each run that made it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Pairing {
    pub left: Option<u32>,
    pub right: Option<u32>,
    pub action: String,
    /// Whether both made it, and were then shown different things.
    pub page_differs: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Parting {
    /// The first step whose decisions differ.
    pub step: u32,
    /// Absent for a run that had ended.
    pub actions: [Option<String>; 2],
    /// What each model last thought or said before it.
    pub reasons: [Option<String>; 2],
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Totals {
    pub steps: usize,
    pub model: Option<String>,
    pub requests: u32,
    /// Cached ones included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Absent if a model has no price.
    pub dollars: Option<f64>,
}

/// Nothing if one run repeats the other, and so made no decisions of its own.
pub fn align(left: &Run, right: &Run, prices: &Prices) -> Option<Alignment> {
    let repeats =
        |run: &Run, other: &Run| run.start.kind != RunKind::Fork && run.start.parent.as_ref() == Some(&other.start.id);
    if repeats(left, right) || repeats(right, left) {
        return None;
    }
    let runs = [left, right];
    let steps = runs.map(events::finished_steps);
    let [ours, theirs] = steps.map(|steps| steps.iter().map(decision).collect::<Vec<_>>());
    let shared = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();

    let mut pairs: Vec<_> = (0..shared).map(|index| [Some(index); 2]).collect();
    for op in capture_diff_slices(Algorithm::Myers, &ours[shared..], &theirs[shared..]) {
        let (tag, old, new) = op.as_tag_tuple();
        let [old, new] = [old, new].map(|range| range.map(|index| Some(shared + index)));
        if tag == DiffTag::Equal {
            pairs.extend(old.zip(new).map(<[_; 2]>::from));
        } else {
            pairs.extend(old.map(|index| [index, None]).chain(new.map(|index| [None, index])));
        }
    }
    let pair = |[a, b]: [Option<usize>; 2]| pairing(a.map(|index| &steps[0][index]), b.map(|index| &steps[1][index]));
    let parting = (ours != theirs).then(|| Parting {
        step: shared as u32,
        actions: steps.map(|steps| steps.get(shared).map(phrase)),
        reasons: runs.map(|run| reason(run.steps.get(shared).map_or(&run.trailing, |step| &step.before))),
    });
    let after_fork = |(parent, fork)| forked_at(fork, parent).map(|at| (at, totals(parent, at + 1, prices)));
    Some(Alignment {
        steps: pairs.into_iter().map(pair).collect(),
        parting,
        totals: runs.map(|run| totals(run, 0, prices)),
        parent_after_fork: [(left, right), (right, left)].into_iter().find_map(after_fork),
    })
}

/// Equal for steps that do the same to the same thing. No two models click on the very same pixel of a button.
fn decision(step: &RunStep) -> String {
    let mut action = step.action.clone();
    let named = step.target.as_ref().filter(|target| !target.name.is_empty());
    match &mut action {
        // Each run opens its own start page.
        Action::Goto { url } if step.index == 0 => url.clear(),
        Action::Click { at, .. } | Action::Move { to: at, .. } if named.is_some() => *at = Point::default(),
        _ => {}
    }
    format!("{action:?} {:?}", named.map(|target| (&target.role, &target.name, &target.container)))
}

fn pairing(left: Option<&RunStep>, right: Option<&RunStep>) -> Pairing {
    let seen = [left, right].map(|step| step?.observation.as_ref());
    Pairing {
        left: left.map(|step| step.index),
        right: right.map(|step| step.index),
        action: left.or(right).map(phrase).unwrap_or_default(),
        page_differs: matches!(seen, [Some(a), Some(b)] if a != b),
    }
}

fn reason(entries: &[Entry]) -> Option<String> {
    entries.iter().rev().find_map(|entry| match &entry.event {
        Event::Reasoning(text) | Event::Message(text) => Some(text.clone()),
        _ => None,
    })
}

fn totals(run: &Run, from_step: u32, prices: &Prices) -> Totals {
    let steps = events::finished_steps(run).len().saturating_sub(from_step as usize);
    let mut totals = Totals { steps, model: None, requests: 0, input_tokens: 0, output_tokens: 0, dollars: Some(0.0) };
    for (_, event) in events::placed(run).filter(|(place, _)| place.step >= from_step) {
        match event {
            Event::ModelRequest(request) => {
                totals.model = Some(request.model.clone());
                totals.requests += 1;
            }
            Event::ModelResponse(response) => {
                let usage = &response.usage;
                let input = [usage.input, usage.cache_read, usage.cache_write];
                totals.input_tokens = input.into_iter().fold(totals.input_tokens, u64::saturating_add);
                totals.output_tokens = totals.output_tokens.saturating_add(usage.output);
                let cost = totals.model.as_ref().and_then(|model| prices.cost(model, usage));
                totals.dollars = totals.dollars.zip(cost).map(|(sum, cost)| sum + cost);
            }
            _ => {}
        }
    }
    totals
}

impl Alignment {
    pub fn has_totals_to_tell(&self) -> bool {
        self.parting.is_some() || self.totals[0] != self.totals[1]
    }

    /// The totals as cells, under a heading row. `sides` names the runs.
    pub fn table(&self, sides: &[String; 2]) -> Vec<Vec<String>> {
        let after_fork = self.parent_after_fork.iter().map(|(at, totals)| (format!("parent after step {at}"), totals));
        let columns: Vec<_> = sides.iter().cloned().zip(&self.totals).chain(after_fork).collect();
        let row = |title: &str, cell: &dyn Fn(&Totals) -> String| {
            [title.to_owned()].into_iter().chain(columns.iter().map(|(_, totals)| cell(totals))).collect()
        };
        vec![
            [String::new()].into_iter().chain(columns.iter().map(|(title, _)| title.clone())).collect(),
            row("model", &|totals| totals.model.clone().unwrap_or_else(|| "none".into())),
            row("steps", &|totals| totals.steps.to_string()),
            row("model calls", &|totals| totals.requests.to_string()),
            row("tokens in", &|totals| totals.input_tokens.to_string()),
            row("tokens out", &|totals| totals.output_tokens.to_string()),
            row("cost", &|totals| totals.dollars.map_or_else(|| "no price".into(), |dollars| format!("${dollars:.4}"))),
        ]
    }
}
