//! Who answers a provider's safety check.

use std::sync::Arc;

use async_trait::async_trait;
use reenact_recorder::model::Consent;
use reenact_store::event::Answerer;

use super::{
    Line, Tone,
    interrupts::Interrupts,
    prompt::{Prompt, Typed},
};

pub enum Approver {
    YesFlag,
    Nobody,
    Person(Arc<Prompt>, Interrupts),
}

impl Approver {
    pub fn new(yes_flag: bool, prompt: &Arc<Prompt>, interrupts: &Interrupts) -> Self {
        match (yes_flag, prompt.is_terminal()) {
            (true, _) => Self::YesFlag,
            (false, true) => Self::Person(prompt.clone(), interrupts.clone()),
            (false, false) => Self::Nobody,
        }
    }
}

#[async_trait]
impl Consent for Approver {
    async fn ask(&mut self, code: &str, message: &str) -> (bool, Answerer) {
        let (prompt, interrupts) = match self {
            Self::YesFlag => return (true, Answerer::Flag),
            Self::Nobody => return (false, Answerer::Nobody),
            Self::Person(prompt, interrupts) => (prompt, interrupts),
        };
        super::note_text(Line::of(Tone::Doubtful, "Safety check: "), Tone::Plain, &format!("{message}\n{code}"));
        let answer = prompt.ask("Go ahead? [y/N] ").await;
        if matches!(answer, Ok(Typed::CtrlC)) {
            interrupts.press_ctrl_c();
        }
        let is_yes = |line: &str| ["y", "yes"].contains(&line.trim().to_lowercase().as_str());
        (matches!(answer, Ok(Typed::Line(line)) if is_yes(&line)), Answerer::Person)
    }
}
