//! Which slots each effect of a step depends on.

use std::ops::{BitAnd, BitOr};

use smallvec::SmallVec;

use super::step::{ALWAYS, Condition, Operation, Place, Run, STACK, Slot, Step};
use crate::sass::{Name, Word};

/// A set of a step's effects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects(pub(super) u8);

impl Effects {
    pub const NONE: Self = Self(0);
    pub const FIRST_WORD: Self = Self(1);
    /// Those of a pointer decide no cost, so they are seldom needed.
    pub const LATER_WORDS: Self = Self(2);
    pub const FLAGS: Self = Self(4);
    /// Its accesses, or where it sends control.
    pub const OUTWARD: Self = Self(8);
    pub const ALL: Self = Self(15);

    #[inline]
    pub fn has_any(self, wanted: Self) -> bool {
        self & wanted != Self::NONE
    }

    #[inline]
    pub fn only_if(self, holds: bool) -> Self {
        Self(self.0 * u8::from(holds))
    }
}

impl BitOr for Effects {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Effects {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// To a slice the stack is one slot, so a store to it is needed whole and replaces nothing.
pub struct Wiring {
    /// The first slot that it sets, or [`ALWAYS`], and the effects that this stands for.
    pub result: (Name, Effects),
    pub later_words: u8,
    pub flags: Option<[Name; 2]>,
    /// Each slot that it reads, and the effects that depend on it.
    pub reads: SmallVec<[(Name, Effects); 5]>,
    /// Whether all that it writes is replaced in every thread.
    pub overwrites: bool,
    /// [`Effects::OUTWARD`] if it accesses shared or global memory.
    pub always_needed: Effects,
    /// Whether it may differ between the threads of a block, whatever it reads. A reduction differs between warps.
    pub tells_threads_apart: bool,
}

impl Wiring {
    pub fn of(step: &Step) -> Self {
        let (Run { first, count }, accesses) = (step.results, step.sites().next().is_some());
        let is_spill = first.least() >= STACK;
        let (result, later_words) = match count {
            0 => ((ALWAYS, Effects::NONE), 0),
            _ if is_spill => ((WHOLE_STACK, Effects::FIRST_WORD | Effects::LATER_WORDS), 0),
            _ => ((first, Effects::FIRST_WORD), count - 1),
        };
        Self {
            result,
            later_words,
            flags: Some(step.flags).filter(|&flags| flags != [ALWAYS; 2]),
            reads: reads(step).into(),
            overwrites: step.guard == Condition::TRUE
                && !matches!(step.operation, Operation::Unpack { .. })
                && !is_spill,
            always_needed: Effects::OUTWARD.only_if(accesses),
            tells_threads_apart: step.reads_thread_index()
                || matches!(step.operation, Operation::Uniform) && !step.reads.is_empty(),
        }
    }

    /// Each slot that it sets, with the effects that this stands for. [`ALWAYS`], which nothing reads, may be among them.
    #[inline(always)]
    pub fn for_each_write(&self, word: Word, mut write: impl FnMut(Slot, Effects)) {
        let first = self.result.0.of(word);
        write(first, self.result.1);
        for place in 0..self.later_words {
            write(first + 1 + Slot::from(place), Effects::LATER_WORDS);
        }
        if let Some([a, b]) = self.flags {
            write(a.of(word), Effects::FLAGS);
            write(b.of(word), Effects::FLAGS);
        }
    }
}

const WHOLE_STACK: Name = Name::fixed(STACK);

fn reads(step: &Step) -> Vec<(Name, Effects)> {
    let mut reads = Vec::new();
    let mut read = |run: Run, effects| {
        for word in 0..run.count {
            let name = Some(run.first.plus(word.into())).filter(|it| it.least() < STACK);
            let wire = (name.unwrap_or(WHOLE_STACK), effects);
            if !reads.contains(&wire) {
                reads.push(wire);
            }
        }
    };
    let one = |name: Name| Run::new(name, 1);
    let conditions = step.conditions.iter().chain([&step.guard]);
    (conditions.filter(|it| it.slot != ALWAYS)).for_each(|it| read(one(it.slot), Effects::ALL));
    if step.is_arithmetic {
        (step.reads.iter()).for_each(|run| read(one(run.first), Effects::ALL));
    }
    match step.operation {
        Operation::Memory { .. } => (step.sites())
            .flat_map(|site| site.base.into_iter().chain(site.uniform))
            .for_each(|name| read(one(name), Effects::ALL)),
        Operation::Pure(_) => (step.reads.iter()).for_each(|&run| read(run, Effects::ALL)),
        operation if !operation.reads_inputs() => {}
        _ => {
            for (at, input) in step.inputs.iter().enumerate() {
                if let Place::Slot(name) = input.place {
                    let (words, effects) = words_read(step, at);
                    read(one(name), Effects::ALL);
                    read(Run::new(name.plus(1), words.saturating_sub(1)), effects);
                }
            }
        }
    }
    reads
}

/// How many words of an input are read, and the effects that depend on those after the first.
fn words_read(step: &Step, input: usize) -> (u8, Effects) {
    let upper = Effects::LATER_WORDS | Effects::FLAGS;
    match (step.operation, input) {
        (Operation::Add { .. } | Operation::Select, _)
        | (Operation::Move | Operation::Stack { .. }, 0) => (step.results.count, upper),
        (Operation::MultiplyWide { high: true, .. }, 2)
        | (Operation::Compare { wide: true, .. }, _) => (2, Effects::ALL),
        (Operation::MultiplyWide { .. }, 2) => (step.results.count.min(2), upper),
        _ => (1, upper),
    }
}
