//! The narrowest pattern that makes two lines read alike.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use crate::diff::{BLANK, date_pattern};

/// How many words of what comes before a varying part are kept.
const CONTEXT_WORDS: usize = 2;
const MIN_ID_CHARS: usize = 6;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let uuid = "[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}";
    Regex::new(&format!(r"({})|{uuid}|[\p{{L}}\p{{N}}]+|.", date_pattern())).expect("the pattern is valid")
});

#[derive(Clone, Copy, PartialEq)]
struct Token<'a> {
    text: &'a str,
    is_date: bool,
}

/// One pattern for each part that varies. None unless every such part is a date, a number or an id, and unless a
/// number has words around it that say which number it is.
pub(super) fn generalise(old: &str, new: &str) -> Option<Vec<String>> {
    let [old, new] = [old, new].map(tokens);
    if old.len() != new.len() {
        return None;
    }
    let pattern = |at: usize| {
        let class = class(old[at], new[at])?;
        let steady = |index: &usize| old[*index] == new[*index] && !old[*index].is_date && old[*index].text != BLANK;
        let before = context((0..at).rev().take_while(steady).map(|index| old[index].text));
        let after = context((at + 1..old.len()).take_while(steady).map(|index| old[index].text));
        match (before, after) {
            (Some(before), _) => Some(format!("{}({class})", before.into_iter().rev().collect::<String>())),
            (None, Some(after)) => Some(format!("({class}){}", after.concat())),
            (None, None) => (class == "{date}").then(|| format!("({class})")),
        }
    };
    (0..old.len()).filter(|&at| old[at] != new[at]).map(pattern).collect()
}

/// The line as it may read on another day, if it spells out `today`.
pub(super) fn on_another_day(line: &str, today: Date) -> Option<String> {
    let tokens = tokens(line);
    let is_today = |token: &Token| token.is_date && spells(token.text, today);
    let moved = tokens.iter().map(|token| if is_today(token) { "1999-12-31" } else { token.text });
    tokens.iter().any(is_today).then(|| moved.collect())
}

/// In whatever order the day, the month and the year come.
fn spells(date: &str, day: Date) -> bool {
    let begins_with = |text: &str, wanted: &[i16]| {
        let numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<i16>().ok());
        let (mut found, mut wanted) = (Vec::from_iter(numbers.take(wanted.len())), wanted.to_vec());
        found.sort_unstable();
        wanted.sort_unstable();
        found == wanted
    };
    if date.to_lowercase().contains(&day.strftime("%b").to_string().to_lowercase()) {
        return begins_with(date, &[day.year(), day.day().into()]);
    }
    date.split(' ').any(|word| begins_with(word, &[day.year(), day.month().into(), day.day().into()]))
}

fn tokens(line: &str) -> Vec<Token<'_>> {
    let token = |found: regex::Captures<'_>| (found.get_match().range(), found.get(1).is_some());
    TOKEN.captures_iter(line).map(token).map(|(range, is_date)| Token { text: &line[range], is_date }).collect()
}

fn class(old: Token, new: Token) -> Option<&'static str> {
    let both = |test: fn(&str) -> bool| test(old.text) && test(new.text);
    let has_digit = |token: Token| token.text.contains(|c: char| c.is_ascii_digit());
    if old.is_date && new.is_date {
        Some("{date}")
    } else if both(|text| text.chars().all(|c| c.is_ascii_digit())) {
        Some(r"\d+")
    } else {
        (both(|text| text.len() >= MIN_ID_CHARS && text.is_ascii()) && (has_digit(old) || has_digit(new)))
            .then_some("{id}")
    }
}

/// The nearest tokens as patterns, if there is a word among them. A control's name and its row's are read without
/// quotes or tabs, so the context stops at the one and takes any space for the other.
fn context<'a>(tokens: impl Iterator<Item = &'a str>) -> Option<Vec<String>> {
    let (mut kept, mut words, mut up_to_word) = (Vec::new(), 0, 0);
    for token in tokens {
        if words == CONTEXT_WORDS || (words > 0 && ["\"", "\t", "/"].contains(&token)) {
            break;
        }
        kept.push(match token {
            "\t" => r"\s".to_owned(),
            "#" | "-" | "&" => token.to_owned(),
            _ if token.chars().all(|c| c.is_ascii_digit()) => r"\d+".to_owned(),
            _ => regex::escape(token),
        });
        if token.starts_with(char::is_alphabetic) {
            (words, up_to_word) = (words + 1, kept.len());
        }
    }
    kept.truncate(up_to_word);
    (words > 0).then_some(kept)
}

#[cfg(test)]
mod tests {
    use super::{generalise, on_another_day};

    #[test]
    fn only_todays_date_is_expected_to_move() {
        let today = jiff::civil::date(2027, 3, 4);
        for line in ["Due 2027-03-04", "Due 3/4/2027", "Due Thursday, March 4th, 2027 at 9:35", "Due 4 Mar 2027"] {
            assert_eq!(generalise(line, &on_another_day(line, today).unwrap()), Some(vec!["Due ({date})".into()]));
        }
        for line in ["Due 2027-03-05", "Due 4 April 2027 at 3:00", "Due 4 March 2026", "3 of 4 in 2027"] {
            assert_eq!(on_another_day(line, today), None);
        }
    }

    #[test]
    fn what_varies_is_captured_with_the_words_before_it() {
        for (old, new, pattern) in [
            ("Total 18 for order #17", "Total 18 for order #204", r"for order #(\d+)"),
            ("Last seen: Jan. 2, 2027, 9:35 a.m.", "Last seen: Feb. 10, 2027, noon", "Last seen: ({date})"),
            ("http://a.test/orders/9f3ab2/pay", "http://a.test/orders/77c01d/pay", "orders/({id})"),
            ("3 visitors", "12 visitors", r"(\d+) visitors"),
        ] {
            assert_eq!(generalise(old, new), Some(vec![pattern.to_owned()]));
        }
    }

    #[test]
    fn other_words_and_bare_numbers_get_no_pattern() {
        for (old, new) in [("Save order 1", "Store order 2"), ("Paid", "Not paid"), ("18", "19")] {
            assert_eq!(generalise(old, new), None);
        }
    }
}
