//! What each [`Step`] does to the state.

use std::ops::Range;

use super::condition::Test;
use super::lanes::Lanes;
use super::loss::{Cause, Loss};
use super::state::{Cell, Machine};
use super::value::{Value, all_exact};
use crate::analysis::ir::scalar::Scalar;
use crate::analysis::ir::step::{ALWAYS, Operation, REGISTERS, Site, Slot, Source, Step};
use crate::analysis::ir::wiring::Effects;

impl Machine<'_> {
    /// Runs a step whose guard is in `self.guard`.
    pub fn execute(&mut self, step: &Step) {
        if self.needed == Effects::OUTWARD {
            return;
        }
        let value = match step.operation {
            Operation::Move | Operation::Stack { is_whole: true } => return self.copy(step),
            Operation::Stack { is_whole: false } => {
                let [part, rest, _] = self.inputs(step);
                let is_first = self.results(step).any(|slot| self.is_unset(slot));
                self.algebra.opaque(
                    [part, if is_first { part } else { rest }],
                    !0,
                    Cause::Unmodelled,
                )
            }
            Operation::Add { extended } => return self.add(step, extended),
            Operation::MultiplyWide {
                signed,
                high,
                extended,
            } => return self.multiply_wide(step, signed, high, extended),
            Operation::MultiplyAdd => {
                // `IMAD.MOV` is the compiler's usual way to copy.
                if step.inputs[0] == Source::ZERO {
                    self.input(&step.inputs[2])
                } else {
                    let [a, b, c] = self.inputs(step);
                    let product = self.algebra.multiply(a, b);
                    self.algebra.add(product, c)
                }
            }
            Operation::ShiftAdd {
                count,
                high,
                sign_extended,
                extended,
            } => {
                let (low, upper) = (self.input(&step.inputs[0]), self.input(&step.inputs[2]));
                let shifted = match high {
                    true if sign_extended => {
                        self.algebra.shift_right(low, 32 - u32::from(count), true)
                    }
                    _ => self.algebra.window(
                        [low, upper],
                        32 * i32::from(high) - i32::from(count),
                        false,
                    ),
                };
                let terms = [shifted, self.input(&step.inputs[1]), 0.into()];
                let carry = self.carry_in(step, extended.into());
                self.sum(step.flags, terms, carry)
            }
            Operation::Funnel(funnel) => self.funnel(step, funnel),
            Operation::Logic(table) => {
                let inputs = self.inputs(step);
                let value = self.algebra.logic(inputs, table);
                if self.needed.has_any(Effects::FLAGS) {
                    let tests = [
                        self.algebra.equal(value, 0.into()),
                        self.condition(step.conditions[0]),
                        Test::TRUE,
                    ];
                    // The truth table of `!a | b`, as LOP3 spells it.
                    let nonzero_or_given = self.algebra.combine(tests, !0xf0 | 0xcc);
                    self.set_flag(step.flags[0], nonzero_or_given);
                }
                value
            }
            Operation::Select => return self.select(step),
            Operation::Extreme {
                signed,
                adds,
                inputs,
                at_least_zero,
            } => {
                let ([a, b, c], wants_lesser) =
                    (self.inputs(step), self.condition(step.conditions[0]));
                let mut value = if adds {
                    self.algebra.add(a, b)
                } else {
                    self.extreme(a, b, signed, wants_lesser)
                };
                if inputs > 2 {
                    value = self.extreme(value, c, signed, wants_lesser);
                }
                self.forget_flags(step, self.algebra.divergence_of([a, b, c], Cause::Choice));
                if at_least_zero {
                    self.extreme(value, 0.into(), true, Test::FALSE)
                } else {
                    value
                }
            }
            Operation::Absolute => {
                let value = self.input(&step.inputs[0]);
                let negated = self.algebra.negate(value);
                self.extreme(value, negated, true, Test::FALSE)
            }
            Operation::Scalar(scalar) => {
                let inputs = self.inputs(step);
                self.forget_flags(step, self.algebra.divergence_of(inputs, Cause::Arithmetic));
                match all_exact(inputs) {
                    Some([a, b, c]) => {
                        let apply = |[a, b, c, which]: [u32; 4]| {
                            Scalar::ALL[which as usize].apply([a, b, c])
                        };
                        (self
                            .algebra
                            .store
                            .map([a, b, c, Lanes::All(scalar as u32)], apply))
                        .into()
                    }
                    None if scalar == Scalar::Permute => self.algebra.permute(inputs),
                    None => self.algebra.opaque(inputs, !0, Cause::Arithmetic),
                }
            }
            Operation::Compare {
                relation,
                signed,
                wide,
                extended,
                table,
            } => {
                return self.compare(step, relation, signed, [wide, extended], table);
            }
            Operation::LogicOfConditions(tables) => {
                let [a, b, c] = step.conditions;
                let tests = [self.condition(a), self.condition(b), self.condition(c)];
                for (slot, table) in step
                    .flags
                    .into_iter()
                    .zip(tables)
                    .filter(|it| it.0 != ALWAYS)
                {
                    let test = self.algebra.combine(tests, table);
                    self.set_flag(slot, test);
                }
                return;
            }
            Operation::Unpack { first_bit } => return self.unpack(step, first_bit),
            Operation::Shuffle(mode) => self.shuffle(step, mode),
            Operation::Vote => {
                let test = self.condition(step.conditions[0]);
                self.forget_flags(step, None);
                self.ballot(test)
            }
            Operation::Elect => {
                let lane = self.lane();
                let first = self.algebra.equal(lane.into(), 0.into());
                self.set_flag(step.flags[0], first);
                self.algebra.symbol(!0).into()
            }
            Operation::Memory {
                sites: [Some(site), _],
                broadcasts: true,
            } => {
                let address = self.address(&site);
                let divergence =
                    (!self.algebra.is_uniform(address)).then(|| self.algebra.loss(Cause::Data));
                return self.havoc(step, divergence);
            }
            Operation::Pure(cause) => {
                let divergence = self.divergence_of_reads(step, cause);
                return self.havoc(step, divergence);
            }
            Operation::Uniform | Operation::Branch => return self.havoc(step, None),
            Operation::Memory { .. } | Operation::StackAlias => {
                return self.havoc(step, Some(self.algebra.loss(Cause::Data)));
            }
            Operation::Unknown(cause) => return self.havoc(step, Some(self.algebra.loss(cause))),
        };
        self.set_result(step, value);
    }

    /// Without the site's constant offset.
    pub fn address(&mut self, site: &Site) -> Value {
        let mut address = site
            .base
            .map_or(0.into(), |name| self.register(name.of(self.encoding)));
        if site.scale != 1 {
            address = self.algebra.multiply(address, u32::from(site.scale).into());
        }
        let Some(name) = site.uniform else {
            return address;
        };
        let uniform = self.register(name.of(self.encoding));
        self.algebra.add(address, uniform)
    }

    #[inline(always)]
    pub fn input(&mut self, source: &Source) -> Value {
        self.signed_word(source, 0)
    }

    /// The upper word of a negated pair is inverted: the one to add comes as the lower word's carry.
    #[inline(always)]
    pub fn signed_word(&mut self, source: &Source, word: u16) -> Value {
        let value = self.word(source, word);
        if !source.negated && !source.inverted {
            return value;
        }
        self.opposite(value, source.inverted || word > 0)
    }

    fn opposite(&mut self, value: Value, inverts: bool) -> Value {
        let negated = self.algebra.negate(value);
        if inverts {
            self.algebra.add(negated, u32::MAX.into())
        } else {
            negated
        }
    }

    #[inline(always)]
    pub fn inputs(&mut self, step: &Step) -> [Value; 3] {
        [
            self.input(&step.inputs[0]),
            self.input(&step.inputs[1]),
            self.input(&step.inputs[2]),
        ]
    }

    /// The slots of those of its results that may be needed.
    #[inline]
    pub fn results(&self, step: &Step) -> Range<Slot> {
        let Range { start, end } = step.results.of(self.encoding);
        match self.needed.has_any(Effects::LATER_WORDS) {
            true => start..end,
            false => start..start + Slot::from(self.needed.has_any(Effects::FIRST_WORD)),
        }
    }

    #[inline(always)]
    pub fn set_result(&mut self, step: &Step, value: Value) {
        match self.needed.has_any(Effects::LATER_WORDS) {
            true => self.set_results(step, &[value]),
            false if self.needed.has_any(Effects::FIRST_WORD) => {
                self.set(step.results.first.of(self.encoding), value);
            }
            false => {}
        }
    }

    pub fn set_results(&mut self, step: &Step, values: &[Value]) {
        for (index, slot) in self.results(step).enumerate() {
            let value = values
                .get(index)
                .copied()
                .unwrap_or_else(|| self.algebra.lose(Cause::Unmodelled));
            self.set(slot, value);
        }
    }

    /// Sets every result to an unknown value, which without a `divergence` is uniform.
    pub fn havoc(&mut self, step: &Step, divergence: Option<Loss>) {
        self.forget_flags(step, divergence);
        let results = self.results(step);
        if let Some(loss) = divergence
            && self.guard.is_true()
            && results.start >= REGISTERS
        {
            let lost = self.keep(Cell::Value(loss.into()));
            return self.state[results.start.into()..results.end.into()].fill(lost);
        }
        for slot in results {
            let value = divergence.map_or_else(|| self.algebra.symbol(!0).into(), Value::from);
            self.set(slot, value);
        }
    }

    #[inline]
    pub fn forget_flags(&mut self, step: &Step, divergence: Option<Loss>) {
        if !self.needed.has_any(Effects::FLAGS) {
            return;
        }
        for slot in step.flags.into_iter().filter(|&slot| slot != ALWAYS) {
            let test = self.algebra.unknown_test(divergence);
            self.set_flag(slot, test);
        }
    }

    fn divergence_of_reads(&mut self, step: &Step, cause: Cause) -> Option<Loss> {
        let (mut earlier, mut varies) = (None, false);
        for slot in step.read_registers(self.encoding) {
            let value = self.register(slot);
            earlier = earlier.max(value.loss());
            varies |= !self.algebra.is_uniform(value);
        }
        for condition in step.conditions.into_iter().filter(|it| it.slot != ALWAYS) {
            let test = self.condition(condition);
            earlier = earlier.max(self.algebra.spread(test));
        }
        earlier.or(varies.then(|| self.algebra.loss(cause)))
    }

    fn copy(&mut self, step: &Step) {
        for (word, slot) in (0..).zip(self.results(step)) {
            let value = self.word(&step.inputs[0], word);
            self.set(slot, value);
        }
        self.forget_flags(step, None);
    }

    fn select(&mut self, step: &Step) {
        let test = self.condition(step.conditions[0]);
        for (word, slot) in (0..).zip(self.results(step)) {
            let a = self.word(&step.inputs[0], word);
            let b = self.word(&step.inputs[1], word);
            if self.guard == Test::TRUE && !test.is_false() {
                self.set_where(slot, test, a, Some(b));
            } else {
                let value = self.algebra.choose(test, a, b);
                self.set(slot, value);
            }
        }
    }
}
