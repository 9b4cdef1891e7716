//! The reenact log: events, frames and bodies in one SQLite file.

mod content;
mod error;
pub mod event;
mod writer;

pub use content::{Blob, Frame, Hash, Pixels};
pub use error::{Error, Result};
pub use writer::RunWriter;
