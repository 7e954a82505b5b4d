//! Adds up operations that are alike and lie in one loop.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use super::Count;
use super::operation::{Idiom, Operation};

/// An operation's key, with its loop above that.
type PackedRow = u128;

const RECENT_BITS: u32 = 7;

pub struct Tally<'a> {
    /// By instruction, or empty.
    runs: &'a [f32],
    /// In order of their first instructions.
    pub counts: Vec<Count>,
    /// Where those are that can still grow.
    places: HashMap<PackedRow, usize>,
    /// Some of `places`, each where its hash says. They spare nearly all look-ups there.
    recent: [(PackedRow, usize); 1 << RECENT_BITS],
}

impl<'a> Tally<'a> {
    pub fn new(runs: &'a [f32]) -> Self {
        Self {
            runs,
            counts: Vec::with_capacity(128),
            places: HashMap::with_capacity(112),
            recent: [(PackedRow::MAX, 0); _],
        }
    }

    pub fn add(
        &mut self,
        operations: &[Operation],
        indexes: Range<usize>,
        in_loop: Option<usize>,
        loop_depth: Option<u32>,
    ) {
        let of_loop = in_loop.map_or(0, |id| id as PackedRow + 1) << Operation::KEY_BITS;
        for (first, operation) in (indexes.start..).zip(&operations[indexes]) {
            let key = operation.key() | of_loop;
            let hash = (key as u64 ^ ((key >> 64) as u64).rotate_left(48))
                .wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let recent = &mut self.recent[(hash >> (u64::BITS - RECENT_BITS)) as usize];
            let mut place = recent.1;
            if recent.0 != key {
                place = self.counts.len();
                // An idiom keeps a count, and so a source line, to itself; spills are too many for
                // that, and have a table of their own.
                if matches!(operation.idiom, None | Some(Idiom::Spill)) {
                    place = *self.places.entry(key).or_insert(place);
                    *recent = (key, place);
                }
            }
            if place == self.counts.len() {
                self.counts.push(Count {
                    operation: *operation,
                    in_loop,
                    loop_depth,
                    instrs: 0,
                    runs: 0.0,
                    first,
                });
            }
            let count = &mut self.counts[place];
            count.instrs += 1;
            if let Some(runs) = self.runs.get(first) {
                count.runs += runs;
            }
        }
    }
}
