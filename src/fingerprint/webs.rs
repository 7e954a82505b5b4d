//! Names each general register by the value that it holds.
//!
//! The writes that reach a common read form a web, and webs are numbered in the order of their first use.

use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use crate::analysis::Cfg;
use crate::sass::{RZ, RegisterRange, RegisterRanges, Registers, Transfer};

/// Bounds the memory that any code can take.
const MOST_STATE_BYTES: usize = 256 << 20;

/// A place in [`Webs::origins`].
type OriginId = u32;

/// What one instruction does to the general registers.
#[derive(Clone, Copy)]
pub struct Use {
    pub registers: Registers,
    /// Equal for equal guards, and different in the lowest bit alone for opposite ones.
    pub guard: Option<u8>,
}

/// Where a register's contents come from.
#[derive(Clone, Copy)]
enum Origin {
    /// From the blocks before this one, which may not agree.
    Entry {
        block: u32,
        register: u8,
    },
    Write,
    /// From this write where its guard holds, and elsewhere from an earlier origin.
    Guarded {
        guard: u8,
        earlier: OriginId,
    },
}

struct Webs<'a> {
    cfg: &'a Cfg,
    /// How many registers the code names.
    width: usize,
    origins: Vec<Origin>,
    /// By block and then by register, the origin at the block's end.
    after: Vec<OriginId>,
    /// The origin of every operand, in order.
    operands: Vec<OriginId>,
    /// Origins whose own sources are needed by a read.
    pending: Vec<OriginId>,
    /// By entry block.
    routines: HashMap<usize, Routine>,
}

struct Routine {
    callers: Vec<usize>,
    returns: Vec<usize>,
    is_written: [bool; RZ as usize],
}

impl Default for Routine {
    fn default() -> Self {
        Self {
            callers: Vec::new(),
            returns: Vec::new(),
            is_written: [false; _],
        }
    }
}

/// The web of every register of every operand, in order. `None` if the code is too large.
pub fn numbers(uses: &[Use], cfg: &Cfg) -> Option<Vec<u32>> {
    let ends = |ranges: &RegisterRanges| ranges.ranges().iter().map(|it| slots(it).end).max();
    let width = (uses.iter().map(|it| &it.registers))
        .filter_map(|it| ends(&it.reads).max(ends(&it.writes)))
        .max();
    let width = width.unwrap_or(0);
    let states = cfg.blocks().len() * width;
    if states * size_of::<(OriginId, Origin)>() > MOST_STATE_BYTES {
        return None;
    }
    let mut webs = Webs {
        cfg,
        width,
        origins: Vec::with_capacity(2 * uses.len()),
        after: Vec::with_capacity(states),
        operands: Vec::with_capacity(4 * uses.len()),
        pending: Vec::new(),
        routines: routines(uses, cfg),
    };
    for (number, block) in cfg.blocks().iter().enumerate() {
        webs.enter(number);
        webs.run(number, &uses[block.instructions.clone()]);
    }
    Some(webs.numbers())
}

fn slots(range: &RegisterRange) -> std::ops::Range<usize> {
    range.first.into()..(range.first + range.count).into()
}

/// Those that are called.
fn routines(uses: &[Use], cfg: &Cfg) -> HashMap<usize, Routine> {
    let mut routines = HashMap::<usize, Routine>::default();
    let reachable =
        || (cfg.blocks().iter().enumerate()).filter(|(number, _)| cfg.routine(*number).is_some());
    for (number, callee) in reachable().filter_map(|(number, it)| Some((number, it.callee?))) {
        routines.entry(callee).or_default().callers.push(number);
    }
    for (number, block) in reachable() {
        let Some(routine) = cfg.routine(number).and_then(|it| routines.get_mut(&it)) else {
            continue;
        };
        if block.flow.transfer == Transfer::Return {
            routine.returns.push(number);
        }
        for instruction in &uses[block.instructions.clone()] {
            let written = instruction.registers.writes.ranges().iter();
            written.for_each(|range| routine.is_written[slots(range)].fill(true));
        }
    }
    routines
}

