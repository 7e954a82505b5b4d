//! From the ways that threads can take, to those that skip a barrier and what they do next.

use super::conditions::Split;
use super::threads::{Paths, Reach, ThreadSet};
use super::{Arrival, Sequel, Skip};
use crate::analysis::access::walk::Graph;
use crate::sass::Code;

/// Threads that come to one instruction together, of which some go on to a barrier and the others cannot.
pub struct Parting {
    branch: usize,
    arrival: Arrival,
    waiting: ThreadSet,
    skipping: ThreadSet,
    /// The first instruction of each side after `branch`, or the guarded barrier itself.
    waiting_from: usize,
    skipping_from: usize,
    leaves_loop: bool,
}

pub struct Judge<'a> {
    paths: &'a Paths<'a>,
    code: Code<'a>,
    pub from_start: Reach<'a>,
    arrivals: &'a [Arrival],
    uneven: &'a [Split],
}

/// Its methods give `None` if they would take too long.
impl<'a> Judge<'a> {
    pub fn new(
        paths: &'a Paths<'a>,
        code: Code<'a>,
        threads: ThreadSet,
        arrivals: &'a [Arrival],
        uneven: &'a [Split],
    ) -> Option<Self> {
        let from_start = paths.reach(0, threads)?;
        Some(Self {
            paths,
            code,
            from_start,
            arrivals,
            uneven,
        })
    }

    fn waits(&self) -> impl Iterator<Item = Arrival> {
        (self.arrivals.iter().copied()).filter(|it| it.waits_at.is_some())
    }

    pub fn partings(&self) -> Option<Vec<Parting>> {
        let (cfg, mut partings) = (self.paths.graph.cfg, Vec::new());
        for arrival @ Arrival { instruction, .. } in self.waits() {
            let waiting = self.from_start.running(instruction);
            partings.push(Parting {
                branch: instruction,
                arrival,
                waiting,
                skipping: self.from_start.arriving(instruction) - waiting,
                waiting_from: instruction,
                skipping_from: instruction + 1,
                leaves_loop: false,
            });
        }
        let mut splits = self.uneven.to_vec();
        for (&block, sides) in &self.paths.branches {
            let &[next, target] = cfg.successors(block) else {
                continue;
            };
            let active = self
                .from_start
                .arriving(cfg.blocks()[block].instructions.start);
            for (waits, skips, may_wait) in [(next, target, sides[0]), (target, next, sides[1])] {
                splits.push(Split {
                    block,
                    skipping: (skips, active - may_wait),
                    waiting: (waits, active & may_wait),
                    uneven_loop: None,
                });
            }
        }
        splits.retain(|it| !it.skipping.1.is_empty() && !it.waiting.1.is_empty());
        splits.sort_by_key(|it| (it.block, it.skipping.0, it.uneven_loop));
        for split in splits {
            self.part(split, &mut partings)?;
        }
        partings.retain(|it| !it.skipping.is_empty() && !it.waiting.is_empty());
        Some(partings)
    }

    /// Adds the barriers that depend on a branch: only one side leads to them, or stays in their loop.
    fn part(&self, split: Split, partings: &mut Vec<Parting>) -> Option<()> {
        let Graph { cfg, loops, .. } = self.paths.graph;
        let ((waits, waiting), (skips, skipping)) = (split.waiting, split.skipping);
        let [waiting_from, skipping_from] =
            [waits, skips].map(|it| cfg.blocks()[it].instructions.start);
        let [of_waiting, _] = self.paths.own_blocks(split.block, [waits, skips])?;
        let nest =
            std::iter::successors(loops.innermost(split.block), |&id| loops.all()[id].parent);
        let left = nest
            .filter(|&id| loops.contains(id, waits) && !loops.contains(id, skips))
            .last();
        let depends = |it: &Arrival| {
            cfg.block_of(it.instruction)
                .is_some_and(|block| match split.uneven_loop {
                    Some(id) => loops.contains(id, block),
                    None if left.is_some_and(|id| loops.contains(id, block)) => true,
                    None => of_waiting.binary_search(&block).is_ok(),
                })
        };
        self.paths.effort.spend(self.arrivals.len())?;
        let dependent = Vec::from_iter(self.waits().filter(depends));
        if dependent.is_empty() {
            return Some(());
        }
        let of_waiting = self.paths.reach(waiting_from, waiting)?;
        let of_skipping = self.paths.reach(skipping_from, skipping)?;
        partings.extend(dependent.into_iter().map(|arrival| Parting {
            branch: cfg.blocks()[split.block].instructions.end - 1,
            arrival,
            waiting: of_waiting.running(arrival.instruction),
            skipping: match split.uneven_loop {
                Some(_) => skipping,
                None => skipping - of_skipping.running(arrival.instruction),
            },
            waiting_from,
            skipping_from,
            leaves_loop: split.uneven_loop.is_some(),
        }));
        Some(())
    }

