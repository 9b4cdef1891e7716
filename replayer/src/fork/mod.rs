//! A new run that repeats its parent up to a step, and goes on from there under another decider.
//!
//! A fork logs its shared steps like any others, so it needs its parent only while it is made.

mod answers;
mod deciders;
mod past;
mod site;
mod world;

use std::{path::Path, sync::Arc};

use reenact_recorder::{
    Decider, LiveWorld, Secret, Session, Variables, World,
    browser::{self, BrowserOptions},
};
use reenact_store::{
    Log, Run, RunWriter, WriterOptions,
    event::{BrowserSetup, DesktopSetup, Event, Notice, PlaceholderKind, RunKind, RunStart},
};
use tokio_util::sync::CancellationToken;
use url::Url;

use self::{deciders::Retelling, world::FrozenWorld};
use crate::{
    CheckOptions, Diff, Error, RecordedDecider, Result, Signals,
    check::Repeater,
    desktop::{self, DesktopSteps},
    diff, events,
    live::{PASSWORD_PREFIX, Slot, Typed},
};

/// Why a password that an offline fork typed by itself got no answer.
pub const SIGN_IN_ADVICE: &str = "The recorded site knows only the log's stand-in for the parent's password, so not even the \
    real one signs in. Fork at a step after the sign-in, or on the live site";

/// The setting under which a fork logs the last step that it shares with its parent.
pub(crate) const AT_SETTING: &str = "fork_at";

#[derive(Clone)]
pub struct Fork {
    pub log: Arc<Log>,
    pub parent: Arc<Run>,
    /// The last step that is repeated.
    pub at: u32,
    repeater: Arc<Repeater>,
}

impl Fork {
    /// An offline fork of the run with this whole id.
    pub fn new(log: Arc<Log>, parent_id: &str, at: u32) -> Result<Self> {
        let parent = Arc::new(log.run(parent_id)?);
        let steps = events::finished_steps(&parent).len();
        let problem = if parent.start.kind == RunKind::Replay {
            "is a replay. Fork its recording".to_owned()
        } else if (parent.setup.is_none() && parent.desktop().is_none())
            || RecordedDecider::new(parent.clone()).opening().is_none()
        {
            "opened no page, so there is nothing to fork".to_owned()
        } else if at as usize >= steps {
            format!("has steps 0 to {}, so it cannot be forked at step {at}", steps - 1)
        } else {
            let offline = CheckOptions {
                recorded_api: true,
                allows_scripts: true,
                site: crate::live::Site { stays: true, ..Default::default() },
                ..CheckOptions::default()
            };
            let repeater = Repeater::new((log.clone(), parent.clone()), offline)?;
            return Ok(Self { log, parent, at, repeater });
        };
        Err(Error::Usage(format!("run {parent_id} {problem}")))
    }

    /// The same fork on the live site, where the parent's steps are repeated as a check with these options would.
    pub fn live(self, mut options: CheckOptions) -> Result<Self> {
        if self.parent.desktop().is_some() {
            desktop::granted_setup(&self.parent, &options.desktop)?;
            options.ignore = options.ignore.only_regions();
        }
        Ok(Self { repeater: Repeater::new((self.log.clone(), self.parent.clone()), options)?, ..self })
    }

    pub fn is_live(&self) -> bool {
        !self.repeater.options.recorded_api
    }

    /// Fails for a fork that would need a recorded desktop.
    pub fn require_world(&self) -> Result<()> {
        if self.parent.desktop().is_some() && !self.is_live() {
            return Err(Error::Usage("a desktop run has no recorded site to answer a fork. Pass --live".into()));
        }
        Ok(())
    }

    pub fn url(&self) -> Url {
        self.repeater.start_url.clone()
    }

    /// A desktop has no use for it.
    pub fn setup(&self) -> BrowserSetup {
        if let Some(desktop) = self.parent.desktop() {
            return browser::fresh_setup(desktop.screen, String::new(), desktop.timezone.clone());
        }
        let recorded = self.parent.setup.clone().expect("a parent has opened a page");
        if self.is_live() { self.repeater.setup(&recorded) } else { recorded }
    }

    /// `offline` are the options for a fork that is not live. A live one has those of its check.
    pub fn browser(&self, offline: BrowserOptions) -> BrowserOptions {
        let kind = self.parent.renderer.as_ref().map(|renderer| renderer.kind).filter(|_| !offline.headed);
        if self.is_live() { self.repeater.browser() } else { BrowserOptions { kind, ..offline } }
    }

    /// Offline, a secret's placeholder is filled with its stand-in, which is what the recorded site knows.
    pub fn variables(&self) -> Variables {
        let (mut variables, typed) = (self.repeater.variables.clone(), Typed::of(&self.parent));
        let named = typed.slots().iter().filter(|slot| !self.is_live() && !slot.name.starts_with(PASSWORD_PREFIX));
        for slot in named.filter(|slot| slot.kind != PlaceholderKind::Variable) {
            let page = self.parent.steps[slot.step.saturating_sub(1) as usize].observation.as_ref();
            let origin = page.and_then(|page| page.url.parse().ok());
            variables.secrets.entry(slot.name.clone()).or_insert(Secret::new(slot.logged.clone().into(), origin));
        }
        variables
    }

