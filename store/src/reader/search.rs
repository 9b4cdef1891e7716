//! Finding runs by their words.

use super::Log;
use crate::{
    Fault, Result, RunSummary,
    db::{runs, word_index},
    words::Words,
};

impl Log {
    /// The runs, oldest first, in which each word of `query` starts some word of an instruction, of what the model
    /// said, or of a page. Case is ignored, and a query without a word finds nothing.
    pub fn search(&self, query: &str) -> Result<Vec<RunSummary>> {
        let starts = Words::of(query);
        if starts.iter().next().is_none() {
            return Ok(Vec::new());
        }
        self.locating(|| {
            let (rows, [indexed, matching]) = self.query(|db| {
                let rows = runs::all(db)?;
                let keys: Vec<_> = rows.iter().map(|row| row.key).collect();
                Ok((rows, word_index::search(db, &keys, &starts)?))
            })?;
            let mut found = Vec::new();
            for row in rows {
                if matching.contains(&row.key)
                    || (!indexed.contains(&row.key) && self.words(&row.summary.id)?.has_all(&starts))
                {
                    found.push(self.current_summary(row)?);
                }
            }
            Ok(found)
        })
    }

    pub(crate) fn words(&self, id: &str) -> Result<Words, Fault> {
        let mut words = Words::default();
        self.read_events(id, |entry| words.add_event(&entry.event, &|blob| self.load_blob(&self.loader, blob)))?;
        Ok(words)
    }
}
