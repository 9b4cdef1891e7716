//! Which runs make up a suite, and which of them are in a shard.

use std::str::FromStr;

use anyhow::{Result, ensure};

use crate::logs::{Found, Logs, is_log_path};

pub struct Flow {
    pub name: String,
    pub file: String,
    /// A log that cannot be read is one failed flow, and no reason to stop the others.
    pub recording: Result<Found>,
    pub alone: bool,
}

impl From<Found> for Flow {
    fn from(found: Found) -> Self {
        let (name, file) = (found.summary.name.clone(), found.log.path().display().to_string());
        Self { name, file, recording: Ok(found), alone: false }
    }
}

pub(super) fn select(wanted: &[String], logs: &mut Logs, shard: Option<Shard>) -> Result<Vec<Flow>> {
    let mut flows = Vec::new();
    for some in wanted.chunks(1).chain(wanted.is_empty().then_some(wanted)) {
        match (logs.several(some), some) {
            (Ok(found), _) => flows.extend(found.into_iter().map(Flow::from)),
            (Err(error), [path]) if is_log_path(path) => {
                flows.push(Flow { name: path.clone(), file: path.clone(), recording: Err(error), alone: false });
            }
            (Err(error), _) => return Err(error),
        }
    }
    let Some(Shard { index, count }) = shard else { return Ok(flows) };
    // Shells order `*.db` by their locale, and every machine must deal the same hands.
    flows.sort_by(|a, b| (&a.file, &a.name).cmp(&(&b.file, &b.name)));
    ensure!(
        index <= flows.len(),
        "shard {index}/{count} is empty. Use at most {} shards, one for each run",
        flows.len()
    );
    Ok(flows.into_iter().skip(index - 1).step_by(count).collect())
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.trim().parse().ok().zip(n.trim().parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard.filter(|shard| (1..=shard.count).contains(&shard.index)).ok_or("use I/N with I from 1 to N, such as 1/4")
    }
}
