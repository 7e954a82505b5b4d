//! A number for each thread of a block, as far as it is known: exact lanes, moved by symbols.

use super::lanes::Lanes;

/// A number that is unknown, but the same in all lanes of a warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// A random stand-in that goes through the same sums and products, so that `x + n - n` is `x`.
    /// Its [`Self::SPARE_BITS`] lowest bits are clear, and those keep them so.
    pub id: u64,
    /// The bits that may be set.
    pub bits: u32,
}

impl Symbol {
    pub const ZERO: Self = Self { id: 0, bits: 0 };
    pub const SPARE_BITS: u32 = 4;

    /// The symbol for `name`. Equal names give equal symbols.
    pub fn named(name: u64, bits: u32) -> Self {
        let mixed = name.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let odd = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) | 1;
        Self::new(odd << Self::SPARE_BITS, bits)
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
