//! What may differ in a prompt between two runs of the same agent.

use std::{
    collections::HashMap,
    fmt,
    ops::{Range, RangeInclusive},
    sync::LazyLock,
};

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use reenact_store::Run;
use regex::{Captures, Regex};

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;
const MONTH: &str = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*";

/// Each group is named after its [`Kind`], except `day`.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let day = format!(
        r"\d{{4}}[-/]\d\d[-/]\d\d|\d\d?[/.]\d\d?[/.]\d{{4}}|{MONTH} +\d\d?(?:st|nd|rd|th)?,? \d{{4}}|\d\d? {MONTH},? \d{{4}}"
    );
    let time = r"(?:T|,? | at )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d| [A-Z]{3,4}\b)?";
    let kinds = [
        &format!(r"\b(?<date>(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?<day>{day})(?:{time})?)"),
        r"\b(?<id>[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:xdigit:]]{16,})\b",
        r"\b(?<epoch>\d{10}(?:\d{3}|\.\d+)?)\b",
        r#"(?i:tab|target)(?i:[ _-]?id)?[\\"':#= ]{1,6}(?<tab>[0-9A-F]{4,})\b"#,
        r"(?<temp>(?:(?:/private)?/var/folders/[\w/]+?/T|(?:/var)?/tmp)/[\w.-]*\w)",
    ];
    Regex::new(&format!("(?-u){}", kinds.join("|"))).expect("it is valid")
});
static DATE_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("[0-9]+|{MONTH}")).expect("it is valid"));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Date,
    Epoch,
    Id,
    Tab,
    Temp,
    Secret,
}

pub struct Variation {
    kind: Kind,
    then: String,
    now: String,
}

impl Variation {
    /// For what a model's answer may refer to. A weak password may be there as something else, such as the user's name.
    pub fn into_renaming(self) -> Option<(String, String)> {
        let needs_escapes = self.now.contains(|c: char| c.is_control() || matches!(c, '"' | '\\'));
        (!needs_escapes && !matches!(self.kind, Kind::Date | Kind::Epoch)).then_some((self.then, self.now))
    }
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            Kind::Secret => return f.write_str("a secret is where the log has its stand-in"),
            Kind::Date | Kind::Epoch => "the date",
            Kind::Id => "the id",
            Kind::Tab => "the tab",
            Kind::Temp => "the temporary path",
        };
        write!(f, "{what} {} is now {}", self.then, self.now)
    }
}

pub struct Variations {
    /// When the recording ran, in milliseconds since 1970.
    recorded: RangeInclusive<i64>,
    replay_started: i64,
    /// The longest first.
    stand_ins: Vec<String>,
    renamed: HashMap<String, String>,
}

/// A stretch of text that may vary.
struct Span {
    kind: Kind,
    end: usize,
    /// Whether it is the present moment, for the kinds that are moments.
    is_current: bool,
}

impl Variations {
    pub fn new(recorded: RangeInclusive<i64>, stand_ins: Vec<String>) -> Self {
        Self { recorded, replay_started: Timestamp::now().as_millisecond(), stand_ins, renamed: HashMap::new() }
    }

    pub fn of(run: &Run, stand_ins: Vec<String>) -> Self {
        let ended = run.entries().last().map_or(run.started_unix_ms, |entry| entry.unix_ms);
        Self::new(run.started_unix_ms..=ended, stand_ins)
    }

    /// How two texts differ, or nothing if they differ in any other way.
    pub fn between(&self, then: &str, now: &str) -> Option<Vec<Variation>> {
        let present = self.replay_started..=Timestamp::now().as_millisecond();
        let (spans_then, spans_now) = (spans(then, &self.recorded), spans(now, &present));
        let mut secrets = HashMap::new();
        for stand_in in self.stand_ins.iter().rev() {
            secrets.extend(then.match_indices(stand_in.as_str()));
        }
        let (mut left, mut right, mut found) = (0, 0, Vec::new());
        while left < then.len() || right < now.len() {
            let secret = || {
                let stand_in = secrets.get(&left)?;
                let real = now.get(right..right + stand_in.len())?;
                is_alike(stand_in, real).then_some((Kind::Secret, *stand_in, real))
            };
            let varying = || {
                let (a, b) = (spans_then.get(&left)?, spans_now.get(&right)?);
                let texts = (&then[left..a.end], &now[right..b.end]);
                (a.kind == b.kind && a.is_current && b.is_current && may_vary(a.kind, texts))
                    .then_some((a.kind, texts.0, texts.1))
            };
            if let Some((kind, a, b)) = secret().filter(|(_, a, b)| a != b).or_else(varying).filter(|(_, a, b)| a != b)
            {
                found.push(Variation { kind, then: a.to_owned(), now: b.to_owned() });
                (left, right) = (left + a.len(), right + b.len());
            } else {
                let next = then[left..].chars().next().filter(|next| now[right..].starts_with(*next))?;
                (left, right) = (left + next.len_utf8(), right + next.len_utf8());
            }
        }
        Some(found)
    }

