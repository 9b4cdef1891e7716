//! An MCP client as the decider of one run after another. `docs/mcp.md` describes the tools.
//!
//! `tools` speaks the protocol and queues each call. `decider` takes the calls while a run is open, and [`Client`]
//! takes them between runs.

mod decider;
mod page;
mod tools;

use std::{
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

use anyhow::{Context, Result};
use decider::ClientDecider;
use reenact_store::event::RunEnd;
use rmcp::{ServiceExt, model::ContentBlock, service::ServerInitializeError};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
pub use tools::Open;
use tools::{Call, Server, Tool};

use crate::{
    exit::Exit,
    recording::{Agent, Recorded},
    terminal::words,
};

/// A tool's result, or its error.
type Outcome = Result<Vec<ContentBlock>, String>;

#[derive(Clone)]
pub struct Client(Arc<Connection>);

struct Connection {
    calls: tokio::sync::Mutex<mpsc::UnboundedReceiver<Call>>,
    state: Mutex<State>,
    gone: CancellationToken,
}

#[derive(Default)]
struct State {
    /// For the call that is being worked on.
    reply: Option<oneshot::Sender<Outcome>>,
    /// The client's name and version.
    name: String,
    is_finishing: bool,
    /// What became of a run that ended while no call was waiting.
    untold: Option<String>,
    /// How the connection ended, once it has.
    closed: Option<Result<()>>,
}

impl Client {
    /// Serves on standard input and output. `gone` is cancelled when the client leaves.
    pub fn connect(gone: CancellationToken) -> Result<Self> {
        let (sender, calls) = mpsc::unbounded_channel();
        let client = Self(Arc::new(Connection { calls: calls.into(), state: Mutex::default(), gone }));
        // On one thread, calls stay in the order in which they came. And a read of standard input cannot be cancelled,
        // so it would keep the main runtime from ending.
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start threads")?;
        let this = client.clone();
        thread::spawn(move || {
            let closed = runtime.block_on(serve(Server::new(sender)));
            this.state().closed = Some(closed);
            this.gone().cancel();
        });
        Ok(client)
    }

    pub fn gone(&self) -> &CancellationToken {
        &self.0.gone
    }

    /// Waits for an `open`. Absent once the client has left.
    pub async fn next_run(&self) -> Option<Open> {
        loop {
            let tool = self.next_call().await?;
            let untold = self.state().untold.take().map(|text| text + "\n").unwrap_or_default();
            match tool {
                Tool::Open(open) => return Some(open),
                _ => self.answer(Err(format!("{untold}No page is open. Call `open` to start a run."))),
            }
        }
    }

    /// For the run that was just asked for. It cancels `run` if the client falls silent.
    pub fn agent(&self, run: CancellationToken) -> Agent {
        let name = self.state().name.clone();
        Agent::mcp_client(name, Box::new(ClientDecider::new(self.clone(), run)))
    }

    /// Tells the client what became of the run. `log_flag` is what a command needs in order to find it.
    pub fn end_run(&self, recorded: Result<Recorded>, log_flag: &str) {
        let text = match &recorded {
            Ok(run @ Recorded { id, name, steps, end, .. }) => {
                let state = match end {
                    RunEnd::Finished => "is recorded".to_owned(),
                    RunEnd::Interrupted => "was ended before `finish`".to_owned(),
                    RunEnd::Failed(cause) => format!("is logged as failed ({cause})"),
                };
                let (count, address) = (words::counted(*steps, "step"), run.address());
                format!("The run {name} {state}: {count}, id {id}.\nReplay it: reenact replay {address}{log_flag}")
            }
            Err(error) => format!("{error:#}"),
        };
        let was_asked = std::mem::take(&mut self.state().is_finishing) && recorded.is_ok();
        let is_awaited = self.state().reply.is_some();
        self.state().untold = (!is_awaited).then(|| text.clone());
        self.answer(if was_asked { Ok(vec![ContentBlock::text(text)]) } else { Err(text) });
    }

    pub fn ending(self) -> Result<Exit> {
        self.state().closed.take().map_or(Ok(Exit::Interrupted), |closed| closed.map(|()| Exit::Success))
    }

    /// Passes over the calls that the client has cancelled.
    async fn next_call(&self) -> Option<Tool> {
        loop {
            let coming = async {
                // The queue closes just before the connection's end is known, which must not be missed.
                let Some(call) = self.0.calls.lock().await.recv().await else { return std::future::pending().await };
                call
            };
            let Call { tool, client, reply } = self.gone().run_until_cancelled(coming).await?;
            if !reply.is_closed() {
                let mut state = self.state();
                (state.reply, state.name) = (Some(reply), client);
                return Some(tool);
            }
        }
    }

    fn answer(&self, outcome: Outcome) {
        self.state().reply.take().map(|reply| reply.send(outcome));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().expect("no holder panics")
    }
}

async fn serve(server: Server) -> Result<()> {
    match server.serve(rmcp::transport::stdio()).await {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error).context("the client did not begin as an MCP client does"),
    }
}
