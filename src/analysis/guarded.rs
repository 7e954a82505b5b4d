//! Live registers within one block, walked backwards, with guard predicates taken into account.
//!
//! A guarded write ends a value's life only for the threads that run it. So beside each live register
//! we keep the one condition, if any, under which its value is still needed: `@P0` after a read
//! guarded by `@P0`, and `@!P0` after a write guarded by `@P0`. A write under that condition kills it.

use super::registers::{Condition, Effect, RegisterSet};

pub struct GuardedWalk {
    live: RegisterSet,
    /// The live registers that are needed only under their entry in `conditions`.
    conditional: RegisterSet,
    conditions: [Condition; 256],
    /// Covers the predicates of those conditions.
    predicates: u8,
}

impl GuardedWalk {
    pub fn new() -> Self {
        Self {
            live: RegisterSet::EMPTY,
            conditional: RegisterSet::EMPTY,
            conditions: [Condition::ALWAYS; 256],
            predicates: 0,
        }
    }

    /// Starts at the end of a block, with the registers that are live there.
    pub fn restart(&mut self, live: RegisterSet) {
        (self.live, self.conditional, self.predicates) = (live, RegisterSet::EMPTY, 0);
    }

    pub fn live(&self) -> RegisterSet {
        self.live
    }

    /// Moves from after the instruction to before it.
    #[inline]
    pub fn step_over(&mut self, effect: &Effect) {
        if effect.predicate_writes & self.predicates != 0 {
            self.forget(effect.predicate_writes);
        }
        if effect.guard == Condition::ALWAYS {
            self.live = (self.live - effect.writes) | effect.reads;
            self.conditional = self.conditional - (effect.writes | effect.reads);
        } else {
            self.step_over_guarded(effect);
        }
    }

    fn step_over_guarded(&mut self, effect: &Effect) {
        let killed = self.needed_only_if(effect.guard, effect.writes);
        self.live = self.live - killed;
        self.conditional = self.conditional - killed;
        self.restrict(effect.writes & self.live, effect.guard.opposite());

        let unchanged = self.needed_only_if(effect.guard, effect.reads);
        self.conditional = (self.conditional - effect.reads) | unchanged;
        self.restrict(effect.reads - self.live, effect.guard);
        self.live |= effect.reads;
    }

    fn needed_only_if(&self, condition: Condition, among: RegisterSet) -> RegisterSet {
        self.conditional_where(among, |other| other == condition)
    }

    fn conditional_where(
        &self,
        among: RegisterSet,
        test: impl Fn(Condition) -> bool,
    ) -> RegisterSet {
        let matching = (among & self.conditional)
            .iter()
            .filter(|&register| test(self.conditions[usize::from(register)]));
        matching.fold(RegisterSet::EMPTY, |set, register| {
            set | RegisterSet::range(register, 1)
        })
    }

    fn restrict(&mut self, registers: RegisterSet, condition: Condition) {
        registers
            .iter()
            .for_each(|register| self.conditions[usize::from(register)] = condition);
        self.conditional |= registers;
        self.predicates |= condition.predicate_bit();
    }

    /// Before a predicate is written, it says nothing about what is needed afterwards.
    fn forget(&mut self, predicates: u8) {
        let stale = self.conditional_where(RegisterSet::ALL, |condition| {
            condition.predicate_bit() & predicates != 0
        });
        self.conditional = self.conditional - stale;
        self.predicates &= !predicates;
    }
}