impl Webs<'_> {
    /// Appends the state at the start of a block. A register keeps its origin if all ways here are known and agree.
    fn enter(&mut self, block: usize) {
        let (width, start) = (self.width, self.after.len());
        let first_new = self.origins.len() as OriginId;
        let mut new_entry = |register: usize| {
            let (block, register) = (block as u32, register as u8);
            self.origins.push(Origin::Entry { block, register });
            self.origins.len() as OriginId - 1
        };
        let before = self.cfg.predecessors(block);
        let is_known = |&from: &usize| from < block && self.cfg.blocks()[from].callee.is_none();
        let is_entry = self.cfg.routine(block) == Some(block);
        if is_entry || before.is_empty() || !before.iter().all(is_known) {
            return self.after.extend((0..width).map(new_entry));
        }
        (self.after).extend_from_within(before[0] * width..(before[0] + 1) * width);
        let (earlier, state) = self.after.split_at_mut(start);
        for from in &before[1..] {
            let other = &earlier[from * width..][..width];
            for (register, (own, other)) in state.iter_mut().zip(other).enumerate() {
                if own != other && *own < first_new {
                    *own = new_entry(register);
                }
            }
        }
    }

    fn run(&mut self, block: usize, uses: &[Use]) {
        let state = &mut self.after[block * self.width..];
        for Use { registers, guard } in uses {
            for range in registers.reads.ranges() {
                for &origin in &state[slots(range)] {
                    self.operands.push(origin);
                    match self.origins[origin as usize] {
                        Origin::Write => {}
                        Origin::Guarded { guard: its, .. } if Some(its) == *guard => {}
                        _ => self.pending.push(origin),
                    }
                }
            }
            for range in registers.writes.ranges() {
                for latest in &mut state[slots(range)] {
                    let earlier = std::mem::replace(latest, self.origins.len() as OriginId);
                    let guarded = |guard| Origin::Guarded { guard, earlier };
                    self.origins.push(guard.map_or(Origin::Write, guarded));
                    self.operands.push(*latest);
                }
            }
        }
    }

    fn numbers(mut self) -> Vec<u32> {
        let mut sets = self.join_pending();
        let (mut numbers, mut count) = (vec![0; self.origins.len()], 0);
        for operand in &mut self.operands {
            let number = &mut numbers[sets.find_mut(*operand) as usize];
            count += u32::from(*number == 0);
            *number = if *number == 0 { count } else { *number };
            *operand = *number;
        }
        self.operands
    }

    /// Joins each origin that is read with its sources, and those with theirs.
    fn join_pending(&mut self) -> UnionFind<OriginId> {
        let mut sets = UnionFind::new(self.origins.len());
        let mut is_followed = vec![false; self.origins.len()];
        // By routine and register, an origin that has taken what it returns.
        let mut results = HashMap::default();
        while let Some(origin) = self.pending.pop() {
            if std::mem::replace(&mut is_followed[origin as usize], true) {
                continue;
            }
            let (block, register) = match self.origins[origin as usize] {
                Origin::Entry { block, register } => (block as usize, usize::from(register)),
                Origin::Write => continue,
                Origin::Guarded { guard, earlier } => {
                    sets.union(origin, earlier);
                    match self.origins[earlier as usize] {
                        Origin::Guarded { guard: its, .. } if its == guard ^ 1 => {}
                        _ => self.pending.push(earlier),
                    }
                    continue;
                }
            };
            let mut sources = smallvec::SmallVec::<[OriginId; 8]>::new();
            let at_end = |block: &usize| self.after[block * self.width + register];
            if let Some(routine) = self.routines.get(&block) {
                sources.extend(routine.callers.iter().map(at_end));
            }
            for before in self.cfg.predecessors(block) {
                let callee = self.cfg.blocks()[*before].callee;
                let writer = (callee.and_then(|callee| self.routines.get(&callee)))
                    .filter(|it| it.is_written[register] && !it.returns.is_empty());
                let Some(writer) = writer else {
                    sources.push(at_end(before));
                    continue;
                };
                match results.insert((callee, register), origin) {
                    Some(earlier_caller) => sources.push(earlier_caller),
                    None => sources.extend(writer.returns.iter().map(at_end)),
                }
            }
            for source in sources {
                sets.union(origin, source);
                self.pending.push(source);
            }
        }
        sets
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::testing::with_listing;

    fn webs(text: &str) -> Vec<u32> {
        with_listing(text, |analysis| {
            let of = |index| Use {
                registers: analysis.code.registers(index).unwrap(),
                guard: (analysis.code.guard(index)).map(|it| it.index << 1 | u8::from(it.negated)),
            };
            let uses: Vec<_> = (0..analysis.code.len()).map(of).collect();
            numbers(&uses, analysis.cfg().unwrap()).unwrap()
        })
    }

    #[test]
    fn a_guarded_write_joins_the_one_before_unless_its_opposite_covers_the_rest() {
        assert_eq!(
            webs("MOV R2, 0x1; @P0 MOV R2, 0x2; MOV R3, R2; EXIT"),
            [1, 1, 1, 2]
        );
        assert_eq!(
            webs("MOV R2, 0x1; @P0 MOV R2, 0x2; @P0 MOV R3, R2; EXIT"),
            [1, 2, 2, 3]
        );
        assert_eq!(
            webs("MOV R2, 0x1; @P0 MOV R2, 0x2; @!P0 MOV R2, 0x3; MOV R3, R2; EXIT"),
            [1, 2, 2, 2, 3]
        );
    }

    #[test]
    fn arguments_and_results_pass_through_calls_and_other_registers_go_around() {
        let call =
            |argument| format!("MOV R2, {argument}; CALL.REL.NOINC 0x80; IADD3 R5, R3, R7, RZ");
        let text = format!(
            "MOV R7, 0x9; {}; {}; EXIT; MOV R3, R2; RET.REL.NODEC RZ 0x0",
            call("0x1"),
            call("0x2")
        );
        assert_eq!(webs(&text), [1, 2, 3, 1, 4, 2, 3, 1, 5, 2, 3]);
    }
}
