//! The step of each instruction of a function. Decoding would be the dearest part of the analysis, so
//! all words of a shape share one step wherever they can.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;

use super::lower::{general_step, particular_step};
use super::step::{STACK, Step};
use super::wiring::Wiring;
use crate::analysis::{Analysis, Cfg, Obstacle};
use crate::sass::{ByShape, Word};

/// Beyond this many steps that no shape shares, all are forgotten.
const MOST_PARTICULAR: usize = 1 << 15;

/// What [`Steps`] keeps from one function to the next.
#[derive(Default)]
pub struct Known {
    /// Where in `table` the step of a shape is, if it has one.
    places: ByShape<Option<u32>>,
    /// The same for words whose shapes have none, such as spills, by architecture.
    by_word: HashMap<(u32, Word), u32>,
    /// How many others there are.
    of_text: usize,
    table: Table,
}

impl Known {
    /// The step that all words of an instruction's shape share, if there is one.
    pub fn general(&mut self, analysis: &Analysis, index: usize) -> Option<&Step> {
        let add = || self.table.add_general(analysis, index);
        let place = (*self.places.of(analysis.shapes()).get(index, add))?;
        Some(&self.table.steps[place as usize])
    }
}

#[derive(Default)]
struct Table {
    steps: Vec<Step>,
    wirings: Vec<Wiring>,
    are_notable: Vec<bool>,
}

impl Table {
    fn add_general(&mut self, analysis: &Analysis, index: usize) -> Option<u32> {
        analysis.shapes().is_shared(index).then_some(())?;
        Some(self.add(general_step(&analysis.code, index)?))
    }

    fn add(&mut self, step: Step) -> u32 {
        self.wirings.push(Wiring::of(&step));
        self.are_notable.push(
            step.sites().next().is_some()
                || step.results.first.least() >= STACK
                || step.reads_y_or_z()
                || step.may_alias_stack(),
        );
        self.steps.push(step);
        self.steps.len() as u32 - 1
    }
}

/// Only reachable instructions may be asked for.
pub struct Steps<'a> {
    /// Zeros if the code came as text.
    words: Cow<'a, [[u8; Word::SIZE]]>,
    /// By instruction, a place in the three below.
    places: Vec<u32>,
    steps: &'a [Step],
    wirings: &'a [Wiring],
    are_notable: &'a [bool],
}

impl<'a> Steps<'a> {
    pub fn new(known: &'a mut Known, analysis: &Analysis<'a>, cfg: &Cfg) -> Result<Self, Obstacle> {
        let (code, shapes, table) = (analysis.code, analysis.shapes(), &mut known.table);
        if known.by_word.len() + known.of_text > MOST_PARTICULAR {
            (known.places, known.of_text) = Default::default();
            // Fresh pages for them would cost more than filling them does.
            known.by_word.clear();
            table.steps.clear();
            table.wirings.clear();
            table.are_notable.clear();
        }
        let (mut by_shape, mut particular) = (known.places.of(shapes), Vec::new());
        let place = |index| {
            let place = by_shape.get(index, || table.add_general(analysis, index));
            place.unwrap_or_else(|| {
                particular.push(index);
                u32::MAX
            })
        };
        let mut places: Vec<_> = (0..code.len()).map(place).collect();
        for index in particular {
            let word = code.bytes().and(code.word(index));
            let key = word.map(|word| (code.sm(), word.unscheduled()));
            if let Some(&place) = key.and_then(|key| known.by_word.get(&key)) {
                places[index] = place;
            } else if cfg.is_reachable(index) {
                let step = particular_step(&code, index).ok_or(Obstacle::UnknownEncoding(index))?;
                places[index] = table.add(step);
                known.by_word.extend(key.zip(Some(places[index])));
                known.of_text += usize::from(key.is_none());
            }
        }
        Ok(Self {
            words: code.bytes().map_or_else(
                || vec![[0; _]; code.len()].into(),
                |bytes| bytes.as_chunks().0.into(),
            ),
            places,
            steps: &table.steps,
            wirings: &table.wirings,
            are_notable: &table.are_notable,
        })
    }

    /// The instructions, reachable or not, that access memory, spill, or read the thread's y or z.
    pub fn notable(&self) -> impl Iterator<Item = usize> {
        // A bit for each, since a branch on each could not be predicted.
        let bit = |bits: u64, &place: &u32| {
            bits << 1 | u64::from(self.are_notable.get(place as usize).is_some_and(|&it| it))
        };
        (self.places.chunks(64).enumerate()).flat_map(move |(chunk, places)| {
            let mut bits = places.iter().rev().fold(0, bit);
            std::iter::from_fn(move || {
                let lowest = (bits != 0).then(|| bits.trailing_zeros())?;
                bits &= bits - 1;
                Some(64 * chunk + lowest as usize)
            })
        })
    }

    #[inline]
    pub fn step(&self, index: usize) -> &'a Step {
        &self.steps[self.places[index] as usize]
    }

    #[inline]
    pub fn wiring(&self, index: usize) -> &'a Wiring {
        &self.wirings[self.places[index] as usize]
    }

    #[inline]
    pub fn word(&self, index: usize) -> Word {
        Word(u128::from_le_bytes(self.words[index]))
    }

    #[inline]
    pub fn wirings(
        &self,
        indexes: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (usize, &'a Wiring, Word)> {
        let (places, words) = (&self.places[indexes.clone()], &self.words[indexes.clone()]);
        let wirings = self.wirings;
        (indexes.zip(places).zip(words)).map(move |((index, &place), word)| {
            (
                index,
                &wirings[place as usize],
                Word(u128::from_le_bytes(*word)),
            )
        })
    }
}
