//! Results that hold for other functions too. Libraries repeat kernels, and one query may scan them several times.

use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use crate::analysis::access::{Access, Threads};
use crate::analysis::timing::Totals;
use crate::analysis::{LiveCount, Obstacle, Peak};
use crate::sync::lock;

/// Enough for the accesses of the largest wheels.
const MOST_BYTES: usize = 256 << 20;
/// Enough to find most kernels that a library repeats.
const MOST_RECENT_BYTES: usize = 32 << 20;
/// What a result is charged beside its items.
const ENTRY_BYTES: usize = 128;

type Items<T> = Result<Arc<[T]>, Obstacle>;

/// Each is known by a digest of the code, or by the likeness of all that it depends on.
#[derive(Default)]
pub(super) struct KeptResults {
    pub peaks: Kept<u128, Peak>,
    pub live_registers: Kept<u128, LiveCount>,
    pub webs_hashes: Kept<u128, u64>,
    /// With the exact hash, which covers what the code refers to.
    pub dataflow_hashes: Kept<(u128, u64), u64>,
    /// By digest, which later scans can work out with little effort.
    pub accesses: Kept<(u128, Threads), Access>,
    pub like_accesses: Kept<(u128, Threads), Access>,
    pub loop_totals: Kept<(u128, Threads), Option<Totals>>,
}

pub(super) struct Kept<K, T> {
    found: Mutex<HashMap<K, Arc<OnceLock<Items<T>>>>>,
    bytes: AtomicUsize,
}

impl<K, T> Default for Kept<K, T> {
    fn default() -> Self {
        let (found, bytes) = Default::default();
        Self { found, bytes }
    }
}

impl<K: Hash + Eq, T> Kept<K, T> {
    pub fn get_or_find_one(&self, key: Option<K>, find: impl FnOnce() -> Option<T>) -> Option<T>
    where
        T: Copy,
    {
        let found = self.get_or_find(key, false, || Ok(Vec::from_iter(find())));
        found.ok()?.first().copied()
    }

    /// Code that came as text has no key. Unless `is_for_later_scans`, only recent results are kept.
    pub fn get_or_find<List: Into<Arc<[T]>>>(
        &self,
        key: Option<K>,
        is_for_later_scans: bool,
        find: impl FnOnce() -> Result<List, Obstacle>,
    ) -> Items<T> {
        let Some(key) = key else {
            return find().map(List::into);
        };
        let place = {
            let (mut found, bytes) = (lock(&self.found), self.bytes.load(Ordering::Relaxed));
            if !is_for_later_scans && bytes > MOST_RECENT_BYTES {
                self.bytes.store(0, Ordering::Relaxed);
                found.clear();
            }
            match self.bytes.load(Ordering::Relaxed) < MOST_BYTES {
                true => found.entry(key).or_default().clone(),
                false => found.get(&key).cloned().unwrap_or_default(),
            }
        };
        let charged = || {
            let items = find().map(List::into);
            let bytes = ENTRY_BYTES + items.as_deref().map_or(0, size_of_val);
            self.bytes.fetch_add(bytes, Ordering::Relaxed);
            items
        };
        place.get_or_init(charged).clone()
    }
}
