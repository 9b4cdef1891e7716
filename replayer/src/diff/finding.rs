//! What a diff reports.

use std::fmt;

use reenact_store::event::{Point, Rect};
use serde::Serialize;

use super::{LineDiff, Region, Signals};

/// From best to worst, and then `Skipped`, which is no judgement at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every pixel and every other signal is equal, and every request matched exactly or normalised.
    Identical,
    /// The only differences are those listed as notes.
    Equivalent,
    /// The action ran and something else differs.
    Changed,
    /// The action could not run.
    Failed,
    /// An earlier step failed, or the replay was asked to pause before this one.
    Skipped,
}

impl Verdict {
    pub fn passes(self) -> bool {
        self <= Self::Equivalent
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Identical => "identical",
            Self::Equivalent => "equivalent",
            Self::Changed => "changed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        })
    }
}

/// How the right run differs from the left one.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Diff {
    /// The worst of the steps that ran, and `Failed` if none did.
    pub verdict: Verdict,
    /// The id of the run that sets the expectation.
    pub left: String,
    pub right: String,
    pub steps: Vec<StepDiff>,
    /// What holds for every step. Any of these keeps the run from being identical.
    pub notes: Vec<Note>,
    /// Empty unless a step changed or failed.
    pub likely_causes: Vec<Cause>,
}

impl Diff {
    /// The first step that changed or failed.
    pub fn first_difference(&self) -> Option<&StepDiff> {
        self.steps.iter().find(|step| !step.differences.is_empty())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct StepDiff {
    pub index: u32,
    /// As a phrase.
    pub action: String,
    pub verdict: Verdict,
    /// Causes come before their effects, so requests before text, and text before pixels.
    pub differences: Vec<Difference>,
    /// What was excused in this step.
    pub notes: Vec<Note>,
}

/// `Failed` makes its step failed, and any other makes it changed.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Difference {
    Failed {
        cause: String,
    },
    /// The action ran, though in the left run it failed for this cause.
    NoLongerFails {
        cause: String,
    },
    /// Only the left run has the step.
    MissingStep,
    /// Only the right run has the step.
    ExtraStep,
    Action {
        left: String,
        right: String,
    },
    /// An agent that ran again did not do what it did in the recording.
    Departure {
        what: String,
        lines: Vec<String>,
    },
    /// A replay waited in vain for these things, which its recording did.
    Diverged(Unpaired<String>),
    Url {
        left: String,
        right: String,
    },
    Requests(Unpaired<RequestSummary>),
    /// Explains a pair in `Requests` that has the same method and URL.
    RequestBody {
        method: String,
        url: String,
        lines: LineDiff,
    },
    /// The messages that the page sent, one a line.
    SocketMessages {
        url: String,
        lines: LineDiff,
    },
    Errors(Unpaired<String>),
    Dialogs(Unpaired<String>),
    Downloads(Unpaired<String>),
    Tabs(Unpaired<String>),
    Title {
        left: String,
        right: String,
    },
    Text(LineDiff),
    Controls(LineDiff),
    FrameSize {
        left: (u32, u32),
        right: (u32, u32),
    },
    Pixels {
        regions: Vec<Region>,
    },
}

/// What each side has and the other lacks.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Unpaired<T> {
    pub only_left: Vec<T>,
    pub only_right: Vec<T>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RequestSummary {
    pub method: String,
    pub url: String,
    pub answer: Answer,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// 101 for a socket that opened.
    Status(u16),
    /// The browser's name for the error.
    Failure(String),
    /// None came while both runs lasted.
    Pending,
    /// A replay found none in the log.
    Missing,
}

/// Something loose, which makes what would be identical equivalent.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Note {
    SignalsLeftOut {
        signals: Signals,
    },
    /// Pixels were not compared.
    OtherRenderer {
        cause: String,
    },
    PausedAt {
        step: u32,
    },
    AntiAliasing {
        regions: Vec<Region>,
    },
    ScoredMatch {
        method: String,
        url: String,
        recorded_url: String,
    },
    /// The target had moved or lost the focus. The points are those of a pointer action.
    Healed {
        from: Option<Point>,
        to: Option<Point>,
    },
    Ignored {
        rule: String,
    },
    /// They show something that is ignored, or a variable's value.
    PixelsIgnored {
        areas: Vec<Rect>,
    },
    /// They are ignored, were cancelled, or differ only in a file's hash or in how often and when they were made.
    RequestsExcused {
        count: usize,
    },
    /// The recording had uncaught errors that the check has not.
    ErrorsGone,
    /// Pixels were compared with those of an offline replay on this machine.
    Redrawn {
        cause: String,
    },
    SelectorsNotApplied,
    /// An agent that ran again asked its model nearly what it did in the recording.
    LooseModelCall {
        how: String,
    },
}

/// Something in either run that is known to make runs differ.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    Uncontrolled {
        feature: String,
    },
    Scrubbed {
        carrier: String,
    },
    /// Only the left run's desktop had one.
    NoNetwork,
}
