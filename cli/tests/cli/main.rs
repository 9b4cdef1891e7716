//! Drives the real binary. The modules under `browser` also run a real Chromium.

mod browser;
mod command_reference;
mod forking;
mod providers;
mod reading;
mod reports;
mod settings;
mod support;
