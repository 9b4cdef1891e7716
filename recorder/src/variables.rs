//! Placeholders such as `{{NAME}}` in typed text and URLs, which the session fills in at the last moment.

use std::{collections::BTreeMap, sync::LazyLock};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reenact_store::{
    RunWriter,
    event::{Action, Event, Notice, Placeholder, PlaceholderKind},
};
use regex::{Captures, Regex};
use secrecy::{ExposeSecret, SecretString};
use totp_lite::Sha1;
use url::Url;

use crate::{Computer, Error, Result, address, desktop};

/// The variable that has a new value in every run.
pub const UNIQUE: &str = "unique";
const ADVICE: &str = "Type these placeholders exactly as written, braces included; each is replaced by its value";
const SETTING_PREFIX: &str = "var.";
/// A shorter secret could be any part of an address.
const MIN_CONCEALED_CHARS: usize = 6;

/// A URL's braces may have been escaped on the way.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\{\{|%7B%7B) ?([A-Za-z_][A-Za-z0-9_]*) ?(?:\}\}|%7D%7D)").expect("the pattern is valid")
});

#[derive(Debug, Clone, Default)]
pub struct Variables {
    pub plain: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, Secret>,
}

#[derive(Debug, Clone)]
pub struct Secret {
    value: SecretString,
    is_totp_key: bool,
    /// The only origin that gets it. Without one, nobody does.
    pub origin: Option<Url>,
}

impl Secret {
    pub fn new(value: SecretString, origin: Option<Url>) -> Self {
        Self { value, is_totp_key: false, origin }
    }

    /// One that is typed as the current six-digit code. `key` is base32, as sites show it for authenticator apps.
    pub fn totp(key: SecretString, origin: Option<Url>) -> Result<Self> {
        let secret = Self { value: key, is_totp_key: true, origin };
        secret.code_at(0).ok_or_else(|| Error::Setup("it is not a base32 key, such as JBSW Y3DP EHPK 3PXP".into()))?;
        Ok(secret)
    }

    fn code_at(&self, unix_seconds: u64) -> Option<String> {
        let key = self.value.expose_secret().replace([' ', '-', '='], "").to_uppercase();
        let key = data_encoding::BASE32_NOPAD.decode(key.as_bytes()).ok()?;
        Some(totp_lite::totp_custom::<Sha1>(totp_lite::DEFAULT_STEP, 6, &key, unix_seconds))
    }

    fn current(&self) -> (String, PlaceholderKind) {
        match self.is_totp_key.then(|| self.code_at(jiff::Timestamp::now().as_second().cast_unsigned())).flatten() {
            Some(code) => (code, PlaceholderKind::OneTimeCode),
            None => (self.value.expose_secret().to_owned(), PlaceholderKind::Secret),
        }
    }
}

impl Variables {
    /// The variables of one run: `{{unique}}` gets a value, and secrets without an origin get that of `start`.
    pub fn for_run(&self, start: &Url) -> Self {
        let mut variables = self.clone();
        // Digits are equally wide in most fonts, so one value takes the room of another.
        let unique = || format!("u{}", rand::random_range(1_000_000_000..10_000_000_000_u64));
        variables.plain.entry(UNIQUE.into()).or_insert_with(unique);
        for secret in variables.secrets.values_mut() {
            secret.origin.get_or_insert_with(|| start.clone());
        }
        variables
    }

    /// The plain values, as a run's settings hold them.
    pub fn settings(&self) -> impl Iterator<Item = (String, String)> {
        self.plain.iter().map(|(name, value)| (format!("{SETTING_PREFIX}{name}"), value.clone()))
    }

    pub fn from_settings(settings: &BTreeMap<String, String>) -> Self {
        let named = |(key, value): (&String, &String)| Some((key.strip_prefix(SETTING_PREFIX)?.into(), value.clone()));
        Self { plain: settings.iter().filter_map(named).collect(), secrets: BTreeMap::new() }
    }

    /// What a model must know about the placeholders that it may need for `task`.
    pub fn briefing(&self, task: &str) -> Option<String> {
        let plain = self.plain.iter().filter(|(name, _)| *name != UNIQUE || self.fill_plain(task) != task);
        let plain = plain.map(|(name, value)| format!("{{{{{name}}}}} (the page will show {value:?})"));
        let all: Vec<_> = plain.chain(self.secrets.keys().map(|name| format!("{{{{{name}}}}} (a secret)"))).collect();
        (!all.is_empty()).then(|| format!("{ADVICE}: {}.", all.join(", ")))
    }

    /// A logged task as it was given. Its briefing holds only for the run that it was part of.
    pub fn without_briefing(task: &str) -> &str {
        task.rsplit_once(ADVICE).map_or(task, |(given, _)| given.trim_end())
    }

    /// Leaves secrets as placeholders.
    pub fn fill_plain(&self, text: &str) -> String {
        let fill = |found: &Captures| self.plain.get(&found[1]).cloned().unwrap_or_else(|| found[0].to_owned());
        PLACEHOLDER.replace_all(text, fill).into_owned()
    }

