//! A function's steps, and what can be told from them without running them.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::step::{ALWAYS, MOST_SLOTS, Operation, REGISTERS, STACK, Slot, Step, is_uniform_slot};
use super::steps::{Known, Steps};
use crate::analysis::effort::Effort;
use crate::analysis::{Analysis, Cfg, Obstacle};
use crate::sass::{Code, STACK_POINTER, Transfer};

pub struct Program<'a> {
    code: Code<'a>,
    cfg: &'a Cfg,
    pub steps: Steps<'a>,
    /// By access, in address order, the instruction that makes it.
    pub sites: Vec<u32>,
    /// By block, how many accesses come before it.
    pub sites_before: Vec<u32>,
    pub accessing_blocks: Vec<usize>,
    /// One past the last slot of the stack that is written; 0 if none is.
    pub stack_end: Slot,
    pub reads_y_or_z: bool,
    /// Whether a store may change the stack at a place that its text does not tell.
    pub aliases_stack: bool,
    /// For all that a walk does besides running instructions.
    pub effort: Effort,
    /// By place in [`Cfg::entries`].
    summaries: Vec<OnceCell<Summary>>,
}

/// What a call to a routine in the same section does, that routine's own calls included.
pub struct Summary {
    pub reads: Vec<Slot>,
    pub writes: Vec<Slot>,
    /// Whether lanes that pass the same arguments get the same results.
    pub is_pure: bool,
}

impl<'a> Program<'a> {
    pub fn new(
        known: &'a mut Known,
        analysis: &Analysis<'a>,
        cfg: &'a Cfg,
    ) -> Result<Self, Obstacle> {
        let (code, steps) = (analysis.code, Steps::new(known, analysis, cfg)?);
        let mut sites = Vec::with_capacity(code.len() / 8);
        let mut sites_before = Vec::with_capacity(cfg.blocks().len());
        let mut accessing_blocks = Vec::with_capacity(cfg.blocks().len());
        let (mut stack_end, mut reads_y_or_z, mut may_alias) = (0, false, false);
        for index in steps.notable() {
            let Some(block) = cfg.block_of(index).filter(|&it| cfg.routine(it).is_some()) else {
                continue;
            };
            sites_before.resize(block + 1, sites.len() as u32);
            let step = steps.step(index);
            stack_end = stack_end.max(step.results.of(steps.word(index)).end);
            reads_y_or_z |= step.reads_y_or_z();
            may_alias |= step.may_alias_stack();
            for _ in step.sites() {
                sites.push(index as u32);
                if accessing_blocks.last() != Some(&block) {
                    accessing_blocks.push(block);
                }
            }
        }
        sites_before.resize(cfg.blocks().len(), sites.len() as u32);
        let mut program = Self {
            code,
            cfg,
            steps,
            sites,
            sites_before,
            accessing_blocks,
            stack_end: if stack_end > STACK { stack_end } else { 0 },
            reads_y_or_z,
            aliases_stack: false,
            effort: Effort::for_code(code.len()),
            summaries: cfg.entries().iter().map(|_| OnceCell::new()).collect(),
        };
        // Without a slot of the stack there is nothing to spoil.
        program.aliases_stack = stack_end > STACK
            && (may_alias || program.calls_out(cfg.reverse_postorder()))
            && program.forms_stack_pointer();
        Ok(program)
    }

    pub(crate) fn len(&self) -> usize {
        self.code.len()
    }

    fn calls_out(&self, blocks: &[usize]) -> bool {
        (blocks.iter()).any(|&it| self.cfg.blocks()[it].flow.transfer == Transfer::OpaqueCall)
    }

    /// Whether some instruction forms a pointer into the stack.
    fn forms_stack_pointer(&self) -> bool {
        let pointer = REGISTERS + Slot::from(STACK_POINTER);
        let blocks = self.cfg.reverse_postorder().iter().copied();
        self.instructions(blocks).any(|index| {
            let (step, word) = (self.steps.step(index), self.steps.word(index));
            step.reads.iter().any(|run| run.first.of(word) == pointer)
                && step.results.first.of(word) != pointer
                && !matches!(self.code.opcode(index), Some("LDL" | "STL"))
        })
    }

    fn instructions(&self, blocks: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        blocks.flat_map(|block| self.cfg.blocks()[block].instructions.clone())
    }

    /// The slots that some of these blocks write.
    pub fn written(&self, blocks: impl Iterator<Item = usize>) -> Vec<Slot> {
        let mut is_written = [false; MOST_SLOTS];
        for instructions in blocks.map(|block| self.cfg.blocks()[block].instructions.clone()) {
            self.effort.spend(instructions.len());
            for index in instructions {
                let written = self.steps.step(index).written(self.steps.word(index));
                written.for_each(|slot| is_written[usize::from(slot) % MOST_SLOTS] = true);
            }
        }
        self.slots_of(&is_written)
    }

    fn slots_of(&self, are_members: &[bool; MOST_SLOTS]) -> Vec<Slot> {
        let mut slots = Vec::with_capacity(32);
        slots.extend((0..self.stack_end.max(STACK)).filter(|&slot| are_members[usize::from(slot)]));
        slots
    }

    /// Of the routine that starts with this block.
    pub fn summary(&self, entry: usize) -> &Summary {
        (self.summaries[self.cfg.place_of_entry(entry)]).get_or_init(|| self.summarize(entry))
    }

    /// A register counts as an argument if, in address order, it is read before it is written.
    fn summarize(&self, entry: usize) -> Summary {
        let blocks = blocks_of_call(self.cfg, entry);
        let (mut reads, mut are_pure) = (Vec::with_capacity(16), !self.calls_out(&blocks));
        let [mut is_read, mut is_written] = [[false; MOST_SLOTS]; 2];
        for instructions in blocks
            .into_iter()
            .map(|block| self.cfg.blocks()[block].instructions.clone())
        {
            self.effort.spend(instructions.len());
            for index in instructions {
                let (step, word) = (self.steps.step(index), self.steps.word(index));
                let mut read = |slot: Slot| {
                    let at = usize::from(slot) % MOST_SLOTS;
                    if !(is_written[at] | std::mem::replace(&mut is_read[at], true))
                        && slot < STACK
                        && !is_uniform_slot(at)
                    {
                        reads.push(slot);
                    }
                };
                // A return reads only its address.
                if !matches!(step.operation, Operation::Branch) {
                    step.read_registers(word).for_each(&mut read);
                }
                let conditions = step.conditions.iter().chain([&step.guard]);
                (conditions.filter(|it| it.slot != ALWAYS)).for_each(|it| read(it.slot.of(word)));
                (step.written(word))
                    .for_each(|slot| is_written[usize::from(slot) % MOST_SLOTS] = true);
                are_pure &= is_pure(step);
            }
        }
        Summary {
            reads,
            writes: self.slots_of(&is_written),
            is_pure: are_pure,
        }
    }
}

/// The blocks of the routine at `entry` and of those that it calls, routine by routine.
pub fn blocks_of_call(cfg: &Cfg, entry: usize) -> Vec<usize> {
    let (mut routines, mut blocks, mut next) = (vec![entry], Vec::new(), 0);
    let mut met = HashSet::from_iter([entry]);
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
        Operation::Stack { .. } => true,
        _ => step.reads_thread_index(),
    };
    !differs || step.results.count == 0 && step.flags == [ALWAYS; 2]
}
