//! An instruction, reduced to what it does to integers and predicates.

use std::ops::Range;

use super::cost::Request;
use super::scalar::Scalar;
use super::value::Cause;
use crate::sass::{PT, RZ, RegisterRange, RegisterRanges, Registers};

/// A place in a thread's state: predicates, uniform predicates, uniform registers, registers, then the stack.
pub type Slot = u16;

pub const ALWAYS: Slot = PT as Slot;
pub const UNIFORM_PREDICATES: Slot = 8;
pub const UNIFORMS: Slot = 16;
pub const REGISTERS: Slot = UNIFORMS + 96;
pub const STACK: Slot = REGISTERS + RZ as Slot;
/// Words of the stack frame that are followed, so that a spilled address is not lost.
pub const STACK_WORDS: Slot = 512;

pub fn is_uniform_slot(slot: usize) -> bool {
    (UNIFORM_PREDICATES.into()..REGISTERS.into()).contains(&slot)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Slot(Slot),
    /// The lower word, then the upper.
    Literal([u32; 2]),
    Constant {
        bank: u8,
        offset: u32,
    },
    ThreadIndex(u8),
    Lane,
    /// The lanes that compare in this way to the reader's: bit 0 for less, 1 for equal and 2 for greater.
    LaneMask(u8),
    /// Unknown, but the same across a warp and within these bits.
    Uniform(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    pub place: Place,
    pub negated: bool,
    pub inverted: bool,
}

impl Source {
    pub const ZERO: Self = Self::of(Place::Literal([0; 2]));

    pub const fn of(place: Place) -> Self {
        Self {
            place,
            negated: false,
            inverted: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub slot: Slot,
    pub negated: bool,
}

impl Condition {
    pub const TRUE: Self = Self {
        slot: ALWAYS,
        negated: false,
    };
    pub const FALSE: Self = Self {
        slot: ALWAYS,
        negated: true,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
    Atomic,
}

/// An address operand: `base * scale + uniform + offset`, of which the lower 32 bits decide the cost.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub base: Option<Slot>,
    pub uniform: Option<Slot>,
    pub scale: u8,
    pub offset: u32,
    pub request: Request,
    pub direction: Direction,
    /// Whether it is a side of a copy that goes past L1.
    pub bypasses: bool,
}

/// Which of less, equal and greater (bits 0 to 2) make a comparison true.
pub type Relation = u8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

/// `SHF`: a word of the first and third inputs, shifted by the second.
#[derive(Clone, Copy, Debug)]
pub struct Funnel {
    pub left: bool,
    pub high: bool,
    pub signed: bool,
    /// Whether a count beyond `limit` wraps, or is cut to it.
    pub wraps: bool,
    pub limit: u8,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Move,
    /// With `extended`, the conditions are carries from a lower word.
    Add {
        extended: bool,
    },
    MultiplyAdd,
    /// A 64-bit product and sum, or with `high` only its upper word.
    MultiplyWide {
        signed: bool,
        high: bool,
        extended: bool,
    },
    /// `LEA`: a word of the first and third inputs, shifted left, plus the second.
    ShiftAdd {
        count: u8,
        high: bool,
        sign_extended: bool,
        extended: bool,
    },
    Funnel(Funnel),
    Logic(u8),
    Select,
    /// The lesser where the condition holds, else the greater. With `adds`, of a sum and the third input.
    Extreme {
        signed: bool,
        adds: bool,
        inputs: u8,
        at_least_zero: bool,
    },
    Absolute,
    /// A function that is only worked out for exact inputs.
    Scalar(Scalar),
    /// `table` joins the outcome with the first condition.
    Compare {
        relation: Relation,
        signed: bool,
        wide: bool,
        extended: bool,
        table: u8,
    },
    LogicOfConditions([u8; 2]),
    /// `R2P`: predicates from the bits of the first input, starting at this one.
    Unpack {
        first_bit: u8,
    },
    Shuffle(Shuffle),
    Vote,
    Elect,
    /// One or, for a copy, two accesses. A load from one address gives all lanes one value.
    Memory {
        sites: [Option<Site>; 2],
        broadcasts: bool,
    },
    /// A load from, or store to, a fixed place in the stack frame. Of part of a word, only uniformity is followed.
    Stack {
        is_whole: bool,
    },
    /// A store that might reach any place in the stack frame.
    StackAlias,
    /// Any other function of the registers that it reads.
    Pure(Cause),
    /// Gives all lanes of a warp one value.
    Uniform,
    Unknown(Cause),
    /// A transfer that is taken if its guard and its condition hold.
    Branch,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub operation: Operation,
    pub guard: Condition,
    pub inputs: [Source; 3],
    pub conditions: [Condition; 3],
    pub reads: RegisterRanges,
    /// The slots that it sets to numbers.
    pub results: Range<Slot>,
    /// The predicates that it sets, in operand order; [`ALWAYS`] for none.
    pub flags: [Slot; 2],
}

impl Step {
    pub fn new(operation: Operation) -> Self {
        Self {
            operation,
            guard: Condition::TRUE,
            inputs: [Source::ZERO; 3],
            conditions: [Condition::TRUE; 3],
            reads: RegisterRanges::default(),
            results: 0..0,
            flags: [ALWAYS; 2],
        }
    }

    #[inline]
    pub fn set_registers(&mut self, Registers { reads, writes }: Registers) {
        self.reads = reads;
        let written = writes.ranges().iter();
        let first = written.clone().map(|range| range.first).min();
        if let Some((first, end)) = first.zip(written.map(|it| it.first + it.count).max()) {
            self.results = REGISTERS + Slot::from(first)..REGISTERS + Slot::from(end);
        }
    }

    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        let sites = match &self.operation {
            Operation::Memory { sites, .. } => &sites[..],
            _ => &[],
        };
        sites.iter().flatten()
    }

    pub fn written(&self) -> impl Iterator<Item = Slot> + use<> {
        (self.results.clone().chain(self.flags)).filter(|&slot| slot != ALWAYS)
    }

    /// The registers that it reads; uniform ones are left out.
    pub fn read_registers(&self) -> impl Iterator<Item = Slot> {
        let slots = |range: &RegisterRange| {
            let first = REGISTERS + Slot::from(range.first);
            first..first + Slot::from(range.count)
        };
        self.reads.ranges().iter().flat_map(slots)
    }
}
