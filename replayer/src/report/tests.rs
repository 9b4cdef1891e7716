use super::*;
use crate::{Difference, Hunk, LineDiff, StepDiff};

/// Each step is the lines of text that were added in it, each as `line number:text`.
fn case(name: &str, steps: &[&[&str]]) -> Case {
    let hunk = |added: &&str| {
        let (line, text) = added.split_once(':').unwrap();
        Hunk { line: line.parse().unwrap(), removed: vec![], added: vec![text.to_owned()] }
    };
    let step = |(added, index): (&&[&str], u32)| {
        let text = Difference::Text(LineDiff { hunks: added.iter().map(hunk).collect(), truncated: false });
        let (verdict, differences) =
            if added.is_empty() { (Verdict::Identical, vec![]) } else { (Verdict::Changed, vec![text]) };
        StepDiff { index, action: "wait".into(), verdict, differences, notes: vec![] }
    };
    let steps = steps.iter().zip(0..).map(step).collect();
    let (left, right) = Default::default();
    let diff = Diff { verdict: Verdict::Changed, left, right, steps, notes: vec![], likely_causes: vec![] };
    let (file, duration, scenes, highlight) = Default::default();
    Case { name: name.into(), file, duration, outcome: Ok(diff), scenes, highlight }
}

fn report(cases: Vec<Case>) -> Report {
    Report { command: "check".into(), sides: Default::default(), cases, alignment: None }
}

#[test]
fn consecutive_differing_steps_are_one_divergence_that_hides_no_later_change() {
    let case = case("a", &[&[], &["1:Sale"], &["1:Sale"], &["1:Sale", "9:$19"], &[], &["4:Oops"]]);
    let found = case.divergences();
    assert_eq!(found.iter().map(Divergence::span).collect::<Vec<_>>(), ["steps 1 to 3", "step 5"]);
    assert_eq!(found[0].news().iter().map(|(step, _)| step.index).collect::<Vec<_>>(), [3]);
}

#[test]
fn a_change_that_several_runs_have_is_told_once() {
    let report = report(vec![case("a", &[&["1:Oops"]]), case("b", &[&["1:Banner"]]), case("c", &[&[], &["7:Banner"]])]);
    assert_eq!(report.changes().iter().map(Change::cases).collect::<Vec<_>>(), [vec![1, 2], vec![0]]);
    assert_eq!(report.html().matches("+ Banner").count(), 1);
    assert_eq!(report.json()["common_changes"][0]["runs"][1], serde_json::json!({ "name": "c", "step": 1 }));
}
