//! Steps by their encoding.
//!
//! Decoding would be the dearest part of the analysis. So only the first word of each shape is decoded, and plain
//! arithmetic gets no step at all as long as it only works on loaded data.

use std::ops::Range;

use super::lower::{Recipe, lower};
use super::step::{REGISTERS, Slot, Step};
use crate::sass::{ByShape, Code, Facts, Footprints, PT, RZ, RegisterRange, Word};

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

/// What [`Steps`] keeps from one function to the next.
#[derive(Default)]
pub struct Known {
    sm: u32,
    /// By form.
    kinds: Vec<Option<Kind>>,
    recipes: ByShape<Recipe>,
    room: Vec<Step>,
}

/// Those of one function.
pub struct Steps<'a> {
    code: Code<'a>,
    footprints: Option<&'static Footprints>,
    kinds: &'a mut [Option<Kind>],
    recipes: Facts<'a, Recipe>,
    steps: &'a mut Vec<Step>,
}

impl<'a> Steps<'a> {
    pub fn new(known: &'a mut Known, code: Code<'a>) -> Self {
        if std::mem::replace(&mut known.sm, code.sm()) != code.sm() {
            known.kinds = vec![None; Word::FORMS];
        }
        known.room.clear();
        Self {
            code,
            footprints: Footprints::for_sm(code.sm()),
            kinds: &mut known.kinds,
            recipes: known.recipes.of(&code),
            steps: &mut known.room,
        }
    }

    #[inline]
    pub fn get(&self, place: u32) -> &Step {
        &self.steps[place as usize]
    }

    /// Makes the step of an instruction, and says where it is.
    pub fn make(&mut self, index: usize) -> Option<u32> {
        let (code, place) = (&self.code, self.steps.len() as u32);
        if let Some(word) = encoding(code, index)
            && let Some(recipe) = self.recipes.get(index, || Recipe::new(code, index))
            && recipe.append(self.steps, word)
        {
            return Some(place);
        }
        let step = lower(&*code.instruction(index)?, code.registers(index)?);
        Some(self.add(step))
    }

    pub fn add(&mut self, step: Step) -> u32 {
        self.steps.push(step);
        self.steps.len() as u32 - 1
    }

    #[inline]
    pub fn arithmetic(&mut self, index: usize) -> Option<Arithmetic> {
        let word = encoding(&self.code, index)?;
        let kind = (self.kinds.get_mut(word.form())?)
            .get_or_insert_with(|| self.code.opcode(index).map_or(Kind::Other, kind));
        let Kind::Plain { predicates } = *kind else {
            return None;
        };
        let fields = (1 << (3 * predicates)) - 1;
        if word.bits(81, 6) & fields != u64::from(PT << 3 | PT) & fields {
            return None;
        }
        let (reads, results) = match self.footprints?.of(&word.0.to_le_bytes()) {
            Some(footprint) => (footprint.reads, footprint.writes),
            None => self.wide_operands(index)?,
        };
        let count = results.count.min(RZ - results.first);
        (count > 0).then(|| Arithmetic {
            inputs: reads.map(|it| if it.count == 0 { RZ } else { it.first }),
            is_guarded: word.guard().is_some(),
            first: results.first,
            count,
        })
    }

    #[cold]
    fn wide_operands(&self, index: usize) -> Option<([RegisterRange; 3], RegisterRange)> {
        let registers = self.code.registers(index)?;
        let &[results] = registers.writes.ranges() else {
            return None;
        };
        let read = |at| registers.reads.ranges().get(at).copied();
        Some(([0, 1, 2].map(|at| read(at).unwrap_or_default()), results))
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
