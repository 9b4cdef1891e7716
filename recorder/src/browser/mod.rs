//! A Chromium whose clock, randomness and network belong to the run.

mod options;
pub mod proxy;

pub use options::{BrowserOptions, NetworkPolicy, fresh_setup};
use reenact_store::{RunWriter, event::BrowserSetup};

use crate::{Computer, Error, Result, World};

/// Starts a browser with a fresh profile, and logs `BrowserStarted`.
pub async fn launch(
    _options: BrowserOptions,
    _setup: BrowserSetup,
    _world: Box<dyn World>,
    _log: RunWriter,
) -> Result<Box<dyn Computer>> {
    Err(Error::Setup("no browser".into()))
}
