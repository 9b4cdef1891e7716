//! Where tasks come from: a script, then standard input.

use std::{collections::VecDeque, path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};
use reenact_recorder::manual;
use reenact_replayer::fork::Fork;

use crate::{
    terminal::{
        self, Line, Tone,
        prompt::{Prompt, Typed},
    },
    text_file,
};

const PROMPT: &str = "> ";
const RESUME_HELP: &str = "In this fork, `resume N` goes on with the parent's steps from N.";

pub struct Task {
    pub instruction: String,
    /// Its file and line. The instruction itself is never echoed, because it may spell out a password.
    pub place: Option<String>,
}

pub enum Next {
    Task(Task),
    Exit,
    CtrlC,
}

pub struct Tasks {
    script: VecDeque<Task>,
    /// Absent when the script is all there is.
    prompt: Option<Arc<Prompt>>,
    manual: bool,
    /// The one whose parent typed commands can resume.
    fork: Option<Fork>,
}

impl Tasks {
    pub fn only(instruction: &str) -> Self {
        Self {
            script: [Task { instruction: instruction.to_owned(), place: None }].into(),
            prompt: None,
            manual: false,
            fork: None,
        }
    }

    /// The lines of `file`, and then those of the prompt unless the file says `exit`.
    pub fn new(file: Option<&Path>, prompt: Arc<Prompt>, manual: bool, fork: Option<Fork>) -> Result<Self> {
        let mut tasks = Self { script: VecDeque::new(), prompt: Some(prompt), manual, fork };
        let Some(file) = file else { return Ok(tasks) };
        for (line, number) in text_file::read(file)?.lines().map(str::trim).zip(1..) {
            if is_exit(line) {
                tasks.prompt = None;
                break;
            }
            if line.is_empty() {
                continue;
            }
            tasks.add(line, format!("line {number} of {}", file.display()))?;
        }
        Ok(tasks)
    }

    /// Adds tasks that come from no file. `source` names them.
    pub fn given(mut self, source: &str, instructions: Vec<String>) -> Result<Self> {
        for (instruction, number) in instructions.iter().zip(1..) {
            self.add(instruction.trim(), format!("{source} {number} of {}", instructions.len()))?;
        }
        Ok(self)
    }

    pub fn without_prompt(self) -> Self {
        Self { prompt: None, ..self }
    }

    fn add(&mut self, line: &str, place: String) -> Result<()> {
        if self.manual && !is_help(line) {
            self.check(line).map_err(anyhow::Error::msg).with_context(|| format!("{place} is not a command"))?;
        }
        self.script.push_back(Task { instruction: line.to_owned(), place: Some(place) });
        Ok(())
    }

    fn check(&self, line: &str) -> Result<(), String> {
        let resumption = self.fork.as_ref().and_then(|fork| fork.resumption(line));
        resumption.map_or_else(|| manual::check(line), |step| step.map(drop))
    }

    /// Tells the operator what to type.
    pub fn explain(&self, is_desktop: bool) {
        if self.is_manual() {
            let examples = if is_desktop { manual::DESKTOP_EXAMPLES } else { manual::EXAMPLES };
            let examples = examples.iter().map(|example| format!("  {example}\n")).collect::<String>();
            let text =
                format!("Each line is a command, such as:\n{examples}`help` lists them all, and `exit` ends the run.");
            terminal::note_text(Line::default(), Tone::Faint, &text);
            self.explain_resuming();
        } else if self.are_attended() {
            terminal::note(Line::of(Tone::Faint, "Type a task, or `exit` to end the run. Ctrl-C stops a task."));
        }
    }

    fn explain_resuming(&self) {
        self.fork.iter().for_each(|_| terminal::note(Line::of(Tone::Faint, RESUME_HELP)));
    }

    pub fn is_manual(&self) -> bool {
        self.manual
    }

    /// Whether a person will get the prompt, and so can put right a task that went wrong.
    pub fn are_attended(&self) -> bool {
        self.prompt.as_ref().is_some_and(|prompt| prompt.is_terminal())
    }

    /// Later lines rest on the one that did not finish.
    pub fn drop_script(&mut self) {
        if !self.script.is_empty() {
            let count = terminal::words::counted(self.script.len(), "line");
            terminal::note(Line::of(Tone::Doubtful, format!("Skipped the rest of the file: {count}.")));
        }
        self.script.clear();
    }

    pub async fn next(&mut self) -> Result<Next> {
        loop {
            let task = match (self.script.pop_front(), &self.prompt) {
                (Some(task), _) => task,
                (None, None) => return Ok(Next::Exit),
                (None, Some(prompt)) => match prompt.read(PROMPT).await? {
                    Typed::Line(line) => Task { instruction: line.trim().to_owned(), place: None },
                    Typed::CtrlC => return Ok(Next::CtrlC),
                    Typed::End => return Ok(Next::Exit),
                },
            };
            match task.instruction.as_str() {
                "" => {}
                line if is_exit(line) => return Ok(Next::Exit),
                line if self.manual && is_help(line) => {
                    terminal::note_text(Line::default(), Tone::Plain, manual::HELP);
                    self.explain_resuming();
                }
                // A mistyped line is kept out of the log, where a password in it would never be recognised.
                line if self.manual
                    && let Err(problem) = self.check(line) =>
                {
                    ensure!(self.are_attended(), problem);
                    terminal::report_error(&anyhow!(problem));
                }
                _ => return Ok(Next::Task(task)),
            }
        }
    }
}

fn is_exit(line: &str) -> bool {
    line.eq_ignore_ascii_case("exit")
}

fn is_help(line: &str) -> bool {
    line.eq_ignore_ascii_case("help")
}
