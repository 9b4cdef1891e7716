use anyhow::{Result, ensure};
use reenact_store::{Log, PublicKey, RunSummary, Seal, Tombstone};

use crate::{
    exit::Exit,
    logs::{self, LogArgs, Logs},
    settings::Settings,
    signing,
    terminal::{self, Line, Tone, progress, words},
};

/// Check that runs are undamaged and unaltered
///
/// Checks each run's hash chain, its signature, and every frame and body that it uses. Only reads the log.
#[derive(clap::Args)]
pub struct Args {
    /// The runs to check [default: the whole log]
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Exit with 3 unless this key signed every run: a public key from `keygen`, or its file
    #[arg(long, value_name = "KEY")]
    public_key: Option<String>,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let signer = args.public_key.as_deref().map(signing::public_key).transpose()?;
    let logs = Logs::new(&args.log, settings)?;
    progress::during("Verifying", || verify(logs, &args.runs, signer))
}

fn verify(mut logs: Logs, runs: &[String], signer: Option<PublicKey>) -> Result<Exit> {
    if runs.is_empty() {
        return verify_log(&*logs.log()?, signer);
    }
    let mut exit = Exit::Success;
    for wanted in runs {
        exit = exit.max(match logs::log_at(wanted)? {
            Some(log) => verify_log(&log, signer)?,
            None => logs.one(wanted).and_then(|found| verify_run(&found.log, &found.summary, signer))?,
        });
    }
    Ok(exit)
}

fn verify_log(log: &Log, signer: Option<PublicKey>) -> Result<Exit> {
    let (runs, tombstones) = (log.runs()?, log.tombstones()?);
    let exit =
        runs.iter().try_fold(Exit::Success, |exit, run| verify_run(log, run, signer).map(|own| exit.max(own)))?;
    let is_gone = |removed: &&Tombstone| runs.iter().all(|run| run.id != removed.id);
    terminal::print_all(tombstones.iter().filter(is_gone).map(|run| {
        let (time, operator) = (words::local_time(run.removed_unix_ms), &run.operator);
        Line::of(Tone::Doubtful, "removed  ").and(Tone::Plain, format!("{}  by {operator} at {time}", run.id))
    }))?;
    log.verify_file()?;
    // With a signer required, success must mean that something was signed.
    ensure!(!runs.is_empty() || (!tombstones.is_empty() && signer.is_none()), "{} has no runs", log.path().display());
    Ok(exit)
}

/// Damage to one run does not keep the others from being checked.
fn verify_run(log: &Log, run: &RunSummary, signer: Option<PublicKey>) -> Result<Exit> {
    let (word, detail, exit) = match log.verify(&run.id) {
        Ok(seal) if signer.is_none_or(|signer| seal == Seal::Signed(signer)) => {
            ("intact", describe(seal), Exit::Success)
        }
        Ok(seal) => ("rejected", format!("not signed by that key, but {}", describe(seal)), Exit::DamagedLog),
        Err(error) if error.is_damage() => ("damaged", error.to_string(), Exit::DamagedLog),
        Err(error) => return Err(error.into()),
    };
    let first_name = log.renamings(&run.id)?.into_iter().next().map(|first| format!(", recorded as {}", first.from));
    let removal = log.tombstones()?.into_iter().rfind(|removed| removed.id == run.id).map(|removed| {
        let time = words::local_time(removed.removed_unix_ms);
        format!(", imported again after {} removed it at {time}", removed.operator)
    });
    let detail = detail + &first_name.unwrap_or_default() + &removal.unwrap_or_default();
    let tone = if exit == Exit::Success { Tone::Good } else { Tone::Bad };
    terminal::print(words::run_line(tone, word, run).and(Tone::Plain, format!("  {detail}")))?;
    Ok(exit)
}

fn describe(seal: Seal) -> String {
    match seal {
        Seal::Signed(signer) => format!("signed by {signer}"),
        Seal::Unsigned => "unsigned".into(),
        Seal::Unsealed => "unsealed: it has no end".into(),
    }
}
