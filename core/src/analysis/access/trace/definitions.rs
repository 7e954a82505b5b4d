//! What each instruction of a slice read and wrote, and which writes reach a read.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Definition;
use crate::analysis::access::condition::Test;
use crate::analysis::access::state::{Cell, CellId, Machine};
use crate::analysis::access::walk::{Graph, Observer, written_by_opaque_call};
use crate::analysis::effort::Effort;
use crate::analysis::ir::step::{ALWAYS, Condition, Operation, Place, STACK, Slot, Step};
use crate::analysis::ir::wiring::Effects;
use crate::sass::Transfer;

#[derive(Default)]
struct Record {
    before: Vec<(Slot, CellId)>,
    after: Vec<(Slot, CellId)>,
    guard: u64,
}

pub struct Recorder<'a> {
    graph: Graph<'a>,
    records: HashMap<usize, Record>,
}

pub struct Definitions<'a> {
    pub graph: Graph<'a>,
    machine: &'a Machine<'a>,
    records: HashMap<usize, Record>,
    /// By slot, the instructions that write it, in address order.
    writers: HashMap<Slot, Vec<usize>>,
    /// The writes that reach the start of a block.
    entering: HashMap<(usize, Slot), Rc<[usize]>>,
    effort: Effort,
}

/// The slots that a call reads and writes. `None` for any other instruction.
fn of_call(graph: Graph, index: usize) -> Option<[Vec<Slot>; 2]> {
    matches!(graph.program.steps.step(index).operation, Operation::Branch).then_some(())?;
    let block = &graph.cfg.blocks()[graph.cfg.block_of(index)?];
    match block.callee.map(|it| graph.program.summary(it)) {
        _ if block.instructions.end != index + 1 => None,
        Some(summary) => Some([summary.reads.clone(), summary.writes.clone()]),
        None => (block.flow.transfer == Transfer::OpaqueCall)
            .then(|| [Vec::new(), written_by_opaque_call().collect()]),
    }
}

/// The slots that these effects of an instruction depend on.
fn reads(graph: Graph, index: usize, effects: Effects) -> Vec<Slot> {
    if let Some([reads, _]) = of_call(graph, index) {
        return reads;
    }
    let (steps, mut slots) = (&graph.program.steps, Vec::new());
    for (_, wiring, word) in steps.wirings(index..index + 1) {
        for &(name, _) in wiring.reads.iter().filter(|it| it.1.has_any(effects)) {
            // To a wiring, the stack is one slot.
            let slot = match steps.step(index).inputs[0].place {
                Place::Slot(own) if name.of(word) == STACK => own.of(word),
                _ => name.of(word),
            };
            slots.extend((!slots.contains(&slot)).then_some(slot));
        }
    }
    slots
}

fn cells(machine: &Machine, slots: Vec<Slot>) -> Vec<(Slot, CellId)> {
    let cell = |slot: Slot| Some((slot, *machine.state.get(usize::from(slot))?));
    slots.into_iter().filter_map(cell).collect()
}

impl Observer for Recorder<'_> {
    fn meet(&mut self, machine: &Machine, index: usize) {
        let before = cells(machine, reads(self.graph, index, Effects::ALL));
        let guard = Test::TRUE.id;
        self.records.insert(
            index,
            Record {
                before,
                after: Vec::new(),
                guard,
            },
        );
    }

    fn run(&mut self, machine: &mut Machine, index: usize, _: &Step) {
        self.records.entry(index).or_default().guard = machine.guard.id;
    }

    fn leave(&mut self, machine: &Machine, index: usize) {
        let steps = &self.graph.program.steps;
        let written = match of_call(self.graph, index) {
            Some([_, writes]) => writes,
            None => {
                // A result that nothing needs is not worked out, and its slot keeps an older value.
                let (step, word) = (steps.step(index), steps.word(index));
                let (all, made) = (step.results.of(word), machine.results(step));
                let is_stale = |slot: &Slot| all.contains(slot) && !made.contains(slot);
                step.written(word).filter(|it| !is_stale(it)).collect()
            }
        };
        self.records.entry(index).or_default().after = cells(machine, written);
    }
}

impl<'a> Recorder<'a> {
    pub fn new(graph: Graph<'a>) -> Self {
        Self {
            graph,
            records: HashMap::default(),
        }
    }

