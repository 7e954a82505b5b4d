//! Reuses the buffers that images are unpacked into. Fresh pages would cost half as much again
//! as unpacking does.

use std::sync::Mutex;

use crate::sync::lock;

/// The allocator reuses smaller buffers well by itself.
const LEAST_BYTES: usize = 128 << 10;
/// Pages cost nothing until they are written, so a buffer has room to grow without moving, and
/// its length says how much of it has been. Larger ones are too much to hold.
const CAPACITIES: [usize; 2] = [4 << 20, 64 << 20];

/// The sum of what the caches of the process set aside for it.
static BUDGET: Mutex<usize> = Mutex::new(0);

/// Sorted by length.
static SPARE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

pub fn change_budget(change: impl FnOnce(usize) -> usize) {
    let mut spare = lock(&SPARE);
    let mut budget = lock(&BUDGET);
    *budget = change(*budget);
    spare.clear();
}

/// Once a pass has ended, what follows it can use their pages.
pub fn free_spare() {
    lock(&SPARE).clear();
}

/// A buffer of at least `size` stale bytes, if that size is pooled.
pub fn take(size: usize) -> Option<Vec<u8>> {
    let capacity = (CAPACITIES.into_iter()).find(|&it| (LEAST_BYTES..=it).contains(&size))?;
    let mut spare = lock(&SPARE);
    let is_alike = |it: &Vec<u8>| it.capacity() == capacity;
    // If none is long enough, the longest grows.
    let place = (spare.iter().position(|it| is_alike(it) && it.len() >= size))
        .or_else(|| spare.iter().rposition(is_alike));
    let mut buffer = place.map(|it| spare.remove(it)).unwrap_or_default();
    drop(spare);
    buffer.try_reserve_exact(capacity - buffer.len()).ok()?;
    buffer.resize(buffer.len().max(size), 0);
    Some(buffer)
}

pub fn give_back(buffer: Vec<u8>) {
    if !CAPACITIES.contains(&buffer.capacity()) {
        return;
    }
    let mut spare = lock(&SPARE);
    let held: usize = spare.iter().map(Vec::len).sum();
    if held + buffer.len() <= *lock(&BUDGET) {
        let place = spare.partition_point(|it| it.len() < buffer.len());
        spare.insert(place, buffer);
    }
}
