//! A function's steps, and what can be told from them without running them.

use super::lanes::FastMap;
use super::lower::lower;
use super::step::{Operation, Place, REGISTERS, STACK, Slot, Step, is_uniform_slot};
use super::value::Cause;
use crate::analysis::{Cfg, Obstacle};
use crate::sass::{Code, Transfer};

/// Bits from here on schedule an instruction and do not change what it does.
const CONTROL_BITS: u32 = 105;
const MOST_STEPS: usize = 1 << 16;

/// Steps by their encoding. Most words of a library occur many times, and decoding one is the dearest part.
#[derive(Default)]
pub struct Steps {
    steps: Vec<Step>,
    places: FastMap<u128, u32>,
}

pub struct Program<'a> {
    steps: &'a [Step],
    /// By instruction.
    places: Vec<u32>,
    /// How many slots a state needs.
    pub slots: usize,
    pub reads_y_or_z: bool,
    /// Whether a store may change the stack at a place that its text does not tell.
    pub aliases_stack: bool,
}

/// What a call to a routine in the same section does, that routine's own calls included.
#[derive(Default)]
pub struct Summary {
    pub reads: Vec<Slot>,
    pub writes: Vec<Slot>,
    /// Whether lanes that pass the same arguments get the same results.
    pub is_pure: bool,
}

impl Steps {
    pub fn program(&mut self, code: &Code, cfg: &Cfg) -> Result<Program<'_>, Obstacle> {
        if self.steps.len() > MOST_STEPS || self.steps.is_empty() {
            self.places.clear();
            self.steps.clear();
            self.steps.push(Step::new(Operation::Uniform));
        }
        let (mut places, mut slots) = (vec![0; code.len()], REGISTERS);
        let (mut reads_y_or_z, mut aliases_stack) = (false, false);
        for &block in cfg.reverse_postorder() {
            aliases_stack |= cfg.blocks()[block].flow.transfer == Transfer::OpaqueCall;
            for index in cfg.blocks()[block].instructions.clone() {
                places[index] = self
                    .place(code, index)
                    .ok_or(Obstacle::UnknownEncoding(index))?;
                let step = &self.steps[places[index] as usize];
                slots = slots.max(step.results.end);
                reads_y_or_z |= matches!(step.inputs[0].place, Place::ThreadIndex(1..));
                aliases_stack |= matches!(step.operation, Operation::StackAlias);
            }
        }
        Ok(Program {
            steps: &self.steps,
            places,
            slots: slots.into(),
            reads_y_or_z,
            aliases_stack,
        })
    }

    #[inline]
    fn place(&mut self, code: &Code, index: usize) -> Option<u32> {
        let key = (code.bytes().and(code.word(index)))
            .map(|word| word.0 & !(!0 << CONTROL_BITS) | u128::from(code.sm()) << CONTROL_BITS);
        if let Some(&place) = key.and_then(|key| self.places.get(&key)) {
            return Some(place);
        }
        self.steps
            .push(lower(&*code.instruction(index)?, code.registers(index)?));
        let place = self.steps.len() as u32 - 1;
        self.places.extend(key.map(|key| (key, place)));
        Some(place)
    }
}

impl<'a> Program<'a> {
    #[inline]
    pub fn step(&self, index: usize) -> &'a Step {
        &self.steps[self.places[index] as usize]
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The slots that some of these blocks write.
    pub fn written(&self, cfg: &Cfg, blocks: impl Iterator<Item = usize>) -> Vec<Slot> {
        let mut is_written = vec![false; self.slots];
        for index in blocks.flat_map(|block| cfg.blocks()[block].instructions.clone()) {
            self.step(index)
                .written()
                .for_each(|slot| is_written[usize::from(slot)] = true);
        }
        (0..)
            .zip(is_written)
            .filter_map(|(slot, is_written)| is_written.then_some(slot))
            .collect()
    }

    /// A register counts as an argument if, in address order, it is read before it is written.
    pub fn summary(&self, cfg: &Cfg, entry: usize) -> Summary {
        let (mut routines, mut blocks, mut next) = (vec![entry], Vec::new(), 0);
        while let Some(&routine) = routines.get(next) {
            next += 1;
            let end = cfg
                .entries()
                .iter()
                .find(|&&other| other > routine)
                .map_or(cfg.blocks().len(), |&end| end);
            for block in (routine..end).filter(|&block| cfg.routine(block).is_some()) {
                blocks.push(block);
                let callee = cfg.blocks()[block]
                    .callee
                    .filter(|callee| !routines.contains(callee));
                routines.extend(callee);
            }
        }
        let writes = self.written(cfg, blocks.iter().copied());
        let mut summary = Summary {
            writes,
            is_pure: true,
            ..Summary::default()
        };
        let mut seen = [false; STACK as usize];
        for block in blocks.into_iter().map(|block| &cfg.blocks()[block]) {
            summary.is_pure &= block.flow.transfer != Transfer::OpaqueCall;
            for step in block.instructions.clone().map(|index| self.step(index)) {
                let conditions = step
                    .conditions
                    .iter()
                    .chain([&step.guard])
                    .map(|it| it.slot);
                // A return reads only its address.
                let is_branch = matches!(step.operation, Operation::Branch);
                let reads = step
                    .read_registers()
                    .filter(|_| !is_branch)
                    .chain(conditions)
                    .filter(|&slot| !is_uniform_slot(slot.into()));
                summary.reads.extend(
                    reads.filter(|&slot| !std::mem::replace(&mut seen[usize::from(slot)], true)),
                );
                step.written()
                    .filter(|&slot| slot < STACK)
                    .for_each(|slot| seen[usize::from(slot)] = true);
                summary.is_pure &= is_pure(step);
            }
        }
        summary
    }
}

fn is_pure(step: &Step) -> bool {
    let reads_lane = matches!(
        step.inputs[0].place,
        Place::ThreadIndex(_) | Place::Lane | Place::LaneMask(_)
    );
    let differs = matches!(
        step.operation,
        Operation::Unknown(Cause::Data | Cause::Unmodelled)
            | Operation::Memory {
                broadcasts: false,
                ..
            }
            | Operation::Stack
            | Operation::Elect
    );
    !(reads_lane || differs && step.written().next().is_some())
}
