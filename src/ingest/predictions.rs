//! What a function's accesses and loops are predicted to cost, for the block that it is assumed to run in.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::OpenFunction;
use crate::analysis::Obstacle;
use crate::analysis::access::{self, Access, Layout, Threads};
use crate::analysis::timing::{self, Schedule};
use crate::sync::lock;

/// Enough for the largest wheels.
const MOST_KEPT_BYTES: usize = 256 << 20;
/// Enough to find most kernels that a library repeats.
const MOST_RECENT_BYTES: usize = 48 << 20;

type Found = Result<Arc<[Access]>, Obstacle>;
type Key = (u128, Threads);

/// The accesses of each distinct piece of code. Libraries repeat kernels, and one query may scan them several times.
#[derive(Default)]
pub(super) struct KeptAccesses {
    found: Mutex<HashMap<Key, Arc<OnceLock<Found>>>>,
    bytes: AtomicUsize,
}

impl KeptAccesses {
    fn forget_if_large(&self) {
        if self.bytes.load(Ordering::Relaxed) > MOST_RECENT_BYTES {
            self.bytes.store(0, Ordering::Relaxed);
            lock(&self.found).clear();
        }
    }

    fn get_or_compute(&self, key: Key, find: impl FnOnce() -> Found) -> Found {
        let place = match self.bytes.load(Ordering::Relaxed) < MOST_KEPT_BYTES {
            true => lock(&self.found).entry(key).or_default().clone(),
            false => lock(&self.found).get(&key).cloned().unwrap_or_default(),
        };
        let count = |accesses: &Arc<[Access]>| {
            _ = self
                .bytes
                .fetch_add(size_of_val(&**accesses), Ordering::Relaxed)
        };
        place.get_or_init(|| find().inspect(count)).clone()
    }
}

impl OpenFunction {
    pub fn accesses(&self) -> Option<&[Access]> {
        let find = || {
            let (analysis, threads) = (self.analysis()?, self.threads());
            let find = || access::accesses(&analysis, threads).map(Arc::from);
            let inputs = &self.image.inputs;
            if inputs.is_last_scan() {
                inputs.accesses.forget_if_large();
            }
            self.known(match analysis.digest() {
                Some(digest) => inputs.accesses.get_or_compute((digest, threads), find),
                None => find(),
            })
        };
        self.memo.get_or_compute(find).as_deref()
    }

    pub fn layouts(&self) -> Option<Vec<Layout>> {
        let conflicts = |access: &Access| {
            access.is_shared() && access.cost.is_ok_and(|cost| cost.actual > cost.ideal)
        };
        if !self.accesses()?.iter().any(conflicts) {
            return Some(Vec::new());
        }
        self.known(access::layouts(&self.analysis()?, self.threads()))
    }

    /// For each loop.
    pub fn schedules(&self) -> &[Option<Schedule>] {
        let find = || {
            let analysis = self.analysis()?;
            self.known(timing::schedules(&analysis, || {
                self.accesses().unwrap_or_default()
            }))
        };
        self.memo
            .get_or_compute(find)
            .as_deref()
            .unwrap_or_default()
    }

    fn threads(&self) -> Threads {
        let is_shape = self.image.launch.block.is_some()
            || self.image.file.sidecar.is_some()
            || self
                .info()
                .is_some_and(|info| info.required_threads.is_some());
        match self.block() {
            Some(block) if is_shape => Threads::Shape(block.0),
            Some(block) => Threads::Count(block.threads()),
            None => Threads::Unknown,
        }
    }
}
