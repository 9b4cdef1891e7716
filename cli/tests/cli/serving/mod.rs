//! The web app's server, over HTTP.

mod chatting;
mod client;
mod driving;
mod inspecting;
mod isolation;
