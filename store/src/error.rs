pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a screenshot is not a readable PNG: {0}")]
    Image(String),
}
