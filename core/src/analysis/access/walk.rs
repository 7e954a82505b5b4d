//! Runs a function's blocks until what is known at each of them stops changing.
//!
//! A branch on thread indices and run-time sizes, such as a bounds check, is taken to send a whole warp one way
//! unless it is known which lanes it parts. A branch on loaded data may part any lanes.

mod merge;
mod saved;
mod turns;

use std::ops::Range;

use foldhash::HashMap;

use super::condition::Test;
use super::lanes::Lanes;
use super::loss::{Cause, Loss};
use super::state::{CellId, Machine};
use crate::analysis::graph::Pending;
use crate::analysis::ir::program::Program;
use crate::analysis::ir::slice::{Slice, Task};
use crate::analysis::ir::step::{Operation, REGISTERS, Slot, Step, UNIFORMS};
use crate::analysis::order::Order;
use crate::analysis::{Cfg, Loops};
use crate::sass::Transfer;
pub use saved::Saved;
use saved::SavedId;
pub use turns::TurnObserver;

/// Real code needs two or three visits to an instruction. These bound the time and memory that any code can take.
const MOST_VISITS: usize = 24;
const MOST_BYTES: usize = 1 << 28;
/// Passing over a fork or an enclosing loop costs far less than following an edge.
const SEARCHED_IN_A_STEP: usize = 256;
/// The registers in which a function returns its results.
const RESULTS: Range<Slot> = REGISTERS + 4..REGISTERS + 16;

/// Takes note of what a walk finds. What it is told last of an instruction holds for every time that it runs.
pub trait Observer {
    fn enter(&mut self, _block: usize) {}

    /// Before each instruction of the slice.
    fn meet(&mut self, _machine: &Machine, _index: usize) {}

    /// Once its guard is in the machine. Arithmetic on loaded data may be left out.
    fn run(&mut self, _machine: &mut Machine, _index: usize, _step: &Step) {}

    /// After each instruction of the slice, and again after the routine that one calls.
    fn leave(&mut self, _machine: &Machine, _index: usize) {}

    /// For each branch that matters to the slice.
    fn branch(&mut self, _machine: &Machine, _block: usize, _taken: Test) {}
}

impl<A: Observer, B: Observer> Observer for (A, B) {
    fn enter(&mut self, block: usize) {
        self.0.enter(block);
        self.1.enter(block);
    }

    fn meet(&mut self, machine: &Machine, index: usize) {
        self.0.meet(machine, index);
        self.1.meet(machine, index);
    }

    fn run(&mut self, machine: &mut Machine, index: usize, step: &Step) {
        self.0.run(machine, index, step);
        self.1.run(machine, index, step);
    }

    fn leave(&mut self, machine: &Machine, index: usize) {
        self.0.leave(machine, index);
        self.1.leave(machine, index);
    }

    fn branch(&mut self, machine: &Machine, block: usize, taken: Test) {
        self.0.branch(machine, block, taken);
        self.1.branch(machine, block, taken);
    }
}

pub fn written_by_opaque_call() -> impl Iterator<Item = Slot> {
    (0..REGISTERS).chain(RESULTS)
}

/// A function, as a walk reads it.
#[derive(Clone, Copy)]
pub struct Graph<'a> {
    pub program: &'a Program<'a>,
    pub cfg: &'a Cfg,
    pub loops: &'a Loops,
    pub order: &'a Order,
}

/// The threads that pass from one block to another.
#[derive(Clone, Copy, PartialEq)]
struct Edge {
    active: Lanes,
    /// For each branch that may part lanes, a bit in the first if it fell through on the way here, and in the second if not.
    sides: [u64; 2],
    /// Whether lanes may have parted at an indirect branch.
    scattered: bool,
}

#[derive(Default)]
struct Visit {
    /// For the head of a loop: all that has arrived so far, and the threads that have.
    head: Option<(SavedId, Lanes)>,
    /// For the head of a loop: how threads entered it, as of a time on [`Walk::clock`].
    entry: (Option<Edge>, usize),
    /// When it last ran.
    time: usize,
    /// `None` if only the next block follows, and can find the state still in the machine.
    after: Option<SavedId>,
    /// To the next block, and to where the block jumps.
    edges: [Option<Edge>; 2],
    /// Its place in [`Walk::forks`].
    fork: Option<usize>,
}

