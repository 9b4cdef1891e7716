pub mod model_traffic;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, bail};
use reenact_recorder::describe;
use reenact_replayer::export::frame_file;
use reenact_store::{
    Excerpt, Log, Run, RunStep, RunSummary,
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
    if let Some(index) = args.step {
        return show_step(&log, &summary, index, &args, &logs.cache).map(|()| Exit::Success);
    }
    let run = log.run(&summary.id)?;
    if let Some(folder) = &args.frames {
        output::write_frames(&log, &run.steps, folder)?;
    }
    if args.json {
        let mut json = run_json(&log, &run)?;
        json["tasks"] = tasks_json(&run).into();
        terminal::print_json(&json)?;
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

fn show_step(log: &Log, summary: &RunSummary, index: u32, args: &Args, cache: &Cache) -> Result<()> {
    let Excerpt { run, earlier_requests } = &log.excerpt(&summary.id, index)?;
    let step = run.steps.first();
    let history: Vec<_> = earlier_requests.iter().chain(run.entries()).collect();
    let calls = model_traffic::calls(log, &history, step.map_or(&run.trailing, |step| &step.before))?;
    // The model's final answer leads to no action, and is shown as one more step.
    if step.is_none() && (index != summary.steps || calls.is_empty()) {
        let Some(last) = summary.steps.checked_sub(1) else { bail!("this run finished no step") };
        bail!("there is no step {index}. This run has steps 0 to {last}");
    }
    if let Some(folder) = &args.frames {
        output::write_frames(log, &run.steps, folder)?;
    }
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
        let mut json = run_json(log, run)?;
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

fn run_json(log: &Log, run: &Run) -> Result<Value> {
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
        "steps": run.steps.iter().map(step_json).collect::<Result<Vec<_>>>()?,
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
