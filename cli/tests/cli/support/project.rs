use std::{env, fs, path::PathBuf, process::Stdio, time::Duration};

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

/// Only a hang takes this long, even on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// A working folder with a home, a cache and a temporary folder of its own, and none of the developer's settings.
pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        fs::create_dir(project.path("tmp")).unwrap();
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// The names in a folder, sorted.
    pub fn files_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        self.command_under(&[], arguments)
    }

    /// `wrapper` is a command line that reenact's own is added to.
    pub fn command_under(&self, wrapper: &[&str], arguments: &str) -> Command {
        let line = [wrapper, &[env!("CARGO_BIN_EXE_reenact")]].concat();
        let mut command = Command::new(line[0]);
        command
            .args(&line[1..])
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "REENACT_BROWSER"))
            .envs([("HOME", self.path("")), ("TMPDIR", self.path("tmp")), ("REENACT_CACHE", self.path("cache"))])
            .envs([("TZ", "UTC"), ("USER", "tester")])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    pub async fn run(&self, arguments: &str) -> Output {
        Output::of(&mut self.command(arguments)).await
    }

    /// The JSON of a command that must succeed.
    pub async fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).await.exits(0).json()
    }
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub async fn of(command: &mut Command) -> Self {
        Self::at_exit(command.spawn().unwrap()).await
    }

    pub async fn at_exit(child: Child) -> Self {
        let output = tokio::time::timeout(PATIENCE, child.wait_with_output()).await.expect("reenact hangs").unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(text), "no {text:?} in:\n{all}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(!all.contains(text), "{text:?} is in:\n{all}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
