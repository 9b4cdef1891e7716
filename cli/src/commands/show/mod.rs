pub mod model_traffic;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result};
use reenact_recorder::describe;
use reenact_replayer::export::frame_file;
use reenact_store::{
    Log, Run, RunStep,
    event::{Action, Event, Input, RunEnd},
};
use serde_json::{Value, json};

use crate::{
    cache::Cache,
    comparison::safe_name,
    exit::Exit,
    logs::{Found, LogArgs, Logs},
    output,
    settings::Settings,
    terminal::{self, Line, Tone, narration::Narrator, words},
};

const LABEL_COLUMNS: usize = 12;
/// Libraries send scripts of many pages.
const MAX_COMMAND_CHARS: usize = 400;

/// Show a run, or one of its steps in full
///
/// Only reads the log.
#[derive(clap::Args)]
pub struct Args {
    /// A recording, or the id of a replay's result
    run: String,
    /// Show this step's model traffic, requests, text and controls, and save its frame. Step 0 is the opened page
    #[arg(long, value_name = "N")]
    step: Option<u32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print every event as it is stored, for debugging
    #[arg(long, conflicts_with_all = ["json", "step"])]
    events: bool,
    /// Write the logged frames to this folder as 0000.png, 0001.png, ...
    #[arg(long, value_name = "DIR")]
    frames: Option<PathBuf>,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let mut logs = Logs::new(&args.log, settings)?;
    let Found { log, summary } = logs.one(&args.run)?;
    let run = log.run(&summary.id)?;
    let steps = match args.step {
        Some(index) if is_ending(&run, index) => &[],
        Some(index) => std::slice::from_ref(step(&run, index)?),
        None => &run.steps,
    };
    if let Some(folder) = &args.frames {
        output::write_frames(&log, steps, folder)?;
    }
    if let Some(index) = args.step {
        show_step(&log, &run, index, steps.first(), &args, &logs.cache)?;
    } else if args.json {
        terminal::print_json(&run_json(&log, &run, steps)?)?;
    } else if args.events {
        let entries = log.entries(&summary.id)?;
        terminal::print_all(entries.iter().map(|entry| Line::plain(format!("{:>5} {:?}", entry.seq, entry.event))))?;
    } else {
        terminal::print_all(heading(&run))?;
        let mut narrator = Narrator::of_log();
        terminal::print_all(log.entries(&summary.id)?.iter().flat_map(|entry| narrator.tell(&entry.event)))?;
        terminal::print_all(narrator.finish())?;
    }
    Ok(Exit::Success)
}

/// Whether `index` follows the last step, and the model was asked there: its final answer leads to no action.
fn is_ending(run: &Run, index: u32) -> bool {
    index as usize == run.steps.len() && run.trailing.iter().any(|entry| matches!(entry.event, Event::ModelRequest(_)))
}

/// `step` is absent for the run's ending.
fn show_step(log: &Log, run: &Run, index: u32, step: Option<&RunStep>, args: &Args, cache: &Cache) -> Result<()> {
    let calls = model_traffic::calls(log, run, step.map_or(&run.trailing, |step| &step.before))?;
    let frame_file = match (step.and_then(|step| step.observation.as_ref()), &args.frames) {
        (Some(_), Some(folder)) => Some(folder.join(frame_file(index))),
        (Some(seen), None) => {
            let name = format!("{}-{}", safe_name(&run.start.id), frame_file(index));
            Some(cache.save_image(&name, &log.pixels(&seen.frame)?.to_png())?)
        }
        (None, _) => None,
    };
    let frame_file = frame_file.map(|path| path.display().to_string());
    if args.json {
        let mut json = run_json(log, run, step.map_or(&[], std::slice::from_ref))?;
        if step.is_none() {
            json["steps"] = json!([{ "index": index }]);
        }
        (json["steps"][0]["model_calls"], json["steps"][0]["frame_file"]) = (json!(calls), json!(frame_file));
        return terminal::print_json(&json);
    }
    let ending = || Ok(vec![Line::of(Tone::Strong, format!("Step {index}: the end"))]);
    terminal::print_all(step.map_or_else(ending, |step| step_lines(log, run, step))?)?;
    terminal::print_all(field("frame", &frame_file.unwrap_or_default()))?;
    terminal::print_all(calls.iter().flat_map(model_traffic::Call::lines))
}

fn step(run: &Run, index: u32) -> Result<&RunStep> {
    run.steps.iter().find(|step| step.index == index).with_context(|| match run.steps.last() {
        Some(last) => format!("there is no step {index}. This run has steps 0 to {}", last.index),
        None => "this run finished no step".to_owned(),
    })
}

fn field(label: &str, text: &str) -> Vec<Line> {
    Line::of(Tone::Faint, label).pad_to(LABEL_COLUMNS).paragraph(Tone::Plain, text)
}

fn failure(run: &Run) -> Option<&str> {
    match &run.trailing.last()?.event {
        Event::RunEnded(RunEnd::Failed(cause)) => Some(cause),
        _ => None,
    }
}

