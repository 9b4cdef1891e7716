//! Keeps a replay's page in step with an agent that runs again: each of its commands finds the page as the same command
//! did in the recording, and nothing waits for time to pass.

use reenact_store::{Hash, event::Input};
use serde_json::Value;

use super::Rehearsal;
use crate::{
    Result,
    browser::{Browser, cdp},
};

/// The inputs that the recording had between two steps.
pub struct Lockstep<'a> {
    /// The first input that has not been handed over.
    next: usize,
    /// The commands that the agent has yet to give, each with its place.
    awaited: Vec<(usize, Hash)>,
    /// Those that it gave and the recording lacks.
    strays: Vec<Hash>,
    pub rehearsal: Rehearsal<'a>,
}

/// What makes two commands the same, whatever ids they have.
pub fn likeness(method: &str, parameters: &Value) -> Hash {
    let source = parameters["expression"].as_str().or(parameters["functionDeclaration"].as_str());
    Hash::of(format!("{method} {}", source.unwrap_or_default()).as_bytes())
}

impl Lockstep<'_> {
    /// Gives up on the next recorded command, for an agent that waits for something which came after it.
    pub fn skip(&mut self) {
        let next = self.next;
        self.awaited.retain(|&(place, _)| place > next);
    }
}

impl Browser {
    pub(super) fn lockstep<'a>(&self, rehearsal: Rehearsal<'a>) -> Result<Lockstep<'a>> {
        let mut awaited = Vec::new();
        for (place, input) in rehearsal.inputs.iter().enumerate() {
            if let Input::Command(command) = input {
                let parameters = cdp::parse(&String::from_utf8_lossy(&self.bytes_of(&command.parameters)?));
                awaited.push((place, likeness(&command.method, &parameters.unwrap_or_default())));
            }
        }
        Ok(Lockstep { next: 0, awaited, strays: Vec::new(), rehearsal })
    }

    /// Brings the page to where it was for this command.
    pub(super) async fn step_to(&mut self, lockstep: &mut Lockstep<'_>, command: Hash) -> Result<()> {
        if let Some(index) = lockstep.awaited.iter().position(|&(_, awaited)| awaited == command) {
            let (place, _) = lockstep.awaited.remove(index);
            return self.hand_over_until(lockstep, place).await;
        }
        // It is polling.
        if lockstep.strays.contains(&command) {
            lockstep.skip();
        }
        lockstep.strays.push(command);
        Ok(())
    }

    /// Hands over what came before the next command, which the agent may be waiting for.
    pub(super) async fn step_ahead(&mut self, lockstep: &mut Lockstep<'_>) -> Result<()> {
        let next = lockstep.awaited.iter().map(|&(place, _)| place).find(|&place| place >= lockstep.next);
        self.hand_over_until(lockstep, next.unwrap_or(lockstep.rehearsal.inputs.len())).await
    }

    pub(super) async fn step_to_end(&mut self, lockstep: &mut Lockstep<'_>) -> Result<()> {
        self.hand_over_until(lockstep, lockstep.rehearsal.inputs.len()).await
    }

    async fn hand_over_until(&mut self, lockstep: &mut Lockstep<'_>, end: usize) -> Result<()> {
        let due = lockstep.rehearsal.inputs.get(lockstep.next..end).unwrap_or_default();
        lockstep.next = lockstep.next.max(end);
        let due: Vec<_> = due.iter().filter(|input| !matches!(input, Input::Command(_))).cloned().collect();
        self.follow(&due, &[]).await
    }
}
