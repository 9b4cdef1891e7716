//! Decodes stored content and checks it against its hash.

use std::{collections::VecDeque, sync::Mutex};

use rusqlite::Connection;

use crate::{
    Fault, Hash, Result,
    db::contents,
    format::content::{Content, Stored},
};

const RECENT_ITEMS: usize = 64;
const RECENT_BYTES: usize = 32 << 20;

/// Remembers what it decoded last, which is usually the base of what is asked for next.
#[derive(Default)]
pub struct Loader {
    recent: Mutex<VecDeque<(Hash, Content)>>,
}

/// What decoding needs from the file. It is fetched apart, so that nobody holds the file while decoding.
pub struct Fetched {
    hash: Hash,
    base: Option<Content>,
    lineage: Vec<Stored>,
}

impl Loader {
    pub fn load(&self, db: &Connection, hash: Hash) -> Result<Content, Fault> {
        self.decode(self.fetch(db, hash)?)
    }

    pub fn fetch(&self, db: &Connection, hash: Hash) -> Result<Fetched, Fault> {
        let mut base = None;
        let lineage = contents::lineage(db, hash, |wanted| {
            base = super::lock(&self.recent).iter().find(|(hash, _)| *hash == wanted).map(|(_, found)| found.clone());
            Ok(base.is_some())
        })?;
        Ok(Fetched { hash, base, lineage })
    }

    pub fn decode(&self, Fetched { hash, base, lineage }: Fetched) -> Result<Content, Fault> {
        let content = lineage.iter().rev().try_fold(base, |base, stored| stored.unpack(base).map(Some))?;
        let content = content.filter(|content| lineage.is_empty() || content.hash() == hash);
        let content = content.ok_or_else(|| Fault::Damaged("it does not match its hash".into()))?;
        if !lineage.is_empty() && content.bytes().len() <= RECENT_BYTES {
            let mut recent = super::lock(&self.recent);
            recent.push_front((hash, content.clone()));
            recent.truncate(RECENT_ITEMS);
            while recent.iter().map(|(_, content)| content.bytes().len()).sum::<usize>() > RECENT_BYTES {
                recent.pop_back();
            }
        }
        Ok(content)
    }
}
