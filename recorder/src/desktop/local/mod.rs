//! A fresh TigerVNC desktop on this machine, inside bubblewrap. It never runs unconfined.

mod confinement;
mod network;

use std::{
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{
            fs::{DirBuilderExt, FileTypeExt},
            net,
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Mutex, PoisonError, mpsc},
    time::Duration,
};

use async_trait::async_trait;
use command_fds::{CommandFdExt, FdMapping};
pub use confinement::require_parts;
use reenact_store::event::Viewport;
use tokio::{net::UnixStream, time::Instant};

use self::{confinement::Confinement, network::Gateway};
use super::{DesktopOptions, Machine, Stream};
use crate::{
    Error, Result,
    browser::{NetworkPolicy, Profile, Proxy},
    describe,
};

const SCREEN_SIDES: std::ops::RangeInclusive<u32> = 100..=4096;
const START_BOUND: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(10);
const ERROR_OUTPUT: &str = "stderr.txt";
const REPORT: &str = "sandbox.json";

/// Killed, with everything in it, when dropped or when reenact ends in any way.
pub struct LocalDesktop {
    child: Mutex<Child>,
    /// The session ends when this closes, which covers the moments before bubblewrap watches its parent.
    _lifeline: net::UnixStream,
    /// Bubblewrap dies with the thread that started it, so one stays for as long as this does.
    _parent: mpsc::Sender<()>,
    _gateway: Option<Gateway>,
    /// The sandbox's own `/proc`.
    processes: PathBuf,
    folder: Folder,
}

struct Folder {
    /// Only its owner may enter it, since whoever reaches the socket drives the desktop.
    private: File,
    profile: Profile,
}

impl Folder {
    fn create() -> io::Result<Self> {
        let profile = Profile::create()?;
        fs::DirBuilder::new().mode(0o700).create(profile.path("desktop"))?;
        Ok(Self { private: File::open(profile.path("desktop"))?, profile })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.profile.path("desktop").join(name)
    }

    /// The same place by a path that is short enough for a socket, however deep the folder lies.
    fn socket(&self, name: &str) -> PathBuf {
        format!("/proc/self/fd/{}/{name}", self.private.as_raw_fd()).into()
    }
}

impl LocalDesktop {
    /// Returns once the terminal is up. `vnc_arguments` take the place of those that turn off the VNC server's
    /// password and pointer.
    pub async fn start(
        options: &DesktopOptions,
        screen: Viewport,
        timezone: &str,
        vnc_arguments: Option<&[&str]>,
    ) -> Result<Self> {
        require_parts(options.has_network)?;
        if ![screen.width, screen.height].iter().all(|side| SCREEN_SIDES.contains(side)) {
            let (least, most) = SCREEN_SIDES.into_inner();
            return Err(Error::Setup(format!("a local desktop has sides of {least} to {most} pixels")));
        }
        let allowed_hosts = options.allowed_hosts.clone();
        let policy = NetworkPolicy { allowed_hosts, closes_this_machine: true, ..NetworkPolicy::default() };
        let proxy = options.has_network.then(|| Proxy::start(policy, true)).transpose()?;
        let vnc_arguments = vnc_arguments.unwrap_or(&["-SecurityTypes", "None", "-nocursor"]);
        let starting = async {
            let folder = Folder::create()?;
            let (guest, handover) = (&folder.path("guest"), &folder.path("handover"));
            confinement::write_guest_files(guest)?;
            fs::create_dir(handover)?;
            let gateway = proxy.map(|proxy| Gateway::open(&folder.socket("guest/proxy"), proxy)).transpose()?;
            let shared = options.shared_folder.as_deref();
            let command = Confinement { guest, handover, shared, screen, timezone, vnc_arguments }.command()?;
            let mut desktop = Self::spawn(command, folder, gateway)?;
            desktop.take_over().await?;
            io::Result::Ok(desktop)
        };
        starting.await.map_err(|error| Error::Setup(format!("cannot start a local desktop: {error}")))
    }

