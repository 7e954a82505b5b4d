//! SASS, the machine code of sm_70 and later: words, instructions and their text.

mod flow;
mod instruction;
mod parse;
mod print;
mod registers;
mod word;

pub use flow::{Flow, Transfer, target_pc};
pub use instruction::{
    Address, Float, Guard, Instruction, Mnemonic, Modifiers, Operand, PT, Value,
};
pub use registers::{RZ, RegisterRange, RegisterRanges, Registers};
pub use word::Word;
