//! Keeps the device code of files that cannot be read again, or only at a high price. It stays on
//! the heap up to a share of the cache's budget, and the rest goes to one temporary file.

use std::sync::{Arc, Mutex};

use super::Cache;
use super::file::Whole;
use super::found::Found;
use super::source::{Origin, Source};
use crate::container::spool::Spool;
use crate::error::Fault;
use crate::sync::lock;

pub struct Store {
    pub cache: Arc<Cache>,
    spool: Arc<Mutex<Spool>>,
}

impl Store {
    pub fn new(cache: &Arc<Cache>) -> Self {
        let (cache, spool) = (cache.clone(), Arc::default());
        Self { cache, spool }
    }

    /// The parts, back to back.
    pub fn keep(&self, parts: &[&[u8]]) -> Result<Arc<Source>, Fault> {
        let size = parts.iter().map(|part| part.len()).sum();
        Ok(Source::new(match self.cache.reserve_for_good(size) {
            _ if size == 0 => Origin::Memory(Vec::new().into()),
            Some(_room) => Origin::Kept {
                bytes: parts.concat().into(),
                _room,
            },
            None => Origin::Spooled(self.spool.clone(), lock(&self.spool).append(parts)?),
        }))
    }

    /// Keeps the payloads of a file's entries, which lie in `bytes`, and points the entries there.
    pub fn keep_payloads(&self, file: &mut Found, bytes: &[u8]) -> Result<(), Fault> {
        // The members of a concatenated group share one payload.
        let mut groups = Vec::from_iter(
            file.content
                .entries
                .chunk_by_mut(|a, b| a.payload == b.payload),
        );
        let parts = Vec::from_iter(groups.iter().map(|it| &bytes[it[0].payload.range.clone()]));
        let whole = std::mem::replace(&mut file.source, self.keep(&parts)?);
        file.whole.get_or_insert(Whole::Source(whole));
        let mut end = 0;
        for (group, part) in groups.iter_mut().zip(parts) {
            (group.iter_mut()).for_each(|entry| entry.payload.range = end..end + part.len());
            end += part.len();
        }
        Ok(())
    }
}
