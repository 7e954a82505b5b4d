//! Finds sequences of instructions by a pattern, as in `LDG.128 %v; ...; STG.128 *, %v`.
//! `docs/sequences.md` has the language.

mod bindings;
mod matcher;
mod parse;
mod program;
mod search;
mod syntax;
#[cfg(test)]
mod tests;
mod words;

use crate::analysis::{Analysis, Obstacle};
use bindings::Listing;
use program::Program;
use search::Search;

/// A search may take this many steps for each instruction of a function, and `SPARE_STEPS` more.
pub const STEPS_PER_INSTRUCTION: usize = 1_000;
const SPARE_STEPS: usize = 1_000_000;

crate::named! {
    /// What a whole match must lie in.
    Within {
        Function = "function",
        Loop = "loop",
        Block = "block",
    }
}

pub struct Pattern {
    program: Program,
    variables: Vec<String>,
    within: Within,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Match {
    /// The indexes of its instructions, without those in its gaps. There is at least one.
    pub instructions: Vec<usize>,
    /// What its variables stood for, as in `%v=R4 %p=P0`.
    pub registers: String,
}

#[derive(Debug, Default)]
pub struct Matches {
    /// In the order of their first instructions. No two share an instruction.
    pub all: Vec<Match>,
    /// With one, there may be more.
    pub obstacle: Option<Obstacle>,
}

/// The search was given up, since it took more than [`STEPS_PER_INSTRUCTION`].
#[derive(Debug, PartialEq, Eq)]
pub struct TooManySteps;

impl Pattern {
    /// The error says where the mistake is, and what to write.
    pub fn parse(text: &str, within: Within) -> Result<Self, String> {
        let (root, variables, slots) = parse::pattern(text)?;
        Ok(Self {
            program: Program::of(&root, slots)?,
            variables,
            within,
        })
    }

    pub fn find(&self, analysis: &Analysis) -> Result<Matches, TooManySteps> {
        let regions = match regions(analysis, self.within) {
            Ok(regions) => regions,
            Err(obstacle) => {
                let (all, obstacle) = (Vec::new(), Some(obstacle));
                return Ok(Matches { all, obstacle });
            }
        };
        let listing = Listing::new(analysis.code, regions.concat());
        let steps = SPARE_STEPS + STEPS_PER_INSTRUCTION * analysis.code.len();
        let mut search = Search::new(&self.program, &listing, steps);
        let (mut all, mut end) = (Vec::new(), 0);
        for region in &regions {
            end += region.len();
            for start in end - region.len()..end {
                all.extend(search.at(start, end)?.map(|(places, bindings)| Match {
                    instructions: places.iter().map(|&at| listing.index(at)).collect(),
                    registers: bindings.describe(&self.program.slots, &self.variables),
                }));
            }
        }
        all.sort_by_key(|it| it.instructions[0]);
        let obstacle = listing.first_unknown().map(Obstacle::UnknownEncoding);
        Ok(Matches { all, obstacle })
    }
}

/// The indexes of the instructions of each place that a match may lie in, without the padding.
fn regions(analysis: &Analysis, within: Within) -> Result<Vec<Vec<usize>>, Obstacle> {
    let end = analysis.code.unpadded_len();
    let mut regions: Vec<Vec<usize>> = match within {
        Within::Function => vec![(0..end).collect()],
        Within::Block => (analysis.cfg()?.blocks().iter())
            .map(|block| block.instructions.clone().collect())
            .collect(),
        Within::Loop => {
            let (cfg, loops) = analysis.loops()?;
            let parent = |&id: &usize| loops.all()[id].parent;
            let mut regions = vec![Vec::new(); loops.all().len()];
            for (at, block) in cfg.blocks().iter().enumerate() {
                if let Some(outermost) = std::iter::successors(loops.innermost(at), parent).last() {
                    regions[outermost].extend(block.instructions.clone());
                }
            }
            regions
        }
    };
    (regions.iter_mut()).for_each(|region| region.retain(|&index| index < end));
    Ok(regions)
}
