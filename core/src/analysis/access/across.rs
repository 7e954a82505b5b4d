//! Votes and shuffles, in which lanes read each other.

use std::array;

use super::condition::{EITHER, Test};
use super::lanes::{Lanes, WARP};
use super::loss::Cause;
use super::pattern::Pattern;
use super::state::Machine;
use super::value::{Value, all_exact};
use crate::analysis::ir::step::{ALWAYS, Shuffle, Step};

impl Machine<'_> {
    pub fn ballot(&mut self, test: Test) -> Value {
        let is_decided = self.algebra.store.set_bits(test.outcomes()) & EITHER == 0;
        // Lanes that only may be active vote or not at run time, so a vote of `PT` tells nothing.
        if !is_decided
            || self.active != Lanes::ONE
            || self.algebra.store.is_uniform(test.outcomes())
        {
            return self.algebra.symbol(!0).into();
        }
        let gather =
            |[votes]: &[[u32; WARP]; 1]| [(0..WARP).map(|lane| votes[lane] << lane).sum(); WARP];
        self.algebra
            .store
            .map_warps([test.outcomes()], gather)
            .into()
    }

    pub fn shuffle(&mut self, step: &Step, mode: Shuffle) -> Value {
        let [value, selector, bounds] = self.inputs(step);
        let Some([selector, bounds]) = all_exact([selector, bounds]) else {
            self.forget_flags(step, Some(self.algebra.loss(Cause::Choice)));
            let whole_warp =
                mode == Shuffle::Index && bounds.constant().is_some_and(|bounds| bounds >> 8 == 0);
            return match self.algebra.is_uniform(value)
                || whole_warp && self.algebra.is_uniform(selector)
            {
                true => self.algebra.made_uniform(value),
                false => self
                    .algebra
                    .opaque([value, selector, bounds], !0, Cause::Choice),
            };
        };
        let arguments = [self.lane(), selector, bounds, Lanes::All(mode as u32)];
        let origin = |[lane, selector, bounds, mode]: [u32; 4]| {
            Shuffle::ALL[mode as usize].origin(lane, selector, bounds)
        };
        let origins = self.algebra.store.map(arguments, origin);
        if step.flags[0] != ALWAYS {
            let in_range = self
                .algebra
                .less(origins.into(), (WARP as u32).into(), false);
            self.set_flag(step.flags[0], in_range);
        }
        match self.algebra.store.pattern(value) {
            Some(pattern) => {
                let lanes =
                    self.algebra
                        .store
                        .map_warps([pattern.lanes, origins], |[values, origins]| {
                            array::from_fn(|lane| values[origins[lane] as usize % WARP])
                        });
                self.algebra.store.value(Pattern { lanes, ..pattern })
            }
            None if self.algebra.store.is_uniform(origins) => self.algebra.symbol(!0).into(),
            None => value,
        }
    }
}
