//! Which threads of a block skip a barrier that others wait at.
//!
//! Only what the thread index and the given launch decide is proof. A condition on the thread and on another
//! run-time value may well be the same for the whole block, so it leaves its barriers undecided.

mod conditions;
mod judge;
#[cfg(test)]
mod tests;
mod threads;
mod undecided;
mod varying;

use std::cell::{LazyCell, RefCell};

use super::state::Geometry;
use super::{Block, Given, Threads, with_block};
use crate::analysis::ir::program::blocks_of_call;
use crate::analysis::ir::slice::Targets;
use crate::analysis::{Analysis, Cfg, Entry, Obstacle};
use crate::arch::limits::MAX_THREADS_PER_BLOCK;
use crate::sass::{ByShape, Code, Transfer, Value, Word};
use judge::Judge;
use threads::ThreadSet;

/// Bits 0 to 8 of every form of `BAR`, from sm_70 on.
const BAR: u64 = 0x11d;
const RUN_TIME: &str = "run_time";

#[derive(Clone, Copy, Debug)]
pub struct Barrier {
    pub instruction: usize,
    /// `None` if a register holds it.
    pub number: Option<i64>,
    /// Whether it names how many threads take part. If not, all of the block do.
    pub has_count: bool,
    /// Whether ptxas put it there to stand for a cluster's barrier in a launch without clusters.
    pub is_fallback: bool,
    pub skip: Option<Skip>,
    /// Why nothing could be proved either way.
    pub unknown_cause: Option<&'static str>,
}

/// Threads that certainly do not run a barrier, at a time when others may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skip {
    /// The branch, or the guarded instruction, at which they part.
    pub branch: usize,
    /// The lowest thread of each side.
    pub waiting: u32,
    pub skipping: u32,
    pub skipping_count: u32,
    /// Whether they part by leaving a loop early.
    pub leaves_loop: bool,
    pub splits_warp: bool,
    /// Whether the code takes the warp to be converged at the barrier, as `__syncthreads` does.
    pub is_aligned: bool,
    pub sequel: Sequel,
    /// The instruction that `sequel` is about.
    pub sequel_at: Option<usize>,
    /// The block of the grid in which it happens, if that matters.
    pub block: Option<u64>,
}

crate::named! {
    /// What the skipping threads do, from the most harmless on.
    Sequel {
        /// Nothing that the barrier could order.
        Exit = "exit",
        /// They arrive at a barrier that the waiting threads do not run.
        OwnBarrier = "own_barrier",
        /// They read memory, or write shared memory, in code that the waiting threads run after the barrier.
        Access = "access",
        /// They arrive at a barrier that the waiting threads come to after this one.
        LaterBarrier = "later_barrier",
    }
}

/// An instruction of the kernel's own routine at which a thread may arrive at a barrier.
#[derive(Clone, Copy)]
struct Arrival {
    instruction: usize,
    /// The place among the barriers of one that the whole block must arrive at, if that is certain.
    waits_at: Option<usize>,
    /// `None` if it may be any.
    number: Option<i64>,
}

/// Barriers, by their places.
#[derive(Default)]
struct Found {
    skips: Vec<(usize, Skip)>,
    undecided: Vec<usize>,
}

pub fn has_barrier(code: &Code) -> bool {
    all(code).next().is_some()
}

/// Every reachable barrier, in address order.
pub fn barriers(
    analysis: &Analysis,
    threads: Threads,
    given: &Given,
) -> Result<Vec<Barrier>, Obstacle> {
    let mut barriers = judged(analysis, threads, &Given::default())?;
    // The less that a verdict assumes, the more launches it holds for.
    let any_block = (*given != Given::default()).then(|| (vec![given.clone()], true));
    for (cases, are_all) in any_block.into_iter().chain(given.blocks()) {
        let is_open = |&place: &usize| barriers[place].unknown_cause == Some(RUN_TIME);
        let open = Vec::from_iter((0..barriers.len()).filter(is_open));
        if open.is_empty() {
            break;
        }
        let results = cases.iter().map(|case| judged(analysis, threads, case));
        let results = results.collect::<Result<Vec<_>, _>>()?;
        for place in open {
            for (case, result) in cases.iter().zip(&results) {
                if let Some(skip) = result[place].skip {
                    barriers[place].note(Skip {
                        block: case.block,
                        ..skip
                    });
                }
            }
            if are_all && results.iter().all(|it| it[place].unknown_cause.is_none()) {
                barriers[place].unknown_cause = None;
            }
        }
    }
    Ok(barriers)
}

