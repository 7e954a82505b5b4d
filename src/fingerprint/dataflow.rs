//! A hash of code that does not depend on which registers the compiler chose.
//!
//! Leaving the registers out would make `a - b` equal `b - a`, so each is replaced by its web. The decoder does not
//! say which uniform registers and predicates an instruction writes, so those are numbered as they first appear.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::Digest;
use super::webs::{self, Uses};
use crate::analysis::Cfg;
use crate::sass::{ByShape, Code, Number, PT, RZ, Span, Value, Word};

/// Where each kind's names start, when all are counted together.
const UNIFORMS: i16 = 0;
const PREDICATES: i16 = 256;
const UNIFORM_PREDICATES: i16 = 264;
const NAMES: usize = 272;

/// Where the words of one shape name something that is not a constant.
struct Names {
    /// All that is neither a name nor scheduling.
    rest: u128,
    /// The uniform registers and predicates.
    others: SmallVec<[Number; 4]>,
    /// Each general register that is read and then each that is written: its span's byte, and its place there.
    registers: SmallVec<[(u8, u8); 12]>,
    reads: usize,
    has_uniform_guard: bool,
}

/// `None` if an instruction is unknown.
pub fn hash(code: &Code, cfg: &Cfg) -> Option<u64> {
    thread_local!(static NAMED: RefCell<ByShape<Names>> = RefCell::default());
    let mut digest = Digest(Vec::with_capacity(36 * code.len()));
    let mut uses = Uses::with_capacity(code.len());
    let (mut numbers, mut count) = ([0_u16; NAMES], 0);
    NAMED.with_borrow_mut(|known| {
        let mut known = known.of(code);
        for (index, bytes) in code.bytes()?.as_chunks().0.iter().enumerate() {
            let word = Word(u128::from_le_bytes(*bytes));
            let names = known.get(index, || Names::of(code, index))?;
            digest.write_u128(word.0 & names.rest);
            for name in &names.others {
                let number = &mut numbers[name.of(word) as usize % NAMES];
                count += u16::from(*number == 0);
                *number = if *number == 0 { count } else { *number };
                digest.write_u16(*number);
            }
            let register = |&(byte, place): &(u8, u8)| {
                bytes[usize::from(byte) % Word::SIZE].saturating_add(place)
            };
            let guard = (word.guard()).map(|(predicate, is_negated)| {
                (u8::from(names.has_uniform_guard) << 3 | predicate) << 1 | u8::from(is_negated)
            });
            uses.push(names.registers.iter().map(register), names.reads, guard);
        }
        Some(())
    })?;
    webs::numbers(&uses, cfg)?.hash(&mut digest);
    Some(digest.finish())
}

impl Names {
    #[cold]
    fn of(code: &Code, index: usize) -> Option<Self> {
        let (word, instruction) = (code.word(index)?, code.instruction(index)?);
        let fields = code.fields(index)?;
        let mut names = Self {
            rest: Word(!0).unscheduled().0,
            others: SmallVec::new(),
            registers: SmallVec::new(),
            reads: 0,
            has_uniform_guard: instruction.guard.is_some_and(|guard| guard.uniform),
        };
        names.add_registers(word, fields.reads);
        names.reads = names.registers.len();
        names.add_registers(word, fields.writes);
        if let Some(guard) = instruction.guard {
            let kind = [PREDICATES, UNIFORM_PREDICATES][usize::from(guard.uniform)];
            names.add(kind, Some(guard.index), Some(Number::GUARD));
        }
        for (operand, fields) in instruction.operands.iter().zip(fields.operands) {
            match operand.value {
                Value::Uniform(name) => names.add(UNIFORMS, Some(name), fields.value),
                Value::Predicate(name) => names.add(PREDICATES, Some(name), fields.value),
                Value::UniformPredicate(name) => {
                    names.add(UNIFORM_PREDICATES, Some(name), fields.value);
                }
                Value::Constant { address, .. } => {
                    names.add(UNIFORMS, address.uniform, fields.uniform);
                }
                Value::Memory {
                    descriptor,
                    address,
                    ..
                } => {
                    names.add(UNIFORMS, descriptor, fields.value);
                    names.add(UNIFORMS, address.uniform, fields.uniform);
                }
                _ => {}
            }
        }
        Some(names)
    }

    fn add_registers(&mut self, word: Word, spans: &[Span]) {
        for &span @ Span(first, count) in spans {
            if span.first_register(word) != RZ {
                self.rest &= !(0xff << first);
                (self.registers).extend((0..count).map(|place| (first / 8, place)));
            }
        }
    }

    fn add(&mut self, kind: i16, name: Option<u8>, field: Option<Number>) {
        let constant = if kind == UNIFORMS { RZ } else { PT };
        if let Some(field) = field.filter(|_| name.is_some_and(|name| name != constant)) {
            self.rest &= !field.mask();
            self.others.push(field.plus(kind));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Links;
    use crate::sass::{Flow, Word};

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
        hash(&Code::encoded(&code, 80).unwrap(), &cfg).unwrap()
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
