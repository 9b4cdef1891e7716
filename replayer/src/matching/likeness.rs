//! How alike two requests to one place are.
//!
//! A scored match leaves the verdict green, so only what a page plausibly makes up on the spot may differ: the
//! present time, a random id, a cache buster. Any other difference makes it another request.

use std::{collections::HashSet, sync::LazyLock};

use reenact_store::{Hash, event::Request};
use regex::bytes::{Captures, Regex};

use super::fields::{self, Field, Role};

/// What a differing value costs, out of the 100 points that each field and the place itself are worth.
const CLOCK_OR_BUSTER_COST: u32 = 25;
const ID_COST: u32 = 75;
/// The share of the points, in percent, that a match must keep.
const FLOOR_PERCENT: u32 = 60;
/// The points by which a match with a differing id must beat the runner-up.
pub(super) const LEAD: u32 = 50;

/// A time is taken for the present only this close to the run's start, and its twin only this close to it.
const PRESENT_MS: u64 = 24 * 3600 * 1000;
const CLOCK_SKEW_MS: u64 = 60 * 1000;
/// Longer values are documents or files, and must be equal.
const MAX_SCANNED_BYTES: usize = 64 * 1024;

/// Names whose values say nothing about what is asked for, in lower case and without punctuation.
const THROWAWAY_NAMES: &[&str] = &[
    "",
    "cachebust",
    "cachebuster",
    "callback",
    "cb",
    "clientid",
    "correlationid",
    "nocache",
    "nonce",
    "r",
    "rand",
    "random",
    "reqid",
    "requestid",
    "rnd",
    "sessionid",
    "t",
    "timestamp",
    "traceid",
    "ts",
];

static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x-u)
          (?<uuid>     [[:xdigit:]]{8} (?:-[[:xdigit:]]{4}){3} -[[:xdigit:]]{12} )
        | (?<date>     \d{4}-\d\d-\d\d T \d\d:\d\d:\d\d (?:\.\d+)? (?:Z|[+-]\d\d:\d\d) )
        | (?<epoch>    \d{10} (?:\d{3}){0,2} ) (?:\.\d+)? \b
        | (?<fraction> \d+\.\d{10,} )
        | (?<word>     [[:alnum:]]{6,} )",
    )
    .expect("the pattern is valid")
});

pub(super) struct Likeness {
    /// Equal for requests that differ only in ordering, layout and boundaries.
    pub normal: Hash,
    /// Equal for requests that differ only in those and in their volatile values.
    pub shape: Hash,
    volatile: Vec<Volatile>,
    points: u32,
}

struct Volatile {
    kind: Kind,
    text: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Throwaway,
    /// In Unix milliseconds.
    Time(i64),
    Id,
}

/// What sets a request apart from a recorded one of its shape.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Distance {
    pub cost: u32,
    pub ids_differ: bool,
}

impl Likeness {
    pub fn of(request: &Request, body: &[u8]) -> Self {
        // In these, an id in the query says which resource is meant.
        let query_selects = ["GET", "HEAD", "DELETE"].contains(&request.method.as_str());
        let (mut normal, mut shape, mut volatile) = (Vec::new(), Vec::new(), Vec::new());
        let mut points = 100;
        for mut field in fields::of(request, body) {
            append(&mut normal, &field, &field.value);
            // The oldest cache buster is the bare time: `?1798884983746`.
            if field.role == Role::Query && field.value.is_empty() && field.name.bytes().all(|c| c.is_ascii_digit()) {
                field.value = std::mem::take(&mut field.name).as_bytes().to_vec().into();
            }
            if field.role == Role::Structure || field.value.len() > MAX_SCANNED_BYTES {
                append(&mut shape, &field, &field.value);
                continue;
            }
            let throwaway = is_throwaway(&field.name);
            let masked = VOLATILE.replace_all(&field.value, |found: &Captures| match classify(found, throwaway) {
                Some(Kind::Id) if query_selects && field.role == Role::Query => found[0].to_vec(),
                Some(kind) => {
                    volatile.push(Volatile { kind, text: found[0].to_vec() });
                    b"\0volatile\0".to_vec()
                }
                None => found[0].to_vec(),
            });
            append(&mut shape, &field, &masked);
            points = u32::saturating_add(points, 100);
        }
        Self { normal: Hash::of(&normal), shape: Hash::of(&shape), volatile, points }
    }

