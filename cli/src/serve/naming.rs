//! Names are shared by the whole log, and `reenact check` runs what they stand for. So only the operator gives them.

use std::sync::Arc;

use axum::{
    extract::{Path, State},
    http::StatusCode,
};
use reenact_store::{RunStatus, rename_run};

use super::{
    App,
    api::NewName,
    live::restore_archives,
    refusal::{Given, Refusal, Reply, blocking},
    visitors::Caller,
};
use crate::{logs::Found, recording::given_name};

/// Nothing if no name is given.
pub fn checked(app: &App, caller: &Caller, name: Option<&str>, replace: bool) -> Reply<Option<String>> {
    let named = given_name(name).map_err(Refusal::bad_input)?;
    let Some(name) = named else { return Ok(None) };
    if !caller.is_operator {
        return Err(Refusal::forbidden("Only the operator can name a run. Open the link that the server printed."));
    }
    let baselines = app.library.log()?.map(|log| log.baselines()).transpose()?.unwrap_or_default();
    if !replace && baselines.iter().any(|baseline| baseline.name == name) {
        return Err(Refusal::not_now(format!("There is already a recording named {name:?}. Choose another name.")));
    }
    Ok(Some(name))
}

pub async fn rename(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path(id): Path<String>,
    Given(asked): Given<NewName>,
) -> Reply<StatusCode> {
    let owner = (app.clone(), caller.clone());
    blocking(move || {
        let Found { log, summary } = app.library.shelf(&caller)?.find(&id)?.clone();
        let name = checked(&app, &caller, Some(&asked.name), asked.name.trim() == summary.name)?;
        let name = name.ok_or_else(|| Refusal::bad_input("The name is empty."))?;
        if summary.status == RunStatus::Running {
            return Err(Refusal::not_now("This run is still going. Close its sandbox first."));
        }
        Ok(rename_run(log.path(), &id, &name, &caller.signature())?)
    })
    .await?;
    restore_archives(&owner.0, &owner.1).await.map(|()| StatusCode::NO_CONTENT)
}
