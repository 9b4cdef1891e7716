//! With a window, on a virtual display.

use std::process::Stdio;

use nix::sys::signal::Signal;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::Studio;
use crate::support::{
    Output,
    process::{Terminal, signal},
};

const COMMANDS: &str = "click \"User\"\ntype guest";

struct Display {
    server: Child,
    name: String,
}

impl Display {
    async fn start() -> Self {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-screen", "0", "1600x1200x24"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn().unwrap();
        let number = BufReader::new(server.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
        Self { server, name: format!(":{number}") }
    }

    fn showing(&self, mut command: Command) -> Command {
        command.env("DISPLAY", &self.name);
        command
    }
}

impl Drop for Display {
    /// A kill would leave its socket behind.
    fn drop(&mut self) {
        signal(&self.server, Signal::SIGTERM);
    }
}

#[tokio::test]
async fn a_paused_replay_waits_for_enter() {
    let (display, studio) = (Display::start().await, Studio::new([]).await);
    studio.record_lines(COMMANDS, "/ --manual").await.exits(0);
    let project = studio.go_offline();

    let (mut terminal, child) = Terminal::spawn(display.showing(project.command("replay --pause-at 0")));
    terminal.shows("Paused.").await;
    terminal.type_at_prompt("\r").await;
    terminal.shows("paused at step 0").await;
    Output::at_exit(child).await.exits(0);
}

#[tokio::test]
async fn a_recording_with_a_window_replays_with_and_without_one() {
    let (display, studio) = (Display::start().await, Studio::new([]).await);
    studio.project.write("commands.txt", COMMANDS);
    Output::of(&mut display.showing(studio.record("/ --manual -i commands.txt --headed"))).await.exits(0);
    let project = studio.go_offline();

    let run = project.json("show last").await;
    assert_eq!(run["settings"]["headless"], "false");
    assert!(run["steps"][2]["controls"].as_str().unwrap().contains("value=\"guest\""), "{run}");
    super::assert_replays(&project, "last", 3).await;
    Output::of(&mut display.showing(project.command("replay --headed"))).await.exits(0);
}