fn judged(analysis: &Analysis, threads: Threads, given: &Given) -> Result<Vec<Barrier>, Obstacle> {
    let code = &analysis.code;
    let mut barriers = Vec::from_iter(all(code));
    if barriers.is_empty() {
        return Ok(barriers);
    }
    let cfg = analysis.cfg()?;
    barriers.retain(|it| cfg.is_reachable(it.instruction));
    (barriers.iter_mut()).for_each(|it| it.is_fallback = is_fallback(code, cfg, it.instruction));
    let arrivals = match analysis.entry() {
        Entry::Kernel => arrivals(code, cfg, &barriers),
        _ => Vec::new(),
    };
    // Which threads run any other depends on the callers.
    barriers
        .iter_mut()
        .for_each(|it| it.unknown_cause = it.is_judged().then_some("call"));
    let waits = || arrivals.iter().filter_map(|it| it.waits_at);
    let found = match waits().next() {
        None => return Ok(barriers),
        Some(_) if is_unconditional(code, cfg, &arrivals) => Ok(Found::default()),
        Some(_) => with_block(analysis, threads, |block| {
            block.given.clone_from(given);
            skips(block, &arrivals)
        })?,
    };
    waits().for_each(|place| barriers[place].unknown_cause = found.as_ref().err().copied());
    let Found { skips, undecided } = found.unwrap_or_default();
    (undecided.into_iter()).for_each(|place| barriers[place].unknown_cause = Some(RUN_TIME));
    (skips.into_iter()).for_each(|(place, skip)| barriers[place].note(skip));
    Ok(barriers)
}

impl Barrier {
    fn note(&mut self, skip: Skip) {
        if self.skip.is_none_or(|it| skip.weight() > it.weight()) {
            self.skip = Some(skip);
        }
        if skip.sequel >= Sequel::Access {
            self.unknown_cause = None;
        }
    }

    fn is_judged(&self) -> bool {
        !self.has_count && !self.is_fallback
    }
}

impl Skip {
    /// The size of the smallest block that has threads on both sides.
    pub fn least_threads(&self) -> u32 {
        self.waiting.max(self.skipping) + 1
    }

    /// Of several, a barrier keeps the most harmful, then the surest, then the nearest.
    fn weight(&self) -> impl Ord + use<> {
        let least = std::cmp::Reverse(self.least_threads());
        (self.sequel, self.splits_warp, least, self.branch)
    }
}

/// Reachable or not.
fn all<'a>(code: &'a Code) -> impl Iterator<Item = Barrier> + 'a {
    let (words, mut next) = (code.bytes(), 0);
    let candidates = std::iter::from_fn(move || {
        if let Some(words) = words {
            next += Word::all(&words[next * Word::SIZE..]).position(|it| it.bits(0, 9) == BAR)?;
        }
        next += 1;
        (next <= code.len()).then_some(next - 1)
    });
    candidates.filter_map(|index| barrier(code, index))
}

fn barrier(code: &Code, index: usize) -> Option<Barrier> {
    (code.opcode(index)? == "BAR").then_some(())?;
    let instruction = code.instruction(index)?;
    let mut operands = (instruction.operands.iter().map(|it| it.value))
        .filter(|it| !matches!(it, Value::Predicate(_) | Value::UniformPredicate(_)));
    Some(Barrier {
        instruction: index,
        number: match operands.next() {
            Some(Value::Integer(number)) => Some(number),
            _ => None,
        },
        has_count: operands.next().is_some() || instruction.has("ARV"),
        is_fallback: false,
        skip: None,
        unknown_cause: None,
    })
}

