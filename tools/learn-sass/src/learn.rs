//! Learns every form of one architecture, and gathers them into a table.

use anyhow::Result;
use foldhash::HashSet;
use serde::Serialize;

use crate::bits::{self, GUARD, PROBED};
use crate::evidence::Study;
use crate::layouts::Layouts;
use crate::nvdisasm::Question;
use crate::oracle::Oracle;
use crate::sass::lookup::{Field, Lookup};
use crate::sass::table::{Form, Name, Span, Table};
use crate::sass::template::Template;
use crate::sass::{Decoder, Word};
use crate::selector::pool;
use crate::spelling::Spelling;
use crate::{illegal, seeds, spans};

/// How often a form is learned again with the real words that it does not know yet.
const ATTEMPTS: usize = 3;

/// `ALD` and `AST`, of graphics shaders. On some of their words, nvdisasm gives up a whole batch.
const AMBIGUOUS: [usize; 2] = [0x321, 0x322];

/// A form whose pieces are not yet shared with other forms.
struct Learned {
    form: usize,
    uniform: bool,
    fixed: Vec<(Field, u64)>,
    illegal: Vec<Vec<(Field, u64)>>,
    mnemonic: Vec<Lookup<Vec<Name>>>,
    layout: Lookup<Vec<Template>>,
    spans: [Lookup<Vec<Span>>; 2],
}

/// The table `old` with `forms` learned anew, given distinct real words, the commonest first.
pub fn learn(oracle: &Oracle, real: &[Word], forms: &[usize], old: &Table) -> Result<Table> {
    let mut by_form = vec![Vec::new(); Word::FORMS];
    for word in real {
        by_form[word.form()].push(*word);
    }
    let diverse: Vec<_> = by_form.iter().cloned().map(seeds::diverse).collect();
    // Before sm_75, nvdisasm ignores bit 91, which would only repeat every form.
    let count = if oracle.answers().sm < 75 {
        Word::FORMS / 2
    } else {
        Word::FORMS
    };
    let is_learned = |form| form < count && !AMBIGUOUS.contains(&form);
    let tasks = forms
        .iter()
        .filter(|&&form| is_learned(form))
        .map(|&form| learn_form(oracle, form, &by_form[form], &diverse));
    let new = oracle.run(tasks)?.into_iter().flatten();
    let kept = (old.forms.iter()).filter(|it| !forms.contains(&it.form.into()));
    let mut all: Vec<_> = kept.map(|it| Learned::of(it, old)).chain(new).collect();
    all.sort_by_key(|learned| learned.form);
    let mut table = Table::default();
    for learned in all {
        learned.add_to(&mut table);
    }
    Ok(table)
}

async fn learn_form(
    oracle: &Oracle,
    form: usize,
    real: &[Word],
    diverse: &[Vec<Word>],
) -> Option<Learned> {
    let mut study = Study::new(oracle, form);
    let mut examples = diverse[form].clone();
    let mut seeds: Vec<_> = examples
        .iter()
        .copied()
        .chain(seeds::invented(form))
        .collect();
    study.ask(seeds.clone()).await;
    let borrowed = seeds::borrowed(form, diverse);
    study.ask(borrowed.clone()).await;
    seeds.extend(borrowed);
    if study.evidence.samples.is_empty() {
        seeds.extend(seeds::dense(form));
        study.ask(seeds.clone()).await;
    }
    if study.evidence.samples.is_empty() {
        seeds::repair(&mut study, seeds).await;
    }
    let (first, _) = *study.evidence.samples.first()?;
    let guarded = Word(first.0 & !GUARD);
    oracle.ask(Question::Text, &[guarded]).await;
    let guard = oracle
        .answers()
        .instruction(guarded)
        .and_then(|guarded| guarded.guard);

    let (mut spelling, mut layouts) = (Spelling::default(), Layouts::default());
    let mut mnemonics = HashSet::default();
    examples.retain(|&word| {
        (study.evidence.get(word))
            .is_some_and(|reading| mnemonics.insert((reading.mnemonic, reading.operands.len())))
    });
    for attempt in 1.. {
        spelling.learn(&mut study).await;
        layouts.learn(&mut study, spelling.bits()).await;
        let spans = spans::learn(&mut study, &spelling, &layouts, &examples).await;
        // The others' probes may have met new modifiers.
        spelling.learn(&mut study).await;
        let fixed = bits::fields(PROBED & !bits::REUSE & !study.evidence.varying());
        let mut learned = Learned {
            form,
            uniform: guard.is_some_and(|guard| guard.uniform),
            fixed: fixed
                .into_iter()
                .map(|field| (field, field.of(first)))
                .collect(),
            illegal: Vec::new(),
            mnemonic: spelling.lookups.clone(),
            layout: layouts.lookup(),
            spans,
        };
        let sm = oracle.answers().sm;
        let lenient = learned.decoder(sm);
        let modifiers = spelling.relevant(&study) | layouts.selector.bits;
        learned.illegal = illegal::learn(&mut study, modifiers, |word| {
            lenient.decode(word, 0).is_some()
        })
        .await;
        let mut unknown = learned.unknown(real, sm);
        study.ask(unknown.clone()).await;
        unknown.retain(|&word| study.evidence.get(word).is_some());
        if unknown.is_empty() || attempt == ATTEMPTS {
            return Some(learned);
        }
        examples.extend(unknown);
    }
    None
}

