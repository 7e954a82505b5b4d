//! A hash of code that does not depend on which registers the compiler chose.
//!
//! Leaving the registers out would make `a - b` equal `b - a`. Instead, the writes that reach a
//! common read form a web, and webs are numbered in the order of their first use.

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};

use petgraph::unionfind::UnionFind;

use super::Digest;
use crate::analysis::Cfg;
use crate::sass::{Decoder, Guard, Instruction, PT, RZ, RegisterRanges, Transfer, Value, Word};

/// `None` if an instruction is unknown.
pub fn hash(code: &[u8], decoder: &Decoder, cfg: &Cfg) -> Option<u64> {
    let words: Vec<Word> = Word::all(code).collect();
    let (mut digest, mut names, mut webs) = (Digest::default(), Names::default(), Webs::default());
    for (number, block) in cfg.blocks().iter().enumerate() {
        for index in block.instructions.clone() {
            let mut instruction = decoder.decode(words[index], (index * Word::SIZE) as u32)?;
            let registers = decoder.registers(words[index])?;
            in_order(&registers.reads).for_each(|r| webs.read(number, r, instruction.guard));
            in_order(&registers.writes).for_each(|r| webs.write(number, r, instruction.guard));
            names.replace(&mut instruction);
            instruction.to_string().hash(&mut digest);
        }
    }
    webs.numbers(cfg).hash(&mut digest);
    Some(digest.finish())
}

/// The registers in the order of the operands.
fn in_order(ranges: &RegisterRanges) -> impl Iterator<Item = u8> {
    (ranges.ranges().iter()).flat_map(|range| range.first..range.first + range.count)
}

/// Where a register's contents come from.
#[derive(Clone, Copy)]
enum Origin {
    /// From the blocks before this one.
    Entry {
        block: usize,
        register: u8,
    },
    Write,
    /// From this write where its guard holds, and elsewhere from an earlier origin.
    Guarded {
        guard: Guard,
        earlier: usize,
    },
}

#[derive(Default)]
struct Webs {
    origins: Vec<Origin>,
    /// By block and register, the origin after the instructions seen so far.
    latest: HashMap<(usize, u8), usize>,
    /// The origin of every operand, in order.
    operands: Vec<usize>,
    /// Origins whose own sources are needed by a read.
    pending: Vec<usize>,
}

impl Webs {
    fn origin(&mut self, block: usize, register: u8) -> usize {
        *self.latest.entry((block, register)).or_insert_with(|| {
            self.origins.push(Origin::Entry { block, register });
            self.origins.len() - 1
        })
    }

    fn read(&mut self, block: usize, register: u8, reader: Option<Guard>) {
        let origin = self.origin(block, register);
        self.operands.push(origin);
        if !matches!(self.origins[origin], Origin::Guarded { guard, .. } if Some(guard) == reader) {
            self.pending.push(origin);
        }
    }

    fn write(&mut self, block: usize, register: u8, guard: Option<Guard>) {
        let origin = guard.map_or(Origin::Write, |guard| Origin::Guarded {
            guard,
            earlier: self.origin(block, register),
        });
        self.latest.insert((block, register), self.origins.len());
        self.operands.push(self.origins.len());
        self.origins.push(origin);
    }

    /// The number of each operand's web.
    fn numbers(mut self, cfg: &Cfg) -> Vec<usize> {
        let calls = Calls::new(cfg, &self);
        let (mut followed, mut joins) = (HashSet::new(), Vec::new());
        while let Some(origin) = self.pending.pop() {
            if !followed.insert(origin) {
                continue;
            }
            match self.origins[origin] {
                Origin::Write => {}
                Origin::Guarded { guard, earlier } => {
                    joins.push((origin, earlier));
                    let opposite = Guard {
                        negated: !guard.negated,
                        ..guard
                    };
                    if !matches!(self.origins[earlier], Origin::Guarded { guard, .. } if guard == opposite)
                    {
                        self.pending.push(earlier);
                    }
                }
                Origin::Entry { block, register } => {
                    for before in calls.blocks_before(cfg, block, register) {
                        let source = self.origin(before, register);
                        joins.push((origin, source));
                        self.pending.push(source);
                    }
                }
            }
        }
        let mut sets = UnionFind::new(self.origins.len());
        for (one, other) in joins {
            sets.union(one, other);
        }
        let mut numbers = HashMap::new();
        let number = |&origin: &usize| first_come(&mut numbers, sets.find_mut(origin));
        self.operands.iter().map(number).collect()
    }
}

/// The edges into and out of the section's own routines, each keyed by its entry block.
#[derive(Default)]
struct Calls {
    callers: HashMap<usize, Vec<usize>>,
    returns: HashMap<usize, Vec<usize>>,
    written: HashSet<(usize, u8)>,
}

impl Calls {
    fn new(cfg: &Cfg, webs: &Webs) -> Self {
        let mut calls = Self::default();
        for (number, block) in cfg.blocks().iter().enumerate() {
            match (cfg.routine(number), block.callee, block.flow.transfer) {
                (Some(_), Some(callee), _) => calls.callers.entry(callee).or_default().push(number),
                (Some(routine), _, Transfer::Return) => {
                    calls.returns.entry(routine).or_default().push(number)
                }
                _ => {}
            }
        }
        for (&(block, register), &origin) in &webs.latest {
            if !matches!(webs.origins[origin], Origin::Entry { .. }) {
                calls
                    .written
                    .extend(cfg.routine(block).map(|routine| (routine, register)));
            }
        }
        calls
    }