/// Whether it lies in one arm of a branch whose other arm waits for the cluster.
fn is_fallback(code: &Code, cfg: &Cfg, index: usize) -> bool {
    // Each arm has a WARPSYNC, the wait and little else.
    const LONGEST_ARM: usize = 8;
    let is_alternative = || {
        let own = cfg.block_of(index)?;
        let &[fork] = cfg.predecessors(own) else {
            return None;
        };
        let &[a, b] = cfg.successors(fork) else {
            return None;
        };
        let other = cfg.blocks()[if a == own { b } else { a }]
            .instructions
            .clone();
        let waits = |at| code.opcode(at) == Some("UCGABAR_WAIT");
        Some(other.take(LONGEST_ARM).any(waits))
    };
    is_alternative() == Some(true)
}

/// In address order.
fn arrivals(code: &Code, cfg: &Cfg, barriers: &[Barrier]) -> Vec<Arrival> {
    let (mut arrivals, mut of_callees) = (Vec::new(), foldhash::HashMap::default());
    for (number, block) in cfg.blocks().iter().enumerate() {
        if cfg.routine(number) != Some(0) {
            continue;
        }
        arrivals.extend(places_in(cfg, number, barriers).map(|place| Arrival {
            instruction: barriers[place].instruction,
            waits_at: barriers[place].is_judged().then_some(place),
            number: barriers[place].number,
        }));
        let of_call = match block.callee {
            Some(entry) => {
                *(of_callees.entry(entry)).or_insert_with(|| of_routine(code, cfg, entry, barriers))
            }
            None => (block.flow.transfer == Transfer::OpaqueCall).then_some(None),
        };
        arrivals.extend(of_call.map(|waits_at: Option<usize>| Arrival {
            instruction: block.instructions.end - 1,
            waits_at,
            number: None,
        }));
    }
    arrivals
}

fn places_in(cfg: &Cfg, block: usize, barriers: &[Barrier]) -> std::ops::Range<usize> {
    let before = |index| barriers.partition_point(|it| it.instruction < index);
    let instructions = &cfg.blocks()[block].instructions;
    before(instructions.start)..before(instructions.end)
}

/// `None` if a routine has no barrier. Else one of the whole block, if it cannot return without passing one.
fn of_routine(code: &Code, cfg: &Cfg, entry: usize, barriers: &[Barrier]) -> Option<Option<usize>> {
    let has_one = |block| !places_in(cfg, block, barriers).is_empty();
    blocks_of_call(cfg, entry)
        .into_iter()
        .any(has_one)
        .then_some(())?;
    let is_certain = |&place: &usize| {
        barriers[place].is_judged() && code.guard(barriers[place].instruction).is_none()
    };
    let (mut met, mut stack, mut found) = (foldhash::HashSet::default(), vec![entry], None);
    while let Some(block) = stack.pop() {
        match places_in(cfg, block, barriers).find(is_certain) {
            Some(place) => found = found.or(Some(place)),
            None if cfg.blocks()[block].flow.transfer == Transfer::Return => return Some(None),
            None => stack.extend(cfg.successors(block).iter().filter(|&&it| met.insert(it))),
        }
    }
    Some(found)
}

/// Whether it is plain from the graph that every thread runs each barrier or has exited: no branch
/// passes over one, and only uniform predicates guard them.
fn is_unconditional(code: &Code, cfg: &Cfg, arrivals: &[Arrival]) -> bool {
    let waits = arrivals.iter().filter(|it| it.waits_at.is_some());
    let waits = Vec::from_iter(waits.map(|it| it.instruction));
    let is_uniform = |index| code.guard(index).is_none_or(|it| it.uniform);
    let before = |index| waits.partition_point(|&it| it < index);
    let passes_none = |number: usize| {
        let end = cfg.blocks()[number].instructions.end;
        let start = |&next: &usize| cfg.blocks()[next].instructions.start;
        cfg.routine(number) != Some(0)
            || cfg
                .successors(number)
                .iter()
                .all(|it| before(start(it)) == before(end))
    };
    waits.iter().all(|&it| is_uniform(it)) && (0..cfg.blocks().len()).all(passes_none)
}