    pub fn remember(&mut self, renamed: Vec<(String, String)>) {
        self.renamed.extend(renamed);
    }

    /// A recorded answer with this run's ids, paths and secrets, so that the agent finds the tab or file that it names.
    pub fn in_present_terms(&self, answer: &str) -> String {
        let mut found: Vec<_> = self
            .renamed
            .iter()
            .flat_map(|(then, now)| answer.match_indices(then.as_str()).map(move |(at, _)| (at..at + then.len(), now)))
            .filter(|(at, _)| is_word(answer, at) && !is_json_number(answer, at))
            .collect();
        found.sort_by_key(|(at, _)| (at.start, usize::MAX - at.end));
        let (mut text, mut copied) = (String::new(), 0);
        for (at, now) in found {
            if at.start >= copied {
                text.extend([&answer[copied..at.start], now]);
                copied = at.end;
            }
        }
        text + &answer[copied..]
    }

    /// Hides each word of a present line that could be a secret which the `recorded` request has a stand-in for.
    pub fn without_secrets(&self, line: &str, recorded: &str) -> String {
        let mut line = line.to_owned();
        let is_quoted = |text: &str| recorded.contains(serde_json::Value::from(text).to_string().trim_matches('"'));
        for stand_in in self.stand_ins.iter().filter(|stand_in| is_quoted(stand_in)) {
            for at in (0..line.len()).map(|start| start..start + stand_in.len()) {
                let word = line.get(at.clone()).filter(|_| is_word(&line, &at));
                if word.is_some_and(|word| is_alike(stand_in, word) && !is_quoted(word)) {
                    line.replace_range(at, stand_in);
                }
            }
        }
        line
    }
}

/// By where each starts.
fn spans(text: &str, present: &RangeInclusive<i64>) -> HashMap<usize, Span> {
    let span = |found: Captures| {
        let kinds =
            [("date", Kind::Date), ("epoch", Kind::Epoch), ("id", Kind::Id), ("tab", Kind::Tab), ("temp", Kind::Temp)];
        let (at, kind) = kinds.into_iter().find_map(|(name, kind)| Some((found.name(name)?, kind)))?;
        let is_current = match kind {
            Kind::Date => days(present).any(|day| spells(&found["day"], day)),
            Kind::Epoch => {
                let seconds: i64 = at.as_str()[..10].parse().ok()?;
                (present.start() - HOUR_MS..=present.end() + HOUR_MS).contains(&(seconds * 1000))
            }
            _ => true,
        };
        Some((at.start(), Span { kind, end: at.end(), is_current }))
    };
    VARYING.captures_iter(text).filter_map(span).collect()
}

/// Those that were today somewhere on earth.
fn days(during: &RangeInclusive<i64>) -> impl Iterator<Item = Date> {
    let (first, last) = (during.start() - 12 * HOUR_MS, during.end() + 14 * HOUR_MS);
    let moments = [first, (first + DAY_MS).min(last), (last - DAY_MS).max(first), last];
    moments.into_iter().filter_map(|ms| Some(TimeZone::UTC.to_datetime(Timestamp::from_millisecond(ms).ok()?).date()))
}

/// In any order, since countries differ.
fn spells(text: &str, day: Date) -> bool {
    let month_name = day.strftime("%b").to_string();
    let number = |word: &str| word.parse().ok().or(word.starts_with(&month_name).then_some(i16::from(day.month())));
    let mut given: Vec<_> = DATE_WORD.find_iter(text).map(|word| number(word.as_str())).collect();
    let mut wanted = [day.year(), day.month().into(), day.day().into()].map(Some);
    given.sort();
    wanted.sort();
    given == wanted
}

