//! A function's steps, and what can be told from them without running them.

use std::collections::HashSet;

use super::step::{Operation, Place, REGISTERS, STACK, Slot, Step, is_uniform_slot};
use super::steps::{Arithmetic, Known, Steps};
use super::value::Cause;
use crate::analysis::effort::Effort;
use crate::analysis::{Cfg, Obstacle};
use crate::sass::{Code, STACK_POINTER, Transfer};

#[derive(Clone, Copy, Default)]
struct Entry {
    arithmetic: Option<Arithmetic>,
    /// In [`Steps`], once it is made.
    place: Option<u32>,
    /// How many accesses come before it.
    sites_before: u32,
}

pub struct Program<'a> {
    code: Code<'a>,
    steps: Steps<'a>,
    /// By instruction.
    entries: Vec<Entry>,
    /// The instructions that access shared or global memory, in address order.
    pub accessing: Vec<usize>,
    /// How many accesses they make.
    pub sites: usize,
    /// How many slots a state needs.
    pub slots: usize,
    pub reads_y_or_z: bool,
    /// Whether a store may change the stack at a place that its text does not tell.
    pub aliases_stack: bool,
    /// For all that a walk does besides running instructions.
    pub effort: Effort,
}

/// What a call to a routine in the same section does, that routine's own calls included.
#[derive(Default)]
pub struct Summary {
    pub reads: Vec<Slot>,
    pub writes: Vec<Slot>,
    /// Whether lanes that pass the same arguments get the same results.
    pub is_pure: bool,
}

impl<'a> Program<'a> {
    pub fn new(known: &'a mut Known, code: Code<'a>, cfg: &Cfg) -> Result<Self, Obstacle> {
        let (entries, slots) = (vec![Entry::default(); code.len()], REGISTERS.into());
        let (accessing, sites, reads_y_or_z, aliases_stack) = Default::default();
        let mut program = Self {
            code,
            steps: Steps::new(known, code),
            entries,
            accessing,
            sites,
            slots,
            reads_y_or_z,
            aliases_stack,
            effort: Effort::for_code(code.len()),
        };
        let mut stack_escapes = false;
        let reachable = cfg
            .blocks()
            .iter()
            .enumerate()
            .filter(|(number, _)| cfg.routine(*number).is_some());
        for (_, block) in reachable {
            program.aliases_stack |= block.flow.transfer == Transfer::OpaqueCall;
            for index in block.instructions.clone() {
                stack_escapes |= program.add(index).ok_or(Obstacle::UnknownEncoding(index))?;
            }
        }
        program.aliases_stack &= stack_escapes;
        Ok(program)
    }

    /// Takes note of an instruction, and tells whether it forms a pointer into the stack.
    #[inline]
    fn add(&mut self, index: usize) -> Option<bool> {
        let (entry, pointer) = (
            &mut self.entries[index],
            REGISTERS + Slot::from(STACK_POINTER),
        );
        entry.arithmetic = self.steps.arithmetic(index);
        if let Some(arithmetic) = entry.arithmetic {
            self.slots = self.slots.max(arithmetic.results().end.into());
            return Some(
                arithmetic.inputs.contains(&STACK_POINTER) && arithmetic.results().start != pointer,
            );
        }
        let place = self.steps.make(index)?;
        let step = self.steps.get(place);
        let escapes = step
            .reads
            .ranges()
            .iter()
            .any(|range| range.first == STACK_POINTER)
            && step.results.start != pointer
            && !matches!(self.code.opcode(index)?, "LDL" | "STL");
        (entry.place, entry.sites_before) = (Some(place), self.sites as u32);
        self.slots = self.slots.max(step.results.end.into());
        self.reads_y_or_z |= matches!(step.inputs[0].place, Place::ThreadIndex(1..));
        self.aliases_stack |= matches!(step.operation, Operation::StackAlias);
        if let sites @ 1.. = step.sites().count() {
            self.accessing.push(index);
            self.sites += sites;
        }
        Some(escapes)
    }

