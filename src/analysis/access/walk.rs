//! Runs a function's blocks until what is known at each of them stops changing.
//!
//! A branch on thread indices and run-time sizes, such as a bounds check, is taken to send a whole warp one way
//! unless it is known which lanes it parts. A branch on loaded data may part any lanes.

mod merge;
mod saved;

use foldhash::HashMap;

use super::lanes::Lanes;
use super::program::{Program, Summary};
use super::state::{CellId, Machine};
use super::step::{Condition, Operation, REGISTERS, Slot, UNIFORMS};
use super::value::{Cause, Loss, Value};
use crate::analysis::order::{Order, Pending};
use crate::analysis::{Cfg, Loops};
use crate::sass::Transfer;
pub use saved::Saved;
use saved::SavedId;

/// Real code needs two or three visits to an instruction. These bound the time and memory that any code can take.
const MOST_VISITS: usize = 24;
const MOST_BYTES: usize = 1 << 28;
/// Passing over a fork or an enclosing loop costs far less than following an edge.
const SEARCHED_IN_A_STEP: usize = 256;
/// The registers in which a function returns its results.
const RESULTS: std::ops::Range<Slot> = REGISTERS + 4..REGISTERS + 16;

/// An address, and the threads that may use it.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub address: Value,
    /// A constant to add. Kept apart, since many accesses differ in nothing else.
    pub offset: u32,
    pub active: Lanes,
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
    /// `None` if only the next block follows, and can find the state still in the machine.
    after: Option<SavedId>,
    /// To the next block, and to where the block jumps.
    edges: [Option<Edge>; 2],
}

struct Walk<'a, 'code> {
    machine: Machine<'a>,
    program: &'a mut Program<'code>,
    cfg: &'a Cfg,
    loops: &'a Loops,
    order: Order,
    visits: Vec<Visit>,
    saved: &'a mut Saved,
    /// The block whose final state the machine holds.
    held: Option<usize>,
    /// Room for a second state.
    spare: Vec<CellId>,
    /// The blocks whose branch may part lanes, each with the reason. The place gives its bit in [`Edge::sides`].
    forks: Vec<(usize, Loss)>,
    summaries: HashMap<usize, Summary>,
    written_in_loop: HashMap<usize, Vec<Slot>>,
    observations: Vec<Option<Observation>>,
}

/// One for each of the program's sites that is reached. `None` if it would take too long.
pub fn observations(
    machine: Machine,
    program: &mut Program,
    saved: &mut Saved,
    cfg: &Cfg,
    loops: &Loops,
) -> Option<Vec<Option<Observation>>> {
    if cfg.blocks().len() * program.slots * size_of::<CellId>() > MOST_BYTES {
        return None;
    }
    let mut budget = MOST_VISITS * program.len();
    saved.restart(program.slots);
    let mut walk = Walk {
        observations: vec![None; program.sites],
        machine,
        program,
        cfg,
        loops,
        order: Order::new(cfg, loops),
        visits: cfg.blocks().iter().map(|_| Visit::default()).collect(),
        saved,
        held: None,
        spare: Vec::new(),
        forks: Vec::new(),
        summaries: HashMap::default(),
        written_in_loop: HashMap::default(),
    };
    let has_access = |index: &usize| cfg.routine(cfg.block_of(*index)?);
    let mut pending = Pending::new(walk.order.blocks.len());
    for entry in walk.program.accessing.iter().filter_map(has_access) {
        pending.add(walk.order.ranks[entry]);
    }
    while let Some(rank) = pending.take_first() {
        let block = walk.order.blocks[rank];
        let ways_in = cfg.predecessors(block).len();
        let searched = (walk.forks.len() + loops.depth(block) as usize) / SEARCHED_IN_A_STEP;
        let ways_out = cfg.successors(block).len();
        (walk.program.effort).spend((ways_in + ways_out) * (1 + searched))?;
        let edge = walk.arrive(block);
        walk.held = None;
        if let Some(edge) = edge {
            budget = budget.checked_sub(cfg.blocks()[block].instructions.len())?;
            walk.run_block(block, edge)?;
            for &next in cfg.successors(block) {
                pending.add(walk.order.ranks[next]);
            }
        }
    }
    Some(walk.observations)
}

