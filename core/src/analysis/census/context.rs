//! What the control flow says about operations, in SASS and PTX alike.

use super::operation::{Category, Detail, Idiom, Kinds, Operation, Role};
use crate::analysis::{Cfg, Loops};
use crate::sass::{Transfer, index_of};

/// A loop that polls and is longer than this also does work.
const LONGEST_WAIT: usize = 12;
/// The bounds on the length of the argument reduction in `sinf`, `cosf` and `tanf`.
const REDUCTION_LENGTH: std::ops::Range<usize> = 30..400;

pub fn mark(operations: &mut [Operation], kinds: Kinds, cfg: &Cfg, loops: &Loops) {
    mark_back_edges(operations, cfg, loops);
    if kinds.has_detail(Detail::Poll) {
        mark_waits(operations, cfg, loops);
    }
    if kinds.has_detail(Detail::GridWait) {
        mark_loads_before_grid_wait(operations, cfg);
    }
}

/// For arguments beyond 105615, `sinf` and its kin take a long way round that ends in a conversion
/// from a 64-bit integer to a double, at `conversion`. The nearest branch over that skips it all.
pub fn mark_argument_reduction(operations: &mut [Operation], cfg: &Cfg, conversion: usize) {
    let before = &cfg.blocks()[..cfg.block_of(conversion).unwrap_or(0)];
    let skipped = (before.iter().rev())
        .take_while(|block| conversion - block.instructions.end < REDUCTION_LENGTH.end)
        .find_map(|block| match block.flow.transfer {
            Transfer::Jump(pc) if index_of(pc) > conversion => {
                Some(block.instructions.end..index_of(pc))
            }
            _ => None,
        });
    let skipped = skipped.filter(|range| REDUCTION_LENGTH.contains(&range.len()));
    for operation in skipped
        .and_then(|it| operations.get_mut(it))
        .into_iter()
        .flatten()
    {
        operation.role = Role::SlowPath;
    }
}

fn mark_back_edges(operations: &mut [Operation], cfg: &Cfg, loops: &Loops) {
    for (id, shape) in loops.all().iter().enumerate() {
        for &block in cfg.predecessors(shape.header) {
            let last = &mut operations[cfg.blocks()[block].instructions.end - 1];
            if loops.contains(id, block) && last.category == Category::Branch {
                last.detail = Some(Detail::BackEdge);
            }
        }
    }
}

fn mark_waits(operations: &mut [Operation], cfg: &Cfg, loops: &Loops) {
    let range = |block: usize| cfg.blocks()[block].instructions.clone();
    let polls = |block| (operations[range(block)].iter()).any(|it| it.detail == Some(Detail::Poll));
    let lengths = loops.totals(|block| range(block).len());
    let polls = loops.totals(|block| usize::from(polls(block)));
    for block in 0..cfg.blocks().len() {
        if (loops.innermost(block)).is_some_and(|id| polls[id] > 0 && lengths[id] <= LONGEST_WAIT) {
            (operations[range(block)].iter_mut()).for_each(|it| it.role = Role::Wait);
        }
    }
}

/// Marks the loads that no path waits for the previous grid before, and that a wait can follow.
fn mark_loads_before_grid_wait(operations: &mut [Operation], cfg: &Cfg) {
    let is_wait = |operation: &Operation| operation.detail == Some(Detail::GridWait);
    let range = |block: usize| cfg.blocks()[block].instructions.clone();
    let waiting: Vec<_> = (0..cfg.blocks().len())
        .filter(|&block| operations[range(block)].iter().any(is_wait))
        .collect();
    let reached = |next: fn(&Cfg, usize) -> &[usize]| {
        let (mut seen, mut stack) = (vec![false; cfg.blocks().len()], waiting.clone());
        while let Some(block) = stack.pop() {
            for &other in next(cfg, block) {
                if !std::mem::replace(&mut seen[other], true) {
                    stack.push(other);
                }
            }
        }
        seen
    };
    let (before, after) = (reached(Cfg::predecessors), reached(Cfg::successors));
    for block in 0..cfg.blocks().len() {
        if after[block] || !(before[block] || waiting.binary_search(&block).is_ok()) {
            continue;
        }
        (operations[range(block)].iter_mut())
            .take_while(|it| !is_wait(it))
            .filter(|it| matches!(it.category, Category::GlobalLoad | Category::AsyncCopy))
            .for_each(|it| it.idiom = Some(Idiom::BeforeGridWait));
    }
}
