//! The encodings of one architecture, as `tools/learn-sass` writes them into `tables/`.

use serde::{Deserialize, Deserializer, Serialize};

use super::Word;
use super::lookup::{Field, Lookup};
use super::parse::intern;
use super::template::Template;

/// The forms, and the pieces that they share and refer to by position.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub forms: Vec<Form>,
    /// Each gives some consecutive parts of a mnemonic.
    pub spellings: Vec<Lookup<Vec<Name>>>,
    /// Each gives the operands, as positions in `templates`.
    pub layouts: Vec<Lookup<Vec<u16>>>,
    pub templates: Vec<Template>,
    /// Each gives the registers that are read, or those that are written.
    pub spans: Vec<Lookup<Vec<Span>>>,
}

/// The words that share a `Word::form`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Form {
    pub form: u16,
    /// The spellings of the opcode and then of the modifiers.
    pub mnemonic: Vec<u16>,
    pub layout: u16,
    pub reads: u16,
    pub writes: u16,
    /// Whether the guard names a uniform predicate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uniform: bool,
    /// Fields that have only one legal value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixed: Vec<(Field, u64)>,
    /// Combinations of values that are illegal, though each value is legal by itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub illegal: Vec<Vec<(Field, u64)>>,
}

/// Consecutive registers: the first bit of the byte that names the lowest, and how many there are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span(pub u8, pub u8);

impl Span {
    #[inline]
    pub fn first_register(self, word: Word) -> u8 {
        word.bits(self.0.into(), 8) as u8
    }
}

/// An opcode, a modifier or a name in an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Name(pub &'static str);

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Name(intern(&String::deserialize(from)?)))
    }
}
