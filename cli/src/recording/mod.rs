//! One recording from start to end, for `record`, `fork` and `demo`.

mod agent;
mod attached;
mod desktop;
mod forking;
mod name;
mod recorded;
mod tasks;

use std::{collections::BTreeMap, path::PathBuf};

pub use agent::Agent;
use anyhow::{Result, bail};
pub use forking::{Forking, Strayed};
pub use name::{Name, given_name};
pub use recorded::Recorded;
use reenact_recorder::{
    LiveWorld, Session, Settle, Step, Variables,
    browser::{self, BrowserOptions},
};
use reenact_store::{
    Listener, RunWriter, SigningKey, WriterOptions,
    event::{BrowserSetup, RunEnd, RunStart, TaskEnd},
};
use tasks::Next;
pub use tasks::Tasks;
use url::Url;

use crate::{
    exit::Exit,
    settings::{self, values},
    terminal::{self, Line, Tone, interrupts::Interrupts, narration},
};

pub struct Recording {
    pub log: PathBuf,
    pub name: Name,
    pub meta: BTreeMap<String, String>,
    pub signing_key: Option<SigningKey>,
    /// Without credentials.
    pub url: Url,
    pub browser: BrowserOptions,
    pub setup: BrowserSetup,
    pub variables: Variables,
}

/// How a run gets to the page that its first task starts on.
pub trait Beginning {
    fn prepare(&self, _start: &mut RunStart, _writing: &mut WriterOptions) {}

    async fn open(self, recording: Recording, writer: &RunWriter) -> Result<Session>;
}

pub struct StartPage;

impl Beginning for StartPage {
    async fn open(self, recording: Recording, writer: &RunWriter) -> Result<Session> {
        recording.open(writer).await
    }
}

impl Recording {
    /// An error means that the page never opened, or that the log cannot be written.
    pub async fn run(self, agent: Agent, tasks: Tasks, interrupts: &Interrupts) -> Result<Recorded> {
        self.run_from(StartPage, agent, tasks, interrupts).await
    }

    pub async fn run_from(
        self,
        beginning: impl Beginning,
        mut agent: Agent,
        mut tasks: Tasks,
        interrupts: &Interrupts,
    ) -> Result<Recorded> {
        let start = self.run_start(&agent.settings);
        let (id, name) = (start.id.clone(), start.name.clone());
        let writer = self.writer(start, &beginning, narration::listener())?;

        let (steps, end, exit) = match interrupts.cut_short(beginning.open(self, &writer)).await {
            None => (0, RunEnd::Interrupted, Exit::Interrupted),
            Some(Err(error)) => {
                // The first error is the cause, and a log that cannot be written may be what it is about.
                let _ = writer.finish(RunEnd::Failed(format!("{error:#}"))).await;
                return Err(error);
            }
            Some(Ok(mut session)) => {
                let worked = interrupts.cut_short(work(&mut session, &mut agent, &mut tasks, interrupts)).await;
                let steps = session.last().index as usize + 1;
                let closed = session.close().await;
                // A log that cannot be written is the cause of whatever else went wrong.
                writer.commit().await?;
                let (end, exit) = ending(worked, closed);
                (steps, end, exit)
            }
        };
        writer.finish(end.clone()).await?;
        Ok(Recorded { id, name, steps, end, exit })
    }

    pub fn writer(&self, mut start: RunStart, beginning: &impl Beginning, listener: Listener) -> Result<RunWriter> {
        let replace = matches!(self.name, Name::Given { replace: true, .. });
        let (listener, signing_key) = (Some(listener), self.signing_key.clone());
        let mut options = WriterOptions { listener, replace, signing_key, ..WriterOptions::default() };
        beginning.prepare(&mut start, &mut options);
        Ok(RunWriter::create(&self.log, start, options)?)
    }

    pub fn run_start(&self, of_agent: &[(String, String)]) -> RunStart {
        let start = RunStart::recording("", settings::operator());
        RunStart {
            name: self.name.for_run(&start.id),
            settings: self.logged_settings().chain(self.variables.settings()).chain(of_agent.to_vec()).collect(),
            meta: self.meta.clone(),
            ..start
        }
    }

