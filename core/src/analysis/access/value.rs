//! What is known of a 32-bit register across the threads of a block: a [`Pattern`], or a [`Loss`].
//!
//! A walk spends its time handing these on, so each is packed into two words, which stay in the processor's registers.

use foldhash::HashMap;

use super::lanes::{Lanes, Store};
use super::loss::Loss;
use super::pattern::{Pattern, Symbol};

// These take the spare bits of a symbol's id.
const STORED: u64 = 1;
const ROTATES: u64 = 2;
const FLIPPED: u64 = 4;
const LOST: u64 = 8;

/// Equal only if what they stand for is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    /// The bits of the offset, above the number of the lanes or the loss.
    numbers: u64,
    /// The id of the offset, or with [`FLIPPED`] a place in [`Flips`].
    symbol: u64,
}

/// The few patterns that have a flip keep it here, with the id of their offset.
#[derive(Default)]
pub struct Flips {
    all: Vec<(Symbol, u64)>,
    places: HashMap<(Symbol, u64), u64>,
}

impl Flips {
    /// Values that have a flip lose their meaning.
    pub fn clear(&mut self) {
        self.all.clear();
        self.places.clear();
    }

    /// Roughly the memory in use.
    pub fn bytes(&self) -> usize {
        self.all.len() * 64
    }

    #[inline(never)]
    fn place(&mut self, flip: Symbol, offset_id: u64) -> u64 {
        *self.places.entry((flip, offset_id)).or_insert_with(|| {
            self.all.push((flip, offset_id));
            self.all.len() as u64 - 1
        })
    }
}

impl Store {
    #[inline(always)]
    pub fn value(&mut self, pattern: Pattern) -> Value {
        let mut value = Value::new(pattern.lanes, pattern.offset);
        if pattern.flip != Symbol::ZERO {
            let place = self.flips.place(pattern.flip, pattern.offset.id);
            value.symbol = place << Symbol::SPARE_BITS | FLIPPED | value.symbol & STORED;
        }
        value.symbol |= ROTATES * u64::from(pattern.rotates);
        value
    }

    /// `None` if it was lost.
    #[inline(always)]
    pub fn pattern(&self, value: Value) -> Option<Pattern> {
        let (lanes, high) = (value.lanes()?, value.symbol >> Symbol::SPARE_BITS);
        let (flip, id) = match value.symbol & FLIPPED {
            0 => (Symbol::ZERO, high << Symbol::SPARE_BITS),
            _ => self.flips.all[high as usize],
        };
        let bits = (value.numbers >> 32) as u32;
        Some(Pattern {
            lanes,
            flip,
            rotates: value.symbol & ROTATES != 0,
            offset: Symbol { id, bits },
        })
    }
}

impl Value {
    /// `lanes + offset`.
    #[inline]
    pub fn new(lanes: Lanes, offset: Symbol) -> Self {
        Self {
            numbers: u64::from(offset.bits) << 32 | u64::from(lanes.number()),
            symbol: offset.id | (STORED * u64::from(matches!(lanes, Lanes::Stored(_)))),
        }
    }

    /// Those of its pattern, without the symbols.
    #[inline]
    pub fn lanes(self) -> Option<Lanes> {
        (self.symbol & LOST == 0).then_some(match self.symbol & STORED {
            0 => Lanes::All(self.numbers as u32),
            _ => Lanes::Stored(self.numbers as u32),
        })
    }

    /// The lanes, and the bits that the offset may have, if there is nothing else to it.
    #[inline]
    pub fn unflipped(self) -> Option<(Lanes, u32)> {
        let lanes = self.lanes().filter(|_| self.symbol & FLIPPED == 0)?;
        Some((lanes, (self.numbers >> 32) as u32))
    }

    /// The numbers, if no symbol is involved.
    #[inline]
    pub fn exact(self) -> Option<Lanes> {
        self.lanes()
            .filter(|_| self.symbol & !(STORED | ROTATES) == 0)
    }

    #[inline]
    pub fn constant(self) -> Option<u32> {
        (self.symbol & !ROTATES == 0).then_some(self.numbers as u32)
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.numbers | self.symbol & !ROTATES == 0
    }

    #[inline]
    pub fn loss(self) -> Option<Loss> {
        Loss::from_bits(self.numbers as u32 * u32::from(self.symbol == LOST))
    }
}

impl From<Loss> for Value {
    #[inline]
    fn from(loss: Loss) -> Self {
        let numbers = Loss::to_bits(Some(loss)).into();
        Self {
            numbers,
            symbol: LOST,
        }
    }
}

impl From<Lanes> for Value {
    #[inline]
    fn from(lanes: Lanes) -> Self {
        Self::new(lanes, Symbol::ZERO)
    }
}

impl From<u32> for Value {
    #[inline]
    fn from(number: u32) -> Self {
        Lanes::All(number).into()
    }
}

impl From<Symbol> for Value {
    #[inline]
    fn from(symbol: Symbol) -> Self {
        Self::new(Lanes::ZERO, symbol)
    }
}

/// The numbers of all `values`, if none involves a symbol.
#[inline(always)]
pub fn all_exact<const N: usize>(values: [Value; N]) -> Option<[Lanes; N]> {
    let mut numbers = [Lanes::ZERO; N];
    for (lanes, value) in numbers.iter_mut().zip(values) {
        *lanes = value.exact()?;
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::super::loss::Cause;
    use super::*;

    #[test]
    fn a_value_says_all_that_its_pattern_does() {
        let (mut store, mut patterns) = (Store::new(1), Vec::new());
        let named = Symbol::named(1, 0xf0);
        let symbols = [Symbol::ZERO, named, named.times(2), Symbol::named(2, 0xf0)];
        for lanes in [Lanes::ZERO, Lanes::All(!0), store.threads()] {
            for (flip, offset) in symbols.into_iter().flat_map(|a| symbols.map(|b| (a, b))) {
                patterns.extend([false, true].map(|rotates| Pattern {
                    lanes,
                    flip,
                    rotates,
                    offset,
                }));
            }
        }
        for &pattern in &patterns {
            let (value, exact) = (
                store.value(pattern),
                pattern.is_exact().then_some(pattern.lanes),
            );
            assert_eq!((store.pattern(value), value.loss()), (Some(pattern), None));
            assert_eq!(
                (value.exact(), value.is_zero()),
                (exact, exact == Some(Lanes::ZERO))
            );
            assert_eq!(
                value.constant().map(Lanes::All),
                exact.filter(|&it| it != store.threads())
            );
            assert_eq!(value.unflipped().is_some(), pattern.flip == Symbol::ZERO);
            for &other in &patterns {
                assert_eq!(store.value(other) == value, other == pattern);
            }
        }
        let loss = Loss::new(Cause::Unset, 0);
        let lost = Value::from(loss);
        assert_eq!(
            (store.pattern(lost), lost.constant(), lost.loss()),
            (None, None, Some(loss))
        );
    }
}
