//! A recording that starts on a desktop.

use anyhow::Result;
use reenact_recorder::{
    Session, Settle,
    desktop::{self, DesktopOptions},
};
use reenact_store::{RunWriter, WriterOptions, event::RunStart};

use super::{Beginning, Recording};

impl Beginning for DesktopOptions {
    fn prepare(&self, start: &mut RunStart, _writing: &mut WriterOptions) {
        drop_page_settings(start);
    }

    async fn open(self, Recording { setup, variables, .. }: Recording, writer: &RunWriter) -> Result<Session> {
        let computer = Box::new(desktop::launch(&self, setup.viewport, &setup.timezone, writer.clone()).await?);
        Ok(Session::open_with(variables, computer, writer.clone(), desktop::ADDRESS, &Settle::Quiet).await?)
    }
}

/// They have no effect on a desktop, whose own are in `DesktopStarted`.
pub(super) fn drop_page_settings(start: &mut RunStart) {
    const OF_A_PAGE: [&str; 8] =
        ["url", "viewport", "locale", "timezone", "proxy", "insecure", "http_credentials", "storage_state"];
    start.settings.retain(|key, _| !OF_A_PAGE.contains(&key.as_str()));
}
