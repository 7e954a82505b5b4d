//! Digests of just what one analysis sees of a function.
//!
//! The instances of a template, and its builds for neighbouring targets, often differ only in floating-point
//! types, literals and stall counts. An analysis that ignores those need only be done for one of them.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::thread::LocalKey;

use twox_hash::XxHash3_128;

use super::Analysis;
use crate::sass::{ByShape, Code, Flow, Number, Span, Word};

/// What an analysis sees of the words of one shape.
#[derive(Clone, Copy)]
pub struct View {
    bits: u128,
    /// A hash of what it makes of them.
    meaning: u64,
}

pub type Views = RefCell<ByShape<View>>;

impl View {
    pub fn new(bits: u128, meaning: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        meaning.hash(&mut hasher);
        let meaning = hasher.finish();
        Self { bits, meaning }
    }

    /// All but the scheduling.
    pub fn whole(meaning: impl Hash) -> Self {
        Self::new(Word(!0).unscheduled().0, meaning)
    }

    pub fn and(self, more: impl Hash) -> Self {
        Self::new(self.bits, (self.meaning, more))
    }
}

impl Analysis<'_> {
    /// Equal only if the control flow is, and all that `view` gives. Where that is `None`, the whole word counts.
    /// `None` for code that came as text.
    pub(super) fn cache_key(
        &self,
        known: &'static LocalKey<Views>,
        view: impl Fn(&Code, usize) -> Option<View>,
    ) -> Option<u128> {
        let code = &self.code;
        let words = Word::all(code.bytes()?).enumerate();
        let view = |index, word| match view(code, index) {
            Some(view) if Flow::may_transfer(word) => View::whole(view.meaning),
            view => view.unwrap_or_else(|| View::whole(code.sm())),
        };
        // Branches and launch constants are laid out alike within a generation.
        let seed = self.context(code.sm() / 10);
        known.with_borrow_mut(|known| {
            let mut known = known.of(self.shapes());
            let seen = |(index, word): (usize, Word)| {
                let View { bits, meaning } = known.get(index, || view(index, word));
                Word(word.0 & bits ^ u128::from(*meaning))
            };
            Some(hash_words(words.map(seen), seed))
        })
    }

    /// Equal only if the same general registers are read and written, under the same guards, on the same paths.
    pub fn register_cache_key(&self) -> Option<u128> {
        thread_local!(static VIEWS: Views = Views::default());
        *(self.results.register_cache_key).get_or_init(|| self.cache_key(&VIEWS, view_of_registers))
    }
}

/// A hash of words that are made as they are needed, a few at a time so that they stay in the processor's cache.
#[inline]
pub fn hash_words(mut words: impl Iterator<Item = Word>, seed: u64) -> u128 {
    let (mut room, mut hashes) = ([[0; Word::SIZE]; 256], Vec::new());
    loop {
        let filled =
            (room.iter_mut().zip(&mut words)).map(|(place, word)| *place = word.0.to_le_bytes());
        match filled.count() {
            0 => return XxHash3_128::oneshot_with_seed(seed, &hashes),
            count => {
                hashes.extend(XxHash3_128::oneshot(room[..count].as_flattened()).to_le_bytes())
            }
        }
    }
}

fn view_of_registers(code: &Code, index: usize) -> Option<View> {
    let (fields, predicates) = (code.fields(index)?, code.predicate_results(index)?);
    let spans = fields.reads.iter().chain(fields.writes);
    let bits = spans.fold(predicates.bits(), |bits, span: &Span| {
        bits | span.name().bits()
    });
    let is_uniform = code.guard(index).is_some_and(|guard| guard.uniform);
    let meaning = (fields.reads, fields.writes, predicates, is_uniform);
    Some(View::new(bits | Number::NEGATABLE_GUARD.mask(), meaning))
}

#[cfg(test)]
mod tests {
    use crate::analysis::access::{self, Threads};
    use crate::analysis::testing::check_cache_key;

    #[test]
    fn equal_keys_give_the_same_live_registers() {
        check_cache_key(
            |it| it.register_cache_key(),
            |it| it.live_registers().map(<[_]>::to_vec),
        );
    }

    #[test]
    fn equal_keys_give_the_same_barriers() {
        check_cache_key(access::cache_key, |it| {
            let barriers = access::barriers(it, Threads::Shape([64, 1, 1]), &Default::default());
            format!("{barriers:?}")
        });
    }

    #[test]
    fn equal_keys_give_the_same_accesses() {
        check_cache_key(access::cache_key, |it| {
            format!("{:?}", access::accesses(it, Threads::Shape([64, 1, 1])))
        });
    }
}
