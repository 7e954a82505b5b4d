//! Learns a form's layouts, which are lists of operand templates, and what chooses among them.

use foldhash::HashSet;

use crate::bits::{self, PROBED, REUSE, deposit, flip, mask, splice};
use crate::evidence::{Study, scan};
use crate::operands::{Base, bits_of};
use crate::sass::lookup::{Field, Lookup};
use crate::sass::template::{Source, Template, zero_uniform};
use crate::sass::{Float, Operand, Value, Word};
use crate::selector::{Selector, best_separator, pool};

const ROUNDS: usize = 40;
/// After this many rounds, rows are probed even while some samples are unexplained.
const PATIENCE: usize = 12;
/// A set of layouts, one bit each.
type Set = u128;
/// A field with this many special values is better looked up bit by bit.
const MOST_TESTS: usize = 4;
const MOST_VOTES: u32 = 10;
/// The values at which an operand is likeliest to be left out.
const DEFAULTS: [u64; 4] = [0, u64::MAX, 1, 0xff];
const VOTERS: usize = 200;
const MUTANTS: usize = 60;

#[derive(Default)]
pub struct Layouts {
    pub all: Vec<Vec<Template>>,
    /// The words whose flips are known, each with the layout derived from it.
    pub bases: Vec<(Word, usize)>,
    /// For each sample, the layouts that give its operands.
    explaining: Vec<Set>,
    /// Bits that no flip showed to matter, but that settle conflicts.
    voted: u128,
    /// How many bases there were when random words were last tried.
    mutated: usize,
    pub selector: Selector,
    /// For each row, its first word and the layouts that explain all of its words.
    rows: Vec<Option<(Word, Set)>>,
    /// The rows, as words with all else masked, whose layout has met random operands.
    tried: HashSet<(u128, usize, usize)>,
}

impl Layouts {
    /// Asks until one layout explains each row, and random words hold no surprise.
    /// `modifiers` are the bits on which the mnemonic depends.
    pub async fn learn(&mut self, study: &mut Study<'_>, modifiers: u128) {
        for round in 1..=ROUNDS {
            self.explain(study, self.all.len());
            let conflicts = self.tabulate(study);
            let mut bases = self.unexplained(study, 2 * round);
            let (mut probes, voted) = (Vec::new(), self.voted);
            if bases.is_empty() || round > PATIENCE {
                if let Some(&conflict) = conflicts.first() {
                    bases.extend(self.settle(study, conflict, modifiers));
                }
                probes = self.row_probes(study);
            }
            if bases.is_empty() && self.mutated != self.bases.len() {
                self.mutated = self.bases.len();
                probes.extend(self.mutants(study));
            }
            probes.extend(bases.iter().flat_map(|&base| scan(base, PROBED)));
            if !study.ask(probes).await && bases.is_empty() && voted == self.voted {
                break;
            }
            self.derive(study, bases).await;
        }
        self.explain(study, self.all.len());
        // Something that matters was not found, so any row may be wrong.
        if let Some((word, _)) = self.tabulate(study).first() {
            eprintln!("warning: the operands of form {} stay unknown", word.form());
            self.rows.fill(None);
        }
    }

    pub fn lookup(&self) -> Lookup<Vec<Template>> {
        let ranked = self.ranked();
        let rows = self.rows.iter().map(|row| best(&ranked, row.as_ref()?.1));
        let Lookup(key, chosen, rows) = self.selector.clone().lookup(rows.collect());
        Lookup(
            key,
            chosen.iter().map(|&at| self.all[at].clone()).collect(),
            rows,
        )
    }

    /// The layouts, from the one that explains the most samples down.
    fn ranked(&self) -> Vec<usize> {
        let explained = |at: &usize| {
            self.explaining
                .iter()
                .filter(|&set| set >> at & 1 == 1)
                .count()
        };
        let mut ranked: Vec<_> = (0..self.all.len()).collect();
        ranked.sort_by_cached_key(|at| std::cmp::Reverse(explained(at)));
        ranked
    }

    async fn derive(&mut self, study: &mut Study<'_>, bases: Vec<Word>) {
        let zero = zero_uniform(study.oracle.answers().sm);
        let probes = bases
            .iter()
            .flat_map(|&base| Base::new(&study.evidence, base, zero).probes());
        study.ask(probes.collect()).await;
        let known = self.all.len();
        for base in bases {
            let layout = Base::new(&study.evidence, base, zero).templates();
            if self.all.len() < Set::BITS as usize {
                self.bases.push((base, pool(&mut self.all, layout).into()));
            }
        }
        self.explain(study, known);
    }

