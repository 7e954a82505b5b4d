//! Predicates, and the choices between values that they make.

use super::algebra::Algebra;
use super::bitwise::lookup;
use super::lanes::Lanes;
use super::loss::{Cause, Loss};
use super::pattern::{Pattern, upwards};
use super::value::Value;

/// In a [`Test`], a thread for which it may go either way.
pub const EITHER: u32 = 2;

/// What is known of a predicate. Like a [`Value`], it takes two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test {
    /// The divergence, above the outcomes. Those count the stored ones on from [`EITHER`].
    facts: u64,
    /// Tells this predicate from others. Its negation has the opposite bits.
    pub id: u64,
}

impl Test {
    pub const TRUE: Self = Self { facts: 1, id: 0 };
    pub const FALSE: Self = Self { facts: 0, id: !0 };

    #[inline]
    pub fn new(outcomes: Lanes, divergence: Option<Loss>, id: u64) -> Self {
        let outcomes = match outcomes {
            Lanes::All(outcome) => outcome,
            Lanes::Stored(place) => EITHER + 1 + place,
        };
        let facts = u64::from(Loss::to_bits(divergence)) << 32 | u64::from(outcomes);
        Self { facts, id }
    }

    /// 0, 1 or [`EITHER`] for each thread.
    #[inline]
    pub fn outcomes(self) -> Lanes {
        let outcomes = self.facts as u32;
        (outcomes.checked_sub(EITHER + 1)).map_or(Lanes::All(outcomes), Lanes::Stored)
    }

    /// Whether it is known to hold in every thread.
    #[inline]
    pub fn is_true(self) -> bool {
        self.facts as u32 == 1
    }

    #[inline]
    pub fn is_false(self) -> bool {
        self.facts as u32 == 0
    }

    /// Why the open outcomes may differ within a warp; `None` if they cannot.
    #[inline]
    pub fn divergence(self) -> Option<Loss> {
        Loss::from_bits((self.facts >> 32) as u32)
    }
}

/// The least and greatest number that `lanes + offset` can be.
fn range(number: u32, offset_bits: u32, signed: u32) -> (u32, u32) {
    let least = number ^ signed << 31;
    match least.checked_add(offset_bits) {
        Some(greatest) => (least, greatest),
        None => (0, u32::MAX),
    }
}

#[inline(always)]
fn ranges(a: Value, b: Value) -> Option<[Lanes; 4]> {
    let ((a, a_bits), (b, b_bits)) = (a.unflipped()?, b.unflipped()?);
    Some([a, Lanes::All(a_bits), b, Lanes::All(b_bits)])
}

