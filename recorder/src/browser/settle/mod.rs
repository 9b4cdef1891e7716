//! Chooses the page's next input: by what has come and what is due, or by a logged schedule.

mod expected;
mod quiet;
mod schedule;

use std::time::{Duration, Instant};

use super::screen::Drawing;

/// How long a message through the browser process is given to arrive.
const IN_TRANSIT: Duration = Duration::from_millis(80);
/// How long a server is given to follow up on a stream or a socket.
const REPLY_TIME: Duration = Duration::from_millis(150);

/// What settling must remember between inputs and between steps.
#[derive(Default)]
pub struct Pace {
    /// Events of the whole browser that cannot be held.
    pub milestones: u32,
    pub logged_milestones: u32,
    pub drawing: Drawing,
    linger_until: Option<Instant>,
    /// While the page runs between steps, the real time that its clock has been brought up to.
    idle_clock: Option<Instant>,
    /// Once a replay has left its recording, little of the schedule will come true and none of it is worth a long wait.
    pub has_diverged: bool,
    /// In a check, page time stands still while a request is awaited, so that a page cannot tell a slow server.
    hides_latency: bool,
}

impl Pace {
    pub fn expect_more(&mut self) {
        self.linger(IN_TRANSIT);
    }

    pub fn expect_reply(&mut self) {
        self.linger(REPLY_TIME);
    }

    fn linger(&mut self, time: Duration) {
        self.linger_until = self.linger_until.max(Some(Instant::now() + time));
    }

    fn lingering(&self) -> Option<Duration> {
        self.linger_until?.checked_duration_since(Instant::now())
    }
}
