//! Runs a function's blocks until what is known at each of them stops changing.
//!
//! A branch on thread indices and run-time sizes, such as a bounds check, is taken to send a whole warp one way
//! unless it is known which lanes it parts. A branch on loaded data may part any lanes.

use std::collections::BTreeSet;

use super::condition::{EITHER, Test};
use super::lanes::{FastMap, Lanes};
use super::program::{Program, Summary};
use super::state::{CellId, Machine};
use super::step::{Condition, Operation, REGISTERS, Slot, Step, UNIFORMS, is_uniform_slot};
use super::value::{Cause, Loss, Value};
use crate::analysis::order::Order;
use crate::analysis::{Cfg, Loops};
use crate::sass::Transfer;

/// Real code needs two or three visits to an instruction. These bound the time and memory that any code can take.
const MOST_VISITS: usize = 24;
const MOST_BYTES: usize = 1 << 29;
/// The registers in which a function returns its results.
const RESULTS: std::ops::Range<Slot> = REGISTERS + 4..REGISTERS + 16;

/// An address, and the threads that may use it.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub address: Value,
    pub active: Lanes,
}

/// The threads that pass from one block to another.
#[derive(Clone, Copy, PartialEq)]
struct Edge {
    active: Lanes,
    /// For each branch that may part lanes, a bit in the first if it was taken on the way here, and in the second if not.
    sides: [u64; 2],
    /// Whether lanes may have parted at an indirect branch.
    scattered: bool,
}

#[derive(Default)]
struct Visit {
    /// For the head of a loop, all that has arrived so far.
    before: Vec<CellId>,
    active: Option<Lanes>,
    after: Vec<CellId>,
    /// To the next block, and to where the block jumps.
    edges: [Option<Edge>; 2],
}

pub struct Walk<'a> {
    machine: Machine<'a>,
    program: &'a Program<'a>,
    cfg: &'a Cfg,
    loops: &'a Loops,
    visits: Vec<Visit>,
    /// The blocks whose branch may part lanes, each with the reason. The place gives its bit in [`Edge::sides`].
    forks: Vec<(usize, Loss)>,
    summaries: FastMap<usize, Summary>,
    written_in_loop: FastMap<usize, Vec<Slot>>,
    /// By instruction and site.
    observations: FastMap<(u32, usize), Observation>,
}

impl<'a> Walk<'a> {
    /// `None` if it would take too long.
    pub fn run(
        machine: Machine<'a>,
        program: &'a Program,
        cfg: &'a Cfg,
        loops: &'a Loops,
    ) -> Option<FastMap<(u32, usize), Observation>> {
        let visits = cfg.blocks().iter().map(|_| Visit::default()).collect();
        let (forks, summaries, written_in_loop, observations) = Default::default();
        let mut walk = Walk {
            machine,
            program,
            cfg,
            loops,
            visits,
            forks,
            summaries,
            written_in_loop,
            observations,
        };
        if cfg.blocks().len() * program.slots * size_of::<CellId>() > MOST_BYTES {
            return None;
        }
        let ranks = Order::new(cfg, loops).ranks;
        let mut pending: BTreeSet<_> = cfg
            .entries()
            .iter()
            .map(|&block| (ranks[block], block))
            .collect();
        let mut budget = MOST_VISITS * program.len();
        while let Some((_, block)) = pending.pop_first() {
            let Some(edge) = walk.arrive(block, &ranks) else {
                continue;
            };
            budget = budget.checked_sub(cfg.blocks()[block].instructions.len())?;
            walk.run_block(block, edge)?;
            pending.extend(
                cfg.successors(block)
                    .iter()
                    .map(|&next| (ranks[next], next)),
            );
        }
        Some(walk.observations)
    }

    /// Gives the machine the state at the start of a block. `None` if there is nothing new to learn there.
    fn arrive(&mut self, block: usize, ranks: &[usize]) -> Option<Edge> {
        let at = self.cfg.blocks()[block].instructions.start as u32;
        let mut arrived = None;
        if self.cfg.routine(block) == Some(block) {
            self.machine.enter(self.program.slots, at);
            arrived = Some(Edge {
                active: self.machine.active,
                sides: [0; 2],
                scattered: false,
            });
        }
        let predecessors = self.cfg.predecessors(block);
        let is_behind = |from: &&usize| ranks[**from] >= ranks[block];
        for (turn, &from) in predecessors
            .iter()
            .filter(|from| !is_behind(from))
            .enumerate()
        {
            let Some(edge) = self.edge(from, block) else {
                continue;
            };
            let mut other = std::mem::take(&mut self.machine.state);
            self.leave(from, block, edge);
            arrived = Some(match arrived {
                Some(earlier) => self.merge(at, turn, edge, earlier, &mut other),
                None => edge,
            });
        }
        if !predecessors.iter().any(|from| is_behind(&from)) {
            return arrived;
        }
        let mut changed = false;
        if let Some(edge) = arrived {
            changed |= self.widen(block, edge) || self.visits[block].after.is_empty();
        }
        for &from in predecessors.iter().filter(is_behind) {
            if let Some(edge) = self.edge(from, block) {
                self.leave(from, block, edge);
                changed |= self.widen(block, edge);
                arrived.get_or_insert(edge);
            }
        }
        self.machine.state.clone_from(&self.visits[block].before);
        Some(Edge {
            active: self.visits[block].active?,
            ..arrived?
        })
        .filter(|_| changed)
    }