/// An error says why they cannot be told.
fn skips(block: &mut Block, arrivals: &[Arrival]) -> Result<Found, &'static str> {
    const INTRACTABLE: &str = "intractable";
    let (graph, analysis, code) = (block.graph, block.analysis, block.analysis.code);
    let is_known =
        |it: &&Arrival| it.waits_at.is_some() || code.opcode(it.instruction) == Some("BAR");
    let mut targets = Vec::from_iter(arrivals.iter().filter(is_known).map(|it| it.instruction));
    let slice = block.slice(Targets::These(&targets)).ok_or(INTRACTABLE)?;
    let threads = ThreadSet::first(match block.geometry {
        _ if !slice.reads_thread_index(graph.program) => return Ok(Found::default()),
        Geometry::Known(shape) => shape.iter().product(),
        Geometry::Row => MAX_THREADS_PER_BLOCK,
        Geometry::Unknown => return Err("shape"),
    });
    let waits = arrivals.iter().filter(|it| it.waits_at.is_some());
    let blocks = Vec::from_iter(waits.filter_map(|it| graph.cfg.block_of(it.instruction)));
    let counts = graph
        .loops
        .totals(|it| usize::from(blocks.binary_search(&it).is_ok()));
    let loops = Vec::from_iter((0..counts.len()).filter(|&id| counts[id] > 0));
    let (paths, uneven) = conditions::follow(block, &slice, &loops).ok_or(INTRACTABLE)?;
    let judge = Judge::new(&paths, code, threads, arrivals, &uneven).ok_or(INTRACTABLE)?;
    let partings = judge.partings().ok_or(INTRACTABLE)?;
    let accesses = LazyCell::new(|| ordered_accesses(analysis, graph.cfg));
    let undecided = undecided::undecided(&paths, &slice, &judge.from_start, arrivals, &accesses)
        .ok_or(INTRACTABLE)?;
    if partings.is_empty() {
        let skips = Vec::new();
        return Ok(Found { skips, undecided });
    }

    // Only now does it matter just who runs which access, which takes a far larger slice.
    targets.extend(&*accesses);
    targets.sort_unstable();
    let slice = block.slice(Targets::These(&targets)).ok_or(INTRACTABLE)?;
    let (paths, _) = conditions::follow(block, &slice, &loops).ok_or(INTRACTABLE)?;
    let judge = Judge::new(&paths, code, threads, arrivals, &uneven).ok_or(INTRACTABLE)?;
    let skips = judge.skips(&partings, &accesses).ok_or(INTRACTABLE)?;
    Ok(Found { skips, undecided })
}

/// The reachable ones, in address order.
fn ordered_accesses(analysis: &Analysis, cfg: &Cfg) -> Vec<usize> {
    thread_local!(static ORDERED: RefCell<ByShape<bool>> = RefCell::default());
    let code = &analysis.code;
    let are_ordered =
        analysis.by_shape(&ORDERED, |index| code.opcode(index).is_some_and(is_ordered));
    Vec::from_iter((0..code.len()).filter(|&index| are_ordered[index] && cfg.is_reachable(index)))
}

/// Whether a barrier may be there to order such an access. Global stores are left out, since the compiler
/// merges that of a thread which returns early with that of the others.
pub(super) fn is_ordered(opcode: &str) -> bool {
    matches!(
        opcode,
        "LDS" | "STS" | "LDSM" | "STSM" | "ATOMS" | "LDGSTS" | "LDG" | "LD"
    )
}
