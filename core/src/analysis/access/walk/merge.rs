//! The state at the start of a block, from those of the blocks that lead to it.

use super::{Edge, Walk};
use crate::analysis::access::condition::{EITHER, Test};
use crate::analysis::access::lanes::Lanes;
use crate::analysis::access::loss::{Cause, Loss};
use crate::analysis::ir::step::{MOST_SLOTS, STACK, is_uniform_slot};

/// Slots are below this, which leaves the higher bits of a part for telling merges apart.
const SLOTS: usize = MOST_SLOTS;
const LEAVING: usize = SLOTS << 10;
const WIDENING: usize = SLOTS << 11;

impl Walk<'_> {
    /// Gives the machine the state at the start of a block. `None` if there is nothing new to learn there.
    pub(super) fn arrive(&mut self, block: usize) -> Option<Edge> {
        let (before, own) = (self.cfg.predecessors(block), &self.visits[block]);
        let (mut is_head, mut has_news) = (false, own.head.is_none());
        for &from in before {
            match self.is_behind(from, block) {
                true => is_head = true,
                false => has_news |= self.visits[from].time > own.entry.1,
            }
        }
        self.held_aside = self.held.take_if(|_| before.len() > 1);
        if self.held_aside.is_some() {
            std::mem::swap(&mut self.machine.state, &mut self.aside);
        }
        if !is_head {
            return self.enter(block);
        }
        let mut changed = false;
        if has_news {
            let entry = self.enter(block);
            self.visits[block].entry = (entry, self.clock);
            changed = entry.is_some_and(|edge| self.widen(block, edge));
        }
        let mut arrived = self.visits[block].entry.0;
        for &from in before {
            if let Some(edge) = self
                .edge(from, block)
                .filter(|_| self.is_behind(from, block))
            {
                self.leave(from, block, edge);
                changed |= self.widen(block, edge);
                arrived.get_or_insert(edge);
            }
        }
        let (state, active) = self.visits[block].head.filter(|_| changed)?;
        self.saved.restore(state, &mut self.machine.state);
        Some(Edge { active, ..arrived? })
    }

    /// Gives the machine what comes to a block by all edges but a loop's own.
    fn enter(&mut self, block: usize) -> Option<Edge> {
        let mut arrived = None;
        if self.cfg.routine(block) == Some(block) {
            let at = self.cfg.blocks()[block].instructions.start as u32;
            self.machine.enter(self.slice.slots, at);
            self.held = None;
            arrived = Some(Edge {
                active: self.machine.active,
                sides: [0; 2],
                scattered: false,
            });
        }
        for (turn, &from) in self.cfg.predecessors(block).iter().enumerate() {
            let Some(edge) = self
                .edge(from, block)
                .filter(|_| !self.is_behind(from, block))
            else {
                continue;
            };
            if arrived.is_some() {
                std::mem::swap(&mut self.machine.state, &mut self.spare);
            }
            self.leave(from, block, edge);
            arrived = Some(arrived.map_or(edge, |earlier| self.merge(block, turn, edge, earlier)));
        }
        arrived
    }

    fn is_behind(&self, from: usize, to: usize) -> bool {
        self.order.ranks[from] >= self.order.ranks[to]
    }

    fn edge(&self, from: usize, to: usize) -> Option<Edge> {
        self.visits[from].edges[usize::from(to != from + 1)]
    }

    /// Gives the machine the state along an edge. Lanes that leave a loop at different times disagree on all that it sets.
    fn leave(&mut self, from: usize, to: usize, edge: Edge) {
        if self.held_aside.take_if(|it| *it == from).is_some() {
            std::mem::swap(&mut self.machine.state, &mut self.aside);
        } else if self.held.take() != Some(from)
            && let Some(after) = self.visits[from].after
        {
            self.saved.restore(after, &mut self.machine.state);
        }
        let open = edge.sides[0] ^ edge.sides[1];
        let nest = std::iter::successors(self.loops.innermost(from), |&id| {
            self.loops.all()[id].parent
        });
        let Some(id) = nest
            .take_while(|&id| open != 0 && !self.loops.contains(id, to))
            .last()
        else {
            return;
        };
        let Some(loss) = self.fork(open, |block| self.loops.contains(id, block)) else {
            return;
        };
        let written = self.written_in_loop.entry(id).or_insert_with(|| {
            let blocks = &self.order.blocks[self.order.ranks[self.loops.all()[id].header]..];
            self.program
                .written(blocks[..self.order.sizes[id]].iter().copied())
        });
        let at = self.cfg.blocks()[from].instructions.end as u32 - 1;
        for &slot in written.iter().filter(|&&slot| {
            !is_uniform_slot(slot.into()) && self.slice.blocks[to].live.has(slot.min(STACK))
        }) {
            self.machine.algebra.visit(at, LEAVING | usize::from(slot));
            self.machine.forget(slot, Some(loss));
        }
    }

    /// Why lanes parted, at the latest of the wanted forks that has one of these bits.
    fn fork(&self, bits: u64, wanted: impl Fn(usize) -> bool) -> Option<Loss> {
        let mut forks = self
            .forks
            .iter()
            .enumerate()
            .rev()
            .take_while(|_| bits != 0);
        forks.find_map(|(place, &(block, loss))| {
            (bits >> (place % 64) & 1 == 1 && wanted(block)).then_some(loss)
        })
    }

    /// Merges the spare state, which came by `earlier`, into the machine's, which came by `edge`.
    fn merge(&mut self, block: usize, turn: usize, edge: Edge, earlier: Edge) -> Edge {
        let at = self.cfg.blocks()[block].instructions.start as u32;
        let ([a, b], [c, d]) = (edge.sides, earlier.sides);
        let fork = self.fork((a | b) & (c | d) & (a ^ c | b ^ d), |_| true);
        let (machine, scattered) = (&mut self.machine, edge.scattered || earlier.scattered);
        let part = (1 + turn % (SLOTS - 1)) * SLOTS;
        machine.algebra.visit(at, part + SLOTS - 1);
        let both = [edge.active, earlier.active];
        let merged = Edge {
            active: machine.algebra.store.either(edge.active, earlier.active),
            sides: [a | c, b | d],
            scattered,
        };
        let live = &self.slice.blocks[block].live;
        live.differences(&machine.state, &self.spare, &mut self.differing);
        if self.differing.is_empty() {
            return merged;
        }
        let outcomes = machine.algebra.store.map_warps(both, |[this, that]| {
            let outcome = |lane: usize| {
                (this[lane] | that[lane] != 0).then(|| this[lane] + (this[lane] & that[lane]))
            };
            let idle = (0..this.len()).find_map(outcome).unwrap_or(0);
            std::array::from_fn(|lane| outcome(lane).unwrap_or(idle))
        });
        let divergence = fork.or(scattered.then(|| machine.algebra.loss(Cause::Data)));
        let by_lane = machine.algebra.test(outcomes, divergence);
        let by_warp = match machine.algebra.spread(by_lane) {
            Some(_) => Test::new(Lanes::All(EITHER), None, by_lane.id),
            None => by_lane,
        };
        for &slot in &self.differing {
            machine.algebra.visit(at, part + slot);
            let test = if is_uniform_slot(slot) {
                by_warp
            } else {
                by_lane
            };
            machine.state[slot] = machine.merge(slot, test, machine.state[slot], self.spare[slot]);
        }
        merged
    }

    /// Makes what is known at the head of a loop cover the machine's state, and tells whether that changed it.
    fn widen(&mut self, block: usize, edge: Edge) -> bool {
        let machine = &mut self.machine;
        let at = self.cfg.blocks()[block].instructions.start as u32;
        let Some((known, active)) = &mut self.visits[block].head else {
            self.visits[block].head = Some((self.saved.add(&machine.state), edge.active));
            return true;
        };
        let known = self.saved.get(*known);
        let all = machine.algebra.store.either(*active, edge.active);
        let mut changed = std::mem::replace(active, all) != all;
        let live = &self.slice.blocks[block].live;
        live.differences(known, &machine.state, &mut self.differing);
        for &slot in &self.differing {
            machine.algebra.visit(at, WIDENING | slot);
            if let Some(wider) = machine.widen(slot, known[slot], machine.state[slot]) {
                (known[slot], changed) = (wider, true);
            }
        }
        changed
    }
}
