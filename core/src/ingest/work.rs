//! Counts of the work done, for progress and to show what a query paid for.

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Debug, Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Debug, Default)]
pub struct Work {
    pub files_explored: Counter,
    /// Images that were unpacked and parsed.
    pub images_read: Counter,
    /// Functions whose code was looked at.
    pub functions_analysed: Counter,
    /// Bytes of the images that running queries have to visit, and have visited.
    pub bytes_planned: Counter,
    pub bytes_scanned: Counter,
    /// Runs of nvcc.
    pub compiles_planned: Counter,
    pub compiles_done: Counter,
}
