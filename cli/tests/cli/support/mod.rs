pub mod logs;
mod project;

pub use project::{Output, Project};
