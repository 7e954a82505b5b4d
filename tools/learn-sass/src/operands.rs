//! Works out where each operand of one word comes from, by what each flipped bit does to it.

use crate::bits::{self, PROBED, flip, mask, variants};
use crate::evidence::{Evidence, Reading};
use crate::sass::lookup::Field;
use crate::sass::table::Name;
use crate::sass::template::{Format, Label, Part, Source, Template};
use crate::sass::{Operand, RZ, Value, Word};
use crate::selector::Selector;

const NUMBERS: [Part; 4] = [Part::Value, Part::Base, Part::Uniform, Part::Offset];
const FLAGS: [Part; 5] = [
    Part::Negated,
    Part::Absolute,
    Part::Inverted,
    Part::Reuse,
    Part::Unsigned,
];
const LABELS: [Label; 3] = [Label::Name, Label::Suffix, Label::BaseSuffix];
const FORMATS: [Format; 4] = [Format::F32, Format::F64, Format::F16, Format::Bf16];
/// The names of special registers need the most bits.
const WIDEST_NAME: u32 = 9;

/// A legal word whose flips have been asked about.
pub struct Base<'a> {
    evidence: &'a Evidence<Reading>,
    word: Word,
    reading: &'a Reading,
    /// The flips that keep the number and the kinds of the operands.
    flips: Vec<(u8, &'a Reading)>,
    zero_uniform: u8,
}

impl<'a> Base<'a> {
    pub fn new(evidence: &'a Evidence<Reading>, word: Word, zero_uniform: u8) -> Self {
        let reading = evidence.get(word).expect("a base is legal");
        let flips = bits::each(PROBED)
            .filter_map(|bit| Some((bit, evidence.get(flip(word, bit))?)))
            .filter(|(_, other)| is_alike(reading, other))
            .collect();
        Base {
            evidence,
            word,
            reading,
            flips,
            zero_uniform,
        }
    }

    /// The words that [`Base::templates`] needs besides the flips.
    pub fn probes(&self) -> Vec<Word> {
        let mut probes = Vec::new();
        for at in 0..self.reading.operands.len() {
            for label in LABELS {
                probes.extend(variants(self.word, self.label_bits(at, label)));
            }
            for part in NUMBERS {
                let detours = self.detours(&self.weights(at, part));
                probes.extend(detours.into_iter().map(|(from, bit)| flip(from, bit)));
            }
        }
        probes
    }

    /// Templates that give this word's operands, and those of as many flips as they can.
    pub fn templates(&self) -> Vec<Template> {
        (0..self.reading.operands.len())
            .map(|at| self.template(at))
            .collect()
    }

    fn template(&self, at: usize) -> Template {
        let sums = NUMBERS
            .into_iter()
            .chain(FLAGS)
            .filter_map(|part| self.sum(at, part));
        let names = LABELS.into_iter().filter_map(|label| self.names(at, label));
        let sources: Vec<_> = sums.chain(self.float(at)).chain(names).collect();
        // With what varies blanked out, equal templates compare equal.
        let mut example = self.reading.operands[at];
        for source in &sources {
            match source {
                Source::Sum(part, ..) => part.set(&mut example, 0, self.zero_uniform),
                Source::Float(..) => example.value = Value::Float(0.0.into()),
                Source::Named(Label::Name, _) => example.value = Value::Name("_"),
                Source::Named(label, _) => label
                    .of(&mut example)
                    .into_iter()
                    .for_each(|name| *name = ""),
            }
        }
        Template(example, sources)
    }

    /// What `bit` adds to a number, seen by flipping it in `from`.
    fn weight(&self, at: usize, part: Part, from: Word, bit: u8) -> Option<(u8, i64)> {
        // A bit that changes the mnemonic changes how an operand is read; it is no digit of it.
        let number = |word| {
            let other = self.evidence.get(word)?;
            (other.mnemonic == self.reading.mnemonic && is_alike(self.reading, other))
                .then(|| get(part, &other.operands[at], self.zero_uniform))?
        };
        let [clear, set] = [from.0 & !(1 << bit), from.0 | 1 << bit].map(Word);
        let weight = number(set)?.wrapping_sub(number(clear)?);
        weight
            .unsigned_abs()
            .is_power_of_two()
            .then_some((bit, weight))
    }

    fn weights(&self, at: usize, part: Part) -> Vec<(u8, i64)> {
        let own = get(part, &self.reading.operands[at], self.zero_uniform);
        (self.flips.iter())
            .filter(|(_, other)| get(part, &other.operands[at], self.zero_uniform) != own)
            .filter_map(|&(bit, _)| self.weight(at, part, self.word, bit))
            .collect()
    }

    /// A digit stays hidden if its flip gives a value that is not printed, as P6 gives PT. These
    /// are the bits that may be hidden so, each with another word in which to flip it.
    fn detours(&self, weights: &[(u8, i64)]) -> Vec<(Word, u8)> {
        let digits = bits::union(weights.iter().map(|(bit, _)| 1 << bit));
        let shown = bits::union(self.flips.iter().map(|(bit, _)| 1 << bit));
        bits::each((digits << 1 | digits >> 1) & PROBED & !shown)
            .map(|bit| (flip(self.word, weights[0].0), bit))
            .collect()
    }

