//! Learns a form's mnemonic as a row of independent lookups, one for each group of modifiers.

use crate::bits::{self, PROBED, REUSE, splice, variants};
use crate::evidence::{Study, scan};
use crate::fit::{fit, witnessed};
use crate::sass::Word;
use crate::sass::lookup::Lookup;
use crate::sass::table::Name;
use crate::selector::pool;

const ROUNDS: usize = 12;
/// Up to this many bits are tried in every combination; of more, each run of `WINDOW`.
const EXHAUSTIVE: usize = 9;
/// The same where several flips are illegal, since legal words may then lie far apart.
const EXHAUSTIVE_IF_SPARSE: usize = 12;
const WINDOW: usize = 5;
const MUTANTS: usize = 150;

/// Modifiers that are printed next to each other, and the bits that choose among them.
#[derive(Clone, Default)]
struct Group {
    names: Vec<Name>,
    support: u128,
}

/// A modifier, a word that has it, and the bits whose flip takes it away.
struct Modifier {
    name: Name,
    example: Word,
    support: u128,
}

#[derive(Default)]
pub struct Spelling {
    /// The opcode's lookup, and then the modifiers'.
    pub lookups: Vec<Lookup<Vec<Name>>>,
    /// The words whose flips are known.
    pub bases: Vec<Word>,
    /// The bits whose combinations have been tried.
    explored: u128,
}

impl Spelling {
    /// Asks until the lookups explain all the evidence, and random words hold no surprise.
    pub async fn learn(&mut self, study: &mut Study<'_>) {
        let (first, reading) = &study.evidence.samples[0];
        let (first, mnemonic) = (*first, reading.mnemonic);
        study.ask(scan(first, PROBED).collect()).await;
        let operands = study.evidence.get(first).map(|reading| &reading.operands);
        let flipped = PROBED
            & !REUSE
            & !study.evidence.flips(first, |other| {
                other.mnemonic == mnemonic && Some(&other.operands) != operands
            });
        pool(&mut self.bases, first);

        for round in 1..=ROUNDS {
            let known = self.bases.len();
            let mut probes = self.fit(study);
            let relevant = self.relevant(study) & !REUSE;
            if relevant != self.explored || known < self.bases.len() {
                probes.extend(self.explore(study, relevant, flipped));
                self.explored = relevant;
            }
            probes.extend(
                self.bases
                    .iter()
                    .flat_map(|&base| scan(base, flipped | relevant)),
            );
            if round == ROUNDS || !study.ask(probes).await && known == self.bases.len() {
                break;
            }
        }
    }

    /// The bits on which the mnemonic depends.
    pub fn bits(&self) -> u128 {
        let fields = self.lookups.iter().flat_map(|lookup| &lookup.0.0);
        bits::union(fields.copied().map(bits::mask))
    }

    /// The bits that have been seen to change the mnemonic or to be illegal.
    pub fn relevant(&self, study: &Study) -> u128 {
        let illegal = self
            .bases
            .iter()
            .map(|&base| study.evidence.illegal_flips(base));
        witnessed(&study.evidence, |reading| reading.mnemonic, &self.bases) | bits::union(illegal)
    }

    /// Words that may show modifiers which no single flip reaches.
    fn explore(&self, study: &mut Study, relevant: u128, flipped: u128) -> Vec<Word> {
        let mut probes = Vec::new();
        if relevant != self.explored {
            let each: Vec<u128> = bits::each(relevant).map(|bit| 1 << bit).collect();
            let illegal = study.evidence.illegal_flips(self.bases[0]) & relevant;
            let most = if illegal.count_ones() > 2 {
                EXHAUSTIVE_IF_SPARSE
            } else {
                EXHAUSTIVE
            };
            let width = if each.len() <= most {
                each.len().max(1)
            } else {
                WINDOW
            };
            for window in each.windows(width) {
                probes.extend(variants(self.bases[0], bits::union(window.iter().copied())));
            }
        }
        for round in 0..MUTANTS.min(8 << relevant.count_ones().min(8).saturating_sub(2)) {
            let base = self.bases[study.random.usize(..self.bases.len())];
            let changes = study.noise(1 + round as u32 % 3) & relevant;
            probes.push(Word(
                base.0 ^ changes ^ study.noise(2) & flipped & !relevant,
            ));
        }
        probes
    }

