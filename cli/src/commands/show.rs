use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use reenact_recorder::describe;
use reenact_store::{
    Log, Run, RunStep,
    event::{Entry, Event, Input, RunEnd},
};
use serde_json::{Value, json};

use crate::{
    exit::Exit,
    logs::{Found, LogArgs, Logs},
    settings::Settings,
    terminal::{self, Line, Tone, narration::Narrator, words},
};

const LABEL_COLUMNS: usize = 12;

/// Show a run, or one of its steps in full
///
/// Only reads the log.
#[derive(clap::Args)]
pub struct Args {
    /// A recording, or the id of a replay's result
    run: String,
    /// Show this step's requests, messages, text and controls. Step 0 is the opened page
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
    let Found { log, summary } = Logs::new(&args.log, settings)?.one(&args.run)?;
    let run = log.run(&summary.id)?;
    let steps = match args.step {
        Some(index) => std::slice::from_ref(step(&run, index)?),
        None => &run.steps,
    };
    if let Some(folder) = &args.frames {
        write_frames(&log, steps, folder)?;
    }
    if args.json {
        terminal::print_json(&run_json(&log, &run, steps)?)?;
    } else if args.events {
        let entries = log.entries(&summary.id)?;
        terminal::print_all(entries.iter().map(|entry| Line::plain(format!("{:>5} {:?}", entry.seq, entry.event))))?;
    } else if args.step.is_some() {
        terminal::print_all(step_lines(&log, &run, &steps[0])?)?;
    } else {
        terminal::print_all(heading(&run))?;
        let mut narrator = Narrator::of_log();
        terminal::print_all(log.entries(&summary.id)?.iter().flat_map(|entry| narrator.tell(&entry.event)))?;
        terminal::print_all(narrator.finish())?;
    }
    Ok(Exit::Success)
}

fn step(run: &Run, index: u32) -> Result<&RunStep> {
    run.steps.iter().find(|step| step.index == index).with_context(|| match run.steps.last() {
        Some(last) => format!("there is no step {index}. This run has steps 0 to {}", last.index),
        None => "this run finished no step".to_owned(),
    })
}

fn write_frames(log: &Log, steps: &[RunStep], folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for step in steps {
        let Some(observation) = &step.observation else { continue };
        let path = folder.join(format!("{:04}.png", step.index));
        let png = log.pixels(&observation.frame)?.to_png();
        fs::write(&path, png).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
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
    describe::action(&step.action, step.target.as_ref())
}

fn notices(step: &RunStep) -> Vec<String> {
    step.notices().filter_map(describe::notice).collect()
}

/// The step's requests with their statuses, which may have come in a later step.
fn requests(run: &Run, step: &RunStep) -> String {
    let status = |entry: &Entry| match &entry.event {
        Event::Input(Input::Response { exchange, head, .. } | Input::StreamStart { exchange, head }) => {
            Some((*exchange, head.status.to_string()))
        }
        _ => None,
    };
    let statuses: HashMap<_, _> = run.entries().filter_map(status).collect();
    let status = |exchange| statuses.get(&exchange).map_or("---", String::as_str);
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
