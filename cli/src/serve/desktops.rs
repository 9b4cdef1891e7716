//! Which desktops the server offers to whom, and the Tensorlake sandboxes that it has left for its next start.

use std::{
    fs::{File, TryLockError},
    io::{self, Write},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result};
use reenact_recorder::desktop::{
    DesktopOptions, Source, local,
    tensorlake::{self, Lasting, Rental},
};
use reenact_store::{Hash, Run, event::DesktopKind};

use super::{
    App,
    api::SandboxKind,
    live,
    refusal::{Refusal, Reply, blocking},
    visitors::Caller,
};
use crate::{cache::Cache, sandboxes, settings::Settings};

pub struct Desktops {
    has_local: bool,
    rental: Option<Rental>,
    /// Names the sandboxes of this log's server, and is locked while it runs. Without it they end with the server.
    ledger: Option<File>,
    /// A desktop is a shell on this machine or a bill, so strangers get none.
    is_exposed: bool,
}

impl Desktops {
    /// `view` calls no paid service, so `rents` is only for `serve`.
    pub fn new(settings: &Settings, log: &Path, rents: bool, is_exposed: bool) -> Result<Self> {
        let (rental, ledger) = match if rents { sandboxes::account(settings)? } else { None } {
            Some(account) if let Some((ledger, owner)) = open_ledger(&Cache::locate(settings)?, log)? => {
                (Some(Rental { account, owner, lasting: None }), Some(ledger))
            }
            Some(_) => (Some(sandboxes::watched_rental(settings)?), None),
            None => (None, None),
        };
        Ok(Self { has_local: local::require_parts(false).is_ok(), rental, ledger, is_exposed })
    }

    pub async fn left_running(&self) -> Result<usize> {
        let Self { rental: Some(Rental { account, owner, .. }), ledger: Some(_), .. } = self else { return Ok(0) };
        let labels = tensorlake::labels(account, owner).await;
        Ok(labels.context("cannot tell whether Tensorlake sandboxes are still running; look in its console")?.len())
    }

    pub fn kinds(&self, caller: &Caller) -> impl Iterator<Item = SandboxKind> {
        let kinds =
            [(self.has_local, SandboxKind::LocalDesktop), (self.rental.is_some(), SandboxKind::TensorlakeDesktop)];
        let is_allowed = caller.is_operator || !self.is_exposed;
        kinds.into_iter().filter_map(move |(is_there, kind)| (is_there && is_allowed).then_some(kind))
    }
}

/// Also returns the owner's name. Nothing if another server has it.
fn open_ledger(cache: &Cache, log: &Path) -> Result<Option<(File, String)>> {
    let log = Hash::of(std::path::absolute(log)?.as_os_str().as_encoded_bytes());
    let path = cache.file(&format!("sandboxes-{log:?}"))?;
    let open = || {
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        let mut owner = io::read_to_string(&file)?;
        if owner.is_empty() {
            owner = tensorlake::new_owner();
            file.write_all(owner.as_bytes()).and_then(|()| file.sync_all())?;
        }
        io::Result::Ok(Some((file, owner)))
    };
    open().with_context(|| format!("cannot use {}", path.display()))
}

/// The kind of sandbox that repeats `run`.
pub fn kind_of(run: &Run) -> Reply<SandboxKind> {
    Ok(match run.desktop().map(|setup| setup.kind) {
        None => SandboxKind::Browser,
        Some(DesktopKind::Local) => SandboxKind::LocalDesktop,
        Some(DesktopKind::Tensorlake) => SandboxKind::TensorlakeDesktop,
        Some(DesktopKind::Vnc) => {
            return Err(Refusal::bad_input("This run was on a VNC server. Use `reenact check --desktop` for it."));
        }
    })
}

impl App {
    pub(super) fn require_offered(&self, caller: &Caller, kind: SandboxKind) -> Reply<()> {
        let refusal = || Refusal::forbidden("This server does not offer you such a sandbox.");
        self.sandbox_kinds(caller).contains(&kind).then_some(()).ok_or_else(refusal)
    }

    /// The network and the shared folder go only to a desktop that `is_trusted`.
    pub(super) fn desktop(&self, kind: SandboxKind, is_trusted: bool) -> Result<DesktopOptions> {
        let mut options = DesktopOptions::default();
        if is_trusted && kind != SandboxKind::Browser {
            let args = &self.defaults()?.args;
            options = args.desktop.resolve(&self.settings, args.network.named_hosts(&self.settings)?)?;
        }
        if kind == SandboxKind::TensorlakeDesktop {
            // Nothing there could hold it to the allowed hosts.
            options.has_network &= options.allowed_hosts.is_empty();
            options.source = Some(Source::Tensorlake(self.desktops.rental.clone().context("Tensorlake has no key")?));
        }
        Ok(options)
    }

    /// Lets a tab's sandbox outlast the server, under a label that says whose it is. `label` is that of one that has.
    pub(super) fn make_lasting(&self, options: &mut DesktopOptions, caller: &Caller, label: Option<String>) {
        if let (Some(Source::Tensorlake(rental)), Some(_)) = (&mut options.source, &self.desktops.ledger) {
            let new = || format!("{}-{:04x}", caller.visitor.key(), rand::random::<u16>());
            let (exists, leave) = (label.is_some(), self.closing.clone());
            rental.lasting = Some(Lasting { exists, label: label.unwrap_or_else(new), leave });
        }
    }
}

/// Gives each sandbox of the last start back to its visitor, as a new tab. Those that get none are terminated.
pub async fn reattach(app: &Arc<App>) -> Result<()> {
    let Desktops { rental: Some(Rental { account, owner, .. }), ledger: Some(_), .. } = &app.desktops else {
        return Ok(());
    };
    let mut kept = Vec::new();
    for label in tensorlake::labels(account, owner).await? {
        let Some((key, _)) = label.split_once('-') else { continue };
        let caller = Caller { visitor: app.visitors.with_key(key.into()), is_operator: false };
        let (app, own) = (app.clone(), label.clone());
        kept.extend(blocking(move || live::reopen(&app, &caller, own)).await.ok().map(|()| label));
    }
    Ok(tensorlake::terminate_all(account, owner, &kept).await?)
}
