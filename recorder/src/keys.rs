//! Key names, as models, xdotool and people spell them, resolved on a US keyboard.

use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT};

const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

/// Far more than any hand can hold.
const MAX_CHORD_BYTES: usize = 256;

const LEFT: u32 = 1;
const RIGHT: u32 = 2;
const NUMPAD: u32 = 3;

/// What the keys other than letters give without Shift, and with it.
const PLAIN_SYMBOLS: &str = "`1234567890-=[]\\;',./";
const SHIFTED_SYMBOLS: &str = "~!@#$%^&*()_+{}|:\"<>?";

/// A DOM key, and its names beside the DOM's own. Names are in lower case, without separators.
const ALIASES: &[(&str, &str)] = &[
    ("Control", "ctrl ctl ctrll ctrlleft leftctrl lctrl controll ⌃"),
    ("Shift", "shiftl leftshift lshift ⇧"),
    ("Alt", "option opt altl leftalt lalt ⌥"),
    ("Meta", "cmd command super win windows os metal superl winleft ⌘"),
    ("AltGraph", "altgr isolevel3shift"),
    ("Enter", "return ret linefeed ↵ ⏎"),
    ("Escape", "esc"),
    ("Backspace", "bksp ⌫"),
    ("Delete", "del forwarddelete"),
    ("Insert", "ins"),
    ("PageUp", "pgup prior"),
    ("PageDown", "pgdn pgdown next"),
    ("ArrowUp", "up uparrow ↑"),
    ("ArrowDown", "down downarrow ↓"),
    ("ArrowLeft", "left leftarrow ←"),
    ("ArrowRight", "right rightarrow →"),
    ("PrintScreen", "print prtsc prtscr prtscn prntscrn sysreq"),
    ("CapsLock", "caps"),
    ("ContextMenu", "menu apps"),
    ("Pause", "break"),
    ("AudioVolumeMute", "volumemute xf86audiomute"),
    ("AudioVolumeDown", "volumedown xf86audiolowervolume"),
    ("AudioVolumeUp", "volumeup xf86audioraisevolume"),
    ("MediaPlayPause", "playpause xf86audioplay"),
    (" ", "spacebar"),
    ("`", "grave backtick quoteleft"),
    ("-", "hyphen dash"),
    ("=", "equals"),
    ("'", "apostrophe quoteright"),
    (",", "separator kpseparator"),
    (".", "dot"),
    ("~", "asciitilde tilde"),
    ("!", "exclam"),
    ("@", "at"),
    ("#", "numbersign hash"),
    ("$", "dollar"),
    ("%", "percent"),
    ("^", "asciicircum caret"),
    ("&", "ampersand"),
    ("*", "asterisk"),
    ("(", "parenleft"),
    (")", "parenright"),
    ("_", "underscore"),
    ("+", "plus"),
    ("{", "braceleft"),
    ("}", "braceright"),
    ("|", "bar pipe"),
    (":", "colon"),
    ("\"", "quotedbl"),
    ("<", "less"),
    (">", "greater"),
    ("?", "question"),
];

const RIGHT_HAND_ALIASES: &[(&str, &str)] = &[
    ("ControlRight", "controlr ctrlr ctrlright rightctrl rctrl"),
    ("ShiftRight", "shiftr rightshift rshift"),
    ("AltRight", "altr rightalt ralt"),
    ("MetaRight", "metar superr winright"),
];

/// One key, in the terms of a DOM keyboard event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key {
    pub key: String,
    /// The physical key. Empty for a character that the keyboard does not have.
    pub code: String,
    pub key_code: u32,
    /// 0 standard, 1 left, 2 right, 3 number pad.
    pub location: u32,
    /// What pressing it types.
    pub text: Option<String>,
    /// Whether a keyboard gives `key` only while Shift is held.
    pub needs_shift: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("no key was named; name one, such as Enter or Ctrl+A")]
    Empty,
    #[error(
        "there is no key named {0:?}; use one character, or a name such as Enter, Tab, Escape, Backspace, Delete, \
         Space, ArrowLeft, PageDown, Home, F5, Ctrl, Shift, Alt or Meta"
    )]
    Unknown(String),
    #[error("keys that are pressed together have at most {MAX_CHORD_BYTES} characters in all; type a text instead")]
    TooLong,
}

