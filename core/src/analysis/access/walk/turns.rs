//! Runs a loop one turn at a time, which keeps the counters exact that its fixed point makes symbolic.

use std::mem::take;

use super::{Observer, Walk};
use crate::analysis::graph::Pending;

const MOST_TURNS: u16 = 256;

pub trait TurnObserver: Observer {
    /// After each turn.
    fn wants_another(&mut self) -> bool;
}

impl Walk<'_> {
    /// Starts from the state in which the finished walk entered the loop, and leaves that walk as it was.
    /// Tells whether it ran every turn that the loop can take.
    pub fn take_turns(&mut self, id: usize, observer: &mut impl TurnObserver) -> bool {
        let header = self.loops.all()[id].header;
        if self.loops.all()[id].irreducible || self.cfg.routine(header) == Some(header) {
            return false;
        }
        let (order, first) = (self.order, self.order.ranks[header]);
        let end = first + order.sizes[id];
        let body = &order.blocks[first..end];
        let settled = Vec::from_iter(body.iter().map(|&block| take(&mut self.visits[block])));
        let (mut ways_in, mut has_ended) = (Vec::new(), false);
        let mut pending = Pending::new(order.blocks.len());
        self.held = None;
        for turn in 1..=MOST_TURNS {
            self.machine.algebra.turn = turn;
            let Some(edge) = self.arrive(header) else {
                has_ended = turn > 1;
                break;
            };
            if turn == 1 {
                let before = self.cfg.predecessors(header).iter();
                ways_in.extend(before.map(|&from| (from, take(&mut self.visits[from].edges))));
            }
            for &block in body {
                (self.visits[block].edges, self.visits[block].head) = ([None; 2], None);
            }
            let is_done = self.run_block(header, edge, observer).and_then(|()| {
                (self.ways_on(header)).for_each(|next| pending.add(order.ranks[next]));
                self.settle(&mut pending, first + 1..end, observer)
            });
            if is_done.is_none() || !observer.wants_another() {
                break;
            }
        }
        (ways_in.into_iter()).for_each(|(from, edges)| self.visits[from].edges = edges);
        (body.iter().zip(settled)).for_each(|(&block, visit)| self.visits[block] = visit);
        has_ended
    }
}
