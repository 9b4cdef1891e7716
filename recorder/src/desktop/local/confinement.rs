//! What a local desktop is made of, and all that it may see of this machine.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    process::Command,
};

use reenact_store::event::Viewport;

use crate::{Error, Result};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// Each program with its Debian package.
const PARTS: [(&str, &str); 4] =
    [("Xvnc", "tigervnc-standalone-server"), ("openbox", "openbox"), ("xterm", "xterm"), ("bash", "bash")];

/// Installed software and its public settings. `/etc` as a whole also has passwords and keys.
const VISIBLE: &str = "/usr /bin /sbin /lib /lib32 /lib64 /var/cache/fontconfig /etc/alternatives /etc/ld.so.cache \
    /etc/fonts /etc/X11 /etc/xdg/openbox /etc/chromium.d /etc/ssl/certs /etc/pki/ca-trust \
    /etc/pki/tls/certs /etc/ca-certificates /etc/inputrc /etc/terminfo /etc/mime.types /etc/os-release";

/// They go to `/opt/desktop`.
const GUEST_FILES: [(&str, &str); 8] = [
    ("session.sh", include_str!("guest/session.sh")),
    ("bashrc", include_str!("guest/bashrc")),
    ("bin/terminal", include_str!("guest/terminal.sh")),
    ("bin/browser", include_str!("guest/browser.sh")),
    ("openbox/menu.xml", include_str!("guest/menu.xml")),
    ("passwd", "user:x:1000:1000::/home/user:/bin/bash\n"),
    ("group", "user:x:1000:\n"),
    ("hosts", "127.0.0.1 localhost desktop\n"),
];

/// Fails with the names of the packages that are missing.
pub fn require_parts(has_network: bool) -> Result<()> {
    if !cfg!(target_os = "linux") {
        return Err(Error::Setup("a local desktop needs Linux; use --desktop tensorlake or vnc://HOST:PORT".into()));
    }
    let inside = PARTS.into_iter().chain(has_network.then_some(("socat", "socat")));
    let inside = inside.filter(|(program, _)| which::which_in(program, Some(SYSTEM_PATH), "/").is_err());
    let outside = which::which("bwrap").is_err().then_some("bubblewrap");
    match outside.into_iter().chain(inside.map(|(_, package)| package)).collect::<Vec<_>>().join(" ") {
        missing if missing.is_empty() => Ok(()),
        missing => Err(Error::Setup(format!("a local desktop lacks a part; on Debian: apt install {missing}"))),
    }
}

pub fn write_guest_files(folder: &Path) -> io::Result<()> {
    GUEST_FILES.into_iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::File::options().write(true).create_new(true).mode(0o700).open(path)?.write_all(text.as_bytes())
    })
}

pub struct Confinement<'a> {
    /// Has the guest files, and is read-only.
    pub guest: &'a Path,
    /// Where the desktop puts its socket: the only folder of this machine that it can write to.
    pub handover: &'a Path,
    pub shared: Option<&'a Path>,
    pub screen: Viewport,
    pub timezone: &'a str,
    pub vnc_arguments: &'a [&'a str],
}

impl Confinement<'_> {
    /// It reports the sandbox's first process on descriptor 3.
    pub fn command(&self) -> io::Result<Command> {
        let words = str::split_whitespace;
        // The sandbox's first process is a copy of bubblewrap, whose environment the others can read.
        let mut command = Command::new(which::which("bwrap").map_err(io::Error::other)?);
        command.env_clear().envs([
            ("PATH", &*format!("/opt/desktop/bin:{SYSTEM_PATH}")),
            ("HOME", "/home/user"),
            ("USER", "user"),
            ("SHELL", "/bin/bash"),
            ("LANG", "C.UTF-8"),
            ("TZ", self.timezone),
            ("DISPLAY", ":1"),
            ("XDG_CONFIG_DIRS", "/opt/desktop:/etc/xdg"),
        ]);
        command.args(words("--unshare-all --unshare-user --uid 1000 --gid 1000 --cap-drop ALL --hostname desktop"));
        command.args(words("--die-with-parent --new-session --info-fd 3"));
        for path in words(VISIBLE) {
            command.args(["--ro-bind-try", path, path]);
        }
        command.args(words("--proc /proc --dev /dev --tmpfs /tmp --tmpfs /home/user --chdir /home/user"));
        // Under root the desktop's user is root to the kernel, which asks for no more to change its settings.
        command.args(words("--remount-ro /proc"));
        command.arg("--ro-bind").arg(self.guest).arg("/opt/desktop");
        for name in ["passwd", "group", "hosts"] {
            command.arg("--ro-bind").arg(self.guest.join(name)).arg(format!("/etc/{name}"));
        }
        command.arg("--bind").arg(self.handover).arg("/run/desktop");
        if let Some(shared) = self.shared {
            command.arg("--ro-bind").arg(shared).arg("/home/user/shared");
        }
        let Viewport { width, height } = self.screen;
        command.args(["sh", "/opt/desktop/session.sh", "-geometry", &format!("{width}x{height}")]);
        // `-r` turns off key repeat, whose count would depend on timing.
        command.args(words("-depth 24 -dpi 96 -r -nolisten tcp -rfbport -1 -rfbunixpath /run/desktop/vnc"));
        command.args(self.vnc_arguments);
        Ok(command)
    }
}
