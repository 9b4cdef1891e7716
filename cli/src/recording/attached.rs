//! A recording of someone's own agent, which runs as a child process.

use std::{os::unix::process::ExitStatusExt, process::ExitStatus, sync::Arc};

use anyhow::{Context, Result};
use reenact_recorder::{
    Session,
    browser::attach::Endpoint,
    model::proxy::{ModelProxy, Upstreams},
};
use reenact_store::{
    RunWriter,
    event::{Event, RunEnd, TaskEnd},
};
use tokio_util::sync::CancellationToken;

use super::{Recorded, Recording, StartPage, ending};
use crate::{
    agent_process::{AttachArgs, exit_code},
    exit::Exit,
    settings::Settings,
    terminal::{self, Line, Tone, narration},
};

impl Recording {
    pub async fn run_attached(self, agent: &AttachArgs, settings: &Settings) -> Result<Recorded> {
        let upstreams = Upstreams::from_variables(&|name| settings.variable(name).ok().flatten())?;
        which::which(agent.program()).with_context(|| format!("cannot start {}", agent.program()))?;
        terminal::note(Line::of(Tone::Strong, format!("Recording {}, attached", agent.program())));
        let start = self.run_start(&[("attach".into(), agent.program())]);
        let (id, name) = (start.id.clone(), start.name.clone());
        let writer = self.writer(start, &StartPage, narration::listener())?;
        let mut session = match self.open(&writer).await {
            Ok(session) => session,
            Err(error) => {
                let _ = writer.finish(RunEnd::Failed(format!("{error:#}"))).await;
                return Err(error);
            }
        };
        let worked = work(&mut session, agent, upstreams, &writer).await;
        let steps = session.last().index as usize + 1;
        let (end, exit) = ending(Some(worked), session.close().await);
        writer.finish(end.clone()).await?;
        Ok(Recorded { id, name, steps, end, exit })
    }
}

async fn work(
    session: &mut Session,
    agent: &AttachArgs,
    upstreams: Upstreams,
    writer: &RunWriter,
) -> Result<(RunEnd, Exit)> {
    let (endpoint, end_agent) = (Endpoint::start().await?, CancellationToken::new());
    let proxy = ModelProxy::start(writer.clone(), Arc::new(upstreams)).await?;
    let running = async {
        let status = agent.run([endpoint.variables(), proxy.variables()].concat(), end_agent.clone()).await;
        endpoint.close();
        status
    };
    let following = async { session.follow(&endpoint).await.inspect_err(|_| end_agent.cancel()) };
    let (status, followed) = tokio::join!(running, following);
    let has_task = proxy.stop().await > 0;
    followed?;
    let (run_end, task_end, exit) = conclusion(status?);
    if has_task {
        writer.append(Event::TaskEnded(task_end));
    }
    if !endpoint.was_used() {
        let advice = "The agent never connected to this browser. Have it connect to the address in REENACT_CDP_URL.";
        terminal::note(Line::of(Tone::Doubtful, advice));
    }
    Ok((run_end, exit))
}

fn conclusion(status: ExitStatus) -> (RunEnd, TaskEnd, Exit) {
    match exit_code(status) {
        0 => (RunEnd::Finished, TaskEnd::Done, Exit::Success),
        code if status.signal().is_some() || code == Exit::Interrupted.code() => {
            (RunEnd::Interrupted, TaskEnd::Stopped, Exit::Agent(code))
        }
        code => {
            let cause = format!("the agent exited with code {code}");
            (RunEnd::Failed(cause.clone()), TaskEnd::Error(cause), Exit::Agent(code))
        }
    }
}
