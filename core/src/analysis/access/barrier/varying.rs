//! Which instructions read something that may differ between the threads of a block.
//!
//! A walk knows that only within a warp, so to it `threadIdx.x / 32 < n` is uniform.

use super::threads::Paths;
use crate::analysis::access::walk::Graph;
use crate::analysis::graph::Pending;
use crate::analysis::ir::slice::Slice;
use crate::analysis::ir::slots::Slots;
use crate::analysis::ir::step::STACK;

/// By instruction, for those of a slice in the kernel's own routine. What is set in a block that only some threads
/// run differs too: `partial` tells those that are known, and a branch on what differs adds more. `None` if it would
/// take too long.
pub fn varying(paths: &Paths, slice: &Slice, partial: Vec<bool>) -> Option<Vec<bool>> {
    let Graph {
        program,
        cfg,
        loops,
        order,
    } = paths.graph;
    let mut spread = Spread {
        partial,
        entering: vec![None; cfg.blocks().len()],
        pending: Pending::new(order.blocks.len()),
        found: vec![false; program.len()],
    };
    spread.entering[0] = Some(Slots::default());
    spread.pending.add(order.ranks[0]);
    // Threads that come to no barrier by one way do not bring what they set there.
    let meets_again = |&fork: &usize| {
        let ways = cfg.successors(fork);
        ways.len() == 2 && ways.iter().all(|&it| slice.leads_to_target(it))
    };
    let mut forks = Vec::from_iter(paths.open_branches.keys().copied().filter(meets_again));
    loop {
        spread.settle(paths, slice)?;
        let varies = |fork: &mut usize| spread.found[cfg.blocks()[*fork].instructions.end - 1];
        let parting = Vec::from_iter(forks.extract_if(.., varies));
        if parting.is_empty() {
            return Some(spread.found);
        }
        for fork in parting {
            let ways = [0, 1].map(|side| cfg.successors(fork)[side]);
            let nest = std::iter::successors(loops.innermost(fork), |&id| loops.all()[id].parent);
            let left = nest
                .filter(|&id| ways.iter().any(|&it| !loops.contains(id, it)))
                .last();
            let mut part = |blocks: &[usize]| {
                for &block in blocks {
                    if !std::mem::replace(&mut spread.partial[block], true)
                        && spread.entering[block].is_some()
                        && slice.tasks(block).next().is_some()
                    {
                        spread.pending.add(order.ranks[block]);
                    }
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
    }
}

/// What is known to differ so far. It only grows, so each round goes on from the last.
struct Spread {
    /// By block.
    partial: Vec<bool>,
    /// By block, once it is reached.
    entering: Vec<Option<Slots>>,
    /// By rank.
    pending: Pending,
    /// By instruction.
    found: Vec<bool>,
}

impl Spread {
    fn settle(&mut self, paths: &Paths, slice: &Slice) -> Option<()> {
        let Graph {
            program,
            cfg,
            order,
            ..
        } = paths.graph;
        while let Some(block) = self.pending.take_first().map(|rank| order.blocks[rank]) {
            let (mut slots, is_partial) = (self.entering[block]?, self.partial[block]);
            (paths.effort).spend(slice.tasks(block).count() + cfg.successors(block).len())?;
            for task in slice.tasks(block) {
                let index = task.instruction();
                let (wiring, word) = (program.steps.wiring(index), program.steps.word(index));
                let reads_one = wiring.reads.iter().fold(false, |any, &(name, effects)| {
                    any | task.needed().has_any(effects) & slots.has(name.of(word))
                });
                let varies = wiring.tells_threads_apart | reads_one;
                self.found[index] |= varies;
                wiring.for_each_write(word, |slot, _| {
                    slots.remove_if(slot, wiring.overwrites);
                    slots.insert_if(slot, varies | is_partial);
                });
            }
            if let Some(callee) = cfg.blocks()[block].callee
                && slice.needs_end(cfg, block)
            {
                let summary = program.summary(callee);
                let varies = summary.reads.iter().any(|&it| slots.has(it.min(STACK)));
                for &slot in &summary.writes {
                    slots.remove_if(slot.min(STACK), slot < STACK);
                    slots.insert_if(slot.min(STACK), varies || is_partial);
                }
            }
            for &next in cfg
                .successors(block)
                .iter()
                .filter(|&&it| slice.leads_to_target(it))
            {
                let mut merged = slots;
                merged |= self.entering[next].unwrap_or_default();
                if self.entering[next].replace(merged) != Some(merged) {
                    self.pending.add(order.ranks[next]);
                }
            }
        }
        Some(())
    }
}
