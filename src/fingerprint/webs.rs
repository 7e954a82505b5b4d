//! Names each general register by the value that it holds.
//!
//! The writes that reach a common read form a web, and webs are numbered in the order of their first use.

use std::ops::Range;

use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use crate::analysis::Cfg;
use crate::sass::Transfer;

/// Bounds the memory that any code can take.
const MOST_STATE_BYTES: usize = 256 << 20;

/// A place in [`Webs::origins`].
type OriginId = u32;

const REGISTERS: usize = 256;
/// In place of a guard.
const ALWAYS: u8 = u8::MAX;
const AT_ENTRY: u8 = u8::MAX - 2;

/// What each instruction does to the general registers.
pub struct Uses {
    /// Those that the first instruction reads, those that it writes, and so on.
    registers: Vec<u8>,
    instructions: Vec<Use>,
}

#[derive(Clone, Copy)]
struct Use {
    /// Where its registers are.
    start: u32,
    reads: u16,
    writes: u16,
    guard: u8,
}

impl Use {
    fn read(self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.reads)
    }

    fn written(self) -> Range<usize> {
        self.read().end..self.read().end + usize::from(self.writes)
    }
}

impl Uses {
    pub fn with_capacity(instructions: usize) -> Self {
        Self {
            registers: Vec::with_capacity(4 * instructions),
            instructions: Vec::with_capacity(instructions),
        }
    }

    /// The first `reads` of the registers are read, and the rest written. `guard` is equal for equal
    /// guards, and different in the lowest bit alone for opposite ones.
    #[inline]
    pub fn push(&mut self, registers: impl Iterator<Item = u8>, reads: usize, guard: Option<u8>) {
        let start = self.registers.len();
        self.registers.extend(registers);
        self.instructions.push(Use {
            start: start as u32,
            reads: reads as u16,
            writes: (self.registers.len() - start - reads) as u16,
            guard: guard.unwrap_or(ALWAYS),
        });
    }
}

/// Where a register's contents come from: a write, or with [`AT_ENTRY`] the blocks before one, which may not agree.
#[derive(Clone, Copy)]
struct Origin {
    /// The origin that holds where the write's guard does not, or else the block.
    before: u32,
    guard: u8,
    register: u8,
    /// Whether some read may get what came before it.
    is_seen_through: bool,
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
    /// By entry block.
    routines: HashMap<usize, Routine>,
}

struct Routine {
    callers: Vec<usize>,
    returns: Vec<usize>,
    is_written: [bool; REGISTERS],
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
pub fn numbers(uses: &Uses, cfg: &Cfg) -> Option<Vec<u32>> {
    let width = usize::from(uses.registers.iter().copied().fold(0, u8::max)) + 1;
    let states = cfg.blocks().len() * width;
    if (states + uses.registers.len()) * size_of::<(OriginId, Origin)>() > MOST_STATE_BYTES {
        return None;
    }
    let mut webs = Webs {
        cfg,
        width,
        origins: Vec::with_capacity(uses.registers.len() + 2 * width),
        after: Vec::with_capacity(states),
        operands: vec![0; uses.registers.len()],
        routines: routines(uses, cfg),
    };
    for (number, block) in cfg.blocks().iter().enumerate() {
        webs.enter(number);
        webs.run(number, uses, block.instructions.clone());
    }
    Some(webs.numbers())
}

/// Those that are called.
fn routines(uses: &Uses, cfg: &Cfg) -> HashMap<usize, Routine> {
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
        for instruction in &uses.instructions[block.instructions.clone()] {
            let written = uses.registers[instruction.written()].iter();
            written.for_each(|&register| routine.is_written[usize::from(register)] = true);
        }
    }
    routines
}

