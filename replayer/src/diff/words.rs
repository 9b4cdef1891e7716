//! Compares the URL, title, text and controls of two observations.

use reenact_store::event::Observation;

use super::{Comparison, Difference, Eye, LineDiff, Note, Signal, StepDiff};
use crate::Result;

type Wrap = fn(LineDiff) -> Difference;

impl Comparison<'_> {
    pub(super) fn compare_words(&self, left: &Observation, right: &Observation, step: &mut StepDiff) -> Result<()> {
        if self.signals.contains(Signal::Url) {
            let urls = self.differing([&left.url, &right.url], true, step);
            step.differences.extend(urls.map(|[left, right]| Difference::Url { left, right }));
        }
        if !self.signals.contains(Signal::Text) {
            return Ok(());
        }
        let titles = self.differing([&left.title, &right.title], false, step);
        step.differences.extend(titles.map(|[left, right]| Difference::Title { left, right }));
        let rest = self.masks(step.index).map(|masked| masked?.rest.as_ref());
        let parts: [(_, Wrap); 2] =
            [([&left.text, &right.text], Difference::Text), ([&left.controls, &right.controls], Difference::Controls)];
        // Equal text can still be stale, if it should show the new value of a variable.
        for (index, ([left, right], difference)) in
            parts.into_iter().enumerate().filter(|(_, ([a, b], _))| self.is_check || a != b)
        {
            let texts = match rest {
                [Some(left), Some(right)] => [left[index].clone(), right[index].clone()],
                _ => [self.left.0.text(left)?, self.right.0.text(right)?],
            };
            match self.differing([&texts[0], &texts[1]], false, step) {
                Some([left, right]) => step.differences.push(difference(LineDiff::between(&left, &right))),
                None if left != right && texts[0] == texts[1] => {
                    self.lens.ignore.selectors.iter().for_each(|rule| ignored(rule.clone(), step))
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Both texts through the lens, unless they are equal there. Notes the rules that it took.
    fn differing(&self, [left, right]: [&str; 2], is_url: bool, step: &mut StepDiff) -> Option<[String; 2]> {
        let filled = [self.lens.filled(Eye::Left, left), self.lens.filled(Eye::Right, right)];
        if filled[0] == filled[1] {
            return None;
        }
        let ignore = &self.lens.ignore;
        ignore.telling_apart(&filled[0], &filled[1]).for_each(|rule| ignored(rule, step));
        let seen = filled.each_ref().map(|text| if is_url { ignore.url(text) } else { ignore.text(text) });
        (seen[0] != seen[1]).then_some(seen)
    }
}

fn ignored(rule: String, step: &mut StepDiff) {
    let note = Note::Ignored { rule };
    if !step.notes.contains(&note) {
        step.notes.push(note);
    }
}
