//! Which instructions read something that may differ between the threads of a block.
//!
//! A walk knows that only within a warp, so to it `threadIdx.x / 32 < n` is uniform.

use super::threads::Paths;
use crate::analysis::access::walk::Graph;
use crate::analysis::effort::Effort;
use crate::analysis::graph::Pending;
use crate::analysis::ir::slice::Slice;
use crate::analysis::ir::slots::Slots;
use crate::analysis::ir::step::{Operation, STACK};

/// By instruction, for those of a slice in the kernel's own routine. What is set in a block that only some threads
/// run differs too: `partial` tells those that are known, and a branch on what differs adds more. `None` if it would
/// take too long.
pub fn varying(paths: &Paths, slice: &Slice, mut partial: Vec<bool>) -> Option<Vec<bool>> {
    let Graph {
        cfg, loops, order, ..
    } = paths.graph;
    // Threads that come to no barrier by one way do not bring what they set there.
    let meets_again = |&fork: &usize| {
        let ways = cfg.successors(fork);
        ways.len() == 2 && ways.iter().all(|&it| slice.leads_to_target(it))
    };
    let mut forks = Vec::from_iter(paths.open_branches.keys().copied().filter(meets_again));
    loop {
        let found = propagate(paths.graph, slice, &paths.effort, &partial)?;
        let varies = |fork: &mut usize| found[cfg.blocks()[*fork].instructions.end - 1];
        let parting = Vec::from_iter(forks.extract_if(.., varies));
        let mut has_grown = false;
        for fork in parting {
            let ways = [0, 1].map(|side| cfg.successors(fork)[side]);
            let nest = std::iter::successors(loops.innermost(fork), |&id| loops.all()[id].parent);
            let left = nest
                .filter(|&id| ways.iter().any(|&it| !loops.contains(id, it)))
                .last();
            let mut part = |blocks: &[usize]| {
                for &block in blocks {
                    has_grown |= !std::mem::replace(&mut partial[block], true)
                        && slice.tasks(block).next().is_some();
                }
            };
            match left {
                Some(id) => {
                    let first = order.ranks[loops.all()[id].header];
                    paths.effort.spend(order.sizes[id])?;
                    part(&order.blocks[first..][..order.sizes[id]]);
                }
                None => (paths.own_blocks(fork, ways)?.iter()).for_each(|it| part(it)),
            }
        }
        if !has_grown {
            return Some(found);
        }
    }
}

fn propagate(graph: Graph, slice: &Slice, effort: &Effort, partial: &[bool]) -> Option<Vec<bool>> {
    let Graph {
        program,
        cfg,
        order,
        ..
    } = graph;
    let mut entering = vec![None; cfg.blocks().len()];
    let (mut pending, mut found) = (Pending::new(order.blocks.len()), vec![false; program.len()]);
    pending.add(order.ranks[0]);
    while let Some(block) = pending.take_first().map(|rank| order.blocks[rank]) {
        let mut slots: Slots = entering[block].unwrap_or_default();
        let is_partial = partial[block];
        effort.spend(slice.tasks(block).count() + cfg.successors(block).len())?;
        for task in slice.tasks(block) {
            let index = task.instruction as usize;
            let step = program.steps.step(index);
            let (_, wiring, word) = program.steps.wirings(index..index + 1).next()?;
            let is_reduction =
                matches!(step.operation, Operation::Uniform) && !step.reads.is_empty();
            let varies = step.reads_thread_index()
                || is_reduction
                || (wiring.reads.iter()).any(|&(name, effects)| {
                    task.needed.has_any(effects) && slots.has(name.of(word))
                });
            found[index] |= varies;
            for slot in step.written(word).map(|it| it.min(STACK)) {
                slots.remove_if(slot, wiring.overwrites);
                slots.insert_if(slot, varies || is_partial);
            }
        }
        if let Some(callee) = cfg.blocks()[block].callee
            && slice.needs_end(cfg, block)
        {
            let varies = (program.summary(callee).reads.iter()).any(|&it| slots.has(it.min(STACK)));
            for &slot in program.written_by_call(callee) {
                slots.remove_if(slot.min(STACK), slot < STACK);
                slots.insert_if(slot.min(STACK), varies || is_partial);
            }
        }
        for &next in cfg.successors(block) {
            let mut merged = slots;
            merged |= entering[next].unwrap_or_default();
            if entering[next].replace(merged) != Some(merged) {
                pending.add(order.ranks[next]);
            }
        }
    }
    Some(found)
}
