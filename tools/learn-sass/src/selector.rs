//! A lookup's key while it is being learned.

use crate::bits::{self, deposit, mask};
use crate::sass::Word;
use crate::sass::lookup::{Field, Key, Lookup, Rows};

/// The bits, and the tests of whole fields, on which some fact about a word depends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selector {
    pub bits: u128,
    pub tests: Vec<(Field, u64)>,
}

impl Selector {
    /// No lookup has more rows than 2 to the power of this.
    pub const WIDEST: usize = 14;

    pub fn of(bits: u128) -> Self {
        let tests = Vec::new();
        Selector { bits, tests }
    }

    pub fn width(&self) -> usize {
        self.bits.count_ones() as usize + self.tests.len()
    }

    pub fn key(&self) -> Key {
        let fields = bits::fields(self.bits).into_iter().rev();
        Key(fields.collect(), self.tests.clone())
    }

    /// A word like `word` that chooses `row`, unless the row's tests contradict each other.
    pub fn word_for(&self, row: usize, mut word: Word) -> Option<Word> {
        let passes = |at: usize| row >> (self.tests.len() - 1 - at) & 1 == 1;
        for (at, &(field, value)) in self.tests.iter().enumerate() {
            if passes(at) {
                word = deposit(word, mask(field), value);
            } else if field.of(word) == value {
                word = deposit(word, mask(field), value ^ 0b110);
            }
        }
        let word = deposit(word, self.bits, (row >> self.tests.len()) as u64);
        (self.key().row(word) == row).then_some(word)
    }

    /// The lookup with these `rows`, less the bits and tests that make no difference.
    pub fn lookup<T: PartialEq + Clone>(mut self, mut rows: Vec<Option<T>>) -> Lookup<T> {
        for at in (0..self.width()).rev() {
            let halves = || rows.chunks(2 << at).map(|pair| pair.split_at(1 << at));
            if halves().all(|(low, high)| low == high) {
                rows = halves().flat_map(|(low, _)| low).cloned().collect();
                match at.checked_sub(self.tests.len()) {
                    Some(nth) => self.bits ^= bits::each(self.bits).nth(nth).map_or(0, |b| 1 << b),
                    None => drop(self.tests.remove(self.tests.len() - 1 - at)),
                }
            }
        }
        let mut values = Vec::new();
        let index = |row: Option<T>| row.map_or(Rows::UNKNOWN, |value| pool(&mut values, value));
        let rows = Rows(rows.into_iter().map(index).collect());
        Lookup(self.key(), values, rows)
    }
}

/// The position of `value` in `values`, to which it is added if it is new.
pub fn pool<T: PartialEq>(values: &mut Vec<T>, value: T) -> u16 {
    let known = values.iter().position(|other| *other == value);
    known.unwrap_or_else(|| {
        values.push(value);
        values.len() - 1
    }) as u16
}

/// The one of `candidates` that best tells apart the words of each pair, close pairs above all.
pub fn best_separator(pairs: &[(Word, Word)], candidates: u128) -> Option<u8> {
    let mut votes = [0.0; 128];
    for (one, other) in pairs {
        let different = (one.0 ^ other.0) & candidates;
        for bit in bits::each(different) {
            votes[usize::from(bit)] += f64::from(different.count_ones()).powi(-2);
        }
    }
    let votes_for = |bit: &u8| votes[usize::from(*bit)];
    (bits::each(candidates).filter(|bit| votes_for(bit) > 0.0))
        .max_by(|a, b| votes_for(a).total_cmp(&votes_for(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_what_makes_no_difference() {
        let selector = Selector {
            bits: 1 << 72 | 1 << 80,
            tests: vec![(Field(24, 8), 255), (Field(81, 3), 7)],
        };
        let fact = |word: Word| (word.bit(80), word.bits(24, 8) == 255);
        let rows = (0..16).map(|row| selector.word_for(row, Word(255 << 24)).map(fact));
        let lookup = selector.clone().lookup(rows.collect());
        assert_eq!(lookup.0, Key(vec![Field(80, 1)], vec![(Field(24, 8), 255)]));
        assert_eq!(lookup.get(Word(1 << 80)), Some(&(true, false)));
        assert_eq!(lookup.get(Word(255 << 24)), Some(&(false, true)));
    }
}
