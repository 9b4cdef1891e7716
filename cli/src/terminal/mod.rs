//! Everything that reads from or writes to the terminal. Results go to stdout, and progress to stderr.

pub mod alignment;
pub mod consent;
pub mod interrupts;
mod line;
pub mod narration;
pub mod progress;
pub mod prompt;
pub mod suite;
pub mod verdicts;
pub mod words;

use std::{
    io::{self, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, Result};
pub use line::{Line, Tone};
use serde::Serialize;

static IS_STDOUT_RESERVED: AtomicBool = AtomicBool::new(false);

/// Leaves stdout to a protocol. From now on, results go to stderr as well.
pub fn reserve_stdout() {
    IS_STDOUT_RESERVED.store(true, Ordering::Relaxed);
}

pub fn print(line: Line) -> Result<()> {
    write_stdout(&line.render(console::colors_enabled()))
}

pub fn print_all(lines: impl IntoIterator<Item = Line>) -> Result<()> {
    lines.into_iter().try_for_each(print)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    write_stdout(&line::escape_json(&serde_json::to_string_pretty(value)?))
}

/// Progress. It is not worth failing a run for, if nobody reads it.
pub fn note(line: Line) {
    let _ = io::stderr().write_all((line.render(console::colors_enabled_stderr()) + "\n").as_bytes());
}

/// Progress that may have several lines, the first of them after `lead`.
pub fn note_text(lead: Line, tone: Tone, text: &str) {
    lead.paragraph(tone, text).into_iter().for_each(note);
}

pub fn report_error(error: &anyhow::Error) {
    note_text(Line::of(Tone::Bad, "error: "), Tone::Plain, &format!("{error:#}"));
}

/// A reader that has left, such as `head`, has what it wanted. The exit code still tells the verdict.
pub fn write_stdout(text: &str) -> Result<()> {
    let mut out: Box<dyn Write> =
        if IS_STDOUT_RESERVED.load(Ordering::Relaxed) { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    match writeln!(out, "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}
