//! Compares two requests as JSON, whatever their format.

use reenact_recorder::model::proxy::Route;
use reenact_store::event::BodyPart;
use serde_json::Value;

use super::{
    RequestChange,
    variation::{Variation, Variations},
};
use crate::LineDiff;

const MAX_CHANGES: usize = 5;
const MAX_LINES_A_CHANGE: usize = 8;
const MAX_LINE_CHARS: usize = 200;
/// How much of a long line is shown before its first difference.
const LEAD_CHARS: usize = 60;
const MAX_REASONS: usize = 32;
/// Some agents make up the ids that tie a tool's result to its call.
const ID_FIELDS: [&str; 4] = ["id", "call_id", "tool_call_id", "tool_use_id"];
const FILE_MARK: &str = "<file>";

pub struct Body<'a> {
    /// One string if the body is not JSON.
    json: Value,
    files: Vec<&'a BodyPart>,
}

impl<'a> Body<'a> {
    pub fn of(parts: impl IntoIterator<Item = &'a BodyPart>) -> Self {
        let (mut text, mut files) = (String::new(), Vec::new());
        for part in parts {
            if let BodyPart::Text(piece) = part {
                text += piece;
            } else {
                text += FILE_MARK;
                files.push(part);
            }
        }
        Self { json: serde_json::from_str(&text).unwrap_or(Value::String(text)), files }
    }
}

#[derive(Default)]
pub struct Comparison {
    /// Empty if the requests match.
    pub changes: Vec<RequestChange>,
    /// Why the match is loose.
    pub reasons: Vec<String>,
    /// The ids, paths and stand-ins that the recording had, each with the present one.
    pub renamed: Vec<(String, String)>,
}

impl Comparison {
    pub fn of(then: (Option<&Route>, &Body), now: (&Route, &Body), variations: &Variations) -> Self {
        let mut this = Self::default();
        let routes = [then.0.map(Route::to_string).unwrap_or_default(), now.0.to_string()];
        this.texts("the address", &routes[0], &routes[1], variations);
        this.values("", &then.1.json, &now.1.json, variations);
        if this.changes.is_empty() {
            let is_upload = then.1.json == FILE_MARK;
            then.1
                .files
                .iter()
                .zip(&now.1.files)
                .zip(1..)
                .for_each(|((then, now), number)| this.files(number, then, now, is_upload));
        }
        let recorded = if this.changes.is_empty() { String::new() } else { then.1.json.to_string() };
        for change in &mut this.changes {
            change.now.iter_mut().for_each(|line| *line = variations.without_secrets(line, &recorded));
            change.shorten();
        }
        this
    }

    fn values(&mut self, place: &str, then: &Value, now: &Value, variations: &Variations) {
        match (then, now) {
            _ if then == now || self.changes.len() >= MAX_CHANGES => {}
            (Value::Object(then), Value::Object(now)) => {
                for key in then.keys().chain(now.keys().filter(|key| !then.contains_key(*key))) {
                    let place = if place.is_empty() { key.clone() } else { format!("{place}.{key}") };
                    match (then.get(key), now.get(key)) {
                        (Some(Value::String(then)), Some(Value::String(now)))
                            if then != now && is_call_id(key, &place) =>
                        {
                            self.note("the id of a tool call differs".into());
                        }
                        (then, now) => self.members(&place, then, now, variations),
                    }
                }
            }
            (Value::Array(then), Value::Array(now)) => {
                for at in 0..then.len().max(now.len()) {
                    self.members(&format!("{place}[{at}]"), then.get(at), now.get(at), variations);
                }
            }
            (Value::String(then), Value::String(now)) => self.texts(place, then, now, variations),
            (Value::Number(then), Value::Number(now))
                if then.is_f64() != now.is_f64() && then.as_f64() == now.as_f64() => {}
            _ => self.change(place.to_owned(), vec![then.to_string()], vec![now.to_string()]),
        }
    }

    fn members(&mut self, place: &str, then: Option<&Value>, now: Option<&Value>, variations: &Variations) {
        let lines = |value: Option<&Value>| Vec::from_iter(value.map(Value::to_string));
        match (then, now) {
            (Some(then), Some(now)) => self.values(place, then, now, variations),
            _ => self.change(place.to_owned(), lines(then), lines(now)),
        }
    }

