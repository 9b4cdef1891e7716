//! What the demo runs against. `record` opens the same shop when it is given no URL.

pub mod scripted_model;
mod server;
pub mod shop;

use anyhow::{Context, Result};
pub use server::Server;

/// Recordings of the demo shop have the same URLs, and so can be compared, whenever this port is free.
const SHOP_PORT: u16 = 7428;

/// The shop, for a run that was given no URL.
pub async fn start_shop() -> Result<Server> {
    Server::start(shop::routes(shop::Release::Correct), SHOP_PORT).await.context("cannot start the demo shop")
}
