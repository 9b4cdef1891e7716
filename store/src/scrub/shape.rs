//! What a value or a name looks like. A distinctive value is one that no page would contain by chance.

use std::sync::LazyLock;

use regex::Regex;

macro_rules! pattern {
    ($(#[$doc:meta])* $name:ident = $($part:literal)+) => {
        $(#[$doc])*
        pub static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new(concat!($($part),+)).expect("it is valid"));
    };
}

pattern! {
    CREDENTIAL_HEADER = "(?i-u)^(x-)?token$|(^|[-_])(authorization|authentication|auth|jwt|secret|password"
        "|(api|auth|access|secret|subscription|functions|master)[-_]?key"
        "|(api|auth|access|refresh|id|session|security|private|bearer|user|vault)[-_]?token)$"
}
pattern! {
    /// A field whose value is a credential wherever it comes from.
    CREDENTIAL_FIELD = "(?i-u)^((access|refresh|id|auth)[-_]?token|api[-_]?key|client[-_]?secret)$"
}
pattern! {
    /// A field or storage key whose value may be one.
    TOKEN_FIELD = "(?i-u)(token|jwt|secret|password|authorization|bearer|api[-_]?key|session([-_]?id)?|sessid|sid|auth)$"
}
pattern! {
    /// Such tokens grant nothing, and pages compute with them.
    HARMLESS_TOKEN_FIELD = "(?i-u)csrf|xsrf|authenticity|verification|page|next|continu|sync"
}
pattern! {
    PASSWORD_FIELD = "(?i-u)passw|passphrase|passcode|pwd|secret|credential|(^|[-_.])(pin|otp)|(pass|pw|pin)[0-9]?$"
}
pattern! {
    /// A field that may well equal a weak password without being it.
    IDENTITY_FIELD = "(?i-u)user|login|name|mail|account|role|group|type|kind|id$"
}
pattern! {
    /// Captures the name and the value.
    CREDENTIAL_PARAMETER = r#"([A-Za-z_-]+)="?([^", ]+)"#
}
pattern! {
    /// Captures the name and a value of one line. A file's part has further headers, and does not match.
    MULTIPART_FIELD = r#"; name="([^"\r\n]*)"\r\n\r\n([^\r\n]*)\r\n--"#
}
pattern! {
    /// Captures a name and its string in code, as in `setItem("token", "…")`, however often the quotes are escaped.
    SCRIPT_TOKEN = r#"(?i-u)([\w-]*(?:token|jwt|secret|authorization|api[-_]?key|session[-_]?id))[\\"']* *[,:=] *"#
        r#"(?:[\\"]+v(?:alue)?[\\"]+ *: *)?\\*["'`](?:bearer )?([\w.~+/=-]*\d[\w.~+/=-]*)\\*["'`]"#
}
pattern! {
    /// Captures the signature.
    JWT = r"eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]*\.([A-Za-z0-9_-]{8,})"
}
pattern! {
    /// Captures the user and the password.
    USERINFO = r#"[A-Za-z]://([^/?#:@ \t\r\n"<>]*)(?::([^/?# \t\r\n"<>]*))?@"#
}

pub fn is_distinctive_password(text: &str) -> bool {
    let has = |class: fn(char) -> bool| text.chars().any(class);
    let (digit, lower, upper) = (has(char::is_numeric), has(char::is_lowercase), has(char::is_uppercase));
    let classes = [digit, lower, upper, has(|c| !c.is_ascii_alphanumeric())].into_iter().filter(|has| *has).count();
    match text.chars().count() {
        16.. => true,
        10.. if digit && (lower || upper) => true,
        8.. => classes >= 3,
        _ => false,
    }
}

pub fn is_distinctive_token(text: &str) -> bool {
    let mixed = text.contains(char::is_numeric) && text.contains(char::is_alphabetic);
    text.len() >= 16 || (text.len() >= 8 && mixed)
}

/// Cookies also hold names, addresses and paths, which pages show.
pub fn is_distinctive_cookie(text: &str) -> bool {
    let is_readable = text.contains(['@', ' ']) || text.contains("://") || text.starts_with('/');
    text.len() >= 16 && !is_readable && (text.len() >= 24 || text.contains(char::is_numeric))
}

pub fn is_uuid(text: &str) -> bool {
    let fits =
        |(at, byte): (usize, u8)| if matches!(at, 8 | 13 | 18 | 23) { byte == b'-' } else { byte.is_ascii_hexdigit() };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}

/// The random part of a token such as `tok_3fa9…`, whose prefix is written in some script.
pub fn without_prefix(token: &str) -> &str {
    let is_random = |rest: &&str| is_uuid(rest) || (rest.len() >= 16 && rest.bytes().all(|b| b.is_ascii_hexdigit()));
    let word_end = token.find(|c: char| !c.is_ascii_alphabetic()).filter(|_| !is_random(&token));
    word_end.and_then(|end| token[end..].strip_prefix(['_', '-', ':', '.'])).filter(is_random).unwrap_or(token)
}
