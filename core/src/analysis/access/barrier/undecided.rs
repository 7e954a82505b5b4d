//! The barriers that some threads may skip, depending on run-time values.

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
    threads: ThreadSet,
    arrivals: &[Arrival],
    accesses: &[usize],
) -> Option<Vec<usize>> {
    let Graph { cfg, loops, .. } = paths.graph;
    let from_start = paths.reach(0, threads)?;
    let start = |block: usize| cfg.blocks()[block].instructions.start;
    let runs = |reach: &Reach, index| !reach.running(index).is_empty();
    let arrives = |reach: &Reach| arrivals.iter().any(|it| runs(reach, it.instruction));
    let waits = Vec::from_iter(arrivals.iter().filter_map(|it| {
        let is_run = runs(&from_start, it.instruction);
        let place = it.waits_at.filter(|_| is_run)?;
        Some((place, it.instruction, cfg.block_of(it.instruction)?))
    }));
    let waiting = (waits.iter()).fold(ThreadSet::default(), |all, it| {
        all | from_start.running(it.1)
    });
    let is_partial = |block| !(waiting - from_start.arriving(start(block))).is_empty();
    let partial = (0..cfg.blocks().len()).map(is_partial).collect();
    let varying = varying(paths, slice, partial)?;
    let may_part = |index, is_divergent: Option<&bool>| {
        is_divergent.is_some_and(|&it| it || varying.contains(&index))
            && from_start.arriving(index).len() > 1
    };

    let mut places = Vec::new();
    for &(place, index, _) in &waits {
        if may_part(index, paths.open_guards.get(&index)) {
            paths.effort.spend(arrivals.len())?;
            let after = paths.reach(index + 1, from_start.arriving(index))?;
            if arrives(&after) || accesses.iter().any(|&it| runs(&after, it)) {
                places.push(place);
            }
        }
    }
    for (fork, block) in cfg.blocks().iter().enumerate() {
        let (last, ways) = (block.instructions.end - 1, cfg.successors(fork));
        let is_divergent = match block.flow.transfer {
            Transfer::IndirectJump => Some(&false),
            _ => paths.open_branches.get(&fork),
        };
        if ways.len() < 2 || !may_part(last, is_divergent) {
            continue;
        }
        let active = from_start.arriving(last);
        let going = |way: usize| {
            let sides = paths.branches.get(&fork);
            sides.map_or(active, |it| active & it[usize::from(way != fork + 1)])
        };
        let ahead = ways.iter().map(|&way| paths.ahead_by(fork, way));
        let ahead = ahead.collect::<Option<Vec<_>>>()?;
        let nest = Vec::from_iter(std::iter::successors(loops.innermost(fork), |&id| {
            loops.all()[id].parent
        }));
        for (&stays, before_staying) in ways.iter().zip(&ahead) {
            for (&skips, before_skipping) in ways.iter().zip(&ahead).filter(|it| *it.0 != stays) {
                paths.effort.spend(waits.len() * (1 + nest.len()))?;
                let depends = |at: usize| {
                    let holds = |id| [stays, skips, at].map(|it| loops.contains(id, it));
                    let leaves_loop = nest.iter().any(|&id| holds(id) == [true, false, true]);
                    let comes_later = nest.iter().any(|&id| holds(id)[1..] == [true, false]);
                    leaves_loop || before_staying[at] && !before_skipping[at] && !comes_later
                };
                let dependent = Vec::from_iter(waits.iter().filter(|it| depends(it.2)));
                if dependent.is_empty() || (going(stays) & going(skips)).is_empty() {
                    continue;
                }
                let staying = paths.reach(start(stays), going(stays))?;
                let skipping = paths.reach(start(skips), going(skips))?;
                let is_shared = |&it: &usize| runs(&skipping, it) && runs(&staying, it);
                if arrives(&skipping) || accesses.iter().any(is_shared) {
                    places.extend(dependent.iter().map(|it| it.0));
                }
            }
        }
    }
    Some(places)
}