    /// `machine` is that of the walk which it observed.
    pub fn finish(self, machine: &'a Machine<'a>) -> Definitions<'a> {
        let mut writers = HashMap::<_, Vec<_>>::default();
        for (&index, record) in &self.records {
            (record.after.iter()).for_each(|it| writers.entry(it.0).or_default().push(index));
        }
        writers.values_mut().for_each(|it| it.sort_unstable());
        Definitions {
            graph: self.graph,
            machine,
            records: self.records,
            writers,
            entering: HashMap::default(),
            effort: Effort::for_code(16 * self.graph.program.len()),
        }
    }
}

impl Definitions<'_> {
    pub fn instructions(&self) -> impl Iterator<Item = usize> {
        self.records.keys().copied()
    }

    pub fn results(&self, index: usize) -> Vec<Slot> {
        let record = self.records.get(&index).into_iter();
        record.flat_map(|it| &it.after).map(|it| it.0).collect()
    }

    pub fn before(&self, index: usize, slot: Slot) -> Option<Cell> {
        let record = self.records.get(&index)?;
        self.cell(&record.before, record.guard, slot)
    }

    /// In the threads that ran the instruction.
    pub fn after(&self, index: usize, slot: Slot) -> Option<Cell> {
        let record = self.records.get(&index)?;
        self.cell(&record.after, record.guard, slot)
    }

    fn cell(&self, cells: &[(Slot, CellId)], guard: u64, slot: Slot) -> Option<Cell> {
        let &(_, id) = cells.iter().find(|it| it.0 == slot)?;
        Some(self.machine.cell(self.machine.resolve(id, guard)))
    }

    /// The registers in the address of an instruction's access with this number.
    pub fn address(&self, index: usize, site: usize) -> Vec<Slot> {
        let steps = &self.graph.program.steps;
        let sites = steps.step(index).sites().nth(site).into_iter();
        let names = sites.flat_map(|it| it.base.into_iter().chain(it.uniform));
        names.map(|it| it.of(steps.word(index))).collect()
    }

    /// The slots that a result is made from.
    pub fn sources(&self, (index, slot): Definition) -> Vec<Slot> {
        let steps = &self.graph.program.steps;
        let (step, word) = (steps.step(index), steps.word(index));
        let effect = match slot {
            _ if step
                .flags
                .iter()
                .any(|&it| it != ALWAYS && it.of(word) == slot) =>
            {
                Effects::FLAGS
            }
            _ if slot == step.results.first.of(word) => Effects::FIRST_WORD,
            _ => Effects::LATER_WORDS,
        };
        reads(self.graph, index, effect)
    }

    /// The instructions whose write of a slot this one may read. `None` if it would take too long.
    pub fn reaching(&mut self, index: usize, slot: Slot) -> Option<Vec<usize>> {
        let block = self.graph.cfg.block_of(index)?;
        let mut found = Vec::new();
        if !self.last_writes(block, index, slot, &mut found) {
            found.extend(self.entering(block, slot)?.iter());
        }
        Some(found)
    }

    fn entering(&mut self, block: usize, slot: Slot) -> Option<Rc<[usize]>> {
        if let Some(found) = self.entering.get(&(block, slot)) {
            return Some(found.clone());
        }
        let cfg = self.graph.cfg;
        let (mut found, mut met, mut stack) = (Vec::new(), HashSet::default(), vec![block]);
        while let Some(later) = stack.pop() {
            self.effort.spend(cfg.predecessors(later).len())?;
            for &from in cfg.predecessors(later).iter().filter(|&&it| met.insert(it)) {
                if !self.last_writes(from, cfg.blocks()[from].instructions.end, slot, &mut found) {
                    stack.push(from);
                }
            }
        }
        let found = Rc::<[usize]>::from(found);
        self.entering.insert((block, slot), found.clone());
        Some(found)
    }

    /// Adds the writes in a block that reach `end`, and tells whether they replace all that came before.
    fn last_writes(&self, block: usize, end: usize, slot: Slot, found: &mut Vec<usize>) -> bool {
        let writers = self.writers.get(&slot).map_or(&[][..], Vec::as_slice);
        let start = self.graph.cfg.blocks()[block].instructions.start;
        let before = writers[..writers.partition_point(|&it| it < end)]
            .iter()
            .rev();
        before.take_while(|&&it| it >= start).any(|&index| {
            let step = self.graph.program.steps.step(index);
            found.push(index);
            step.guard == Condition::TRUE && !matches!(step.operation, Operation::Unpack { .. })
        })
    }
}
