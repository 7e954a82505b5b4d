//! Sets of a block's threads, and where in a function each of them can get.

use std::array;
use std::ops::{BitAnd, BitOr, Sub};

use foldhash::HashMap;

use crate::analysis::access::lanes::{Lanes, Store, WARP};
use crate::analysis::access::walk::Graph;
use crate::analysis::effort::Effort;
use crate::analysis::graph::Pending;
use crate::analysis::order::FewBlocks;
use crate::arch::limits::MAX_THREADS_PER_BLOCK;

/// A mask of lanes for each warp.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ThreadSet([u32; MAX_THREADS_PER_BLOCK as usize / WARP]);

impl ThreadSet {
    /// The threads whose number in `lanes` is not `excluded`.
    pub fn without(store: &Store, lanes: Lanes, excluded: u32) -> Self {
        if let Lanes::All(number) = lanes {
            return Self::first(u32::from(number != excluded) * (store.warps() * WARP) as u32);
        }
        let mut set = Self::default();
        for (warp, mask) in set.0.iter_mut().enumerate().take(store.warps()) {
            let numbers = store.warp(lanes, warp).into_iter().rev();
            *mask = numbers.fold(0, |mask, it| mask << 1 | u32::from(it != excluded));
        }
        set
    }

    pub fn first(threads: u32) -> Self {
        Self(array::from_fn(|warp| {
            !u32::MAX.unbounded_shl(threads.saturating_sub((warp * WARP) as u32))
        }))
    }

    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |all, mask| all | mask) == 0
    }

    pub fn len(self) -> u32 {
        self.0.iter().map(|mask| mask.count_ones()).sum()
    }

    pub fn lowest(self) -> Option<u32> {
        let warp = self.0.iter().position(|&mask| mask != 0)?;
        Some((warp * WARP) as u32 + self.0[warp].trailing_zeros())
    }

    /// All threads of the warps that have a member.
    pub fn whole_warps(self) -> Self {
        Self(self.0.map(|mask| if mask == 0 { 0 } else { !0 }))
    }

    fn zip(self, other: Self, join: impl Fn(u32, u32) -> u32) -> Self {
        Self(array::from_fn(|warp| join(self.0[warp], other.0[warp])))
    }
}

impl BitAnd for ThreadSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for ThreadSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl Sub for ThreadSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}

/// The threads for which a condition may fail, and those for which it may hold.
pub fn sides(store: &Store, outcomes: Lanes) -> [ThreadSet; 2] {
    [1, 0].map(|excluded| ThreadSet::without(store, outcomes, excluded))
}

/// The control-flow graph, with what is known of each thread's way through it.
pub struct Paths<'a> {
    pub graph: Graph<'a>,
    /// By block, the threads that may go on to the next and those that may jump. If it has no entry, all may do both.
    pub branches: HashMap<usize, [ThreadSet; 2]>,
    /// By instruction, the threads whose guard may hold.
    pub guards: HashMap<usize, ThreadSet>,
    /// The blocks whose branch is not decided, each with whether it rests on more than indices and sizes, such as
    /// on what each lane loaded.
    pub open_branches: HashMap<usize, bool>,
    /// The same for guards, by instruction.
    pub open_guards: HashMap<usize, bool>,
    pub effort: Effort,
}

/// Where some threads can get from one instruction on.
pub struct Reach<'a> {
    paths: &'a Paths<'a>,
    start: usize,
    threads: ThreadSet,
    /// By block.
    pub entering: Vec<ThreadSet>,
}

impl Paths<'_> {
    /// `None` if it would take too long.
    pub fn reach(&self, start: usize, threads: ThreadSet) -> Option<Reach<'_>> {
        let Graph { cfg, order, .. } = self.graph;
        self.effort.spend(cfg.blocks().len())?;
        let mut entering = vec![ThreadSet::default(); cfg.blocks().len()];
        let mut pending = Pending::new(order.blocks.len());
        let mut leaving = cfg.block_of(start).map(|block| (block, threads));
        while let Some((block, threads)) = leaving {
            self.effort.spend(cfg.successors(block).len())?;
            let sides = self.branches.get(&block);
            for &next in cfg.successors(block) {
                let side = usize::from(next != block + 1);
                let going = sides.map_or(threads, |it| threads & it[side]);
                if !(going - entering[next]).is_empty() {
                    entering[next] = entering[next] | going;
                    pending.add(order.ranks[next]);
                }
            }
            let next = pending.take_first().map(|rank| order.blocks[rank]);
            leaving = next.map(|block| (block, entering[block]));
        }
        Some(Reach {
            paths: self,
            start,
            threads,
            entering,
        })
    }

    pub fn own_blocks(&self, fork: usize, ways: [usize; 2]) -> Option<[FewBlocks; 2]> {
        (self.graph.order).own_blocks(self.graph.cfg, fork, ways, &self.effort)
    }
}

impl Reach<'_> {
    /// The threads that may come to an instruction, whatever its guard.
    pub fn arriving(&self, instruction: usize) -> ThreadSet {
        let cfg = self.paths.graph.cfg;
        let Some(block) = cfg.block_of(instruction) else {
            return ThreadSet::default();
        };
        match (cfg.blocks()[block].instructions.start..=instruction).contains(&self.start) {
            true => self.entering[block] | self.threads,
            false => self.entering[block],
        }
    }

    pub fn running(&self, instruction: usize) -> ThreadSet {
        let arriving = self.arriving(instruction);
        (self.paths.guards.get(&instruction)).map_or(arriving, |&guard| arriving & guard)
    }
}
