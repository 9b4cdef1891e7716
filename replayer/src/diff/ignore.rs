//! Ignore rules: what varies by itself, and so is no change.

use std::{borrow::Cow, collections::BTreeMap};

use reenact_store::event::Rect;
use regex::{Captures, Regex, RegexBuilder};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Error, Result};

/// What an ignored stretch of text reads as.
pub(crate) const BLANK: &str = "…";

const MONTH: &str = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\\.?";
const TIME: &str =
    r"(?:\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]\.?m\b\.?|Z|[+-]\d\d:?\d\d)?|\d{1,2}\s?[ap]\.m\.|noon|midnight)";
const ID: &str = "[0-9A-Za-z_-]{6,}";

/// What a page shows in the place of a value that it has lost. That is never noise.
const MISSING_VALUES: [&str; 6] = ["undefined", "null", "None", "NaN", "Infinity", "object"];

/// A date, a time of day, both, or a time ago.
pub(crate) fn date_pattern() -> String {
    let day = r"\d{1,2}(?:st|nd|rd|th)?";
    let date = format!(
        r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}},? )?(?:\d{{4}}[-/]\d\d[-/]\d\d|\d{{1,2}}[/.]\d{{1,2}}[/.]\d{{4}}|{MONTH} {day},? \d{{4}}|{day}\.? {MONTH},? \d{{4}})"
    );
    let ago = r"(?:\d+|an?|a few) (?:second|minute|hour|day|week|month|year)s? ago|just now";
    format!(r"(?i:\b(?:{date}(?:(?:T|,? at |,? ){TIME})?|{TIME}|{ago}))")
}

/// As `reenact.toml` has it. Exactly one of the first four is set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IgnoreRule {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// In pixels of the screen.
    #[serde(default, deserialize_with = "region", skip_serializing_if = "Option::is_none")]
    pub region: Option<Rect>,
    /// The names of the runs that it applies to. None means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flows: Vec<String>,
}

/// A bare list of four numbers is refused, as the last two could be a size or a corner.
fn region<'de, D: Deserializer<'de>>(given: D) -> std::result::Result<Option<Rect>, D::Error> {
    let named = BTreeMap::<String, u16>::deserialize(given).unwrap_or_default();
    match ["x", "y", "width", "height"].map(|name| named.get(name).copied()) {
        [Some(x), Some(y), Some(width @ 1..), Some(height @ 1..)] if named.len() == 4 => {
            Ok(Some(Rect { x: x.into(), y: y.into(), width: width.into(), height: height.into() }))
        }
        _ => Err(de::Error::custom("write a region in whole pixels, as { x = 1190, y = 0, width = 90, height = 26 }")),
    }
}

/// The rules for one run.
#[derive(Debug, Clone, Default)]
pub struct Ignore {
    pub(crate) rules: Vec<IgnoreRule>,
    pub(crate) selectors: Vec<String>,
    pub(crate) regions: Vec<Rect>,
    text: Vec<(String, Regex)>,
    url: Vec<(String, Regex)>,
}

impl Ignore {
    pub fn new(rules: &[IgnoreRule], flow: &str) -> Result<Self> {
        let mut ignore = Self::default();
        for rule in rules.iter().filter(|rule| rule.flows.is_empty() || rule.flows.iter().any(|name| name == flow)) {
            match (&rule.selector, &rule.text, &rule.url, rule.region) {
                (Some(selector), None, None, None) => ignore.selectors.push(selector.clone()),
                (None, Some(pattern), None, None) => ignore.text.push((pattern.clone(), compile(pattern)?)),
                (None, None, Some(pattern), None) => ignore.url.push((pattern.clone(), compile(pattern)?)),
                (None, None, None, Some(region)) => ignore.regions.push(region),
                _ => {
                    return Err(Error::Usage(
                        "an ignore rule has exactly one of selector, text, url and region".into(),
                    ));
                }
            }
            ignore.rules.push(IgnoreRule { flows: Vec::new(), ..rule.clone() });
        }
        Ok(ignore)
    }

