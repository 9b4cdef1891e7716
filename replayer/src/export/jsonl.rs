//! One JSON object for each step, which stands on its own as a training or evaluation example.

use std::io::Write;

use reenact_recorder::model::Prices;
use reenact_store::{Log, Run};
use serde_json::json;

use super::{call, frame_file, unwritable};
use crate::{
    Result,
    audit::{self, Remark},
};

/// `frames` is the folder of the run's frames, as the file is to refer to it.
pub fn write(log: &Log, run: &Run, prices: &Prices, frames: &str, mut out: impl Write) -> Result<()> {
    let (mut task, mut screenshot) = (None, None);
    for (position, step) in audit::steps_of(run, prices).iter().enumerate() {
        let recorded = run.steps.get(position);
        if recorded.is_none() && step.remarks.is_empty() {
            break;
        }
        for remark in &step.remarks {
            if let Remark::Task(instruction) = remark {
                task = Some(instruction.clone());
            }
        }
        let mut line = json!({
            "run": run.start.id,
            "name": run.start.name,
            "step": step.index,
            "time": step.time,
            "task": task,
            "screenshot_before": screenshot,
            "remarks": step.remarks,
            "model_calls": step.model_calls,
            "action": recorded.map(|recorded| call(&recorded.action)).map(|(name, arguments)| {
                json!({ "name": name, "arguments": arguments, "description": step.action })
            }),
            "target": recorded.map(|recorded| &recorded.target),
            "failure": step.failure,
            "observation": null,
        });
        if let Some(seen) = recorded.and_then(|recorded| recorded.observation.as_ref()) {
            screenshot = Some(format!("{frames}/{}", frame_file(step.index)));
            line["observation"] = json!({
                "url": seen.url,
                "title": seen.title,
                "text": log.text(&seen.text)?,
                "controls": log.text(&seen.controls)?,
                "notices": step.notices,
                "screenshot": screenshot,
            });
        }
        writeln!(out, "{line}").map_err(unwritable)?;
    }
    Ok(())
}
