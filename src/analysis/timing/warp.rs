//! One warp alone on an SM, issuing instructions in order.

use std::collections::VecDeque;

use super::latency::{Demand, QUEUE, REDIRECT, Unit};
use crate::sass::Word;

const SCOREBOARDS: usize = 6;

/// A cycle, and the issue that decides it. Issues are numbered from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub cycle: u64,
    pub after: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub word: Word,
    pub demand: Demand,
    pub jumps: bool,
    /// Whether it is the last of a group of warpgroup products.
    pub ends_group: bool,
}

impl Operation {
    /// The cycles until the next instruction may issue, if that waits for nothing else.
    pub fn occupancy(&self) -> u32 {
        let stall = u32::from(self.word.stall().max(1));
        match self.demand {
            _ if self.jumps => stall.max(REDIRECT),
            Demand::Fixed(extra) => stall + extra,
            _ => stall,
        }
    }
}

#[derive(Default)]
pub struct Warp {
    next: Moment,
    scoreboards: [Moment; SCOREBOARDS],
    barrier: Moment,
    /// By unit: when it is next free, and when its latest operations started.
    units: [(u64, VecDeque<Moment>); Unit::COUNT],
    /// When each group of warpgroup products is finished.
    groups: Vec<Moment>,
    /// When each instruction so far was issued.
    pub issues: Vec<Moment>,
}

impl Warp {
    #[inline]
    pub fn issue(&mut self, operation: &Operation) {
        let (word, number) = (operation.word, self.issues.len());
        let (mut issued, mut awaited) = (self.next, word.wait_mask());
        while awaited != 0 {
            issued = issued.max(self.scoreboards[awaited.trailing_zeros() as usize]);
            awaited &= awaited - 1;
        }
        let obstacle = match operation.demand {
            Demand::Fixed(_) => None,
            Demand::Served { unit, .. } => self.units[unit as usize]
                .1
                .iter()
                .nth_back(QUEUE - 1)
                .copied(),
            Demand::Barrier { .. } => Some(self.barrier),
            Demand::AwaitGroups(allowed) => self.groups.iter().nth_back(allowed).copied(),
            Demand::AwaitScoreboard(index) => self.scoreboards.get(usize::from(index)).copied(),
        };
        let issued = obstacle.map_or(issued, |obstacle| issued.max(obstacle));
        let at = |cycle: u64, later: u32| Moment {
            cycle: cycle + u64::from(later),
            after: number,
        };
        let (mut start, mut duration, mut reading) = (issued.cycle, 0, 0);
        match operation.demand {
            Demand::Served {
                unit,
                interval,
                latency,
            } => {
                let (free, queue) = &mut self.units[unit as usize];
                (start, duration, reading) =
                    (start.max(*free), latency, unit.read_latency().min(latency));
                *free = start + u64::from(interval);
                if queue.len() == QUEUE {
                    queue.pop_front();
                }
                queue.push_back(at(start, 0));
            }
            Demand::Barrier { interval, latency } => {
                self.barrier = at(start, interval);
                let free = &mut self.units[Unit::Memory as usize].0;
                *free = (*free).max(start + u64::from(latency));
            }
            _ => {}
        }
        if operation.ends_group {
            self.groups.push(at(start, duration));
        }
        for (index, later) in [
            (word.write_scoreboard(), duration),
            (word.read_scoreboard(), reading),
        ] {
            if let Some(scoreboard) =
                index.and_then(|index| self.scoreboards.get_mut(usize::from(index)))
            {
                *scoreboard = at(start, later).max(*scoreboard);
            }
        }
        self.next = at(issued.cycle, operation.occupancy());
        self.issues.push(issued);
    }
}