    fn spawn(mut command: Command, folder: Folder, gateway: Option<Gateway>) -> io::Result<Self> {
        // A descriptor that reenact was started with, such as a locked folder's, would be a way out.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let (lifeline, their_lifeline) = net::UnixStream::pair()?;
        let report = FdMapping { parent_fd: File::create(folder.path(REPORT))?.into(), child_fd: 3 };
        command.stdin(OwnedFd::from(their_lifeline)).stdout(Stdio::null());
        // Ctrl-C in the terminal stops a task, not the desktop.
        command.stderr(File::create(folder.path(ERROR_OUTPUT))?).process_group(0);
        command.fd_mappings(vec![report]).map_err(io::Error::other)?;
        let ((started, child), (parent, dropped)) = (mpsc::channel(), mpsc::channel::<()>());
        std::thread::Builder::new().name("desktop".into()).spawn(move || {
            let _ = started.send(command.spawn());
            drop(command);
            let _ = dropped.recv();
        })?;
        let child = Mutex::new(child.recv().map_err(io::Error::other)??);
        Ok(Self { child, _lifeline: lifeline, _parent: parent, _gateway: gateway, processes: PathBuf::new(), folder })
    }

    /// Waits for the desktop, and moves its socket out of its reach before anyone has acted on it.
    async fn take_over(&mut self) -> io::Result<()> {
        let (began, handover) = (Instant::now(), self.folder.path("handover"));
        while !handover.join("ready").exists() {
            if self.has_exited() || began.elapsed() > START_BOUND {
                return Err(io::Error::other(self.last_words()));
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        fs::rename(handover.join("vnc"), self.folder.path("vnc"))?;
        fs::remove_dir_all(handover)?;
        if !fs::symlink_metadata(self.folder.path("vnc"))?.file_type().is_socket() {
            return Err(io::Error::other("its VNC server made no socket"));
        }
        let report: serde_json::Value = serde_json::from_slice(&fs::read(self.folder.path(REPORT))?)?;
        self.processes = format!("/proc/{}/root/proc", report["child-pid"]).into();
        Ok(())
    }

    fn has_exited(&self) -> bool {
        !matches!(self.child.lock().unwrap_or_else(PoisonError::into_inner).try_wait(), Ok(None))
    }

    fn last_words(&self) -> String {
        let output = fs::read_to_string(self.folder.path(ERROR_OUTPUT)).unwrap_or_default();
        match output.lines().rfind(|line| line.contains(char::is_lowercase)).map(|line| describe::escaped(line, 300)) {
            _ if !self.has_exited() => format!("its terminal did not open within {} s", START_BOUND.as_secs()),
            Some(line) if line.starts_with("bwrap") => format!(
                "{line}. Bubblewrap needs user namespaces, which a container or AppArmor may forbid; allow them, or use \
                 --desktop vnc://HOST:PORT"
            ),
            line => line.unwrap_or("it exited".into()),
        }
    }

    /// A connection to its VNC server.
    pub async fn socket(&self) -> io::Result<UnixStream> {
        UnixStream::connect(self.folder.socket("vnc")).await
    }
}

#[async_trait]
impl Machine for LocalDesktop {
    fn place(&self) -> String {
        "a local desktop".into()
    }

    /// The server listens before the terminal opens, so there is nothing to wait for.
    async fn connect(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(self.socket().await.map_err(|_| Error::Setup("the desktop has exited".into()))?))
    }

    fn is_busy(&self) -> bool {
        let within = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut threads = within(&self.processes).flat_map(|process| within(&process.join("task")));
        threads.any(|thread| {
            // The state follows the name, which is in brackets. R is running, and D waiting for a disk.
            let stat = fs::read_to_string(thread.join("stat")).unwrap_or_default();
            stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with(['R', 'D']))
        })
    }
}

impl Drop for LocalDesktop {
    fn drop(&mut self) {
        let child = self.child.get_mut().unwrap_or_else(PoisonError::into_inner);
        let _ = child.kill();
        let _ = child.wait();
    }
}
