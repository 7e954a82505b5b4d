//! The decoder's own source, less the built-in tables, which this program writes.

#![allow(dead_code, reason = "the product uses the rest")]

#[path = "../../../src/sass/alias.rs"]
pub mod alias;
#[path = "../../../src/sass/class.rs"]
mod class;
#[path = "../../../src/sass/decoder.rs"]
mod decoder;
#[path = "../../../src/sass/instruction.rs"]
mod instruction;
#[path = "../../../src/sass/lookup.rs"]
pub mod lookup;
#[path = "../../../src/sass/parse.rs"]
mod parse;
#[path = "../../../src/sass/print.rs"]
mod print;
#[path = "../../../src/sass/registers.rs"]
mod registers;
#[path = "../../../src/sass/roles.rs"]
mod roles;
#[path = "../../../src/sass/table.rs"]
pub mod table;
#[path = "../../../src/sass/template.rs"]
pub mod template;
#[path = "../../../src/sass/word.rs"]
mod word;

pub use self::{class::*, decoder::*, instruction::*, registers::*, table::Span, word::*};
