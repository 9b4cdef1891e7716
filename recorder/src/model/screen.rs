//! The state of the computer, as far as a decider can follow it from the steps.

use reenact_store::{
    Frame,
    event::{Action, DialogKind, Notice, Point},
};

use crate::Step;

pub struct Screen {
    pub frame: Frame,
    pub url: String,
    pub pointer: Point,
    /// The dialog that waits for an answer.
    pub dialog: Option<DialogKind>,
    /// Chords that went down and have not come up.
    pub held_keys: Vec<Vec<String>>,
}

impl Screen {
    pub fn new(step: &Step) -> Self {
        let (frame, url) = (step.observation.frame.clone(), step.observation.url.clone());
        Self { frame, url, pointer: Point::default(), dialog: None, held_keys: Vec::new() }
    }

    pub fn follow(&mut self, step: &Step) {
        self.frame = step.observation.frame.clone();
        self.url.clone_from(&step.observation.url);
        for notice in &step.notices {
            match notice {
                Notice::DialogOpened { kind, .. } => {
                    self.dialog = Some(*kind).filter(|kind| *kind != DialogKind::Alert)
                }
                Notice::DialogAnswered { .. } => self.dialog = None,
                _ => {}
            }
        }
        match &step.action {
            _ if step.failure.is_some() => {}
            Action::Drag { path, .. } => self.pointer = path.last().copied().unwrap_or(self.pointer),
            Action::KeyDown { keys } if !self.held_keys.contains(keys) => self.held_keys.push(keys.clone()),
            Action::KeyUp { keys } => self.held_keys.retain(|held| held != keys),
            action => self.pointer = action.point().unwrap_or(self.pointer),
        }
    }
}