    pub fn ids(&self) -> impl Iterator<Item = &[u8]> {
        self.volatile.iter().filter(|value| value.kind == Kind::Id).map(|value| value.text.as_slice())
    }

    /// `None` when `recorded`, which has the same shape, is another request or falls below the floor. An id that is
    /// `known` to the recording was not just made up, so it names something else.
    pub fn distance(&self, recorded: &Self, known: &HashSet<Vec<u8>>, start_unix_ms: i64) -> Option<Distance> {
        let mut distance = Distance::default();
        for (new, old) in self.volatile.iter().zip(&recorded.volatile).filter(|(new, old)| new.text != old.text) {
            distance.cost += match (new.kind, old.kind) {
                (Kind::Throwaway, Kind::Throwaway) => CLOCK_OR_BUSTER_COST,
                (Kind::Time(new), Kind::Time(old))
                    if old.abs_diff(start_unix_ms) <= PRESENT_MS && new.abs_diff(old) <= CLOCK_SKEW_MS =>
                {
                    CLOCK_OR_BUSTER_COST
                }
                (Kind::Id, Kind::Id) if !known.contains(&new.text) && are_unrelated(&new.text, &old.text) => {
                    distance.ids_differ = true;
                    ID_COST
                }
                _ => return None,
            };
        }
        (distance.cost <= self.points / 100 * (100 - FLOOR_PERCENT)).then_some(distance)
    }
}

/// The ids in any text, such as a URL.
pub(super) fn ids_in(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let ids = VOLATILE.captures_iter(text).filter(|found| classify(found, false) == Some(Kind::Id));
    ids.map(|found| found[0].to_vec())
}

fn append(digest: &mut Vec<u8>, field: &Field, value: &[u8]) {
    digest.push(field.role as u8);
    for part in [field.name.as_bytes(), value] {
        digest.extend(part.len().to_le_bytes());
        digest.extend(part);
    }
}

fn is_throwaway(name: &str) -> bool {
    let plain: String = name.chars().filter(|c| !"_-".contains(*c)).map(|c| c.to_ascii_lowercase()).collect();
    !name.is_empty() && THROWAWAY_NAMES.contains(&plain.as_str())
}

fn classify(found: &Captures, throwaway: bool) -> Option<Kind> {
    let text = &found[0];
    let group = |name| found.name(name).and_then(|group| str::from_utf8(group.as_bytes()).ok());
    if !text.iter().any(u8::is_ascii_digit) {
        None
    } else if throwaway {
        Some(Kind::Throwaway)
    } else if let Some(date) = group("date") {
        Some(Kind::Time(date.parse::<jiff::Timestamp>().ok()?.as_millisecond()))
    } else if let Some(digits) = group("epoch") {
        // Seconds, milliseconds and microseconds all come to milliseconds at 13 digits.
        Some(Kind::Time(format!("{digits:0<13}")[..13].parse().ok()?))
    } else if let Some(word) = group("word") {
        (word.len() >= 10 && text.iter().any(u8::is_ascii_alphabetic)).then_some(Kind::Id)
    } else {
        Some(Kind::Id)
    }
}

/// Two random ids differ in most places. Serial numbers and product codes differ in a few.
fn are_unrelated(a: &[u8], b: &[u8]) -> bool {
    let shared = a.iter().zip(b).filter(|(a, b)| a == b).count();
    shared * 3 <= a.len().max(b.len()) * 2
}
