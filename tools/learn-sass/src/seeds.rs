//! The words from which learning starts.

use foldhash::HashSet;

use crate::bits::{self, PROBED};
use crate::sass::Word;

/// How many made-up words each form gets, to find the forms that no cubin uses.
const FILLS: u32 = 16;

/// Words of `form` with no modifier bit set, and with a few.
pub fn invented(form: usize) -> impl Iterator<Item = Word> {
    const OPERANDS: u128 = 0x10 << 16 | 0x18 << 24 | 0x20 << 32;
    let mut random = fastrand::Rng::with_seed(0);
    (0..FILLS).map(move |fill| {
        let noise = (0..1 + fill % 2).fold(u128::MAX, |bits, _| bits & random.u128(..));
        let modifiers = if fill < 2 { 0 } else { noise & 0x7_ffff << 72 };
        Word(bits::blank(form).0 | modifiers | if fill % 4 == 0 { 0 } else { OPERANDS })
    })
}

/// A few of one form's words that between them show every local pattern of bits among `words`.
pub fn diverse(words: impl IntoIterator<Item = Word>) -> Vec<Word> {
    let mut seen = HashSet::default();
    let is_novel = |word: &Word| {
        let word = Word(word.0 & PROBED);
        let extreme = |first| match word.bits(first, 8) {
            0 => 0,
            63 | 255 => 1,
            _ => 2,
        };
        let extremes = (16..72)
            .step_by(8)
            .fold(0, |all, first| all << 2 | extreme(first));
        let windows = [(72, 9), (78, 9), (84, 9), (90, 15), (122, 4)].into_iter();
        let nibbles = (32..72).step_by(4).map(|first| (first, 4));
        let patterns = windows
            .chain(nibbles)
            .map(|(first, len)| (first, word.bits(first, len)));
        patterns.fold(seen.insert((0, extremes)), |novel, pattern| {
            seen.insert(pattern) | novel
        })
    };
    words.into_iter().filter(is_novel).collect()
}
