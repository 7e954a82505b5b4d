//! What each [`Step`] does to the state.

use std::array;

use super::condition::{EITHER, Test};
use super::lanes::{Lanes, WARP};
use super::scalar;
use super::state::Machine;
use super::step::{ALWAYS, Funnel, Operation, Relation, Shuffle, Site, Slot, Source, Step};
use super::value::{Cause, Loss, Pattern, Value, all_exact};

impl Machine<'_> {
    /// Runs a step whose guard is in `self.guard`.
    pub fn execute(&mut self, step: &Step) {
        if step.results.is_empty() && step.flags == [ALWAYS; 2] {
            return;
        }
        let value = match step.operation {
            Operation::Move | Operation::Stack => return self.copy(step),
            Operation::Add { extended } => return self.add(step, extended),
            Operation::MultiplyWide {
                signed,
                high,
                extended,
            } => return self.multiply_wide(step, signed, high, extended),
            Operation::MultiplyAdd => {
                let [a, b, c] = self.inputs(step);
                let product = self.algebra.multiply(a, b);
                self.algebra.add(product, c)
            }
            Operation::ShiftAdd {
                count,
                high,
                sign_extended,
                extended,
            } => {
                let (low, upper) = (self.input(step.inputs[0]), self.input(step.inputs[2]));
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
                let terms = [shifted, self.input(step.inputs[1]), 0.into()];
                let carry = self.carry_in(step, extended.into());
                self.sum(step.flags, terms, carry)
            }
            Operation::Funnel(funnel) => self.funnel(step, funnel),
            Operation::Logic(table) => {
                let inputs = self.inputs(step);
                let value = self.algebra.logic(inputs, table);
                if step.flags[0] != ALWAYS {
                    let tests = [
                        self.algebra.equal(value, 0.into()),
                        self.condition(step.conditions[0]),
                        Test::TRUE,
                    ];
                    let nonzero_or_given = self.algebra.combine(tests, 0xcf);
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
                self.forget_flags(step, self.algebra.doubt(&[a, b, c], Cause::Choice));
                if at_least_zero {
                    self.extreme(value, 0.into(), true, Test::FALSE)
                } else {
                    value
                }
            }
            Operation::Absolute => {
                let value = self.input(step.inputs[0]);
                let negated = self.algebra.negate(value);
                self.extreme(value, negated, true, Test::FALSE)
            }
            Operation::Scalar(scalar) => {
                let inputs = self.inputs(step);
                self.forget_flags(step, self.algebra.doubt(&inputs, Cause::Arithmetic));
                match all_exact(inputs) {
                    Some(lanes) => scalar::evaluate(self.algebra.store, scalar, lanes).into(),
                    None => self.algebra.opaque(&inputs, !0, Cause::Arithmetic),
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
                let tests = step.conditions.map(|condition| self.condition(condition));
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
                let doubt =
                    (!self.algebra.is_uniform(&address)).then(|| self.algebra.loss(Cause::Data));
                return self.blur(step, doubt);
            }
            Operation::Pure(cause) => {
                let doubt = self.doubt_of_reads(step, cause);
                return self.blur(step, doubt);
            }
            Operation::Uniform | Operation::Branch => return self.blur(step, None),
            Operation::Memory { .. } | Operation::StackAlias => {
                return self.blur(step, Some(self.algebra.loss(Cause::Data)));
            }
            Operation::Unknown(cause) => return self.blur(step, Some(self.algebra.loss(cause))),
        };
        self.set_results(step, &[value]);
    }

    pub fn address(&mut self, site: &Site) -> Value {
        let [base, uniform] =
            [site.base, site.uniform].map(|slot| slot.map_or(0.into(), |slot| self.register(slot)));
        let scaled = self.algebra.multiply(base, u32::from(site.scale).into());
        let offset = self.algebra.add(uniform, site.offset.into());
        self.algebra.add(scaled, offset)
    }

    #[inline]
    fn input(&mut self, source: Source) -> Value {
        self.signed_word(source, 0)
    }

    /// The upper word of a negated pair is inverted: the one to add comes as the lower word's carry.
    #[inline]
    fn signed_word(&mut self, source: Source, word: u16) -> Value {
        let value = self.word(source, word);
        if !source.negated && !source.inverted {
            return value;
        }
        let negated = self.algebra.negate(value);
        if source.inverted || word > 0 {
            self.algebra.add(negated, u32::MAX.into())
        } else {
            negated
        }
    }

    #[inline]
    fn inputs(&mut self, step: &Step) -> [Value; 3] {
        [
            self.input(step.inputs[0]),
            self.input(step.inputs[1]),
            self.input(step.inputs[2]),
        ]
    }

    fn set_results(&mut self, step: &Step, values: &[Value]) {
        for (index, slot) in step.results.clone().enumerate() {
            let value = values
                .get(index)
                .copied()
                .unwrap_or_else(|| self.algebra.lose(Cause::Unmodelled));
            self.set(slot, value);
        }
    }

    /// Sets every result to an unknown value, which without a `doubt` is uniform.
    pub fn blur(&mut self, step: &Step, doubt: Option<Loss>) {
        self.forget_flags(step, doubt);
        for slot in step.results.clone() {
            let value = doubt.map_or_else(|| self.algebra.symbol(!0).into(), Value::Lost);
            self.set(slot, value);
        }
    }

    fn forget_flags(&mut self, step: &Step, doubt: Option<Loss>) {
        for slot in step.flags.into_iter().filter(|&slot| slot != ALWAYS) {
            let test = self.algebra.unknown_test(doubt);
            self.set_flag(slot, test);
        }
    }

    fn doubt_of_reads(&mut self, step: &Step, cause: Cause) -> Option<Loss> {
        let (mut earlier, mut varies) = (None, false);
        for slot in step.read_registers() {
            let value = self.register(slot);
            earlier = earlier.max(value.loss());
            varies |= !self.algebra.is_uniform(&value);
        }
        for condition in step.conditions.into_iter().filter(|it| it.slot != ALWAYS) {
            let test = self.condition(condition);
            earlier = earlier.max(self.algebra.spread(&test));
        }
        earlier.or(varies.then(|| self.algebra.loss(cause)))
    }

    fn copy(&mut self, step: &Step) {
        for (word, slot) in (0..).zip(step.results.clone()) {
            let value = self.word(step.inputs[0], word);
            self.set(slot, value);
        }
        self.forget_flags(step, None);
    }

    fn select(&mut self, step: &Step) {
        let test = self.condition(step.conditions[0]);
        for (word, slot) in (0..).zip(step.results.clone()) {
            let (a, b) = (
                self.word(step.inputs[0], word),
                self.word(step.inputs[1], word),
            );
            if self.guard == Test::TRUE && test.outcomes != Lanes::ZERO {
                self.set_where(slot, test, a, Some(b));
            } else {
                let value = self.algebra.choose(test, a, b);
                self.set(slot, value);
            }
        }
    }

    /// The sum of the first `count` conditions.
    fn carry_in(&mut self, step: &Step, count: usize) -> Value {
        step.conditions[..count]
            .iter()
            .fold(0.into(), |sum, &condition| {
                let test = self.condition(condition);
                let carry = self.number(test);
                self.algebra.add(sum, carry)
            })
    }

    fn number(&mut self, test: Test) -> Value {
        match self.algebra.spread(&test) {
            _ if self.algebra.store.set_bits(test.outcomes) & EITHER == 0 => test.outcomes.into(),
            Some(loss) => Value::Lost(loss),
            None => self.algebra.symbol(1).into(),
        }
    }

    fn sum(&mut self, flags: [Slot; 2], terms: [Value; 3], ones: Value) -> Value {
        if flags != [ALWAYS; 2] {
            let carries = self.algebra.carries(terms, ones);
            flags
                .into_iter()
                .zip(carries)
                .for_each(|(slot, carry)| self.set_flag(slot, carry));
        }
        terms
            .into_iter()
            .fold(ones, |sum, term| self.algebra.add(sum, term))
    }

    fn add(&mut self, step: &Step, extended: bool) {
        let (mut ones, mut sources) = (self.carry_in(step, 2 * usize::from(extended)), step.inputs);
        let is_wide = step.results.len() == 2;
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
        let terms = sources.map(|source| self.input(source));
        let low = self.sum(step.flags, terms, ones);
        if !is_wide {
            return self.set_results(step, &[low]);
        }
        let carries = self
            .algebra
            .carries(terms, ones)
            .map(|carry| self.number(carry));
        let (terms, ones) = (
            sources.map(|source| self.signed_word(source, 1)),
            self.algebra.add(carries[0], carries[1]),
        );
        let high = self.sum(step.flags, terms, ones);
        self.set_results(step, &[low, high]);
    }

    /// `IMAD.X` has one result, and adds the carry to that word. The others add it to the lower of two.
    fn multiply_wide(&mut self, step: &Step, signed: bool, high: bool, extended: bool) {
        let ([a, b, c], ones) = (self.inputs(step), self.carry_in(step, extended.into()));
        let terms = [self.algebra.multiply(a, b), c, 0.into()];
        let low = self.sum([ALWAYS; 2], terms, ones);
        if step.results.len() == 1 && !high {
            return self.set_results(step, &[low]);
        }
        let [carry, _] = self.algebra.carries(terms, ones);
        let terms = [
            self.algebra.multiply_high(a, b, signed),
            self.signed_word(step.inputs[2], 1),
            0.into(),
        ];
        let ones = self.number(carry);
        let upper = self.sum(step.flags, terms, ones);
        self.set_results(step, &[low, upper][usize::from(high)..]);
    }

    fn funnel(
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
            return self.algebra.opaque(&inputs, !0, Cause::Stride);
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
            (_, None) => self.algebra.opaque(&inputs, !0, Cause::Arithmetic),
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

    fn extreme(&mut self, a: Value, b: Value, signed: bool, wants_lesser: Test) -> Value {
        let is_less = self.algebra.less(a, b, signed);
        let takes_a = self
            .algebra
            .combine([is_less, wants_lesser, Test::TRUE], 0xc3);
        self.algebra.choose(takes_a, a, b)
    }

    fn compare(
        &mut self,
        step: &Step,
        relation: Relation,
        signed: bool,
        [wide, extended]: [bool; 2],
        table: u8,
    ) {
        let mut lower_words = extended.then(|| self.condition(step.conditions[1]));
        if wide {
            lower_words = Some(self.relate(step, 0, relation, false, None));
        }
        let outcome = self.relate(step, wide.into(), relation, signed, lower_words);
        let given = self.condition(step.conditions[0]);
        for (index, slot) in step
            .flags
            .into_iter()
            .enumerate()
            .filter(|it| it.1 != ALWAYS)
        {
            let outcome = if index == 0 {
                outcome
            } else {
                self.algebra.not(outcome)
            };
            let test = match table {
                0xc0 => self.algebra.both(outcome, given),
                _ => self.algebra.combine([outcome, given, Test::TRUE], table),
            };
            self.set_flag(slot, test);
        }
    }

    /// Compares one word of the inputs. Where that is equal, `tie` decides if there is one.
    fn relate(
        &mut self,
        step: &Step,
        word: u16,
        relation: Relation,
        signed: bool,
        tie: Option<Test>,
    ) -> Test {
        let (a, b) = (
            self.word(step.inputs[0], word),
            self.word(step.inputs[1], word),
        );
        let (test, negated) = match relation {
            0b001 | 0b110 => (self.algebra.less(a, b, signed), relation == 0b110),
            0b100 | 0b011 => (self.algebra.less(b, a, signed), relation == 0b011),
            _ => (self.algebra.equal(a, b), relation == 0b101),
        };
        let test = if negated {
            self.algebra.not(test)
        } else {
            test
        };
        let Some(tie) = tie else { return test };
        let equal = self.algebra.equal(a, b);
        self.algebra.combine([equal, tie, test], 0xca)
    }

    fn unpack(&mut self, step: &Step, first_bit: u8) {
        let [_, bits, mask] = self.inputs(step);
        let mask = mask.constant().unwrap_or(!0);
        for (index, slot) in (0..)
            .zip(step.results.clone())
            .filter(|it| mask >> it.0 & 1 == 1)
        {
            let bit = self.algebra.logic(
                [bits, (1_u32 << (first_bit + index)).into(), 0.into()],
                0xc0,
            );
            let clear = self.algebra.equal(bit, 0.into());
            let set = self.algebra.not(clear);
            self.set_flag(slot, set);
        }
    }

    fn ballot(&mut self, test: Test) -> Value {
        let is_decided = self.algebra.store.set_bits(test.outcomes) & EITHER == 0;
        // Lanes that only may be active vote or not at run time, so a vote of `PT` tells nothing.
        if !is_decided || self.active != Lanes::ONE || self.algebra.store.is_uniform(test.outcomes)
        {
            return self.algebra.symbol(!0).into();
        }
        let gather =
            |[votes]: &[[u32; WARP]; 1]| [(0..WARP).map(|lane| votes[lane] << lane).sum(); WARP];
        self.algebra.store.map_warps([test.outcomes], gather).into()
    }

    fn shuffle(&mut self, step: &Step, mode: Shuffle) -> Value {
        let [value, selector, bounds] = self.inputs(step);
        let Some([selector, bounds]) = all_exact([selector, bounds]) else {
            self.forget_flags(step, Some(self.algebra.loss(Cause::Choice)));
            let whole_warp =
                mode == Shuffle::Index && bounds.constant().is_some_and(|bounds| bounds >> 8 == 0);
            return match self.algebra.is_uniform(&value)
                || whole_warp && self.algebra.is_uniform(&selector)
            {
                true => self.algebra.made_uniform(value),
                false => self
                    .algebra
                    .opaque(&[value, selector, bounds], !0, Cause::Choice),
            };
        };
        let arguments = [self.lane(), selector, bounds, Lanes::All(mode as u32)];
        let origins = self.algebra.store.map(arguments, shuffle_origin);
        if step.flags[0] != ALWAYS {
            let in_range = self
                .algebra
                .less(origins.into(), (WARP as u32).into(), false);
            self.set_flag(step.flags[0], in_range);
        }
        match value {
            Value::Known(pattern) => {
                let lanes =
                    self.algebra
                        .store
                        .map_warps([pattern.lanes, origins], |[values, origins]| {
                            array::from_fn(|lane| values[origins[lane] as usize % WARP])
                        });
                Value::Known(Pattern { lanes, ..pattern })
            }
            Value::Lost(_) if self.algebra.store.is_uniform(origins) => {
                self.algebra.symbol(!0).into()
            }
            lost => lost,
        }
    }
}

/// The lane that `lane` reads; its own number plus 32 if that is out of range.
fn shuffle_origin([lane, selector, bounds, mode]: [u32; 4]) -> u32 {
    let (selector, segment) = (selector % 32, (bounds >> 8) % 32);
    let (first, limit) = (lane & segment, lane & segment | (bounds % 32) & !segment);
    let origin = match mode {
        mode if mode == Shuffle::Up as u32 => {
            lane.checked_sub(selector).filter(|&origin| origin >= limit)
        }
        mode if mode == Shuffle::Down as u32 => {
            Some(lane + selector).filter(|&origin| origin <= limit)
        }
        mode if mode == Shuffle::Butterfly as u32 => {
            Some(lane ^ selector).filter(|&origin| origin <= limit)
        }
        _ => Some(first | selector & !segment).filter(|&origin| origin <= limit),
    };
    origin.unwrap_or(lane + 32)
}
