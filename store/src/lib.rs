//! The reenact log: events, frames and bodies in one SQLite file.
//!
//! [`RunWriter`] appends a run and [`Log`] reads runs back. `docs/log-format.md` describes the file.

mod content;
mod db;
mod error;
pub mod event;
mod format;
mod liveness;
mod reader;
mod removal;
mod renaming;
mod run;
mod scrub;
mod signing;
mod summary;
mod transfer;
mod words;
mod writer;

pub use content::{Blob, Frame, Hash, Pixels};
pub use db::delete_log;
pub use error::{Error, Fault, Result};
pub use format::content::MAX_BLOB_BYTES;
pub use reader::{Excerpt, Log};
pub use removal::{Tombstone, finish_removals, remove_runs, trim_to};
pub use renaming::{Renaming, rename_run};
pub use run::{Run, RunStep};
pub use signing::{KeyError, PublicKey, Seal, SigningKey};
pub use summary::{RunStatus, RunSummary};
pub use transfer::{Copied, copy_runs};
pub use writer::{Listener, Reservation, RunWriter, WriterOptions, new_run_id};

#[cfg(test)]
mod testing {
    use proptest::test_runner::{Config, RngSeed};

    pub fn seeded(cases: u32) -> Config {
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
    }
}
