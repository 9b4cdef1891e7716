//! Actions and notices as short phrases. Text from pages and models is quoted, with control characters escaped.

use reenact_store::event::{Action, Button, DesktopSetup, DialogKind, Effect, Notice, Point, Target};

use crate::keys::parse_chord;

const MAX_QUOTED_CHARS: usize = 80;
const MAX_URL_CHARS: usize = 200;
const MAX_MESSAGE_CHARS: usize = 500;

/// Such as `click button "Pay" in row "Order 17"`. What goes into a password field is never spelled out.
pub fn action(action: &Action, target: Option<&Target>) -> String {
    let named = target.filter(|target| !target.name.is_empty() || target.container.is_some()).map(self::target);
    let place = |at: &Point| named.clone().unwrap_or_else(|| format!("at {}", point(at)));
    let on = |at: &Point| named.as_ref().map_or_else(|| place(at), |named| format!("on {named}"));
    let into = |word: &str| named.as_ref().map(|named| format!(" {word} {named}")).unwrap_or_default();
    let is_password = target.is_some_and(|target| target.is_password);
    let press = |verb: &str, keys: &[String]| {
        let may_type =
            parse_chord(keys).map_or(true, |keys| keys.iter().any(|key| key.text.as_ref() == Some(&key.key)));
        format!("{verb} {}{}", if is_password && may_type { "a key".into() } else { chord(keys) }, into("in"))
    };
    match action {
        Action::Screenshot => "screenshot".into(),
        Action::Click { at, button, count, modifiers } => {
            let times = match count {
                0 | 1 => String::new(),
                2 => "double-".into(),
                3 => "triple-".into(),
                count => format!("{count}-times-"),
            };
            let side = if *button == Button::Left { String::new() } else { format!("{}-", button_name(*button)) };
            format!("{times}{side}click {}{}", place(at), holding(modifiers))
        }
        Action::Move { to, modifiers } => {
            format!("move to {}{}", named.clone().unwrap_or_else(|| point(to)), holding(modifiers))
        }
        Action::MouseDown { at, button } => format!("press the {} button {}", button_name(*button), on(at)),
        Action::MouseUp { at, button } => format!("release the {} button {}", button_name(*button), on(at)),
        Action::Drag { path, modifiers } => match (path.first(), path.last()) {
            (Some(from), Some(to)) => {
                let from = named.clone().unwrap_or_else(|| format!("from {}", point(from)));
                format!("drag {from} to {}{}", point(to), holding(modifiers))
            }
            _ => "drag".into(),
        },
        Action::Scroll { at, dx, dy, modifiers } => {
            format!("scroll {} at {}{}", distance(*dx, *dy), point(at), holding(modifiers))
        }
        Action::Type { .. } if is_password => format!("type a password{}", into("into")),
        // A tab moves the focus, so what follows it may go into a password field.
        Action::Type { text } => match text.split_once('\t').filter(|(_, rest)| !rest.is_empty()) {
            Some((first, _)) => format!("type {}{}, then Tab and more", quoted(first), into("into")),
            None => format!("type {}{}", quoted(text), into("into")),
        },
        Action::KeyPress { keys } => press("press", keys),
        Action::KeyDown { keys } => press("hold", keys),
        Action::KeyUp { keys } => press("release", keys),
        Action::Wait { ms } => format!("wait {} s", f64::from(*ms) / 1000.0),
        Action::Goto { url } if url == crate::desktop::ADDRESS => "open the desktop".into(),
        Action::Goto { url } => format!("go to {}", self::url(url)),
        Action::Back => "go back".into(),
        Action::Forward => "go forward".into(),
        Action::Reload => "reload".into(),
        Action::Scripted(scripted) => effect(&scripted.effect, target.or(scripted.target.as_ref())),
    }
}

