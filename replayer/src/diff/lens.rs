//! Makes the words of a recording and of its check comparable: origins, variables, secrets and ignore rules.

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reenact_recorder::{UNIQUE, Variables};
use reenact_store::{
    Run,
    event::{Event, PlaceholderKind},
};
use regex::{Captures, Regex};

use super::{Ignore, Side, pairing::without_blob_ids};
use crate::{
    Error, Result, events,
    live::{Moves, Typed},
};

/// The settings under which a check logs its moves and its ignore rules, as JSON.
pub(crate) const MOVES_SETTING: &str = "moved";
pub(crate) const IGNORE_SETTING: &str = "ignore";
/// A shorter value may be in a page by chance.
const MIN_TELLING_CHARS: usize = 4;
const MIN_TOKEN_CHARS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Eye {
    Left,
    Right,
}

/// The default changes nothing but the ids of blobs.
#[derive(Debug, Default)]
pub(crate) struct Lens {
    replacers: [Replacer; 2],
    /// A live password need not be as long as the recorded one.
    blurs_passwords: bool,
    pub ignore: Ignore,
}

#[derive(Debug, Default)]
struct Replacer {
    pairs: HashMap<String, String>,
    pattern: Option<Regex>,
}

impl Lens {
    /// For a check with these `settings`. `check` is absent while it is still running.
    pub fn new(recording: Side, settings: &BTreeMap<String, String>, check: Option<&Run>) -> Result<Self> {
        let moves: Moves = setting(settings, MOVES_SETTING)?;
        let (mut left, mut both) = (Vec::new(), Vec::new());
        for (old, new) in &moves.0 {
            let host = |origin: &str| origin.split("://").last().unwrap_or_default().to_owned();
            for (old, new) in spellings(old, new).chain([(host(old), host(new))]) {
                both.extend([(old, new.clone()), (new.clone(), new)]);
            }
        }
        let typed = Typed::of(recording.1);
        let now = Variables::from_settings(settings).plain;
        for (name, old) in Variables::from_settings(&recording.1.start.settings).plain {
            let Some(new) = now.get(&name).filter(|new| **new != old) else { continue };
            let first_use = typed.slots().iter().find(|slot| slot.name == name).map_or(0, |slot| slot.step);
            if name == UNIQUE
                || (old.chars().count() >= MIN_TELLING_CHARS && !is_shown_before(recording, first_use, &old)?)
            {
                left.extend(spellings(&old, new));
            } else {
                // The page has this text for other reasons too, so either value passes for the other.
                both.extend(spellings(&old, new));
            }
        }
        left.extend(hidden(recording.1, &typed));
        let right = check.into_iter().flat_map(|check| hidden(check, &Typed::of(check)));
        Ok(Self {
            replacers: [
                Replacer::new(both.iter().cloned().chain(left))?,
                Replacer::new(both.into_iter().chain(right))?,
            ],
            blurs_passwords: typed.slots().iter().any(|slot| slot.kind == PlaceholderKind::Secret),
            ignore: Ignore::new(&setting::<Vec<_>>(settings, IGNORE_SETTING)?, "")?,
        })
    }

    /// Before ignore rules.
    pub fn filled(&self, eye: Eye, text: &str) -> String {
        static LENGTH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"" length=[1-9]\d*"#).expect("it is valid"));
        let text = self.replacers[eye as usize].apply(&without_blob_ids(text));
        if self.blurs_passwords { LENGTH.replace_all(&text, "\" filled").into_owned() } else { text }
    }

    pub fn text(&self, eye: Eye, text: &str) -> String {
        self.ignore.text(&self.filled(eye, text))
    }

    pub fn url(&self, eye: Eye, url: &str) -> String {
        self.ignore.url(&self.filled(eye, url))
    }
}

impl Replacer {
    fn new(pairs: impl Iterator<Item = (String, String)>) -> Result<Self> {
        let pairs: HashMap<_, _> = pairs.filter(|(old, _)| !old.is_empty()).collect();
        let mut olds: Vec<_> = pairs.keys().collect();
        olds.sort_by_key(|old| std::cmp::Reverse(old.len()));
        let bounded = |old: &&String| {
            // A long value is itself even within a word. A port is not the start of a longer one.
            let is_short = old.len() < MIN_TOKEN_CHARS;
            let edge = |end: Option<char>, applies: bool| {
                if applies && end.is_some_and(|end| end.is_ascii_alphanumeric()) { r"(?-u:\b)" } else { "" }
            };
            let (start, end) =
                (edge(old.chars().next(), is_short), edge(old.chars().last(), is_short || old.contains(':')));
            format!("{start}{}{end}", regex::escape(old))
        };
        let pattern = (!olds.is_empty()).then(|| Regex::new(&olds.iter().map(bounded).collect::<Vec<_>>().join("|")));
        let pattern =
            pattern.transpose().map_err(|_| Error::Usage("the run has too many variables and secrets".into()))?;
        Ok(Self { pairs, pattern })
    }

    fn apply(&self, text: &str) -> String {
        let Some(pattern) = &self.pattern else { return text.to_owned() };
        pattern.replace_all(text, |found: &Captures| self.pairs[&found[0]].clone()).into_owned()
    }
}

fn setting<T: serde::de::DeserializeOwned + Default>(settings: &BTreeMap<String, String>, key: &str) -> Result<T> {
    let parsed = settings.get(key).map_or(Ok(T::default()), |json| serde_json::from_str(json));
    parsed.map_err(|error| Error::Usage(format!("the check's `{key}` setting cannot be read: {error}")))
}

/// In capitals, in a form, in a URL, and as it is. A later spelling wins where two read alike.
fn spellings(old: &str, new: &str) -> impl Iterator<Item = (String, String)> {
    let in_form = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let in_url = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let in_path = |text: &str| text.replace(' ', "%20");
    let ways: [&dyn Fn(&str) -> String; 5] = [&str::to_uppercase, &in_form, &in_url, &in_path, &str::to_owned];
    ways.map(|spell| (spell(old), spell(new))).into_iter()
}

/// Stand-ins and one-time codes, which are new in every run, each with what it reads as.
fn hidden(run: &Run, typed: &Typed) -> Vec<(String, String)> {
    let tokens = events::all(run).filter_map(|event| match event {
        Event::Scrubbed(secret) if secret.stand_in.len() >= MIN_TOKEN_CHARS => {
            Some((secret.stand_in.clone(), "{{secret}}".to_owned()))
        }
        _ => None,
    });
    let secrets = typed.slots().iter().filter(|slot| slot.kind != PlaceholderKind::Variable);
    let secrets = secrets.filter(|slot| slot.logged.len() >= MIN_TELLING_CHARS);
    tokens.chain(secrets.map(|slot| (slot.logged.clone(), slot.placeholder()))).collect()
}

fn is_shown_before((log, run): Side, step: u32, value: &str) -> Result<bool> {
    for seen in run.steps.iter().take(step as usize).filter_map(|step| step.observation.as_ref()) {
        if [&seen.url, &seen.title, &log.text(&seen.text)?, &log.text(&seen.controls)?]
            .iter()
            .any(|text| text.contains(value))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
