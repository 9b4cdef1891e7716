//! Opens a tab: admits it, and prepares its run for a worker.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use reenact_recorder::{
    desktop::{self, DesktopOptions},
    model::{ModelSettings, Surface},
};
use reenact_replayer::{CheckOptions, fork::Fork};
use reenact_store::{event::Event, new_run_id};
use tokio::sync::{Mutex, OwnedSemaphorePermit};
use url::Url;

use super::{agent_choice, allowance, chat::Chat, person::ChatConsent, sandbox::Sandbox, worker::Worker};
use crate::{
    checking::Checking,
    commands::options::CompareArgs,
    exit::Exit,
    recording::{Agent, Forking, Name, Recording, StartPage},
    serve::{
        App,
        api::{NewFork, NewSession, SandboxKind, Session},
        defaults::start_url,
        desktops, lock, naming, planning,
        refusal::{Refusal, Reply},
        visitors::Caller,
    },
    settings::values::{self, Credentials},
};

const DESKTOP: &str = "desktop";

/// A tab as it was asked for.
pub struct Tab {
    kind: SandboxKind,
    name: Name,
    model: Option<ModelSettings>,
    start: Start,
}

enum Start {
    Page(Url, Option<Credentials>),
    /// With a label, it is a rented one that is there already.
    Desktop(Option<String>),
    /// With the plan of a check, it is on the live site.
    Fork(Fork, Option<Box<Checking>>),
}

impl Tab {
    pub fn new(app: &App, caller: &Caller, asked: NewSession) -> Reply<Self> {
        let given = asked.url.filter(|url| !url.trim().is_empty());
        let url = given.map_or(Ok(app.defaults()?.url.clone()), |url| start_url(&url)).map_err(Refusal::bad_input)?;
        let (url, credentials) = values::split_credentials(url);
        app.defaults()?.require_allowed(&url)?;
        let (kind, replace) = (asked.kind.unwrap_or_default(), asked.replace.unwrap_or_default());
        let name = match naming::checked(app, caller, asked.name.as_deref(), replace)? {
            Some(name) => Name::Given { name, replace },
            None if kind == SandboxKind::Browser => Name::After(app.defaults()?.site_name(&url)),
            None => Name::After(DESKTOP.into()),
        };
        let model = app.defaults()?.model(asked.provider.as_deref())?;
        let start = if kind == SandboxKind::Browser { Start::Page(url, credentials) } else { Start::Desktop(None) };
        Ok(Self { kind, name, model, start })
    }

    pub fn reattached(app: &App, label: String) -> Reply<Self> {
        let (name, model) = (Name::After(DESKTOP.into()), app.defaults()?.model(None)?);
        Ok(Self { kind: SandboxKind::TensorlakeDesktop, name, model, start: Start::Desktop(Some(label)) })
    }

    pub fn fork(app: &App, caller: &Caller, parent_id: &str, asked: NewFork) -> Reply<Self> {
        let parent = app.library.shelf(caller)?.find(parent_id)?.clone();
        let fork = Fork::new(parent.log.clone(), parent_id, asked.step)?;
        let kind = desktops::kind_of(&fork.parent)?;
        if kind != SandboxKind::Browser && asked.live != Some(true) {
            return Err(Refusal::bad_input("A desktop has no recorded site, so it can be forked only live."));
        }
        let mut checking =
            asked.live.unwrap_or_default().then(|| planning::plan(app, caller, &parent, None)).transpose()?;
        if let Some(checking) = &mut checking {
            planning::give_secrets(checking, asked.secrets)?;
        }
        Ok(Self {
            kind,
            name: Name::Given { name: parent.summary.name, replace: false },
            model: app.defaults()?.model(asked.provider.as_deref())?,
            start: Start::Fork(fork, checking.map(Box::new)),
        })
    }