    /// Turns the secrets in `text` back into placeholders.
    pub fn conceal(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, secret) in &self.secrets {
            let value = secret.value.expose_secret();
            if value.chars().count() >= MIN_CONCEALED_CHARS {
                let in_form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
                for spelling in [value, &in_form, &escaped(value)] {
                    text = text.replace(spelling, &format!("{{{{{name}}}}}"));
                }
            }
        }
        text
    }

    /// The action to perform and the placeholders that it had, or why a secret may not go there.
    pub(crate) async fn fill(
        &self,
        action: &Action,
        computer: &mut dyn Computer,
    ) -> Result<std::result::Result<(Action, Vec<Placeholder>), String>> {
        let (filled, placeholders) = match action {
            Action::Type { text } => {
                let (text, placeholders) = self.fill_text(text, false);
                (Action::Type { text }, placeholders)
            }
            Action::Goto { url } => {
                let (url, placeholders) = self.fill_text(url, true);
                (Action::Goto { url }, placeholders)
            }
            other => (other.clone(), Vec::new()),
        };
        for Placeholder { name, chars, .. } in &placeholders {
            let Some(secret) = self.secrets.get(name) else { continue };
            let receivers = match &filled {
                Action::Type { text } => {
                    let moves_focus = text.chars().take(chars.start as usize).any(char::is_control);
                    computer.keyboard_origins(moves_focus).await?
                }
                Action::Goto { url } => Url::parse(&address::complete(url)).iter().map(origin_of).collect(),
                _ => Vec::new(),
            };
            let allowed = secret.origin.as_ref().map(origin_of).filter(|origin| origin != "null");
            if receivers.is_empty() || receivers.iter().any(|origin| Some(origin) != allowed.as_ref()) {
                let allowed = allowed.unwrap_or_else(|| "an http or https origin".into());
                return Ok(Err(format!(
                    "{name} was not sent, because it goes only to {allowed}. To allow another origin, give it as {name}@ORIGIN"
                )));
            }
        }
        Ok(Ok((filled, placeholders)))
    }

    fn fill_text(&self, text: &str, is_url: bool) -> (String, Vec<Placeholder>) {
        let (mut filled, mut placeholders, mut done) = (String::new(), Vec::new(), 0);
        for found in PLACEHOLDER.captures_iter(text) {
            let (name, whole) = (&found[1], found.get_match());
            let plain = || self.plain.get(name).map(|value| (value.clone(), PlaceholderKind::Variable));
            let Some((value, kind)) = self.secrets.get(name).map(Secret::current).or_else(plain) else { continue };
            filled.push_str(&text[std::mem::replace(&mut done, whole.end())..whole.start()]);
            let value = if is_url && filled.contains('?') { escaped(&value) } else { value };
            let start = filled.chars().count() as u32;
            placeholders.push(Placeholder {
                name: name.into(),
                kind,
                chars: start..start + value.chars().count() as u32,
            });
            filled.push_str(&value);
        }
        (filled + &text[done..], placeholders)
    }

    /// Logs an action so that the log scrubs the secrets in it, whatever field they go to.
    pub(crate) fn log(&self, action: Event, placeholders: &[Placeholder], log: &RunWriter) {
        let secrets = || placeholders.iter().filter(|placeholder| placeholder.kind == PlaceholderKind::Secret);
        let is_typed = matches!(action, Event::Action { action: Action::Type { .. }, .. });
        for secret in secrets().filter(|_| !is_typed).filter_map(|placeholder| self.secrets.get(&placeholder.name)) {
            log.conceal(secret.value.expose_secret());
        }
        placeholders.iter().for_each(|placeholder| log.append(Event::Placeholder(placeholder.clone())));
        log.append(action);
        for Placeholder { name, chars, .. } in secrets().filter(|_| is_typed) {
            log.append(Event::Notice(Notice::PasswordTyped { chars: chars.clone(), field: name.clone() }));
        }
    }
}

fn origin_of(url: &Url) -> String {
    if url.as_str() == desktop::ADDRESS { url.to_string() } else { url.origin().ascii_serialization() }
}

fn escaped(value: &str) -> String {
    utf8_percent_encode(value, NON_ALPHANUMERIC).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_the_one_in_the_standard() {
        let secret = Secret::totp("gezd gnbv gy3t qojq gezd gnbv gy3t qojq".into(), None).unwrap();
        assert_eq!([59, 1_111_111_109].map(|time| secret.code_at(time).unwrap()), ["287082", "081804"]);
        assert!(Secret::totp("not base32!".into(), None).is_err());
    }

    #[test]
    fn only_known_placeholders_are_filled_and_a_query_is_escaped() {
        let variables = Variables { plain: [("who".into(), "Zoë & co".into())].into(), ..Variables::default() };
        let (text, placeholders) = variables.fill_text("{{other}} {{who}}!", false);
        assert_eq!((text.as_str(), placeholders[0].chars.clone()), ("{{other}} Zoë & co!", 10..18));
        assert_eq!(variables.fill_text("/?q=%7B%7Bwho%7D%7D", true).0, "/?q=Zo%C3%AB%20%26%20co");
    }
}
