//! The browser as a child process.

pub mod detect;
pub mod flags;
mod profile;
pub mod space;

use std::{
    env,
    fs::{self, File},
    io,
    os::unix::{net::UnixStream, process::CommandExt},
    process::{Child, Command, Stdio},
};

use command_fds::{CommandFdExt, FdMapping};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use self::detect::Executable;
pub use self::profile::Profile;
use super::cdp::Pipe;

const ERROR_OUTPUT: &str = "stderr.txt";

/// Killed, with everything that it started, when dropped.
pub struct Process {
    child: Child,
    profile: Profile,
}

impl Process {
    pub fn spawn(
        executable: &Executable,
        arguments: &[String],
        variables: &[(&str, &str)],
    ) -> io::Result<(Self, Pipe)> {
        // Abandoned profiles may be what fills the disk.
        if let Some(full) =
            space::shortage(0).inspect(|_| profile::sweep(&env::temp_dir())).and_then(|_| space::shortage(0))
        {
            return Err(io::Error::other(full));
        }
        let profile = Profile::create()?;
        let (commands, their_commands) = UnixStream::pair()?;
        let (messages, their_messages) = UnixStream::pair()?;
        let temporary = profile.path("tmp");
        fs::create_dir(&temporary)?;
        let child = Command::new(&executable.path)
            .arg(format!("--user-data-dir={}", profile.path("data").display()))
            .args(arguments)
            .envs(variables.iter().copied())
            .env("TMPDIR", temporary)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(profile.path(ERROR_OUTPUT))?)
            // Ctrl-C in the terminal stops a task, not the browser.
            .process_group(0)
            .fd_mappings(vec![
                FdMapping { parent_fd: their_commands.into(), child_fd: 3 },
                FdMapping { parent_fd: their_messages.into(), child_fd: 4 },
            ])
            .map_err(io::Error::other)?
            .spawn()?;
        Ok((Self { child, profile }, Pipe::new(commands, messages)?))
    }

    /// A new folder for files that go with it, and at the latest when the browser does.
    pub fn scratch(&self) -> io::Result<TempDir> {
        TempDir::new_in(self.profile.path(""))
    }

    /// The line of the browser's error output that best explains why it exited.
    pub fn last_words(&self) -> Option<String> {
        let output = fs::read_to_string(self.profile.path(ERROR_OUTPUT)).ok()?;
        let lines = || output.lines().rev().filter(|line| !line.trim().is_empty() && !line.contains("dbus"));
        lines().find(|line| line.contains("FATAL")).or_else(|| lines().next()).map(str::to_owned)
    }
}

/// Drops something that holds a process, without holding up other runs while that exits.
pub async fn discard(holder: impl Send + 'static) {
    let _ = tokio::task::spawn_blocking(|| drop(holder)).await;
}

impl Drop for Process {
    fn drop(&mut self) {
        // The profile is thrown away, so there is nothing to shut down in good order.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}