    /// Returns while the sandbox is still booting.
    pub fn open(self, app: &Arc<App>, caller: &Caller) -> Reply<Session> {
        if !matches!(self.start, Start::Desktop(Some(_))) {
            app.require_offered(caller, self.kind)?;
        }
        app.require_room(caller, &app.library.path)?;
        let id = new_run_id();
        let name = self.name.for_run(&id);
        let mut chat = Chat::default();
        chat.session = Session {
            id,
            title: name.clone(),
            name,
            kind: self.kind,
            agent: self.model.as_ref().map(agent_choice),
            created_at: jiff::Timestamp::now().as_millisecond(),
            screen: app.defaults()?.setup(&app.settings, false).map(|setup| setup.viewport.into())?,
            parent: if let Start::Fork(fork, _) = &self.start { Some(fork.parent.start.id.clone()) } else { None },
            ..Session::default()
        };
        let session = chat.session.clone();
        let sandbox = Arc::new(Sandbox::new(chat, caller.visitor.changes.clone()));

        let mut sandboxes = lock(&caller.visitor.sandboxes);
        let slot = take_slot(app, caller, &sandboxes)?;
        let maker = if let Start::Fork(fork, _) = &self.start {
            caller.repeating(&fork.parent.start.operator)
        } else {
            caller.clone()
        };
        let worker = Worker::new(app.clone(), maker, sandbox.clone(), slot);
        app.spawn_worker(async move || {
            let worked = Box::pin(self.run(&worker)).await;
            worker.finish(worked);
        })?;
        sandboxes.push(sandbox);
        caller.visitor.changes.send_replace(());
        Ok(session)
    }

    async fn run(self, worker: &Worker) -> Result<()> {
        let (defaults, is_trusted) = (worker.app.defaults()?, worker.caller.is_operator);
        let consent = ChatConsent {
            sandbox: worker.sandbox.clone(),
            idle_limit: Duration::from_secs(worker.app.limits.idle_seconds.into()),
            approves_all: defaults.args.model.yes,
        };
        let surface = if self.kind == SandboxKind::Browser { Surface::Browser } else { Surface::Desktop };
        let of_this_tab = |mut options: DesktopOptions, label| {
            worker.app.make_lasting(&mut options, &worker.caller, label);
            DesktopOptions { screen: Some(worker.sandbox.desktop.clone()), ..options }
        };
        let agent = |history: &[Event]| match self.model {
            Some(model) => {
                Agent::model(ModelSettings { surface, ..model }, defaults.max_steps, consent.clone(), history)
            }
            None => Ok(Agent::manual()),
        };
        let (log, meta, signing_key) =
            (worker.app.library.path.clone(), defaults.meta.clone(), defaults.signing_key.clone());
        let recording = |url, browser, setup, variables| Recording {
            log,
            name: self.name,
            meta,
            signing_key,
            url,
            browser,
            setup,
            variables,
        };
        match self.start {
            Start::Page(url, credentials) => {
                let mut browser = defaults.browser(&url, is_trusted);
                browser.http_credentials = credentials.or(browser.http_credentials);
                let recording = recording(
                    url,
                    browser,
                    defaults.setup(&worker.app.settings, is_trusted)?,
                    defaults.variables(is_trusted),
                );
                worker.run(recording, StartPage, agent(&[])?).await
            }
            Start::Desktop(label) => {
                let options = of_this_tab(worker.app.desktop(self.kind, is_trusted)?, label);
                // The server's secrets are for its start page.
                let (setup, variables) = (defaults.setup(&worker.app.settings, false)?, defaults.variables(false));
                let recording = recording(desktop::address(), Default::default(), setup, variables);
                Box::pin(worker.run(recording, options, agent(&[])?)).await
            }
            Start::Fork(fork, checking) => {
                let go_on = async |fork: Fork| {
                    let browser = fork.browser(worker.app.offline_browser()?);
                    let (recording, agent) =
                        (recording(fork.url(), browser, fork.setup(), fork.variables()), agent(&fork.history())?);
                    let signals = CompareArgs::default().resolve(&worker.app.settings)?;
                    let forking = Forking::new(fork, signals, worker.sandbox.interrupts.run().clone());
                    Box::pin(worker.run(recording, forking.off_terminal(), agent)).await
                };
                let Some(checking) = checking else { return go_on(fork).await };
                let live = async |mut options: CheckOptions| {
                    options.desktop = of_this_tab(options.desktop, None);
                    let options = CheckOptions { consent: Some(Arc::new(Mutex::new(consent.clone()))), ..options };
                    go_on(fork.live(options)?).await.map(|()| Exit::Success)
                };
                checking.instead(&worker.sandbox.interrupts, live).await.map(drop)
            }
        }
    }
}

fn take_slot(app: &App, caller: &Caller, own: &[Arc<Sandbox>]) -> Reply<OwnedSemaphorePermit> {
    let allowed = allowance(app, caller);
    if own.iter().filter(|sandbox| !sandbox.is_archived()).count() >= allowed as usize {
        return Err(Refusal::over_limit(format!(
            "You have as many sandboxes open as you may: {allowed}. Close one first."
        )));
    }
    app.sandbox_slots.clone().try_acquire_owned().map_err(|_| {
        let total = app.limits.sandboxes;
        Refusal::over_limit(format!(
            "The server runs as many sandboxes as it may: {total}. Try again when one is closed."
        ))
    })
}
