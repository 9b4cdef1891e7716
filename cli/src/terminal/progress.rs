//! Tells that long work is still going on.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use super::{Line, Tone};

const FIRST_NOTE_AFTER: Duration = Duration::from_secs(1);
const NOTE_EVERY: Duration = Duration::from_secs(5);

/// Runs `work`, with a note on `doing` once it has taken a second, and now and then after that.
pub fn during<T>(doing: &str, work: impl FnOnce() -> T) -> T {
    let (working, done) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let (mut wait, mut waited) = (FIRST_NOTE_AFTER, Duration::ZERO);
            while done.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                (waited, wait) = (waited + wait, NOTE_EVERY);
                super::note(Line::of(Tone::Faint, format!("{doing}: {} s so far", waited.as_secs())));
            }
        });
        let _ends_the_notes = working;
        work()
    })
}