fn may_vary(kind: Kind, (then, now): (&str, &str)) -> bool {
    let has_letter = |text: &str| text.contains(|c: char| c.is_ascii_alphabetic());
    match kind {
        // A long number, such as that of a card, is not random.
        Kind::Id => then.len() == now.len() && (has_letter(then) || has_letter(now)),
        Kind::Tab => then.len() == now.len(),
        // The name was made by adding random characters to a prefix.
        Kind::Temp => {
            let [then, now] = [then, now].map(|path| path.rsplit('/').next().unwrap_or_default());
            then.len() == now.len()
                && then.get(..3) == now.get(..3)
                && then.bytes().zip(now.bytes()).filter(|(a, b)| a != b).count() >= 4
        }
        Kind::Date | Kind::Epoch | Kind::Secret => true,
    }
}

/// A stand-in has the same kinds of character as its secret.
fn is_alike(stand_in: &str, text: &str) -> bool {
    let class = |c: char| (c.is_ascii_digit(), c.is_ascii_lowercase(), c.is_ascii_uppercase(), c == ' ', c.len_utf8());
    stand_in.chars().map(class).eq(text.chars().map(class))
}

fn is_word(text: &str, at: &Range<usize>) -> bool {
    let (before, after) = (&text[..at.start], &text[at.end..]);
    let joins = |c: char| c.is_ascii_alphanumeric();
    (!before.ends_with(joins) || before.ends_with("\\n")) && !after.starts_with(joins)
}

fn is_json_number(text: &str, at: &Range<usize>) -> bool {
    text[..at.start].trim_end().ends_with("\":")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Recorded on Friday, 14 March 2025.
    fn variations() -> Variations {
        Variations::new(1_741_953_600_000..=1_741_953_660_000, vec!["Qkw7$zr".into()])
    }

    fn today(format: &str) -> String {
        Timestamp::now().strftime(format).to_string()
    }

    #[test]
    fn what_varies_by_itself_is_named() {
        let cases = [
            ("Today is 2025-03-14.", today("Today is %F."), "the date 2025-03-14 is now"),
            ("at 2025-03-14T12:00:07Z", today("at %FT%TZ"), "the date"),
            ("It is Friday, March 14, 2025 at 12:00 PM", today("It is %A, %B %-d, %Y at %-I:%M %p"), "the date"),
            ("14.03.2025, then", today("%d.%m.%Y, then"), "the date"),
            ("t=1741953601", today("t=%s"), "the date"),
            ("Tab 1A2B: Shop", "Tab 0093: Shop".into(), "the tab 1A2B is now 0093"),
            ("run 0f8fad5b-d9cb-469f-a165-70867728950e", "run 7c9e6679-7425-40de-944b-e07fc1f90ae7".into(), "the id"),
            ("in /tmp/tmpa8x_k2/out.csv", "in /tmp/tmp0qq9z1/out.csv".into(), "the temporary path"),
            ("é password Qkw7$zr.", "é password Hun2@me.".into(), "a secret is where"),
        ];
        for (then, now, reason) in cases {
            let found = variations().between(then, &now).unwrap_or_else(|| panic!("{then} against {now}"));
            assert!(matches!(found.as_slice(), [only] if only.to_string().starts_with(reason)), "{then}");
        }
    }

    #[test]
    fn an_edit_is_no_variation() {
        let cases = [
            ("Fly on 2025-06-01", "Fly on 2025-06-02".to_owned()),
            ("Fly on 2025-06-01", today("Fly on %F")),
            ("Fly on 2025-03-14", "Fly on 2025-03-20".into()),
            ("Meet at 11:30", "Meet at 12:30".into()),
            ("Card 4111111111111111", "Card 4242424242424242".into()),
            ("Call 1555010000", "Call 1555010001".into()),
            ("Read /tmp/report1.pdf", "Read /tmp/report2.pdf".into()),
            ("password Qkw7$zr", "password unknown".into()),
            ("Buy it", "Buy it.".into()),
        ];
        for (then, now) in cases {
            assert!(variations().between(then, &now).is_none(), "{then} against {now}");
        }
    }

    #[test]
    fn an_answer_names_the_present_tab() {
        let mut variations = variations();
        variations.remember(vec![("1234".into(), "AB12".into()), ("AB12".into(), "FFFF".into())]);
        let answer = variations.in_present_terms(r#"{"tab":"1234","other":"AB12","x":"12345","tokens": 1234}"#);
        assert_eq!(answer, r#"{"tab":"AB12","other":"FFFF","x":"12345","tokens": 1234}"#);
    }
}