impl Key {
    /// The key that types `character`.
    pub fn for_char(character: char) -> Self {
        let plain = translate(character, SHIFTED_SYMBOLS, PLAIN_SYMBOLS).unwrap_or(character.to_ascii_lowercase());
        let on_layout = match character {
            '\n' | '\r' => main_block_key("Enter"),
            '\t' => main_block_key("Tab"),
            _ => main_block_key(&plain.to_string()),
        };
        match on_layout {
            Some(key) if plain == character => key,
            Some(key) => key.shifted(),
            None => Self::typing(character, String::new(), 0, 0),
        }
    }

    /// Its bit in the modifiers of a CDP input event, or 0 if it is no modifier.
    pub fn modifier_bit(&self) -> u8 {
        match self.key.as_str() {
            "Alt" => ALT,
            "Control" => CONTROL,
            "Meta" => META,
            "Shift" => SHIFT,
            _ => 0,
        }
    }

    fn typing(character: char, code: String, key_code: u32, location: u32) -> Self {
        let key = character.to_string();
        Self { text: Some(key.clone()), key, code, key_code, location, needs_shift: false }
    }

    fn from_layout(definition: &KeyDefinition) -> Self {
        let is_printable = only_char(definition.key).is_some();
        let mut key = Self {
            key: definition.key.to_owned(),
            code: if definition.code == "undefined" { String::new() } else { definition.code.to_owned() },
            key_code: definition.key_code as u32,
            location: if definition.code.starts_with("Numpad") { NUMPAD } else { 0 },
            text: definition.text.or(is_printable.then_some(definition.key)).map(str::to_owned),
            needs_shift: false,
        };
        if key.modifier_bit() != 0 {
            key.location = if key.code.ends_with("Right") { RIGHT } else { LEFT };
        }
        key
    }

    /// What the same physical key gives while Shift is held.
    fn shifted(self) -> Self {
        let upper = only_char(&self.key).filter(|_| self.location != NUMPAD).and_then(|plain| {
            translate(plain, PLAIN_SYMBOLS, SHIFTED_SYMBOLS)
                .or(plain.is_ascii_lowercase().then(|| plain.to_ascii_uppercase()))
        });
        match upper {
            Some(upper) => Self { needs_shift: true, ..Self::typing(upper, self.code, self.key_code, self.location) },
            None => self,
        }
    }
}

