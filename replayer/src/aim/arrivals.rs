//! Tells apart targets that differ only in ignored words, such as the rows of two orders, by when each came up.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use crate::diff::{Eye, Lens};

/// For each run, the step that first showed each stretch of text that varies.
#[derive(Debug, Default)]
pub(crate) struct Arrivals(Mutex<[HashMap<String, usize>; 2]>);

impl Arrivals {
    pub fn note(&self, lens: &Lens, eye: Eye, step: usize, text: &str) {
        let steps = &mut self.0.lock().unwrap_or_else(PoisonError::into_inner)[eye as usize];
        for words in lens.ignore.varying(&lens.filled(eye, text)) {
            steps.entry(spaced_alike(words)).or_insert(step);
        }
    }

    /// Which of the live `twins`, each given by its varying words, can be the recorded target.
    pub(super) fn fitting(&self, recorded: &[String], twins: &[Vec<String>]) -> Vec<bool> {
        let steps = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let arrival = |eye: Eye, words: &[String]| {
            words.iter().filter_map(|words| steps[eye as usize].get(&spaced_alike(words))).max().copied()
        };
        let then = arrival(Eye::Left, recorded);
        if let [only] = twins {
            // What the run made itself cannot have been there from the start.
            return vec![then.is_none_or(|then| then == 0) || arrival(Eye::Right, only) != Some(0)];
        }
        let came_then = |twin: &Vec<String>| arrival(Eye::Right, twin) == then;
        let has_equal = twins.iter().any(|twin| came_then(twin) && twin == recorded);
        twins.iter().map(|twin| came_then(twin) && (!has_equal || twin == recorded)).collect()
    }
}

/// A row's text has tabs where its name has spaces.
fn spaced_alike(words: &str) -> String {
    words.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Ignore, IgnoreRule};

    /// Each run is the text of its steps.
    fn fitting(runs: [&[&str]; 2], recorded: &str, twins: &[&str]) -> Vec<bool> {
        let (mut lens, arrivals) = (Lens::default(), Arrivals::default());
        lens.ignore =
            Ignore::new(&[IgnoreRule { text: Some(r"Order (\d+)".into()), ..Default::default() }], "").unwrap();
        for (eye, run) in [Eye::Left, Eye::Right].into_iter().zip(runs) {
            run.iter().enumerate().for_each(|(step, text)| arrivals.note(&lens, eye, step, text));
        }
        arrivals.fitting(&[recorded.into()], &twins.iter().map(|twin| vec![twin.to_string()]).collect::<Vec<_>>())
    }

    #[test]
    fn the_row_that_a_run_made_is_the_one_that_came_up_in_the_same_step() {
        let runs: [&[&str]; 2] = [&["Order 1", "Order 1 Order 2"], &["Order 2", "Order 3 Order 2"]];
        assert_eq!(fitting(runs, "Order 2", &["Order 3", "Order 2"]), [true, false]);
        assert_eq!(fitting(runs, "Order 2", &["Order 2"]), [false]);
    }

    #[test]
    fn a_row_that_was_there_all_along_is_known_by_its_own_words_or_not_at_all() {
        assert_eq!(
            fitting([&["Order 1 Order 2"], &["Order 2 Order 1"]], "Order 1", &["Order 2", "Order 1"]),
            [false, true]
        );
        assert_eq!(
            fitting([&["Order 1 Order 2"], &["Order 8 Order 9"]], "Order 1", &["Order 8", "Order 9"]),
            [true, true]
        );
    }
}
