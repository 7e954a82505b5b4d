//! `LOP3`: masks and swizzles.

use super::algebra::Algebra;
use super::lanes::Lanes;
use super::loss::Cause;
use super::pattern::{Pattern, Symbol, downwards, sum_bits, upwards};
use super::value::{Value, all_exact};
use crate::analysis::ir::step::logic;

/// An index that is cut to this many bits or more is taken not to wrap within a warp.
const WIDE_ENOUGH: u32 = 0xffff;

/// [`logic`] in the form that lanes are mapped by.
pub fn lookup([a, b, c, table]: [u32; 4]) -> u32 {
    logic([a, b, c], table as u8)
}

/// The bits of input `index` that can change the result.
fn relevant_bits(inputs: &[Value; 3], index: usize, table: u32) -> u32 {
    (0..8).fold(0, |bits, row: u32| {
        let mut numbers = [0, 1, 2].map(|at| {
            inputs[at]
                .constant()
                .unwrap_or((row >> at & 1).wrapping_neg())
        });
        let before = lookup([numbers[0], numbers[1], numbers[2], table]);
        numbers[index] ^= !0;
        bits | before ^ lookup([numbers[0], numbers[1], numbers[2], table])
    })
}

impl Algebra<'_> {
    pub fn logic(&mut self, inputs: [Value; 3], table: u8) -> Value {
        let table = u32::from(table);
        if let Some([a, b, c]) = all_exact(inputs) {
            return self.store.map([a, b, c, Lanes::All(table)], lookup).into();
        }
        if let Some(loss) = inputs.into_iter().filter_map(Value::loss).max() {
            return loss.into();
        }
        let mut masked = inputs;
        for (index, value) in masked.iter_mut().enumerate() {
            if let Some(pattern) = self.store.pattern(*value)
                && !pattern.is_exact()
            {
                *value = self.mask(pattern, relevant_bits(&inputs, index, table));
            }
        }
        let result = self
            .logic_of_flips(masked, table)
            .or_else(|| self.logic_of_low_bits(masked, table));
        result.unwrap_or_else(|| self.lose(Cause::Arithmetic))
    }

    /// `PRMT` of symbols, as shifts and masks of each run of bytes.
    pub fn permute(&mut self, inputs @ [low, selector, high]: [Value; 3]) -> Value {
        let is_uniform = inputs.iter().all(|&input| self.is_uniform(input));
        let Some(selector) = selector
            .constant()
            .filter(|selector| selector & 0x8888 == 0 && !is_uniform)
        else {
            return self.opaque(inputs, !0, Cause::Arithmetic);
        };
        // For each byte of the result: its place, its input, and how far up it lies there.
        let bytes = [0, 1, 2, 3].map(|place| {
            (
                place,
                selector >> (4 * place + 2) & 1,
                (selector >> (4 * place) & 3) as i32 - place,
            )
        });
        bytes
            .chunk_by(|a, b| (a.1, a.2) == (b.1, b.2))
            .fold(0.into(), |sum, run| {
                let (input, distance) = ([low, high][run[0].1 as usize], run[0].2);
                let mask: u32 = run.iter().map(|byte| 0xff << (8 * byte.0)).sum();
                let shifted = self.window([input, 0.into()], 8 * distance, false);
                let part = self.logic([shifted, mask.into(), 0.into()], 0xc0);
                self.add(sum, part)
            })
    }

    /// A value that agrees with `pattern` in the bits of `mask`, and has a simpler offset if it can.
    fn mask(&mut self, pattern: Pattern, mask: u32) -> Value {
        let carried = upwards(pattern.offset.bits);
        let field = mask & carried;
        if field == 0 {
            return self.store.value(Pattern {
                offset: Symbol::ZERO,
                ..pattern
            });
        }
        let lanes = self.store.and(pattern.lanes, downwards(mask));
        let low = Pattern { lanes, ..pattern };
        if self.as_flipped(low).is_some() {
            return self.store.value(low);
        }
        if pattern.flip.bits == 0 && field == carried & downwards(mask) && mask < WIDE_ENOUGH {
            return self.flipped(lanes, field, true);
        }
        self.store.value(pattern)
    }

    /// The same value without an offset, if no lane's carry can differ from another's.
    pub fn as_flipped(&mut self, pattern: Pattern) -> Option<Pattern> {
        let Pattern {
            lanes,
            flip,
            rotates,
            offset,
        } = pattern;
        if offset.bits == 0 {
            return Some(pattern);
        }
        let own = self.store.set_bits(lanes) | flip.bits;
        let carried = upwards(own & offset.bits);
        if rotates || self.store.varying_bits(lanes) & carried != 0 {
            return None;
        }
        let flip = self.symbol(flip.bits | offset.bits | carried & sum_bits(own, offset.bits));
        Some(Pattern {
            flip,
            offset: Symbol::ZERO,
            ..pattern
        })
    }

    /// `lanes` with a new symbol in `bits`. Where lanes agree, it is an offset, which sums keep.
    pub fn flipped(&mut self, lanes: Lanes, bits: u32, rotates: bool) -> Value {
        let varying = self.store.varying_bits(lanes) & bits;
        let rotates = rotates && varying != 0;
        let flip = if rotates { bits } else { varying };
        let offset = bits & !flip;
        let pattern = Pattern {
            lanes: self.store.and(lanes, !offset),
            flip: self.symbol(flip),
            rotates,
            offset: self.symbol(offset),
        };
        self.store.value(pattern)
    }

    /// Tries each input with and without its flip. The result is a pattern if all lanes change alike.
    fn logic_of_flips(&mut self, inputs: [Value; 3], table: u32) -> Option<Value> {
        let mut patterns = [Pattern::new(Lanes::ZERO, Symbol::ZERO); 3];
        for (pattern, input) in patterns.iter_mut().zip(inputs) {
            *pattern = self.as_flipped(self.store.pattern(input)?)?;
        }
        let evaluate = |algebra: &mut Self, flipped: usize| {
            let [a, b, c] = [0, 1, 2].map(|at| match flipped >> at & 1 {
                0 => patterns[at].lanes,
                _ => algebra
                    .store
                    .xor(patterns[at].lanes, Lanes::All(patterns[at].flip.bits)),
            });
            algebra.store.map([a, b, c, Lanes::All(table)], lookup)
        };
        let symbolic = (0..3).fold(0, |set, at| {
            set | usize::from(patterns[at].flip.bits != 0) << at
        });
        let (lanes, mut changed) = (evaluate(self, 0), 0);
        for subset in (1..8).filter(|subset| subset & !symbolic == 0) {
            let other = evaluate(self, subset);
            let change = self.store.xor(lanes, other);
            self.store.is_uniform(change).then_some(())?;
            changed |= self.store.set_bits(change);
        }
        let Some(rotated) = patterns
            .iter()
            .find(|p| p.rotates && p.flip.bits & changed != 0)
        else {
            return Some(self.flipped(lanes, changed, false));
        };
        // A rotated field must pass through as it is.
        let altered = self.store.xor(lanes, rotated.lanes);
        let intact = symbolic.is_power_of_two()
            && changed == rotated.flip.bits
            && self.store.set_bits(altered) & changed == 0;
        intact.then(|| self.flipped(lanes, changed, true))
    }

    /// Covers `(lanes + offset) & ~7` and the like, where only bits below the offset's change.
    fn logic_of_low_bits(&mut self, inputs: [Value; 3], table: u32) -> Option<Value> {
        let index = inputs.iter().position(|input| input.exact().is_none())?;
        let pattern = self.store.pattern(inputs[index])?;
        let mut with = |value: Lanes| {
            let mut inputs = inputs;
            inputs[index] = value.into();
            let [a, b, c] = all_exact(inputs)?;
            Some(self.store.map([a, b, c, Lanes::All(table)], lookup))
        };
        let clear = with(Lanes::ZERO)?;
        let set = with(Lanes::All(!0))?;
        let lanes = with(pattern.lanes)?;
        let carried = upwards(pattern.offset.bits);
        let Lanes::All(kept) = self.store.and(set, carried) else {
            return None;
        };
        let passes = kept == carried & downwards(kept) && kept >= WIDE_ENOUGH & carried;
        if pattern.flip.bits != 0
            || kept == 0
            || !passes
            || self.store.set_bits(clear) & carried != 0
        {
            return None;
        }
        let low = self.store.and(lanes, !carried);
        let high = self.store.and(pattern.lanes, carried);
        let lanes = self.store.add(low, high);
        Some(Value::new(lanes, pattern.offset))
    }
}
