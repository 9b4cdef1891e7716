//! A desktop in a rented Tensorlake sandbox.
//!
//! Each sandbox is named before it is asked for. So one whose creation went unanswered can be found, and is neither
//! created twice nor left running.

mod api;
mod tunnel;

use std::time::Duration;

pub use api::Account;
use async_trait::async_trait;
use backon::BackoffBuilder;
use reqwest::StatusCode;
use secrecy::SecretString;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::api::{Api, Info};
use super::{Machine, Stream};
use crate::{Error, Result, describe};

const IMAGE: &str = "tensorlake/ubuntu-vnc";
const VNC_PORT: u16 = 5901;
/// The image's published password.
const VNC_PASSWORD: &str = "tensorlake";
/// The service suspends a sandbox that has had no traffic for this long, which covers a power cut.
const IDLE_SECONDS: u32 = 900;
const START_BOUND: Duration = Duration::from_secs(300);
const POLL_EVERY: Duration = Duration::from_millis(500);
const DROP_BOUND: Duration = Duration::from_secs(15);

#[derive(Debug, Clone)]
pub struct Rental {
    pub account: Account,
    /// Starts the name of every sandbox, so that [`terminate_all`] finds them.
    pub owner: String,
    /// For a sandbox that outlasts its renter.
    pub lasting: Option<Lasting>,
}

#[derive(Debug, Clone)]
pub struct Lasting {
    /// The rest of its name.
    pub label: String,
    /// Whether it was rented before. Then none is created.
    pub exists: bool,
    /// Once this is cancelled, closing the desktop leaves the sandbox running.
    pub leave: CancellationToken,
}

/// A name for [`Rental::owner`] that nobody else has.
pub fn new_owner() -> String {
    format!("reenact-{}", reenact_store::new_run_id())
}

/// Those of the sandboxes that `owner` has.
pub async fn labels(account: &Account, owner: &str) -> Result<Vec<String>> {
    let sandboxes = Api::new(account.clone())?.list().await?;
    Ok(sandboxes.iter().filter_map(|sandbox| Some(label_in(sandbox.name.as_ref()?, owner)?.to_owned())).collect())
}

fn label_in<'a>(name: &'a str, owner: &str) -> Option<&'a str> {
    name.strip_prefix(owner)?.strip_prefix('-')
}

/// Terminates the sandboxes of `owner`, but for those with a label in `kept`.
pub async fn terminate_all(account: &Account, owner: &str, kept: &[String]) -> Result<()> {
    let is_doomed = |name: &str| label_in(name, owner).is_some_and(|label| kept.iter().all(|kept| kept != label));
    terminate_named(&Api::new(account.clone())?, is_doomed).await
}

async fn terminate_named(api: &Api, is_doomed: impl Fn(&str) -> bool) -> Result<()> {
    let mut result = Ok(());
    for sandbox in api.list().await?.iter().filter(|sandbox| sandbox.name.as_deref().is_some_and(&is_doomed)) {
        result = result.and(api.terminate(&sandbox.id).await);
    }
    result
}

/// Terminated when it is stopped or dropped.
pub(super) struct Sandbox {
    api: Api,
    name: String,
    info: Option<Info>,
    /// Whether the service may be charging for it.
    may_exist: bool,
    leave: Option<CancellationToken>,
}

impl Sandbox {
    /// Returns once it is running.
    pub async fn rent(rental: Rental, has_network: bool) -> Result<Self> {
        let label = rental.lasting.as_ref().map_or_else(reenact_store::new_run_id, |lasting| lasting.label.clone());
        let may_exist = rental.lasting.as_ref().is_some_and(|lasting| lasting.exists);
        let (name, leave) = (format!("{}-{label}", rental.owner), rental.lasting.map(|lasting| lasting.leave));
        let mut sandbox = Self { api: Api::new(rental.account)?, name, info: None, may_exist, leave };
        let Err(error) = sandbox.start(has_network).await else { return Ok(sandbox) };
        Err(Error::Setup(format!("cannot start a Tensorlake sandbox: {error}")).after_closing(sandbox.stop().await))
    }

