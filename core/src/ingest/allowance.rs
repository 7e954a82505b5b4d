//! Bounds all that one input unpacks to. Limits on each member would multiply as archives nest.
//!
//! An archive divides what it has among its members by their stored size, so the order in which
//! threads reach them decides nothing. A stream has only one order, and its members draw on it in turn.

use crate::container::{Entry, Packed};
use crate::error::Fault;

const LEAST_BYTES: u64 = 1 << 30;
/// Twice what Deflate can reach, so that one zip archive alone never runs out.
const MAX_RATIO: u64 = 2000;
/// What a member or an image is charged for being listed.
const LISTING_BYTES: u64 = 16 << 10;
/// Of one tar or cpio archive or one container image. Each takes a row, however small it is.
const MAX_MEMBERS: usize = 1_000_000;

pub fn check_count(members: usize) -> Result<(), Fault> {
    let why = || Fault::too_large(format!("it has more than {MAX_MEMBERS} members"));
    (members <= MAX_MEMBERS).then_some(()).ok_or_else(why)
}

/// What a member of these sizes has cost. One that claims too much was never unpacked.
pub fn of_listing(size: u64, stored_size: u64) -> u64 {
    LISTING_BYTES + size.min(stored_size.saturating_mul(MAX_RATIO))
}

/// The bytes that a file's content may yet unpack to.
#[derive(Clone, Copy)]
pub struct Allowance(u64);

impl Allowance {
    pub const NONE: Self = Self(0);

    pub fn of_input(size: usize) -> Self {
        Self((size as u64).saturating_mul(MAX_RATIO).max(LEAST_BYTES))
    }

    pub fn after_listing(self, count: usize) -> Result<Self, Fault> {
        self.spend((count as u64).saturating_mul(LISTING_BYTES))
    }

    /// What is left for the content of a member, once it is unpacked.
    pub fn of_member(self, member: &Packed, archive_size: usize) -> Result<Self, Fault> {
        let share = u128::from(self.0) * member.range.len() as u128 / archive_size as u128;
        Self(share as u64).spend(member.checked_size()? as u64)
    }

    pub fn admit(self, entries: &[Entry]) -> Result<(), Fault> {
        let mut left = self.after_listing(entries.len())?;
        for group in entries.chunk_by(|a, b| a.payload == b.payload) {
            // One that is too large by itself is never unpacked, and spoils no other.
            if let Ok(whole) = group[0].payload.checked_size() {
                let parts = group.iter().map(Entry::size).fold(0, u64::saturating_add);
                left = left.spend(parts.max(whole as u64))?;
            }
        }
        Ok(())
    }

    pub fn spend(self, bytes: u64) -> Result<Self, Fault> {
        self.0.checked_sub(bytes).map(Self).ok_or_else(|| {
            Fault::too_large(format!(
                "its content takes more than {MAX_RATIO} times the bytes that store it"
            ))
        })
    }
}