    /// Tries the layouts from `known` on against the old samples, and all against the new ones.
    fn explain(&mut self, study: &Study, known: usize) {
        let zero = zero_uniform(study.oracle.answers().sm);
        let old = self.explaining.len();
        self.explaining.resize(study.evidence.samples.len(), 0);
        for (at, (word, reading)) in study.evidence.samples.iter().enumerate() {
            for (index, layout) in
                self.all
                    .iter()
                    .enumerate()
                    .skip(if at < old { known } else { 0 })
            {
                let ours = layout
                    .iter()
                    .map(|template| template.read(*word, zero).map(quieted));
                let theirs = reading.operands.iter().copied().map(quieted).map(Some);
                self.explaining[at] |=
                    Set::from(ours.len() == theirs.len() && ours.eq(theirs)) << index;
            }
        }
    }

    /// Up to `count` samples that no layout explains, with different kinds of operands.
    fn unexplained(&self, study: &Study, count: usize) -> Vec<Word> {
        let mut seen = HashSet::default();
        (study.evidence.samples.iter().zip(&self.explaining))
            .filter(|((word, _), set)| **set == 0 && !self.is_base(*word))
            .filter(|((_, reading), _)| {
                let kinds = reading
                    .operands
                    .iter()
                    .map(|o| (std::mem::discriminant(&o.value), o.suffix));
                seen.insert((kinds.collect::<Vec<_>>(), reading.mnemonic))
            })
            .map(|((word, _), _)| *word)
            .take(if self.all.is_empty() { 1 } else { count })
            .take(Set::BITS as usize - self.all.len())
            .collect()
    }

    fn is_base(&self, word: Word) -> bool {
        self.bases.iter().any(|(base, _)| *base == word)
    }

    /// Words to scan so that conflicts go away. Once they are scanned, a vote has to do it, among
    /// the bits that flips may miss: the modifiers, and those whose flip is illegal.
    fn settle(&mut self, study: &Study, conflict: (Word, Word), modifiers: u128) -> Vec<Word> {
        let mut bases = <[Word; 2]>::from(conflict).to_vec();
        bases.retain(|&word| !self.is_base(word));
        if bases.is_empty() && self.voted.count_ones() < MOST_VOTES {
            let candidates = (modifiers | self.risky(study)) & !self.selector.bits & !REUSE;
            let key = self.selector.key();
            let words = study.evidence.samples.iter().map(|(word, _)| *word);
            let row: Vec<_> = (words.zip(self.explaining.iter().copied()))
                .filter(|&(word, set)| set != 0 && key.row(word) == key.row(conflict.0))
                .collect();
            let with_nearest_rival = |&(word, set): &(Word, Set)| {
                let rivals = row.iter().filter(|(_, other)| set & other == 0);
                let distance = |rival: &Word| ((rival.0 ^ word.0) & candidates).count_ones();
                Some((word, rivals.map(|(rival, _)| *rival).min_by_key(distance)?))
            };
            let voters = row.iter().step_by(row.len().div_ceil(VOTERS));
            let mut pairs: Vec<_> = voters.filter_map(with_nearest_rival).collect();
            // Three words can conflict although any two of them share a layout.
            if pairs.is_empty() {
                let own = row
                    .iter()
                    .find(|(word, _)| *word == conflict.1)
                    .map_or(0, |(_, set)| *set);
                let others = row.iter().filter(|(_, set)| set & own != own);
                pairs.extend(others.map(|(other, _)| (*other, conflict.1)));
            }
            self.voted |= best_separator(&pairs, candidates).map_or(0, |bit| 1 << bit);
        }
        bases
    }

    /// The bits whose flip is illegal in some base.
    fn risky(&self, study: &Study) -> u128 {
        bits::union((self.bases.iter()).map(|&(base, _)| study.evidence.illegal_flips(base)))
    }

    /// Fills the rows, and gives the pairs of words in one row that share no layout.
    fn tabulate(&mut self, study: &Study) -> Vec<(Word, Word)> {
        self.selector = self.select(study);
        if self.selector.width() > Selector::WIDEST {
            (self.selector, self.rows) = (Selector::default(), vec![None]);
            return Vec::new();
        }
        let key = self.selector.key();
        self.rows = vec![None; 1 << self.selector.width()];
        let mut narrowed_by = vec![Word(0); self.rows.len()];
        let mut conflicts = Vec::new();
        for (&(word, _), &set) in study.evidence.samples.iter().zip(&self.explaining) {
            let row = key.row(word);
            let (_, common) = self.rows[row].get_or_insert((word, Set::MAX));
            match *common & set {
                0 if *common != 0 && set != 0 => conflicts.push((narrowed_by[row], word)),
                fewer if fewer != *common => narrowed_by[row] = word,
                _ => {}
            }
            *common &= set;
        }
        conflicts
    }

