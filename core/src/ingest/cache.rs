//! All that outlives a scan, under one budget. Libraries repeat kernels and names, and a query may
//! scan them several times.
//!
//! Scans go through the inputs in the same order each time, so evicting the oldest entry would lose
//! each just before it is wanted. What later scans need is therefore kept until the budget is spent.
//! The rest lives in two generations, of which the older is dropped when the younger is full.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use crate::analysis::Obstacle;
use crate::analysis::access::Threads;
use crate::container::pool;
use crate::sync::lock;

/// With what a scan holds, it lets the largest wheels be read in a small CI runner.
const DEFAULT_BUDGET: usize = 432 << 20;
/// What an entry is charged beside its items.
const ENTRY_BYTES: usize = 128;

// The budget's shares, in sixteenths. That of streams is part of that of files, and that of the lasting one.
const FILES: usize = 7;
const STREAMS: usize = 1;
const LASTING: usize = 10;
const GENERATION: usize = 1;
const SPARE_BUFFERS: usize = 4;

/// Each number is a hash of all that the result depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum CacheKey {
    Name(u128),
    Layout(u128),
    Peak(u128),
    LiveRegisters(u128),
    WebsHash(u128),
    /// With the exact hash, which covers what the code refers to.
    DataflowHash(u128, u64),
    /// With a hash of which instructions are spills, and which subroutines the compiler's.
    Census(u128, u64),
    GenericAccesses(u128),
    /// With a hash of where the static variables lie, and of how the code was built.
    UsesDynamicShared(u128, u64),
    /// From a digest of the code, which is cheap, to the hash under which its accesses and barriers are.
    AccessHash(u128),
    Accesses(u128, Threads),
    AccessSummary(u128, Threads),
    LoopTotals(u128, Threads),
    /// With a hash of the launch.
    Barriers(u128, u64),
    /// With a hash of the launch and the GPU.
    Estimate(u128, u64),
}

#[derive(Clone, Copy)]
pub(super) enum Retention {
    Recent,
    Lasting,
}

type Entries = HashMap<CacheKey, Arc<OnceLock<Box<dyn Any + Send + Sync>>>>;

pub struct Cache {
    sixteenth: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    lasting: Entries,
    lasting_bytes: usize,
    young: Entries,
    young_bytes: usize,
    old: Entries,
}

impl State {
    fn find(&self, key: CacheKey) -> Option<&Arc<OnceLock<Box<dyn Any + Send + Sync>>>> {
        ([&self.lasting, &self.young, &self.old].into_iter()).find_map(|entries| entries.get(&key))
    }
}

/// A part of the budget, for bytes that are held elsewhere.
pub(super) struct Reservation(Arc<Cache>, usize);

impl Cache {
    pub fn new(budget: Option<usize>) -> Arc<Self> {
        let (sixteenth, state) = (budget.unwrap_or(DEFAULT_BUDGET) / 16, Mutex::default());
        pool::change_budget(|bytes| bytes + SPARE_BUFFERS * sixteenth);
        Arc::new(Self { sixteenth, state })
    }

    /// Room for the content of a file, if there is any left.
    pub(super) fn reserve(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        self.reserve_within(bytes, FILES)
    }

    /// Room for bytes that can never be dropped, since they cannot be read again.
    pub(super) fn reserve_for_good(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        self.reserve_within(bytes, STREAMS)
    }

    fn reserve_within(self: &Arc<Self>, bytes: usize, share: usize) -> Option<Reservation> {
        let mut state = lock(&self.state);
        (state.lasting_bytes + bytes <= share * self.sixteenth).then(|| {
            state.lasting_bytes += bytes;
            Reservation(self.clone(), bytes)
        })
    }

    pub(super) fn get<V: Any + Clone>(&self, key: CacheKey) -> Option<V> {
        lock(&self.state).find(key)?.get()?.downcast_ref().cloned()
    }

    /// `make` gives the value and its bytes on the heap. Threads that want it meanwhile wait.
    pub(super) fn get_or_insert<V: Any + Clone + Send + Sync>(
        &self,
        key: CacheKey,
        retention: Retention,
        make: impl FnOnce() -> (V, usize),
    ) -> V {
        let mut state = lock(&self.state);
        let share = match retention {
            Retention::Recent => 0,
            Retention::Lasting => LASTING,
        };
        let lasts = state.lasting_bytes < share * self.sixteenth;
        let entry = match state.find(key) {
            Some(entry) => entry.clone(),
            None if lasts => state.lasting.entry(key).or_default().clone(),
            None => state.young.entry(key).or_default().clone(),
        };
        drop(state);
        let value = entry.get_or_init(|| {
            let (value, bytes) = make();
            self.charge(lasts, ENTRY_BYTES + bytes);
            Box::new(value)
        });
        V::clone(value.downcast_ref().expect("a key has one type of value"))
    }

    /// As [`Self::get_or_insert`], for the result of an analysis.
    pub(super) fn items<T: Send + Sync + 'static, List: Into<Arc<[T]>>>(
        &self,
        key: CacheKey,
        retention: Retention,
        find: impl FnOnce() -> Result<List, Obstacle>,
    ) -> Result<Arc<[T]>, Obstacle> {
        self.get_or_insert(key, retention, || {
            let items = find().map(List::into);
            let bytes = items.as_deref().map_or(0, size_of_val);
            (items, bytes)
        })
    }

    fn charge(&self, lasts: bool, bytes: usize) {
        let mut state = lock(&self.state);
        match lasts {
            true => state.lasting_bytes += bytes,
            false => state.young_bytes += bytes,
        }
        if state.young_bytes > GENERATION * self.sixteenth {
            (state.old, state.young_bytes) = (std::mem::take(&mut state.young), 0);
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        pool::change_budget(|bytes| bytes - SPARE_BUFFERS * self.sixteenth);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        lock(&self.0.state).lasting_bytes -= self.1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_entries_share_the_budget() {
        let cache = Cache::new(Some(16_000));
        let file = cache.reserve(7000);
        assert!(file.is_some() && cache.reserve(1).is_none());
        let add = |n| cache.get_or_insert(CacheKey::Peak(n), Retention::Lasting, || (n, 372));
        (0..100).for_each(|n| _ = add(n));
        let held: Vec<u128> = (0..100)
            .filter_map(|n| cache.get(CacheKey::Peak(n)))
            .collect();
        // 3,000 lasting bytes are left, and a generation ends with its third entry.
        assert_eq!(held, [0, 1, 2, 3, 4, 5, 96, 97, 98, 99]);
        drop(file);
        assert!(cache.reserve(4000).is_some());
    }
}