impl Learned {
    /// Undoes [`Learned::add_to`].
    fn of(form: &Form, table: &Table) -> Learned {
        fn pieces<T: Clone>(all: &[T], positions: &[u16]) -> Vec<T> {
            let piece = |&at: &u16| all[usize::from(at)].clone();
            positions.iter().map(piece).collect()
        }
        let Lookup(key, layouts, rows) = table.layouts[usize::from(form.layout)].clone();
        let layouts = layouts.iter().map(|it| pieces(&table.templates, it));
        Learned {
            form: form.form.into(),
            uniform: form.uniform,
            fixed: form.fixed.clone(),
            illegal: form.illegal.clone(),
            mnemonic: pieces(&table.spellings, &form.mnemonic),
            layout: Lookup(key, layouts.collect(), rows),
            spans: [form.reads, form.writes].map(|at| table.spans[usize::from(at)].clone()),
        }
    }

    fn add_to(&self, table: &mut Table) {
        let Lookup(key, layouts, rows) = self.layout.clone();
        let mut positions = |layout: Vec<_>| {
            layout
                .into_iter()
                .map(|template| pool(&mut table.templates, template))
                .collect()
        };
        let layout = Lookup(key, layouts.into_iter().map(&mut positions).collect(), rows);
        let [reads, writes] = self
            .spans
            .clone()
            .map(|spans| pool(&mut table.spans, spans));
        let spellings = self
            .mnemonic
            .iter()
            .map(|part| pool(&mut table.spellings, part.clone()));
        table.forms.push(Form {
            form: self.form as u16,
            mnemonic: spellings.collect(),
            layout: pool(&mut table.layouts, layout),
            reads,
            writes,
            uniform: self.uniform,
            fixed: self.fixed.clone(),
            illegal: self.illegal.clone(),
        });
    }

    /// A decoder for this form alone.
    fn decoder(&self, sm: u32) -> Decoder {
        let mut table = Table::default();
        self.add_to(&mut table);
        Decoder::new(table, sm)
    }

    /// Some of `words` that cannot be decoded yet.
    fn unknown(&self, words: &[Word], sm: u32) -> Vec<Word> {
        let decoder = self.decoder(sm);
        let is_unknown =
            |word: &Word| decoder.registers(*word).is_none() || decoder.decode(*word, 0).is_none();
        seeds::diverse(words.iter().copied().filter(is_unknown))
    }
}

/// JSON with a line for each entry, so that a change shows in a diff.
pub fn to_json(table: &Table) -> Result<String> {
    fn list<T: Serialize>(name: &str, entries: &[T]) -> Result<String> {
        let lines: Result<Vec<_>, _> = entries.iter().map(serde_json::to_string).collect();
        Ok(format!("\"{name}\":[\n{}\n]", lines?.join(",\n")))
    }
    let lists = [
        list("forms", &table.forms)?,
        list("spellings", &table.spellings)?,
        list("layouts", &table.layouts)?,
        list("templates", &table.templates)?,
        list("spans", &table.spans)?,
    ];
    Ok(format!("{{{}}}\n", lists.join(",\n")))
}