    /// A desktop has nothing but pixels for the others to apply to.
    pub(crate) fn only_regions(&self) -> Self {
        let rules = self.rules.iter().filter(|rule| rule.region.is_some()).cloned().collect();
        Self { rules, regions: self.regions.clone(), ..Self::default() }
    }

    pub(crate) fn text(&self, text: &str) -> String {
        self.text.iter().fold(text.to_owned(), |text, (_, pattern)| blanked(pattern, &text).into_owned())
    }

    /// The stretches of `text` that rules blank a part of.
    pub(crate) fn varying<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.text.iter().flat_map(move |(_, pattern)| pattern.find_iter(text)).map(|found| found.as_str())
    }

    pub(crate) fn url(&self, url: &str) -> String {
        self.url.iter().fold(url.to_owned(), |url, (_, pattern)| blanked(pattern, &url).into_owned())
    }

    /// Whether a request is left out altogether.
    pub(crate) fn drops(&self, url: &str) -> bool {
        self.url.iter().any(|(_, pattern)| pattern.captures_len() == 1 && pattern.is_match(url))
    }

    /// The rules that see something else in one text than in the other.
    pub(crate) fn telling_apart(&self, left: &str, right: &str) -> impl Iterator<Item = String> {
        let seen = |pattern: &Regex, text: &str| {
            pattern.find_iter(text).map(|found| found.as_str().to_owned()).collect::<Vec<_>>()
        };
        let rules = self.text.iter().chain(&self.url);
        rules.filter(move |(_, pattern)| seen(pattern, left) != seen(pattern, right)).map(|(source, _)| source.clone())
    }
}

fn compile(pattern: &str) -> Result<Regex> {
    let whole = pattern.replace("{date}", &date_pattern()).replace("{id}", ID);
    let refuse = |why: String| Error::Usage(format!("the ignore rule {pattern:?} {why}"));
    let compiled = RegexBuilder::new(&whole).multi_line(true).build();
    let compiled = compiled.map_err(|error| refuse(format!("is not a regular expression: {error}")))?;
    if compiled.is_match("") {
        Err(refuse("matches the empty text; make it require something".into()))
    } else {
        Ok(compiled)
    }
}

/// Blanks a pattern's groups, or all of it if it has none.
fn blanked<'a>(pattern: &Regex, text: &'a str) -> Cow<'a, str> {
    pattern.replace_all(text, |found: &Captures| {
        let (mut kept, mut done) = (String::new(), found.get_match().start());
        for group in found.iter().skip(usize::from(found.len() > 1)).flatten() {
            if group.start() >= done && !MISSING_VALUES.contains(&group.as_str()) {
                kept.extend([&text[done..group.start()], BLANK]);
                done = group.end();
            }
        }
        kept + &text[done..found.get_match().end()]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_is_missing_is_not_ignored() {
        let ignore = ignoring("reference is ({id})").unwrap();
        assert_eq!(ignore.text("reference is kqzwxv"), "reference is …");
        assert_eq!(ignore.text("reference is undefined"), "reference is undefined");
    }

    fn ignoring(pattern: &str) -> Result<Ignore> {
        Ignore::new(&[IgnoreRule { text: Some(pattern.into()), ..IgnoreRule::default() }], "")
    }

    #[test]
    fn only_the_groups_of_a_pattern_are_ignored() {
        assert_eq!(ignoring(r"Order (\d+) of (\w+)").unwrap().text("Order 7 of Ada: 18"), "Order … of …: 18");
        assert_eq!(ignoring(r"Order \d+").unwrap().text("Order 7: 18"), "…: 18");
        assert!(ignoring("(").is_err() && ignoring(".*").is_err());
    }

    #[test]
    fn a_date_is_taken_whole_in_its_usual_spellings() {
        let ignore = ignoring("{date}").unwrap();
        for date in ["Jan. 2, 2027, 9:35 a.m.", "2nd January 2027 at 9:35am", "2027-01-02T09:35:00Z", "5 minutes ago"] {
            assert_eq!(ignore.text(&format!("on {date} for 18.00")), "on … for 18.00");
        }
    }
}