fn effect(effect: &Effect, target: Option<&Target>) -> String {
    let name = target.map_or("an element".into(), self::target);
    let list = |items: &[String]| match items {
        [] => "nothing".into(),
        items => items.iter().map(|item| quoted(item)).collect::<Vec<_>>().join(", "),
    };
    match effect {
        Effect::Focus { selects_text: false } => format!("focus {name}"),
        Effect::Focus { selects_text: true } => format!("select the text of {name}"),
        Effect::Fill { value, .. } if value.is_empty() => format!("clear {name}"),
        Effect::Fill { .. } if target.is_some_and(|target| target.is_password) => format!("set {name} to a password"),
        Effect::Fill { value, .. } => format!("set {name} to {}", quoted(value)),
        Effect::Choose { labels } => format!("choose {} in {name}", list(labels)),
        Effect::SetFiles { names } => format!("give {} to {name}", list(names)),
        Effect::Click => format!("click {name} by script"),
        Effect::ScrollTo { x, y } => format!("scroll to {}", point(&Point { x: *x, y: *y })),
        Effect::OpenTab => "open a tab".into(),
        Effect::ShowTab { number } => format!("switch to tab {number}"),
        Effect::CloseTab => "close a tab".into(),
        Effect::Resize(size) => format!("resize the page to {}x{}", size.width, size.height),
        Effect::Other if target.is_some() => format!("run a script on {name}"),
        Effect::Other => "run a script".into(),
    }
}

/// Such as `button "Pay" in row "Order 17"`.
pub fn target(target: &Target) -> String {
    let labelled = |role: &str, name: &str| match (escaped(role, MAX_QUOTED_CHARS), name) {
        (role, "") => role,
        (role, name) => format!("{role} {}", quoted(name)),
    };
    let own = labelled(if target.role.is_empty() { &target.tag } else { &target.role }, &target.name);
    match &target.container {
        Some(container) => format!("{own} in {}", labelled(&container.role, &container.name)),
        None => own,
    }
}

/// Such as `a local desktop, 1280x800, with a network`.
pub fn desktop(setup: &DesktopSetup) -> String {
    let grants = [(setup.has_network, ", with a network"), (setup.has_shared_folder, ", with a shared folder")];
    let grants: String = grants.into_iter().filter_map(|(has, words)| has.then_some(words)).collect();
    format!("{}, {}x{}{grants}", escaped(&setup.place, MAX_URL_CHARS), setup.screen.width, setup.screen.height)
}

/// `None` for notices that only keep a replay's books.
pub fn notice(notice: &Notice) -> Option<String> {
    let message = |text: &str| escaped(text, MAX_MESSAGE_CHARS);
    Some(match notice {
        Notice::Console { level, text } => format!("console {}: {}", message(level), message(text)),
        Notice::UncaughtError { message: text } => format!("uncaught error: {}", message(text)),
        Notice::DialogOpened { kind, message: text } => {
            let kind = match kind {
                DialogKind::Alert => "alert",
                DialogKind::Confirm => "confirm",
                DialogKind::Prompt => "prompt",
                DialogKind::BeforeUnload => "leave-page",
            };
            format!("{kind} dialog opened: {}", quoted_up_to(text, MAX_MESSAGE_CHARS))
        }
        Notice::DialogAnswered { accepted: true, .. } => "dialog accepted".into(),
        Notice::DialogAnswered { accepted: false, .. } => "dialog dismissed".into(),
        Notice::Download { name, content } => format!("downloaded {} ({} bytes)", quoted(name), content.len),
        Notice::FileChooser { files } if files.is_empty() => "a file chooser opened, with no file to give it".into(),
        Notice::FileChooser { files } => {
            format!("a file chooser was given {}", files.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", "))
        }
        Notice::TabOpened => "a new tab opened".into(),
        Notice::Reconnected => "the connection dropped and was restored, with all keys and buttons released".into(),
        Notice::TabClosed => "a tab closed".into(),
        Notice::Blocked { url, reason } => format!("blocked {}: {}", self::url(url), message(reason)),
        Notice::Uncontrolled { feature } => format!("the page used {}, which is not recorded", message(feature)),
        Notice::Unanswered { what } => format!("the recorded site has no answer to {}", self::url(what)),
        Notice::Unsettled { cause } => format!("the page did not settle: {}", message(cause)),
        Notice::Diverged { expected } => format!("the replay waited in vain for {}", message(expected)),
        Notice::Cancelled { .. }
        | Notice::SocketSent { .. }
        | Notice::PasswordTyped { .. }
        | Notice::GpuUsed
        | Notice::TimeoutsLeft { .. } => {
            return None;
        }
    })
}

pub(crate) fn url(url: &str) -> String {
    escaped(url, MAX_URL_CHARS)
}

