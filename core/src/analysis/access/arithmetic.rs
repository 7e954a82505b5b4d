//! Sums, products and shifts.
//!
//! Where a symbol is involved, an index is taken not to be negative and not to overflow within a warp.

use super::algebra::Algebra;
use super::condition::Test;
use super::lanes::Lanes;
use super::loss::Cause;
use super::pattern::{Pattern, downwards, product_bits, sum_bits, upwards};
use super::value::{Value, all_exact};

const SIGN: u32 = 1 << 31;
/// A product that spreads a warp's lanes over less than this has the same upper word in all of them.
const NEAR: u64 = 1 << 26;

impl Algebra<'_> {
    #[inline(always)]
    pub fn add(&mut self, a: Value, b: Value) -> Value {
        match (a.is_zero(), b.is_zero()) {
            (_, true) => a,
            (true, _) => b,
            _ => self.add_nonzero(a, b),
        }
    }

    fn add_nonzero(&mut self, a: Value, b: Value) -> Value {
        if let (Some(a), Some(b)) = (self.store.pattern(a), self.store.pattern(b)) {
            let (a, b) = if a.flip.bits == 0 { (b, a) } else { (a, b) };
            let offset = a.offset.plus(b.offset);
            let own = self.store.set_bits(a.lanes) | a.flip.bits;
            let added = self.store.set_bits(b.lanes);
            // A flip survives if no carry can arise at or below its bits.
            if b.flip.bits == 0 && own & added & downwards(a.flip.bits) == 0 {
                let lanes = self.store.add(a.lanes, b.lanes);
                return self.store.value(Pattern { lanes, offset, ..a });
            }
            if self.store.is_uniform(b.lanes) {
                let offset = offset.plus(self.symbol(added | b.flip.bits));
                return self.store.value(Pattern { offset, ..a });
            }
        }
        self.opaque(
            [a, b],
            sum_bits(self.bits(a), self.bits(b)),
            Cause::Arithmetic,
        )
    }

    pub fn negate(&mut self, value: Value) -> Value {
        self.multiply(value, u32::MAX.into())
    }

    /// The lower word of a product.
    pub fn multiply(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = if a.constant().is_some() {
            (b, a)
        } else {
            (a, b)
        };
        match (self.store.pattern(a), b.constant()) {
            (_, Some(0)) => return b,
            (_, Some(1)) => return a,
            (Some(a), Some(factor)) if a.flip.bits == 0 || factor.is_power_of_two() => {
                let product = Pattern {
                    lanes: self.product(a.lanes, Lanes::All(factor)),
                    flip: a.flip.times(factor),
                    offset: a.offset.times(factor),
                    ..a
                };
                return self.store.value(product);
            }
            _ => {}
        }
        match all_exact([a, b]) {
            Some([a, b]) => self.product(a, b).into(),
            None => self.opaque(
                [a, b],
                product_bits(self.bits(a), self.bits(b)),
                Cause::Stride,
            ),
        }
    }

    fn product(&mut self, a: Lanes, b: Lanes) -> Lanes {
        self.store.map([a, b], |[a, b]| a.wrapping_mul(b))
    }

    /// The upper word of a product.
    pub fn multiply_high(&mut self, a: Value, b: Value, signed: bool) -> Value {
        if let Some([a, b]) = all_exact([a, b]) {
            let high = |[a, b, signed]: [u32; 3]| {
                let widen = |n: u32| {
                    if signed == 1 {
                        i64::from(n as i32)
                    } else {
                        i64::from(n)
                    }
                };
                (widen(a).wrapping_mul(widen(b)) >> 32) as u32
            };
            return self
                .store
                .map([a, b, Lanes::All(signed.into())], high)
                .into();
        }
        let (a, b) = if a.constant().is_some() {
            (b, a)
        } else {
            (a, b)
        };
        if let (Some(lanes), Some(factor)) = (a.lanes(), b.constant())
            && u64::from(self.store.varying_bits(lanes)) * u64::from(factor) < NEAR
        {
            return self.symbol(if factor == 0 { 0 } else { !0 }).into();
        }
        self.opaque([a, b], !0, Cause::Arithmetic)
    }

    /// Whether `terms` and `ones` more add up to 2^32, and to twice that.
    pub fn carries(&mut self, terms: [Value; 3], ones: Value) -> [Test; 2] {
        let [a, b, c] = terms;
        if let Some(lanes) = all_exact([a, b, c, ones]) {
            let count = self.store.map(lanes, |terms| {
                (terms.map(u64::from).iter().sum::<u64>() >> 32) as u32
            });
            let once = self.store.map([count], |[count]| count.min(1));
            let twice = self.store.map([count], |[count]| count >> 1 & 1);
            return [self.test(once, None), self.test(twice, None)];
        }
        let near = |value: &Value| {
            value
                .lanes()
                .is_some_and(|it| self.store.varying_bits(it) & SIGN == 0)
        };
        let divergence = match [a, b, c, ones].iter().all(near) {
            true => None,
            false => self.divergence_of([a, b, c, ones], Cause::Arithmetic),
        };
        [self.unknown_test(divergence), self.unknown_test(divergence)]
    }

    pub fn shift_right(&mut self, value: Value, count: u32, signed: bool) -> Value {
        let Some(pattern) = self.store.pattern(value) else {
            return value;
        };
        if count == 0 {
            return value;
        }
        if pattern.is_exact() {
            return self.shifted(pattern.lanes, count, signed).into();
        }
        let possible = self.bits(value);
        let uniform = self.is_uniform(value);
        if count >= 31 && !uniform {
            return 0.into();
        }
        let lower = |bits: u32| match signed && bits & SIGN != 0 {
            true => upwards(bits.unbounded_shr(count) | SIGN),
            false => bits.unbounded_shr(count),
        };
        let dropped = !u32::MAX.unbounded_shl(count);
        let plain = |pattern: &Pattern| !pattern.rotates || pattern.flip.bits & dropped == 0;
        if !uniform && pattern.offset.bits & dropped == 0 && plain(&pattern) {
            let shifted = Pattern {
                // Beside an offset, lanes are distances from it, and those can be negative.
                lanes: self.shifted(pattern.lanes, count, signed || pattern.offset.bits != 0),
                flip: self.symbol(pattern.flip.bits >> count),
                offset: self.symbol(pattern.offset.bits >> count),
                ..pattern
            };
            return self.store.value(shifted);
        }
        match self.as_flipped(pattern).filter(plain) {
            Some(flipped) if !uniform => {
                let lanes = self.shifted(flipped.lanes, count, signed);
                self.flipped(lanes, flipped.flip.bits >> count, flipped.rotates)
            }
            _ => self.opaque([value], lower(possible), Cause::Arithmetic),
        }
    }

    fn shifted(&mut self, lanes: Lanes, count: u32, signed: bool) -> Lanes {
        let arguments = [lanes, Lanes::All(count)];
        match signed {
            true => self.store.map(arguments, |[n, count]| {
                (n as i32).unbounded_shr(count) as u32
            }),
            false => self
                .store
                .map(arguments, |[n, count]| n.unbounded_shr(count)),
        }
    }

    pub fn shift_left(&mut self, value: Value, count: u32) -> Value {
        self.multiply(value, 1_u32.unbounded_shl(count).into())
    }

    /// The word that starts at bit `first` (-64 to 96) of `high:low`.
    pub fn window(&mut self, [low, high]: [Value; 2], first: i32, signed: bool) -> Value {
        let distance = first.unsigned_abs();
        match first {
            ..=0 => self.shift_left(low, distance),
            1..32 => {
                let below = self.shift_right(low, distance, false);
                let above = self.shift_left(high, 32 - distance);
                self.add(below, above)
            }
            32.. => self.shift_right(high, distance - 32, signed),
        }
    }

    /// A value that is the same across each warp, and equals `value` if that is.
    pub fn made_uniform(&mut self, value: Value) -> Value {
        match self.is_uniform(value) {
            true => value,
            false => self.symbol(self.bits(value)).into(),
        }
    }
}
