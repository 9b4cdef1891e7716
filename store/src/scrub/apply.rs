//! Replaces secrets in an event. This is the one list of which text is in which place.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{
    Scrubber, deltas, encoded, fields,
    place::{Place, Site},
    recognise::{is_data, split_scheme},
    search::Match,
    secret::{Reach, Secret},
    shape::CREDENTIAL_HEADER,
};
use crate::{Blob, Fault, Result, event::*};

/// Base64 is not decoded in larger scripts, documents and files, where it is fonts and pictures.
const MAX_DECODED_CONTENT_BYTES: usize = 256 << 10;

/// Gets the bytes of a blob that has none attached.
pub type LoadBlob<'a> = &'a dyn Fn(&Blob) -> Result<Bytes, Fault>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    First,
    /// Over scrubbed events, for the secrets of this generation and later.
    Again(u64),
}

impl Pass {
    pub(super) fn oldest_generation(self) -> u64 {
        match self {
            Self::First => 0,
            Self::Again(generation) => generation,
        }
    }
}

impl Scrubber {
    /// Returns whether the event changed. A blob that changed has its new bytes attached.
    pub fn scrub(&mut self, entry: &mut Entry, pass: Pass, load: LoadBlob) -> Result<bool, Fault> {
        let mut editor = Editor { scrubber: self, seq: entry.seq, pass, load, changed: false };
        editor.event(&mut entry.event)?;
        Ok(editor.changed)
    }
}

struct Editor<'a> {
    scrubber: &'a mut Scrubber,
    seq: u64,
    pass: Pass,
    load: LoadBlob<'a>,
    changed: bool,
}

