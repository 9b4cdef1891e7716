//! A language model as a decider.
//!
//! [`ModelDecider`] runs a model's calls and answers them in no provider's terms. Each file in `providers` words that
//! conversation for one service, and `transport` sends, retries and logs for all of them. [`proxy`] logs the traffic of
//! an agent that asks its model itself.

mod account;
mod address_bar;
mod batch;
mod body;
mod budget;
mod command;
mod conversation;
mod decider;
mod picture;
mod prices;
mod prompt;
mod providers;
pub mod proxy;
mod screen;
mod settings;
mod transport;

pub use decider::{Consent, ModelDecider};
pub use prices::{LongContext, Price, Prices};
pub use settings::{Auth, ModelSettings, Patience, Provider, Surface};
