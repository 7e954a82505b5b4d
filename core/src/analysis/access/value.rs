//! What is known of a 32-bit register across the threads of a block.

use super::lanes::{Lanes, Store};
pub use crate::analysis::ir::step::Cause;

/// Where and why knowledge was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loss {
    pub cause: Cause,
    /// The index of the instruction.
    pub at: u32,
}

/// A number that is unknown, but the same in all lanes of a warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
// A walk keeps millions of values, each with two.
#[repr(Rust, packed(4))]
pub struct Symbol {
    /// A random stand-in that goes through the same sums and products, so that `x + n - n` is `x`.
    pub id: u64,
    /// The bits that may be set.
    pub bits: u32,
}

impl Symbol {
    pub const ZERO: Self = Self { id: 0, bits: 0 };

    /// The symbol for `name`. Equal names give equal symbols.
    pub fn named(name: u64, bits: u32) -> Self {
        let mixed = name.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self::new(
            (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) | 1,
            bits,
        )
    }

    pub fn new(id: u64, bits: u32) -> Self {
        if id == 0 || bits == 0 {
            Self::ZERO
        } else {
            Self { id, bits }
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(
            self.id.wrapping_add(other.id),
            sum_bits(self.bits, other.bits),
        )
    }

    pub fn times(self, factor: u32) -> Self {
        Self::new(
            self.id.wrapping_mul(factor as i32 as u64),
            product_bits(self.bits, factor),
        )
    }
}

/// The lowest bit of `bits` and all above it.
pub fn upwards(bits: u32) -> u32 {
    bits | bits.wrapping_neg()
}

/// The highest bit of `bits` and all below it.
pub fn downwards(bits: u32) -> u32 {
    u32::MAX.unbounded_shr(bits.leading_zeros())
}

/// The bits that a sum may have, given those that its terms may have.
pub fn sum_bits(a: u32, b: u32) -> u32 {
    (a | b) | upwards(a & b) & downwards(a.saturating_add(b))
}

/// The bits that a product may have, given those that its factors may have.
pub fn product_bits(a: u32, b: u32) -> u32 {
    if a.is_power_of_two() || b.is_power_of_two() {
        return a.wrapping_mul(b);
    }
    u32::MAX.unbounded_shl(a.trailing_zeros() + b.trailing_zeros()) & downwards(a.saturating_mul(b))
}

/// `(lanes ^ flip) + offset`. Neither symbol changes which lanes share a word or a bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub lanes: Lanes,
    pub flip: Symbol,
    /// Whether `flip` is added within its own bits instead, as in `(lane + n) % 8`.
    pub rotates: bool,
    pub offset: Symbol,
}

impl Pattern {
    pub fn new(lanes: Lanes, offset: Symbol) -> Self {
        Self {
            lanes,
            flip: Symbol::ZERO,
            rotates: false,
            offset,
        }
    }

    pub fn is_exact(&self) -> bool {
        self.flip.bits | self.offset.bits == 0
    }

    pub fn has_symbols_of(&self, other: &Self) -> bool {
        (self.flip, self.rotates, self.offset) == (other.flip, other.rotates, other.offset)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Known(Pattern),
    Lost(Loss),
}

impl From<Lanes> for Value {
    fn from(lanes: Lanes) -> Self {
        Value::Known(Pattern::new(lanes, Symbol::ZERO))
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Lanes::All(number).into()
    }
}

impl From<Symbol> for Value {
    fn from(symbol: Symbol) -> Self {
        Value::Known(Pattern::new(Lanes::ZERO, symbol))
    }
}

impl Value {
    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self, Value::Known(pattern) if pattern.lanes == Lanes::ZERO && pattern.is_exact())
    }

    /// The numbers, if no symbol is involved.
    pub fn exact(&self) -> Option<Lanes> {
        match self {
            Value::Known(pattern) if pattern.is_exact() => Some(pattern.lanes),
            _ => None,
        }
    }

    pub fn constant(&self) -> Option<u32> {
        match self.exact()? {
            Lanes::All(number) => Some(number),
            Lanes::Stored(_) => None,
        }
    }

    pub fn loss(&self) -> Option<Loss> {
        match *self {
            Value::Lost(loss) => Some(loss),
            Value::Known(_) => None,
        }
    }
}

/// The numbers of all `values`, if none involves a symbol.
pub fn all_exact<const N: usize>(values: [Value; N]) -> Option<[Lanes; N]> {
    let mut numbers = [Lanes::ZERO; N];
    for (lanes, value) in numbers.iter_mut().zip(&values) {
        *lanes = value.exact()?;
    }
    Some(numbers)
}

/// Operations on values. The files beside this one add arithmetic, bit operations and conditions.
pub struct Algebra<'a> {
    pub store: &'a mut Store,
    /// The instruction that is blamed for a loss.
    at: u32,
    next_name: u64,
    /// Keeps apart the symbols of a loop's turns, where those are run one by one.
    pub turn: u16,
}

impl<'a> Algebra<'a> {
    pub fn new(store: &'a mut Store) -> Self {
        Self {
            store,
            at: 0,
            next_name: 0,
            turn: 0,
        }
    }

    /// Moves to an instruction, or with a nonzero `part` to one of the merges before it.
    /// The symbols made there get the same names on every visit, so that loops settle.
    pub fn visit(&mut self, at: u32, part: usize) {
        self.at = at;
        self.next_name =
            u64::from(self.turn) << 52 ^ (u64::from(at) + 1) << 32 | (part as u64) << 8;
    }

    pub fn symbol(&mut self, bits: u32) -> Symbol {
        self.next_name += 1;
        Symbol::named(self.next_name, bits)
    }

    pub fn loss(&self, cause: Cause) -> Loss {
        Loss { cause, at: self.at }
    }

    pub fn lose(&self, cause: Cause) -> Value {
        Value::Lost(self.loss(cause))
    }

    /// Whether all lanes of a warp hold the same number.
    pub fn is_uniform(&self, value: &Value) -> bool {
        matches!(value, Value::Known(pattern) if self.store.is_uniform(pattern.lanes))
    }

    /// The bits that may be set.
    pub fn bits(&self, value: &Value) -> u32 {
        match value {
            Value::Known(p) => sum_bits(self.store.set_bits(p.lanes) | p.flip.bits, p.offset.bits),
            Value::Lost(_) => !0,
        }
    }

    /// Why a function of `inputs` may differ between lanes; `None` if it cannot.
    pub fn divergence_of(&self, inputs: &[Value], cause: Cause) -> Option<Loss> {
        let earlier = inputs.iter().filter_map(Value::loss).max();
        earlier.or_else(|| {
            (!inputs.iter().all(|input| self.is_uniform(input))).then(|| self.loss(cause))
        })
    }

    /// The result of a function that cannot be worked out: a new symbol within `bits` if its inputs are uniform.
    pub fn opaque(&mut self, inputs: &[Value], bits: u32, cause: Cause) -> Value {
        match self.divergence_of(inputs, cause) {
            Some(loss) => Value::Lost(loss),
            None => self.symbol(bits).into(),
        }
    }
}
