//! Reuses the buffers that images are unpacked into. Fresh pages would cost half as much again
//! as unpacking does.

use std::collections::TryReserveError;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use crate::sync::lock;

/// The allocator reuses smaller buffers well by itself, and larger ones are too much to hold.
const POOLED_SIZES: RangeInclusive<usize> = 128 << 10..=48 << 20;

static SPARE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// An empty buffer with room for `size` bytes. Pages cost nothing until they are written, so a
/// false size takes no memory.
pub fn take(size: usize) -> Result<Vec<u8>, TryReserveError> {
    let spare = POOLED_SIZES.contains(&size).then(|| lock(&SPARE).pop());
    let mut buffer = spare.flatten().unwrap_or_default();
    buffer.try_reserve_exact(size)?;
    Ok(buffer)
}

pub fn give_back(mut buffer: Vec<u8>) {
    let mut spare = lock(&SPARE);
    if POOLED_SIZES.contains(&buffer.capacity()) && spare.len() < rayon::current_num_threads() {
        buffer.clear();
        spare.push(buffer);
    }
}
