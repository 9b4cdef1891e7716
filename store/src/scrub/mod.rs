//! Keeps secrets out of a run. `docs/secrets.md` states the rules.
//!
//! [`Scrubber::observe`] learns secrets from events as they come (`recognise`, `typing`), and [`Scrubber::scrub`]
//! replaces them in any event (`apply`). Nothing here touches a file.

mod apply;
mod cookies;
mod deltas;
mod encoded;
mod entropy;
mod escapes;
mod fields;
mod history;
mod place;
mod recognise;
mod search;
mod secret;
mod shape;
mod stand_in;
mod streams;
#[cfg(test)]
mod tests;
mod typing;

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
};

pub use apply::{LoadBlob, Pass};
use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use place::{Place, Site};
use secret::{Reach, Secret};

use crate::{
    event::{BodyPart, Entry, Event, ModelRequest, Reference, Scrubbed, SecretKind},
    format,
};

pub struct Scrubber {
    stand_ins: stand_in::StandIns,
    secrets: search::Secrets,
    cookies: cookies::ShortCookies,
    draws: entropy::Draws,
    typing: typing::Typing,
    streams: streams::Streams,
    /// What the page was given, and everything else.
    received: history::History,
    others: history::History,
    /// The event being observed.
    seq: u64,
    /// Rises with each [`Self::take_news`], so that a pass can leave out what was replaced before.
    generation: u64,
    news: Vec<Scrubbed>,
    earlier_events_affected: bool,
    /// For each event that typed a password, whether a request has carried it yet.
    submissions: BTreeMap<u64, bool>,
    /// For each part of the latest model request, whether it leads into or out of a JSON string.
    part_flips: Vec<bool>,
    /// By event and index.
    parts_starting_in_string: HashSet<(u64, usize)>,
}

/// What was learnt since the last time of asking.
pub struct News {
    pub found: Vec<Scrubbed>,
    /// The pass that events need which have been scrubbed already, if they may hold any of it.
    pub rewrite: Option<Pass>,
}

impl Scrubber {
    /// `key` is random, and determines the stand-ins.
    pub fn new(key: [u8; 32]) -> Self {
        Self {
            stand_ins: stand_in::StandIns::new(key),
            secrets: Default::default(),
            cookies: Default::default(),
            draws: Default::default(),
            typing: Default::default(),
            streams: Default::default(),
            received: Default::default(),
            others: Default::default(),
            seq: 0,
            generation: 0,
            news: Vec::new(),
            earlier_events_affected: false,
            submissions: BTreeMap::new(),
            part_flips: Vec::new(),
            parts_starting_in_string: HashSet::new(),
        }
    }

    /// Leaves these stand-ins of an earlier run as they are.
    pub fn keeping(mut self, stand_ins: &[String]) -> Self {
        self.stand_ins.kept.extend(stand_ins.iter().cloned());
        self
    }

    pub fn conceal(&mut self, secret: &str) {
        let (secret, carrier) = (secret.trim(), "settings");
        if shape::is_distinctive_token(secret) {
            self.add_token(secret, SecretKind::ApiKey, carrier);
        } else {
            self.add_password(secret, SecretKind::ApiKey, carrier);
        }
    }

    /// To be called with each event in order, before it is scrubbed, and with its bytes attached.
    pub fn observe(&mut self, entry: &Entry) {
        self.seq = entry.seq;
        self.follow_typing(&entry.event);
        self.recognise(&entry.event);
        self.observe_stream(&entry.event);
        match &entry.event {
            Event::Entropy { bytes, .. } => return self.draws.note(bytes),
            Event::ModelRequest(request) => self.follow_parts(request),
            Event::ModelResponse(response) => {
                let body = response.body.as_bytes();
                deltas::series(body).iter().for_each(|series| self.others.note(&series.joined(body)));
            }
            _ => {}
        }
        let is_received = matches!(entry.event, Event::Input(_) | Event::BrowserStarted { .. });
        let history = if is_received { &mut self.received } else { &mut self.others };
        history.note(&format::encode(&entry.event));
        for reference in entry.event.references() {
            if let Reference::Blob(blob) = reference {
                history.note(blob.bytes.as_deref().unwrap_or_default());
            }
        }
    }

    pub fn take_news(&mut self) -> News {
        let rewrite = std::mem::take(&mut self.earlier_events_affected).then_some(Pass::Again(self.generation));
        self.generation += 1;
        News { found: std::mem::take(&mut self.news), rewrite }
    }

    fn follow_parts(&mut self, request: &ModelRequest) {
        let flips =
            |part: &BodyPart| matches!(part, BodyPart::Text(text) if place::json_strings(text.as_bytes(), false).1);
        let earlier = |range: Range<u32>| {
            let parts = self.part_flips.get(range.start as usize..range.end as usize).unwrap_or_default();
            parts.iter().fold(false, |all, flips| all ^ flips)
        };
        let mut in_string = earlier(0..request.kept_parts);
        for (index, part) in request.parts.iter().enumerate() {
            if in_string {
                self.parts_starting_in_string.insert((self.seq, index));
            }
            in_string ^= if let BodyPart::Earlier(range) = part { earlier(range.clone()) } else { flips(part) };
        }
        self.part_flips = request.spread(&self.part_flips, flips).unwrap_or_default();
    }

