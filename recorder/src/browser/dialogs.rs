//! `alert` is dismissed at once. Any other dialog holds the page until the decider presses Enter or Escape.

use chromiumoxide::cdp::browser_protocol::page::HandleJavaScriptDialogParams;
use reenact_store::event::{Action, DialogKind, Notice};
use serde::Deserialize;

use super::{Browser, cdp::SessionId};
use crate::{Result, keys::parse_chord};

const HOW_TO_ANSWER: &str = "a dialog is open: press Enter to accept it or Escape to dismiss it";

pub struct Dialog {
    /// Whether an observation has told of it. A key pressed before that was meant for the page.
    pub is_announced: bool,
    session: SessionId,
    kind: DialogKind,
    default_text: String,
    typed: Option<String>,
}

impl Dialog {
    pub fn takes_text(&self) -> bool {
        self.kind == DialogKind::Prompt
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DialogOpening {
    r#type: String,
    message: String,
    #[serde(default)]
    default_prompt: String,
}

impl Browser {
    pub(super) fn on_dialog(&mut self, session: &str, opening: DialogOpening) {
        if self.network.is_staged {
            return self.tell(session, &HandleJavaScriptDialogParams::new(true));
        }
        let kind = match opening.r#type.as_str() {
            "alert" => DialogKind::Alert,
            "confirm" => DialogKind::Confirm,
            "prompt" => DialogKind::Prompt,
            _ => DialogKind::BeforeUnload,
        };
        self.pace.milestones += 1;
        self.notice(Notice::DialogOpened { kind, message: opening.message });
        let dialog = Dialog {
            is_announced: false,
            session: session.into(),
            kind,
            default_text: opening.default_prompt,
            typed: None,
        };
        if kind == DialogKind::Alert { self.close_dialog(dialog, true) } else { self.dialog = Some(dialog) }
    }

    /// Takes an action as the answer to the open dialog. Returns why, if it is none.
    pub(super) async fn answer_dialog(&mut self, action: &Action) -> Result<Option<String>> {
        let Some(dialog) = self.dialog.as_mut().filter(|dialog| dialog.is_announced) else {
            return Ok(Some(HOW_TO_ANSWER.into()));
        };
        let accept = match action {
            Action::Screenshot | Action::Wait { .. } => return Ok(None),
            Action::Type { text } if dialog.takes_text() => {
                dialog.typed.get_or_insert_default().push_str(text.trim_end_matches(['\r', '\n']));
                if !text.ends_with('\n') {
                    return Ok(None);
                }
                true
            }
            Action::KeyPress { keys } => match parse_chord(keys).unwrap_or_default().as_slice() {
                [key] if key.key == "Enter" || key.key == "Escape" => key.key == "Enter",
                _ => return Ok(Some(HOW_TO_ANSWER.into())),
            },
            _ => return Ok(Some(HOW_TO_ANSWER.into())),
        };
        if let Some(dialog) = self.dialog.take() {
            self.close_dialog(dialog, accept);
        }
        self.finish_interrupted_input().await.map(|()| None)
    }

    pub(super) fn close_dialog(&mut self, dialog: Dialog, accepted: bool) {
        let text = if accepted { dialog.typed.unwrap_or(dialog.default_text) } else { String::new() };
        if dialog.kind == DialogKind::BeforeUnload && accepted {
            self.tabs.expect_navigation();
        }
        self.tell(&dialog.session, &HandleJavaScriptDialogParams { accept: accepted, prompt_text: Some(text.clone()) });
        self.notice(Notice::DialogAnswered { accepted, text });
    }
}