    fn sum(&self, at: usize, part: Part) -> Option<Source> {
        let value = get(part, &self.reading.operands[at], self.zero_uniform)?;
        let mut weights = self.weights(at, part);
        let hidden = self.detours(&weights).into_iter();
        weights.extend(hidden.filter_map(|(from, bit)| self.weight(at, part, from, bit)));
        weights.sort_unstable();
        // Of two bits with one weight, only one that continues a field is believed.
        let all = weights.clone();
        weights.retain(|&(bit, weight)| {
            let rivals = all
                .iter()
                .filter(|(_, other)| other.unsigned_abs() == weight.unsigned_abs());
            rivals.count() == 1
                || all.contains(&(bit + 1, weight.wrapping_mul(2)))
                || all.contains(&(bit - 1, weight / 2))
        });
        let mut terms: Vec<(Field, i64)> = Vec::new();
        for (bit, weight) in weights {
            match terms.last_mut() {
                Some((Field(first, len), lowest))
                    if *first + *len == bit
                        && lowest.checked_shl((*len).into()) == Some(weight) =>
                {
                    *len += 1
                }
                _ => terms.push((Field(bit, 1), weight)),
            }
        }
        let constant = terms.iter().fold(value, |rest, (field, weight)| {
            rest.wrapping_sub(weight.wrapping_mul(field.of(self.word) as i64))
        });
        (!terms.is_empty()).then_some(Source::Sum(part, constant, terms))
    }

    fn float(&self, at: usize) -> Option<Source> {
        let value = self.reading.operands[at].value;
        let gives = |(format, first): (Format, u8), word, value| {
            Value::Float(format.read(word, first)) == value
        };
        let explained = |&place: &(Format, u8)| {
            let changed = self
                .flips
                .iter()
                .filter(|(_, other)| other.operands[at].value != value);
            changed
                .filter(|(bit, other)| {
                    gives(place, flip(self.word, *bit), other.operands[at].value)
                })
                .count()
        };
        (FORMATS.into_iter())
            .flat_map(|format| (16..=72).step_by(8).map(move |first| (format, first)))
            .filter(|&place| gives(place, self.word, value) && explained(&place) > 0)
            .max_by_key(explained)
            .map(|(format, first)| Source::Float(format, first))
    }

    fn names(&self, at: usize, label: Label) -> Option<Source> {
        let bits = Some(self.label_bits(at, label)).filter(|&bits| bits != 0)?;
        let rows = variants(self.word, bits).map(|word| {
            let other = self
                .evidence
                .get(word)
                .filter(|other| is_alike(self.reading, other))?;
            name(label, other.operands[at])
        });
        Some(Source::Named(
            label,
            Selector::of(bits).lookup(rows.collect()),
        ))
    }

    fn label_bits(&self, at: usize, label: Label) -> u128 {
        let own = name(label, self.reading.operands[at]);
        let changing = self
            .flips
            .iter()
            .filter(|(_, other)| name(label, other.operands[at]) != own);
        let seen = bits::union(changing.map(|(bit, _)| 1 << bit));
        [
            bits::with_neighbours(seen, self.evidence.illegal_flips(self.word)),
            seen,
        ]
        .into_iter()
        .find(|bits| bits.count_ones() <= WIDEST_NAME)
        .unwrap_or(0)
    }
}

/// The bits that a source reads.
pub fn bits_of(source: &Source) -> u128 {
    match source {
        Source::Sum(_, _, terms) => bits::union(terms.iter().map(|(field, _)| mask(*field))),
        Source::Float(format, first) => {
            let (exponent, fraction) = format.widths();
            mask(Field(*first, (1 + exponent + fraction) as u8))
        }
        Source::Named(_, names) => bits::union(names.0.0.iter().copied().map(mask)),
    }
}

fn is_alike(one: &Reading, other: &Reading) -> bool {
    let kind = |operand: &Operand| {
        let prefix = match operand.value {
            Value::Memory { prefix, .. } => prefix,
            _ => "",
        };
        let parts = NUMBERS.map(|part| get(part, operand, RZ).is_some());
        (std::mem::discriminant(&operand.value), prefix, parts)
    };
    one.operands
        .iter()
        .map(kind)
        .eq(other.operands.iter().map(kind))
}

fn name(label: Label, mut operand: Operand) -> Option<Name> {
    label.of(&mut operand).map(|name| Name(name))
}

/// The inverse of `Part::set`.
fn get(part: Part, operand: &Operand, zero_uniform: u8) -> Option<i64> {
    let uniform = |index| i64::from(if index == RZ { zero_uniform } else { index });
    match (part, operand.value) {
        (Part::Negated, _) => Some(operand.negated.into()),
        (Part::Absolute, _) => Some(operand.absolute.into()),
        (Part::Inverted, _) => Some(operand.inverted.into()),
        (Part::Reuse, _) => Some(operand.reuse.into()),
        (Part::Unsigned, _) => Some(operand.unsigned.into()),
        (Part::Value, value) => match value {
            Value::Integer(number) | Value::Target(number) => Some(number),
            Value::Uniform(index) => Some(uniform(index)),
            Value::Memory { descriptor, .. } => descriptor.map(uniform),
            Value::Register(index)
            | Value::Predicate(index)
            | Value::UniformPredicate(index)
            | Value::Constant { bank: index, .. } => Some(index.into()),
            Value::Float(_) | Value::Name(_) => None,
        },
        (_, Value::Constant { address, .. } | Value::Memory { address, .. }) => match part {
            Part::Base => address.base.map(i64::from),
            Part::Uniform => address.uniform.map(uniform),
            _ => Some(address.offset),
        },
        _ => None,
    }
}
