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
#[derive(Default)]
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
        let (mut sites, mut sites_before, mut accessing_blocks) = (vec![], vec![], vec![]);
        let (mut stack_end, mut reads_y_or_z, mut may_alias) = (0, false, false);
        sites_before.reserve_exact(cfg.blocks().len());
        for (number, block) in cfg.blocks().iter().enumerate() {
            let before = sites.len();
            sites_before.push(before as u32);
            if cfg.routine(number).is_none() {
                continue;
            }
            may_alias |= block.flow.transfer == Transfer::OpaqueCall;
            let wirings = steps.wirings(block.instructions.clone());
            for (index, _, word) in wirings.filter(|(_, wiring, _)| wiring.is_notable) {
                let step = steps.step(index);
                stack_end = stack_end.max(step.results.of(word).end);
                reads_y_or_z |= step.reads_y_or_z();
                may_alias |= step.may_alias_stack();
                sites.extend(step.sites().map(|_| index as u32));
            }
            accessing_blocks.extend((sites.len() > before).then_some(number));
        }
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
        program.aliases_stack = may_alias && stack_end > STACK && program.forms_stack_pointer();
        Ok(program)
    }

    pub(crate) fn len(&self) -> usize {
        self.code.len()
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
        self.instructions(blocks).for_each(|index| {
            self.effort.spend(1);
            let written = self.steps.step(index).written(self.steps.word(index));
            written.for_each(|slot| is_written[usize::from(slot) % MOST_SLOTS] = true);
        });
        let slots = 0..self.stack_end.max(STACK);
        slots
            .filter(|&slot| is_written[usize::from(slot)])
            .collect()
    }

    /// Of the routine that starts with this block.
    pub fn summary(&self, entry: usize) -> &Summary {
        self.summaries[self.cfg.place_of_entry(entry)].get_or_init(|| self.summarize(entry))
    }

    /// A register counts as an argument if, in address order, it is read before it is written.
    fn summarize(&self, entry: usize) -> Summary {
        let blocks = blocks_of_call(self.cfg, entry);
        let is_opaque =
            |&block: &usize| self.cfg.blocks()[block].flow.transfer == Transfer::OpaqueCall;
        let mut summary = Summary {
            writes: self.written(blocks.iter().copied()),
            is_pure: !blocks.iter().any(is_opaque),
            reads: Vec::new(),
        };
        let mut seen = [false; STACK as usize];
        let mut is_first_use =
            |slot: Slot| slot < STACK && !std::mem::replace(&mut seen[usize::from(slot)], true);
        self.instructions(blocks.into_iter()).for_each(|index| {
            let (step, word) = (self.steps.step(index), self.steps.word(index));
            let mut read = |slot: Slot| {
                if !is_uniform_slot(slot.into()) && is_first_use(slot) {
                    summary.reads.push(slot);
                }
            };
            // A return reads only its address.
            if !matches!(step.operation, Operation::Branch) {
                step.read_registers(word).for_each(&mut read);
            }
            let conditions = step.conditions.iter().chain([&step.guard]);
            (conditions.filter(|it| it.slot != ALWAYS)).for_each(|it| read(it.slot.of(word)));
            step.written(word).for_each(|slot| _ = is_first_use(slot));
            summary.is_pure &= is_pure(step);
        });
        summary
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
