//! Compares the commands that no step describes: those that set the browser up, and scripts with an effect of their own.

use std::sync::LazyLock;

use reenact_store::{
    Blob, Log, Run,
    event::{Action, Command, Effect, Event, Input},
};
use regex::Regex;
use serde_json::{Value, json};

use super::departure;
use crate::{Difference, Result, events, recorded::Variations};

/// They change what the site is sent or what the page is given. Libraries repeat them for each tab, in any order.
const ARRANGEMENTS: &str = "Storage.setCookies Storage.clearCookies Storage.clearDataForOrigin Network.setCookie \
    Network.setCookies Network.deleteCookies Network.clearBrowserCookies Network.setExtraHTTPHeaders \
    Network.setBlockedURLs Network.setUserAgentOverride Emulation.setUserAgentOverride Emulation.setLocaleOverride \
    Emulation.setTimezoneOverride Emulation.setGeolocationOverride Emulation.setEmulatedMedia \
    Emulation.setTouchEmulationEnabled Browser.grantPermissions Browser.setPermission Page.setBypassCSP \
    Page.addScriptToEvaluateOnNewDocument DOM.setFileInputFiles";
/// The parameters that differ between two runs of one agent.
const PASSING: &str = "objectId promiseObjectId objectGroup browserContextId contextId executionContextId \
    uniqueContextId backendNodeId frameId worldName expires";
/// Within a script: where it stands in the agent's source, and the age of a file that it hands over.
static INCIDENTAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)//# sourceURL=[!-~]*|lastModified\w*[\\\x22:,v ]+[\d.]+").expect("it is valid"));
/// A shorter one, such as that of a single key, is in every script by chance.
const MIN_STAND_IN_BYTES: usize = 4;
const EXCERPT_CHARS: usize = 160;
const LEAD_CHARS: usize = 60;

pub struct RecordedCommands<'a> {
    log: &'a Log,
    all: Vec<&'a Command>,
    /// Each with whether the agent has given it again.
    arrangements: Vec<(Gist, bool)>,
    stand_ins: Vec<String>,
    variations: Variations,
}

/// A recorded command that holds a stand-in.
pub struct Disguise {
    gist: Gist,
    parameters: Value,
}

struct Gist {
    method: String,
    content: Value,
}

impl<'a> RecordedCommands<'a> {
    pub fn new(log: &'a Log, run: &'a Run, stand_ins: &[String]) -> Result<Self> {
        let all: Vec<_> = events::all(run)
            .filter_map(|event| if let Event::Input(Input::Command(command)) = event { Some(&**command) } else { None })
            .collect();
        let arranging = all.iter().filter(|command| is_arrangement(command));
        let arrangements = arranging.map(|command| Ok((Gist::of(command, log)?, false))).collect::<Result<_>>()?;
        let stand_ins: Vec<_> = stand_ins.iter().filter(|text| text.len() >= MIN_STAND_IN_BYTES).cloned().collect();
        Ok(Self { log, all, arrangements, variations: Variations::of(run, stand_ins.clone()), stand_ins })
    }

    /// Those among `inputs`, and then the arrangements, that hold a stand-in.
    pub fn disguises(&self, inputs: &[Input]) -> Result<Vec<Disguise>> {
        let due =
            inputs.iter().filter_map(|input| if let Input::Command(command) = input { Some(&**command) } else { None });
        let commands = due.chain(self.all.iter().copied().filter(|command| is_arrangement(command)));
        let mut disguises = Vec::new();
        for command in commands.filter(|command| !self.stand_ins.is_empty() && command.parameters.len > 0) {
            let bytes = bytes_of(&command.parameters, self.log)?;
            if self.has_stand_in(&String::from_utf8_lossy(&bytes)) {
                let parameters = serde_json::from_slice(&bytes).unwrap_or_default();
                disguises.push(Disguise { gist: Gist::of(command, self.log)?, parameters });
            }
        }
        Ok(disguises)
    }

    /// Gives `parameters` the stand-ins of the first recorded command that is the same but for its secrets.
    pub fn disguise(&self, disguises: &[Disguise], method: &str, parameters: &mut Value) {
        if disguises.iter().any(|disguise| disguise.gist.method == method) {
            let mut now = Gist { method: method.into(), content: parameters.clone() };
            drop_passing(&mut now.content);
            if let Some(found) = disguises.iter().find(|disguise| self.is_same(&disguise.gist, &now)) {
                self.copy_stand_ins(&found.parameters, parameters);
            }
        }
    }

    fn copy_stand_ins(&self, then: &Value, now: &mut Value) {
        match (then, now) {
            (_, Value::Object(now)) => {
                let kept = now.iter_mut().filter(|(key, _)| !is_passing(key));
                kept.for_each(|(key, now)| self.copy_stand_ins(&then[key.as_str()], now));
            }
            (Value::Array(then), Value::Array(now)) => {
                then.iter().zip(now).for_each(|(then, now)| self.copy_stand_ins(then, now));
            }
            (Value::String(then), Value::String(now)) if self.has_stand_in(then) => now.clone_from(then),
            _ => {}
        }
    }

    fn has_stand_in(&self, text: &str) -> bool {
        self.stand_ins.iter().any(|stand_in| text.contains(stand_in.as_str()))
    }

    /// The first of the commands just `given` that sets the browser up as the recording never did.
    pub fn stray(&mut self, given: &[Command]) -> Result<Option<Difference>> {
        for command in given.iter().filter(|command| is_arrangement(command)) {
            let now = Gist::of(command, self.log)?;
            let same: Vec<_> = self.arrangements.iter().map(|(then, _)| self.is_same(then, &now)).collect();
            if !same.contains(&true) {
                let what = format!("the agent's command {} departs from the recording", now.method);
                let due = self.arrangements.iter().find(|(then, is_given)| then.method == now.method && !is_given);
                let line = due.map_or(format!("+ {}", now.method), |(then, _)| then.excerpt(Some(&now)));
                return Ok(Some(departure(&what, [line])));
            }
            self.arrangements.iter_mut().zip(same).for_each(|((_, is_given), is_same)| *is_given |= is_same);
        }
        Ok(None)
    }