pub(crate) fn quoted(text: &str) -> String {
    quoted_up_to(text, MAX_QUOTED_CHARS)
}

fn quoted_up_to(text: &str, max_chars: usize) -> String {
    format!("\"{}\"", escaped(text, max_chars).replace('"', "\\\""))
}

/// The start of a prompt, which may hold a whole page.
pub fn opening(prompt: &str) -> String {
    const MAX_LINES: usize = 24;
    const MAX_CHARS: usize = 2000;
    let lines: usize = prompt.split_inclusive('\n').take(MAX_LINES).map(str::len).sum();
    let end = prompt.char_indices().nth(MAX_CHARS).map_or(lines, |(at, _)| at.min(lines));
    match prompt[end..].chars().count() {
        0 => prompt.to_owned(),
        more => format!("{}\n… and {more} more characters, which `reenact show --step` has", prompt[..end].trim_end()),
    }
}

/// Keeps `text` on one line and unable to steer a terminal or to reorder what follows it.
pub fn escaped(text: &str, max_chars: usize) -> String {
    let mut chars = text.chars();
    let mut shown = String::new();
    for character in chars.by_ref().take(max_chars) {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown.extend(chars.next().map(|_| '…'));
    shown
}

fn point(point: &Point) -> String {
    format!("({}, {})", point.x, point.y)
}

fn chord(keys: &[String]) -> String {
    escaped(&keys.join("+"), MAX_QUOTED_CHARS)
}

fn holding(modifiers: &[String]) -> String {
    if modifiers.is_empty() { String::new() } else { format!(" holding {}", chord(modifiers)) }
}

fn button_name(button: Button) -> &'static str {
    match button {
        Button::Left => "left",
        Button::Middle => "middle",
        Button::Right => "right",
        Button::Back => "back",
        Button::Forward => "forward",
    }
}

fn distance(dx: i32, dy: i32) -> String {
    let along = |by: i32, less: &str, more: &str| format!("{} {}", if by < 0 { less } else { more }, by.unsigned_abs());
    match (dx, dy) {
        (0, _) => along(dy, "up", "down"),
        (_, 0) => along(dx, "left", "right"),
        _ => format!("{} and {}", along(dy, "up", "down"), along(dx, "left", "right")),
    }
}

#[cfg(test)]
mod tests {
    use reenact_store::event::Container;

    use super::*;

    fn control(role: &str, name: &str) -> Target {
        Target { role: role.into(), name: name.into(), ..Target::default() }
    }

    #[test]
    fn an_action_names_its_target_or_else_its_point() {
        let click = Action::click(Point { x: 3, y: 4 });
        let row = Some(Container { role: "row".into(), name: "Order 17".into() });
        let pay = Target { container: row, ..control("button", "Pay") };
        assert_eq!(action(&click, Some(&pay)), r#"click button "Pay" in row "Order 17""#);
        assert_eq!(action(&click, Some(&control("generic", ""))), "click at (3, 4)");
        let typing = Action::Type { text: "hello".into() };
        assert_eq!(action(&typing, Some(&control("textbox", "Search"))), r#"type "hello" into textbox "Search""#);
    }

    #[test]
    fn passwords_are_not_spelled_out() {
        let field = Target { is_password: true, ..control("textbox", "PIN") };
        let press = |key: &str| action(&Action::KeyPress { keys: vec![key.into()] }, Some(&field));
        let typing = Action::Type { text: "hunter2".into() };
        assert_eq!(action(&typing, Some(&field)), r#"type a password into textbox "PIN""#);
        assert_eq!(press("shift+7"), r#"press a key in textbox "PIN""#);
        assert_eq!(press("Enter"), r#"press Enter in textbox "PIN""#);
        let both = Action::Type { text: "ada\thunter2".into() };
        assert_eq!(action(&both, None), r#"type "ada", then Tab and more"#);
    }

    #[test]
    fn page_text_stays_text() {
        let opened = Notice::DialogOpened { kind: DialogKind::Confirm, message: "\u{1b}[2J\"Go\"\n".into() };
        assert_eq!(notice(&opened).unwrap(), r#"confirm dialog opened: "\u{1b}[2J\"Go\"\n""#);
        assert_eq!(quoted(&"é".repeat(500)).chars().count(), MAX_QUOTED_CHARS + 3);
    }
}
