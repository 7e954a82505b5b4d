//! The part of a function that some of its instructions depend on. Most code computes data, and need not be run.

use std::ops::Range;

use super::program::Program;
use super::slots::Slots;
use super::step::{REGISTERS, STACK, Slot};
use super::wiring::Effects;
use crate::analysis::graph::Pending;
use crate::analysis::order::Order;
use crate::analysis::{Cfg, Loops};
use crate::sass::{Transfer, index_of, pc_of};

/// The instructions that a slice leads to.
#[derive(Clone, Copy)]
pub enum Targets<'a> {
    Accesses,
    /// Reachable ones, in address order.
    These(&'a [usize]),
}

/// An instruction that has to be run: its address, with what is needed of it in the lowest four bits.
#[derive(Clone, Copy, Default)]
pub struct Task(u32);

impl Task {
    #[inline]
    pub fn instruction(self) -> usize {
        index_of(self.0)
    }

    #[inline]
    pub fn needed(self) -> Effects {
        Effects(self.0 as u8) & Effects::ALL
    }
}

#[derive(Clone, Default)]
pub struct SlicedBlock {
    /// The slots whose values at its start are needed.
    pub live: Slots,
    /// The first block from here on that does anything needed. `None` if no target can follow.
    first_busy: Option<u32>,
    /// Whether it matters which way control goes from here.
    pub decides: bool,
    tasks: Range<u32>,
    /// Its place in [`Slice::visits`].
    visit: Option<u32>,
}

pub struct Slice {
    pub blocks: Vec<SlicedBlock>,
    /// How many slots a state needs.
    pub slots: usize,
    /// Block by block, each from its end.
    tasks: Vec<Task>,
    /// For blocks in loops: the slots that were needed at the end of one, and all that it writes, when its
    /// instructions were last gone through.
    visits: Vec<[Slots; 2]>,
}

impl Slice {
    /// `None` if it would take too long.
    pub fn new(
        program: &Program,
        (cfg, loops): (&Cfg, &Loops),
        order: &Order,
        targets: Targets,
    ) -> Option<Self> {
        let mut slice = Self {
            blocks: vec![SlicedBlock::default(); cfg.blocks().len()],
            slots: REGISTERS.into(),
            tasks: vec![Task::default(); program.len()],
            visits: Vec::with_capacity(cfg.blocks().len() * loops.all().len().min(1)),
        };
        let from_end = |rank: usize| order.blocks.len() - 1 - rank;
        let mut pending = Pending::new(order.blocks.len());
        let start = |block: usize| pending.add(from_end(order.ranks[block]));
        match targets {
            Targets::Accesses => program.accessing_blocks.iter().copied().for_each(start),
            Targets::These(all) => (all.iter().filter_map(|&it| cfg.block_of(it))).for_each(start),
        }
        while let Some(turn) = pending.take_first() {
            let block = order.blocks[from_end(turn)];
            let edges = cfg.predecessors(block).len() + cfg.successors(block).len();
            (program.effort).spend(cfg.blocks()[block].instructions.len() + edges)?;
            let has_changed = match loops.innermost(block) {
                Some(_) => slice.update::<true>(program, cfg, order, targets, block),
                None => slice.update::<false>(program, cfg, order, targets, block),
            };
            if has_changed {
                for &before in cfg.predecessors(block) {
                    pending.add(from_end(order.ranks[before]));
                }
            }
        }
        // What no task writes is live at the start of a block. A part of the stack that
        // nothing is seen to write must read as loaded data, so it gets no slot.
        let mut read = Slots::default();
        slice.blocks.iter().for_each(|it| read |= it.live);
        let end = match read.has(STACK) {
            true => program.stack_end.max(STACK),
            false => read.end(),
        };
        slice.slots = slice.slots.max(end.into());
        Some(slice)
    }

    pub fn leads_to_target(&self, block: usize) -> bool {
        self.blocks[block].first_busy.is_some()
    }

    /// In address order.
    pub fn tasks(&self, block: usize) -> impl DoubleEndedIterator<Item = &Task> {
        let Range { start, end } = self.blocks[block].tasks;
        self.tasks[start as usize..end as usize].iter().rev()
    }

    /// Whether a block's last instruction has to be run.
    #[inline]
    pub fn needs_end(&self, cfg: &Cfg, block: usize) -> bool {
        let last = self.tasks(block).next_back();
        last.is_some_and(|it| it.instruction() + 1 == cfg.blocks()[block].instructions.end)
    }

    /// Whether any of its steps tells threads apart by their index.
    pub fn reads_thread_index(&self, program: &Program) -> bool {
        let mut tasks = (0..self.blocks.len()).flat_map(|block| self.tasks(block));
        tasks.any(|task| (program.steps.step(task.instruction())).reads_thread_index())
    }

