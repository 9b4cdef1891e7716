use serde_json::json;

use super::*;
use crate::{Cause, Note, Signal, Verdict::*, highlight};

/// A black half and a white half, with one pixel of grey where they meet.
fn edge(grey: u8) -> Frame {
    let mut pixels = Pixels::filled(40, 20, [255; 3]);
    pixels.rgb[..40 * 10 * 3].fill(0);
    pixels.rgb[(40 * 10 + 5) * 3..][..3].fill(grey);
    Frame::from_pixels(&pixels)
}

fn showing(change: impl Fn(&mut Observation)) -> Vec<Step> {
    let mut steps = steps(1);
    change(steps[0].page());
    steps
}

fn noticing(notices: impl IntoIterator<Item = Notice>) -> Vec<Step> {
    with(notices.into_iter().map(Event::Notice).collect::<Vec<_>>())
}

fn error(message: &str) -> Notice {
    Notice::UncaughtError { message: message.into() }
}

fn alert(message: &str) -> Notice {
    Notice::DialogOpened { kind: DialogKind::Alert, message: message.into() }
}

fn download(name: &str, content: &'static str) -> Notice {
    Notice::Download { name: name.into(), content: Blob::new(content) }
}

#[test]
fn equal_runs_are_identical_whatever_they_print_to_the_console() {
    let diff = replay_diff(steps(1), noticing([Notice::Console { level: "error".into(), text: "hm".into() }]));
    assert_eq!((diff.verdict, diff.first_difference()), (Identical, None));
}

#[test]
fn each_signal_alone_makes_a_step_changed_and_is_listed_when_left_out() {
    let recording = Logged::recording(steps(1));
    for (signal, changed) in [
        (Signal::Pixels, showing(|page| page.frame = edge(0))),
        (Signal::Pixels, showing(|page| page.frame = Frame::from_pixels(&Pixels::filled(20, 40, [255; 3])))),
        (Signal::Text, showing(|page| page.text = Blob::new("Cart\nTotal 19"))),
        (Signal::Text, showing(|page| page.controls = Blob::new("button \"Pay\" disabled"))),
        (Signal::Text, showing(|page| page.title = "Error".into())),
        (Signal::Url, showing(|page| page.url.push_str("#login"))),
        (Signal::Url, noticing([Notice::TabOpened])),
        (Signal::Requests, with([request(0, "GET", "/new", "", AnswerSource::Missing)])),
        (Signal::Errors, noticing([error("boom")])),
        (Signal::Dialogs, noticing([alert("Saved")])),
        (Signal::Dialogs, noticing([Notice::FileChooser { files: Vec::new() }])),
        (Signal::Downloads, noticing([download("a.csv", "1")])),
    ] {
        let replay = recording.replayed_as(changed);
        assert_eq!(recording.diff(&replay).verdict, Changed, "{signal:?}");
        let others = Signal::ALL.into_iter().filter(|other| *other != signal).collect();
        let partial = diff(recording.side(), replay.side(), others).unwrap();
        assert_eq!((partial.verdict, verdicts(&partial)), (Equivalent, vec![Equivalent]), "{signal:?}");
        assert_eq!(partial.notes, [Note::SignalsLeftOut { signals: [signal].into_iter().collect() }]);
    }
}

#[test]
fn a_changed_text_is_explained_for_people_and_for_programs() {
    let diff = replay_diff(steps(1), showing(|page| page.text = Blob::new("Cart\nTotal \x1b[2J19")));
    assert_eq!(explanation(&diff), ["the text differs", "- Total 18", "+ Total \\u{1b}[2J19"]);
    let hunks = json!([{ "line": 2, "removed": ["Total 18"], "added": ["Total \x1b[2J19"] }]);
    assert_eq!(
        serde_json::to_value(&diff.steps).unwrap(),
        json!([{
            "index": 0, "action": "go to http://shop.test", "verdict": "changed", "notes": [],
            "differences": [{ "kind": "text", "hunks": hunks, "truncated": false }],
        }])
    );
}

#[test]
fn a_long_line_is_shown_where_it_differs() {
    let ending = |end: &str| showing(|page| page.text = Blob::new("word ".repeat(100) + end));
    let lines = explanation(&replay_diff(ending("18"), ending("19")));
    assert!(lines[1].starts_with("- …") && lines[1].ends_with("18") && lines[2].ends_with("19"), "{lines:?}");
}

#[test]
fn anti_aliasing_is_excused_between_recordings_but_never_in_a_replay() {
    let [left, right] = [120, 140].map(|grey| showing(|page| page.frame = edge(grey)));
    let diff = unrelated_diff(left.clone(), right.clone());
    assert_eq!(diff.verdict, Equivalent);
    assert_eq!(diff.steps[0].notes[0].to_string(), "1 pixel in 1 region excused as anti-aliasing");
    assert_eq!(explanation(&replay_diff(left, right)), ["1 pixel in 1 region changed", "1x1 at (5, 10)"]);
}

#[test]
fn the_highlighted_image_marks_the_changed_pixel() {
    let [left, right] = [0, 255].map(|grey| Logged::recording(showing(|page| page.frame = edge(grey))));
    let image = Pixels::from_png(&highlight(left.side(), right.side(), 0).unwrap().unwrap()).unwrap();
    assert_eq!(image.rgb[(40 * 10 + 5) * 3..][..3], [230, 0, 60]);
    assert_eq!(highlight(left.side(), right.side(), 1).unwrap(), None);
}

