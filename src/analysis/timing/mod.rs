//! The cycles that one warp, alone on its SM, takes for an iteration of a loop.

mod latency;
mod path;
#[cfg(test)]
mod tests;
mod warp;

use std::cell::RefCell;

pub use latency::MEASURED_SM;

use super::access::Access;
use super::{Analysis, Obstacle};
use crate::sass::{ByShape, Instruction, Operand, Space, Value};
use latency::Rule;
use path::{Paths, Stop};
use warp::{Operation, Warp};

/// A loop is run for at least this many iterations and instructions, so that its queues fill.
const WARM_UP: (usize, usize) = (2, 128);

/// An instruction's part in an iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub instruction: usize,
    /// When it issues, counted from the iteration's first instruction.
    pub cycle: u64,
    /// How long it waits beyond the stall count of the one before, and for which instruction.
    pub wait: Option<(u64, usize)>,
    /// The cycles of the critical path that pass between its issue and the next issue on that path.
    pub critical: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub cycles: u64,
    pub slots: Vec<Slot>,
}

/// One for each loop; `None` where control bits or a callee are missing. `accesses` tell of bank conflicts.
pub fn schedules<'a>(
    analysis: &Analysis,
    accesses: impl Fn() -> &'a [Access],
) -> Result<Vec<Option<Schedule>>, Obstacle> {
    let (cfg, loops) = analysis.loops()?;
    let paths = Paths::new(analysis.code, cfg, loops);
    let code = &analysis.code;
    thread_local!(static KINDS: RefCell<ByShape<Kind>> = RefCell::default());
    KINDS.with_borrow_mut(|known| {
        let mut kinds = known.of(code);
        let mut operation = |&Stop { instruction, jumps }: &Stop| {
            let decode = || Some(Kind::of(&*code.instruction(instruction)?));
            let (word, kind) = (code.word(instruction)?, kinds.get(instruction, decode)?);
            let wavefronts = || wavefronts(kind.is_shared.then(&accesses)?, instruction);
            Some(Operation {
                word,
                demand: kind.rule.demand(word, wavefronts),
                jumps,
                ends_group: kind.ends_group,
            })
        };
        let schedule = |id| {
            let stops = paths.around(id)?;
            let mut operations = Vec::with_capacity(stops.len());
            for stop in &stops {
                operations.push(operation(stop)?);
            }
            Some(run(&stops, &operations))
        };
        Ok((0..loops.all().len()).map(schedule).collect())
    })
}

/// What an [`Operation`] takes from an instruction's text.
#[derive(Clone, Copy)]
struct Kind {
    rule: Rule,
    is_shared: bool,
    ends_group: bool,
}

impl Kind {
    fn of(instruction: &Instruction) -> Self {
        let opcode = instruction.opcode;
        let names_group =
            |it: &Operand| matches!(it.value, Value::Name(name) if name.starts_with("gsb"));
        Self {
            rule: latency::rule(instruction),
            is_shared: Space::of(opcode) == Some(Space::Shared) || opcode == "LDGSTS",
            ends_group: instruction.operands.last().is_some_and(names_group),
        }
    }
}

/// For each request of the instruction with this index.
fn wavefronts(accesses: &[Access], index: usize) -> Option<u32> {
    let access = accesses.get(accesses.partition_point(|access| access.instruction < index))?;
    let cost = access.cost.ok().filter(|_| access.instruction == index)?;
    Some(cost.actual.div_ceil(cost.requests))
}

fn run(stops: &[Stop], operations: &[Operation]) -> Schedule {
    let length = operations.len();
    let first = length * WARM_UP.0.max(WARM_UP.1.div_ceil(length));
    let mut warp = Warp::default();
    warp.issues.reserve_exact(first + length + 1);
    for operation in operations.iter().cycle().take(first + length + 1) {
        warp.issue(operation);
    }
    let issues = warp.issues;
    // Most causes lie in the same iteration, which spares a division.
    let place_of = |number: usize| number.checked_sub(first).unwrap_or_else(|| number % length);
    let slot = |place: usize| {
        let (issue, before) = (issues[first + place], first + place - 1);
        let previous = &operations[place.checked_sub(1).unwrap_or(length - 1)];
        let wait = issue.cycle - issues[before].cycle - u64::from(previous.occupancy());
        Slot {
            instruction: stops[place].instruction,
            cycle: issue.cycle - issues[first].cycle,
            wait: (wait > 0).then(|| (wait, stops[place_of(issue.after)].instruction)),
            critical: 0,
        }
    };
    let mut slots: Vec<_> = (0..length).map(slot).collect();
    let mut issue = issues[first + length];
    let cycles = issue.cycle - issues[first].cycle;
    while issue.cycle > issues[first].cycle {
        let cause = issues[issue.after];
        slots[place_of(issue.after)].critical += issue.cycle - cause.cycle.max(issues[first].cycle);
        issue = cause;
    }
    Schedule { cycles, slots }
}
