mod everything;
mod excerpts;
mod faults;
mod round_trip;
mod secrets;
mod sharing;
mod support;
