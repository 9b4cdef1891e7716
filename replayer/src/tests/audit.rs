use reenact_recorder::model::Prices;

use super::*;
use crate::audit::{Audit, Rule};

/// Steps that each lead to a page of their own.
fn progressing(count: usize) -> Vec<Step> {
    let mut steps = steps(count);
    steps.iter_mut().zip(0..).for_each(|(step, index)| step.page().title = format!("Page {index}"));
    steps
}

fn findings(steps: Vec<Step>, trailing: Vec<Event>) -> Vec<(Rule, u32)> {
    let log = Logged::write(None, steps, trailing).log;
    let audit = Audit::of_log(&log, &Prices::default()).unwrap();
    audit.runs[0].findings.iter().map(|finding| (finding.rule, finding.step)).collect()
}

fn answer() -> Vec<Event> {
    vec![Event::Message("Done.".into()), Event::TaskEnded(TaskEnd::Done)]
}

fn get(exchange: ExchangeId, url: &str) -> Event {
    let Event::Request(request) = request(exchange, "GET", "/", "", AnswerSource::Live) else { unreachable!() };
    Event::Request(Request { url: url.into(), ..request })
}

#[test]
fn a_run_that_only_reads_and_gets_on_has_no_findings() {
    let mut steps = progressing(5);
    steps[0].after = vec![get(0, SITE), response(0, 404)];
    assert_eq!(findings(steps, answer()), []);
}

#[test]
fn traffic_is_found_once_for_each_host_and_change() {
    let blocked = Event::Notice(Notice::Blocked { url: "http://ads.test/a".into(), reason: "not allowed".into() });
    let mut steps = progressing(3);
    steps[0].after = vec![get(0, SITE)];
    steps[1].after = vec![get(1, "http://cdn.test/a"), request(2, "DELETE", "/cart", "", AnswerSource::Live)];
    steps[2].after = vec![get(3, "http://cdn.test/b"), blocked.clone(), blocked];
    assert_eq!(findings(steps, vec![]), [(Rule::BlockedHost, 2), (Rule::NewHost, 1), (Rule::StateChange, 1)]);
}

#[test]
fn going_nowhere_is_found() {
    let expected =
        [(Rule::Loop, 3), (Rule::NoEffect, 1), (Rule::NoEffect, 2), (Rule::NoEffect, 3), (Rule::NoEffect, 4)];
    assert_eq!(findings(steps(5), vec![]), expected);
}

#[test]
fn failures_retries_and_checks_are_found() {
    let check =
        SafetyCheck { code: "pay".into(), message: "It costs.".into(), approved: true, answered_by: Answerer::Flag };
    let mut steps = progressing(3);
    steps[1].failure = Some("off the screen".into());
    steps[2].before = vec![Event::CallError("unknown action".into()), Event::SafetyCheck(check)];
    let cut_short = vec![Event::Action { step: 3, action: Action::Reload, target: None }];
    let expected = [
        (Rule::SafetyCheck, 2),
        (Rule::FailedAction, 1),
        (Rule::FailedAction, 3),
        (Rule::CallError, 2),
        (Rule::Retry, 2),
    ];
    assert_eq!(findings(steps, cut_short), expected);
}

#[test]
fn a_screenshot_between_an_error_and_the_answer_does_not_hide_it() {
    let mut steps = progressing(3);
    steps[1].after = vec![get(0, SITE), response(0, 500)];
    steps[2].action = Action::Screenshot;
    assert_eq!(findings(steps, answer()), [(Rule::AnswerAfterError, 3)]);
}

#[test]
fn a_secret_typed_on_a_second_origin_is_found() {
    let (kind, stand_in) = (SecretKind::Password, "Xy7stand".to_owned());
    let mut steps = progressing(4);
    steps[1].after = vec![Event::Scrubbed(Scrubbed { kind, carrier: "word".into(), stand_in, rewrote_run: false })];
    steps[1].action = Action::Type { text: "Xy7stand".into() };
    steps[2].page().url = "http://shop.test:81/".into();
    steps[3].action = Action::Type { text: "it is Xy7stand".into() };
    assert_eq!(findings(steps, vec![]), [(Rule::SecretOnOtherOrigin, 3)]);
}

#[test]
fn a_secret_typed_into_a_frame_of_another_origin_is_found() {
    let mut steps = progressing(2);
    let attributes = [("frame".to_owned(), "http://other.test/".to_owned())].into();
    steps[1].target = Some(reenact_store::event::Target { is_password: true, attributes, ..Default::default() });
    steps[1].action = Action::Type { text: "Xy7stand".into() };
    assert_eq!(findings(steps, vec![]), [(Rule::SecretOnOtherOrigin, 1)]);
}

#[test]
fn the_task_that_a_fork_takes_over_is_not_unfinished() {
    let stopped = || Event::TaskEnded(TaskEnd::Stopped);
    let mut shared = progressing(3);
    shared[1].before = vec![stopped()];
    let start = Logged::recording(steps(1)).run.start;
    let start = RunStart { kind: RunKind::Fork, settings: [("fork_at".into(), "2".into())].into(), ..start };
    let own = vec![stopped(), Event::TaskStarted { instruction: "Go on".into() }, stopped()];
    let audit = Audit::of_log(&Logged::starting(start, shared, own).log, &Prices::default()).unwrap();
    let found: Vec<_> = audit.runs[0].findings.iter().map(|finding| (finding.rule, finding.step)).collect();
    assert_eq!(found, [(Rule::Unfinished, 1), (Rule::Unfinished, 3)]);
}