    /// The blocks at whose end `register` has what it has at the start of `block`.
    fn blocks_before(&self, cfg: &Cfg, block: usize, register: u8) -> Vec<usize> {
        let mut blocks = self.callers.get(&block).cloned().unwrap_or_default();
        for &before in cfg.predecessors(block) {
            let writer = cfg.blocks()[before]
                .callee
                .filter(|&callee| self.written.contains(&(callee, register)));
            match writer.and_then(|callee| self.returns.get(&callee)) {
                Some(returns) => blocks.extend(returns),
                None => blocks.push(before),
            }
        }
        blocks
    }
}

/// Numbers uniform registers and predicates as they first appear. The decoder does not say which
/// of them an instruction writes, so they get no webs.
#[derive(Default)]
struct Names {
    uniforms: HashMap<u8, usize>,
    predicates: HashMap<u8, usize>,
    uniform_predicates: HashMap<u8, usize>,
}

impl Names {
    fn replace(&mut self, instruction: &mut Instruction) {
        fn rename(names: &mut HashMap<u8, usize>, name: &mut u8, fixed: u8) {
            if *name != fixed {
                *name = first_come(names, *name) as u8;
            }
        }
        let blank = |register: &mut u8| *register = if *register == RZ { RZ } else { 0 };
        match &mut instruction.guard {
            Some(guard) if guard.uniform => {
                rename(&mut self.uniform_predicates, &mut guard.index, PT)
            }
            Some(guard) => rename(&mut self.predicates, &mut guard.index, PT),
            None => {}
        }
        for operand in &mut instruction.operands {
            operand.reuse = false;
            if let Value::Memory {
                descriptor: Some(name),
                ..
            } = &mut operand.value
            {
                rename(&mut self.uniforms, name, RZ);
            }
            match &mut operand.value {
                Value::Register(name) => blank(name),
                Value::Uniform(name) => rename(&mut self.uniforms, name, RZ),
                Value::Predicate(name) => rename(&mut self.predicates, name, PT),
                Value::UniformPredicate(name) => rename(&mut self.uniform_predicates, name, PT),
                Value::Constant { address, .. } | Value::Memory { address, .. } => {
                    address.base.iter_mut().for_each(blank);
                    (address.uniform.iter_mut())
                        .for_each(|name| rename(&mut self.uniforms, name, RZ));
                }
                _ => {}
            }
        }
    }
}

fn first_come<T: Hash + Eq>(numbers: &mut HashMap<T, usize>, item: T) -> usize {
    let next = numbers.len();
    *numbers.entry(item).or_insert(next)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Links;
    use crate::sass::Flow;

    const CONTROL: u128 = 0x000f_c000 << 96;

    fn set(to: u8, number: u32) -> u128 {
        CONTROL | 0xf << 72 | u128::from(number) << 32 | u128::from(to) << 16 | 0x7802
    }

    fn subtract(to: u8, a: u8, b: u8) -> u128 {
        CONTROL
            | 1 << 63
            | u128::from(b) << 32
            | u128::from(a) << 24
            | u128::from(to) << 16
            | 0x7221
    }

    /// `@P0 BRA`, by this many instructions from the next one.
    fn branch(by: i64) -> u128 {
        CONTROL | 7 << 87 | ((by * 4) as u128 & ((1 << 48) - 1)) << 34 | 0x0947
    }

    fn hash_of(words: &[u128]) -> u64 {
        let exit = CONTROL | 7 << 87 | 0x794d;
        let code: Vec<u8> = (words.iter().chain([&exit]))
            .flat_map(|word| word.to_le_bytes())
            .collect();
        let flows = (Word::all(&code).zip(0..)).map(|(word, at)| Flow::of(word, 16 * at, 80));
        let cfg = Cfg::new(flows, &Links::default());
        hash(&code, Decoder::for_sm(80).unwrap(), &cfg).unwrap()
    }

    #[test]
    fn another_allocation_is_the_same_but_other_operands_are_not() {
        let first = hash_of(&[set(2, 1), set(3, 5), subtract(2, 2, 3), subtract(3, 2, 2)]);
        assert_eq!(
            first,
            hash_of(&[set(7, 1), set(4, 5), subtract(9, 7, 4), subtract(9, 9, 9)])
        );
        assert_ne!(
            first,
            hash_of(&[set(2, 1), set(3, 5), subtract(2, 3, 2), subtract(3, 2, 2)])
        );
        assert_ne!(
            first,
            hash_of(&[set(2, 1), set(3, 6), subtract(2, 2, 3), subtract(3, 2, 2)])
        );
    }

    #[test]
    fn values_are_followed_around_a_loop() {
        let updating = |a, b, to| hash_of(&[set(a, 1), set(b, 5), subtract(to, a, b), branch(-2)]);
        assert_eq!(updating(2, 3, 2), updating(8, 6, 8));
        assert_ne!(updating(2, 3, 2), updating(2, 3, 3));
    }

    #[test]
    fn values_are_followed_past_a_branch() {
        let skipping = |to| hash_of(&[set(to, 1), branch(1), set(3, 5), subtract(4, 3, 3)]);
        assert_eq!(skipping(8), skipping(9));
        assert_ne!(skipping(8), skipping(3));
    }
}