impl Algebra<'_> {
    pub fn test(&mut self, outcomes: Lanes, divergence: Option<Loss>) -> Test {
        let divergence = divergence.filter(|_| self.store.set_bits(outcomes) & EITHER != 0);
        Test::new(outcomes, divergence, self.symbol(1).id)
    }

    pub fn unknown_test(&mut self, divergence: Option<Loss>) -> Test {
        self.test(Lanes::All(EITHER), divergence)
    }

    pub fn not(&mut self, test: Test) -> Test {
        let outcomes = self
            .store
            .map([test.outcomes()], |[n]| if n == EITHER { n } else { n ^ 1 });
        Test::new(outcomes, test.divergence(), !test.id)
    }

    /// Why a test may come out differently within a warp; `None` if it cannot.
    #[inline]
    pub fn spread(&self, test: Test) -> Option<Loss> {
        test.divergence()
            .or_else(|| (!self.store.is_uniform(test.outcomes())).then(|| self.loss(Cause::Choice)))
    }

    /// The function of three predicates whose truth table is `table`.
    #[inline]
    pub fn combine(&mut self, tests: [Test; 3], table: u8) -> Test {
        let [a, b, c] = tests.map(|test| test.outcomes());
        let outcomes = self
            .store
            .map([a, b, c, Lanes::All(table.into())], |[a, b, c, table]| {
                // Each of eight bits tries one row of the table.
                let rows = |outcome, open| {
                    if outcome == EITHER {
                        open
                    } else {
                        0xff * outcome
                    }
                };
                match lookup([rows(a, 0xf0), rows(b, 0xcc), rows(c, 0xaa), table]) & 0xff {
                    0 => 0,
                    0xff => 1,
                    _ => EITHER,
                }
            });
        let divergence = tests
            .iter()
            .fold(None, |worst, &it| self.spread(it).max(worst));
        self.test(outcomes, divergence)
    }

    pub fn both(&mut self, a: Test, b: Test) -> Test {
        match (a.is_true(), b.is_true()) {
            (_, true) => a,
            (true, _) => b,
            _ => self.combine([a, b, Test::TRUE], 0xc0),
        }
    }

    pub fn less(&mut self, a: Value, b: Value, signed: bool) -> Test {
        let outcomes = ranges(a, b).map(|[a, a_bits, b, b_bits]| {
            let arguments = [a, a_bits, b, b_bits, Lanes::All(signed.into())];
            self.store.map(arguments, |[a, a_bits, b, b_bits, signed]| {
                let (a, b) = (range(a, a_bits, signed), range(b, b_bits, signed));
                if a.1 < b.0 {
                    1
                } else if a.0 >= b.1 {
                    0
                } else {
                    EITHER
                }
            })
        });
        self.test(
            outcomes.unwrap_or(Lanes::All(EITHER)),
            self.divergence_of([a, b], Cause::Choice),
        )
    }

    pub fn equal(&mut self, a: Value, b: Value) -> Test {
        let outcomes = ranges(a, b).map(|arguments| {
            self.store
                .map(arguments, |[a, a_bits, b, b_bits]| match a_bits | b_bits {
                    0 => u32::from(a == b),
                    open if (a ^ b) & !upwards(open) != 0 => 0,
                    _ => EITHER,
                })
        });
        self.test(
            outcomes.unwrap_or(Lanes::All(EITHER)),
            self.divergence_of([a, b], Cause::Choice),
        )
    }

    /// The threads of `active` for which `test` may hold.
    pub fn passing(&mut self, active: Lanes, test: Test) -> Lanes {
        match test.outcomes() {
            Lanes::All(0) => Lanes::ZERO,
            Lanes::All(_) => active,
            outcomes => self
                .store
                .map([active, outcomes], |[active, outcome]| active.min(outcome)),
        }
    }

    /// `then` where `test` holds and `otherwise` elsewhere.
    pub fn choose(&mut self, test: Test, then: Value, otherwise: Value) -> Value {
        if test.is_true() || then == otherwise {
            return then;
        }
        if test.is_false() {
            return otherwise;
        }
        let (Some(a), Some(b)) = (self.store.pattern(then), self.store.pattern(otherwise)) else {
            return self.opaque([then, otherwise], !0, Cause::Choice);
        };
        // The two extremes: all open outcomes true, and all false.
        let mut extreme = |against: u32| match test.outcomes() {
            Lanes::All(_) => [a.lanes, b.lanes][against as usize],
            outcomes => self.store.map(
                [outcomes, Lanes::All(against), a.lanes, b.lanes],
                |[outcome, against, a, b]| {
                    if outcome == 1 || outcome == EITHER && against == 0 {
                        a
                    } else {
                        b
                    }
                },
            ),
        };
        let a = Pattern {
            lanes: extreme(0),
            ..a
        };
        let b = Pattern {
            lanes: extreme(1),
            ..b
        };
        match self.spread(test) {
            _ if a.lanes == b.lanes && a.has_symbols_of(&b) => self.store.value(a),
            Some(loss) if loss.is_index() => self.lose(Cause::Choice),
            Some(loss) => loss.into(),
            None => self.join(a, b).unwrap_or_else(|| self.lose(Cause::Choice)),
        }
    }

    /// A value that covers both, for a warp that has one or the other as a whole.
    #[inline]
    fn join(&mut self, a: Pattern, b: Pattern) -> Option<Value> {
        let (flips, offsets) = (a.flip.bits | b.flip.bits, a.offset.bits | b.offset.bits);
        let distance = self
            .store
            .map([a.lanes, b.lanes], |[a, b]| b.wrapping_sub(a));
        if flips == 0 && self.store.is_uniform(distance) {
            let offset = self.symbol(upwards(offsets | self.store.set_bits(distance)));
            return Some(Value::new(a.lanes, offset));
        }
        let change = self.store.xor(a.lanes, b.lanes);
        let rotates = a.rotates || b.rotates;
        if self.store.is_uniform(change)
            && (!rotates || change == Lanes::ZERO && a.flip.bits == b.flip.bits)
        {
            let flip = self.symbol(flips | self.store.set_bits(change));
            let offset = self.symbol(upwards(offsets));
            return Some(self.store.value(Pattern {
                lanes: a.lanes,
                flip,
                rotates,
                offset,
            }));
        }
        None
    }
}