impl Walk<'_, '_> {
    fn run_block(&mut self, number: usize, edge: Edge) -> Option<()> {
        let block = &self.cfg.blocks()[number];
        self.machine.active = edge.active;
        for index in block.instructions.clone() {
            if !self
                .program
                .arithmetic(index)
                .is_some_and(|it| self.machine.spread_data(it))
            {
                self.run_step(index);
            }
            if index % 256 == 0 && self.machine.bytes() > MOST_BYTES {
                return None;
            }
        }
        self.visits[number].edges = match block.flow.transfer {
            Transfer::Next => [Some(edge), None],
            Transfer::Call(_) | Transfer::OpaqueCall => {
                self.call(block.callee);
                [Some(edge), None]
            }
            _ => self.branch(number, edge),
        };
        let comes_next = |&next: &usize| {
            self.order.ranks[next] == self.order.ranks[number] + 1
                && self.cfg.predecessors(next).len() == 1
        };
        if !self.cfg.successors(number).iter().all(comes_next) {
            match &mut self.visits[number].after {
                Some(id) => self.saved.get(*id).copy_from_slice(&self.machine.state),
                unsaved => *unsaved = Some(self.saved.add(&self.machine.state)),
            }
        }
        self.held = Some(number);
        Some(())
    }

    fn run_step(&mut self, index: usize) {
        let (first_site, aliases_stack) =
            (self.program.sites_before(index), self.program.aliases_stack);
        let (machine, step) = (&mut self.machine, self.program.step(index));
        machine.algebra.visit(index as u32, 0);
        machine.guard = machine.condition(step.guard);
        for (number, site) in step.sites().enumerate() {
            let mut active = machine.algebra.passing(machine.active, machine.guard);
            // A copy fills with zeros, and reads nothing, where its condition fails.
            if number == 1 {
                let reads = machine.condition(step.conditions[0]);
                active = machine.algebra.passing(active, reads);
            }
            self.observations[first_site + number] = Some(Observation {
                address: machine.address(site),
                offset: site.offset,
                active,
            });
        }
        match step.operation {
            _ if machine.guard.outcomes == Lanes::ZERO => {}
            Operation::Stack { .. } if aliases_stack => {
                machine.blur(step, Some(machine.algebra.loss(Cause::Data)))
            }
            _ => machine.execute(step),
        }
    }

    fn branch(&mut self, block: usize, edge: Edge) -> [Option<Edge>; 2] {
        let (machine, ending) = (&mut self.machine, &self.cfg.blocks()[block]);
        let (step, successors) = (
            self.program.step(ending.instructions.end - 1),
            self.cfg.successors(block),
        );
        let condition = machine.condition(step.conditions[0]);
        let taken = machine.algebra.both(machine.guard, condition);
        let tests = [machine.algebra.not(taken), taken];
        let mut edges = tests.map(|test| Edge {
            active: machine.algebra.passing(edge.active, test),
            ..edge
        });
        match ending.flow.transfer {
            Transfer::IndirectJump => {
                let target = machine.word(step.inputs[0], 0);
                let scattered = edge.scattered || !machine.algebra.is_uniform(&target);
                return [Some(Edge { scattered, ..edge }); 2];
            }
            Transfer::Jump(_) if successors == [block + 1] => return [Some(edge), None],
            _ => {}
        }
        if let Some(loss) = taken
            .doubt
            .filter(|loss| !loss.cause.is_index() && successors.len() > 1)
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
            doubt = doubt.max(match slot {
                _ if machine.is_unset(slot) => None,
                ..UNIFORMS => {
                    let test = machine.condition(Condition {
                        slot,
                        negated: false,
                    });
                    machine.algebra.spread(&test)
                }
                _ => {
                    let value = machine.register(slot);
                    machine.algebra.doubt(&[value], Cause::Arithmetic)
                }
            });
        }
        summary
            .writes
            .iter()
            .for_each(|&slot| machine.forget(slot, doubt));
    }
}