pub struct Walk<'a> {
    machine: Machine<'a>,
    program: &'a Program<'a>,
    slice: &'a Slice,
    cfg: &'a Cfg,
    loops: &'a Loops,
    order: &'a Order,
    visits: Vec<Visit>,
    saved: &'a mut Saved,
    /// The block whose final state the machine holds.
    held: Option<usize>,
    /// The same while that state lies aside, which is cheaper than to restore it.
    held_aside: Option<usize>,
    aside: Vec<CellId>,
    /// How many blocks have run.
    clock: usize,
    /// Room for a second state.
    spare: Vec<CellId>,
    /// Room for the slots in which two states differ.
    differing: Vec<usize>,
    /// The blocks whose branch may part lanes, each with the reason. The place gives its bit in [`Edge::sides`].
    forks: Vec<(usize, Loss)>,
    written_in_loop: HashMap<usize, Vec<Slot>>,
    /// How many more instructions it may visit.
    budget: usize,
}

impl<'a> Walk<'a> {
    /// Runs a slice to its fixed point. `None` if it would take too long.
    pub fn run(
        machine: Machine<'a>,
        Graph {
            program,
            cfg,
            loops,
            order,
        }: Graph<'a>,
        slice: &'a Slice,
        saved: &'a mut Saved,
        observer: &mut impl Observer,
    ) -> Option<Self> {
        if cfg.blocks().len() * slice.slots * size_of::<CellId>() > MOST_BYTES {
            return None;
        }
        saved.restart(slice.slots);
        let mut walk = Walk {
            budget: MOST_VISITS * program.len(),
            machine,
            program,
            cfg,
            loops,
            order,
            slice,
            visits: cfg.blocks().iter().map(|_| Visit::default()).collect(),
            saved,
            held: None,
            held_aside: None,
            aside: Vec::new(),
            clock: 0,
            spare: Vec::new(),
            differing: Vec::new(),
            forks: Vec::new(),
            written_in_loop: HashMap::default(),
        };
        let mut pending = Pending::new(order.blocks.len());
        let entries = cfg
            .entries()
            .iter()
            .filter(|&&it| slice.leads_to_target(it));
        entries.for_each(|&entry| pending.add(order.ranks[entry]));
        walk.settle(&mut pending, 0..order.blocks.len(), observer)?;
        Some(walk)
    }