    #[inline]
    pub fn arithmetic(&self, index: usize) -> Option<Arithmetic> {
        self.entries[index].arithmetic
    }

    pub fn sites_before(&self, index: usize) -> usize {
        self.entries[index].sites_before as usize
    }

    #[inline]
    pub fn step(&mut self, index: usize) -> &Step {
        let entry = &mut self.entries[index];
        let place = *entry.place.get_or_insert_with(|| {
            self.steps.make(index).unwrap_or_else(|| {
                let results = entry.arithmetic.map_or(0..0, Arithmetic::results);
                self.steps.add(Step {
                    results,
                    ..Step::new(Operation::Unknown(Cause::Unmodelled))
                })
            })
        });
        self.steps.get(place)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The slots that some of these blocks write.
    pub fn written(&mut self, cfg: &Cfg, blocks: impl Iterator<Item = usize>) -> Vec<Slot> {
        let mut is_written = vec![false; self.slots];
        let mut mark = |slot: Slot| is_written[usize::from(slot)] = true;
        for index in blocks.flat_map(|block| cfg.blocks()[block].instructions.clone()) {
            self.effort.spend(1);
            match self.arithmetic(index) {
                Some(arithmetic) => arithmetic.results().for_each(&mut mark),
                None => self.step(index).written().for_each(&mut mark),
            }
        }
        (0..)
            .zip(is_written)
            .filter_map(|(slot, is_written)| is_written.then_some(slot))
            .collect()
    }

    /// A register counts as an argument if, in address order, it is read before it is written.
    pub fn summary(&mut self, cfg: &Cfg, entry: usize) -> Summary {
        let blocks = blocks_of_call(cfg, entry);
        let writes = self.written(cfg, blocks.iter().copied());
        let mut summary = Summary {
            writes,
            is_pure: true,
            reads: Vec::new(),
        };
        let mut seen = [false; STACK as usize];
        for block in blocks.into_iter().map(|block| &cfg.blocks()[block]) {
            summary.is_pure &= block.flow.transfer != Transfer::OpaqueCall;
            for index in block.instructions.clone() {
                let step = self.step(index);
                let conditions = step
                    .conditions
                    .iter()
                    .chain([&step.guard])
                    .map(|it| it.slot);
                // A return reads only its address.
                let registers = step
                    .read_registers()
                    .filter(|_| !matches!(step.operation, Operation::Branch));
                let mut is_first_use = |slot: &Slot| {
                    *slot < STACK && !std::mem::replace(&mut seen[usize::from(*slot)], true)
                };
                let reads = registers
                    .chain(conditions)
                    .filter(|&slot| !is_uniform_slot(slot.into()));
                summary.reads.extend(reads.filter(&mut is_first_use));
                step.written().for_each(|slot| _ = is_first_use(&slot));
                summary.is_pure &= is_pure(step);
            }
        }
        summary
    }
}

/// The blocks of the routine at `entry` and of those that it calls, routine by routine.
fn blocks_of_call(cfg: &Cfg, entry: usize) -> Vec<usize> {
    let (mut routines, mut blocks, mut next) = (vec![entry], Vec::new(), 0);
    let mut met = HashSet::from([entry]);
    while let Some(&routine) = routines.get(next) {
        next += 1;
        let following = cfg
            .entries()
            .get(cfg.entries().partition_point(|&other| other <= routine));
        for block in routine..following.map_or(cfg.blocks().len(), |&end| end) {
            blocks.extend(cfg.routine(block).map(|_| block));
            routines.extend(
                cfg.blocks()[block]
                    .callee
                    .filter(|&callee| met.insert(callee)),
            );
        }
    }
    blocks
}

fn is_pure(step: &Step) -> bool {
    let differs = match step.operation {
        Operation::Unknown(cause) => !cause.is_index(),
        Operation::Memory { broadcasts, .. } => !broadcasts,
        Operation::Stack { .. } | Operation::Elect => true,
        _ => matches!(
            step.inputs[0].place,
            Place::ThreadIndex(_) | Place::Lane | Place::LaneMask(_)
        ),
    };
    !differs || step.written().next().is_none()
}
