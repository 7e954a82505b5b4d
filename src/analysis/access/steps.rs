//! Steps by their encoding.
//!
//! Decoding is the dearest part of the analysis. So steps are kept, since most words recur from one function to
//! the next, and plain arithmetic is not decoded at all as long as it only works on loaded data.

use std::ops::Range;

use super::lower::lower;
use super::step::{REGISTERS, Slot, Step};
use crate::sass::{Code, PT, RZ, Registers, Word};

const MOST_STEPS: usize = 1 << 16;
const HASH_BITS: u32 = 17;

/// An instruction that sets registers only, and to loaded data if any of its inputs is.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// The first register of each input, or `RZ`.
    pub inputs: [u8; 3],
    pub is_guarded: bool,
    first: u8,
    count: u8,
}

impl Arithmetic {
    #[inline]
    pub fn results(self) -> Range<Slot> {
        let first = REGISTERS + Slot::from(self.first);
        first..first + Slot::from(self.count)
    }
}

/// What the opcode of a form says about being [`Arithmetic`].
#[derive(Clone, Copy)]
enum Kind {
    /// It is, if this many of the fields for predicate results hold `PT`.
    Plain {
        predicates: u8,
    },
    Other,
}

pub struct Steps {
    sm: u32,
    /// Each with its word.
    steps: Vec<(u128, Step)>,
    /// By a hash of the word, the place of the last step that had it.
    places: Vec<u32>,
    /// By form.
    kinds: Vec<Option<Kind>>,
}

impl Default for Steps {
    fn default() -> Self {
        Self {
            sm: 0,
            steps: Vec::new(),
            places: vec![0; 1 << HASH_BITS],
            kinds: vec![None; Word::FORMS],
        }
    }
}

impl Steps {
    /// Before each function. Places from earlier ones may lapse.
    pub fn start(&mut self, sm: u32) {
        if sm != self.sm {
            self.kinds.fill(None);
        }
        if std::mem::replace(&mut self.sm, sm) != sm || self.steps.len() > MOST_STEPS {
            self.steps.clear();
        }
    }

    #[inline]
    pub fn get(&self, place: u32) -> &Step {
        &self.steps[place as usize].1
    }

    #[inline]
    pub fn place(&mut self, code: &Code, index: usize) -> Option<u32> {
        let word = encoding(code, index).map_or(0, |word| word.unscheduled().0);
        let hash = Word(word).bucket(HASH_BITS);
        if word == 0
            || self
                .steps
                .get(self.places[hash] as usize)
                .is_none_or(|kept| kept.0 != word)
        {
            self.places[hash] = self.add(
                word,
                lower(&*code.instruction(index)?, code.registers(index)?),
            );
        }
        Some(self.places[hash])
    }

    pub fn add(&mut self, word: u128, step: Step) -> u32 {
        self.steps.push((word, step));
        self.steps.len() as u32 - 1
    }

    #[inline]
    pub fn arithmetic(
        &mut self,
        code: &Code,
        index: usize,
        registers: impl Fn(usize) -> Option<Registers>,
    ) -> Option<Arithmetic> {
        let word = encoding(code, index)?;
        let kind = self.kinds[word.form()]
            .get_or_insert_with(|| code.opcode(index).map_or(Kind::Other, kind));
        let Kind::Plain { predicates } = *kind else {
            return None;
        };
        if (0..predicates.into()).any(|field: u32| word.bits(81 + 3 * field, 3) != u64::from(PT)) {
            return None;
        }
        let registers = registers(index)?;
        let &[results] = registers.writes.ranges() else {
            return None;
        };
        let inputs = std::array::from_fn(|at| {
            registers
                .reads
                .ranges()
                .get(at)
                .map_or(RZ, |range| range.first)
        });
        Some(Arithmetic {
            inputs,
            is_guarded: word.guard().is_some(),
            first: results.first,
            count: results.count,
        })
    }
}

#[inline]
fn encoding(code: &Code, index: usize) -> Option<Word> {
    code.bytes().and(code.word(index))
}

fn kind(opcode: &str) -> Kind {
    match opcode {
        "FFMA" | "FMUL" | "FADD" | "FSEL" | "HFMA2" | "HMUL2" | "HADD2" | "HMNMX2" | "HMMA"
        | "IMMA" | "QMMA" | "PRMT" | "MOV" | "SHF" | "MUFU" | "F2F" | "F2FP" | "F2I" | "I2F"
        | "I2FP" | "DFMA" | "DMUL" | "DADD" => Kind::Plain { predicates: 0 },
        "LOP3" | "IMAD" => Kind::Plain { predicates: 1 },
        "IADD3" => Kind::Plain { predicates: 2 },
        _ => Kind::Other,
    }
}
