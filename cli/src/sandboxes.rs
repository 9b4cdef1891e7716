//! Tensorlake's keys, and a watchdog that terminates this command's sandboxes if the command is killed.

use std::{
    cell::OnceCell,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use reenact_recorder::desktop::tensorlake::{self, Account, Rental};

use crate::{exit::Exit, settings::Settings};

/// A sandbox that was being asked for at the moment of the kill may be listed only this much later.
const SECOND_LOOK: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct WatchdogArgs {
    owner: String,
}

/// Nothing without a key.
pub fn account(settings: &Settings) -> Result<Option<Account>> {
    // A variable that cannot be read is not an unset one: without its URL, the key would go elsewhere.
    let unreadable = OnceCell::new();
    let account =
        Account::from_variables(&|name| settings.variable(name).map_err(|e| unreadable.set(e)).ok().flatten());
    unreadable.into_inner().map_or(Ok(account?), Err)
}

pub fn watched_rental(settings: &Settings) -> Result<Rental> {
    let account = account(settings)?.context("set TENSORLAKE_API_KEY, in the environment or in .env")?;
    let owner = tensorlake::new_owner();
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["sandbox-watchdog", &owner]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let watchdog = command.process_group(0).spawn().context("cannot start the sandboxes' watchdog")?;
    // Its input stays open until this process is gone.
    std::mem::forget(watchdog);
    Ok(Rental { account, owner, lasting: None })
}

pub async fn watch(args: WatchdogArgs, settings: &Settings) -> Result<Exit> {
    let account = account(settings)?.context("TENSORLAKE_API_KEY is not set")?;
    let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await;
    let _ = tensorlake::terminate_all(&account, &args.owner, &[]).await;
    tokio::time::sleep(SECOND_LOOK).await;
    tensorlake::terminate_all(&account, &args.owner, &[]).await?;
    Ok(Exit::Success)
}