    fn texts(&mut self, place: &str, then: &str, now: &str, variations: &Variations) {
        if let Some(found) = variations.between(then, now) {
            for variation in found {
                self.note(variation.to_string());
                self.renamed.extend(Variation::into_renaming(variation));
            }
            return;
        }
        let mut hunks = LineDiff::between(then, now).hunks;
        let differs = |then: &[String], now: &[String]| variations.between(&then.join("\n"), &now.join("\n")).is_none();
        // One that only adds a blank line looks like no change, and a very long text may have no hunk that is one.
        if hunks.iter().any(|hunk| differs(&hunk.removed, &hunk.added)) {
            hunks.retain(|hunk| differs(&hunk.removed, &hunk.added));
        }
        for hunk in hunks {
            let place = if then.contains('\n') { format!("{place}, line {}", hunk.line) } else { place.to_owned() };
            self.change(place, hunk.removed, hunk.added);
        }
    }

    /// What a screenshot shows is judged where the steps are compared, so only its size can depart here.
    fn files(&mut self, number: usize, then: &BodyPart, now: &BodyPart, is_upload: bool) {
        let shape = |part: &BodyPart| match part {
            BodyPart::Image(frame) => format!("a PNG of {}x{} pixels", frame.width, frame.height),
            BodyPart::File(blob) => format!("a file of {} bytes", blob.len),
            _ => String::new(),
        };
        match (then, now) {
            (BodyPart::Image(then), BodyPart::Image(now)) if then.png_hash == now.png_hash => {}
            (BodyPart::Image(then), BodyPart::Image(now)) if then == now => {
                self.note("a picture is encoded anew".into())
            }
            (BodyPart::Image(_), BodyPart::Image(_)) if shape(then) == shape(now) => {
                self.note(format!("picture {number} has other pixels"));
            }
            (BodyPart::File(_), BodyPart::File(_)) if then == now => {}
            (BodyPart::File(_), BodyPart::File(_)) if !is_upload => self.note(format!("file {number} has other bytes")),
            _ => self.change(format!("file {number}"), vec![shape(then)], vec![shape(now)]),
        }
    }

    fn note(&mut self, reason: String) {
        if self.reasons.len() < MAX_REASONS && !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }

    fn change(&mut self, place: String, recorded: Vec<String>, now: Vec<String>) {
        if self.changes.len() < MAX_CHANGES {
            let place = if place.is_empty() { "the body".to_owned() } else { place };
            self.changes.push(RequestChange { place, recorded, now });
        }
    }
}

/// Within the conversation, as opposed to a setting such as the id of a stored prompt.
fn is_call_id(key: &str, place: &str) -> bool {
    ID_FIELDS.contains(&key) && ["messages[", "input[", "contents["].iter().any(|list| place.starts_with(list))
}

impl RequestChange {
    fn shorten(&mut self) {
        let first_lines = self.recorded.first().zip(self.now.first());
        let is_long = |(then, now): &(&String, &String)| then.len().max(now.len()) > MAX_LINE_CHARS;
        let common = first_lines
            .filter(is_long)
            .map(|(then, now)| then.chars().zip(now.chars()).take_while(|(a, b)| a == b).count());
        let skipped = common.unwrap_or(0).saturating_sub(LEAD_CHARS);
        for lines in [&mut self.recorded, &mut self.now] {
            let more = lines.len().saturating_sub(MAX_LINES_A_CHANGE);
            lines.truncate(MAX_LINES_A_CHANGE);
            for (at, line) in lines.iter_mut().enumerate() {
                let skipped = if at == 0 { skipped } else { 0 };
                let shown: String = line.chars().skip(skipped).take(MAX_LINE_CHARS).collect();
                let [before, after] =
                    [skipped > 0, !line.ends_with(&shown)].map(|is_cut| if is_cut { "…" } else { "" });
                *line = format!("{before}{shown}{after}");
            }
            lines.extend((more > 0).then(|| format!("… and {more} more lines")));
        }
    }
}
