//! The page as a client is shown it. A secret that the page repeats is turned back into its placeholder.

use base64::{Engine, prelude::BASE64_STANDARD};
use reenact_recorder::{Step, Turn, describe};
use reenact_store::{Blob, event::Notice};
use rmcp::model::ContentBlock;

use super::Outcome;

/// Clients refuse or cut results that are much longer.
const MAX_READING_CHARS: usize = 20_000;
const MAX_NOTICES: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// The screen, and what there is to know of a new run.
    Start,
    /// The screen, after an `open` that started no run.
    Reopened,
    Screen,
    Text,
    Address,
}

#[derive(Default)]
pub struct Sight {
    /// The last step that was noted.
    noted: Option<u32>,
    /// What has happened that the client has not been told.
    news: Vec<String>,
    reading: String,
}

impl Sight {
    pub fn note(&mut self, step: &Step) {
        if self.noted.replace(step.index) != Some(step.index) {
            let notices = step.notices.iter().filter(|notice| !matches!(notice, Notice::Console { .. }));
            self.news.extend(notices.filter_map(describe::notice));
        }
    }

    pub fn show(&mut self, view: View, failure: Option<String>, turn: &Turn) -> Outcome {
        let Step { index, observation: seen, .. } = turn.last;
        let mut lines = Vec::from_iter(failure.iter().map(|cause| format!("Failed: {cause}")));
        lines.extend([format!("Step: {index}"), format!("URL: {}", seen.url), format!("Title: {}", seen.title)]);
        let more = self.news.len().saturating_sub(MAX_NOTICES);
        lines.extend(self.news.drain(..).take(MAX_NOTICES).map(|notice| format!("Also: {notice}")));
        lines.extend((more > 0).then(|| format!("Also: {more} more events")));
        match view {
            View::Start => {
                lines.push(format!("Screen: {}x{} pixels", seen.frame.width, seen.frame.height));
                lines.extend(turn.variables.briefing(""));
            }
            View::Reopened => {
                lines.push("The run that was under way goes on. For a new one, call `finish` first.".into())
            }
            _ => {}
        }
        let text = turn.variables.conceal(&lines.join("\n"));
        if failure.is_some() {
            return Err(text);
        }
        let mut content = vec![ContentBlock::text(text)];
        match view {
            View::Address => {}
            View::Text => {
                let [controls, text] = [&seen.controls, &seen.text].map(text_of);
                self.reading = turn.variables.conceal(&format!("Controls:\n{}\n\nText:\n{text}", controls.trim_end()));
                content.extend(self.reading_from(0)?);
            }
            _ => content
                .extend(seen.frame.png.iter().map(|png| ContentBlock::image(BASE64_STANDARD.encode(png), "image/png"))),
        }
        Ok(content)
    }

    pub fn reading_from(&self, offset: usize) -> Outcome {
        let total = self.reading.chars().count();
        if offset >= total {
            return Err(format!("The last reading has {total} characters. Call `read` without an offset."));
        }
        let mut text: String = self.reading.chars().skip(offset).take(MAX_READING_CHARS).collect();
        let next = offset + MAX_READING_CHARS;
        if next < total {
            text += &format!("\n[{} more characters: call `read` with offset {next}]", total - next);
        }
        Ok(vec![ContentBlock::text(text)])
    }
}

fn text_of(blob: &Blob) -> String {
    String::from_utf8_lossy(blob.bytes.as_deref().unwrap_or_default()).into_owned()
}