    /// Works a block out from its successors, and tells whether its predecessors have to be too.
    fn update<const IS_IN_LOOP: bool>(
        &mut self,
        program: &Program,
        cfg: &Cfg,
        order: &Order,
        targets: Targets,
        number: usize,
    ) -> bool {
        let (block, successors) = (&cfg.blocks()[number], cfg.successors(number));
        let (mut live, mut following) = (Slots::default(), None);
        for &next in successors {
            live |= self.blocks[next].live;
            following = following.or(self.blocks[next].first_busy);
        }
        let is_other_way = |&next: &usize| {
            self.blocks[next].first_busy != following || order.ranks[next] <= order.ranks[number]
        };
        let may_lose_lanes = !matches!(
            block.flow.transfer,
            Transfer::Next | Transfer::Jump(_) | Transfer::Call(_) | Transfer::OpaqueCall
        );
        let decides = self.blocks[number].decides
            || following.is_some() && (may_lose_lanes || successors.iter().any(is_other_way));
        let own = &mut self.blocks[number];
        // Later turns of a loop mostly add only what the loop passes on unchanged.
        if let Some(&[needed, written]) = own.visit.map(|it| &self.visits[it as usize])
            && own.decides == decides
            && !(live - needed).meets(&written)
        {
            let is_busy = !own.tasks.is_empty() || decides;
            let first_busy = is_busy.then_some(number as u32).or(following);
            let added = live - needed - own.live;
            own.live |= added;
            let was_busy = std::mem::replace(&mut own.first_busy, first_busy);
            return !added.is_empty() || was_busy != first_busy;
        }
        let (at_end, mut written, mut highest) = (live, Slots::default(), 0);
        let calls = matches!(
            block.flow.transfer,
            Transfer::Call(_) | Transfer::OpaqueCall
        );
        let is_needed = match block.flow.transfer {
            Transfer::Next => false,
            _ if calls => call(program, block.callee, &mut live),
            _ => decides,
        };

        let room = &mut self.tasks[block.instructions.clone()];
        let (mut outward, mut count) = (Effects::OUTWARD.only_if(is_needed), 0);
        let (mut listed, of_accesses) = match targets {
            Targets::Accesses => (&[][..], Effects::OUTWARD),
            Targets::These(all) => {
                let end = all.partition_point(|&it| it < block.instructions.end);
                (&all[..end], Effects::NONE)
            }
        };
        for (index, wiring, word) in program.steps.wirings(block.instructions.clone()).rev() {
            if listed.last() == Some(&index) {
                (outward, listed) = (Effects::OUTWARD, &listed[..listed.len() - 1]);
            }
            let mut needed = std::mem::take(&mut outward) | wiring.always_needed & of_accesses;
            wiring.for_each_write(
                word,
                #[inline(always)]
                |slot, effects| {
                    if IS_IN_LOOP {
                        written.insert_if(slot, true);
                    }
                    needed = needed | effects.only_if(live.remove_if(slot, wiring.overwrites));
                },
            );
            if needed != Effects::NONE {
                for &(name, effects) in &wiring.reads {
                    live.insert_if(name.of(word), needed.has_any(effects));
                }
                highest = highest.max(wiring.result.0.of(word) + Slot::from(wiring.later_words));
                room[count] = Task(pc_of(index) | u32::from(needed.0));
                count += 1;
            }
        }
        self.slots = self.slots.max(usize::from(highest) + 1);

        let first_busy = (count > 0 || decides)
            .then_some(number as u32)
            .or(following);
        let own = &mut self.blocks[number];
        let has_changed = own.live != live || own.first_busy != first_busy;
        let visit = (IS_IN_LOOP && !calls).then(|| own.visit.unwrap_or(self.visits.len() as u32));
        match visit.map(|it| self.visits.get_mut(it as usize)) {
            Some(Some(earlier)) => *earlier = [at_end, written],
            Some(None) => self.visits.push([at_end, written]),
            None => {}
        }
        let start = block.instructions.start as u32;
        *own = SlicedBlock {
            live,
            first_busy,
            decides,
            tasks: start..start + count as u32,
            visit,
        };
        has_changed
    }
}

/// Moves `live` from after a call to before it, and tells whether the call changes any of it.
fn call(program: &Program, callee: Option<usize>, live: &mut Slots) -> bool {
    let Some(summary) = callee.map(|callee| program.summary(callee)) else {
        return !live.is_empty();
    };
    let undo = |&slot: &Slot| live.remove_if(slot.min(STACK), slot < STACK);
    if !summary.writes.iter().map(undo).fold(false, bool::max) {
        return false;
    }
    for &slot in &summary.reads {
        live.insert_if(slot, true);
    }
    true
}
