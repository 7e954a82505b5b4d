//! Finds the bits on which one fact about a word depends, and its value for each setting of them.

use crate::bits::{self, deposit};
use crate::evidence::Evidence;
use crate::sass::Word;
use crate::sass::lookup::Lookup;
use crate::selector::{Selector, best_separator};

/// How many different surroundings a row is tried in before it counts as illegal.
const CONTEXTS: usize = 4;

/// The best lookup that the evidence allows, and what to ask to improve it.
pub struct Fit<L> {
    pub lookup: Lookup<L>,
    /// Words whose single-bit flips should be asked about.
    pub bases: Vec<Word>,
    /// Words for the rows that are still empty.
    pub probes: Vec<Word>,
}

/// The first word seen in each row with its value, and the pairs that disagree within a row.
struct Tally<L> {
    rows: Vec<Option<(Word, L)>>,
    conflicts: Vec<(Word, Word)>,
}

/// Fits `fact`, which depends on at least `support` and at most `candidates` besides. The flips of
/// `bases` have been asked about.
pub fn fit<'a, T, L: PartialEq + Clone>(
    evidence: &'a Evidence<T>,
    fact: impl Fn(&'a T) -> L,
    bases: &[Word],
    mut support: u128,
    candidates: u128,
) -> Fit<L> {
    let mut wanted = Vec::new();
    let Tally {
        mut rows,
        conflicts,
    } = loop {
        if support.count_ones() as usize > Selector::WIDEST {
            let lookup = Selector::default().lookup(vec![None]);
            return Fit {
                lookup,
                bases: wanted,
                probes: Vec::new(),
            };
        }
        let tally = tally(evidence, &fact, support);
        // Flips prove that a bit matters. Where they are all illegal, only votes are left.
        if let Some(&(one, other)) = tally.conflicts.first() {
            wanted.extend(
                [one, other]
                    .into_iter()
                    .filter(|word| !bases.contains(word)),
            );
        }
        match best_separator(&tally.conflicts, candidates & !support) {
            Some(bit) if wanted.is_empty() => support |= 1 << bit,
            _ => break tally,
        }
    };

    let empty = (0..).zip(&rows).filter(|(_, row)| row.is_none());
    let probes = empty.flat_map(|(row, _)| {
        let mut near: Vec<_> = bases
            .iter()
            .map(|&base| (deposit(base, support, row), base))
            .collect();
        near.sort_by_key(|(probe, base)| (probe.0 ^ base.0).count_ones());
        near.into_iter().take(CONTEXTS).map(|(probe, _)| probe)
    });
    let probes = probes.filter(|&probe| !evidence.has(probe)).collect();
    let selector = Selector::of(support);
    let key = selector.key();
    for (word, _) in conflicts {
        rows[key.row(word)] = None;
    }
    let lookup = selector.lookup(rows.into_iter().map(|row| Some(row?.1)).collect());
    Fit {
        lookup,
        bases: wanted,
        probes,
    }
}

/// The bits whose flip in one of `bases` changes `fact`.
pub fn witnessed<'a, T, L: PartialEq>(
    evidence: &'a Evidence<T>,
    fact: impl Fn(&'a T) -> L,
    bases: &[Word],
) -> u128 {
    bits::union(bases.iter().filter_map(|&base| {
        let value = fact(evidence.get(base)?);
        Some(bits::filter(bits::PROBED, |bit| {
            (evidence.get(bits::flip(base, bit))).is_some_and(|other| fact(other) != value)
        }))
    }))
}

fn tally<'a, T, L: PartialEq + Clone>(
    evidence: &'a Evidence<T>,
    fact: impl Fn(&'a T) -> L,
    support: u128,
) -> Tally<L> {
    let key = Selector::of(support).key();
    let (mut rows, mut conflicts) = (vec![None; 1 << support.count_ones()], Vec::new());
    for (word, answer) in &evidence.samples {
        match (&mut rows[key.row(*word)], fact(answer)) {
            (Some((first, value)), other) if *value != other => conflicts.push((*first, *word)),
            (Some(_), _) => {}
            (empty, value) => *empty = Some((*word, value)),
        }
    }
    Tally { rows, conflicts }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_bit_that_matters_only_beside_another() {
        let mut evidence = Evidence::new();
        for word in bits::variants(Word(0), 0b111 << 72) {
            let illegal = word.bits(72, 2) == 0b01;
            evidence.add(word, (!illegal).then_some(word.bit(72) && word.bit(74)));
        }
        let bases: Vec<_> = evidence.samples.iter().map(|(word, _)| *word).collect();
        let found = fit(&evidence, |&fact| fact, &bases, 1 << 72, bits::PROBED);
        for (word, fact) in &evidence.samples {
            assert_eq!(found.lookup.get(*word), Some(fact));
        }
        assert_eq!(found.lookup.0.0.len(), 2);
    }
}
