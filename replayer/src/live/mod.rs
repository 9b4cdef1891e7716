//! The rules for repeating a run on a live site: where it goes, who allowed that, and what it types.

mod origins;

pub use origins::{Exposure, Moves, Site};
pub(crate) use origins::{HOMES_SETTING, changes_state, opening_url};

pub use crate::typed::{PASSWORD_PREFIX, Slot, Typed};
