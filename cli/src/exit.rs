//! Exit codes. Scripts rely on these numbers.

use std::process::ExitCode;

/// Ordered by which one wins when several runs end differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Also an identical or equivalent verdict.
    Success,
    /// A changed or failed verdict, or an unattended task that did not finish.
    Failure,
    /// Bad usage or set-up, or no run selected.
    Usage,
    DamagedLog,
    Interrupted,
    /// That of an attached agent which did not succeed.
    Agent(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failure => 1,
            Self::Usage => 2,
            Self::DamagedLog => 3,
            Self::Interrupted => 130,
            Self::Agent(code) => code,
        }
    }

    /// The code for a command that could not do its work.
    pub fn for_error(error: &anyhow::Error) -> Self {
        if error.chain().filter_map(log_error).any(reenact_store::Error::is_damage) {
            Self::DamagedLog
        } else {
            Self::Usage
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.code())
    }
}

/// The libraries wrap the store's errors transparently, which hides them from a chain of sources.
pub fn log_error<'a>(cause: &'a (dyn std::error::Error + 'static)) -> Option<&'a reenact_store::Error> {
    match cause.downcast_ref() {
        Some(reenact_recorder::Error::Log(error)) => Some(error),
        _ => match cause.downcast_ref() {
            Some(reenact_replayer::Error::Log(error)) => Some(error),
            _ => cause.downcast_ref(),
        },
    }
}
