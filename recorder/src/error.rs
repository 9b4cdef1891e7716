pub type Result<T> = std::result::Result<T, Error>;

/// Each message names the cause and, where there is one, the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something the operator must put right before a run can start.
    #[error("{0}")]
    Setup(String),
    /// The browser or desktop broke, so the run cannot go on.
    #[error("{0}")]
    Computer(String),
    /// The decider failed. That ends its task, but not the run.
    #[error("{0}")]
    Decider(String),
    #[error(transparent)]
    Log(#[from] reenact_store::Error),
}
