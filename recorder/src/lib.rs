//! The loop that every run goes through: a [`Decider`] acts on a [`Computer`], and each arrow is logged.
//!
//! Start a run with [`RunWriter`](reenact_store::RunWriter) and a computer with [`browser::launch`], then give both to
//! [`Session::open`]. [`Session::run_task`] takes a decider: [`model::ModelDecider`], [`manual::ManualDecider`] or your
//! own. `docs/library.md` is the guide, and `replayer/examples/custom_decider.rs` a whole program.

#[doc(hidden)]
pub mod address;
pub mod browser;
mod computer;
mod decider;
#[doc(hidden)]
pub mod describe;
pub mod desktop;
mod error;
mod http;
#[doc(hidden)]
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
#[doc(hidden)]
pub use repeating::{Aim, Expected, Part, Survey};
pub use session::Session;
pub use variables::{Secret, UNIQUE, Variables};
pub use world::{LiveWorld, Route, World};