    /// Fits the lookups to the evidence, picks further bases, and says what else to ask.
    fn fit(&mut self, study: &Study) -> Vec<Word> {
        let Study {
            evidence,
            mnemonics,
            ..
        } = study;
        let modifiers = self.modifiers(study);
        let before = precedence(study, &modifiers);
        let mut probes = Vec::new();
        for (at, one) in modifiers.iter().enumerate() {
            // Two modifiers must be seen together, if they can be, to tell which comes first.
            let unordered = (0..at).filter(|&other| !before[at][other] && !before[other][at]);
            probes.extend(unordered.map(|other| {
                splice(
                    one.example,
                    modifiers[other].support,
                    modifiers[other].example.0,
                )
            }));
        }

        let opcodes = mnemonics.iter().map(|(names, _)| names[..1].to_vec());
        let mut parts = vec![(opcodes.collect::<Vec<_>>(), 0)];
        for Group { names, support } in groups(&modifiers, &before) {
            let within = |(all, _): &(Vec<Name>, _)| {
                all[1..]
                    .iter()
                    .copied()
                    .filter(|name| names.contains(name))
                    .collect()
            };
            parts.push((mnemonics.iter().map(within).collect(), support));
        }
        let relevant = self.relevant(study);
        let mut bases: Vec<_> = modifiers.iter().map(|modifier| modifier.example).collect();
        self.lookups.clear();
        for (part, support) in parts {
            let fact = |reading: &crate::evidence::Reading| &part[reading.mnemonic];
            let support = support | witnessed(evidence, fact, &self.bases);
            let found = fit(evidence, fact, &self.bases, support, relevant);
            let Lookup(key, values, rows) = found.lookup;
            self.lookups
                .push(Lookup(key, values.into_iter().cloned().collect(), rows));
            probes.extend(found.probes);
            bases.extend(found.bases);
        }
        for base in bases {
            pool(&mut self.bases, base);
        }
        probes
    }

    fn modifiers(&self, study: &Study) -> Vec<Modifier> {
        let Study {
            evidence,
            mnemonics,
            ..
        } = study;
        let varying = evidence.varying();
        let mut modifiers: Vec<Modifier> = Vec::new();
        for (mnemonic, (names, example)) in mnemonics.iter().enumerate() {
            for &name in &names[1..] {
                if modifiers.iter().all(|known| known.name != name) {
                    let count = |at: usize| mnemonics[at].0.iter().filter(|&&n| n == name).count();
                    let support =
                        evidence.flips(*example, |other| count(other.mnemonic) != count(mnemonic));
                    let doubtful = evidence.illegal_flips(*example) & varying;
                    modifiers.push(Modifier {
                        name,
                        example: *example,
                        support: bits::with_neighbours(support, doubtful),
                    });
                }
            }
        }
        modifiers
    }
}

/// For each pair of modifiers, whether the first is printed before the second, transitively.
fn precedence(study: &Study, modifiers: &[Modifier]) -> Vec<Vec<bool>> {
    let count = modifiers.len();
    let position = |name: &Name| modifiers.iter().position(|known| known.name == *name);
    let mut before = vec![vec![false; count]; count];
    for (names, _) in &study.mnemonics {
        let positions: Vec<_> = names[1..].iter().filter_map(position).collect();
        for pair in positions.windows(2) {
            before[pair[0]][pair[1]] = true;
        }
    }
    for via in 0..count {
        let onward = before[via].clone();
        for row in before.iter_mut().filter(|row| row[via]) {
            row.iter_mut()
                .zip(&onward)
                .for_each(|(own, onward)| *own |= onward);
        }
    }
    before
}

/// Orders the modifiers as they are printed. Those with no one order, like the two types of a
/// conversion, share a group, and so do neighbours that depend on the same bits.
fn groups(modifiers: &[Modifier], before: &[Vec<bool>]) -> Vec<Group> {
    let mut left: Vec<_> = (0..modifiers.len()).collect();
    let mut groups: Vec<Group> = Vec::new();
    loop {
        let last = groups.last().map_or(0, |group| group.support);
        let is_ready = |&&at: &&usize| {
            left.iter()
                .all(|&other| !before[other][at] || before[at][other])
        };
        let distance = |&&at: &&usize| {
            let support = modifiers[at].support;
            (support & last == 0, (support ^ last).count_ones())
        };
        let Some(&next) = left.iter().filter(is_ready).min_by_key(distance) else {
            return groups;
        };
        let mut group = Group::default();
        for at in left.extract_if(.., |&mut at| at == next || before[at][next]) {
            group.names.push(modifiers[at].name);
            group.support |= modifiers[at].support;
        }
        match groups.last_mut() {
            Some(previous) if [last, group.support].contains(&(last | group.support)) => {
                previous.names.extend(group.names);
                previous.support |= group.support;
            }
            _ => groups.push(group),
        }
    }
}
