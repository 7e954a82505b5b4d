//! What nvdisasm has said about the words of one form.

use foldhash::HashMap;

use crate::bits::{self, flip};
use crate::nvdisasm::Question;
use crate::oracle::Oracle;
use crate::sass::alias::alias;
use crate::sass::table::Name;
use crate::sass::{Mnemonic, Operand, Word};

/// Words that were asked about, and the answers for the legal ones.
pub struct Evidence<T> {
    /// In the order of asking, so real words come first.
    pub samples: Vec<(Word, T)>,
    pub illegal: Vec<Word>,
    positions: HashMap<Word, Option<usize>>,
}

impl<T> Evidence<T> {
    pub fn new() -> Self {
        Evidence {
            samples: Vec::new(),
            illegal: Vec::new(),
            positions: HashMap::default(),
        }
    }

    pub fn add(&mut self, word: Word, answer: Option<T>) {
        self.positions.entry(word).or_insert_with(|| {
            self.illegal.extend(answer.is_none().then_some(word));
            self.samples.push((word, answer?));
            Some(self.samples.len() - 1)
        });
    }

    pub fn has(&self, word: Word) -> bool {
        self.positions.contains_key(&word)
    }

    pub fn position(&self, word: Word) -> Option<usize> {
        *self.positions.get(&word)?
    }

    pub fn get(&self, word: Word) -> Option<&T> {
        Some(&self.samples[self.position(word)?].1)
    }

    /// The bits whose flip in `base` is known to be illegal.
    pub fn illegal_flips(&self, base: Word) -> u128 {
        bits::filter(bits::PROBED, |bit| {
            self.positions.get(&flip(base, bit)) == Some(&None)
        })
    }

    /// The bits whose flip in `base` is legal and gives an answer that passes a test.
    pub fn flips(&self, base: Word, test: impl Fn(&T) -> bool) -> u128 {
        bits::filter(bits::PROBED, |bit| {
            self.get(flip(base, bit)).is_some_and(&test)
        })
    }

    /// The bits that are not the same in all legal words.
    pub fn varying(&self) -> u128 {
        bits::union(
            self.samples
                .windows(2)
                .map(|pair| pair[0].0.0 ^ pair[1].0.0),
        )
    }
}

/// The text of a legal word.
pub struct Reading {
    /// A position in `Study::mnemonics`.
    pub mnemonic: usize,
    pub operands: Box<[Operand]>,
}

/// The text of one form's words, and the means to ask for more.
pub struct Study<'a> {
    pub oracle: &'a Oracle,
    pub evidence: Evidence<Reading>,
    /// Each distinct mnemonic, opcode first, with the first word that had it.
    pub mnemonics: Vec<(Vec<Name>, Word)>,
    positions: HashMap<Vec<Name>, usize>,
    /// Whether a warning has been given for this form.
    misprinted: bool,
    /// Seeded by the form, so that a second run asks the same questions.
    pub random: fastrand::Rng,
}

impl<'a> Study<'a> {
    pub fn new(oracle: &'a Oracle, form: usize) -> Self {
        Study {
            oracle,
            evidence: Evidence::new(),
            mnemonics: Vec::new(),
            positions: HashMap::default(),
            misprinted: false,
            random: fastrand::Rng::with_seed(form as u64),
        }
    }

    /// Asks about `words`, and says whether any was new.
    pub async fn ask(&mut self, mut words: Vec<Word>) -> bool {
        words.retain(|&word| !self.evidence.has(word));
        self.oracle.ask(Question::Text, &words).await;
        for &word in &words {
            let reading = self.read(word);
            self.evidence.add(word, reading);
        }
        !words.is_empty()
    }

    /// Random bits, each set once in 2 to the power of `rarity`.
    pub fn noise(&mut self, rarity: u32) -> u128 {
        (0..rarity).fold(u128::MAX, |bits, _| bits & self.random.u128(..))
    }

    /// Text that names an invalid value, or that we would print otherwise, counts as illegal.
    fn read(&mut self, word: Word) -> Option<Reading> {
        let answers = self.oracle.answers();
        let (_, text) = answers.text(word)?;
        let instruction = answers.instruction(word)?;
        if flaws(text) > 0 {
            return None;
        }
        if instruction.target().is_none() && instruction.to_string() != text {
            if !std::mem::replace(&mut self.misprinted, true) {
                eprintln!("warning: `{text}` would print as `{instruction}`");
            }
            return None;
        }
        let mnemonic = Mnemonic {
            opcode: instruction.opcode,
            modifiers: instruction.modifiers,
        };
        let alias = alias(word, &mnemonic);
        let modifiers = mnemonic
            .modifiers
            .iter()
            .filter(|&&name| Some(name) != alias);
        let names = [&mnemonic.opcode].into_iter().chain(modifiers);
        let position = self.positions.entry(names.copied().map(Name).collect());
        Some(Reading {
            mnemonic: *position.or_insert_with_key(|names| {
                self.mnemonics.push((names.clone(), word));
                self.mnemonics.len() - 1
            }),
            operands: instruction.operands.into_iter().collect(),
        })
    }
}

/// How many values in a text are ones that nvdisasm accepts but has no name for.
pub fn flaws(text: &str) -> usize {
    text.matches("INVALID").count() + text.matches("???").count()
}

/// `base` with each of `bits` flipped in turn.
pub fn scan(base: Word, bits: u128) -> impl Iterator<Item = Word> {
    bits::each(bits).map(move |bit| flip(base, bit))
}
