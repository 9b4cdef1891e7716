//! Performs actions as real input events. The page comes to rest after each event, so that none races another.

mod keyboard;
mod navigation;
mod pointer;

use reenact_store::event::{Action, Button, Point};

use super::{Browser, cdp::CallId};
use crate::{
    Result,
    keys::{Key, parse_chord},
};

/// The mouse, the keyboard and the address bar.
#[derive(Default)]
pub struct Devices {
    pub pointer: Option<Point>,
    /// Whether the next `Type` comes in one piece, as an attached agent has asked.
    pub inserts_text: bool,
    pub held_buttons: Vec<Button>,
    held_keys: Vec<Key>,
    /// A dialog came up in the middle of an action, before it could let go of what it held.
    is_interrupted: bool,
    navigation: Option<(CallId, String)>,
    /// That of the page that the run opened.
    first_scheme: Option<String>,
    /// Why the latest document that failed to load did so.
    pub last_load_failure: Option<String>,
}

/// Why an action could not run, if it could not.
type Refusal = Option<String>;

impl Browser {
    /// All of an action goes to the tab in which it began.
    pub(super) async fn act(&mut self, action: &Action) -> Result<Refusal> {
        self.tabs.kept = Some(self.active_session()?);
        let refusal = self.act_in_tab(action).await;
        self.tabs.kept = None;
        refusal
    }

    async fn act_in_tab(&mut self, action: &Action) -> Result<Refusal> {
        if self.dialog.is_some() && !matches!(action, Action::Scripted(_)) {
            return self.answer_dialog(action).await;
        }
        let points =
            if let Action::Drag { path, .. } = action { path.clone() } else { action.point().into_iter().collect() };
        if let Some(Point { x, y }) = points.into_iter().find(|&point| !self.is_on_screen(point)) {
            let viewport = self.viewport();
            return Ok(Some(format!(
                "the point ({x}, {y}) is outside the {}x{} screen",
                viewport.width, viewport.height
            )));
        }
        let keys = match action {
            Action::Click { modifiers, .. }
            | Action::Move { modifiers, .. }
            | Action::Drag { modifiers, .. }
            | Action::Scroll { modifiers, .. }
                if modifiers.is_empty() =>
            {
                Ok(Vec::new())
            }
            Action::Click { modifiers: keys, .. }
            | Action::Move { modifiers: keys, .. }
            | Action::Drag { modifiers: keys, .. }
            | Action::Scroll { modifiers: keys, .. }
            | Action::KeyPress { keys }
            | Action::KeyDown { keys }
            | Action::KeyUp { keys } => parse_chord(keys),
            _ => Ok(Vec::new()),
        };
        let keys = match keys {
            Ok(keys) => keys,
            Err(error) => return Ok(Some(error.to_string())),
        };
        let shortcut = if let Action::KeyPress { .. } = action { keyboard::browser_shortcut(&keys) } else { None };
        let refusal = match shortcut.as_ref().unwrap_or(action) {
            Action::Screenshot | Action::Wait { .. } => None,
            Action::Goto { url } => self.go_to(url)?,
            Action::Back | Action::Click { button: Button::Back, .. } => self.move_in_history(-1).await?,
            Action::Forward | Action::Click { button: Button::Forward, .. } => self.move_in_history(1).await?,
            Action::Reload => self.reload()?,
            Action::Scripted(scripted) => self.perform_scripted(scripted).await?,
            Action::Type { text } if std::mem::take(&mut self.devices.inserts_text) => {
                self.insert_text(text).await.map(|()| None)?
            }
            Action::Type { text } => self.type_text(text).await.map(|()| None)?,
            Action::KeyDown { .. } => self.press(&keys).await.map(|()| None)?,
            Action::KeyUp { .. } => self.release(&keys).await.map(|()| None)?,
            with_keys_held => {
                self.press(&keys).await?;
                let refusal = self.use_pointer(with_keys_held).await?;
                self.release(&keys).await?;
                refusal
            }
        };
        self.devices.is_interrupted = self.dialog.is_some();
        Ok(refusal)
    }

    /// Lets go of the keys and buttons of the action that a dialog cut short.
    pub(super) async fn finish_interrupted_input(&mut self) -> Result<()> {
        self.settle_documents().await?;
        if self.devices.is_interrupted {
            for button in self.devices.held_buttons.clone() {
                self.set_button(button, false, 1).await?;
            }
            self.release(&self.devices.held_keys.clone()).await?;
            self.devices.is_interrupted = self.dialog.is_some();
        }
        Ok(())
    }

    async fn dispatch<C: chromiumoxide::Command + Sync>(&mut self, event: &C) -> Result<()> {
        self.call(&self.active_session()?, event).await?;
        self.settle_documents().await
    }
}
