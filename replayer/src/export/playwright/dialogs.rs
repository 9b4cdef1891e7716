//! Playwright answers dialogs from a handler, which must be there before the action that opens them.

use reenact_store::{
    RunStep,
    event::{Action, DialogKind, Notice},
};

use super::{Script, source::string};

impl Script<'_> {
    /// For the dialogs that the first of `steps` opens, and those that follow from their answers.
    pub(super) fn answer_dialogs(&mut self, steps: &[RunStep]) {
        let (mut open, mut typed, mut answers) = (None, Vec::new(), Vec::new());
        for step in steps {
            if open == Some(DialogKind::Prompt) {
                typed.extend(self.typed_pieces(step));
            }
            for notice in step.notices() {
                match notice {
                    Notice::DialogOpened { kind, .. } => (open, typed) = (Some(*kind), Vec::new()),
                    Notice::DialogAnswered { accepted, text } => answers.push(match open.take() {
                        _ if !accepted => "dismiss()".to_owned(),
                        Some(DialogKind::Prompt) if typed.is_empty() => format!("accept({})", string(text)),
                        _ => format!("accept({})", typed.join(" + ")),
                    }),
                    _ => {}
                }
            }
            if open.is_none() {
                break;
            }
        }
        // Each handler sets up the next one before it answers.
        let handler = answers.iter().rev().fold(None, |next: Option<String>, answer| {
            let body = next.map_or(format!("dialog.{answer}"), |next| format!("{{ {next} dialog.{answer}; }}"));
            Some(format!("page.once('dialog', (dialog) => {body});"))
        });
        self.state.lines.extend(handler);
    }

    /// The source of the step's text, with a variable for each secret in it.
    fn typed_pieces(&mut self, step: &RunStep) -> Vec<String> {
        let Action::Type { text } = &step.action else { return Vec::new() };
        let plain = |text: &str| (!text.is_empty()).then(|| string(text));
        let (mut pieces, mut done) = (Vec::new(), 0);
        for secret in self.secrets.in_step(step) {
            pieces.extend(plain(&text[std::mem::replace(&mut done, secret.bytes.end)..secret.bytes.start]));
            pieces.push(self.source_of(secret));
        }
        pieces.extend(plain(text[done..].trim_end_matches(['\r', '\n'])));
        pieces
    }
}
