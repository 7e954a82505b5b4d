//! Learns the combinations that nvdisasm refuses although each of their modifiers is legal.

use crate::bits::{self, PROBED, REUSE, splice};
use crate::evidence::Study;
use crate::sass::Word;
use crate::sass::lookup::Field;

const ROUNDS: usize = 3;
/// A pattern of more bits than this is likelier to be chance than a rule.
const WIDEST: u32 = 6;
/// How many refused words are looked into in a round.
const MOST_WORDS: usize = 80;
/// How many legal words a pattern must make illegal to be believed.
const TRIALS: usize = 24;

/// Some bits, and their values.
#[derive(Clone, Copy)]
struct Pattern {
    bits: u128,
    word: Word,
}

impl Pattern {
    fn matches(self, word: Word) -> bool {
        (word.0 ^ self.word.0) & self.bits == 0
    }

    fn is_refuted(self, study: &Study) -> bool {
        (study.evidence.samples.iter()).any(|(word, _)| self.matches(*word))
    }
}

/// Patterns, mostly within `modifiers`, for the illegal words that `decodes` would accept.
pub async fn learn(
    study: &mut Study<'_>,
    modifiers: u128,
    decodes: impl Fn(Word) -> bool,
) -> Vec<Vec<(Field, u64)>> {
    let mut believed: Vec<Pattern> = Vec::new();
    for _ in 0..ROUNDS {
        let (mut patterns, mut budget) = (believed.clone(), 0..MOST_WORDS);
        for &word in &study.evidence.illegal {
            if !patterns.iter().any(|pattern| pattern.matches(word))
                && decodes(word)
                && budget.next().is_some()
            {
                patterns.extend(explain(study, word, modifiers & PROBED & !REUSE));
            }
        }
        let mut probes = Vec::new();
        for pattern in &patterns[believed.len()..] {
            for _ in 0..TRIALS {
                let (_, word) = study.mnemonics[study.random.usize(..study.mnemonics.len())];
                let noise = study.noise(3) & modifiers & !REUSE;
                probes.extend(
                    [word.0, word.0 ^ noise]
                        .map(|word| splice(Word(word), pattern.bits, pattern.word.0)),
                );
            }
        }
        study.ask(probes).await;
        let count = patterns.len();
        patterns.retain(|pattern| !pattern.is_refuted(study));
        believed = patterns;
        if believed.len() == count {
            break;
        }
    }
    let fields = |Pattern { bits, word }| {
        bits::fields(bits)
            .into_iter()
            .map(|field| (field, field.of(word)))
            .collect()
    };
    believed.into_iter().map(fields).collect()
}

/// A few of `candidates` whose values in `word` no legal word has.
fn explain(study: &Study, word: Word, candidates: u128) -> Option<Pattern> {
    let samples = study.evidence.samples.iter();
    let mut differences: Vec<_> = samples
        .map(|(legal, _)| (legal.0 ^ word.0) & candidates)
        .collect();
    differences.sort_unstable();
    differences.dedup();
    // A legal word one flip away proves that bit to be part of the reason.
    let mut bits = bits::union(
        differences
            .iter()
            .copied()
            .filter(|bits| bits.is_power_of_two()),
    );
    while bits.count_ones() <= WIDEST && differences.first() != Some(&0) {
        differences.retain(|difference| difference & bits == 0);
        if differences.is_empty() {
            return Some(Pattern { bits, word });
        }
        let excluded = |bit: &u8| {
            differences
                .iter()
                .filter(|&&bits| bits >> bit & 1 == 1)
                .count()
        };
        bits |= 1 << bits::each(candidates).max_by_key(excluded)?;
    }
    None
}
