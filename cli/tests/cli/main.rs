//! Drives the real binary. The modules under `browser` also run a real Chromium.

mod browser;
mod checking;
mod command_reference;
mod desktops;
#[cfg(target_os = "linux")]
mod faults;
mod forking;
mod mcp;
mod providers;
mod reading;
mod renaming;
mod reports;
mod secrets;
mod serving;
mod settings;
mod sharing;
mod support;