impl Editor<'_> {
    fn event(&mut self, event: &mut Event) -> Result<(), Fault> {
        match event {
            Event::RunStarted(start) => {
                self.values(&mut start.settings, Place::Fields);
                self.values(&mut start.meta, Place::Prose);
            }
            Event::BrowserStarted { setup, .. } => {
                setup.storage_state.iter_mut().for_each(|json| self.storage_state(json))
            }
            Event::TaskStarted { instruction: text }
            | Event::TaskEnded(TaskEnd::Error(text))
            | Event::SystemPrompt(text)
            | Event::Prompt(text)
            | Event::Reasoning(text)
            | Event::Message(text)
            | Event::CallError(text)
            | Event::SafetyCheck(SafetyCheck { message: text, .. })
            | Event::RunEnded(RunEnd::Failed(text)) => self.text(text, Place::Prose),
            Event::ModelRequest(request) => self.model_request(request)?,
            Event::ToolCall { arguments, .. } => self.text(arguments, Place::ModelJson { in_string: false }),
            Event::ModelResponse(response) => {
                self.model_answer(&mut response.body);
                self.headers(&mut response.headers);
                response.error.iter_mut().for_each(|error| self.text(error, Place::Prose));
            }
            Event::Action { action, target, .. } => {
                self.action(action);
                target.iter_mut().for_each(|target| self.target(target));
            }
            Event::Outcome(outcome) => {
                outcome.failure.iter_mut().for_each(|failure| self.text(failure, Place::Fields));
                if let Some(seen) = &mut outcome.observation {
                    self.text(&mut seen.url, Place::Fields);
                    self.text(&mut seen.title, Place::Content);
                    self.blob(&mut seen.text, Place::Content)?;
                    self.blob(&mut seen.controls, Place::Content)?;
                }
            }
            Event::Request(request) => {
                self.text(&mut request.url, Place::Fields);
                self.sent_headers(&mut request.headers);
                request.body.iter_mut().try_for_each(|body| self.blob(body, Place::Submission))?;
            }
            Event::Input(input) => self.input(input)?,
            Event::Entropy { bytes, .. } => {
                let replaced = self.scrubber.draws.replace(bytes, self.oldest_generation());
                self.set(bytes, replaced);
            }
            Event::Notice(notice) => self.notice(notice)?,
            Event::Checking(Checking::Masked(masked)) => {
                masked.rest.iter_mut().flatten().for_each(|text| self.text(text, Place::Content))
            }
            Event::Checking(Checking::DragEnd(target)) => self.target(target),
            Event::Placeholder(_) | Event::Checking(_) | Event::DesktopStarted(_) | Event::ScreenChanged(_) => {}
            Event::TaskEnded(_) | Event::RunEnded(_) | Event::Scrubbed(_) => {}
        }
        Ok(())
    }

    fn model_request(&mut self, request: &mut ModelRequest) -> Result<(), Fault> {
        self.text(&mut request.url, Place::Fields);
        self.sent_headers(&mut request.headers);
        for (index, part) in request.parts.iter_mut().enumerate() {
            let in_string = self.scrubber.parts_starting_in_string.contains(&(self.seq, index));
            match part {
                BodyPart::Text(text) => self.text(text, Place::ModelJson { in_string }),
                BodyPart::File(blob) => self.blob(blob, Place::Content)?,
                BodyPart::Image(_) | BodyPart::Earlier(_) => {}
            }
        }
        Ok(())
    }

    /// A stream spells a secret out in pieces, which keep their sizes.
    fn model_answer(&mut self, body: &mut String) {
        if !["{", "[", "event:", "data:", ":"].iter().any(|start| body.trim_start().starts_with(start)) {
            return self.text(body, Place::Prose);
        }
        let mut bytes = body.as_bytes().to_vec();
        for series in deltas::series(&bytes) {
            if let Some(replaced) = self.replaced(&series.joined(&bytes), Place::ModelJson { in_string: true }) {
                series.put_back(&replaced, &mut bytes);
            }
        }
        self.set(body, Some(String::from_utf8_lossy(&bytes)));
        self.text(body, Place::ModelJson { in_string: false });
    }

    fn action(&mut self, action: &mut Action) {
        self.changed |= self.scrubber.typing.overlay(self.seq, action);
        match action {
            Action::Type { text } => self.text(text, Place::Content),
            Action::Goto { url } => self.text(url, Place::Fields),
            Action::Scripted(scripted) => {
                scripted.target.iter_mut().for_each(|target| self.target(target));
                match &mut scripted.effect {
                    Effect::Fill { value, .. } => self.text(value, Place::Content),
                    Effect::Choose { labels } => labels.iter_mut().for_each(|label| self.text(label, Place::Content)),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn target(&mut self, target: &mut Target) {
        self.text(&mut target.name, Place::Content);
        self.values(&mut target.attributes, Place::Content);
        target.container.iter_mut().for_each(|container| self.text(&mut container.name, Place::Content));
    }

    fn input(&mut self, input: &mut Input) -> Result<(), Fault> {
        match input {
            Input::Response { head, body, .. } => {
                self.headers(&mut head.headers);
                self.blob(body, if is_data(&head.headers) { Place::Fields } else { Place::Content })?;
            }
            Input::StreamStart { head, .. } => self.headers(&mut head.headers),
            Input::Files { files } => {
                files.iter_mut().try_for_each(|file| self.blob(&mut file.content, Place::Content))?
            }
            Input::Command(command) => self.command(command)?,
            Input::Chunk { data, .. } => {
                let patched = self.scrubber.streams.patched(self.seq, data);
                self.set(data, patched);
                self.bytes(data, Place::Fields);
            }
            Input::Socket { event: SocketEvent::Message(message), .. } => self.message(message, Place::Fields),
            Input::Socket {
                event: SocketEvent::Open { protocol: text, .. } | SocketEvent::Close { reason: text, .. },
                ..
            } => {
                self.text(text, Place::Content);
            }
            Input::Socket { event: SocketEvent::Error, .. }
            | Input::Approach(_)
            | Input::HoldTimeouts { .. }
            | Input::Tick { .. }
            | Input::DateJump { .. }
            | Input::StreamEnd { .. }
            | Input::Failure { .. }
            | Input::RealmStarted { .. }
            | Input::Release { .. }
            | Input::Reached { .. } => {}
        }
        Ok(())
    }

    fn command(&mut self, command: &mut Command) -> Result<(), Fault> {
        if command.sets_cookies() || command.sets_headers() {
            let bytes = command.parameters.bytes.clone().map_or_else(|| (self.load)(&command.parameters), Ok)?;
            let json = String::from_utf8_lossy(&bytes);
            let replaced = match command.sets_cookies() {
                true => self.scrubber.cookies.replace_in_storage_state(&json, self.oldest_generation()),
                false => self.given_headers(&json),
            };
            self.set(&mut command.parameters, replaced.map(Blob::new));
        }
        let typing = &self.scrubber.typing;
        let (leads_to_password, sets_password) = (typing.leads_to_password(self.seq), typing.sets_password(command));
        self.blob(&mut command.parameters, Place::Script { leads_to_password, sets_password })?;
        command.files.iter_mut().try_for_each(|file| self.blob(&mut file.content, Place::Content))
    }

    fn given_headers(&mut self, json: &str) -> Option<String> {
        let mut headers = fields::headers_in(&serde_json::from_str(json).ok()?);
        self.sent_headers(&mut headers);
        Some(serde_json::json!({ "headers": BTreeMap::from_iter(headers) }).to_string())
    }

    fn notice(&mut self, notice: &mut Notice) -> Result<(), Fault> {
        match notice {
            // Pages log what was typed in any wording, and no replay depends on a console message.
            Notice::Console { text, .. } => {
                [Place::Fields, Place::Prose].into_iter().for_each(|place| self.text(text, place));
            }
            Notice::UncaughtError { message: text }
            | Notice::Unanswered { what: text }
            | Notice::Unsettled { cause: text }
            | Notice::Diverged { expected: text } => self.text(text, Place::Fields),
            Notice::DialogOpened { message: text, .. } | Notice::DialogAnswered { text, .. } => {
                self.text(text, Place::Content);
            }
            Notice::Download { name, content } => {
                self.text(name, Place::Content);
                self.blob(content, Place::Content)?;
            }
            Notice::Blocked { url, reason } => {
                [url, reason].into_iter().for_each(|text| self.text(text, Place::Fields))
            }
            Notice::SocketSent { message, .. } => self.message(message, Place::Submission),
            Notice::FileChooser { .. }
            | Notice::TabOpened
            | Notice::TabClosed
            | Notice::GpuUsed
            | Notice::TimeoutsLeft { .. }
            | Notice::Reconnected
            | Notice::Cancelled { .. }
            | Notice::PasswordTyped { .. }
            | Notice::Uncontrolled { .. } => {}
        }
        Ok(())
    }

    fn storage_state(&mut self, json: &mut String) {
        let replaced = self.scrubber.cookies.replace_in_storage_state(json, self.oldest_generation());
        self.set(json, replaced);
        self.text(json, Place::Content);
    }

    /// Here a credential is replaced however plain it is.
    fn sent_headers(&mut self, headers: &mut Headers) {
        let original = if self.pass == Pass::First { headers.clone() } else { Vec::new() };
        self.headers(headers);
        for ((name, value), (_, original)) in headers.iter_mut().zip(original) {
            if *value == original && CREDENTIAL_HEADER.is_match(name) {
                let (scheme, credential) = split_scheme(&original);
                let known = self.scrubber.secrets.get(credential).map(|secret| secret.stand_in.clone());
                let stand_in = known.unwrap_or_else(|| self.scrubber.stand_ins.token(credential));
                self.set(value, Some(format!("{scheme}{stand_in}")));
            }
        }
    }

    fn headers(&mut self, headers: &mut Headers) {
        for (name, value) in headers {
            let replaced = self.scrubber.cookies.replace_in_header(name, value, self.oldest_generation());
            self.set(value, replaced);
            self.text(value, Place::Fields);
        }
    }

    fn values(&mut self, map: &mut BTreeMap<String, String>, place: Place) {
        map.values_mut().for_each(|value| self.text(value, place));
    }

    fn message(&mut self, message: &mut SocketMessage, place: Place) {
        match message {
            SocketMessage::Text(text) => self.text(text, place),
            SocketMessage::Binary(bytes) => self.bytes(bytes, place),
        }
    }

    fn text(&mut self, text: &mut String, place: Place) {
        let replaced = self.replaced(text.as_bytes(), place).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        self.set(text, replaced);
    }

    fn bytes(&mut self, bytes: &mut Bytes, place: Place) {
        let replaced = self.replaced(bytes, place);
        self.set(bytes, replaced);
    }

    fn blob(&mut self, blob: &mut Blob, place: Place) -> Result<(), Fault> {
        let oldest = self.oldest_generation();
        let may_hold = |secret: &Secret| {
            secret.generation >= oldest && (place != Place::Content || secret.reach == Reach::Everywhere)
        };
        if self.scrubber.secrets.all().iter().any(may_hold) {
            let bytes = blob.bytes.clone().map_or_else(|| (self.load)(blob), Ok)?;
            let replaced = self.replaced(&bytes, place).map(Blob::new);
            self.set(blob, replaced);
        }
        Ok(())
    }

    fn set<T: PartialEq>(&mut self, slot: &mut T, replaced: Option<impl Into<T>>) {
        if let Some(replaced) = replaced.map(Into::into).filter(|replaced| replaced != slot) {
            *slot = replaced;
            self.changed = true;
        }
    }

    fn replaced(&mut self, text: &[u8], place: Place) -> Option<Vec<u8>> {
        let (site, oldest) = (Site::new(text, place, self.seq), self.oldest_generation());
        let secrets = &self.scrubber.secrets;
        let mut matches = secrets.find(text, |secret, at| secret.generation >= oldest && site.holds(secret, at));
        if place == Place::Submission {
            self.follow_submission(text, &site, &mut matches);
        }
        let secrets = &self.scrubber.secrets;
        let plain = (!matches.is_empty()).then(|| secrets.replace(text, &matches));
        if secrets.all().is_empty() || (place == Place::Content && text.len() > MAX_DECODED_CONTENT_BYTES) {
            return plain;
        }
        let in_decoded = |decoded: &[u8]| {
            // Decoded noise is full of short words, so a weak password counts only in a field that carries it.
            let site = Site::new(decoded, if place == Place::Content { place } else { Place::Fields }, self.seq);
            let matches = secrets
                .find(decoded, |secret, at| secret.generation >= oldest && at.len() > 2 && site.holds(secret, at));
            (!matches.is_empty()).then(|| secrets.replace(decoded, &matches))
        };
        encoded::replace_within(plain.as_deref().unwrap_or(text), in_decoded).or(plain)
    }

    /// If a weak password has been typed and not yet sent, the last field that equals it is taken to carry it.
    fn follow_submission(&mut self, text: &[u8], site: &Site, matches: &mut Vec<Match>) {
        let (seq, oldest) = (self.seq, self.oldest_generation());
        let Scrubber { secrets, submissions, .. } = &mut *self.scrubber;
        let Some((_, is_sent @ false)) = submissions.range_mut(..seq).next_back() else { return };
        *is_sent = matches.iter().any(|found| secrets.all()[found.secret].typed);
        if *is_sent {
            return;
        }
        let is_due = |s: &Secret| s.typed && s.reach == Reach::Word && s.since < seq && s.generation >= oldest;
        let candidates = secrets.find(text, |secret, at| is_due(secret) && site.could_submit(&at));
        if let Some(found) = candidates.into_iter().max_by_key(|found| found.range.len()) {
            secrets.at_mut(found.secret).fields.extend(site.field_name(&found.range));
            matches.push(found);
            *is_sent = true;
        }
    }

    fn oldest_generation(&self) -> u64 {
        self.pass.oldest_generation()
    }
}
