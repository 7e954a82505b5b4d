//! Counts a function's instructions by loop and by kind, from SASS or from PTX.
//!
//! The rules and panels judge these counts, so that the code is decoded once however many they are.

mod context;
mod doubles;
mod operation;
mod ptx;
mod sass;

pub use operation::Operation;
pub use ptx::of_ptx;
pub use sass::of_sass;

use std::iter::successors;

use super::{Cfg, Loops};
use operation::{Category, Idiom};

/// Instructions that are alike and lie directly in one loop, or outside all.
#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub operation: Operation,
    /// Its place in `Loops::all`.
    pub in_loop: Option<usize>,
    /// `None` if the control flow is not known.
    pub loop_depth: Option<u32>,
    pub instrs: u32,
    /// The index of the first.
    pub first: usize,
}

impl Count {
    pub fn is_unknown(&self) -> bool {
        self.operation.category == Category::Unknown
    }
}

/// Counts the reachable instructions, in order of their first.
fn count(operations: &mut [Operation], graph: Option<(&Cfg, &Loops)>) -> Vec<Count> {
    let mut tally = Tally::default();
    let Some((cfg, loops)) = graph else {
        let mut latest = Latest::default();
        for (index, &operation) in operations.iter().enumerate() {
            tally.add(&mut latest, operation, || one(operation, index));
        }
        return tally.counts;
    };
    context::mark(operations, cfg, loops);
    let mut latest = vec![Latest::default(); loops.all().len() + 1];
    for (number, block) in cfg.blocks().iter().enumerate() {
        if cfg.routine(number).is_none() {
            continue;
        }
        let (in_loop, loop_depth) = (loops.innermost(number), Some(loops.depth(number)));
        let latest = &mut latest[in_loop.map_or(0, |id| id + 1)];
        for index in block.instructions.clone() {
            tally.add(latest, operations[index], || Count {
                in_loop,
                loop_depth,
                ..one(operations[index], index)
            });
        }
    }
    tally.counts
}

fn one(operation: Operation, first: usize) -> Count {
    Count {
        operation,
        in_loop: None,
        loop_depth: None,
        instrs: 1,
        first,
    }
}

/// By category, the latest count of one loop that can still grow.
type Latest = [Option<u32>; Category::Unknown as usize + 1];

#[derive(Default)]
struct Tally {
    counts: Vec<Count>,
    /// Beside each count, the one that was the [`Latest`] before it.
    earlier: Vec<Option<u32>>,
}

impl Tally {
    /// An idiom keeps a count, and so a source line, to itself; spills are too many for that, and
    /// have a table of their own.
    #[inline]
    fn add(&mut self, latest: &mut Latest, operation: Operation, new: impl FnOnce() -> Count) {
        let latest = &mut latest[operation.category as usize];
        let alike = successors(*latest, |&at| self.earlier[at as usize])
            .find(|&at| self.counts[at as usize].operation == operation);
        if let Some(at) = alike {
            self.counts[at as usize].instrs += 1;
            return;
        }
        self.earlier.push(*latest);
        if matches!(operation.idiom, None | Some(Idiom::Spill)) {
            *latest = Some(self.counts.len() as u32);
        }
        self.counts.push(new());
    }
}
