//! Traffic with a model, in no provider's terms.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Headers;
use crate::{Blob, Frame};

/// A few parts that repeat earlier ones could otherwise stand for a body of any size.
const MAX_PARTS: usize = 1 << 22;
const MAX_BODY_BYTES: u64 = 256 << 20;

/// One attempt to ask a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelRequest {
    pub provider: String,
    pub model: String,
    pub url: String,
    /// Without credentials.
    pub headers: Headers,
    /// Counts from 1, and rises with each retry.
    pub attempt: u32,
    /// The body is this many parts of the run's previous request body, followed by `parts`. A provider that resends
    /// its history thus costs no more than one that does not.
    pub kept_parts: u32,
    pub parts: Vec<BodyPart>,
}

impl ModelRequest {
    /// All the parts of the body, given those of the previous request. Absent if it claims some that there were not,
    /// or more than any request holds.
    pub fn whole_body<'a>(&'a self, previous: &[&'a BodyPart]) -> Option<Vec<&'a BodyPart>> {
        let len = |part: &&BodyPart| match part {
            BodyPart::Text(text) => text.len() as u64,
            BodyPart::File(blob) => blob.len,
            BodyPart::Image(_) | BodyPart::Earlier(_) => 0,
        };
        self.spread(previous, |part| part)
            .filter(|whole| whole.iter().map(len).fold(0, u64::saturating_add) <= MAX_BODY_BYTES)
    }

    /// How many of the previous request's first parts this one draws on.
    pub(crate) fn reach(&self) -> u32 {
        let ends = self.parts.iter().map(|part| if let BodyPart::Earlier(range) = part { range.end } else { 0 });
        ends.fold(self.kept_parts, u32::max)
    }

    /// Whether it has a say in the first `needed` parts of its body. If so, `needed` becomes what it needs in turn.
    pub(crate) fn supplies(&self, needed: &mut u32) -> bool {
        let has_say = self.kept_parts < *needed;
        if has_say {
            *needed = self.reach();
        }
        has_say
    }

    /// As [`Self::whole_body`], for something that is known of each part.
    pub(crate) fn spread<'a, T: Clone>(&'a self, previous: &[T], of: impl Fn(&'a BodyPart) -> T) -> Option<Vec<T>> {
        let mut whole = previous.get(..self.kept_parts as usize)?.to_vec();
        for part in &self.parts {
            match part {
                _ if whole.len() > MAX_PARTS => return None,
                BodyPart::Earlier(range) => {
                    whole.extend_from_slice(previous.get(range.start as usize..range.end as usize)?)
                }
                _ => whole.push(of(part)),
            }
        }
        Some(whole)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum BodyPart {
    Text(String),
    /// Stands for the frame as a PNG in base64.
    Image(Frame),
    /// Stands for these bytes in base64: a JPEG, a PDF, or a whole body that is not text.
    File(Blob),
    /// These parts of the run's previous request body.
    Earlier(Range<u32>),
}

/// What came of the latest request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelResponse {
    /// Absent when no HTTP response came.
    pub status: Option<u16>,
    pub headers: Headers,
    pub body: String,
    /// Why the attempt failed.
    pub error: Option<String>,
    pub latency_ms: u32,
    pub usage: Usage,
}

/// Tokens by how they are billed. No token is counted twice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Reasoning included.
    pub output: u64,
}

/// The provider asked for a person's consent to the next action.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SafetyCheck {
    pub code: String,
    pub message: String,
    pub approved: bool,
    pub answered_by: Answerer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answerer {
    Person,
    /// `--yes`
    Flag,
    /// Nobody was there to ask.
    Nobody,
}
