use xkeysym::Keysym;

use super::*;

const AT: Point = Point { x: 5, y: 6 };

fn devices() -> Devices {
    Devices::new(Point::default(), DesktopKind::Local)
}

fn names(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|key| key.to_string()).collect()
}

fn spell(message: &Message) -> String {
    match message {
        Message::Key { keysym, is_down } => {
            let name = Keysym::new(*keysym).name().unwrap_or("?").trim_start_matches("XK_");
            format!("{}{name}", if *is_down { '+' } else { '-' })
        }
        Message::Pointer { buttons, .. } => buttons.to_string(),
        Message::Clipboard(text) => format!("[{text}]"),
    }
}

fn sent(devices: &mut Devices, action: Action) -> String {
    let strokes = devices.strokes_for(&action, &Pixels::filled(10, 10, [0; 3]), true).unwrap_or_else(|e| panic!("{e}"));
    let messages = strokes.iter().filter_map(|stroke| if let Stroke::Send(sent) = stroke { Some(sent) } else { None });
    messages.map(spell).collect::<Vec<_>>().join(" ")
}

#[test]
fn keys_go_down_in_order_and_up_in_reverse() {
    let press = |keys| sent(&mut devices(), Action::KeyPress { keys: names(keys) });
    assert_eq!(press(&["T", "ctrl+shift"]), "+Control_L +Shift_L +T -T -Shift_L -Control_L");
    assert_eq!(press(&["cmd+F12"]), "+Super_L +F12 -F12 -Super_L");
    assert_eq!(press(&["F"]), "+F -F");
}

#[test]
fn a_held_key_outlasts_a_click_that_also_holds_it_and_goes_up_as_it_went_down() {
    let mut devices = devices();
    assert_eq!(sent(&mut devices, Action::KeyDown { keys: names(&["shift+a"]) }), "+Shift_L +A");
    let click = Action::Click { at: AT, button: Button::Right, count: 2, modifiers: names(&["shift"]) };
    assert_eq!(sent(&mut devices, click), "0 4 0 4 0");
    assert_eq!(sent(&mut devices, Action::KeyUp { keys: names(&["a"]) }), "-A");
    devices.touched.clear();
    assert_eq!(devices.let_go().iter().map(spell).collect::<Vec<_>>(), ["-Shift_L", "0"]);
}

#[test]
fn any_scroll_is_at_least_a_notch() {
    let scroll = |dx, dy| sent(&mut devices(), Action::Scroll { at: AT, dx, dy, modifiers: Vec::new() });
    assert_eq!(scroll(-1, 200), "0 16 0 16 0 32 0");
    assert_eq!(scroll(100, -30), "0 8 0 64 0");
    assert_eq!(scroll(0, i32::MIN).matches('8').count(), MAX_NOTCHES as usize);
}

#[test]
fn text_is_pasted_only_once_the_spare_keys_are_used_up() {
    let mut devices = devices();
    let mut typing = |text: &str| sent(&mut devices, Action::Type { text: text.into() });
    assert_eq!(typing("é\r\n"), "+eacute -eacute +Return -Return");
    assert_eq!(typing("αβγδεζηθικ\ta"), "[αβγδεζηθικ] +Shift_L +Insert -Insert -Shift_L +Tab -Tab +a -a");
    assert_eq!(typing("é"), "+eacute -eacute");
}

#[test]
fn a_refused_action_sends_and_holds_nothing() {
    let mut devices = devices();
    for action in [
        Action::click(Point { x: 10, y: 0 }),
        Action::Drag { path: vec![AT, Point { x: 0, y: -1 }], modifiers: names(&["ctrl"]) },
        Action::Drag { path: vec![AT], modifiers: names(&["ctrl"]) },
        Action::KeyDown { keys: names(&["ctrl+banana"]) },
        Action::KeyPress { keys: Vec::new() },
        Action::Goto { url: "https://example.com".into() },
    ] {
        assert!(devices.strokes_for(&action, &Pixels::filled(10, 10, [0; 3]), true).is_err(), "{action:?}");
        assert!(devices.strokes.is_empty() && devices.held.is_empty());
    }
}
