#[path = "../../../../store/tests/store/everything.rs"]
pub mod everything;
pub mod logs;
pub mod process;
mod project;
pub mod site;

pub use project::{Output, PATIENCE, Project};
