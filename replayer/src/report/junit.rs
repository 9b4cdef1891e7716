//! A test case for each run.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use reenact_recorder::describe::escaped;

use super::{Case, Divergence, Report};
use crate::{Diff, Difference};

/// CI systems cut or refuse long messages.
const MAX_DETAILS: usize = 40;

impl Report {
    pub fn junit(&self) -> String {
        let name = format!("reenact {}", self.command);
        let time = self.cases.iter().map(|case| case.duration).sum();
        let mut suite = TestSuite::new(&name);
        suite.set_time(time).add_test_cases(self.cases.iter().map(test_case));
        let mut report = quick_junit::Report::new(name);
        report.set_time(time).add_test_suite(suite);
        report.to_string().expect("writing to memory succeeds")
    }
}

fn test_case(case: &Case) -> TestCase {
    let mut status = TestCaseStatus::success();
    match &case.outcome {
        Err(error) => {
            status = TestCaseStatus::non_success(NonSuccessKind::Error);
            status.set_message(xml_text(error)).set_description(xml_text(error));
        }
        Ok(diff) if !diff.verdict.passes() => {
            let found = case.divergences();
            let causes = diff.likely_causes.iter().map(|cause| format!("possible cause: {cause}"));
            let lines: Vec<_> = found.iter().flat_map(explain).chain(causes).collect();
            let headline = found.first().map(|first| format!("{}: {}", first.span(), first.cause()));
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_type(diff.verdict.to_string()).set_description(xml_lines(lines));
            status.set_message(xml_text(&headline.unwrap_or_else(|| "no step ran".into())));
        }
        Ok(_) => {}
    }
    let mut test = TestCase::new(xml_text(&case.name), status);
    test.set_classname(xml_text(&case.file)).set_time(case.duration);
    if let Ok(diff) = &case.outcome {
        test.set_system_out(xml_lines(steps(diff)));
    }
    test
}

fn explain(divergence: &Divergence) -> Vec<String> {
    let particulars = |difference: &Difference| {
        let details = difference.details().into_iter().take(MAX_DETAILS).map(|detail| format!("    {detail}"));
        [format!("  {difference}")].into_iter().chain(details)
    };
    let mut lines = vec![format!("{}: {}", divergence.span(), divergence.first().action)];
    lines.extend(divergence.first().differences.iter().flat_map(particulars));
    for (step, differences) in divergence.news() {
        lines.push(format!("then at step {}: {}", step.index, step.action));
        lines.extend(differences.into_iter().flat_map(particulars));
    }
    lines
}

fn steps(diff: &Diff) -> Vec<String> {
    let mut lines = Vec::new();
    for step in &diff.steps {
        lines.push(format!("{:>4}  {:<10}  {}", step.index, step.verdict, step.action));
        lines.extend(step.notes.iter().map(|note| format!("{:18}{note}", "")));
    }
    lines.extend(diff.notes.iter().map(ToString::to_string));
    lines
}

fn xml_lines(lines: Vec<String>) -> String {
    lines.iter().map(|line| xml_text(line)).collect::<Vec<_>>().join("\n")
}

/// XML forbids two characters that are no controls.
fn xml_text(text: &str) -> String {
    escaped(text, usize::MAX).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
