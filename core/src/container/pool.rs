//! Reuses the buffers that images are unpacked into. Fresh pages would cost half as much again
//! as unpacking does.

use std::sync::Mutex;

use memmap2::MmapMut;

use crate::sync::lock;

/// The allocator reuses smaller buffers well by itself.
const LEAST_BYTES: usize = 128 << 10;
/// Pages cost nothing until they are written, so a buffer has room to grow without moving.
/// Larger ones are too much to hold.
const CAPACITIES: [usize; 2] = [4 << 20, 64 << 20];

/// The sum of what the caches of the process set aside for it.
static BUDGET: Mutex<usize> = Mutex::new(0);

/// Sorted by `used`.
static SPARE: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());

pub struct Buffer {
    pub pages: MmapMut,
    /// How many of its bytes take memory.
    used: usize,
}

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
pub fn take(size: usize) -> Option<Buffer> {
    let capacity = (CAPACITIES.into_iter()).find(|&it| (LEAST_BYTES..=it).contains(&size))?;
    let mut spare = lock(&SPARE);
    let is_alike = |it: &Buffer| it.pages.len() == capacity;
    // If none is long enough, the longest grows.
    let place = (spare.iter().position(|it| is_alike(it) && it.used >= size))
        .or_else(|| spare.iter().rposition(is_alike));
    let found = place.map(|it| spare.remove(it));
    drop(spare);
    let Buffer { pages, used } = found.or_else(|| {
        let pages = MmapMut::map_anon(capacity).ok()?;
        Some(Buffer { pages, used: 0 })
    })?;
    // One call costs half as much as a fault for each page.
    #[cfg(target_os = "linux")]
    if size > used {
        _ = pages.advise_range(memmap2::Advice::PopulateWrite, used, size - used);
    }
    let used = used.max(size);
    Some(Buffer { pages, used })
}

/// Past the budget the shortest go, since a long one can serve in their place.
pub fn give_back(buffer: Buffer) {
    let mut spare = lock(&SPARE);
    let place = spare.partition_point(|it| it.used < buffer.used);
    spare.insert(place, buffer);
    let (mut held, budget) = (
        spare.iter().map(|it| it.used).sum::<usize>(),
        *lock(&BUDGET),
    );
    while held > budget {
        held -= spare.remove(0).used;
    }
}
