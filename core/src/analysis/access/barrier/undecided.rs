//! The barriers that some threads may skip, depending on run-time values.

use smallvec::SmallVec;

use super::Arrival;
use super::threads::{Paths, Reach, ThreadSet};
use super::varying::varying;
use crate::analysis::access::walk::Graph;
use crate::analysis::ir::slice::Slice;
use crate::sass::Transfer;

/// Their places. As for a proven skip, threads that go on to nothing which the barrier could order do no harm.
/// `None` if it would take too long.
pub fn undecided(
    paths: &Paths,
    slice: &Slice,
    from_start: &Reach,
    arrivals: &[Arrival],
    accesses: &[usize],
) -> Option<Vec<usize>> {
    let Graph { cfg, loops, .. } = paths.graph;
    let start = |block: usize| cfg.blocks()[block].instructions.start;
    let runs = |reach: &Reach, index| !reach.running(index).is_empty();
    let arrives = |reach: &Reach| arrivals.iter().any(|it| runs(reach, it.instruction));
    let waits = Vec::from_iter(arrivals.iter().filter_map(|it| {
        let is_run = runs(from_start, it.instruction);
        let place = it.waits_at.filter(|_| is_run)?;
        Some((place, it.instruction, cfg.block_of(it.instruction)?))
    }));
    let waiting = (waits.iter()).fold(ThreadSet::default(), |all, it| {
        all | from_start.running(it.1)
    });
    let is_partial = |block| !(waiting - from_start.arriving(start(block))).is_empty();
    let partial = (0..cfg.blocks().len()).map(is_partial).collect();
    let varying = varying(paths, slice, partial)?;
    let may_part = |index: usize, is_divergent: Option<&bool>| {
        is_divergent.is_some_and(|&it| it || varying[index]) && from_start.arriving(index).len() > 1
    };

    let (mut places, mut open) = (Vec::new(), Vec::new());
    for (place, index, block) in waits {
        if may_part(index, paths.open_guards.get(&index)) {
            paths.effort.spend(arrivals.len())?;
            let after = paths.reach(index + 1, from_start.arriving(index))?;
            if arrives(&after) || accesses.iter().any(|&it| runs(&after, it)) {
                places.push(place);
                continue;
            }
        }
        open.push((place, block));
    }
    let mut has_wait = vec![false; cfg.blocks().len()];
    open.iter().for_each(|it| has_wait[it.1] = true);
    for (fork, block) in cfg.blocks().iter().enumerate() {
        let (last, ways) = (block.instructions.end - 1, cfg.successors(fork));
        let is_divergent = match block.flow.transfer {
            Transfer::IndirectJump => Some(&false),
            _ => paths.open_branches.get(&fork),
        };
        if ways.len() < 2 || open.is_empty() || !may_part(last, is_divergent) {
            continue;
        }
        let active = from_start.arriving(last);
        let going = |way: usize| {
            let sides = paths.branches.get(&fork);
            sides.map_or(active, |it| active & it[usize::from(way != fork + 1)])
        };
        let nest =
            SmallVec::<[_; 4]>::from_iter(std::iter::successors(loops.innermost(fork), |&id| {
                loops.all()[id].parent
            }));
        for (nth, &first) in ways.iter().enumerate() {
            for &second in &ways[nth + 1..] {
                if (going(first) & going(second)).is_empty() {
                    continue;
                }
                let own = paths.own_blocks(fork, [first, second])?;
                for ([stays, skips], own) in [[first, second], [second, first]].into_iter().zip(own)
                {
                    let is_left =
                        |&&id: &&usize| loops.contains(id, stays) && !loops.contains(id, skips);
                    let left = nest.iter().rfind(is_left);
                    paths.effort.spend(open.len() + nest.len())?;
                    let depends = |&(_, at): &(usize, usize)| {
                        let goes_round = |&id| loops.contains(id, skips) && !loops.contains(id, at);
                        left.is_some_and(|&id| loops.contains(id, at))
                            || own.binary_search(&at).is_ok() && !nest.iter().any(goes_round)
                    };
                    let may_depend = left.is_some() || own.iter().any(|&it| has_wait[it]);
                    if !(may_depend && open.iter().any(depends)) {
                        continue;
                    }
                    let skipping = paths.reach(start(skips), going(skips))?;
                    if !arrives(&skipping) {
                        let staying = paths.reach(start(stays), going(stays))?;
                        if !(accesses.iter()).any(|&it| runs(&skipping, it) && runs(&staying, it)) {
                            continue;
                        }
                    }
                    places.extend(open.extract_if(.., |it| depends(it)).map(|it| it.0));
                }
            }
        }
    }
    Some(places)
}
