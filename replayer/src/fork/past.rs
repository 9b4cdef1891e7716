//! What the parent had been asked, and had done, by the step of the fork.

use reenact_recorder::Variables;
use reenact_store::event::{Entry, Event, Outcome, PlaceholderKind, TaskEnd};

use super::Fork;
use crate::live::Typed;

/// A shorter stand-in could be part of any word.
const MIN_TELLING_CHARS: usize = 4;

impl Fork {
    /// The events that tell a model how the present screen came about. None is from the parent's future.
    pub fn history(&self) -> Vec<Event> {
        let mut history = Vec::new();
        for step in &self.parent.steps[..=self.at as usize] {
            let (failure, observation) = (step.failure.clone(), step.observation.clone());
            history.extend(story(&step.before).cloned());
            history.push(Event::Action { step: step.index, action: step.action.clone(), target: step.target.clone() });
            history.extend(step.notices().cloned().map(Event::Notice));
            history.push(Event::Outcome(Outcome { step: step.index, failure, observation }));
        }
        history.extend(self.closing_words());
        history
    }

    /// The task that the shared steps leave unfinished, and the parent's later ones. Typed commands are no tasks.
    pub fn remaining_tasks(&self) -> Vec<String> {
        if self.parent.start.settings.contains_key("manual") {
            return Vec::new();
        }
        let is_finished = self.closing_words().last() == Some(&Event::TaskEnded(TaskEnd::Done));
        let later = self.parent.steps[self.at as usize + 1..].iter().flat_map(|step| &step.before);
        let later = later.chain(&self.parent.trailing).filter_map(|entry| instruction(&entry.event));
        let mut tasks: Vec<_> = self.open_task().filter(|_| !is_finished).into_iter().chain(later).collect();
        // A parent that is a fork took up such a task again itself.
        if !is_finished && self.parent.start.parent.is_some() && tasks.len() > 1 && tasks[0] == tasks[1] {
            tasks.remove(0);
        }
        tasks.into_iter().map(|task| self.with_placeholders(task)).collect()
    }

    /// A live site would refuse the stand-in that a logged task has for a password.
    fn with_placeholders(&self, task: &str) -> String {
        let typed = Typed::of(&self.parent);
        let secrets = typed.slots().iter().filter(|slot| self.is_live() && slot.kind == PlaceholderKind::Secret);
        let telling = secrets.filter(|slot| slot.logged.len() >= MIN_TELLING_CHARS);
        telling.fold(task.to_owned(), |task, slot| task.replace(&slot.logged, &slot.placeholder()))
    }

    /// How the task of the last shared step ends: as it did if that step completed it, and otherwise as stopped.
    pub(super) fn closing_words(&self) -> Vec<Event> {
        let next = self.parent.steps.get(self.at as usize + 1).map_or(&self.parent.trailing, |next| &next.before);
        let words: Vec<_> = story(next).cloned().collect();
        match words.iter().position(|event| matches!(event, Event::TaskEnded(_))) {
            _ if self.open_task().is_none() => Vec::new(),
            Some(end) if words[end] == Event::TaskEnded(TaskEnd::Done) => words[..=end].to_vec(),
            _ => vec![Event::TaskEnded(TaskEnd::Stopped)],
        }
    }

    fn open_task(&self) -> Option<&str> {
        let shared = self.parent.steps[..=self.at as usize].iter().flat_map(|step| &step.before);
        let is_boundary = |event: &&Event| matches!(event, Event::TaskStarted { .. } | Event::TaskEnded(_));
        instruction(shared.map(|entry| &entry.event).rfind(is_boundary)?)
    }
}

/// What was asked and said. The traffic with the model is left out, because a fork does not pay for it.
pub(super) fn story(entries: &[Entry]) -> impl Iterator<Item = &Event> {
    entries.iter().map(|entry| &entry.event).filter(|event| {
        matches!(
            event,
            Event::TaskStarted { .. }
                | Event::TaskEnded(_)
                | Event::Reasoning(_)
                | Event::Message(_)
                | Event::SafetyCheck(_)
                | Event::Placeholder(_)
        )
    })
}

fn instruction(event: &Event) -> Option<&str> {
    if let Event::TaskStarted { instruction } = event { Some(Variables::without_briefing(instruction)) } else { None }
}
