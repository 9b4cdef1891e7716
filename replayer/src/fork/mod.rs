//! A new run that repeats its parent up to a step, and goes on from there under another decider.
//!
//! A fork logs its shared steps like any others, so it needs its parent only while it is made.

mod answers;
mod past;
mod site;
mod world;

use std::{path::Path, sync::Arc};

use reenact_recorder::{
    Decider, Session,
    browser::{self, BrowserOptions},
};
use reenact_store::{
    Log, Run, RunWriter, WriterOptions,
    event::{BrowserSetup, Event, Notice, RunKind, RunStart},
};
use tokio_util::sync::CancellationToken;

use self::world::FrozenWorld;
use crate::{Diff, Error, RecordedDecider, Result, Signals, diff, events};

/// The setting under which a fork logs the last step that it shares with its parent.
pub(crate) const AT_SETTING: &str = "fork_at";

#[derive(Clone)]
pub struct Fork {
    pub log: Arc<Log>,
    pub parent: Arc<Run>,
    /// The last step that is repeated.
    pub at: u32,
}

impl Fork {
    /// Takes a whole id.
    pub fn new(log: Arc<Log>, parent_id: &str, at: u32) -> Result<Self> {
        let parent = Arc::new(log.run(parent_id)?);
        let steps = events::finished_steps(&parent).len();
        let problem = if parent.start.kind == RunKind::Replay {
            "is a replay. Fork its recording".to_owned()
        } else if parent.setup.is_none() || RecordedDecider::new(parent.clone()).opening().is_none() {
            "opened no page, so there is nothing to fork".to_owned()
        } else if at as usize >= steps {
            format!("has steps 0 to {}, so it cannot be forked at step {at}", steps - 1)
        } else {
            return Ok(Self { log, parent, at });
        };
        Err(Error::Usage(format!("run {parent_id} {problem}")))
    }

    pub fn setup(&self) -> BrowserSetup {
        self.parent.setup.clone().expect("a parent has opened a page")
    }

    pub fn url(&self) -> String {
        RecordedDecider::new(self.parent.clone()).opening().expect("a parent has opened a page").0.to_owned()
    }

    /// Makes a run that is about to start this fork.
    pub fn adopt(&self, start: &mut RunStart, writing: &mut WriterOptions) {
        (start.kind, start.parent) = (RunKind::Fork, Some(self.parent.start.id.clone()));
        start.settings.insert(AT_SETTING.into(), self.at.to_string());
        writing.source = Some(self.log.path().into());
        let stand_in =
            |event: &Event| if let Event::Scrubbed(secret) = event { Some(secret.stand_in.clone()) } else { None };
        writing.stand_ins = events::all(&self.parent).filter_map(stand_in).collect();
    }

    /// Replays the shared steps in a browser that reaches nothing. It gets less far if one fails or `stop` is cancelled.
    pub async fn open_offline(
        &self,
        mut options: BrowserOptions,
        writer: &RunWriter,
        stop: &CancellationToken,
    ) -> Result<Session> {
        if !options.headed {
            options.kind = self.parent.renderer.as_ref().map(|renderer| renderer.kind);
        }
        let mut decider = RecordedDecider::new(self.parent.clone());
        let (_, settle) = decider.opening().expect("a parent has opened a page");
        let computer = browser::launch(options, self.setup(), Box::new(FrozenWorld::new(self)), writer.clone()).await?;
        let mut session = Session::open(computer, writer.clone(), &self.url(), &settle).await?;
        self.repeat(&mut session, &mut decider, writer, stop).await?;
        Ok(session)
    }

    /// Has `decider` take the shared steps, each after what was asked and said before it.
    async fn repeat(
        &self,
        session: &mut Session,
        decider: &mut dyn Decider,
        writer: &RunWriter,
        stop: &CancellationToken,
    ) -> Result<()> {
        for step in &self.parent.steps[1..=self.at as usize] {
            past::story(&step.before).for_each(|event| writer.append(event.clone()));
            session.drive(decider, Some(1), stop).await?;
            if session.last().index != step.index {
                return Ok(());
            }
        }
        self.closing_words().into_iter().for_each(|event| writer.append(event));
        Ok(())
    }

    /// Judges the shared steps as a replay of them would be. `path` is the log that `writer` writes to.
    pub async fn compare_shared_steps(&self, path: &Path, writer: &RunWriter, signals: Signals) -> Result<Diff> {
        writer.commit().await?;
        let log = Log::open(path)?;
        let mut replay = log.run(writer.id())?;
        replay.start.kind = RunKind::Replay;
        let mut shared = Run::clone(&self.parent);
        // A request of the next step may be made a moment early, and is only known as such from that step.
        let later = shared.steps.split_off(self.at as usize + 1);
        shared.trailing = later.into_iter().next().map_or(shared.trailing, |next| next.before);
        diff((&self.log, &shared), (&log, &replay), signals)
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
