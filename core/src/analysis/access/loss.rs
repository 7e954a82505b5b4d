//! Where and why knowledge of a value was lost.

use std::num::NonZeroU32;

pub use crate::analysis::ir::step::Cause;

/// A 32-bit address leaves this many for an instruction's index.
const INDEX_BITS: u32 = 28;

/// The cause, counted from 1, above the index of the instruction. So losses compare by their causes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loss(NonZeroU32);

impl Loss {
    #[inline]
    pub fn new(cause: Cause, at: u32) -> Self {
        let bits = ((cause as u32 + 1) << INDEX_BITS) | (at % (1 << INDEX_BITS));
        Self(NonZeroU32::new(bits).expect("causes count from 1"))
    }

    pub fn cause(self) -> Cause {
        Cause::ALL[(self.0.get() >> INDEX_BITS) as usize - 1]
    }

    /// The index of the instruction.
    pub fn at(self) -> u32 {
        self.0.get() % (1 << INDEX_BITS)
    }

    /// Whether its cause comes later in [`Cause::ALL`] than the other's.
    #[inline]
    pub fn is_graver_than(self, other: Self) -> bool {
        self.0.get() >> INDEX_BITS > other.0.get() >> INDEX_BITS
    }

    #[inline]
    pub fn is_index(self) -> bool {
        !self.is_graver_than(Self::new(Cause::Shape, 0))
    }

    #[inline]
    pub fn is_data(self) -> bool {
        self >= Self::new(Cause::Data, 0)
    }

    /// 0 stands for `None`.
    #[inline]
    pub fn to_bits(loss: Option<Self>) -> u32 {
        loss.map_or(0, |it| it.0.get())
    }

    #[inline]
    pub fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loss_keeps_its_cause_and_its_place() {
        for cause in Cause::ALL {
            for at in [0, 77, u32::MAX / 16] {
                let loss = Loss::new(cause, at);
                assert_eq!((loss.cause(), loss.at()), (cause, at));
                assert_eq!(
                    (loss.is_index(), loss.is_data()),
                    (cause.is_index(), cause == Cause::Data)
                );
                assert_eq!(Loss::from_bits(Loss::to_bits(Some(loss))), Some(loss));
            }
        }
    }
}
