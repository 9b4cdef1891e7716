//! A recorded run in the place of the decider, of the world and of an outside agent's models.

mod bodies;
mod decider;
mod models;
mod world;

pub use decider::RecordedDecider;
pub(crate) use models::Variations;
pub use models::{Departure, LooseMatch, ModelReport, RecordedModels, RequestChange};
pub use world::RecordedWorld;