    async fn start(&mut self, has_network: bool) -> Result<()> {
        let gone = || Error::Setup("it is gone".into());
        let mut info =
            if self.may_exist { self.find().await?.ok_or_else(gone)? } else { self.create(has_network).await? };
        let began = Instant::now();
        loop {
            self.info = Some(info.clone());
            match info.status.as_str() {
                "running" if info.sandbox_url.is_some() => return Ok(()),
                "terminated" | "failed" | "suspended" => {
                    let reason = info.termination_reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
                    return Err(Error::Setup(describe::escaped(
                        &format!("its status is {}{reason}", info.status),
                        300,
                    )));
                }
                _ if began.elapsed() > START_BOUND => {
                    return Err(Error::Setup(format!("it was not running after {} s", START_BOUND.as_secs())));
                }
                _ => sleep(POLL_EVERY).await,
            }
            info = self.api.get(&info.id).await?.ok_or_else(gone)?;
        }
    }

    async fn create(&mut self, has_network: bool) -> Result<Info> {
        let request = json!({
            "image": IMAGE,
            "name": self.name,
            "resources": {"cpus": 1.0, "memory_mb": 2048},
            "timeout_secs": IDLE_SECONDS,
            "network": {"allow_internet_access": has_network},
        });
        let mut delays = api::backoff().build();
        loop {
            let existed = std::mem::replace(&mut self.may_exist, true);
            let fault = match self.api.create(&request).await {
                Ok(info) => return Ok(info),
                Err(fault) => fault,
            };
            let is_refused = !fault.may_pass() && fault.status != Some(StatusCode::CONFLICT);
            self.may_exist = existed || !(is_refused || fault.is_unsent);
            if is_refused {
                return Err(fault.into());
            }
            let delay = delays.next();
            sleep(delay.unwrap_or_default()).await;
            match if self.may_exist { self.find().await? } else { None } {
                Some(info) => return Ok(info),
                None if delay.is_none() => return Err(fault.into()),
                None => {}
            }
        }
    }

    async fn find(&self) -> Result<Option<Info>> {
        Ok(self.api.list().await?.into_iter().find(|sandbox| sandbox.name.as_ref() == Some(&self.name)))
    }

    /// Returns whether there is something to terminate, which is then the caller's duty.
    fn hand_back(&mut self) -> bool {
        std::mem::take(&mut self.may_exist) && !self.leave.as_ref().is_some_and(CancellationToken::is_cancelled)
    }
}

async fn terminate(api: &Api, name: &str, info: Option<&Info>) -> Result<()> {
    match info {
        Some(info) => api.terminate(&info.id).await,
        None => terminate_named(api, |other| other == name).await,
    }
}

#[async_trait]
impl Machine for Sandbox {
    fn place(&self) -> String {
        format!("Tensorlake sandbox {}", describe::escaped(self.info.as_ref().map_or(&self.name, |info| &info.id), 100))
    }

    async fn connect(&self) -> Result<Box<dyn Stream>> {
        let info = self.info.as_ref().expect("a rented sandbox has been described");
        Ok(Box::new(tunnel::open(&self.api, info, VNC_PORT).await?))
    }

    fn password(&self) -> Option<SecretString> {
        Some(VNC_PASSWORD.into())
    }

    async fn stop(&mut self) -> Result<()> {
        if !self.hand_back() {
            return Ok(());
        }
        // If this is cut short, dropping the sandbox finishes it.
        self.may_exist = true;
        let terminated = terminate(&self.api, &self.name, self.info.as_ref()).await;
        self.may_exist = false;
        let place = self.place();
        terminated.map_err(|error| {
            Error::LeftRunning(format!("{place} may still be running; terminate it in Tensorlake's console: {error}"))
        })
    }
}

impl Drop for Sandbox {
    /// The runtime that rented it may be shutting down, so this has one of its own.
    fn drop(&mut self) {
        if !self.hand_back() {
            return;
        }
        let terminating = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
            let api = Api::new(self.api.account.clone()).ok()?;
            runtime.block_on(async { timeout(DROP_BOUND, terminate(&api, &self.name, self.info.as_ref())).await.ok() })
        };
        std::thread::scope(|scope| drop(scope.spawn(terminating).join()));
    }
}