    pub fn machine(&self) -> &Machine<'a> {
        &self.machine
    }

    /// Runs the pending blocks, and all that follow them and have one of these ranks.
    fn settle(
        &mut self,
        pending: &mut Pending,
        ranks: Range<usize>,
        observer: &mut impl Observer,
    ) -> Option<()> {
        while let Some(rank) = pending.take_first() {
            if !ranks.contains(&rank) {
                continue;
            }
            let block = self.order.blocks[rank];
            let ways = self.cfg.predecessors(block).len() + self.cfg.successors(block).len();
            let searched =
                (self.forks.len() + self.loops.depth(block) as usize) / SEARCHED_IN_A_STEP;
            self.program.effort.spend(ways * (1 + searched))?;
            let edge = self.arrive(block);
            self.held = None;
            if let Some(edge) = edge {
                self.budget =
                    (self.budget).checked_sub(self.cfg.blocks()[block].instructions.len())?;
                self.run_block(block, edge, observer)?;
                (self.ways_on(block)).for_each(|next| pending.add(self.order.ranks[next]));
            }
        }
        Some(())
    }

    fn run_block(&mut self, number: usize, edge: Edge, observer: &mut impl Observer) -> Option<()> {
        let block = &self.cfg.blocks()[number];
        self.machine.active = edge.active;
        observer.enter(number);
        for (&task, count) in self.slice.tasks(number).zip(1..) {
            observer.meet(&self.machine, task.instruction());
            self.run_step(task, observer);
            observer.leave(&self.machine, task.instruction());
            if count % 256 == 0 && self.machine.bytes() > MOST_BYTES {
                return None;
            }
        }
        let needs_end = self.slice.needs_end(self.cfg, number);
        self.visits[number].edges = match block.flow.transfer {
            Transfer::Next => [Some(edge), None],
            Transfer::Call(_) | Transfer::OpaqueCall => {
                if needs_end {
                    self.call(block.callee);
                    observer.leave(&self.machine, block.instructions.end - 1);
                }
                [Some(edge), None]
            }
            _ if needs_end => self.branch(number, edge, observer),
            _ => {
                let goes_on = self.ways_on(number).any(|next| next == number + 1);
                [goes_on, !goes_on].map(|is_taken| is_taken.then_some(edge))
            }
        };
        let comes_next = |next: usize| {
            self.order.ranks[next] == self.order.ranks[number] + 1
                && self.cfg.predecessors(next).len() == 1
        };
        if !self.ways_on(number).all(comes_next) {
            match &mut self.visits[number].after {
                Some(id) => self.saved.get(*id).copy_from_slice(&self.machine.state),
                unsaved => *unsaved = Some(self.saved.add(&self.machine.state)),
            }
        }
        self.clock += 1;
        (self.held, self.visits[number].time) = (Some(number), self.clock);
        (self.machine.bytes() <= MOST_BYTES).then_some(())
    }

    /// The successors that are worth a visit. Of ways that meet again with nothing done, one is enough.
    fn ways_on(&self, block: usize) -> impl Iterator<Item = usize> {
        let all = self.cfg.successors(block);
        let is_one_enough = !self.slice.blocks[block].decides;
        let needless = all.len().saturating_sub(1) * usize::from(is_one_enough);
        (all[needless..].iter().copied()).filter(|&next| self.slice.leads_to_target(next))
    }

    #[inline]
    fn run_step(&mut self, task: Task, observer: &mut impl Observer) {
        let (machine, index) = (&mut self.machine, task.instruction());
        let step = self.program.steps.step(index);
        (machine.encoding, machine.needed) = (self.program.steps.word(index), task.needed());
        if step.is_arithmetic && machine.spread_data(step) {
            return;
        }
        machine.algebra.visit(index as u32, 0);
        machine.guard = machine.condition(step.guard);
        observer.run(machine, index, step);
        match step.operation {
            _ if machine.guard.is_false() => {}
            Operation::Stack { .. } if self.program.aliases_stack => {
                machine.havoc(step, Some(machine.algebra.loss(Cause::Data)))
            }
            _ => machine.execute(step),
        }
    }

    fn branch(
        &mut self,
        block: usize,
        edge: Edge,
        observer: &mut impl Observer,
    ) -> [Option<Edge>; 2] {
        let (machine, ending) = (&mut self.machine, &self.cfg.blocks()[block]);
        let step = self.program.steps.step(ending.instructions.end - 1);
        let successors = self.cfg.successors(block);
        let condition = machine.condition(step.conditions[0]);
        let taken = machine.algebra.both(machine.guard, condition);
        let tests = [machine.algebra.not(taken), taken];
        let mut edges = tests.map(|test| Edge {
            active: machine.algebra.passing(edge.active, test),
            ..edge
        });
        match ending.flow.transfer {
            Transfer::IndirectJump => {
                let target = machine.word(&step.inputs[0], 0);
                let scattered = edge.scattered || !machine.algebra.is_uniform(target);
                return [Some(Edge { scattered, ..edge }); 2];
            }
            Transfer::Jump(_) if successors == [block + 1] => return [Some(edge), None],
            _ => {}
        }
        observer.branch(machine, block, taken);
        if let Some(loss) = taken
            .divergence()
            .filter(|loss| !loss.is_index() && successors.len() > 1)
        {
            let place = self.visits[block].fork.get_or_insert_with(|| {
                self.forks.push((block, loss));
                self.forks.len() - 1
            });
            let bit = 1 << (*place % 64);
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
        let is_in_state = |&slot: &Slot| usize::from(slot) < self.slice.slots;
        let Some(callee) = callee else {
            let slots = written_by_opaque_call().filter(is_in_state);
            return slots.for_each(|slot| machine.forget(slot, Some(unknown)));
        };
        let summary = self.program.summary(callee);
        let mut divergence = machine
            .algebra
            .spread(machine.guard)
            .max((!summary.is_pure).then_some(unknown));
        for &slot in &summary.reads {
            divergence = divergence.max(match slot {
                _ if machine.is_unset(slot) => None,
                ..UNIFORMS => {
                    let test = machine.predicate(slot);
                    machine.algebra.spread(test)
                }
                _ => {
                    let value = machine.register(slot);
                    machine.algebra.divergence_of([value], Cause::Arithmetic)
                }
            });
        }
        let writes = summary.writes.iter().copied().filter(is_in_state);
        writes.for_each(|slot| machine.forget(slot, divergence));
    }
}
