//! The Agent Trajectory Interchange Format. An agent step is one reply of the model, with the actions that it led to.

use std::io::Write;

use reenact_recorder::{describe, model::Prices};
use reenact_store::{
    Run, RunStep,
    event::{Entry, Event, ModelResponse},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{call, frame_file, unwritable};
use crate::{
    Result,
    audit::{self, ModelCall, Spending, utc_time},
};

/// The first version with images.
const SCHEMA_VERSION: &str = "ATIF-v1.6";

#[derive(Default, Serialize)]
struct Step {
    step_id: usize,
    timestamp: String,
    source: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_name: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    reasoning_content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observation: Option<Observation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra: Option<Extra>,
}

#[derive(Default, Serialize)]
struct Extra {
    /// What the model asked an outside agent for. The step's `tool_calls` are what the agent then did.
    model_calls: Vec<Value>,
}

#[derive(Default, Serialize)]
struct Observation {
    results: Vec<Value>,
}

/// `frames` is the folder of the run's frames, as the file is to refer to it.
pub fn write(run: &Run, prices: &Prices, frames: &str, mut out: impl Write) -> Result<()> {
    let calls: Vec<_> = audit::steps_of(run, prices).into_iter().flat_map(|step| step.model_calls).collect();
    let mut trajectory = Trajectory { steps: Vec::new(), calls: calls.iter(), frames };
    for step in &run.steps {
        step.before.iter().for_each(|entry| trajectory.take_in(entry));
        trajectory.act(step);
        step.after.iter().for_each(|entry| trajectory.take_in(entry));
    }
    run.trailing.iter().for_each(|entry| trajectory.take_in(entry));

    let spent = Spending::of(calls.iter());
    let model = calls.first().map(|call| &call.model);
    let document = json!({
        "schema_version": SCHEMA_VERSION,
        "session_id": run.start.id,
        "agent": { "name": "reenact", "version": run.start.reenact_version, "model_name": model },
        "steps": trajectory.steps,
        "final_metrics": {
            "total_prompt_tokens": spent.input_tokens,
            "total_completion_tokens": spent.output_tokens,
            "total_cached_tokens": spent.cached_tokens,
            "total_cost_usd": spent.cost_usd,
            "total_steps": trajectory.steps.len(),
        },
        "extra": { "name": run.start.name, "status": run.status.word(), "meta": run.start.meta },
    });
    writeln!(out, "{document:#}").map_err(unwritable)
}

struct Trajectory<'a> {
    steps: Vec<Step>,
    /// One for each `ModelResponse`, in order.
    calls: std::slice::Iter<'a, ModelCall>,
    frames: &'a str,
}

impl Trajectory<'_> {
    fn begin(&mut self, source: &'static str, unix_ms: i64, message: &str) -> &mut Step {
        let (step_id, timestamp) = (self.steps.len() + 1, utc_time(unix_ms));
        self.steps.push_mut(Step { step_id, timestamp, source, message: message.to_owned(), ..Step::default() })
    }

    /// The model's latest reply, or else a step of its own.
    fn reply(&mut self, unix_ms: i64) -> &mut Step {
        match self.steps.len().checked_sub(1).filter(|last| self.steps[*last].model_name.is_some()) {
            Some(last) => &mut self.steps[last],
            None => self.begin("agent", unix_ms, ""),
        }
    }

    fn take_in(&mut self, entry: &Entry) {
        let add =
            |whole: &mut String, text: &str| *whole += &format!("{}{text}", if whole.is_empty() { "" } else { "\n\n" });
        match &entry.event {
            Event::SystemPrompt(text) => _ = self.begin("system", entry.unix_ms, text),
            Event::TaskStarted { instruction: text } | Event::Prompt(text) => {
                self.begin("user", entry.unix_ms, text);
            }
            Event::ToolCall { name, arguments } => {
                let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| Value::from(arguments.as_str()));
                let extra = self.reply(entry.unix_ms).extra.get_or_insert_default();
                extra.model_calls.push(json!({ "function_name": name, "arguments": arguments }));
            }
            Event::ModelResponse(ModelResponse { error, .. }) => {
                let Some(call) = self.calls.next().filter(|_| error.is_none()) else { return };
                let (spent, step) = (Spending::of([call].into_iter()), self.begin("agent", entry.unix_ms, ""));
                step.model_name = Some(call.model.clone());
                step.metrics = Some(json!({
                    "prompt_tokens": spent.input_tokens,
                    "completion_tokens": spent.output_tokens,
                    "cached_tokens": spent.cached_tokens,
                    "cost_usd": spent.cost_usd,
                    "extra": { "latency_ms": call.latency_ms },
                }));
            }
            Event::Reasoning(text) => add(&mut self.reply(entry.unix_ms).reasoning_content, text),
            Event::Message(text) => add(&mut self.reply(entry.unix_ms).message, text),
            Event::CallError(cause) => {
                self.reply(entry.unix_ms).observation.get_or_insert_default().results.push(json!({ "content": cause }));
            }
            _ => {}
        }
    }

    fn act(&mut self, step: &RunStep) {
        let mut lines: Vec<_> = step.failure.iter().map(|failure| format!("Failed: {failure}")).collect();
        lines.extend(step.observation.iter().map(|seen| format!("{}\n{}", seen.title, seen.url)));
        lines.extend(step.notices().filter_map(describe::notice));
        let mut content = vec![json!({ "type": "text", "text": lines.join("\n") })];
        if step.observation.is_some() {
            let path = format!("{}/{}", self.frames, frame_file(step.index));
            content.push(json!({ "type": "image", "source": { "media_type": "image/png", "path": path } }));
        }
        let (id, (name, arguments)) = (format!("step-{}", step.index), call(&step.action));
        let (owner, result) = if step.index == 0 {
            (
                self.begin("system", step.acted_unix_ms, &describe::action(&step.action, None)),
                json!({ "content": content }),
            )
        } else {
            let reply = self.reply(step.acted_unix_ms);
            reply.tool_calls.push(json!({ "tool_call_id": id, "function_name": name, "arguments": arguments }));
            (reply, json!({ "source_call_id": id, "content": content }))
        };
        owner.observation.get_or_insert_default().results.push(result);
    }
}