    /// Each with the place of its barrier.
    pub fn skips(&self, partings: &[Parting], accesses: &[usize]) -> Option<Vec<(usize, Skip)>> {
        let mut skips = Vec::new();
        for parting in partings {
            self.paths.effort.spend(self.arrivals.len())?;
            let stand_ins = self.stand_ins(parting)?;
            let runs = |it: &Arrival| parting.skipping & self.from_start.running(it.instruction);
            let matched = stand_ins
                .iter()
                .map(runs)
                .fold(ThreadSet::default(), |a, b| a | b);
            let mut add = |skipping: ThreadSet, sequel, sequel_at| {
                let skip = self.skip(parting, skipping, sequel, sequel_at);
                skips.extend(parting.arrival.waits_at.zip(skip));
            };
            if let Some(own) = stand_ins.iter().find(|it| it.waits_at.is_some()) {
                add(runs(own), Sequel::OwnBarrier, Some(own.instruction));
            }
            let unmatched = match self.are_too_few(parting, &stand_ins)? {
                true => parting.skipping,
                false => parting.skipping - matched,
            };
            if unmatched.is_empty() {
                continue;
            }
            let at = parting.arrival.instruction;
            let of_waiting = self.paths.reach(at + 1, parting.waiting)?;
            let of_skipping = self.paths.reach(parting.skipping_from, unmatched)?;
            let is_shared = |&index: &usize| {
                !of_skipping.running(index).is_empty() && !of_waiting.running(index).is_empty()
            };
            let first = |all: &[usize]| {
                let (before, after) = all.split_at(all.partition_point(|&it| it <= at));
                after.iter().chain(before).copied().find(is_shared)
            };
            let waits = Vec::from_iter(self.waits().map(|it| it.instruction));
            match (first(&waits), first(accesses)) {
                (Some(at), _) => add(of_skipping.running(at), Sequel::LaterBarrier, Some(at)),
                (_, Some(at)) => add(of_skipping.running(at), Sequel::Access, Some(at)),
                _ => add(unmatched, Sequel::Exit, None),
            }
        }
        Some(skips)
    }

    /// Where skipping threads may make up for it: at barriers that the first waiting thread does not run, or
    /// runs another number of times. Warps that specialise meet in this way.
    fn stand_ins(&self, parting: &Parting) -> Option<Vec<Arrival>> {
        let Graph { cfg, loops, .. } = self.paths.graph;
        let witness = witness(parting.waiting);
        let holds = |id, it: &Arrival| {
            cfg.block_of(it.instruction)
                .is_some_and(|it| loops.contains(id, it))
        };
        let stands_in = |it: &Arrival| {
            let running = self.from_start.running(it.instruction);
            let mut uneven = self.uneven.iter().filter_map(|split| split.uneven_loop);
            it.number
                .zip(parting.arrival.number)
                .is_none_or(|(a, b)| a == b)
                && !(running & parting.skipping).is_empty()
                && ((running & witness).is_empty()
                    || uneven.any(|id| holds(id, it) && !holds(id, &parting.arrival)))
        };
        self.paths
            .effort
            .spend(self.arrivals.len() * self.uneven.len())?;
        Some(self.arrivals.iter().copied().filter(stands_in).collect())
    }

    /// Whether the waiting side arrives more often, on every path, than these stand-ins can.
    fn are_too_few(&self, parting: &Parting, stand_ins: &[Arrival]) -> Option<bool> {
        let Graph {
            cfg, loops, order, ..
        } = self.paths.graph;
        let innermost = |index| loops.innermost(cfg.block_of(index)?);
        let arrives_once = |it: &Arrival| {
            self.code.opcode(it.instruction) == Some("BAR")
                && innermost(it.instruction) == innermost(parting.branch)
        };
        if stand_ins.is_empty() || parting.leaves_loop || !stand_ins.iter().all(arrives_once) {
            return Some(false);
        }
        let reach = self
            .paths
            .reach(parting.waiting_from, witness(parting.waiting))?;
        let start = cfg.block_of(parting.waiting_from)?;
        let mut own = vec![0; cfg.blocks().len()];
        for Arrival { instruction, .. } in self.waits() {
            let is_own = (self.from_start.running(instruction) & parting.skipping).is_empty();
            let is_certain =
                self.code.guard(instruction).is_none() || instruction == parting.branch;
            own[cfg.block_of(instruction)?] += usize::from(is_own && is_certain);
        }
        // The fewest on any path from the start of a block to the end of the kernel, or of the turn.
        let mut fewest = vec![0; cfg.blocks().len()];
        for &block in order.blocks[order.ranks[start]..].iter().rev() {
            let ways = cfg
                .successors(block)
                .iter()
                .filter(|&&it| !reach.entering[it].is_empty());
            let onward = ways.filter_map(|&next| match order.ranks[next] {
                rank if rank > order.ranks[block] => Some(fewest[next]),
                rank => (rank <= order.ranks[start]).then_some(0),
            });
            fewest[block] = own[block] + onward.min().unwrap_or(0);
        }
        Some(fewest[start] > stand_ins.len())
    }

    fn skip(
        &self,
        parting: &Parting,
        skipping: ThreadSet,
        sequel: Sequel,
        sequel_at: Option<usize>,
    ) -> Option<Skip> {
        let split_warps = parting.waiting.whole_warps() & skipping.whole_warps();
        Some(Skip {
            branch: parting.branch,
            waiting: parting.waiting.lowest()?,
            skipping: skipping.lowest()?,
            skipping_count: skipping.len(),
            leaves_loop: parting.leaves_loop,
            splits_warp: !split_warps.is_empty(),
            is_aligned: self.is_aligned(parting),
            sequel,
            sequel_at,
            block: None,
        })
    }

    /// Before a barrier that lanes may come to apart, the compiler tests whether they did.
    fn is_aligned(&self, parting: &Parting) -> bool {
        let at = parting.arrival.instruction;
        let tests_convergence = |index| {
            (self.code.opcode(index) == Some("BRA"))
                && (self.code.mnemonic(index))
                    .is_some_and(|it| it.modifiers.has("DIV") || it.modifiers.has("CONV"))
        };
        self.code.opcode(at) == Some("BAR")
            && !(parting.waiting_from.min(at)..at).any(tests_convergence)
    }
}

/// The lowest thread alone.
fn witness(threads: ThreadSet) -> ThreadSet {
    threads & ThreadSet::first(threads.lowest().map_or(0, |it| it + 1))
}
