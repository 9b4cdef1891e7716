//! Turns a client's calls into steps. Looking and reading are steps too, so the log has all that the client was shown.

use std::time::Duration;

use async_trait::async_trait;
use reenact_recorder::{
    Decider, Decision, Result, Turn,
    manual::{self, ManualDecider},
};
use reenact_store::event::{Event, TaskEnd};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{
    Client,
    page::{Sight, View},
    tools::{Act, Finish, Read, Tool},
};

/// Clients stay connected for days, and a model may forget to finish.
const MAX_SILENCE: Duration = Duration::from_secs(30 * 60);

pub struct ClientDecider {
    client: Client,
    run: CancellationToken,
    commands: ManualDecider,
    /// What the call that is being worked on gets back.
    owed: Option<View>,
    sight: Sight,
}

impl ClientDecider {
    pub fn new(client: Client, run: CancellationToken) -> Self {
        Self { client, run, commands: ManualDecider::default(), owed: Some(View::Start), sight: Sight::default() }
    }

    fn start(&mut self, command: &str, view: View) {
        self.commands.begin(command);
        self.owed = Some(view);
    }

    /// Returns the task's end, if the call is that.
    fn take(&mut self, tool: Tool, turn: &Turn) -> Option<TaskEnd> {
        let stated = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        match tool {
            Tool::Open(open) => match stated(open.url) {
                Some(url) => self.start(&format!("goto {}", Value::from(url)), View::Reopened),
                None => self.client.answer(Err("A run is under way. Give a url to go to, or call `finish`.".into())),
            },
            Tool::Look => self.start("screenshot", View::Screen),
            Tool::Read(Read { offset: Some(offset @ 1..) }) => self.client.answer(self.sight.reading_from(offset)),
            Tool::Read(_) => self.start("screenshot", View::Text),
            // A mistyped command is kept out of the log, where a password in it would never be recognised.
            Tool::Act(Act { command, .. }) if let Err(problem) = check(&command) => self.client.answer(Err(problem)),
            Tool::Act(Act { command, reason, screenshot }) => {
                stated(reason).into_iter().for_each(|reason| turn.log.append(Event::Reasoning(reason)));
                self.start(&command, if screenshot == Some(false) { View::Address } else { View::Screen });
            }
            Tool::Finish(Finish { answer, succeeded }) => {
                stated(answer).into_iter().for_each(|answer| turn.log.append(Event::Message(answer)));
                self.client.state().is_finishing = true;
                let gave_up = || TaskEnd::Error("the client could not do it".into());
                return Some(if succeeded == Some(false) { gave_up() } else { TaskEnd::Done });
            }
        }
        None
    }
}

fn check(command: &str) -> std::result::Result<(), String> {
    let command = command.trim();
    if command.is_empty() || command.starts_with('#') || command.contains('\n') {
        return Err("Give one command on one line, such as: click \"Sign in\"".into());
    }
    manual::check(command).map_err(|problem| problem.replace("help lists them", "this tool's description lists them"))
}

#[async_trait]
impl Decider for ClientDecider {
    async fn decide(&mut self, turn: Turn<'_, '_>) -> Result<Decision> {
        self.sight.note(turn.last);
        loop {
            if let Some(view) = self.owed {
                let failure = match self.commands.decide(Turn { ..turn }).await? {
                    Decision::End(TaskEnd::Error(cause)) => Some(cause),
                    Decision::End(_) => None,
                    action => return Ok(action),
                };
                if let Some(cause) = failure.clone().filter(|_| failure != turn.last.failure) {
                    turn.log.append(Event::CallError(cause));
                }
                self.owed = None;
                self.client.answer(self.sight.show(view, failure, &turn));
            }
            let Ok(Some(tool)) = tokio::time::timeout(MAX_SILENCE, self.client.next_call()).await else {
                self.run.cancel();
                return Ok(Decision::End(TaskEnd::Stopped));
            };
            if let Some(end) = self.take(tool, &turn) {
                return Ok(Decision::End(end));
            }
        }
    }
}
