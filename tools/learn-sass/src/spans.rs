//! Learns which registers a form reads and writes, from nvdisasm's table of life ranges.

use crate::bits::{self, deposit, mask};
use crate::evidence::{Evidence, Study, scan};
use crate::fit::{fit, witnessed};
use crate::layouts::Layouts;
use crate::nvdisasm::Question;
use crate::operands::bits_of;
use crate::sass::lookup::{Field, Lookup};
use crate::sass::table::Span;
use crate::sass::template::{Part, Source, Template};
use crate::sass::{Class, Instruction, Value, Word};
use crate::selector::{Selector, pool};
use crate::spelling::Spelling;

const ROUNDS: usize = 10;
/// How many mnemonics are tried besides one for each modifier.
const MNEMONICS: usize = 48;
/// An integer of more bits than this is an operand's value; one of fewer may be a mask.
const WIDEST_MASK: u32 = 8;

/// The spans read, and the spans written.
type Use = [Vec<Span>; 2];

/// Whether nvdisasm cannot be asked, since the instruction would break up the carrier's code.
pub fn transfers_control(instruction: &Instruction) -> bool {
    match instruction.opcode {
        "BMOV" | "NANOSLEEP" | "RPCMOV" => false,
        "LEPC" | "WARPSYNC" => true,
        opcode => Class::of(opcode) == Class::Control,
    }
}

/// The register that probes put into a field: far from the others, with room for the widest use.
fn marker(first: u8) -> u8 {
    match first {
        24 => 8,
        32 => 32,
        40 => 56,
        16 => 88,
        64 => 112,
        _ => 72,
    }
}

/// Learns the lookups of reads and of writes. `examples` are words that must come out right.
pub async fn learn(
    study: &mut Study<'_>,
    spelling: &Spelling,
    layouts: &Layouts,
    examples: &[Word],
) -> [Lookup<Vec<Span>>; 2] {
    let fields = register_fields(layouts);
    let mut lookups = [(); 2].map(|()| Selector::default().lookup(vec![Some(Vec::new())]));
    if fields.is_empty() {
        return lookups;
    }
    let bits_in = |first| mask(Field(first, 8));
    let mark = |word| {
        (fields.iter()).fold(word, |word, &first| {
            deposit(word, bits_in(first), marker(first).into())
        })
    };
    let candidates =
        candidates(spelling, layouts) & !bits::union(fields.iter().copied().map(bits_in));

    let step = study.mnemonics.len().div_ceil(MNEMONICS);
    let mnemonics = study.mnemonics.iter().step_by(step).map(|(_, word)| word);
    let layout_bases = layouts.bases.iter().map(|(base, _)| base);
    let first = examples
        .iter()
        .chain(&spelling.bases)
        .chain(layout_bases)
        .chain(mnemonics);
    let mut probes: Vec<_> = first.copied().map(mark).collect();
    let (mut evidence, mut bases) = (Evidence::new(), Vec::new());
    for _ in 0..ROUNDS {
        ask(study, &mut evidence, probes, &fields).await;
        let mut wanted = first_of_each_use(&evidence);
        probes = Vec::new();
        for (side, lookup) in lookups.iter_mut().enumerate() {
            let fact = |spans: &Use| spans[side].clone();
            let found = fit(
                &evidence,
                fact,
                &bases,
                witnessed(&evidence, fact, &bases),
                candidates,
            );
            *lookup = found.lookup;
            probes.extend(found.probes);
            wanted.extend(found.bases);
        }
        wanted.retain(|word| !bases.contains(word));
        if wanted.is_empty() && probes.is_empty() {
            break;
        }
        for base in wanted {
            probes.extend(scan(base, candidates));
            pool(&mut bases, base);
        }
    }
    lookups
}

/// The first word for each distinct list of reads, and for each distinct list of writes.
fn first_of_each_use(evidence: &Evidence<Use>) -> Vec<Word> {
    let mut seen = foldhash::HashSet::default();
    (evidence.samples.iter())
        .filter(|(_, [reads, writes])| seen.insert((0, reads)) | seen.insert((1, writes)))
        .map(|(word, _)| *word)
        .collect()
}

/// The first bits of the bytes that name general registers.
fn register_fields(layouts: &Layouts) -> Vec<u8> {
    let mut fields = Vec::new();
    for Template(example, sources) in layouts.all.iter().flatten() {
        for source in sources {
            if let Source::Sum(part, 0, terms) = source
                && let [(Field(first, 8), 1)] = terms[..]
                && matches!(
                    (part, example.value),
                    (Part::Base, _) | (Part::Value, Value::Register(_))
                )
            {
                pool(&mut fields, first);
            }
        }
    }
    fields
}

/// The bits that may change an operand's width: those of modifiers, layouts, names and masks.
fn candidates(spelling: &Spelling, layouts: &Layouts) -> u128 {
    let operands = layouts
        .all
        .iter()
        .flatten()
        .flat_map(|Template(example, sources)| {
            sources
                .iter()
                .filter(|source| match (source, example.value) {
                    (Source::Named(..), _) => true,
                    (_, Value::Integer(_)) => bits_of(source).count_ones() <= WIDEST_MASK,
                    _ => false,
                })
        });
    layouts.selector.bits | spelling.bits() | bits::union(operands.map(bits_of))
}

async fn ask(study: &mut Study<'_>, evidence: &mut Evidence<Use>, words: Vec<Word>, fields: &[u8]) {
    study.ask(words.clone()).await;
    let oracle = study.oracle;
    let read = |word| {
        oracle
            .answers()
            .instruction(word)
            .filter(|_| study.evidence.get(word).is_some())
    };
    let carried = words
        .iter()
        .filter(|&&word| read(word).is_some_and(|i| !transfers_control(&i)));
    oracle
        .ask(Question::Registers, &carried.copied().collect::<Vec<_>>())
        .await;
    for word in words {
        let registers = read(word).and_then(|instruction| {
            if !transfers_control(&instruction) {
                return oracle.answers().registers(word);
            }
            let by_text = instruction.registers(oracle.answers().sm)?;
            Some([by_text.reads, by_text.writes].map(|ranges| ranges.iter().collect()))
        });
        let both =
            |[reads, writes]: [Vec<u8>; 2]| Some([spans(&reads, fields)?, spans(&writes, fields)?]);
        evidence.add(word, registers.and_then(both));
    }
}

/// `None` if a run of registers starts at no field's marker.
fn spans(registers: &[u8], fields: &[u8]) -> Option<Vec<Span>> {
    let span = |run: &[u8]| {
        let first = fields.iter().find(|&&first| marker(first) == run[0])?;
        Some(Span(*first, run.len() as u8))
    };
    registers
        .chunk_by(|low, high| low + 1 == *high)
        .map(span)
        .collect()
}
