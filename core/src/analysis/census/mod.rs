//! Counts a function's instructions by loop and by kind, from SASS or from PTX.
//!
//! The rules and panels judge these counts, so that the code is decoded once however many they are.

mod adjacent;
mod context;
mod doubles;
mod operation;
mod ptx;
mod sass;
mod tally;

pub use doubles::edits_bits;
pub use operation::{Category, Idiom, Operation};
pub use ptx::of_ptx;
pub use sass::of_sass;

use super::{Cfg, Loops};
use tally::Tally;

/// Instructions that are alike and lie directly in one loop, or outside all.
#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub operation: Operation,
    /// Its place in `Loops::all`.
    pub in_loop: Option<usize>,
    /// `None` if the control flow is not known.
    pub loop_depth: Option<u32>,
    pub instrs: u32,
    /// How often a warp ran them together, if that was measured.
    pub runs: f32,
    /// The index of the first.
    pub first: usize,
}

impl Count {
    pub fn is_unknown(&self) -> bool {
        self.operation.category == Category::Unknown
    }
}

/// Counts the reachable instructions, in order of their first.
fn count(operations: &[Operation], graph: Option<(&Cfg, &Loops)>, runs: &[f32]) -> Vec<Count> {
    let mut tally = Tally::new(runs);
    let Some((cfg, loops)) = graph else {
        tally.add(operations, 0..operations.len(), None, None);
        return tally.counts;
    };
    for (number, block) in cfg.blocks().iter().enumerate() {
        if cfg.routine(number).is_some() {
            let (in_loop, loop_depth) = (loops.innermost(number), Some(loops.depth(number)));
            tally.add(operations, block.instructions.clone(), in_loop, loop_depth);
        }
    }
    tally.counts
}
