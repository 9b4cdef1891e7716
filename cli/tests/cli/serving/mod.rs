//! The web app's server, over HTTP.

mod chatting;
pub mod client;
mod desktops;
mod driving;
mod inspecting;
mod isolation;