/// Resolves keys that are pressed together, modifiers first. An entry may itself be a chord, such as `ctrl+a`.
///
/// Beside a modifier a letter's case means nothing, so `CTRL+A` has no Shift in it. With Ctrl, Alt or Meta held, no key
/// types text.
pub fn parse_chord(entries: &[String]) -> Result<Vec<Key>, KeyError> {
    if entries.iter().map(String::len).sum::<usize>() > MAX_CHORD_BYTES {
        return Err(KeyError::TooLong);
    }
    let mut keys: Vec<Key> = Vec::new();
    for name in entries.iter().flat_map(|entry| split_chord(entry)) {
        for key in resolve(name).ok_or_else(|| KeyError::Unknown(name.to_owned()))? {
            if key.modifier_bit() == 0 || !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
    if keys.is_empty() {
        return Err(KeyError::Empty);
    }
    keys.sort_by_key(|key| key.modifier_bit() == 0);
    let held = keys.iter().fold(0, |bits, key| bits | key.modifier_bit());
    Ok(keys.into_iter().map(|key| under_modifiers(key, held)).collect())
}

fn under_modifiers(mut key: Key, held: u8) -> Key {
    if let Some(letter) = only_char(&key.key).filter(|letter| held != 0 && letter.is_ascii_uppercase()) {
        key = Key::for_char(letter.to_ascii_lowercase());
    }
    if held & SHIFT != 0 {
        key = key.shifted();
    }
    if held & !SHIFT != 0 {
        key.text = None;
    }
    key
}

/// Splits at each `+` that has a name before and after it, so that `ctrl++` ends in the plus key.
fn split_chord(entry: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut rest = entry;
    while !rest.is_empty() {
        rest = Some(rest.trim()).filter(|trimmed| !trimmed.is_empty()).unwrap_or(rest);
        let separator = rest.match_indices('+').map(|(at, _)| at).find(|&at| at > 0 && at + 1 < rest.len());
        let Some(at) = separator else {
            names.push(rest);
            break;
        };
        names.push(rest[..at].trim_end());
        rest = &rest[at + 1..];
    }
    names
}

/// One name can stand for several keys: `ctrl-a`, or xdotool's name for Shift+Tab.
fn resolve(name: &str) -> Option<Vec<Key>> {
    if name.eq_ignore_ascii_case("ISO_Left_Tab") {
        return Some(vec![named("shift")?, named("tab")?]);
    }
    let (mut keys, mut rest) = (Vec::new(), name);
    loop {
        if let Some(key) = named(rest) {
            keys.push(key);
            return Some(keys);
        }
        let (modifier, tail) = rest.split_once('-')?;
        keys.push(named(modifier).filter(|key| key.modifier_bit() != 0)?);
        rest = tail;
    }
}

fn named(name: &str) -> Option<Key> {
    let folded = name.replace(['_', '-', ' '], "").to_lowercase();
    let alias = |table: &[(&'static str, &str)]| {
        table.iter().find(|(_, names)| names.split(' ').any(|alias| alias == folded)).map(|(dom_name, _)| *dom_name)
    };
    if let Some(character) = only_char(alias(ALIASES).unwrap_or(name)) {
        return Some(Key::for_char(character));
    }
    let dom_name = alias(ALIASES).or(alias(RIGHT_HAND_ALIASES)).unwrap_or(&folded);
    number_pad_key(&folded).or_else(|| main_block_key(dom_name)).or_else(|| {
        let by_code = USKEYBOARD_LAYOUT.iter().find(|definition| definition.code.eq_ignore_ascii_case(dom_name));
        by_code.map(Key::from_layout).filter(|key| !key.code.is_empty())
    })
}

/// The layout lists a key such as Home on the number pad first, and `+` only there.
fn main_block_key(dom_key: &str) -> Option<Key> {
    let mut main_block = USKEYBOARD_LAYOUT.iter().filter(|definition| !definition.code.starts_with("Numpad"));
    main_block.find(|definition| definition.key.eq_ignore_ascii_case(dom_key)).map(Key::from_layout)
}

/// With Num Lock on, which the layout does not describe.
fn number_pad_key(folded: &str) -> Option<Key> {
    let unprefixed = ["numpad", "kp", "num"].iter().find_map(|prefix| folded.strip_prefix(prefix));
    let (character, code, key_code) = match unprefixed.unwrap_or(folded) {
        "multiply" => ('*', "Multiply", 106),
        "add" => ('+', "Add", 107),
        "subtract" => ('-', "Subtract", 109),
        "decimal" => ('.', "Decimal", 110),
        "divide" => ('/', "Divide", 111),
        _ => match (unprefixed?, unprefixed?.as_bytes()) {
            (digit, &[byte]) if byte.is_ascii_digit() => (byte.into(), digit, 96 + u32::from(byte - b'0')),
            ("enter", _) => return Some(Key { code: "NumpadEnter".into(), location: NUMPAD, ..Key::for_char('\n') }),
            (other, _) => return main_block_key(other).or_else(|| main_block_key(&format!("Arrow{other}"))),
        },
    };
    Some(Key::typing(character, format!("Numpad{code}"), key_code, NUMPAD))
}

fn only_char(text: &str) -> Option<char> {
    let mut chars = text.chars();
    chars.next().filter(|_| chars.next().is_none())
}

fn translate(character: char, from: &str, to: &str) -> Option<char> {
    to.chars().nth(from.find(character)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chord(entries: &[&str]) -> Result<Vec<Key>, KeyError> {
        parse_chord(&entries.iter().map(|entry| entry.to_string()).collect::<Vec<_>>())
    }

    fn spelled(entries: &[&str]) -> String {
        let keys = chord(entries).unwrap();
        keys.iter().map(|key| format!("{}/{}", key.key, key.code)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn every_printable_ascii_character_is_on_the_main_block() {
        for character in ' '..='~' {
            let key = Key::for_char(character);
            assert_eq!(key.text, Some(character.to_string()));
            assert!(key.key_code != 0 && key.location == 0 && !key.code.is_empty(), "{key:?}");
            assert_eq!(key.needs_shift, character.is_ascii_uppercase() || SHIFTED_SYMBOLS.contains(character));
        }
        assert_eq!(Key::for_char('*').code, "Digit8");
    }

    #[test]
    fn other_characters_type_without_a_physical_key() {
        for character in ['é', '日', '🙂', '\0'] {
            let key = Key::for_char(character);
            assert_eq!((key.code.as_str(), key.key_code, key.text), ("", 0, Some(character.to_string())));
        }
        assert_eq!(Key::for_char('\n').text.as_deref(), Some("\r"));
        assert_eq!((Key::for_char('\t').key.as_str(), Key::for_char('\t').text), ("Tab", None));
    }

    #[test]
    fn spellings_of_one_chord_agree() {
        let spellings: [&[&str]; 7] = [
            &["CTRL", "A"],
            &["ctrl+a"],
            &["Control+A"],
            &["a", "Control_L"],
            &[" Ctrl + A "],
            &["ctrl-a"],
            &["ControlLeft", "ctrl+KeyA"],
        ];
        for entries in spellings {
            assert_eq!(spelled(entries), "Control/ControlLeft a/KeyA", "{entries:?}");
            assert_eq!(chord(entries).unwrap()[1].text, None);
        }
    }

    #[test]
    fn names_resolve_to_the_keys_that_a_keyboard_sends() {
        for (entry, expected) in [
            ("SHIFT+a", "Shift/ShiftLeft A/KeyA"),
            ("shift+1", "Shift/ShiftLeft !/Digit1"),
            ("ctrl+shift+T", "Control/ControlLeft Shift/ShiftLeft T/KeyT"),
            ("ctrl++", "Control/ControlLeft +/Equal"),
            ("ctrl+-", "Control/ControlLeft -/Minus"),
            ("+", "+/Equal"),
            ("_", "_/Minus"),
            (" ", " /Space"),
            ("SPACE", " /Space"),
            ("A", "A/KeyA"),
            ("Alt+Left", "Alt/AltLeft ArrowLeft/ArrowLeft"),
            ("CMD+[", "Meta/MetaLeft [/BracketLeft"),
            ("Page_Down", "PageDown/PageDown"),
            ("page up", "PageUp/PageUp"),
            ("ARROWUP", "ArrowUp/ArrowUp"),
            ("Return", "Enter/Enter"),
            ("KP_Enter", "Enter/NumpadEnter"),
            ("KP_7", "7/Numpad7"),
            ("KP_Left", "ArrowLeft/ArrowLeft"),
            ("Num_Lock", "NumLock/NumLock"),
            ("multiply", "*/NumpadMultiply"),
            ("semicolon", ";/Semicolon"),
            ("Shift_R", "Shift/ShiftRight"),
            ("ISO_Left_Tab", "Shift/ShiftLeft Tab/Tab"),
            ("f12", "F12/F12"),
        ] {
            assert_eq!(spelled(&[entry]), expected, "{entry}");
        }
    }

    #[test]
    fn every_alias_resolves() {
        for (dom_name, names) in ALIASES.iter().chain(RIGHT_HAND_ALIASES) {
            for name in names.split(' ') {
                let key = named(name).unwrap_or_else(|| panic!("{name}"));
                assert!(key.key == *dom_name || key.code == *dom_name, "{name}: {key:?}");
            }
        }
    }

    #[test]
    fn bad_names_are_refused() {
        assert_eq!(chord(&["ctrl+banana"]), Err(KeyError::Unknown("banana".into())));
        assert_eq!(chord(&["ctrl+"]), Err(KeyError::Unknown("ctrl+".into())));
        assert_eq!(chord(&["undefined"]), Err(KeyError::Unknown("undefined".into())));
        assert_eq!(chord(&[""]), Err(KeyError::Empty));
    }

    #[test]
    fn an_overlong_chord_is_refused_unread() {
        assert_eq!(chord(&[&"ctrl-".repeat(1 << 20)]), Err(KeyError::TooLong));
        assert_eq!(chord(&["a"; 257]), Err(KeyError::TooLong));
        assert!(chord(&["a"; 256]).is_ok());
    }
}
