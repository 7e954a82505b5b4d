//! Sets of bits in a word, held as masks.

use crate::sass::Word;
use crate::sass::lookup::Field;

/// The bits that can change an instruction's text: all but its form, guard and scheduling.
pub const PROBED: u128 = (mask(Field(16, 89)) | REUSE) & !(1 << 91);
pub const REUSE: u128 = mask(Field(122, 4));
pub const GUARD: u128 = mask(Field(12, 4));
/// No guard, one stall cycle, no yield and no scoreboard: legal on every instruction.
const PLAIN: u128 = 0x000f_e200 << 96 | 0x7000;
pub const NOP: Word = Word(PLAIN | 0x918);

pub const fn mask(Field(first, len): Field) -> u128 {
    ((1 << len) - 1) << first
}

/// `word` without its guard and scheduling.
pub fn plain(word: Word) -> Word {
    Word(word.0 & (PROBED | 0xfff | 1 << 91) | PLAIN)
}

/// The word of a form with nothing else set.
pub fn blank(form: usize) -> Word {
    plain(Word(form as u128 & 0xfff | (form as u128 >> 12) << 91))
}

/// The positions of the set bits, rising.
pub fn each(mut bits: u128) -> impl Iterator<Item = u8> + Clone {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as u8);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Those of `bits` that pass a test.
pub fn filter(bits: u128, mut keep: impl FnMut(u8) -> bool) -> u128 {
    union(each(bits).filter(|&bit| keep(bit)).map(|bit| 1 << bit))
}

pub fn union(masks: impl IntoIterator<Item = u128>) -> u128 {
    masks.into_iter().fold(0, |all, bits| all | bits)
}

/// The runs of set bits, rising.
pub fn fields(bits: u128) -> Vec<Field> {
    let mut fields: Vec<Field> = Vec::new();
    for bit in each(bits) {
        match fields.last_mut() {
            Some(Field(first, len)) if *first + *len == bit && *len < 64 => *len += 1,
            _ => fields.push(Field(bit, 1)),
        }
    }
    fields
}

pub fn flip(word: Word, bit: u8) -> Word {
    Word(word.0 ^ 1 << bit)
}

/// `word`, with `bits` taken from `other`.
pub fn splice(word: Word, bits: u128, other: u128) -> Word {
    Word(word.0 & !bits | other & bits)
}

/// `word`, with `value` spread over `bits` from the lowest up.
pub fn deposit(word: Word, bits: u128, value: u64) -> Word {
    let spread = (each(bits).zip(0..64)).map(|(bit, at)| u128::from(value >> at & 1) << bit);
    splice(word, bits, union(spread))
}

/// `word`, with `bits` set in every possible way.
pub fn variants(word: Word, bits: u128) -> impl Iterator<Item = Word> {
    (0..1 << bits.count_ones()).map(move |value| deposit(word, bits, value))
}

/// Grows `bits` by its neighbours among `doubtful`. A bit whose flip is illegal shows no effect,
/// but next to bits that do, it usually belongs to the same field.
pub fn with_neighbours(bits: u128, doubtful: u128) -> u128 {
    (0..2).fold(bits, |bits, _| bits | (bits << 1 | bits >> 1) & doubtful)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spreads_a_value_over_scattered_bits() {
        assert_eq!(deposit(Word(0b0110), 0b1_1010, 0b110), Word(0b1_1100));
        assert_eq!(fields(0b1_1010), [Field(1, 1), Field(3, 2)]);
    }
}
