//! Operations on values. The files beside this one add arithmetic, bit operations and conditions.

use super::lanes::Store;
use super::loss::{Cause, Loss};
use super::pattern::{Symbol, sum_bits};
use super::value::Value;

pub struct Algebra<'a> {
    pub store: &'a mut Store,
    /// The instruction that is blamed for a loss.
    at: u32,
    next_name: u64,
    /// Keeps apart the symbols of a loop's turns, where those are run one by one.
    pub turn: u16,
}

impl<'a> Algebra<'a> {
    pub fn new(store: &'a mut Store) -> Self {
        store.flips.clear();
        Self {
            store,
            at: 0,
            next_name: 0,
            turn: 0,
        }
    }

    /// Moves to an instruction, or with a nonzero `part` to one of the merges before it.
    /// The symbols made there get the same names on every visit, so that loops settle.
    pub fn visit(&mut self, at: u32, part: usize) {
        self.at = at;
        self.next_name =
            u64::from(self.turn) << 52 ^ (u64::from(at) + 1) << 32 | (part as u64) << 8;
    }

    pub fn symbol(&mut self, bits: u32) -> Symbol {
        self.next_name += 1;
        Symbol::named(self.next_name, bits)
    }

    pub fn loss(&self, cause: Cause) -> Loss {
        Loss::new(cause, self.at)
    }

    pub fn lose(&self, cause: Cause) -> Value {
        self.loss(cause).into()
    }

    /// Whether all lanes of a warp hold the same number.
    #[inline]
    pub fn is_uniform(&self, value: Value) -> bool {
        value.lanes().is_some_and(|it| self.store.is_uniform(it))
    }

    /// The bits that may be set.
    #[inline]
    pub fn bits(&self, value: Value) -> u32 {
        (self.store.pattern(value)).map_or(!0, |it| {
            sum_bits(self.store.set_bits(it.lanes) | it.flip.bits, it.offset.bits)
        })
    }

    /// Why a function of `inputs` may differ between lanes; `None` if it cannot.
    #[inline(always)]
    pub fn divergence_of<const N: usize>(&self, inputs: [Value; N], cause: Cause) -> Option<Loss> {
        let earlier = inputs.iter().fold(None, |worst, it| it.loss().max(worst));
        earlier
            .or_else(|| (!inputs.iter().all(|&it| self.is_uniform(it))).then(|| self.loss(cause)))
    }

    /// The result of a function that cannot be worked out: a new symbol within `bits` if its inputs are uniform.
    #[inline(always)]
    pub fn opaque<const N: usize>(&mut self, inputs: [Value; N], bits: u32, cause: Cause) -> Value {
        match self.divergence_of(inputs, cause) {
            Some(loss) => loss.into(),
            None => self.symbol(bits).into(),
        }
    }
}