    /// Makes a run that is about to start this fork.
    pub fn adopt(&self, start: &mut RunStart, writing: &mut WriterOptions) {
        (start.kind, start.parent) = (RunKind::Fork, Some(self.parent.start.id.clone()));
        start.settings.extend([(AT_SETTING.into(), self.at.to_string()), ("live".into(), self.is_live().to_string())]);
        writing.source = Some(self.log.path().into());
        writing.stand_ins = events::stand_ins(&self.parent).map(str::to_owned).collect();
        let listeners = [writing.listener.take(), Some(self.repeater.listener())];
        writing.listener = Some(Arc::new(move |entry| listeners.iter().flatten().for_each(|listener| listener(entry))));
    }

    /// Takes the shared steps. It gets less far if one fails or `stop` is cancelled.
    pub async fn open(
        &self,
        browser: (BrowserOptions, BrowserSetup),
        writer: &RunWriter,
        stop: &CancellationToken,
    ) -> Result<Session> {
        self.require_world()?;
        let (mut session, inner) = match self.parent.desktop() {
            Some(setup) => self.open_desktop(setup, writer).await?,
            None => self.open_page(browser, writer).await?,
        };
        if (session.last().failure.is_none() || self.parent.steps[0].failure.is_some())
            && let Err(error) = session.drive(&mut Retelling { fork: self, inner }, None, stop).await
        {
            return Err(error.after_closing(session.close().await).into());
        }
        self.closing_words().into_iter().filter(|_| session.last().index == self.at).for_each(|e| writer.append(e));
        Ok(session)
    }

    async fn open_desktop(&self, setup: &DesktopSetup, writer: &RunWriter) -> Result<(Session, Box<dyn Decider>)> {
        let options = &self.repeater.options;
        let steps = DesktopSteps::new((self.log.clone(), Arc::new(self.shared_steps())), options, 1);
        Ok((desktop::open(&steps, setup, &options.desktop, self.variables(), writer).await?, Box::new(steps)))
    }

    /// Also returns the decider of the shared steps.
    async fn open_page(
        &self,
        (options, setup): (BrowserOptions, BrowserSetup),
        writer: &RunWriter,
    ) -> Result<(Session, Box<dyn Decider>)> {
        let world: Box<dyn World> = if self.is_live() { Box::new(LiveWorld) } else { Box::new(FrozenWorld::new(self)) };
        let computer = browser::launch(options, setup, world, writer.clone()).await?;
        let ((url, settle), inner): (_, Box<dyn Decider>) = if self.is_live() {
            (self.repeater.opening(), self.repeater.steps(Arc::new(self.shared_steps()), 1))
        } else {
            let mut decider = RecordedDecider::new(self.parent.clone());
            if self.parent.renderer.as_ref().zip(computer.renderer()).is_some_and(|(then, now)| !then.draws_like(now)) {
                decider.aim_at_targets(self.log.clone(), true);
            }
            let (url, settle) = decider.opening().expect("a parent has opened a page");
            ((url.to_owned(), settle), Box::new(decider))
        };
        Ok((Session::open_with(self.variables(), computer, writer.clone(), &url, &settle).await?, inner))
    }

    /// Judges the shared steps as a replay or a check of them would be. `path` is the log that `writer` writes to.
    pub async fn compare_shared_steps(&self, path: &Path, writer: &RunWriter, signals: Signals) -> Result<Diff> {
        writer.commit().await?;
        let log = Log::open(path)?;
        let mut repeated = log.run(writer.id())?;
        if self.is_live() {
            (repeated.start.kind, repeated.start.settings) = (RunKind::Check, self.repeater.settings.clone());
        } else {
            repeated.start.kind = RunKind::Replay;
        }
        diff((&self.log, &self.shared_steps()), (&log, &repeated), signals)
    }

    /// The step at which `run`, this fork, typed a password that its parent had not, if a request then went unanswered.
    pub fn failed_sign_in(&self, run: &Run) -> Option<u32> {
        let ((last_unanswered, _), known) = (unanswered(run).pop()?, Typed::of(&self.parent));
        let is_new = |slot: &&Slot| known.slots().iter().all(|known| known.logged != slot.logged);
        let typed = Typed::of(run);
        let passwords = typed.slots().iter().filter(|slot| slot.kind == PlaceholderKind::Secret).filter(is_new);
        passwords.map(|slot| slot.step).find(|step| (self.at + 1..=last_unanswered).contains(step))
    }

    fn shared_steps(&self) -> Run {
        let mut shared = Run::clone(&self.parent);
        // A request of the next step may be made a moment early, and is only known as such from that step.
        let later = shared.steps.split_off(self.at as usize + 1);
        shared.trailing = later.into_iter().next().map_or(shared.trailing, |next| next.before);
        shared
    }
}

/// The last step that `run` shares with `parent`, if it is a fork of that run.
pub(crate) fn forked_at(run: &Run, parent: &Run) -> Option<u32> {
    let is_child = run.start.kind == RunKind::Fork && run.start.parent.as_ref() == Some(&parent.start.id);
    run.start.settings.get(AT_SETTING).filter(|_| is_child)?.parse().ok()
}

/// What the page asked for in a fork and the parent had no answer to, each with its step.
pub fn unanswered(run: &Run) -> Vec<(u32, &str)> {
    let found = events::placed(run).filter_map(|(place, event)| match event {
        Event::Notice(Notice::Unanswered { what }) => Some((place.step, what.as_str())),
        _ => None,
    });
    found.collect()
}
