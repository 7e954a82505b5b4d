//! Compares a table with nvdisasm on real words, and records test cases.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use foldhash::HashSet;

use crate::bits;
use crate::evidence::flaws;
use crate::nvdisasm::{Nvdisasm, Question};
use crate::sass::{Decoder, Registers, Word};
use crate::spans::transfers_control;

/// nvdisasm takes this many times longer over a word's registers than over its text.
const REGISTER_COST: usize = 20;

/// One comparison: how many words were seen, and an example and count of failures for each form.
#[derive(Default)]
struct Score {
    seen: u64,
    failures: BTreeMap<usize, (u64, String)>,
}

impl Score {
    fn add(&mut self, word: Word, weight: u64, failure: Option<String>) {
        self.seen += weight;
        if let Some(example) = failure {
            let example = format!("{:032x} {example}", word.0);
            self.failures.entry(word.form()).or_insert((0, example)).0 += weight;
        }
    }

    fn compare<T: PartialEq + std::fmt::Debug>(
        &mut self,
        word: Word,
        text: &str,
        ours: T,
        theirs: T,
    ) {
        self.add(
            word,
            1,
            (ours != theirs).then(|| format!("{text}: {ours:?}, not {theirs:?}")),
        );
    }

    /// Prints the score, and says whether nothing failed.
    fn report(&self, name: &str) -> bool {
        let failed: u64 = self.failures.values().map(|(count, _)| count).sum();
        println!("{name}: {} of {}", self.seen - failed, self.seen);
        for (form, (count, example)) in &self.failures {
            println!("  {count:>6} of form {form}, like {example}");
        }
        failed == 0
    }
}

/// Decodes all `words`, and compares about `sample` of the distinct ones, spread evenly over the
/// forms, with nvdisasm. Says whether everything was known and right.
pub fn check(
    decoder: &Decoder,
    nvdisasm: &mut Nvdisasm,
    words: &[(Word, u64)],
    sample: usize,
) -> Result<bool> {
    let [mut known, mut text, mut registers, mut by_text] = [(); 4].map(|()| Score::default());
    let is_known = |word| decoder.decode(word, 0).is_some() && decoder.registers(word).is_some();
    let mut forms = HashSet::default();
    let unknown = words
        .iter()
        .filter(|(word, _)| !is_known(*word) && forms.insert(word.form()));
    let sampled = spread(words, sample);
    nvdisasm.ask(
        Question::Text,
        unknown
            .map(|(word, _)| *word)
            .chain(sampled.clone())
            .collect(),
    )?;
    for &(word, count) in words {
        let describe = || {
            let part = match (decoder.mnemonic(word), decoder.decode(word, 0)) {
                (None, _) => "mnemonic",
                (_, None) => "operands",
                _ => "registers",
            };
            format!("{part} of {}", nvdisasm.text(word).unwrap_or_default().1)
        };
        known.add(word, count, (!is_known(word)).then(describe));
    }
    for word in sampled {
        let (pc, theirs) = nvdisasm.text(word).unwrap_or_default();
        if let Some(ours) = decoder.decode(word, pc) {
            let ours = ours.to_string();
            text.compare(word, "text", ours.trim_end(), theirs);
        }
    }
    for word in ask_registers(nvdisasm, spread(words, sample / REGISTER_COST))? {
        let (Some(theirs), Some(instruction)) =
            (nvdisasm.registers(word), nvdisasm.instruction(word))
        else {
            continue;
        };
        let parsed = instruction.registers(nvdisasm.sm);
        for (score, ours) in [
            (&mut registers, decoder.registers(word)),
            (&mut by_text, parsed),
        ] {
            if let Some(ours) = ours {
                score.compare(word, &instruction.to_string(), &lists(ours), &theirs);
            }
        }
    }
    Ok(known.report("instructions known")
        & text.report("sampled text right")
        & registers.report("sampled registers right")
        & by_text.report("registers right when judged by text"))
}

