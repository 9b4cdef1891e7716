//! Does a recorded run again without the model or the network, and says how two runs differ.
//!
//! [`replay()`] does so offline and [`check()`] on the live site. Both give a [`Diff`], as [`diff()`] does for any two
//! runs. `docs/library.md` is the guide, and `docs/verdicts.md` describes what is compared.

mod aim;
mod alignment;
mod attached;
pub mod audit;
mod check;
mod desktop;
mod diff;
mod error;
mod events;
pub mod export;
pub mod fork;
pub mod live;
mod matching;
mod recorded;
mod replay;
pub mod report;
mod results;
#[cfg(test)]
mod tests;
mod typed;

pub use alignment::{Alignment, Pairing, Parting, Totals, align};
pub use attached::RunAgent;
pub use check::{CheckOptions, Checked, Logged, accept, check, learn};
pub use desktop::DesktopReplay;
pub use diff::{
    Answer, Cause, Diff, Difference, Hunk, Ignore, IgnoreRule, LineDiff, Note, Region, RequestSummary, Signal, Signals,
    StepDiff, Unpaired, Verdict, diff, highlight,
};
pub use error::{Error, Result};
pub use recorded::{Departure, LooseMatch, ModelReport, RecordedDecider, RecordedModels, RecordedWorld, RequestChange};
pub use replay::{OnPause, OnStep, Progress, ReplayOptions, Replayed, replay};
pub use results::Results;