    /// For when the agent has ended.
    pub fn missed(&self) -> Option<Difference> {
        let (then, _) = self.arrangements.iter().find(|(_, is_given)| !is_given)?;
        Some(departure(&format!("the agent never gave the recorded command {}", then.method), [then.excerpt(None)]))
    }

    /// Two steps such as "run a script" read alike whatever their scripts do.
    pub fn other_script(&self, logged: &Action, asked: &Action, given: &[Command]) -> Result<Option<Difference>> {
        let (Action::Scripted(logged), Action::Scripted(asked)) = (logged, asked) else { return Ok(None) };
        let then = self.all.iter().find(|command| command.number == logged.command);
        let now = given.iter().find(|command| command.number == asked.command);
        let (Effect::Other | Effect::SetFiles { .. }, Some(then), Some(now)) = (&logged.effect, then, now) else {
            return Ok(None);
        };
        let (then, now) = (Gist::of(then, self.log)?, Gist::of(now, self.log)?);
        let what = "the agent's script departs from the recording";
        Ok((!self.is_same(&then, &now)).then(|| departure(what, [then.excerpt(Some(&now))])))
    }

    fn is_same(&self, then: &Gist, now: &Gist) -> bool {
        then.method == now.method && self.agrees(&then.content, &now.content)
    }

    fn agrees(&self, then: &Value, now: &Value) -> bool {
        match (then, now) {
            _ if then == now => true,
            (Value::Object(then), Value::Object(now)) => {
                let is_kept = |(key, then)| now.get::<String>(key).is_some_and(|now| self.agrees(then, now));
                then.len() == now.len() && then.iter().all(is_kept)
            }
            (Value::Array(then), Value::Array(now)) => {
                then.len() == now.len() && then.iter().zip(now).all(|(then, now)| self.agrees(then, now))
            }
            (Value::String(then), Value::String(now)) => {
                self.stand_ins.iter().any(|stand_in| has_other_secret(then, now, stand_in))
                    || self.variations.between(then, now).is_some()
            }
            _ => false,
        }
    }
}

/// An agent may have signed in again since, so a secret may have any length.
fn has_other_secret(then: &str, now: &str, stand_in: &str) -> bool {
    let secret = then.split_once(stand_in).and_then(|(before, after)| now.strip_prefix(before)?.strip_suffix(after));
    secret.is_some_and(|secret| !secret.contains(char::is_whitespace))
}

fn is_arrangement(command: &Command) -> bool {
    ARRANGEMENTS.split_whitespace().any(|method| method == command.method)
}

impl Gist {
    fn of(command: &Command, log: &Log) -> Result<Self> {
        let mut content = serde_json::from_slice(&bytes_of(&command.parameters, log)?).unwrap_or_default();
        drop_passing(&mut content);
        let mut files = Vec::new();
        for file in &command.files {
            // In a text, a secret may have been replaced. A hash is a key, since as a value it would pass for an id.
            let text = String::from_utf8(bytes_of(&file.content, log)?).ok();
            let hash = || json!({ file.content.hash.to_string(): file.content.len });
            files.push(json!([file.name, text.map_or_else(hash, Value::from)]));
        }
        Ok(Self { method: command.method.clone(), content: if files.is_empty() { content } else { files.into() } })
    }

    /// From a little before where `now` first differs. That one is not shown, as nothing has scrubbed it.
    fn excerpt(&self, now: Option<&Self>) -> String {
        let (then, now) = (self.content.to_string(), now.map(|now| now.content.to_string()).unwrap_or_default());
        let common = then.chars().zip(now.chars()).take_while(|(then, now)| then == now).count();
        let skipped = if then.len() > EXCERPT_CHARS { common.saturating_sub(LEAD_CHARS) } else { 0 };
        let shown: String = then.chars().skip(skipped).take(EXCERPT_CHARS).collect();
        let [before, after] = [skipped > 0, !then.ends_with(&shown)].map(|is_cut| if is_cut { "…" } else { "" });
        format!("- {before}{shown}{after}")
    }
}

fn bytes_of(blob: &Blob, log: &Log) -> Result<Vec<u8>> {
    Ok(blob.bytes.clone().map_or_else(|| log.blob(blob), Ok)?.into())
}

fn is_passing(key: &str) -> bool {
    PASSING.split_whitespace().any(|passing| passing == key)
}

fn drop_passing(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, _| !is_passing(key));
            fields.values_mut().for_each(drop_passing);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_passing),
        Value::String(text) => *text = INCIDENTAL.replace_all(text, "").into_owned(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_source_lines_and_ages_are_not_compared() {
        let script = "give({\"k\":\"lastModifiedMs\",\"v\":17.5})\n//# sourceURL=pptr:a.js%3A12\n";
        let mut given = json!({ "arguments": [{ "objectId": 1 }], "expression": script });
        drop_passing(&mut given);
        assert_eq!(given, json!({ "arguments": [{}], "expression": "give({\"k\":\"})\n\n" }));
    }

    #[test]
    fn a_secret_may_be_any_other_but_what_surrounds_it_may_not() {
        assert!(has_other_secret("Bearer Xq7p", "Bearer a-longer-one", "Xq7p"));
        assert!(!has_other_secret("Bearer Xq7p", "Basic Ab3d", "Xq7p"));
    }
}
