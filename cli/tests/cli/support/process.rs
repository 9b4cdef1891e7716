//! A reenact that is still running: its terminal, its signals and its browser.

use std::{
    fs::{self, File},
    io::{Read, Write},
    thread,
    time::Duration,
};

use nix::{
    pty::{Winsize, openpty},
    sys::{
        signal::{Signal, kill},
        termios::{LocalFlags, tcgetattr},
    },
    unistd::Pid,
};
use tokio::{
    process::{Child, Command},
    sync::watch,
    time::timeout,
};

use super::{Project, project::PATIENCE};

pub fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().unwrap() as i32), signal).unwrap();
}

pub async fn browser_processes(project: &Project) -> usize {
    processes(project).await.len()
}

/// The id and the command line of each process of the project's browsers.
pub async fn processes(project: &Project) -> Vec<(Pid, String)> {
    let listing = Command::new("ps").args(["-A", "-ww", "-o", "pid=,pgid=,args="]).output().await.unwrap();
    let (folder, listing) = (project.path(""), String::from_utf8_lossy(&listing.stdout));
    let rows: Vec<Vec<_>> = listing.lines().map(|line| line.split_whitespace().collect()).collect();
    let has_profile_there = |row: &[&str]| row.iter().any(|word| word.contains(folder.to_str().unwrap()));
    // A renderer need not name the profile, and may outlive the leader of its group.
    let is_helper = |row: &[&str]| {
        row.iter().any(|word| word.starts_with("--type="))
            && (rows.iter().any(|leader| leader[0] == row[1] && has_profile_there(leader))
                || fs::read_link(format!("/proc/{}/cwd", row[0])).is_ok_and(|cwd| cwd == folder))
    };
    let own = rows.iter().filter(|row| has_profile_there(row) || is_helper(row));
    own.map(|row| (Pid::from_raw(row[0].parse().unwrap()), row[2..].join(" "))).collect()
}

pub async fn browser_exits(project: &Project) {
    let gone = async {
        while browser_processes(project).await > 0 {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    timeout(PATIENCE, gone).await.expect("the browser outlives reenact");
}

/// A pseudo-terminal that a test types at.
pub struct Terminal {
    keyboard: File,
    screen: watch::Receiver<String>,
    /// How much of the screen has been matched.
    seen: usize,
}

impl Terminal {
    pub fn spawn(mut command: Command) -> (Self, Child) {
        let pty = openpty(&Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        let side = || pty.slave.try_clone().unwrap();
        let child = command.env("TERM", "xterm").stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
        let keyboard = File::from(pty.master);
        let (mut output, (shown, screen)) = (keyboard.try_clone().unwrap(), watch::channel(String::new()));
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shown.send_modify(|screen| *screen += &String::from_utf8_lossy(&buffer[..length]));
            }
        });
        (Self { keyboard, screen, seen: 0 }, child)
    }

    /// Waits for `text` to appear after whatever was waited for before.
    pub async fn shows(&mut self, text: &str) {
        let appears = self.screen.wait_for(|screen| screen[self.seen..].contains(text));
        let _ = timeout(PATIENCE, appears).await;
        let screen = self.screen.borrow();
        self.seen +=
            screen[self.seen..].find(text).unwrap_or_else(|| panic!("no {text:?} in:\n{}", *screen)) + text.len();
    }

    /// Types once the line editor is reading, which it announces by turning bracketed paste on.
    pub async fn type_at_prompt(&mut self, keys: &str) {
        self.shows("\x1b[?2004h").await;
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn echoes(&self) -> bool {
        tcgetattr(&self.keyboard).unwrap().local_flags.contains(LocalFlags::ECHO)
    }
}
