//! The run-time values that a launch fixes.

use crate::arch::Dim3;

/// A grid of up to this many blocks is looked at whole.
const MOST_BLOCKS: u64 = 16;

/// A result that rests on any of these holds for that launch only.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Given {
    /// Words of the arguments, each after its offset in constant bank 0.
    pub arguments: Vec<(u32, u32)>,
    pub grid: Option<Dim3>,
    /// One block of the grid, counted along x first.
    pub block: Option<u64>,
}

impl Given {
    pub(super) fn argument(&self, offset: u32) -> Option<u32> {
        let word = self.arguments.iter().find(|it| it.0 == offset);
        word.map(|it| it.1)
    }

    pub(super) fn block_index(&self, axis: usize) -> Option<u32> {
        let sizes = self.grid?.0.map(u64::from);
        let index = self.block?.checked_div(sizes[..axis].iter().product())?;
        Some(index.checked_rem(sizes[axis])? as u32)
    }

    /// The same for single blocks, and whether those are all. Of many, the ends are where bounds cut through a block.
    pub(super) fn blocks(&self) -> Option<(Vec<Self>, bool)> {
        let count = (self.grid?.0.into_iter().map(u64::from)).fold(1, u64::saturating_mul);
        let is_whole = count <= MOST_BLOCKS;
        let numbers = match is_whole {
            true => Vec::from_iter(0..count),
            false => vec![0, count - 1],
        };
        let of_block = |block| Self {
            block: Some(block),
            ..self.clone()
        };
        Some((numbers.into_iter().map(of_block).collect(), is_whole))
    }
}
