use crate::{Result, event::Event};

/// Appends to one run. Clones share the run.
#[derive(Clone)]
pub struct RunWriter {}

impl RunWriter {
    /// Queues an event without blocking. A failure to write it surfaces at the next [`Self::commit`].
    pub fn append(&self, _event: Event) {}

    /// Returns once everything appended so far is durable.
    pub async fn commit(&self) -> Result<()> {
        Ok(())
    }

    /// Keeps a credential, such as an API key, out of the whole run.
    pub fn conceal(&self, _secret: &str) {}
}
