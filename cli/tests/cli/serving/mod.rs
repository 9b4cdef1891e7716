//! The web app's server, over HTTP.

mod chatting;
mod client;
mod desktops;
mod driving;
mod inspecting;
mod isolation;