    /// The effective settings. Of a secret they say only that there was one.
    fn logged_settings(&self) -> impl Iterator<Item = (String, String)> {
        let Self { url, browser, setup, .. } = self;
        let given = |is_given: bool| if is_given { "given".to_owned() } else { String::new() };
        let proxy = browser.network.upstream_proxy.clone().map(|url| values::split_credentials(url).0.into());
        let uploads = browser.uploads.iter().filter_map(|path| path.file_name()?.to_str());
        let settings = [
            ("url", url.to_string()),
            ("viewport", format!("{}x{}", setup.viewport.width, setup.viewport.height)),
            ("locale", setup.locale.clone()),
            ("timezone", setup.timezone.clone()),
            ("headless", (!browser.headed).to_string()),
            ("browser", browser.executable.as_ref().map(|path| path.display().to_string()).unwrap_or_default()),
            ("allow_host", browser.network.allowed_hosts.join(", ")),
            ("proxy", proxy.unwrap_or_default()),
            ("insecure", if browser.insecure { "true".into() } else { String::new() }),
            ("http_credentials", given(browser.http_credentials.is_some())),
            ("storage_state", given(setup.storage_state.is_some())),
            ("upload", uploads.collect::<Vec<_>>().join(", ")),
        ];
        settings.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key.to_owned(), value))
    }

    async fn open(self, writer: &RunWriter) -> Result<Session> {
        let computer = browser::launch(self.browser, self.setup, Box::new(LiveWorld), writer.clone()).await?;
        let session =
            Session::open_with(self.variables, computer, writer.clone(), self.url.as_str(), &Settle::Quiet).await?;
        let Some(cause) = why_not_open(session.last(), &self.url) else { return Ok(session) };
        let _ = session.close().await;
        bail!(cause)
    }
}

/// A browser takes an answer without a page, such as HTTP 204, for no failure, and stays where it was.
fn why_not_open(opening: &Step, url: &Url) -> Option<String> {
    // A download, or a dialog that keeps a page from being read, leaves a notice.
    let is_blank = opening.observation.url.is_empty() && opening.notices.is_empty() && url.origin().is_tuple();
    let no_page = || format!("cannot open {url}: its answer is no page, as with HTTP 204. Start at a page's address");
    opening.failure.clone().or_else(|| is_blank.then(no_page))
}

/// Runs tasks until there are no more.
async fn work(
    session: &mut Session,
    agent: &mut Agent,
    tasks: &mut Tasks,
    interrupts: &Interrupts,
) -> Result<(RunEnd, Exit)> {
    let attended = tasks.are_attended();
    let mut exit = Exit::Success;
    loop {
        let task = match session.idle_until(interrupts.run().run_until_cancelled(tasks.next())).await?.transpose()? {
            Some(Next::Task(task)) => task,
            Some(Next::Exit) => return Ok((RunEnd::Finished, exit)),
            Some(Next::CtrlC) | None => return Ok((RunEnd::Interrupted, Exit::Interrupted)),
        };
        match &task.place {
            Some(place) if !tasks.is_manual() => terminal::note(Line::of(Tone::Faint, format!("> {place}"))),
            _ => {}
        }
        let stop = interrupts.task(attended);
        let _task_is_over = stop.clone().drop_guard();
        match agent.run_task(session, &task.instruction, &stop).await? {
            _ if interrupts.run().is_cancelled() => return Ok((RunEnd::Interrupted, Exit::Interrupted)),
            TaskEnd::Done if !stop.is_cancelled() => {}
            _ if attended => tasks.drop_script(),
            // What follows could go anywhere, such as a password into the wrong field.
            TaskEnd::Error(cause) => bail!("{} did not finish: {cause}", task.place.as_deref().unwrap_or("a task")),
            _ => exit = Exit::Failure,
        }
    }
}

/// `worked` is absent if it was cut short.
fn ending(worked: Option<Result<(RunEnd, Exit)>>, closed: reenact_recorder::Result<()>) -> (RunEnd, Exit) {
    match (worked.unwrap_or(Ok((RunEnd::Interrupted, Exit::Interrupted))), closed) {
        (Err(error), closed) => {
            terminal::report_error(&error);
            report_if_left_running(closed);
            (RunEnd::Failed(format!("{error:#}")), Exit::Failure)
        }
        // The steps are sound, but something such as the storage state is missing.
        (Ok((end, exit)), Err(error)) => {
            terminal::report_error(&error.into());
            (end, exit.max(Exit::Failure))
        }
        (Ok(ending), Ok(())) => ending,
    }
}

/// For a computer that was `closed` after an error. Any other failure to close could only repeat that one.
fn report_if_left_running(closed: reenact_recorder::Result<()>) {
    if let Err(error @ reenact_recorder::Error::LeftRunning(_)) = closed {
        terminal::report_error(&error.into());
    }
}
