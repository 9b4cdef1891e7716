//! How an agent's requests compared with the recorded ones.

use std::fmt;

use serde::Serialize;

use crate::Verdict;

const MAX_REASONS_SHOWN: usize = 4;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ModelReport {
    /// How many requests were equal, as JSON, to the recorded one that was next.
    pub exact: usize,
    pub loose: Vec<LooseMatch>,
    pub departure: Option<Departure>,
}

impl ModelReport {
    pub fn verdict(&self) -> Verdict {
        match (&self.departure, self.loose.as_slice()) {
            (Some(_), _) => Verdict::Changed,
            (None, []) => Verdict::Identical,
            (None, _) => Verdict::Equivalent,
        }
    }
}

/// A request that differed only in what varies between any two runs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LooseMatch {
    /// Counts the recorded calls from 1.
    pub call: usize,
    /// The recorded step that followed the call.
    pub step: u32,
    pub reasons: Vec<String>,
}

/// The first request that the recording has no answer to, or the first recorded one that was not made.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Departure {
    /// Counts the recorded calls from 1.
    pub call: usize,
    /// The recorded step that followed the call.
    pub step: u32,
    pub cause: String,
    /// The first few.
    pub changes: Vec<RequestChange>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RequestChange {
    /// Such as `messages[1].content, line 3`.
    pub place: String,
    pub recorded: Vec<String>,
    pub now: Vec<String>,
}

impl Departure {
    pub fn headline(&self) -> String {
        format!("model call {}, before step {}, departs from the recording: {}", self.call, self.step, self.cause)
    }
}

impl fmt::Display for Departure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        for RequestChange { place, recorded, now } in &self.changes {
            write!(f, "\n  {place}")?;
            recorded.iter().try_for_each(|line| write!(f, "\n    - {line}"))?;
            now.iter().try_for_each(|line| write!(f, "\n    + {line}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for LooseMatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, more) = self.reasons.split_at(self.reasons.len().min(MAX_REASONS_SHOWN));
        write!(f, "model call {}, before step {}, matched loosely: {}", self.call, self.step, shown.join("; "))?;
        if more.is_empty() { Ok(()) } else { write!(f, "; and {} more", more.len()) }
    }
}
