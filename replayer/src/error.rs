pub type Result<T> = std::result::Result<T, Error>;

/// What keeps a replay or a diff from reaching a verdict. A page or a browser that misbehaves is a verdict.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something the operator asked for cannot be done.
    #[error("{0}")]
    Usage(String),
    #[error("cannot write {what}: {cause}")]
    Write { what: String, cause: std::io::Error },
    #[error(transparent)]
    Log(#[from] reenact_store::Error),
    /// Never [`reenact_recorder::Error::Log`], which becomes [`Self::Log`].
    #[error(transparent)]
    Recorder(reenact_recorder::Error),
}

impl From<reenact_recorder::Error> for Error {
    fn from(error: reenact_recorder::Error) -> Self {
        match error {
            reenact_recorder::Error::Log(error) => Self::Log(error),
            other => Self::Recorder(other),
        }
    }
}
