use reenact_recorder::model::Prices;
use serde_json::Value;

use super::*;
use crate::export;

/// The test for a run of one action on `target`, on a page with this text and these controls.
fn playwright(text: &str, controls: &str, action: Action, target: Target) -> String {
    playwright_of(text, controls, &[action], &target)
}

fn playwright_of(text: &str, controls: &str, actions: &[Action], target: &Target) -> String {
    let mut steps = steps(actions.len() + 1);
    for step in &mut steps {
        (step.page().text, step.page().controls) = (Blob::new(text.to_owned()), Blob::new(controls.to_owned()));
    }
    let Logged { log, mut run, folder: _folder } = Logged::recording(steps);
    for (step, action) in run.steps[1..].iter_mut().zip(actions) {
        (step.action, step.target) = (action.clone(), Some(target.clone()));
    }
    let mut source = Vec::new();
    export::playwright::write(&log, &run, &mut source).unwrap();
    String::from_utf8(source).unwrap()
}

#[test]
fn a_locator_says_only_as_much_as_tells_its_target_apart() {
    let container = Some(Container { role: "row".into(), name: "Order 17 Pay".into() });
    let pay = Target { role: "button".into(), name: "Pay".into(), container, ..Target::default() };
    let twice = "button \"Pay\"\nbutton \"Pay\"";
    for (text, controls, expected) in [
        ("", "button \"Pay\"\nlink \"Pay\"", "page.getByRole('button', { name: 'Pay' }).click()"),
        ("", "button \"Pay\"\nbutton \"Repay\" disabled", "{ name: 'Pay', exact: true }).click()"),
        ("Order 17\tPay", twice, r"getByRole('row').filter({ hasText: /Order\s*17\s*Pay/ }).last().getByRole('button'"),
        ("Order 17\tPay\nOrder 17\tPay", twice, "page.mouse.click(1, 2)"),
    ] {
        let source = playwright(text, controls, Action::click(Point { x: 1, y: 2 }), pay.clone());
        assert!(source.contains(expected), "{source}");
    }
}

#[test]
fn typed_text_stays_text_and_a_password_comes_from_the_environment() {
    let field = Target { role: "textbox".into(), name: "it's".into(), tag: "input".into(), ..Target::default() };
    let typing = |text: &str, field| playwright("", "", Action::Type { text: text.into() }, field);
    let source = typing("\\'); evil()\u{2028}\n", field.clone());
    assert!(source.contains(r"{ name: 'it\'s' }).pressSequentially('\\\'); evil()\u{2028}\n');"), "{source}");
    let source = typing("standin\tnext", Target { is_password: true, ..field });
    assert!(source.contains("(secret('PASSWORD'))") && source.contains("function secret("), "{source}");
    assert!(source.contains("keyboard.type('next')") && !source.contains("standin"), "{source}");
}

#[test]
fn a_password_with_a_mended_slip_is_one_variable() {
    let field = Target { tag: "input".into(), is_password: true, ..Target::default() };
    let typing = |text: &str| Action::Type { text: text.into() };
    let keys = [typing("q"), typing("x"), Action::KeyPress { keys: vec!["Backspace".into()] }, typing("z")];
    let source = playwright_of("", "", &keys, &field);
    assert!(source.matches("secret('PASSWORD").count() == 1 && !source.contains("Backspace"), "{source}");
}

#[test]
fn a_gif_marks_a_click_on_the_frame_before_it() {
    let (recording, mut file) = (Logged::recording(steps(2)), Vec::new());
    export::gif::write(&recording.log, &recording.run, &mut file).unwrap();
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let frames = options.read_info(file.as_slice()).unwrap().into_iter();
    let at_click = frames.map(|frame| frame.unwrap().buffer[(2 * 40 + 1) * 4..][..3].to_vec());
    assert_eq!(at_click.collect::<Vec<_>>(), [[255, 255, 255], [229, 0, 48], [255, 255, 255]]);
}

#[test]
fn each_line_of_jsonl_has_its_task_and_both_screens() {
    let mut steps = steps(3);
    steps[1].before = vec![Event::TaskStarted { instruction: "Pay.".into() }];
    let (recording, mut file) = (Logged::write(None, steps, vec![Event::Message("Paid.".into())]), Vec::new());
    export::jsonl::write(&recording.log, &recording.run, &Prices::default(), "frames", &mut file).unwrap();
    let lines: Vec<Value> = str::from_utf8(&file).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    let (step, end) = (&lines[2], &lines[3]);
    let found =
        [&step["task"], &step["action"]["name"], &step["screenshot_before"], &step["observation"]["screenshot"]];
    assert_eq!(found, ["Pay.", "click", "frames/0001.png", "frames/0002.png"]);
    assert_eq!((&end["action"], end["remarks"][0]["text"].as_str()), (&Value::Null, Some("Paid.")));
}

#[test]
fn a_secret_with_a_placeholder_keeps_its_name() {
    let placeholder = Placeholder { name: "CARD".into(), kind: PlaceholderKind::Secret, chars: 3..6 };
    let mut steps = steps(2);
    (steps[1].before, steps[1].action) =
        (vec![Event::Placeholder(placeholder)], Action::Type { text: "né 123".into() });
    let (recording, mut source) = (Logged::recording(steps), Vec::new());
    export::playwright::write(&recording.log, &recording.run, &mut source).unwrap();
    let source = String::from_utf8(source).unwrap();
    assert!(source.contains("type('né ');\n  await page.keyboard.type(secret('CARD'));"), "{source}");
}
