//! The cycles that one warp, alone on its SM, takes for an iteration of a loop.

mod latency;
mod path;
#[cfg(test)]
mod tests;
mod warp;

pub use latency::MEASURED_SM;

use super::access::Access;
use super::{Analysis, Obstacle};
use crate::sass::{Code, Operand, Space, Value};
use latency::Demand;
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
    let schedule = |id| {
        let stops = paths.around(id)?;
        let operations = stops
            .iter()
            .map(|&stop| operation(&analysis.code, stop, &accesses));
        Some(run(&stops, &operations.collect::<Option<Vec<_>>>()?))
    };
    Ok((0..loops.all().len()).map(schedule).collect())
}

fn operation<'a>(
    code: &Code,
    Stop {
        instruction: index,
        jumps,
    }: Stop,
    accesses: impl Fn() -> &'a [Access],
) -> Option<Operation> {
    let word = code.word(index)?;
    let sets_scoreboard = word.write_scoreboard().or(word.read_scoreboard()).is_some();
    let mut operation = Operation {
        word,
        demand: Demand::Fixed(0),
        jumps,
        ends_group: false,
    };
    // Most instructions are plain arithmetic, which need not be decoded.
    if !sets_scoreboard
        && matches!(
            code.opcode(index)?,
            "FFMA" | "FMUL" | "FADD" | "HFMA2" | "HMMA" | "IADD3" | "LOP3" | "MOV"
        )
    {
        return Some(operation);
    }
    let instruction = code.instruction(index)?;
    let is_shared =
        Space::of(instruction.opcode) == Some(Space::Shared) || instruction.opcode == "LDGSTS";
    let wavefronts = is_shared.then(accesses).and_then(|accesses| {
        let access = accesses.get(accesses.partition_point(|access| access.instruction < index))?;
        let cost = access.cost.ok().filter(|_| access.instruction == index)?;
        Some(cost.actual.div_ceil(cost.requests))
    });
    operation.demand = latency::demand(
        &instruction,
        word.stall().into(),
        sets_scoreboard,
        wavefronts,
    );
    let names_group =
        |operand: &Operand| matches!(operand.value, Value::Name(name) if name.starts_with("gsb"));
    operation.ends_group = instruction.operands.last().is_some_and(names_group);
    Some(operation)
}

fn run(stops: &[Stop], operations: &[Operation]) -> Schedule {
    let length = operations.len();
    let first = length * WARM_UP.0.max(WARM_UP.1.div_ceil(length));
    let mut warp = Warp::default();
    operations
        .iter()
        .cycle()
        .take(first + length + 1)
        .for_each(|operation| warp.issue(operation));
    let issues = warp.issues;
    let slot = |place: usize| {
        let (issue, before) = (issues[first + place], first + place - 1);
        let wait =
            issue.cycle - issues[before].cycle - u64::from(operations[before % length].occupancy());
        Slot {
            instruction: stops[place].instruction,
            cycle: issue.cycle - issues[first].cycle,
            wait: (wait > 0).then_some((wait, stops[issue.after % length].instruction)),
            critical: 0,
        }
    };
    let mut slots: Vec<_> = (0..length).map(slot).collect();
    let mut issue = issues[first + length];
    let cycles = issue.cycle - issues[first].cycle;
    while issue.cycle > issues[first].cycle {
        let cause = issues[issue.after];
        slots[issue.after % length].critical += issue.cycle - cause.cycle.max(issues[first].cycle);
        issue = cause;
    }
    Schedule { cycles, slots }
}
