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
    /// A rented machine could not be given back, and may cost money.
    #[error("{0}")]
    LeftRunning(String),
    #[error(transparent)]
    Log(#[from] reenact_store::Error),
}

impl Error {
    /// This error, once the computer has been `closed` because of it. Closing a broken computer can only repeat the
    /// cause, so all that is added is a machine that was left running.
    pub fn after_closing(self, closed: Result<()>) -> Self {
        match closed {
            Err(Self::LeftRunning(leak)) => Self::LeftRunning(format!("{self}. Also, {leak}")),
            _ => self,
        }
    }
}
