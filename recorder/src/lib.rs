//! The loop that every run goes through: a [`Decider`] acts on a [`Computer`], and each arrow is logged.

pub mod address;
pub mod browser;
mod computer;
mod decider;
pub mod describe;
mod error;
pub mod keys;
pub mod manual;
pub mod model;
mod repeating;
mod session;
mod variables;
mod world;

pub use computer::{Computer, Control, Performed, Schedule, Settle};
pub use decider::{Decider, Decision, Inspector, Step, Turn};
pub use error::{Error, Result};
pub use repeating::{Aim, Expected, Part, Survey};
pub use session::Session;
pub use variables::{Secret, UNIQUE, Variables};
pub use world::{LiveWorld, Route, World};
