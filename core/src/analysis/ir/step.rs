//! An instruction, reduced to what it does to integers and predicates.
//!
//! One step may serve many instructions, so it says where in their words the slots and literals are named.

use std::ops::Range;

use smallvec::SmallVec;

use super::cost::Request;
use super::scalar::Scalar;
use crate::sass::{Name, Number, PT, RZ, Registers, Word};

/// A place in a thread's state: predicates, uniform predicates, uniform registers, registers, then the stack.
pub type Slot = u16;

pub const ALWAYS: Name = Name::fixed(PT as Slot);
pub const UNIFORM_PREDICATES: Slot = 8;
pub const UNIFORMS: Slot = 16;
/// No GPU has more than 80 uniform registers.
pub const REGISTERS: Slot = UNIFORMS + 128;
pub const STACK: Slot = REGISTERS + RZ as Slot;
/// Words of the stack frame that are followed, so that a spilled address is not lost.
pub const STACK_WORDS: Slot = 512;

/// More than any state has.
pub const MOST_SLOTS: usize = 1 << 10;

pub fn is_uniform_slot(slot: usize) -> bool {
    (UNIFORM_PREDICATES.into()..REGISTERS.into()).contains(&slot)
}

/// Consecutive slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub first: Name,
    pub count: u8,
}

impl Run {
    pub const fn new(first: Name, count: u8) -> Self {
        Self { first, count }
    }

    pub const fn fixed(first: Slot, count: u8) -> Self {
        Self::new(Name::fixed(first), count)
    }

    #[inline]
    pub fn of(self, word: Word) -> Range<Slot> {
        let first = self.first.of(word);
        first..first + Slot::from(self.count)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// Bytes, since the alignment of an `i64` would pad every operand of a step.
    Fixed([u8; 8]),
    InWord(Number),
}

impl Literal {
    pub const fn fixed(number: i64) -> Self {
        Self::Fixed(number.to_ne_bytes())
    }