    /// Whatever takes a base out of its own layout: a bit, or a field leaving a special value.
    fn select(&self, study: &Study) -> Selector {
        let evidence = &study.evidence;
        let surprises = |&(base, layout): &(Word, usize)| {
            let surprising = |at: usize| self.explaining[at] >> layout & 1 == 0;
            (
                base,
                bits::filter(PROBED, |bit| {
                    evidence.position(flip(base, bit)).is_some_and(surprising)
                }),
            )
        };
        let surprises: Vec<_> = self.bases.iter().map(surprises).collect();
        let mut selector = Selector::of(self.voted);
        for field in self.fields() {
            let mut tests = Vec::new();
            for &(base, bits) in surprises
                .iter()
                .filter(|(_, bits)| (bits & mask(field)).count_ones() > 1)
            {
                if mask(field) & !bits & !evidence.illegal_flips(base) == 0 {
                    pool(&mut tests, (field, field.of(base)));
                }
            }
            if tests.len() < MOST_TESTS.min(field.1.into()) {
                selector.tests.extend(tests);
            }
        }
        let tests = Selector {
            bits: 0,
            ..selector.clone()
        }
        .key();
        for (base, bits) in surprises {
            selector.bits |=
                bits::filter(bits, |bit| tests.row(flip(base, bit)) == tests.row(base));
        }
        let bits = selector.bits;
        selector
            .tests
            .retain(|(field, _)| mask(*field) & !bits != 0);
        selector
    }

    /// The fields of three bits or more that hold a number, less those within another.
    fn fields(&self) -> Vec<Field> {
        let sums = self
            .sources()
            .filter(|source| !matches!(source, Source::Named(..)));
        let mut fields: Vec<_> = sums
            .flat_map(|source| bits::fields(bits_of(source)))
            .collect();
        fields.sort_unstable();
        fields.dedup();
        let all = fields.clone();
        fields.retain(|&field| {
            field.1 >= 3
                && all
                    .iter()
                    .all(|&other| other == field || mask(field) & !mask(other) != 0)
        });
        fields
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.all.iter().flatten().flat_map(|template| &template.1)
    }

    /// Words for the empty rows, and for the others, each bit of each operand set both ways.
    fn row_probes(&mut self, study: &mut Study) -> Vec<Word> {
        let (key, ranked) = (self.selector.key(), self.ranked());
        let mut probes = Vec::new();
        for (row, state) in self.rows.iter().enumerate() {
            let Some((word, set)) = *state else {
                let mut near: Vec<_> = self.bases.iter().map(|(base, _)| *base).collect();
                near.sort_by_key(|&base| (key.row(base) ^ row).count_ones());
                probes.extend(
                    near.iter()
                        .take(2)
                        .filter_map(|&base| self.selector.word_for(row, base)),
                );
                continue;
            };
            let Some(layout) = best(&ranked, set) else {
                continue;
            };
            let tests = row & ((1 << self.selector.tests.len()) - 1);
            if self
                .tried
                .insert((word.0 & self.selector.bits, tests, layout))
            {
                let sources = self.all[layout].iter().flat_map(|template| &template.1);
                let sums = sources.filter(|source| !matches!(source, Source::Named(..)));
                let (free, noise) = (bits::union(sums.map(bits_of)), study.noise(1));
                let fills = [noise, !noise].map(|fill| splice(word, free, fill));
                probes.extend(
                    fills
                        .into_iter()
                        .filter_map(|word| self.selector.word_for(row, word)),
                );
            }
        }
        probes
    }

    /// Each base with each field at each likely default, and samples with random changes.
    fn mutants(&self, study: &mut Study) -> Vec<Word> {
        let mut probes = Vec::new();
        for field in self.fields() {
            for &(base, _) in &self.bases {
                probes.extend(DEFAULTS.map(|value| deposit(base, mask(field), value)));
            }
        }
        let risky = self.risky(study);
        for round in 0..MUTANTS + 4 * self.all.len() {
            let (word, _) =
                study.evidence.samples[study.random.usize(..study.evidence.samples.len())];
            let changes = study.noise(1 + round as u32 % 2) & !risky | study.noise(4) & risky;
            probes.push(Word(word.0 ^ changes & PROBED));
        }
        probes
    }
}

/// nvdisasm 12 prints a signalling NaN as a quiet one, so the two must count as equal.
fn quieted(mut operand: Operand) -> Operand {
    if let Value::Float(float) = &mut operand.value
        && float.get().is_nan()
    {
        *float = Float::nan(float.get().is_sign_negative(), true);
    }
    operand
}

fn best(ranked: &[usize], set: Set) -> Option<usize> {
    ranked.iter().copied().find(|at| set >> at & 1 == 1)
}
