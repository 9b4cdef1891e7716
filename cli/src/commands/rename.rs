use anyhow::{Context, Result};
use reenact_store::rename_run;

use crate::{
    exit::Exit,
    logs::{Found, LogArgs, Logs},
    recording::given_name,
    settings::{self, Settings},
    terminal::{self, Line, Tone, words},
};

/// Give a run another name
///
/// Its id, events and signature stay as they are, and `verify` and `audit` tell of the old name. A baseline takes the
/// other runs of its name along. Touches no live site.
#[derive(clap::Args)]
pub struct Args {
    /// The run to rename
    run: String,
    /// A name that no baseline has
    name: String,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let name = given_name(Some(&args.name))?.context("the new name is empty")?;
    let Found { log, summary } = Logs::new(&args.log, settings)?.one(&args.run)?;
    let path = log.path().to_owned();
    // An open reader would keep the WAL from going.
    drop(log);
    let renamed = rename_run(&path, &summary.id, &name, &settings::operator())?;
    if renamed.is_empty() {
        return terminal::print(Line::plain(format!("{} has that name already", summary.id))).map(|()| Exit::Success);
    }
    terminal::print_all(renamed.iter().map(|run| words::run_line(Tone::Good, "renamed", run)))?;
    let tables = settings.tables();
    if tables.flows.contains_key(&summary.name)
        || tables.ignore.iter().any(|rule| rule.flows.contains(&summary.name))
        || settings.text("login", None)?.as_ref() == Some(&summary.name)
    {
        let (file, old) = (settings::FILE_NAME, &summary.name);
        terminal::note(Line::of(Tone::Doubtful, format!("{file} still names {old}. Change it there too.")));
    }
    Ok(Exit::Success)
}