impl Webs<'_> {
    /// Appends the state at the start of a block. A register keeps its origin if all ways here are known and agree.
    fn enter(&mut self, block: usize) {
        let (width, start) = (self.width, self.after.len());
        let first_new = self.origins.len() as OriginId;
        let entry = |register: usize| Origin {
            before: block as u32,
            guard: AT_ENTRY,
            register: register as u8,
            is_seen_through: false,
        };
        let before = self.cfg.predecessors(block);
        let is_known = |&from: &usize| from < block && self.cfg.blocks()[from].callee.is_none();
        let is_entry = self.cfg.routine(block) == Some(block);
        if is_entry || before.is_empty() || !before.iter().all(is_known) {
            self.origins.extend((0..width).map(entry));
            return self.after.extend(first_new..first_new + width as OriginId);
        }
        (self.after).extend_from_within(before[0] * width..(before[0] + 1) * width);
        let (earlier, state) = self.after.split_at_mut(start);
        for from in &before[1..] {
            let other = &earlier[from * width..][..width];
            for (register, (own, other)) in state.iter_mut().zip(other).enumerate() {
                if own != other && *own < first_new {
                    *own = self.origins.len() as OriginId;
                    self.origins.push(entry(register));
                }
            }
        }
    }

    fn run(&mut self, block: usize, uses: &Uses, instructions: Range<usize>) {
        let state = &mut self.after[block * self.width..];
        for instruction in &uses.instructions[instructions] {
            let guard = instruction.guard;
            for at in instruction.read() {
                let id = state[usize::from(uses.registers[at])];
                let origin = &mut self.origins[id as usize];
                origin.is_seen_through |= (origin.guard != guard) & (origin.guard != ALWAYS);
                self.operands[at] = id;
            }
            for at in instruction.written() {
                let (register, id) = (uses.registers[at], self.origins.len() as OriginId);
                self.origins.push(Origin {
                    before: std::mem::replace(&mut state[usize::from(register)], id),
                    guard,
                    register,
                    is_seen_through: false,
                });
                self.operands[at] = id;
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
        let is_seen_through = |&id: &OriginId| self.origins[id as usize].is_seen_through;
        let mut pending: Vec<_> = (0..self.origins.len() as OriginId)
            .filter(is_seen_through)
            .collect();
        let follow = |origins: &mut [Origin], pending: &mut Vec<_>, id: OriginId| {
            let origin = &mut origins[id as usize];
            if !std::mem::replace(&mut origin.is_seen_through, true) && origin.guard != ALWAYS {
                pending.push(id);
            }
        };
        // By routine and register, an origin that has taken what it returns.
        let (mut results, mut sources) = (HashMap::default(), Vec::new());
        while let Some(origin) = pending.pop() {
            let Origin {
                before,
                guard,
                register,
                ..
            } = self.origins[origin as usize];
            if guard != AT_ENTRY {
                sets.union(origin, before);
                if self.origins[before as usize].guard != guard ^ 1 {
                    follow(&mut self.origins, &mut pending, before);
                }
                continue;
            }
            let (block, register) = (before as usize, usize::from(register));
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
            for source in sources.drain(..) {
                sets.union(origin, source);
                follow(&mut self.origins, &mut pending, source);
            }
        }
        sets
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::testing::with_listing;
    use crate::sass::RegisterRanges;

    fn webs(text: &str) -> Vec<u32> {
        with_listing(text, |analysis| {
            let mut uses = Uses::with_capacity(0);
            for index in 0..analysis.code.len() {
                let registers = analysis.code.registers(index).unwrap();
                let each = |ranges: RegisterRanges| -> Vec<_> {
                    let ranges = ranges.ranges().iter();
                    ranges
                        .flat_map(|it| it.first..it.first + it.count)
                        .collect()
                };
                let (reads, writes) = (each(registers.reads), each(registers.writes));
                let guard = analysis.code.guard(index);
                let guard = guard.map(|it| it.index << 1 | u8::from(it.negated));
                uses.push(reads.iter().chain(&writes).copied(), reads.len(), guard);
            }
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