fn heading(run: &Run) -> Vec<Line> {
    let start = &run.start;
    let pairs = |map: &BTreeMap<String, String>| {
        map.iter().map(|(key, value)| format!("{key} = {value}\n")).collect::<String>()
    };
    let (tone, status) = words::status(run.status);
    let title = Line::of(Tone::Strong, &start.name)
        .and(Tone::Plain, format!("  {} {}  ", words::kind(start.kind), start.id))
        .and(tone, status);
    let started = words::local_time(run.started_unix_ms);
    let browser = run.renderer.as_ref().map(|renderer| format!("{} on {}", renderer.build, renderer.platform));
    [
        vec![title],
        field("cause", failure(run).unwrap_or_default()),
        field("parent", start.parent.as_deref().unwrap_or_default()),
        field("started", &format!("{started} by {}, with reenact {}", start.operator, start.reenact_version)),
        field("browser", &browser.unwrap_or_default()),
        field("desktop", &run.desktop().map(describe::desktop).unwrap_or_default()),
        field("settings", &pairs(&start.settings)),
        field("meta", &pairs(&start.meta)),
        vec![Line::default()],
    ]
    .concat()
}

fn step_lines(log: &Log, run: &Run, step: &RunStep) -> Result<Vec<Line>> {
    let mut lines = [
        vec![Line::of(Tone::Strong, format!("Step {}: {}", step.index, phrase(step)))],
        field("failure", step.failure.as_deref().unwrap_or_default()),
        field("commands", &commands(log, step)?.join("\n")),
        field("requests", &requests(run, step)),
        field("notices", &notices(step).join("\n")),
    ]
    .concat();
    if let Some(seen) = &step.observation {
        lines.extend(field("url", &seen.url));
        lines.extend(field("title", &seen.title));
        lines.extend(field("text", &log.text(&seen.text)?));
        lines.extend(field("controls", &log.text(&seen.controls)?));
    }
    Ok(lines)
}

fn phrase(step: &RunStep) -> String {
    describe::action(&step.action_as_given(), step.target.as_ref())
}

/// Those of an attached agent that led to the step, without its reads.
fn commands(log: &Log, step: &RunStep) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for input in step.inputs() {
        if let Input::Command(command) = input
            && command.parameters.len > 0
        {
            let is_cause = matches!(&step.action, Action::Scripted(scripted) if scripted.command == command.number);
            let max_chars = if is_cause { usize::MAX } else { MAX_COMMAND_CHARS };
            let parameters = describe::escaped(&log.text(&command.parameters)?, max_chars);
            lines.push(format!("{} {parameters}", command.method));
        }
    }
    Ok(lines)
}

fn notices(step: &RunStep) -> Vec<String> {
    step.notices().filter_map(describe::notice).collect()
}

/// The step's requests with their statuses, which may have come in a later step.
fn requests(run: &Run, step: &RunStep) -> String {
    let statuses = run.statuses();
    let status = |exchange| statuses.get(&exchange).map_or("---".to_owned(), u16::to_string);
    step.requests().map(|asked| format!("{} {} {}\n", status(asked.exchange), asked.method, asked.url)).collect()
}

fn run_json(log: &Log, run: &Run, steps: &[RunStep]) -> Result<Value> {
    let step_json = |step: &RunStep| {
        let seen = step.observation.as_ref();
        Ok(json!({
            "index": step.index,
            "action": phrase(step),
            "failure": step.failure,
            "url": seen.map(|seen| &seen.url),
            "title": seen.map(|seen| &seen.title),
            "text": seen.map(|seen| log.text(&seen.text)).transpose()?,
            "controls": seen.map(|seen| log.text(&seen.controls)).transpose()?,
            "frame": seen.map(|seen| seen.frame.hash.to_string()),
            "notices": notices(step),
        }))
    };
    let start = &run.start;
    Ok(json!({
        "id": start.id,
        "name": start.name,
        "kind": words::kind(start.kind),
        "status": words::status(run.status).1,
        "failure": failure(run),
        "parent": start.parent,
        "started": words::utc_time(run.started_unix_ms),
        "operator": start.operator,
        "desktop": run.desktop().map(describe::desktop),
        "settings": start.settings,
        "meta": start.meta,
        "tasks": tasks_json(run),
        "steps": steps.iter().map(step_json).collect::<Result<Vec<_>>>()?,
    }))
}

fn tasks_json(run: &Run) -> Vec<Value> {
    let mut tasks = Vec::new();
    for entry in run.entries() {
        match (&entry.event, tasks.last_mut()) {
            (Event::TaskStarted { instruction }, _) => tasks.push(json!({"instruction": instruction, "end": null})),
            (Event::TaskEnded(end), Some(task)) => task["end"] = words::task_end(end).into(),
            (Event::Message(text), Some(task)) => task["message"] = text.as_str().into(),
            _ => {}
        }
    }
    tasks
}
