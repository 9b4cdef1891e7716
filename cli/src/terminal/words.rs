//! How states, times and amounts are spelled, in text and in JSON alike.

use std::path::Path;

use jiff::{Timestamp, tz::TimeZone};
use reenact_store::{
    RunStatus, RunSummary,
    event::{RunKind, TaskEnd},
};

use super::{Line, Tone};

pub fn kind(kind: RunKind) -> &'static str {
    match kind {
        RunKind::Recording => "recording",
        RunKind::Replay => "replay",
        RunKind::Check => "check",
        RunKind::Fork => "fork",
    }
}

pub fn status(status: RunStatus) -> (Tone, &'static str) {
    let tone = match status {
        RunStatus::Running | RunStatus::Interrupted => Tone::Doubtful,
        RunStatus::Finished => Tone::Plain,
        RunStatus::Failed => Tone::Bad,
    };
    (tone, status.word())
}

/// A run's id and name, after a word on what became of it.
pub fn run_line(tone: Tone, word: &str, run: &RunSummary) -> Line {
    Line::of(tone, format!("{word:<8} ")).and(Tone::Plain, format!("{}  ", run.id)).and(Tone::Strong, &run.name)
}

pub fn task_end(end: &TaskEnd) -> &'static str {
    match end {
        TaskEnd::Done => "done",
        TaskEnd::StepLimit => "step limit",
        TaskEnd::Declined => "declined",
        TaskEnd::Stopped => "stopped",
        TaskEnd::Error(_) => "error",
    }
}

pub fn utc_time(unix_ms: i64) -> String {
    Timestamp::from_millisecond(unix_ms).unwrap_or_default().to_string()
}

pub fn local_time(unix_ms: i64) -> String {
    let time = Timestamp::from_millisecond(unix_ms).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// `1 step`, `2 steps`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// One word of a suggested command, safe to paste into a shell.
pub fn shell_word(word: impl AsRef<Path>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if is_plain { word.into_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
