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
    let mut counts = Vec::new();
    let Some((cfg, loops)) = graph else {
        let mut open = Vec::new();
        for (index, &operation) in operations.iter().enumerate() {
            add(&mut counts, &mut open, one(operation, index));
        }
        return counts;
    };
    context::mark(operations, cfg, loops);
    let mut open = vec![Vec::new(); loops.all().len() + 1];
    for (number, block) in cfg.blocks().iter().enumerate() {
        if cfg.routine(number).is_none() {
            continue;
        }
        let (in_loop, loop_depth) = (loops.innermost(number), Some(loops.depth(number)));
        let open = &mut open[in_loop.map_or(0, |id| id + 1)];
        for index in block.instructions.clone() {
            let count = Count {
                in_loop,
                loop_depth,
                ..one(operations[index], index)
            };
            add(&mut counts, open, count);
        }
    }
    counts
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

/// `open` lists the counts of this loop that can still grow. An idiom keeps a count, and so a
/// source line, to itself; spills are too many for that, and have a table of their own.
fn add(counts: &mut Vec<Count>, open: &mut Vec<(Operation, usize)>, new: Count) {
    if let Some(&(_, at)) = open.iter().find(|(alike, _)| *alike == new.operation) {
        counts[at].instrs += 1;
        return;
    }
    if matches!(new.operation.idiom, None | Some(Idiom::Spill)) {
        open.push((new.operation, counts.len()));
    }
    counts.push(new);
}
