//! X11's numbers for keys.

use xkeysym::{Keysym, key};

use crate::keys::Key;

/// Keys by their DOM `code`, which tells left from right and the number pad from the main block.
const BY_CODE: &[(&str, u32)] = &[
    ("ShiftLeft", key::Shift_L),
    ("ShiftRight", key::Shift_R),
    ("ControlLeft", key::Control_L),
    ("ControlRight", key::Control_R),
    ("AltLeft", key::Alt_L),
    ("AltRight", key::Alt_R),
    ("MetaLeft", key::Super_L),
    ("MetaRight", key::Super_R),
    ("NumpadEnter", key::KP_Enter),
    ("NumpadAdd", key::KP_Add),
    ("NumpadSubtract", key::KP_Subtract),
    ("NumpadMultiply", key::KP_Multiply),
    ("NumpadDivide", key::KP_Divide),
];

/// Keys by their DOM `key`.
const BY_NAME: &[(&str, u32)] = &[
    ("Enter", key::Return),
    ("Tab", key::Tab),
    ("Escape", key::Escape),
    ("Backspace", key::BackSpace),
    ("Delete", key::Delete),
    ("Insert", key::Insert),
    ("Home", key::Home),
    ("End", key::End),
    ("PageUp", key::Page_Up),
    ("PageDown", key::Page_Down),
    ("ArrowLeft", key::Left),
    ("ArrowUp", key::Up),
    ("ArrowRight", key::Right),
    ("ArrowDown", key::Down),
    ("AltGraph", key::ISO_Level3_Shift),
    ("CapsLock", key::Caps_Lock),
    ("NumLock", key::Num_Lock),
    ("ScrollLock", key::Scroll_Lock),
    ("ContextMenu", key::Menu),
    ("PrintScreen", key::Print),
    ("Pause", key::Pause),
    ("Help", key::Help),
    ("AudioVolumeMute", key::XF86_AudioMute),
    ("AudioVolumeDown", key::XF86_AudioLowerVolume),
    ("AudioVolumeUp", key::XF86_AudioRaiseVolume),
    ("MediaPlayPause", key::XF86_AudioPlay),
];

pub fn of_key(key: &Key) -> Option<u32> {
    let listed = |table: &[(&str, u32)], name: &str| table.iter().find(|(own, _)| *own == name).map(|&(_, sym)| sym);
    let function = || key.key.strip_prefix('F')?.parse::<u32>().ok().filter(|n| (1..=24).contains(n));
    listed(BY_CODE, &key.code)
        .or_else(|| listed(BY_NAME, &key.key))
        .or_else(|| Some(key::F1 + function()? - 1))
        .or_else(|| of_char(key.key.parse().ok()?))
}

/// The name of a key that types no text.
pub fn name_of(keysym: u32) -> Option<String> {
    let keysym = if keysym == key::ISO_Left_Tab { key::Tab } else { keysym };
    let listed = BY_NAME.iter().find(|&&(_, own)| own == keysym).map(|(name, _)| (*name).to_owned());
    listed.or_else(|| (key::F1..=key::F24).contains(&keysym).then(|| format!("F{}", keysym - key::F1 + 1)))
}

/// Nothing for a control character that no key types.
pub fn of_char(character: char) -> Option<u32> {
    match character {
        '\n' | '\r' => Some(key::Return),
        '\t' => Some(key::Tab),
        '\u{8}' => Some(key::BackSpace),
        '\u{1b}' => Some(key::Escape),
        _ if character.is_control() => None,
        _ => Some(Keysym::from_char(character).raw()),
    }
}
