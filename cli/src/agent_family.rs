//! The processes under an agent's. A wrapper such as `sh -c` or `npm run` may end without ending them.
//!
//! They share reenact's process group, for the terminal's sake, so they are found through `/proc`, where there is one.

use std::{fs, time::Duration};

use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{Instant, sleep};

const POLL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Family(Vec<Process>);

#[derive(Clone, Copy)]
struct Process {
    id: u32,
    parent: u32,
    /// Tells it from a later one with the same id.
    started: u64,
}

impl Process {
    /// Absent once it has exited.
    fn read(id: u32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let fields: Vec<_> = status.rsplit_once(") ")?.1.split(' ').collect();
        let process = Self { id, parent: fields.get(1)?.parse().ok()?, started: fields.get(19)?.parse().ok()? };
        (fields[0] != "Z").then_some(process)
    }

    fn is_running(&self) -> bool {
        Self::read(self.id).is_some_and(|now| now.started == self.started)
    }
}

impl Family {
    /// To be called before `root` is told to end, after which they are no longer its own.
    pub fn note(&mut self, root: Option<u32>) {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut others: Vec<_> =
            entries.filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?)).collect();
        let mut parents = Vec::from_iter(root);
        while let Some(parent) = parents.pop() {
            for child in others.extract_if(.., |process| process.parent == parent) {
                parents.push(child.id);
                self.0.push(child);
            }
        }
    }

    /// Asks those that are left to end, and kills any that outlasts `grace`.
    pub async fn end(self, grace: Duration) {
        self.signal(Signal::TERM);
        let deadline = Instant::now() + grace;
        while self.0.iter().any(Process::is_running) && Instant::now() < deadline {
            sleep(POLL).await;
        }
        self.signal(Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        self.0.iter().filter(|process| process.is_running()).for_each(|process| send(Some(process.id), signal));
    }
}

pub fn send(id: Option<u32>, signal: Signal) {
    if let Some(pid) = id.and_then(|id| Pid::from_raw(id.cast_signed())) {
        // It may have exited a moment ago.
        let _ = kill_process(pid, signal);
    }
}