    #[inline]
    pub fn of(self, word: Word) -> i64 {
        match self {
            Self::Fixed(bytes) => i64::from_ne_bytes(bytes),
            Self::InWord(field) => field.of(word),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Slot(Name),
    Literal(Literal),
    Constant {
        bank: u8,
        offset: Literal,
    },
    ThreadIndex(u8),
    BlockIndex(u8),
    Lane,
    /// The lanes that compare in this way to the reader's: bit 0 for less, 1 for equal and 2 for greater.
    LaneMask(u8),
    /// Unknown, but the same across a warp and within these bits.
    Uniform(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub place: Place,
    pub negated: bool,
    pub inverted: bool,
}

impl Source {
    pub const ZERO: Self = Self::number(0);

    pub const fn number(number: i64) -> Self {
        Self::of(Place::Literal(Literal::fixed(number)))
    }

    pub const fn of(place: Place) -> Self {
        Self {
            place,
            negated: false,
            inverted: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub slot: Name,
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

crate::named! {
    Direction {
        Load = "load",
        Store = "store",
        Atomic = "atomic",
    }
}

/// An address operand: `base * scale + uniform + offset`, of which the lower 32 bits decide the cost.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Site {
    pub base: Option<Name>,
    pub uniform: Option<Name>,
    pub scale: u8,
    pub offset: Literal,
    pub request: Request,
    pub direction: Direction,
    /// Whether it is a side of a copy that goes past L1.
    pub bypasses: bool,
}

/// Which of less, equal and greater (bits 0 to 2) make a comparison true.
pub type Relation = u8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

impl Shuffle {
    /// In the order of their numbers.
    pub const ALL: [Self; 4] = [Self::Index, Self::Up, Self::Down, Self::Butterfly];

    /// The lane that `lane` reads; its own number plus 32 if that is out of range.
    pub fn origin(self, lane: u32, selector: u32, bounds: u32) -> u32 {
        let (selector, segment) = (selector % 32, (bounds >> 8) % 32);
        let (first, limit) = (lane & segment, lane & segment | (bounds % 32) & !segment);
        let origin = match self {
            Self::Up => lane.checked_sub(selector).filter(|&origin| origin >= limit),
            Self::Down => Some(lane + selector).filter(|&origin| origin <= limit),
            Self::Butterfly => Some(lane ^ selector).filter(|&origin| origin <= limit),
            Self::Index => Some(first | selector & !segment).filter(|&origin| origin <= limit),
        };
        origin.unwrap_or(lane + 32)
    }
}

/// Any function of three inputs, bit by bit, as `LOP3` spells it.
#[inline(always)]
pub fn logic([a, b, c]: [u32; 3], table: u8) -> u32 {
    let row = |at: u8| u32::from(table >> at & 1).wrapping_neg();
    let pick = |by: u32, yes: u32, no: u32| no ^ (yes ^ no) & by;
    let pair = |at: u8| pick(c, row(at + 1), row(at));
    pick(a, pick(b, pair(6), pair(4)), pick(b, pair(2), pair(0)))
}

/// `SHF`: a word of the first and third inputs, shifted by the second.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Funnel {
    pub left: bool,
    pub high: bool,
    pub signed: bool,
    /// Whether a count beyond `limit` wraps, or is cut to it.
    pub wraps: bool,
    pub limit: u8,
}

#[derive(Clone, Copy, Debug, Hash)]
#[repr(u8)]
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

impl Operation {
    /// Whether the values of [`Step::inputs`] matter to it.
    pub fn reads_inputs(self) -> bool {
        use Operation::{Memory, Pure, StackAlias, Uniform, Unknown};
        !matches!(
            self,
            Memory { .. } | Pure(_) | StackAlias | Uniform | Unknown(_)
        )
    }
}

/// In the order in which a walk reads them, which keeps what most steps need together.
#[derive(Clone, Debug, Hash)]
#[repr(C)]
pub struct Step {
    /// The general registers that it reads.
    pub reads: SmallVec<[Run; 3]>,
    /// The slots that it sets to numbers.
    pub results: Run,
    pub guard: Condition,
    /// Whether it sets registers only, and to loaded data if any that it reads holds some.
    pub is_arithmetic: bool,
    pub inputs: [Source; 3],
    /// The predicates that it sets, in operand order; [`ALWAYS`] for none.
    pub flags: [Name; 2],
    pub operation: Operation,
    pub conditions: [Condition; 3],
}

impl Step {
    pub fn new(operation: Operation) -> Self {
        Self {
            operation,
            guard: Condition::TRUE,
            inputs: [Source::ZERO; 3],
            conditions: [Condition::TRUE; 3],
            reads: SmallVec::new(),
            results: Run::fixed(0, 0),
            flags: [ALWAYS; 2],
            is_arithmetic: false,
        }
    }

    pub fn set_registers(&mut self, Registers { reads, writes }: Registers) {
        let run = |first, count| Run::fixed(REGISTERS + Slot::from(first), count);
        self.reads = (reads.ranges().iter().map(|it| run(it.first, it.count))).collect();
        let written = writes.ranges().iter();
        let first = written.clone().map(|range| range.first).min();
        if let Some((first, end)) = first.zip(written.map(|it| it.first + it.count).max()) {
            self.results = run(first, end - first);
        }
    }

    pub fn set_constant(&mut self, bits: Literal) {
        self.operation = Operation::Move;
        self.inputs[0] = Source::of(Place::Literal(bits));
    }

    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        let sites = match &self.operation {
            Operation::Memory { sites, .. } => &sites[..],
            _ => &[],
        };
        sites.iter().flatten()
    }

    pub fn reads_y_or_z(&self) -> bool {
        matches!(self.inputs[0].place, Place::ThreadIndex(1..))
    }

    pub fn reads_thread_index(&self) -> bool {
        let place = self.inputs[0].place;
        matches!(
            place,
            Place::ThreadIndex(_) | Place::Lane | Place::LaneMask(_)
        ) || matches!(self.operation, Operation::Elect)
    }

    pub fn may_alias_stack(&self) -> bool {
        matches!(self.operation, Operation::StackAlias)
    }

    pub fn written(&self, word: Word) -> impl Iterator<Item = Slot> + use<> {
        let flags = self.flags.into_iter().filter(|&flag| flag != ALWAYS);
        (self.results.of(word)).chain(flags.map(move |flag| flag.of(word)))
    }

    /// The registers that it reads; uniform ones are left out.
    pub fn read_registers(&self, word: Word) -> impl Iterator<Item = Slot> {
        self.reads.iter().flat_map(move |run| run.of(word))
    }
}

/// Why a value is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// The register was never set.
    Unset,
    /// Lanes are combined with a run-time value in a way that no rule covers, such as a division.
    Arithmetic,
    /// Lanes are multiplied by a run-time value.
    Stride,
    /// A run-time condition picks among different patterns.
    Choice,
    /// Each lane advances by its own step in a loop.
    Induction,
    /// It depends on a block shape that was not given.
    Shape,
    /// It is a function's argument or result.
    Call,
    /// The instruction is not modelled.
    Unmodelled,
    /// The function's control flow is unknown, or following it would take too long.
    Intractable,
    /// It depends on what each lane loaded.
    Data,
}

impl Cause {
    /// In the order of their numbers.
    pub const ALL: [Self; 10] = [
        Self::Unset,
        Self::Arithmetic,
        Self::Stride,
        Self::Choice,
        Self::Induction,
        Self::Shape,
        Self::Call,
        Self::Unmodelled,
        Self::Intractable,
        Self::Data,
    ];

    /// Whether the value comes from thread indices and run-time sizes alone, as a bounds check does.
    pub fn is_index(self) -> bool {
        self <= Cause::Shape
    }
}
