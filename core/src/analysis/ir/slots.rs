//! A set of slots. The whole stack is one member, [`STACK`].

use std::ops::{BitOrAssign, Sub};

use super::step::{STACK, Slot};

const WORD_BITS: usize = u64::BITS as usize;
/// A power of two, so that an index needs no check.
const WORDS: usize = (STACK as usize / WORD_BITS + 1).next_power_of_two();

#[derive(Clone, Copy, Default, Eq)]
pub struct Slots([u64; WORDS]);

impl Slots {
    #[inline(always)]
    pub fn has(&self, slot: Slot) -> bool {
        let (word, bit) = place(slot);
        self.0[word] >> bit & 1 == 1
    }

    #[inline(always)]
    pub fn insert_if(&mut self, slot: Slot, is_wanted: bool) {
        let (word, bit) = place(slot);
        self.0[word] |= u64::from(is_wanted) << bit;
    }

    /// Tells whether it was a member.
    #[inline(always)]
    pub fn remove_if(&mut self, slot: Slot, is_wanted: bool) -> bool {
        let ((word, bit), was_member) = (place(slot), self.has(slot));
        if was_member {
            self.0[word] ^= u64::from(is_wanted) << bit;
        }
        was_member
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }

    /// One past the highest member.
    pub fn end(&self) -> Slot {
        let last = self.0.iter().rposition(|&it| it != 0);
        last.map_or(0, |word| {
            (WORD_BITS * word) as Slot + self.0[word].ilog2() as Slot + 1
        })
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        *self - *other != *self
    }

    /// Replaces `found` with the members in which two states of equal length differ, in rising order.
    pub fn differences<T: Eq>(&self, a: &[T], b: &[T], found: &mut Vec<usize>) {
        let (b, stack) = (&b[..a.len()], usize::from(STACK));
        found.clear();
        for (word, mut rest) in self.0.into_iter().enumerate() {
            while rest != 0 {
                let slot = WORD_BITS * word + rest.trailing_zeros() as usize;
                rest &= rest - 1;
                if slot < a.len() && a[slot] != b[slot] && slot < stack {
                    found.push(slot);
                }
            }
        }
        if self.has(STACK) {
            // Few of its slots differ, and whole runs compare faster.
            for run in (stack..a.len())
                .step_by(32)
                .map(|at| at..a.len().min(at + 32))
            {
                if a[run.clone()] != b[run.clone()] {
                    found.extend(run.filter(|&slot| a[slot] != b[slot]));
                }
            }
        }
    }
}

#[inline(always)]
fn place(slot: Slot) -> (usize, usize) {
    let slot = usize::from(slot);
    (slot / WORD_BITS % WORDS, slot % WORD_BITS)
}

/// The derived one calls `memcmp`.
impl PartialEq for Slots {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Self(std::array::from_fn(|word| self.0[word] ^ other.0[word])).is_empty()
    }
}

impl BitOrAssign for Slots {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        (self.0.iter_mut().zip(other.0)).for_each(|(own, other)| *own |= other);
    }
}

impl Sub for Slots {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stack_is_compared_whole_and_other_slots_only_if_they_are_members() {
        const LENGTH: usize = STACK as usize + 3;
        let a = [0; LENGTH];
        let b = std::array::from_fn::<_, LENGTH, _>(|it| it % 2);
        let (mut slots, mut found) = (Slots::default(), Vec::new());
        (62..67).for_each(|slot| slots.insert_if(slot, true));
        slots.differences(&a, &b, &mut found);
        assert_eq!(found, [63, 65]);
        slots.insert_if(STACK, true);
        slots.differences(&a, &b, &mut found);
        assert_eq!(found, [63, 65, LENGTH - 3, LENGTH - 1]);
    }
}
