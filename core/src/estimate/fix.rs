//! Flaws, and what changes in a launch when one is taken away.

use std::collections::{BTreeMap, BTreeSet};

use super::execute::WARP;
use crate::analysis::census::edits_bits;
use crate::sass::{Class, Code};

/// Addresses that agree from this bit on are of one buffer.
pub(super) const BUFFER_BIT: u32 = 40;
/// About how much of an array is transposed as one. The lanes of a request must stay within 2 GiB.
const TILE_BYTES: u64 = 1 << 30;

crate::named! {
    /// The values of `fixes.bottleneck`.
    Flaw {
        BankConflicts = "bank conflicts",
        UncoalescedLoads = "uncoalesced loads",
        UncoalescedStores = "uncoalesced stores",
        Spills = "register spills",
        Fp64 = "FP64 arithmetic",
        Occupancy = "occupancy",
    }
}

/// What becomes of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mend {
    ConflictFree,
    Transposed(Rows),
    /// FP64 arithmetic becomes FP32.
    Narrowed,
    Removed,
}

/// By the index of the instruction.
pub type Mends = BTreeMap<usize, Mend>;

/// What differs from the kernel as it was built.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fix {
    pub mends: Mends,
    /// The registers that hold what was spilled.
    pub more_regs: u32,
    /// Whether an SM holds as many blocks as at the next tier of occupancy.
    pub next_tier: bool,
}

impl Fix {
    pub fn of(mends: impl IntoIterator<Item = (usize, Mend)>) -> Self {
        Self {
            mends: Mends::from_iter(mends),
            ..Self::default()
        }
    }

    pub fn with(mut self, other: &Self) -> Self {
        self.mends.extend(&other.mends);
        self.more_regs = self.more_regs.max(other.more_regs);
        self.next_tier |= other.next_tier;
        self
    }

    pub fn without(mut self, other: &Self) -> Self {
        self.mends.retain(|at, _| !other.mends.contains_key(at));
        self.more_regs = self.more_regs.saturating_sub(other.more_regs);
        self.next_tier &= !other.next_tier;
        self
    }
}

/// An array of which a warp takes a few bytes from each of several rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rows {
    buffer: u64,
    /// The bytes that it takes of a row, and those from one row to the next.
    piece: u64,
    pitch: u64,
}

impl Rows {
    /// `None` if the lanes leave no gap.
    pub(super) fn of(addresses: impl Iterator<Item = u64>, width: u32) -> Option<Self> {
        let addresses = Vec::from_iter(BTreeSet::from_iter(addresses));
        let runs = Vec::from_iter(addresses.chunk_by(|a, b| b - a <= width.into()));
        Some(Self {
            buffer: addresses.first()? >> BUFFER_BIT,
            piece: runs.iter().map(|it| it.len() as u64).max()? * u64::from(width),
            pitch: runs.windows(2).map(|it| it[1][0] - it[0][0]).min()?,
        })
        .filter(|it| it.piece < it.pitch && it.pitch < TILE_BYTES)
    }

    /// Where a byte lies once the pieces of neighbouring rows are neighbours. No two bytes get one place, so
    /// the kernel still uses as many, and as often.
    pub(super) fn transposed(self, address: u64) -> u64 {
        let (start, offset) = (
            address >> BUFFER_BIT << BUFFER_BIT,
            address % (1 << BUFFER_BIT),
        );
        let (row, column) = (offset / self.pitch, offset % self.pitch);
        // An odd number of warps keeps the columns from falling on the same sets of a cache.
        let height = ((TILE_BYTES / self.pitch / WARP as u64) | 1) * WARP as u64;
        let place = (row / height * self.pitch.div_ceil(self.piece) + column / self.piece) * height;
        start.wrapping_add((place + row % height) * self.piece + column % self.piece)
    }
}

/// Takes to FP32 all that lies between the widening of floats and the narrowing of what these
/// instructions make of them.
pub fn in_single_precision(code: &Code, seeds: &[usize]) -> Fix {
    let mend = |index| {
        let it = code.mnemonic(index)?;
        match (it.opcode, Class::of(it.opcode)) {
            ("F2F", _) if it.modifiers.contains(&"F64") => Some(Mend::Removed),
            (_, Class::Fp64) => Some(Mend::Narrowed),
            _ => None,
        }
    };
    // Who reads whose result, in the order of the code.
    let (mut writers, mut edges) = ([None; 256], Vec::new());
    for (index, registers) in (0..code.len()).filter_map(|at| Some((at, code.registers(at)?))) {
        let is_double = mend(index).is_some();
        let is_link = is_double || code.opcode(index).is_some_and(edits_bits);
        let sources = (registers.reads.iter()).filter_map(|it| writers[usize::from(it)]);
        let earlier = edges.len();
        edges.extend(sources.filter(|_| is_link).map(|from| (from, index)));
        let writer = (is_double || edges.len() > earlier).then_some(index);
        (registers.writes.iter()).for_each(|it| writers[usize::from(it)] = writer);
    }
    let mut chain = BTreeSet::from_iter(seeds.iter().copied());
    for &(from, to) in &edges {
        // A narrowed value is a float again.
        if chain.contains(&from) && mend(from) != Some(Mend::Removed) {
            chain.insert(to);
        }
    }
    for &(from, to) in edges.iter().rev() {
        if chain.contains(&to) {
            chain.insert(from);
        }
    }
    Fix::of(chain.into_iter().filter_map(|at| Some((at, mend(at)?))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transposing_packs_a_request_and_keeps_bytes_apart() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let width = 1 << random.u32(0..5);
            let pitch = u64::from(width) * random.u64(2..3000);
            let start = (3 << BUFFER_BIT) + pitch * 32 * random.u64(0..100);
            let column = |column: u64| (0..32).map(move |lane| start + lane * pitch + column);
            let rows = Rows::of(column(0), width).unwrap();
            let moved = Vec::from_iter(column(0).map(|it| rows.transposed(it)));
            assert!(moved.windows(2).all(|it| it[1] == it[0] + u64::from(width)));
            let bytes = (0..pitch.min(100)).flat_map(column);
            let places = BTreeSet::from_iter(bytes.clone().map(|it| rows.transposed(it)));
            assert_eq!(places.len(), bytes.count());
        }
        assert_eq!(Rows::of((0..32).map(|lane| 4 * lane), 4), None);
    }
}
