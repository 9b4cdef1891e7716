//! Lines from standard input. Reading blocks, so it has a thread of its own and the page keeps running.

use std::{
    io::{self, IsTerminal, Write},
    sync::mpsc,
    thread,
};

use anyhow::{Context, Result};
use rustix::termios::{self, OptionalActions, QueueSelector, Termios};
use rustyline::{Behavior, Config, DefaultEditor, error::ReadlineError};
use tokio::sync::oneshot;

use crate::text_file;

const BRACKETED_PASTE_OFF: &[u8] = b"\x1b[?2004l\n";

pub enum Typed {
    Line(String),
    CtrlC,
    End,
}

struct Request {
    prompt: &'static str,
    /// Whether the arrow keys bring the line back. History is never saved, as a task may hold a password.
    remember: bool,
    reply: oneshot::Sender<Result<Typed>>,
}

pub struct Prompt {
    requests: mpsc::Sender<Request>,
    /// The terminal's mode outside the editor. Absent when standard input is no terminal.
    normal_mode: Option<Termios>,
}

impl Prompt {
    pub fn open() -> Self {
        let normal_mode = termios::tcgetattr(io::stdin()).ok();
        let (requests, asked) = mpsc::channel();
        thread::spawn(move || if io::stdin().is_terminal() { serve_terminal(asked) } else { serve_pipe(asked) });
        Self { requests, normal_mode }
    }

    /// Whether a person can be asked.
    pub fn is_terminal(&self) -> bool {
        self.normal_mode.is_some()
    }

    pub async fn read(&self, prompt: &'static str) -> Result<Typed> {
        self.request(prompt, true).await
    }

    /// Reads the answer to a question. What was typed before the question appeared does not count.
    pub async fn ask(&self, question: &'static str) -> Result<Typed> {
        if self.is_terminal() {
            termios::tcflush(io::stdin(), QueueSelector::IFlush)?;
        }
        self.request(question, false).await
    }

    async fn request(&self, prompt: &'static str, remember: bool) -> Result<Typed> {
        let (reply, replied) = oneshot::channel();
        let _ = self.requests.send(Request { prompt, remember, reply });
        replied.await.unwrap_or(Ok(Typed::End)).context("cannot read standard input")
    }
}

impl Drop for Prompt {
    /// A run can end while the editor is reading, and the editor would leave the terminal raw.
    fn drop(&mut self) {
        let (Some(normal), Ok(now)) = (&self.normal_mode, termios::tcgetattr(io::stdin())) else { return };
        if now.local_modes != normal.local_modes {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, normal);
            let _ = io::stderr().write_all(BRACKETED_PASTE_OFF);
        }
    }
}

fn serve_terminal(asked: mpsc::Receiver<Request>) {
    let mut editor = None;
    for Request { prompt, remember, reply } in asked {
        let _ = reply.send(match edit_line(&mut editor, prompt, remember) {
            Ok(line) => Ok(Typed::Line(line)),
            Err(ReadlineError::Interrupted) => Ok(Typed::CtrlC),
            Err(ReadlineError::Eof) => Ok(Typed::End),
            Err(error) => Err(error.into()),
        });
    }
}

fn edit_line(editor: &mut Option<DefaultEditor>, prompt: &str, remember: bool) -> rustyline::Result<String> {
    let editor = match editor {
        Some(editor) => editor,
        None => {
            // The prompt stays out of a redirected stdout.
            let behavior = if io::stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
            editor.insert(DefaultEditor::with_config(Config::builder().behavior(behavior).build())?)
        }
    };
    let line = editor.readline(prompt)?;
    if remember {
        editor.add_history_entry(&line)?;
    }
    Ok(line)
}

fn serve_pipe(asked: mpsc::Receiver<Request>) {
    let mut lines = text_file::lines(io::stdin());
    for request in asked {
        let _ = request.reply.send(lines.next().map_or(Ok(Typed::End), |line| line.map(Typed::Line)));
    }
}
