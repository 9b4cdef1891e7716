//! `alert` is dismissed at once. Any other dialog holds the page until the decider presses Enter or Escape.

use std::sync::LazyLock;

use chromiumoxide::cdp::browser_protocol::page::HandleJavaScriptDialogParams;
use reenact_store::event::{Action, DialogKind, Notice};
use regex::Regex;
use serde::Deserialize;
use url::Url;

use super::{Browser, cdp::SessionId};
use crate::{Result, keys::parse_chord};

const HOW_TO_ANSWER: &str = "a dialog is open: press Enter to accept it or Escape to dismiss it";

/// What a prompt may ask for. The group is the secrets, and the first thing that a prompt names is what it wants.
static WANTED: LazyLock<Regex> = LazyLock::new(|| {
    let secrets =
        r"pass ?(?:word|phrase|code)|\bPIN\b|\bsecret\b|(?:api|access|auth|licen[cs]e)[ _-]?(?:key|token|code)";
    let abroad = "passwort|kennwort|mot de passe|contraseña|senha|wachtwoord|lösenord|hasło|пароль|密码|密碼|パスワード|비밀번호";
    Regex::new(&format!(r"(?i)({secrets}|{abroad})|\b(?:e-?mail|(?:user ?)?name|label|hint)\b")).expect("it is valid")
});

fn asks_for_secret(message: &str) -> bool {
    WANTED.captures(message).is_some_and(|wanted| wanted.get(1).is_some())
}

pub struct Dialog {
    /// Whether an observation has told of it. A key pressed before that was meant for the page.
    pub is_announced: bool,
    /// That of the document that asks, which gets whatever is typed.
    pub origin: String,
    session: SessionId,
    kind: DialogKind,
    asks_for_secret: bool,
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
    url: String,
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
        let asks_for_secret = asks_for_secret(&opening.message);
        self.pace.milestones += 1;
        self.notice(Notice::DialogOpened { kind, message: opening.message });
        let dialog = Dialog {
            is_announced: false,
            origin: Url::parse(&opening.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default(),
            session: session.into(),
            kind,
            asks_for_secret,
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
                let answer = text.trim_end_matches(['\r', '\n']);
                dialog.typed.get_or_insert_default().push_str(answer);
                if dialog.asks_for_secret && !answer.is_empty() {
                    let chars = 0..answer.chars().count() as u32;
                    self.notice(Notice::PasswordTyped { chars, field: "password".into() });
                }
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
        // What was typed is in the actions, where the log knows whether it is a secret.
        let text = if accepted && dialog.typed.is_none() { dialog.default_text } else { String::new() };
        let answer = dialog.typed.filter(|_| accepted).unwrap_or_else(|| text.clone());
        if dialog.kind == DialogKind::BeforeUnload && accepted {
            self.tabs.expect_navigation();
        }
        self.tell(&dialog.session, &HandleJavaScriptDialogParams { accept: accepted, prompt_text: Some(answer) });
        self.notice(Notice::DialogAnswered { accepted, text });
    }
}

#[cfg(test)]
mod tests {
    use super::asks_for_secret;

    #[test]
    fn a_prompt_wants_the_first_thing_that_it_names() {
        for message in ["Password?", "Enter the PIN for user name ada", "Your API key:", "Mot de passe", "请输入密码"]
        {
            assert!(asks_for_secret(message), "{message}");
        }
        for message in ["Name?", "Enter your email to reset your password", "A name for the API key", "Shipping to?"] {
            assert!(!asks_for_secret(message), "{message}");
        }
    }
}
