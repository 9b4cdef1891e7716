//! One change to a page usually shows in every step after it, so consecutive differing steps are told as one.

use std::collections::HashSet;

use serde_json::json;

use crate::{Diff, Difference, StepDiff, Verdict};

/// Consecutive steps that changed or failed.
#[derive(Debug, Clone, Copy)]
pub struct Divergence<'a> {
    /// Never empty, and each has a difference.
    steps: &'a [StepDiff],
}

pub fn divergences(diff: &Diff) -> Vec<Divergence<'_>> {
    let stretches = diff.steps.split(|step| step.differences.is_empty());
    stretches.filter(|steps| !steps.is_empty()).map(|steps| Divergence { steps }).collect()
}

impl<'a> Divergence<'a> {
    pub fn first(&self) -> &'a StepDiff {
        &self.steps[0]
    }

    pub fn later(&self) -> &'a [StepDiff] {
        &self.steps[1..]
    }

    pub fn last(&self) -> &'a StepDiff {
        &self.steps[self.steps.len() - 1]
    }

    pub fn cause(&self) -> &'a Difference {
        &self.first().differences[0]
    }

    pub fn verdict(&self) -> Verdict {
        self.steps.iter().map(|step| step.verdict).fold(Verdict::Changed, Ord::max)
    }

    /// `step 3`, `steps 3 to 7`.
    pub fn span(&self) -> String {
        match self.later() {
            [] => format!("step {}", self.first().index),
            _ => format!("steps {} to {}", self.first().index, self.last().index),
        }
    }

    /// What later steps add to the first, so that one change cannot hide another. Pixels follow from the rest, and
    /// move with every scroll, so they are no news.
    pub fn news(&self) -> Vec<(&'a StepDiff, Vec<&'a Difference>)> {
        let mut seen = HashSet::new();
        let mut unseen = |step: &'a StepDiff| {
            let adds_a_line = |difference: &&Difference| {
                let known = seen.len();
                seen.extend(difference.details().into_iter().chain([difference.to_string()]));
                seen.len() > known && !is_pixels(difference)
            };
            step.differences.iter().filter(adds_a_line).collect::<Vec<_>>()
        };
        unseen(self.first());
        self.later().iter().map(|step| (step, unseen(step))).filter(|(_, news)| !news.is_empty()).collect()
    }

    /// Equal for one change, on whichever page and step it is met.
    pub(super) fn signature(&self) -> String {
        let differences = &self.first().differences;
        let only_pixels = differences.iter().all(is_pixels);
        let telling = differences.iter().filter(|difference| only_pixels || !is_pixels(difference));
        let told = telling.map(|difference| match difference {
            // Unlike its details these are whole, and unlike its hunks they do not depend on the rest of the page.
            Difference::Text(lines) | Difference::Controls(lines) => {
                json!(lines.hunks.iter().map(|hunk| [&hunk.removed, &hunk.added]).collect::<Vec<_>>())
            }
            Difference::Failed { .. } => json!([difference, self.first().action]),
            _ => json!(difference),
        });
        json!(told.collect::<Vec<_>>()).to_string()
    }
}

fn is_pixels(difference: &Difference) -> bool {
    matches!(difference, Difference::Pixels { .. })
}
