//! SASS, the machine code of sm_70 and later: words, instructions and their text.

mod alias;
mod builtin;
mod class;
mod code;
mod decoder;
mod facts;
mod fields;
mod flow;
mod footprint;
mod instruction;
mod lookup;
mod parse;
mod predicates;
mod print;
mod registers;
mod roles;
mod shape;
mod table;
mod template;
#[cfg(test)]
mod tests;
pub mod vocabulary;
mod word;

pub use class::{Class, Space};
pub use code::{Code, FIRST_SM, index_of, pc_of};
pub use decoder::Decoder;
pub use facts::{ByShape, Facts, Shapes};
pub use fields::{Name, Number, OperandFields};
pub use flow::{Flow, Transfer, target_pc};
pub use footprint::Footprint;
pub use instruction::{
    Address, Float, Guard, Instruction, Mnemonic, Modifiers, Operand, PT, Value,
};
pub use parse::is_opcode;
pub use registers::{RZ, RegisterRange, RegisterRanges, Registers, STACK_POINTER};
#[cfg(test)]
pub use shape::tests::for_twins;
pub use table::Span;
pub use word::Word;
