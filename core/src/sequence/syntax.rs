//! A pattern as it was written.

use std::sync::Arc;

use super::words::Glob;

/// The most registers that a pattern may name by variables.
pub const MOST_SLOTS: usize = 12;

#[derive(Debug)]
pub enum Node {
    Instruction(Arc<InstructionPattern>),
    /// One instruction that is none of these.
    Not(Alternatives),
    /// Instructions that are no part of the match, and none of these.
    Gap(Count, Alternatives),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    /// Each with how often it must be there.
    AnyOrder(Vec<(Node, usize)>),
    Repeat(Box<Node>, Count),
}

pub type Alternatives = Vec<Arc<InstructionPattern>>;

#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub least: usize,
    pub most: Option<usize>,
}

impl Count {
    pub const ANY: Self = Self {
        least: 0,
        most: None,
    };
}

impl Node {
    /// Whether it can match with no instruction outside its gaps.
    pub fn may_be_empty(&self) -> bool {
        match self {
            Self::Instruction(_) | Self::Not(_) | Self::AnyOrder(_) => false,
            Self::Gap(..) => true,
            Self::Sequence(parts) => parts.iter().all(Self::may_be_empty),
            Self::Choice(parts) => parts.iter().any(Self::may_be_empty),
            Self::Repeat(body, count) => count.least == 0 || body.may_be_empty(),
        }
    }

    /// `None` unless it is always one instruction.
    pub fn alternatives(&self) -> Option<Alternatives> {
        match self {
            Self::Instruction(one) => Some(vec![one.clone()]),
            Self::Choice(parts) => {
                let each = parts.iter().map(Self::alternatives);
                Some(each.collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct InstructionPattern {
    pub guard: Option<OperandPattern>,
    pub opcodes: Vec<Glob>,
    /// Each has the modifiers of which one must be there, or with `false` none.
    pub modifiers: Vec<(Vec<Glob>, bool)>,
    pub operands: Vec<OperandPattern>,
    /// A bit for each slot that it names.
    pub slots: u16,
}

#[derive(Debug, Default)]
pub struct OperandPattern {
    pub value: ValuePattern,
    /// `-x`.
    pub negated: bool,
    /// `|x|`.
    pub absolute: bool,
    /// `!x` or `~x`.
    pub inverted: bool,
    pub suffixes: Vec<Glob>,
}

impl From<ValuePattern> for OperandPattern {
    fn from(value: ValuePattern) -> Self {
        Self {
            value,
            ..Self::default()
        }
    }
}

#[derive(Debug, Default)]
pub enum ValuePattern {
    #[default]
    Any,
    /// Any number of operands, or of the terms of an address.
    Rest,
    /// A place among the pattern's slots.
    Variable(usize),
    Integer(i64),
    Float(f64),
    /// A register or any other name.
    Word(Glob),
    Address {
        /// Without one, it is any address outside the constant banks.
        prefix: Option<Glob>,
        /// The bank or the descriptor.
        outer: Option<Vec<OperandPattern>>,
        terms: Vec<OperandPattern>,
    },
}

/// A register that a pattern names: `%v+1` is the variable `v` with an offset of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub variable: usize,
    pub offset: u8,
}
