//! What was asked and said, as the events that people read.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use reenact_store::{Hash, event::Event};
use regex::Regex;
use serde_json::{Map, Value};

use super::wire::{Asked, Said};

/// Fewer repeated lines than this are kept, since they say where the new ones stand.
const MIN_LINES_LEFT_OUT: usize = 4;

/// Agents that put much else in their first message tend to mark the task.
static MARKED_TASK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?is)<(?:user_)?(?:task|request|query|goal|objective)>(.+?)</").expect("it is valid")
});
/// The fields of a structured answer in which a model explains itself, the most telling first.
static THOUGHT_FIELDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        "(?i)think|thought|reason|rationale",
        "(?i)evaluat|reflect|analysis|observation|memory|goal|plan$|intent|explanation",
    ]
    .map(|pattern| Regex::new(pattern).expect("it is valid"))
});

#[derive(Default)]
pub struct Prompts {
    has_task: bool,
    /// The lines of the last prompt under each system prompt, since an agent may hold several conversations.
    last: HashMap<Hash, HashSet<Hash>>,
    /// The last prompt, which a retry sends again.
    latest: Option<(Hash, usize, String)>,
}

impl Prompts {
    pub fn news(&mut self, asked: Asked) -> Vec<Event> {
        let (system, prompt) = (asked.system.join("\n\n"), asked.latest.join("\n\n"));
        let conversation = Hash::of(system.as_bytes());
        let this = Some((conversation, asked.turns, prompt.clone()));
        if std::mem::replace(&mut self.latest, this) == self.latest {
            return Vec::new();
        }
        let known = self.last.insert(conversation, prompt.lines().map(|line| Hash::of(line.as_bytes())).collect());
        let mut events = Vec::new();
        if known.is_none() && !system.trim().is_empty() {
            events.push(Event::SystemPrompt(system));
        }
        let mut news = without_lines(&prompt, &known.unwrap_or_default());
        if let Some(first) = asked.first.filter(|_| !self.has_task) {
            self.has_task = true;
            let marked = MARKED_TASK.captures(&first).map(|found| found[1].trim().to_owned());
            if marked.is_none() && first == prompt {
                news.clear();
            }
            events.push(Event::TaskStarted { instruction: marked.unwrap_or(first) });
        }
        events.extend((!news.trim().is_empty()).then_some(Event::Prompt(news)));
        events
    }
}

fn without_lines(text: &str, known: &HashSet<Hash>) -> String {
    let lines: Vec<_> = text.lines().map(|line| (line, known.contains(&Hash::of(line.as_bytes())))).collect();
    let shown = lines.chunk_by(|a, b| a.1 == b.1).map(|run| match run {
        [(_, true), ..] if run.len() >= MIN_LINES_LEFT_OUT => format!("[{} lines as before]", run.len()),
        _ => run.iter().map(|(line, _)| *line).collect::<Vec<_>>().join("\n"),
    });
    shown.collect::<Vec<_>>().join("\n")
}

pub fn of_answer(said: Said) -> Vec<Event> {
    let (mut reasoning, mut message, mut calls) = (vec![said.reasoning], said.message, Vec::new());
    let unfenced = message.trim().trim_start_matches("```json").trim_matches('`');
    if let Some((thoughts, rest)) = split_thoughts(unfenced) {
        reasoning.extend(thoughts);
        calls.extend(rest.into_iter().map(|(name, value)| Event::ToolCall { name, arguments: value.to_string() }));
        message.clear();
    }
    for (name, mut arguments) in said.calls.into_values() {
        if let Some((thoughts, rest)) = split_thoughts(&arguments) {
            reasoning.extend(thoughts);
            arguments = Value::from(rest).to_string();
        }
        calls.push(Event::ToolCall { name, arguments });
    }
    let filled = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let told = [filled(reasoning.join("\n")).map(Event::Reasoning), filled(message).map(Event::Message)];
    told.into_iter().flatten().chain(calls).collect()
}

/// A labelled line for each field of a JSON object that is a thought, and the other fields.
fn split_thoughts(json: &str) -> Option<(Vec<String>, Map<String, Value>)> {
    let (mut fields, mut thoughts) = (serde_json::from_str(json).ok()?, Vec::new());
    take_thoughts(&mut fields, &mut thoughts, true);
    thoughts.sort_by_key(|(rank, _)| *rank);
    (!thoughts.is_empty()).then(|| (thoughts.into_iter().map(|(_, line)| line).collect(), fields))
}

fn take_thoughts(fields: &mut Map<String, Value>, thoughts: &mut Vec<(usize, String)>, is_outermost: bool) {
    fields.retain(|name, value| match (value, THOUGHT_FIELDS.iter().position(|names| names.is_match(name))) {
        (Value::String(text), Some(rank)) => {
            thoughts.extend(
                (!text.trim().is_empty()).then(|| (rank, format!("{}: {}", name.replace('_', " "), text.trim()))),
            );
            false
        }
        (Value::Object(inner), _) if is_outermost && !inner.is_empty() => {
            take_thoughts(inner, thoughts, false);
            !inner.is_empty()
        }
        (value, _) => !value.is_null(),
    });
}
