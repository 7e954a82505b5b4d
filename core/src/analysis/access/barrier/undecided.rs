//! The barriers that some threads may skip, depending on run-time values.

use std::cell::LazyCell;

use smallvec::SmallVec;

use super::Arrival;
use super::threads::{Paths, Reach, ThreadSet};
use super::varying::varying;
use crate::analysis::access::walk::Graph;
use crate::analysis::ir::slice::Slice;
use crate::analysis::order::Order;
use crate::sass::Transfer;

const WORD_BITS: usize = u64::BITS as usize;

/// A barrier about which nothing is found yet.
struct Wait {
    /// Among those.
    nth: usize,
    /// Among all barriers.
    place: usize,
    block: usize,
}

/// Their places. As for a proven skip, threads that go on to nothing which the barrier could order do no harm.
/// `None` if it would take too long.
pub fn undecided(
    paths: &Paths,
    slice: &Slice,
    from_start: &Reach,
    arrivals: &[Arrival],
    accesses: &LazyCell<Vec<usize>, impl FnOnce() -> Vec<usize>>,
) -> Option<Vec<usize>> {
    let Graph {
        cfg, loops, order, ..
    } = paths.graph;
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
        let nth = open.len();
        open.push(Wait { nth, place, block });
    }
    let ahead = WaitsAhead::new(paths, &open)?;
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
                let is_in_nest = |way| nest.first().is_none_or(|&id| loops.contains(id, way));
                let [a, b] = [first, second].map(|way| (way, ahead.by_way(order, fork, way)));
                paths.effort.spend(ahead.words)?;
                if is_in_nest(first) && is_in_nest(second) && a.1 == b.1
                    || (going(first) & going(second)).is_empty()
                {
                    continue;
                }
                for [(stays, own), (skips, other)] in [[a, b], [b, a]] {
                    let is_left =
                        |&&id: &&usize| loops.contains(id, stays) && !loops.contains(id, skips);
                    let left = nest.iter().rfind(is_left);
                    paths.effort.spend(open.len() + nest.len())?;
                    let depends = |&Wait { nth, block: at, .. }: &Wait| {
                        let goes_round = |&id| loops.contains(id, skips) && !loops.contains(id, at);
                        left.is_some_and(|&id| loops.contains(id, at))
                            || has(own, nth) && !has(other, nth) && !nest.iter().any(goes_round)
                    };
                    if !open.iter().any(depends) {
                        continue;
                    }
                    let skipping = paths.reach(start(skips), going(skips))?;
                    if !arrives(&skipping) {
                        let staying = paths.reach(start(stays), going(stays))?;
                        if !(accesses.iter()).any(|&it| runs(&skipping, it) && runs(&staying, it)) {
                            continue;
                        }
                    }
                    places.extend(open.extract_if(.., |it| depends(it)).map(|it| it.place));
                }
            }
        }
    }
    Some(places)
}

/// By block, a bit for each wait to which it leads without a back edge.
struct WaitsAhead {
    words: usize,
    bits: Vec<u64>,
}

impl WaitsAhead {
    /// `None` if it would take too long.
    fn new(paths: &Paths, waits: &[Wait]) -> Option<Self> {
        let (Graph { cfg, order, .. }, words) = (paths.graph, waits.len().div_ceil(WORD_BITS));
        paths.effort.spend(words * cfg.blocks().len())?;
        let mut bits = vec![0; words * cfg.blocks().len()];
        for wait in waits {
            bits[words * wait.block + wait.nth / WORD_BITS] |= 1 << (wait.nth % WORD_BITS);
        }
        for &block in order.blocks.iter().rev() {
            for &next in cfg.successors(block) {
                if order.ranks[next] > order.ranks[block] {
                    (0..words)
                        .for_each(|word| bits[words * block + word] |= bits[words * next + word]);
                }
            }
        }
        Some(Self { words, bits })
    }

    /// Nothing if the way there is a back edge.
    fn by_way(&self, order: &Order, fork: usize, way: usize) -> &[u64] {
        let is_ahead = order.ranks[way] > order.ranks[fork];
        &self.bits[self.words * way..][..self.words * usize::from(is_ahead)]
    }
}

fn has(bits: &[u64], nth: usize) -> bool {
    (bits.get(nth / WORD_BITS)).is_some_and(|word| word >> (nth % WORD_BITS) & 1 == 1)
}
