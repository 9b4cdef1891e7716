//! A language model as a decider.
//!
//! [`ModelDecider`] runs a model's calls and answers them in no provider's terms. Each file in `providers` words that
//! conversation for one service, and `transport` sends, retries and logs for all of them.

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
mod screen;
mod settings;
mod transport;

pub use decider::{Consent, ModelDecider};
pub use prices::{LongContext, Price, Prices};
pub use settings::{Auth, ModelSettings, Patience, Provider, Surface};
