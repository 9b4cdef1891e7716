use reenact_store::event::AnswerSource::*;

use super::*;
use crate::Verdict::*;

fn get(exchange: ExchangeId, path: &str, source: AnswerSource) -> Event {
    request(exchange, "GET", path, "", source)
}

fn cancelled(exchange: ExchangeId) -> Event {
    Event::Notice(Notice::Cancelled { exchange })
}

#[test]
fn order_does_not_matter_but_count_and_status_do() {
    let left = || with([get(0, "/a?x=1&y=2", Live), get(1, "/b", Live), response(0, 200), response(1, 200)]);
    let right = |status| vec![get(0, "/b", Live), get(1, "/a?y=2&x=1", Live), response(1, 200), response(0, status)];
    assert_eq!(unrelated_diff(left(), with(right(200))).verdict, Identical);
    assert_eq!(
        explanation(&unrelated_diff(left(), with(right(500)))),
        ["the requests differ", "- GET http://shop.test/b (200)", "+ GET http://shop.test/b (500)"]
    );
    let twice = [right(200), vec![get(2, "/b", Live), response(2, 200)]].concat();
    assert_eq!(unrelated_diff(left(), with(twice)).verdict, Changed);
}

#[test]
fn an_answer_that_comes_a_step_later_counts_for_its_request() {
    let answered = |status| {
        let mut steps = steps(2);
        (steps[0].after, steps[1].after) = (vec![get(0, "/slow", Live)], vec![response(0, status)]);
        steps
    };
    assert_eq!(verdicts(&unrelated_diff(answered(200), answered(500))), [Changed, Identical]);
    // The replay never got as far as the answer, which is no fault of step 0.
    assert_eq!(verdicts(&replay_diff(answered(200), with([get(0, "/slow", Exact)]))), [Identical, Failed]);
}

#[test]
fn a_normalised_match_is_identical_and_a_scored_one_is_listed() {
    let posting = |path, body, source| with([request(0, "POST", path, body, source), response(0, 200)]);
    let recorded = posting("/?t=1", "{}", Live);
    assert_eq!(replay_diff(recorded.clone(), posting("/?t=1", "{ }", Normalised)).verdict, Identical);
    let diff = replay_diff(recorded, posting("/?t=2", "{}", Scored));
    assert_eq!(diff.verdict, Equivalent);
    assert_eq!(
        diff.steps[0].notes[0].to_string(),
        "POST http://shop.test/?t=2 got the answer recorded for http://shop.test/?t=1"
    );
}

#[test]
fn another_body_is_shown_in_a_replay_and_ignored_between_recordings() {
    let paying =
        |exchange, body, source| with([request(exchange, "POST", "/pay", body, source), response(exchange, 200)]);
    assert_eq!(unrelated_diff(paying(0, "sum=18", Live), paying(0, "sum=19", Live)).verdict, Identical);
    assert_eq!(
        explanation(&replay_diff(paying(0, "sum=18", Live), paying(1, "sum=19", Missing))),
        [
            "the requests differ",
            "- POST http://shop.test/pay (200)",
            "+ POST http://shop.test/pay (not in the recording)",
            "the body of POST http://shop.test/pay differs",
            "- sum=18",
            "+ sum=19",
        ]
    );
}

#[test]
fn only_a_get_that_was_cancelled_before_any_answer_is_left_out() {
    let verdict = |left: &[Event], right: &[Event]| replay_diff(with(left), with(right)).verdict;
    let abandoned = [get(0, "/", Live), cancelled(0)];
    assert_eq!(verdict(&abandoned, &[]), Identical);
    assert_eq!(verdict(&abandoned, &[get(0, "/", Exact)]), Identical);
    assert_eq!(verdict(&[], &[get(0, "/", Missing), cancelled(0)]), Identical);
    assert_eq!(verdict(&abandoned, &[get(1, "/", Missing)]), Changed);
    assert_eq!(verdict(&[request(0, "POST", "/", "", Live), cancelled(0)], &[]), Changed);
    assert_eq!(verdict(&[get(0, "/", Live), response(0, 200), cancelled(0)], &[]), Changed);
}

#[test]
fn a_request_may_beat_the_observation_but_not_the_action_that_caused_it() {
    let (mut between, mut caused, mut replayed) = (steps(2), steps(2), steps(2));
    between[1].before = vec![get(0, "/", Live)];
    caused[1].after = vec![get(0, "/", Live)];
    replayed[0].after = vec![get(0, "/", Exact)];
    assert_eq!(replay_diff(between, replayed.clone()).verdict, Identical);
    assert_eq!(verdicts(&replay_diff(caused, replayed.clone())), [Changed, Changed]);

    let recording = Logged::write(None, steps(1), vec![get(0, "/", Live), response(0, 200)]);
    assert_eq!(recording.diff(&recording.replayed_as(replayed[..1].to_vec())).verdict, Identical);
}

#[test]
fn a_replay_must_send_the_same_socket_messages_in_the_same_order() {
    let sending = |texts: [&str; 2]| {
        let sent = texts.map(|text| Notice::SocketSent { exchange: 0, message: SocketMessage::Text(text.into()) });
        with([vec![get(0, "/feed", Exact)], sent.map(Event::Notice).into()].concat())
    };
    assert_eq!(replay_diff(sending(["a", "b"]), sending(["a", "b"])).verdict, Identical);
    assert_eq!(replay_diff(sending(["a", "b"]), sending(["b", "a"])).verdict, Changed);
    assert_eq!(
        explanation(&replay_diff(sending(["a", "b"]), sending(["a", "c"]))),
        ["the messages sent to http://shop.test/feed differ", "- text b", "+ text c"]
    );
    assert_eq!(unrelated_diff(sending(["a", "b"]), sending(["a", "c"])).verdict, Identical);
}
