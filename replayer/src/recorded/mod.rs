//! A recorded run in the place of the decider and of the world.

mod bodies;
mod decider;
mod world;

pub use decider::RecordedDecider;
pub use world::RecordedWorld;
