//! An order of the reachable blocks in which only a loop's own edges lead back, and each loop's blocks lie together.

use smallvec::SmallVec;

use super::effort::Effort;
use super::{Cfg, Loops};

/// Most branches pass over only a few.
pub type FewBlocks = SmallVec<[usize; 4]>;

pub struct Order {
    pub blocks: Vec<usize>,
    /// By block, its place in `blocks`.
    pub ranks: Vec<usize>,
    /// By loop, its number of blocks.
    pub sizes: Vec<usize>,
}

impl Order {
    pub fn new(cfg: &Cfg, loops: &Loops) -> Self {
        let sizes = loops.totals(|_| 1);
        let mut blocks = vec![0; cfg.reverse_postorder().len()];
        let mut ranks = vec![0; cfg.blocks().len()];
        // The next free place in each loop, and last the next outside all loops.
        let (mut next, outside) = (vec![0; sizes.len() + 1], sizes.len());
        for &block in cfg.reverse_postorder() {
            let id = loops.innermost(block);
            if let Some(id) = id.filter(|&id| loops.all()[id].header == block) {
                let parent = loops.all()[id].parent.unwrap_or(outside);
                next[id] = next[parent];
                next[parent] += sizes[id];
            }
            let free = &mut next[id.unwrap_or(outside)];
            (blocks[*free], ranks[block]) = (block, *free);
            *free += 1;
        }
        Self {
            blocks,
            ranks,
            sizes,
        }
    }

    /// For each of two ways from `fork`, the blocks to which it alone leads without a back edge, in rising order.
    /// `None` if it would take too long.
    pub fn own_blocks(
        &self,
        cfg: &Cfg,
        fork: usize,
        ways: [usize; 2],
        effort: &Effort,
    ) -> Option<[FewBlocks; 2]> {
        const BOTH: usize = 0b11;
        let mut own = [FewBlocks::new(), FewBlocks::new()];
        // Ranks from the highest down, each with a bit for each way that leads there. It is seldom long.
        let mut ahead = SmallVec::new();
        let lead = |ahead: &mut SmallVec<[(usize, usize); 8]>, from: usize, to: usize, ways| {
            let rank = self.ranks[to];
            match ahead.binary_search_by(|it| rank.cmp(&it.0)) {
                _ if rank <= self.ranks[from] => {}
                Ok(place) => ahead[place].1 |= ways,
                Err(place) => ahead.insert(place, (rank, ways)),
            }
        };
        lead(&mut ahead, fork, ways[0], 0b01);
        lead(&mut ahead, fork, ways[1], 0b10);
        // Once the ways have met, all the rest is common.
        while ahead.iter().any(|it| it.1 != BOTH) {
            let (rank, ways) = ahead.pop()?;
            let block = self.blocks[rank];
            if ways != BOTH {
                own[ways - 1].push(block);
            }
            effort.spend((1 + ahead.len() / 64) * (1 + cfg.successors(block).len()))?;
            (cfg.successors(block).iter()).for_each(|&next| lead(&mut ahead, block, next, ways));
        }
        own.iter_mut().for_each(|it| it.sort_unstable());
        Some(own)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::testing::cfg_of;
    use super::*;

    fn ahead(cfg: &Cfg, order: &Order, from: usize, to: usize, found: &mut BTreeSet<usize>) {
        if order.ranks[to] > order.ranks[from] && found.insert(to) {
            (cfg.successors(to).iter()).for_each(|&next| ahead(cfg, order, to, next, found));
        }
    }

    #[test]
    fn the_own_blocks_of_a_way_are_those_ahead_of_it_and_not_of_the_other() {
        let (mut random, mut parted) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..1000 {
            let length = random.usize(2..20);
            let line = |_| match random.u8(..8) {
                0 => "exit;".to_owned(),
                1 => format!("jump {};", random.usize(..=length)),
                _ => format!("?jump {};", random.usize(..=length)),
            };
            let code = (0..length).map(line).collect::<String>() + "exit";
            let cfg = cfg_of(&code);
            let order = Order::new(&cfg, &Loops::new(&cfg));
            for &fork in &order.blocks {
                let Ok(ways) = <[_; 2]>::try_from(cfg.successors(fork)) else {
                    continue;
                };
                let [a, b] = ways.map(|way| {
                    let mut found = BTreeSet::new();
                    ahead(&cfg, &order, fork, way, &mut found);
                    found
                });
                let expected = [&a - &b, &b - &a].map(FewBlocks::from_iter);
                parted += expected[0].len();
                let found = order.own_blocks(&cfg, fork, ways, &Effort::for_code(length));
                assert_eq!(found, Some(expected), "{code}");
            }
        }
        assert!(parted > 1000, "{parted}");
    }
}
