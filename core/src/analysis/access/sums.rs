//! Steps that add, multiply and shift across pairs of registers, with their carries.

use super::condition::{EITHER, Test};
use super::lanes::Lanes;
use super::loss::Cause;
use super::state::Machine;
use super::value::{Value, all_exact};
use crate::analysis::ir::step::{ALWAYS, Funnel, Source, Step};
use crate::analysis::ir::wiring::Effects;
use crate::sass::Name;

impl Machine<'_> {
    /// The sum of the first `count` conditions.
    #[inline(always)]
    pub fn carry_in(&mut self, step: &Step, count: usize) -> Value {
        step.conditions[..count]
            .iter()
            .fold(0.into(), |sum, &condition| {
                let test = self.condition(condition);
                let carry = self.number(test);
                self.algebra.add(sum, carry)
            })
    }

    fn number(&mut self, test: Test) -> Value {
        match self.algebra.spread(test) {
            _ if self.algebra.store.set_bits(test.outcomes()) & EITHER == 0 => {
                test.outcomes().into()
            }
            Some(loss) => loss.into(),
            None => self.algebra.symbol(1).into(),
        }
    }

    #[inline(always)]
    pub fn sum(&mut self, flags: [Name; 2], terms: [Value; 3], ones: Value) -> Value {
        if flags != [ALWAYS; 2] && self.needed.has_any(Effects::FLAGS) {
            let carries = self.algebra.carries(terms, ones);
            flags
                .into_iter()
                .zip(carries)
                .for_each(|(slot, carry)| self.set_flag(slot, carry));
        }
        let sum = self.algebra.add(ones, terms[0]);
        let sum = self.algebra.add(sum, terms[1]);
        self.algebra.add(sum, terms[2])
    }

    pub fn add(&mut self, step: &Step, extended: bool) {
        let negates = step.inputs.iter().any(|it| it.negated);
        if !extended && !negates && self.needed == Effects::FIRST_WORD {
            let terms = self.inputs(step);
            let sum = self.sum([ALWAYS; 2], terms, 0.into());
            return self.set_result(step, sum);
        }
        let (mut ones, mut sources) = (self.carry_in(step, 2 * usize::from(extended)), step.inputs);
        let is_wide = step.results.count == 2;
        // `-x` is `~x + 1`, which carries even if x is 0.
        for source in sources
            .iter_mut()
            .filter(|it| it.negated && (is_wide || step.flags != [ALWAYS; 2]))
        {
            *source = Source {
                negated: false,
                inverted: true,
                ..*source
            };
            ones = self.algebra.add(ones, 1.into());
        }
        let terms = sources.map(|source| self.input(&source));
        let low = self.sum(step.flags, terms, ones);
        if !is_wide || self.needed == Effects::FIRST_WORD {
            return self.set_result(step, low);
        }
        let carries = self
            .algebra
            .carries(terms, ones)
            .map(|carry| self.number(carry));
        let terms = sources.map(|source| self.signed_word(&source, 1));
        let ones = self.algebra.add(carries[0], carries[1]);
        let high = self.sum(step.flags, terms, ones);
        self.set_results(step, &[low, high]);
    }

    /// `IMAD.X` has one result, and adds the carry to that word. The others add it to the lower of two.
    pub fn multiply_wide(&mut self, step: &Step, signed: bool, high: bool, extended: bool) {
        let ([a, b, c], ones) = (self.inputs(step), self.carry_in(step, extended.into()));
        let terms = [self.algebra.multiply(a, b), c, 0.into()];
        let low = self.sum([ALWAYS; 2], terms, ones);
        if !high && (step.results.count == 1 || self.needed == Effects::FIRST_WORD) {
            return self.set_result(step, low);
        }
        let [carry, _] = self.algebra.carries(terms, ones);
        let terms = [
            self.algebra.multiply_high(a, b, signed),
            self.signed_word(&step.inputs[2], 1),
            0.into(),
        ];
        let ones = self.number(carry);
        let upper = self.sum(step.flags, terms, ones);
        self.set_results(step, &[low, upper][usize::from(high)..]);
    }

    pub fn funnel(
        &mut self,
        step: &Step,
        Funnel {
            left,
            high,
            signed,
            wraps,
            limit,
        }: Funnel,
    ) -> Value {
        let inputs @ [low, count, upper] = self.inputs(step);
        let Some(count) = count.exact() else {
            return self.algebra.opaque(inputs, !0, Cause::Stride);
        };
        let store = &mut *self.algebra.store;
        let count = match wraps {
            true => store.and(count, u32::from(limit) - 1),
            false => store.map([count, Lanes::All(limit.into())], |[count, limit]| {
                count.min(limit)
            }),
        };
        let [start, sense] = [32 * u32::from(high), if left { !0 } else { 1 }].map(Lanes::All);
        let first = store.map([start, count, sense], |[start, count, sense]| {
            start.wrapping_add(count.wrapping_mul(sense))
        });
        match (first, all_exact([low, upper])) {
            (Lanes::All(first), _) => self.algebra.window([low, upper], first as i32, signed),
            (_, None) => self.algebra.opaque(inputs, !0, Cause::Arithmetic),
            (_, Some([low, upper])) => {
                let window = |[low, upper, first, signed]: [u32; 4]| {
                    let upper = if signed == 1 {
                        i128::from(upper as i32)
                    } else {
                        upper.into()
                    };
                    ((upper << 32 | i128::from(low)) << 32 >> (first as i32 + 32).max(0)) as u32
                };
                store
                    .map([low, upper, first, Lanes::All(signed.into())], window)
                    .into()
            }
        }
    }
}