#[test]
fn under_another_renderer_only_the_other_signals_count() {
    let mut replayed = showing(|page| page.frame = edge(0));
    replayed[0].before.push(browser_started("157"));
    let diff = replay_diff(steps(1), replayed.clone());
    assert_eq!(diff.verdict, Equivalent);
    assert_eq!(diff.notes[0].to_string(), "pixels were not compared, because the browser is 157 instead of 156");
    replayed[0].page().title.clear();
    assert_eq!(replay_diff(steps(1), replayed).verdict, Changed);
}

#[test]
fn the_id_in_a_blob_url_is_no_difference_but_any_other_id_is() {
    let ids = ["3b241101-e2bb-4255-8caf-4136c566a962", "9f8c7d6e-5a4b-4c3d-9e2f-1a0b9c8d7e6f"];
    for (prefix, verdict) in [("blob:http://shop.test:80/", Identical), ("blob:null/", Identical), ("/order/", Changed)]
    {
        let [left, right] = ids.map(|id| {
            let url = format!("{prefix}{id}");
            let mut steps = noticing([error(&format!("boom at {url}:1:2")), download(&format!("{id}.csv"), "1")]);
            steps[0].page().controls = Blob::new(format!("link \"Save\" {url}"));
            steps[0].page().url = url;
            steps
        });
        assert_eq!(replay_diff(left, right).verdict, verdict, "{prefix}");
    }
}

#[test]
fn errors_count_in_any_order_dialogs_in_order_and_downloads_by_content() {
    let verdict =
        |left: &[Notice], right: &[Notice]| replay_diff(noticing(left.to_vec()), noticing(right.to_vec())).verdict;
    assert_eq!(verdict(&[error("a"), error("b")], &[error("b"), error("a")]), Identical);
    assert_eq!(verdict(&[error("a")], &[error("a"), error("a")]), Changed);
    assert_eq!(verdict(&[alert("a"), alert("b")], &[alert("b"), alert("a")]), Changed);
    assert_eq!(verdict(&[download("a.csv", "1")], &[download("a.csv", "2")]), Changed);
}

#[test]
fn a_divergence_is_changed_whatever_is_compared() {
    let recording = Logged::recording(steps(1));
    let replay = recording.replayed_as(noticing([Notice::Diverged { expected: "a worker".into() }]));
    assert_eq!(diff(recording.side(), replay.side(), "url".parse().unwrap()).unwrap().verdict, Changed);
}

#[test]
fn likely_causes_are_named_only_when_something_differs() {
    let scrubbed = |kind, carrier: &str| {
        Event::Scrubbed(Scrubbed { kind, carrier: carrier.into(), stand_in: "x".into(), rewrote_run: false })
    };
    let webrtc = Event::Notice(Notice::Uncontrolled { feature: "WebRTC".into() });
    let recorded = with([webrtc, scrubbed(SecretKind::ApiKey, "key"), scrubbed(SecretKind::Password, "PIN")]);
    assert_eq!(replay_diff(recorded.clone(), steps(1)).likely_causes, []);
    assert_eq!(
        replay_diff(recorded, noticing([error("boom")])).likely_causes,
        [Cause::Uncontrolled { feature: "WebRTC".into() }, Cause::Scrubbed { carrier: "PIN".into() }]
    );
}

#[test]
fn a_failure_is_expected_to_repeat() {
    let failing = |cause: &str| vec![Step { failure: Some(cause.into()), ..steps(1).remove(0) }];
    assert_eq!(replay_diff(failing("refused"), failing("offline")).verdict, Identical);
    assert_eq!(replay_diff(failing("refused"), steps(1)).verdict, Changed);
    assert_eq!(replay_diff(steps(1), failing("refused")).verdict, Failed);
}

#[test]
fn unrelated_runs_differ_by_their_actions_and_their_lengths() {
    let mut other = steps(2);
    other[1].action = Action::Reload;
    let diff = unrelated_diff(steps(3), other);
    assert_eq!(verdicts(&diff), [Identical, Changed, Changed]);
    assert_eq!(explanation(&diff), ["the action differs", "- click at (1, 2)", "+ reload"]);
    assert_eq!(verdicts(&unrelated_diff(steps(1), steps(2))), [Identical, Changed]);
}

#[test]
fn a_replay_that_was_killed_does_not_pass_whichever_run_is_given_first() {
    let recording = Logged::recording(steps(3));
    let replay = recording.replayed_as(steps(1));
    let diff = recording.diff(&replay);
    assert_eq!((diff.verdict, verdicts(&diff)), (Failed, vec![Identical, Failed, Skipped]));
    assert_eq!(replay.diff(&recording), diff);
}

#[test]
fn a_run_with_no_steps_never_passes() {
    for (left, right) in [(0, 0), (0, 1), (1, 0)] {
        assert!(!unrelated_diff(steps(left), steps(right)).verdict.passes());
        assert!(!replay_diff(steps(left), steps(right)).verdict.passes());
    }
}
