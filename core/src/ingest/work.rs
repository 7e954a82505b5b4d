//! Counts of the work done, for progress and to show what a query paid for.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::Reader;
use crate::container::pool;
use crate::error::{Fault, FaultKind};
use crate::sync::lock;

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
    pass: Mutex<Pass>,
    /// Runs of nvcc.
    pub compiles_planned: Counter,
    pub compiles_done: Counter,
    is_given_up: AtomicBool,
}

impl Work {
    /// From now on, listing files and compiling sources fail, and soon.
    pub fn give_up(&self) {
        self.is_given_up.store(true, Ordering::Relaxed);
    }

    pub fn check_wanted(&self) -> Result<(), Fault> {
        match self.is_given_up.load(Ordering::Relaxed) {
            true => Err(Fault::new(FaultKind::Unreadable, "cancelled")),
            false => Ok(()),
        }
    }

    pub fn pass(&self) -> Pass {
        *lock(&self.pass)
    }
}

/// The scans that run at one time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pass {
    /// From 1.
    pub number: u64,
    /// Bytes of all the images of the inputs, however many the scans visit.
    pub total: u64,
    planned: u64,
    left: u64,
}

impl Pass {
    /// The part of `total` that stands for the work done.
    pub fn done(&self) -> u64 {
        let left = u128::from(self.total) * u128::from(self.left);
        self.total - left.checked_div(self.planned.into()).unwrap_or(0) as u64
    }
}

/// A scan's part of a pass. It completes when dropped, since a scan may end early.
pub struct ScanProgress {
    work: Arc<Work>,
    left: AtomicU64,
}

impl ScanProgress {
    pub fn new(reader: &Reader, bytes: u64) -> Self {
        let total = reader.images.iter().map(|it| it.entry.size()).sum();
        Self::of(reader.work.clone(), total, bytes)
    }

    fn of(work: Arc<Work>, total: u64, bytes: u64) -> Self {
        let mut pass = lock(&work.pass);
        if pass.left == 0 && bytes > 0 {
            (pass.number, pass.total, pass.planned) = (pass.number + 1, total, 0);
        }
        (pass.planned, pass.left) = (pass.planned + bytes, pass.left + bytes);
        drop(pass);
        let left = bytes.into();
        Self { work, left }
    }

    pub fn advance(&self, bytes: u64) {
        self.left.fetch_sub(bytes, Ordering::Relaxed);
        lock(&self.work.pass).left -= bytes;
    }
}

impl Drop for ScanProgress {
    fn drop(&mut self) {
        self.advance(self.left.load(Ordering::Relaxed));
        if self.work.pass().left == 0 {
            pool::free_spare();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_total_stays_that_of_the_inputs_however_many_scans_there_are() {
        let work = Arc::new(Work::default());
        let scan = |bytes| ScanProgress::of(work.clone(), 1000, bytes);
        let seen = || (work.pass().number, work.pass().done(), work.pass().total);
        let (whole, beside) = (scan(1000), scan(1000));
        whole.advance(500);
        assert_eq!(seen(), (1, 250, 1000));
        drop((whole, beside));
        assert_eq!(seen(), (1, 1000, 1000));
        let narrow = scan(10);
        narrow.advance(4);
        assert_eq!(seen(), (2, 400, 1000));
    }
}
