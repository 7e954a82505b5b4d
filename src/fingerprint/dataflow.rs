//! A hash of code that does not depend on which registers the compiler chose.
//!
//! Leaving the registers out would make `a - b` equal `b - a`, so each is replaced by its web. The decoder does not
//! say which uniform registers and predicates an instruction writes, so those are numbered as they first appear.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use super::Digest;
use super::webs::{self, Use};
use crate::analysis::Cfg;
use crate::sass::{ByShape, Code, Instruction, PT, RZ, Value, pc_of};

/// Where each kind's names start, when all are counted together.
const UNIFORMS: u16 = 0;
const PREDICATES: u16 = 256;
const UNIFORM_PREDICATES: u16 = 264;
const NAMES: usize = 272;

/// An instruction, apart from what it names.
#[derive(Clone, Copy, Default)]
struct Skeleton {
    hash: u64,
    /// Its uniform registers and predicates. Any that do not fit stay in the hash.
    names: [u16; 10],
    name_count: u8,
    guard: Option<u8>,
}

/// `None` if an instruction is unknown.
pub fn hash(code: &Code, cfg: &Cfg) -> Option<u64> {
    thread_local!(static SKELETONS: RefCell<ByShape<Skeleton>> = RefCell::default());
    let mut digest = Digest(Vec::with_capacity(12 * code.len()));
    let mut uses = Vec::with_capacity(code.len());
    let (mut numbers, mut count) = ([0_u16; NAMES], 0);
    SKELETONS.with_borrow_mut(|known| {
        let decode = |index| Some(Skeleton::of(code.instruction(index)?.into_owned(), index));
        let (mut skeleton, registers) = (known.cached(code, decode), code.all_registers());
        for index in 0..code.len() {
            let (skeleton, registers) = (skeleton(index)?, registers(index)?);
            digest.write_u64(skeleton.hash);
            for &name in &skeleton.names[..skeleton.name_count.into()] {
                let number = &mut numbers[usize::from(name) % NAMES];
                if *number == 0 {
                    count += 1;
                    *number = count;
                }
                digest.write_u16(*number);
            }
            let guard = skeleton.guard;
            uses.push(Use { registers, guard });
        }
        Some(())
    })?;
    webs::numbers(&uses, cfg)?.hash(&mut digest);
    Some(digest.finish())
}

impl Skeleton {
    fn of(mut instruction: Instruction, index: usize) -> Self {
        let mut skeleton = Self::default();
        if let Some(guard) = &mut instruction.guard {
            let predicate = u8::from(guard.uniform) << 3 | guard.index;
            skeleton.guard = Some(predicate << 1 | u8::from(guard.negated));
            match guard.uniform {
                true => skeleton.take(UNIFORM_PREDICATES, &mut guard.index),
                false => skeleton.take(PREDICATES, &mut guard.index),
            }
        }
        let blank = |register: &mut u8| *register = if *register == RZ { RZ } else { 0 };
        for operand in &mut instruction.operands {
            operand.reuse = false;
            if let Value::Memory { descriptor, .. } = &mut operand.value {
                (descriptor.iter_mut()).for_each(|name| skeleton.take(UNIFORMS, name));
            }
            match &mut operand.value {
                Value::Register(name) => blank(name),
                Value::Uniform(name) => skeleton.take(UNIFORMS, name),
                Value::Predicate(name) => skeleton.take(PREDICATES, name),
                Value::UniformPredicate(name) => skeleton.take(UNIFORM_PREDICATES, name),
                Value::Constant { address, .. } | Value::Memory { address, .. } => {
                    address.base.iter_mut().for_each(blank);
                    (address.uniform.iter_mut()).for_each(|name| skeleton.take(UNIFORMS, name));
                }
                Value::Target(address) => *address = address.wrapping_sub(pc_of(index).into()),
                _ => {}
            }
        }
        let mut digest = Digest(Vec::with_capacity(256));
        instruction.hash(&mut digest);
        skeleton.hash = digest.finish();
        skeleton
    }

    /// Moves a name out of the instruction, unless it is that of a constant.
    fn take(&mut self, kind: u16, name: &mut u8) {
        let constant = if kind == UNIFORMS { RZ } else { PT };
        let room = self.names.get_mut(usize::from(self.name_count));
        if let Some(room) = room.filter(|_| *name != constant) {
            *room = kind + u16::from(std::mem::take(name));
            self.name_count += 1;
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
