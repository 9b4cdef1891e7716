//! Which lines of two texts differ. This only explains a difference: whether there is one is settled by equality.

use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Aligning lines takes quadratic time at worst. A limit on lines, unlike one on time, gives every machine one answer.
const MAX_LINES: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LineDiff {
    pub hunks: Vec<Hunk>,
    /// Whether the texts go on differing after the last hunk.
    pub truncated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Hunk {
    /// Where it starts in the left text, counting from 1.
    pub line: usize,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

impl LineDiff {
    pub(crate) fn between(left: &str, right: &str) -> Self {
        let (left, right): (Vec<_>, Vec<_>) = (left.split('\n').collect(), right.split('\n').collect());
        let head = left.iter().zip(&right).take_while(|(a, b)| a == b).count();
        let (left, right) = (&left[head..], &right[head..]);
        let tail = left.iter().rev().zip(right.iter().rev()).take_while(|(a, b)| a == b).count();
        let truncated = left.len().max(right.len()) - tail > MAX_LINES;
        let [left, right] = [left, right].map(|lines| &lines[..MAX_LINES.min(lines.len() - tail)]);

        let owned = |lines: &[&str]| lines.iter().map(|&line| line.to_owned()).collect();
        let changes = capture_diff_slices(Algorithm::Myers, left, right).into_iter().map(|op| op.as_tag_tuple());
        let hunks = changes
            .filter(|(tag, ..)| *tag != DiffTag::Equal)
            .map(|(_, old, new)| Hunk {
                line: head + old.start + 1,
                removed: owned(&left[old]),
                added: owned(&right[new]),
            })
            .collect();
        Self { hunks, truncated }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_deep_in_a_long_text_is_found_with_its_line() {
        let text = |price| format!("{0}Total {price}\n{0}", "row\n".repeat(5000));
        let hunk = Hunk { line: 5001, removed: vec!["Total 18".into()], added: vec!["Total 19".into()] };
        assert_eq!(LineDiff::between(&text(18), &text(19)), LineDiff { hunks: vec![hunk], truncated: false });
    }

    #[test]
    fn texts_with_nothing_in_common_are_cut_short() {
        let text = |word| (0..3000).map(|n| format!("{word} {n}\n")).collect::<String>();
        let diff = LineDiff::between(&text("left"), &text("right"));
        assert!(diff.truncated);
        assert_eq!(diff.hunks.iter().map(|hunk| hunk.removed.len()).sum::<usize>(), MAX_LINES);
    }
}
