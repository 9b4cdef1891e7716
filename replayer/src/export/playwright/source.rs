//! Text from a run as JavaScript literals, in which it stays text.

use reenact_recorder::describe::escaped;

pub fn string(text: &str) -> String {
    format!("'{}'", escaped(&text.replace('\\', "\\\\"), usize::MAX).replace('\'', "\\'"))
}

/// The inside of a regular expression that matches just `text`.
pub fn pattern(text: &str) -> String {
    let escape = |c: char| match c {
        _ if r"\^$.*+?()[]{}|/".contains(c) => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ if c.is_alphanumeric() => c.to_string(),
        _ => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    text.chars().map(escape).collect()
}

/// A trailing argument of options, or nothing if there are none.
pub fn options(options: &[String]) -> String {
    if options.is_empty() { String::new() } else { format!("{{ {} }}", options.join(", ")) }
}
