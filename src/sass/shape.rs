//! Remembers facts about instructions by their shape: the word without its scheduling fields and
//! the numbers of its general registers.
//!
//! A library has tens of millions of instructions and few shapes, and a look-up costs far less than decoding.

use super::footprint::Footprints;
use super::{Code, Word};

const HASH_BITS: u32 = 14;

/// For a fact that depends neither on the address, nor on `.reuse`, nor on which register other than `RZ` is named.
pub struct ByShape<T> {
    /// By a hash of the shape, the last one that had it. The architecture stands in for the scheduling fields.
    slots: Vec<(u128, Option<T>)>,
}

impl<T: Copy> Default for ByShape<T> {
    fn default() -> Self {
        let slots = vec![(0, None); 1 << HASH_BITS];
        Self { slots }
    }
}

impl<T: Copy> ByShape<T> {
    /// As `find`, which takes an instruction's index, but calls it only for shapes that are not remembered.
    /// A word that is illegal only in its scheduling fields or registers may thus pass for a legal one.
    pub fn cached(
        &mut self,
        code: &Code,
        find: impl Fn(usize) -> Option<T>,
    ) -> impl FnMut(usize) -> Option<T> {
        let words = code.bytes().unwrap_or_default().as_chunks().0;
        let (footprints, sm) = (Footprints::for_sm(code.sm()), u128::from(code.sm()));
        #[inline(always)]
        move |index| {
            let Some((footprints, bytes)) = footprints.zip(words.get(index)) else {
                return find(index);
            };
            let word = Word(u128::from_le_bytes(*bytes));
            let key = shape(word, footprints.register_bytes(word)) | sm << Word::CONTROL_BIT;
            let slot = &mut self.slots[Word(key).bucket(HASH_BITS)];
            if slot.0 != key {
                *slot = (key, Some(find(index)?));
            }
            slot.1
        }
    }
}

/// Of the bytes in `register_bytes`, only those that are `RZ` keep their value.
#[inline(always)]
fn shape(word: Word, register_bytes: u128) -> u128 {
    const LOW_BITS: u128 = u128::MAX / 0xff;
    let registers = word.0 & register_bytes;
    let is_rz = ((registers & (0x7f * LOW_BITS)) + LOW_BITS) & registers & (0x80 * LOW_BITS);
    word.unscheduled().0 & !register_bytes | is_rz | (is_rz - (is_rz >> 7))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sass::{Decoder, Instruction, RZ, Value};

    fn blanked(mut instruction: Instruction) -> Instruction {
        for operand in &mut instruction.operands {
            operand.reuse = false;
            let register = match &mut operand.value {
                Value::Register(number) => Some(number),
                Value::Constant { address, .. } | Value::Memory { address, .. } => {
                    address.base.as_mut()
                }
                _ => None,
            };
            if let Some(number) = register.filter(|number| **number != RZ) {
                *number = 0;
            }
        }
        instruction
    }

    #[test]
    fn a_word_and_its_shape_differ_only_in_registers() {
        let (mut random, mut compared) = (fastrand::Rng::with_seed(2), 0);
        for sm in [70, 75, 80, 86, 89, 90, 100, 103, 107, 110, 120] {
            let (decoder, footprints) = Decoder::for_sm(sm).zip(Footprints::for_sm(sm)).unwrap();
            for _ in 0..50_000 {
                let word = Word(random.u128(..) | 0xff << (8 * random.u32(2..10)));
                let shape = Word(shape(word, footprints.register_bytes(word)));
                if let Some(whole) = decoder.decode(word, 0) {
                    let of_shape = decoder.decode(shape, 0).map(blanked);
                    assert_eq!(Some(blanked(whole)), of_shape, "sm_{sm} {word:x?}");
                    compared += usize::from(shape != word.unscheduled());
                }
            }
        }
        assert!(compared > 2_000, "{compared}");
    }
}
