//! What a replay, a check or a diff found, arranged for a reader: as JSON, JUnit XML or one HTML file.

mod divergence;
mod html;
mod json;
mod junit;
pub(crate) mod page;
mod scene;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, time::Duration};

pub use divergence::{Divergence, divergences};
pub use scene::{Scene, scenes};

use crate::{Alignment, Diff, Verdict};

pub struct Report {
    /// The one that made it, such as `replay`.
    pub command: String,
    /// What the left and the right runs are called.
    pub sides: [String; 2],
    pub cases: Vec<Case>,
    /// For a diff of two runs that each decided for themselves.
    pub alignment: Option<Alignment>,
}

/// One run of a suite.
pub struct Case {
    pub name: String,
    /// The log that holds the recording.
    pub file: String,
    pub duration: Duration,
    /// An error is what kept the run from being compared at all.
    pub outcome: Result<Diff, String>,
    /// Only the HTML report needs these.
    pub scenes: Vec<Scene>,
    /// The file with an image of the first difference.
    pub highlight: Option<String>,
}

impl Case {
    pub fn verdict(&self) -> Verdict {
        self.outcome.as_ref().map_or(Verdict::Failed, |diff| diff.verdict)
    }

    pub fn divergences(&self) -> Vec<Divergence<'_>> {
        self.outcome.as_ref().map(divergences).unwrap_or_default()
    }
}

/// Divergences that begin with the very same differences.
pub struct Change<'a> {
    /// Each with the index of its case, in the report's order. Never empty.
    pub places: Vec<(usize, Divergence<'a>)>,
}

impl Change<'_> {
    /// The indexes of the cases that have it.
    pub fn cases(&self) -> Vec<usize> {
        let mut cases: Vec<_> = self.places.iter().map(|(case, _)| *case).collect();
        cases.dedup();
        cases
    }
}

impl Report {
    /// The worst of the cases.
    pub fn verdict(&self) -> Verdict {
        self.cases.iter().map(Case::verdict).max().unwrap_or(Verdict::Failed)
    }

    /// The cases of each verdict that occurs, from best to worst.
    pub fn tally(&self) -> Vec<(Verdict, Vec<&Case>)> {
        let with = |verdict| (verdict, self.cases.iter().filter(|case| case.verdict() == verdict).collect::<Vec<_>>());
        let all = [Verdict::Identical, Verdict::Equivalent, Verdict::Changed, Verdict::Failed].map(with);
        all.into_iter().filter(|(_, cases)| !cases.is_empty()).collect()
    }

    /// Every divergence once, with the change that most runs have first.
    pub fn changes(&self) -> Vec<Change<'_>> {
        let (mut changes, mut known) = (Vec::<Change>::new(), HashMap::new());
        for (index, case) in self.cases.iter().enumerate() {
            for divergence in case.divergences() {
                let position = *known.entry(divergence.signature()).or_insert_with(|| {
                    changes.push(Change { places: Vec::new() });
                    changes.len() - 1
                });
                changes[position].places.push((index, divergence));
            }
        }
        changes.sort_by_cached_key(|change| std::cmp::Reverse(change.cases().len()));
        changes
    }

    /// Each error once, with the cases that it stopped.
    pub fn errors(&self) -> Vec<(&str, Vec<&Case>)> {
        let mut errors = Vec::<(&str, Vec<&Case>)>::new();
        for case in &self.cases {
            let Err(error) = &case.outcome else { continue };
            match errors.iter_mut().find(|(known, _)| known == error) {
                Some((_, cases)) => cases.push(case),
                None => errors.push((error, vec![case])),
            }
        }
        errors
    }
}
