//! What the demo runs against. `record` opens the same shop when it is given no URL.

pub mod scripted_model;
mod server;
pub mod shop;

pub use server::Server;
