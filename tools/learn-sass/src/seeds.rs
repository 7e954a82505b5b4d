//! The words from which learning starts.

use foldhash::HashSet;

use crate::bits::{self, PROBED};
use crate::evidence::{Study, flaws, scan};
use crate::sass::{RZ, Word};

/// How many made-up words each form gets, to find the forms that no cubin uses.
const FILLS: u32 = 16;
/// How many more it gets if none was legal. Only one setting in twenty is a legal `F2F`.
const DENSE_FILLS: u32 = 128;
const OPERANDS: u128 = 0x10 << 16 | 0x18 << 24 | 0x20 << 32;
/// Forms that agree in their lowest nine bits are mostly one operation.
const OPCODES: usize = 1 << 9;
const REPAIRS: usize = 4;

/// Words of `form` with no modifier bit set, and with a few.
pub fn invented(form: usize) -> impl Iterator<Item = Word> {
    let mut random = fastrand::Rng::with_seed(0);
    (0..FILLS).map(move |fill| {
        let noise = (0..1 + fill % 2).fold(u128::MAX, |bits, _| bits & random.u128(..));
        let modifiers = if fill < 2 { 0 } else { noise & 0x7_ffff << 72 };
        Word(bits::blank(form).0 | modifiers | if fill % 4 == 0 { 0 } else { OPERANDS })
    })
}

/// Words of `form` with random modifiers, for a form that needs several bits set to be legal.
pub fn dense(form: usize) -> impl Iterator<Item = Word> {
    let mut random = fastrand::Rng::with_seed(form as u64);
    let plain = bits::blank(form).0 | OPERANDS;
    (0..DENSE_FILLS).map(move |_| Word(plain | random.u128(..) & 0x7_ffff << 72))
}

/// Words of `form` with the modifiers of its siblings, which take other kinds of operands.
pub fn borrowed(form: usize, real: &[Vec<Word>]) -> Vec<Word> {
    const MODIFIERS: u128 = PROBED & !bits::REUSE & u128::MAX << 72;
    let siblings = (form % OPCODES..Word::FORMS)
        .step_by(OPCODES)
        .filter(|&other| other != form);
    let words = siblings.flat_map(|other| &real[other]);
    let plain = Word(bits::blank(form).0 | OPERANDS);
    diverse(words.map(|word| bits::splice(plain, MODIFIERS, word.0)))
}

/// Looks for a flawless word among the flips of the least flawed of `words`, and so on from there.
pub async fn repair(study: &mut Study<'_>, mut words: Vec<Word>) {
    for _ in 0..REPAIRS {
        let count = |word: &Word| Some(flaws(study.oracle.answers().text(*word)?.1));
        let best = words
            .iter()
            .filter_map(|word| Some((count(word)?, *word)))
            .min();
        let Some((1.., best)) = best else { return };
        words.extend(scan(best, PROBED));
        words.extend(
            (16..72)
                .step_by(8)
                .map(|first| Word(best.0 | u128::from(RZ) << first)),
        );
        words.extend((0..100).map(|_| Word(best.0 ^ study.noise(3) & PROBED & !bits::REUSE)));
        study.ask(words.clone()).await;
    }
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