/// Flips a few bits in `sample` words. Reports whether the illegal ones are refused, and gives
/// the legal ones.
pub fn fuzz(
    decoder: &Decoder,
    nvdisasm: &mut Nvdisasm,
    words: &[(Word, u64)],
    sample: usize,
) -> Result<Vec<(Word, u64)>> {
    let mut random = fastrand::Rng::with_seed(0);
    let mutate = |word| {
        let flips = 0..random.u8(1..=5);
        bits::plain(flips.fold(word, |word, _| bits::flip(word, random.u8(32..91))))
    };
    let mutants: Vec<_> = spread(words, sample).into_iter().map(mutate).collect();
    nvdisasm.ask(Question::Text, mutants.clone())?;
    let is_legal = |word: &Word| {
        nvdisasm
            .text(*word)
            .is_some_and(|(_, text)| flaws(text) == 0)
    };
    let (legal, illegal): (Vec<_>, Vec<_>) = mutants.into_iter().partition(is_legal);
    let mut refused = Score::default();
    for word in illegal {
        refused.add(
            word,
            1,
            decoder.decode(word, 0).map(|ours| ours.to_string()),
        );
    }
    refused.report("illegal words refused");
    Ok(legal.into_iter().map(|word| (word, 1)).collect())
}

/// A line for each form and mnemonic in `words`, with what nvdisasm says about its commonest word.
pub fn record(decoder: &Decoder, nvdisasm: &mut Nvdisasm, words: &[(Word, u64)]) -> Result<String> {
    let mut chosen = BTreeMap::new();
    for &(word, count) in words {
        let mnemonic = decoder.mnemonic(word).map(|mnemonic| mnemonic.to_string());
        let best = chosen
            .entry((mnemonic, word.form()))
            .or_insert((count, word));
        *best = (count, word).max(*best);
    }
    // Every form stays, and a further mnemonic only if it has a modifier that its opcode has not shown.
    let (mut forms, mut modifiers) = (HashSet::default(), HashSet::default());
    let mut words: Vec<_> = chosen.into_values().map(|(_, word)| word).collect();
    words.retain(|&word| {
        let names = decoder
            .mnemonic(word)
            .map(|mnemonic| mnemonic.modifiers)
            .unwrap_or_default();
        let is_new =
            |new, name: &&'static str| modifiers.insert((decoder.opcode(word), *name)) | new;
        names.iter().fold(forms.insert(word.form()), is_new)
    });
    ask_registers(nvdisasm, words.clone())?;
    let mut lines = String::new();
    for word in words {
        if let Some((pc, text)) = nvdisasm.text(word) {
            write!(lines, "{:032x} {pc:x} {text}", word.0)?;
            for list in nvdisasm.registers(word).iter().flatten() {
                let runs = list.chunk_by(|low, high| low + 1 == *high);
                let runs: String = runs
                    .map(|run| format!(" {}+{}", run[0], run.len()))
                    .collect();
                write!(lines, " ;{runs}")?;
            }
            lines.push('\n');
        }
    }
    Ok(lines)
}

/// Asks for the registers of those `words` that can be asked about, and gives them.
fn ask_registers(nvdisasm: &mut Nvdisasm, mut words: Vec<Word>) -> Result<Vec<Word>> {
    nvdisasm.ask(Question::Text, words.clone())?;
    words.retain(|&word| {
        nvdisasm
            .instruction(word)
            .is_some_and(|i| !transfers_control(&i))
    });
    nvdisasm.ask(Question::Registers, words.clone())?;
    Ok(words)
}

/// About `count` random words, taken from each form in turn, so that rare forms are well covered.
fn spread(words: &[(Word, u64)], count: usize) -> Vec<Word> {
    let mut words: Vec<_> = words.iter().map(|(word, _)| *word).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut words);
    let mut taken = vec![0_u32; Word::FORMS];
    let mut turns: Vec<_> = (words.into_iter())
        .map(|word| {
            taken[word.form()] += 1;
            (taken[word.form()], word)
        })
        .collect();
    if count < turns.len() {
        turns.select_nth_unstable(count);
    }
    turns
        .into_iter()
        .take(count)
        .map(|(_, word)| word)
        .collect()
}

fn lists(Registers { reads, writes }: Registers) -> [Vec<u8>; 2] {
    [reads, writes].map(|ranges| ranges.iter().collect())
}
