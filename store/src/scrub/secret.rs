use std::ops::Range;

/// Where text that equals a secret is taken to be the secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    /// Too distinctive to be anything else.
    Everywhere,
    /// A weak password: as a word in instructions and model traffic, and as the value of a field that carried it.
    Word,
    /// A key or two of a password: in fields, and where the events that led to the typing quote it.
    Fragment { quoted_in: Range<u64> },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Secret {
    pub text: String,
    pub stand_in: String,
    pub reach: Reach,
    /// No request field before this event can have carried it.
    pub since: u64,
    /// Fields that are known to carry it, in lower case.
    pub fields: Vec<String>,
    /// Whether it was typed into a form.
    pub typed: bool,
    /// The value of `Scrubber::generation` when it was found.
    pub generation: u64,
}