    fn edge(&self, from: usize, to: usize) -> Option<Edge> {
        let [next, jump] = self.visits[from].edges;
        if to == from + 1 {
            next.or(jump.filter(|_| self.jumps_to_next(from)))
        } else {
            jump
        }
    }

    fn jumps_to_next(&self, block: usize) -> bool {
        match self.cfg.blocks()[block].flow.transfer {
            Transfer::Jump(_) => self.cfg.successors(block) == [block + 1],
            transfer => transfer == Transfer::IndirectJump,
        }
    }

    /// Gives the machine the state along an edge. Lanes that leave a loop at different times disagree on all that it sets.
    fn leave(&mut self, from: usize, to: usize, edge: Edge) {
        self.machine.state.clone_from(&self.visits[from].after);
        let open = edge.sides[0] ^ edge.sides[1];
        let left = |id: &usize| open != 0 && !self.loops.contains(*id, to);
        let nest = std::iter::successors(self.loops.innermost(from), |&id| {
            self.loops.all()[id].parent
        });
        let Some(id) = nest.take_while(left).last() else {
            return;
        };
        let parts = |(bit, fork): &(usize, &(usize, Loss))| {
            open >> (bit % 64) & 1 == 1 && self.loops.contains(id, fork.0)
        };
        let Some((_, &(_, loss))) = self.forks.iter().enumerate().find(parts) else {
            return;
        };
        let written = self.written_in_loop.entry(id).or_insert_with(|| {
            let blocks =
                (0..self.cfg.blocks().len()).filter(|&block| self.loops.contains(id, block));
            self.program.written(self.cfg, blocks)
        });
        for &slot in written
            .iter()
            .filter(|&&slot| !is_uniform_slot(slot.into()))
        {
            self.machine.algebra.visit(
                self.cfg.blocks()[from].instructions.end as u32 - 1,
                1 << 20 | usize::from(slot),
            );
            self.machine.forget(slot, Some(loss));
        }
    }

    /// Merges the state that came by `earlier` into the machine's, which came by `edge`.
    fn merge(
        &mut self,
        at: u32,
        turn: usize,
        edge: Edge,
        earlier: Edge,
        other: &mut [CellId],
    ) -> Edge {
        let ([a, b], [c, d]) = (edge.sides, earlier.sides);
        let parted = (a | b) & (c | d) & (a ^ c | b ^ d);
        let fork = self
            .forks
            .iter()
            .enumerate()
            .rfind(|(bit, _)| parted >> (bit % 64) & 1 == 1);
        let machine = &mut self.machine;
        machine.algebra.visit(at, 0);
        let scattered = edge.scattered || earlier.scattered;
        let doubt = fork
            .map(|(_, fork)| fork.1)
            .or(scattered.then(|| machine.algebra.loss(Cause::Data)));
        let both = [edge.active, earlier.active];
        let outcomes = machine.algebra.store.map_warps(both, |[this, that]| {
            let outcome = |lane: usize| {
                (this[lane] | that[lane] != 0).then(|| this[lane] + (this[lane] & that[lane]))
            };
            let idle = (0..this.len()).find_map(outcome).unwrap_or(0);
            std::array::from_fn(|lane| outcome(lane).unwrap_or(idle))
        });
        let by_lane = machine.algebra.test(outcomes, doubt);
        let by_warp = Test {
            outcomes: Lanes::All(EITHER),
            doubt: None,
            ..by_lane
        };
        for (slot, &theirs) in other.iter().enumerate() {
            let ours = machine.state[slot];
            if ours != theirs {
                machine.algebra.visit(at, (1 + turn % 1023) << 10 | slot);
                let test = if is_uniform_slot(slot) && machine.algebra.spread(&by_lane).is_some() {
                    by_warp
                } else {
                    by_lane
                };
                machine.state[slot] = machine.merge(slot, test, ours, theirs);
            }
        }
        Edge {
            active: machine.algebra.store.map(both, |[a, b]| a | b),
            sides: [a | c, b | d],
            scattered,
        }
    }

