//! Makes a check the new baseline.

use reenact_store::{
    Log, Run, RunStatus, RunWriter, SigningKey, WriterOptions,
    event::{Checking, Event, Notice, RunEnd, RunKind, RunStart},
    new_run_id,
};

use crate::{Error, Result, Verdict, diff};

/// Copies a changed check into its baseline's log, as a recording that names its parent. Returns the new run's id, or
/// nothing if the check passed.
pub async fn accept(
    baseline: (&Log, &Run),
    check: (&Log, &Run),
    operator: String,
    signing_key: Option<SigningKey>,
) -> Result<Option<String>> {
    let (old, start) = (&baseline.1.start, &check.1.start);
    if start.kind != RunKind::Check || start.parent.as_ref() != Some(&old.id) {
        return Err(Error::Usage(format!(
            "{} is not a check of the baseline of {}. Check it again",
            start.id, old.name
        )));
    }
    let signals = start.settings.get("compare").map(|list| list.parse()).transpose()?.unwrap_or_default();
    let verdict = diff(baseline, check, signals)?.verdict;
    if verdict == Verdict::Failed || check.1.status != RunStatus::Finished {
        let name = &old.name;
        return Err(Error::Usage(format!(
            "the check of {name} failed, so it cannot be a baseline. Record the flow again with --replace"
        )));
    }
    // A fork is no baseline, so it is only by its check that a flow which it repaired gets one.
    if verdict.passes() && old.kind != RunKind::Fork {
        return Ok(None);
    }
    let mut accepted =
        RunStart { id: new_run_id(), kind: RunKind::Recording, operator, meta: old.meta.clone(), ..start.clone() };
    accepted.name.clone_from(&old.name);
    accepted.settings.insert("accepted_check".into(), start.id.clone());
    let options = WriterOptions {
        scrub: false,
        source: Some(check.0.path().into()),
        replace: true,
        signing_key,
        ..Default::default()
    };
    let entries = check.0.entries(&start.id)?;
    let writer = RunWriter::create(baseline.0.path(), accepted, options)?;
    for entry in entries {
        if !matches!(
            entry.event,
            Event::RunStarted(_)
                | Event::RunEnded(_)
                | Event::Checking(Checking::Reference(_))
                | Event::Notice(Notice::Diverged { .. })
        ) {
            writer.append(entry.event);
        }
    }
    writer.finish(RunEnd::Finished).await?;
    Ok(Some(writer.id().to_owned()))
}