    /// Replaces a distinctive token everywhere.
    fn add_token(&mut self, token: &str, kind: SecretKind, carrier: &str) {
        let token = shape::without_prefix(token);
        let known = self.secrets.get(token);
        if known.is_some_and(|known| known.reach == Reach::Everywhere) {
            return;
        }
        let stand_in = known.map(|known| known.stand_in.clone()).unwrap_or_else(|| {
            // A secret within it keeps the stand-in that it has.
            let (fresh, partly) = (self.stand_ins.token(token), self.replaced(token, Place::Content));
            let characters = token.chars().zip(partly.chars()).zip(fresh.chars());
            characters.map(|((real, partly), fresh)| if partly == real { fresh } else { partly }).collect()
        });
        if kind == SecretKind::Credential {
            self.earlier_events_affected |= self.draws.may_have_made(token);
            self.draws.add(token, &stand_in, self.generation);
        }
        self.announce(kind, carrier, &stand_in);
        self.add(self.secret(token, stand_in, Reach::Everywhere));
    }

    /// For a password that came whole and was not typed. Returns its stand-in.
    fn add_password(&mut self, password: &str, kind: SecretKind, carrier: &str) -> String {
        if let Some(known) = self.secrets.get(password) {
            return known.stand_in.clone();
        }
        let stand_in = self.stand_ins.password("", password);
        self.announce(kind, carrier, &stand_in);
        self.add_weighed(self.secret(password, stand_in.clone(), Reach::Word), self.seq);
        stand_in
    }

    /// Gives a password the reach that suits its strength. `turn` is the first event that may quote a fragment.
    fn add_weighed(&mut self, mut secret: Secret, turn: u64) {
        if shape::is_distinctive_password(&secret.text) {
            secret.reach = Reach::Everywhere;
        } else if secret.text.chars().count() < 3 {
            secret.reach = Reach::Fragment { quoted_in: turn..self.seq };
        }
        // Some pages send it through `btoa`.
        let [text, stand_in] = [&secret.text, &secret.stand_in].map(|text| BASE64_STANDARD_NO_PAD.encode(text));
        if text.len() >= 7 {
            let reach = if text.len() >= 11 { Reach::Everywhere } else { Reach::Word };
            self.add(Secret { text, stand_in, reach, ..secret.clone() });
        }
        self.add(secret);
    }

    fn secret(&self, text: &str, stand_in: String, reach: Reach) -> Secret {
        let (since, generation) = (self.seq, self.generation);
        Secret { text: text.to_owned(), stand_in, reach, since, fields: Vec::new(), typed: false, generation }
    }

    fn add(&mut self, mut secret: Secret) {
        if let Some(known) = self.secrets.get(&secret.text) {
            secret.fields.retain(|field| !known.fields.contains(field));
            if let (Reach::Fragment { quoted_in }, Reach::Fragment { quoted_in: earlier }) =
                (&mut secret.reach, &known.reach)
            {
                quoted_in.start = earlier.start;
            }
            let is_wider = secret.reach != known.reach || !secret.fields.is_empty() || (secret.typed && !known.typed);
            if known.reach == Reach::Everywhere || !is_wider {
                return;
            }
            secret.fields.extend_from_slice(&known.fields);
            secret.stand_in.clone_from(&known.stand_in);
            secret.since = secret.since.min(known.since);
        }
        if secret.text == secret.stand_in {
            return;
        }
        let is_new = |history: &history::History| {
            encoded::cores(&secret.text).chain([secret.text.clone()]).all(|text| history.holds(&text) == Some(false))
        };
        self.earlier_events_affected |= !(is_new(&self.received) && is_new(&self.others));
        // Where a part of it has been replaced already, it now reads differently.
        for place in [Place::Content, Place::Prose] {
            let text = self.replaced(&secret.text, place);
            if text != secret.text && text != secret.stand_in && self.secrets.get(&text).is_none() {
                self.secrets.insert(Secret { text, ..secret.clone() });
            }
        }
        self.secrets.insert(secret);
    }

    fn announce(&mut self, kind: SecretKind, carrier: &str, stand_in: &str) {
        if !stand_in.is_empty() {
            let (carrier, stand_in) = (carrier.to_owned(), stand_in.to_owned());
            self.news.push(Scrubbed { kind, carrier, stand_in, rewrote_run: false });
        }
    }

    /// `text` with the secrets replaced that are known so far.
    fn replaced(&self, text: &str, place: Place) -> String {
        let site = Site::new(text.as_bytes(), place, self.seq);
        let matches = self.secrets.find(text.as_bytes(), |secret, at| site.holds(secret, at));
        String::from_utf8_lossy(&self.secrets.replace(text.as_bytes(), &matches)).into_owned()
    }
}