    /// Makes what is known at the head of a loop cover the machine's state, and tells whether that changed it.
    fn widen(&mut self, block: usize, edge: Edge) -> bool {
        let (machine, visit) = (&mut self.machine, &mut self.visits[block]);
        let Some(active) = visit.active else {
            (visit.before, visit.active) = (machine.state.clone(), Some(edge.active));
            return true;
        };
        visit.active = Some(
            machine
                .algebra
                .store
                .map([active, edge.active], |[a, b]| a | b),
        );
        let mut changed = visit.active != Some(active);
        for (slot, known) in visit.before.iter_mut().enumerate() {
            let arriving = machine.state[slot];
            if *known != arriving {
                machine.algebra.visit(
                    self.cfg.blocks()[block].instructions.start as u32,
                    1 << 21 | slot,
                );
                if let Some(wider) = machine.widen(slot, *known, arriving) {
                    (*known, changed) = (wider, true);
                }
            }
        }
        changed
    }

    fn run_block(&mut self, number: usize, edge: Edge) -> Option<()> {
        let block = &self.cfg.blocks()[number];
        self.machine.active = edge.active;
        for index in block.instructions.clone() {
            self.run_step(index as u32, self.program.step(index));
            if index % 1024 == 0
                && self.machine.algebra.store.bytes() + size_of_val(&self.machine.cells[..])
                    > MOST_BYTES
            {
                return None;
            }
        }
        let last = self.program.step(block.instructions.end - 1);
        self.visits[number].edges = match block.flow.transfer {
            Transfer::Next => [Some(edge), None],
            Transfer::Call(_) | Transfer::OpaqueCall => {
                self.call(block.callee);
                [Some(edge), None]
            }
            _ => self.branch(number, last, edge),
        };
        self.visits[number].after.clone_from(&self.machine.state);
        Some(())
    }

    #[inline]
    fn run_step(&mut self, index: u32, step: &Step) {
        let machine = &mut self.machine;
        machine.algebra.visit(index, 0);
        machine.guard = machine.condition(step.guard);
        for (number, site) in step.sites().enumerate() {
            let mut active = machine.algebra.passing(machine.active, machine.guard);
            // A copy fills with zeros, and reads nothing, where its condition fails.
            if number == 1 {
                let reads = machine.condition(step.conditions[0]);
                active = machine.algebra.passing(active, reads);
            }
            self.observations.insert(
                (index, number),
                Observation {
                    address: machine.address(site),
                    active,
                },
            );
        }
        match step.operation {
            _ if machine.guard.outcomes == Lanes::ZERO => {}
            Operation::Stack if self.program.aliases_stack => {
                machine.blur(step, Some(machine.algebra.loss(Cause::Data)))
            }
            _ => machine.execute(step),
        }
    }

    fn branch(&mut self, block: usize, step: &Step, edge: Edge) -> [Option<Edge>; 2] {
        let (machine, flow) = (&mut self.machine, self.cfg.blocks()[block].flow);
        let condition = machine.condition(step.conditions[0]);
        let taken = machine.algebra.both(machine.guard, condition);
        let tests = [machine.algebra.not(taken), taken];
        let mut edges = tests.map(|test| Edge {
            active: machine.algebra.passing(edge.active, test),
            ..edge
        });
        if flow.transfer == Transfer::IndirectJump {
            let target = machine.word(step.inputs[0], 0);
            edges[1].scattered |= !machine.algebra.is_uniform(&target);
        }
        if self.jumps_to_next(block) && flow.transfer != Transfer::IndirectJump {
            return [Some(edge), None];
        }
        if let Some(loss) = taken.doubt.filter(|loss| !loss.cause.is_index())
            && self.cfg.successors(block).len() > 1
        {
            let known = self.forks.iter().rposition(|fork| fork.0 == block);
            let bit = 1 << (known.unwrap_or(self.forks.len()) % 64);
            self.forks.extend(known.is_none().then_some((block, loss)));
            for (side, edge) in edges.iter_mut().enumerate() {
                edge.sides[side] |= bit;
                edge.sides[1 - side] &= !bit;
            }
        }
        edges.map(|edge| Some(edge).filter(|edge| edge.active != Lanes::ZERO))
    }

    /// Division and the like are routines: they keep a uniform value uniform.
    fn call(&mut self, callee: Option<usize>) {
        let machine = &mut self.machine;
        let unknown = machine.algebra.loss(Cause::Call);
        let Some(callee) = callee else {
            let slots = (0..REGISTERS)
                .chain(RESULTS)
                .take_while(|&slot| usize::from(slot) < self.program.slots);
            return slots.for_each(|slot| machine.forget(slot, Some(unknown)));
        };
        let summary = self
            .summaries
            .entry(callee)
            .or_insert_with(|| self.program.summary(self.cfg, callee));
        let mut doubt = machine
            .algebra
            .spread(&machine.guard)
            .max((!summary.is_pure).then_some(unknown));
        for &slot in &summary.reads {
            doubt = doubt.max(if slot < UNIFORMS {
                let test = machine.condition(Condition {
                    slot,
                    negated: false,
                });
                machine.algebra.spread(&test)
            } else {
                let value = machine.register(slot);
                machine.algebra.doubt(&[value], Cause::Arithmetic)
            });
        }
        summary
            .writes
            .iter()
            .for_each(|&slot| machine.forget(slot, doubt));
    }
}
