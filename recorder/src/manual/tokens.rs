//! Splits a command's arguments into words and quoted names.

/// Opening quotes, and those that may close each. Word processors and phones curl quotes, not always in pairs.
const QUOTES: [(&str, &str); 3] = [("\"“”„", "\"“”"), ("'‘’", "'‘’"), ("«", "»")];

#[derive(Debug, Clone, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Quoted(String),
}

/// Commas and brackets separate like spaces, so that `(100, 200)` reads as a point.
pub fn split(arguments: &str) -> Result<Vec<Token<'_>>, String> {
    let mut tokens = Vec::new();
    let mut rest = arguments.trim_start_matches(is_separator);
    while let Some(first) = rest.chars().next() {
        if let Some((_, closers)) = QUOTES.iter().find(|(openers, _)| openers.contains(first)) {
            let inside = &rest[first.len_utf8()..];
            // A quote closes only at the end of a word, which leaves the one in 'Don't save' alone.
            let closing = inside.match_indices(|c| closers.contains(c)).find(|(at, quote)| {
                !inside[..*at].ends_with('\\') && inside[at + quote.len()..].chars().next().is_none_or(is_separator)
            });
            let (at, quote) = closing.ok_or("a quote is not closed")?;
            tokens.push(Token::Quoted(inside[..at].replace("\\\"", "\"")));
            rest = &inside[at + quote.len()..];
        } else {
            let (word, tail) = rest.split_at(rest.find(is_separator).unwrap_or(rest.len()));
            tokens.push(Token::Word(word));
            rest = tail;
        }
        rest = rest.trim_start_matches(is_separator);
    }
    Ok(tokens)
}

/// What is between the quotes, if `text` is one string in double quotes, with JSON's escapes.
pub fn unquote(text: &str) -> Option<String> {
    let (openers, closers) = QUOTES[0];
    let inside = text.strip_prefix(|c| openers.contains(c))?.strip_suffix(|c| closers.contains(c))?;
    // A path such as "C:\Users" has backslashes that are no escapes.
    serde_json::from_str(&format!("\"{inside}\"")).ok().or_else(|| (!inside.contains('"')).then(|| inside.to_owned()))
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | '(' | ')')
}
