//! What each shared and global access costs, found by working out its address for every thread of a block.
//!
//! `walk` runs the lowered instructions over the control-flow graph, and `value` says what can be known of a register.
//! The same walk tells which threads skip a `barrier`, and gives the values in the `trace` of an address.

mod across;
mod addresses;
mod algebra;
mod arithmetic;
mod barrier;
mod bitwise;
mod cache_key;
mod comparisons;
mod condition;
mod execute;
mod given;
mod lanes;
mod layout;
mod loss;
mod pattern;
mod pricer;
mod state;
mod sums;
#[cfg(test)]
mod tests;
mod trace;
mod unknown;
mod value;
mod walk;

use std::cell::RefCell;

use foldhash::HashMap;

pub use super::ir::cost::Cost;
pub use super::ir::step::Direction;
pub use barrier::{Barrier, Sequel, Skip, barriers, has_barrier};
pub use cache_key::cache_key;
pub use given::Given;
pub use layout::{Change, Layout, SharedMemory, layouts};
pub use trace::{Role, TraceStep, traces};
pub use unknown::Unknown;

use super::{Analysis, Entry, Obstacle};
use crate::arch::limits::MAX_THREADS_PER_BLOCK;

use super::ir::cost::Request;
use super::ir::program::Program;
use super::ir::slice::{Slice, Targets};
use addresses::{Addresses, Observation};
use algebra::Algebra;
use lanes::{Store, WARP};
use pricer::Pricer;
use state::{Cell, Geometry, Machine};
use walk::{Graph, Observer, Walk};

/// What a thread keeps of vectors between functions.
const KEPT_BYTES: usize = 32 << 20;

/// What is known of the block that runs a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Threads {
    Shape([u32; 3]),
    /// Launch bounds give a size but no shape.
    Count(u32),
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// The index of the instruction. An asynchronous copy is two accesses.
    pub instruction: usize,
    pub direction: Direction,
    request: Request,
    /// Summed over the block's warps.
    pub cost: Result<Cost, Unknown>,
    /// Bytes from each even lane's address to the next lane's, if the first warp has one such distance.
    pub lane_stride: Option<i32>,
    /// Kept here, since a function that shares these results need then not find its loops.
    pub loop_depth: u32,
}

impl Access {
    pub fn is_shared(&self) -> bool {
        self.request.is_shared()
    }

    pub fn has_conflict(&self) -> bool {
        self.is_shared() && self.cost.is_ok_and(|cost| cost.actual > cost.ideal)
    }

    pub fn is_unanalyzed(&self) -> bool {
        self.cost.is_err_and(|unknown| unknown != Unknown::Idle)
    }

    /// Bytes for each lane.
    pub fn width(&self) -> u32 {
        self.request.width
    }
}

/// What a thread remembers from one function to the next. No result depends on it.
#[derive(Default)]
struct Caches {
    steps: super::ir::steps::Known,
    cells: Vec<Cell>,
    saved: walk::Saved,
    /// By the number of warps.
    blocks: HashMap<usize, Pricer>,
}

thread_local! {
    static CACHES: RefCell<Caches> = RefCell::default();
}

/// Every reachable access, in address order.
pub fn accesses(analysis: &Analysis, threads: Threads) -> Result<Vec<Access>, Obstacle> {
    observe(analysis, threads, &Given::default(), |_, accesses, _| {
        accesses
    })
}

/// Hands `conclude` the accesses and beside them their addresses, which have a meaning only in the given store.
fn observe<T>(
    analysis: &Analysis,
    threads: Threads,
    given: &Given,
    conclude: impl FnOnce(&Store, Vec<Access>, &[Option<Observation>]) -> T,
) -> Result<T, Obstacle> {
    with_block(analysis, threads, |block| {
        block.given.clone_from(given);
        let program = block.graph.program;
        let mut addresses = Addresses::new(program);
        let is_done = (block.slice(Targets::Accesses))
            .is_some_and(|slice| block.walk(&slice, &mut addresses).is_some());
        let observations = is_done.then_some(&addresses.observations[..]);
        let accesses = block
            .pricer
            .accesses(block.graph, observations, block.geometry);
        conclude(
            &block.pricer.store,
            accesses,
            observations.unwrap_or_default(),
        )
    })
}

/// A function and the block of threads that runs it.
struct Block<'a> {
    analysis: &'a Analysis<'a>,
    graph: Graph<'a>,
    geometry: Geometry,
    given: Given,
    pricer: &'a mut Pricer,
    cells: &'a mut Vec<Cell>,
    saved: &'a mut walk::Saved,
}

impl Block<'_> {
    /// `None` if it would take too long.
    fn slice(&self, targets: Targets) -> Option<Slice> {
        Slice::new(
            self.graph.program,
            (self.graph.cfg, self.graph.loops),
            self.graph.order,
            targets,
        )
    }

    /// `None` if it would take too long.
    fn walk<'a>(&'a mut self, slice: &'a Slice, observer: &mut impl Observer) -> Option<Walk<'a>> {
        let machine = Machine::new(
            Algebra::new(&mut self.pricer.store),
            self.cells,
            self.geometry,
            &self.given,
            self.analysis.entry() == Entry::Kernel,
            self.analysis.code.sm(),
        );
        Walk::run(machine, self.graph, slice, self.saved, observer)
    }
}

fn with_block<T>(
    analysis: &Analysis,
    threads: Threads,
    work: impl FnOnce(&mut Block) -> T,
) -> Result<T, Obstacle> {
    let ((cfg, loops), order) = (analysis.loops()?, analysis.order()?);
    CACHES.with_borrow_mut(|caches| {
        let program = &Program::new(&mut caches.steps, analysis, cfg)?;
        let geometry = geometry(threads, program.reads_y_or_z);
        let warps = match geometry {
            Geometry::Known([x, y, z]) => ((x * y * z) as usize).div_ceil(WARP),
            Geometry::Row => MAX_THREADS_PER_BLOCK as usize / WARP,
            Geometry::Unknown => 1,
        };
        let kept: usize = caches.blocks.values().map(|it| it.store.bytes()).sum();
        if kept > KEPT_BYTES {
            caches.blocks.clear();
        }
        Ok(work(&mut Block {
            analysis,
            graph: Graph {
                program,
                cfg,
                loops,
                order,
            },
            geometry,
            given: Given::default(),
            pricer: (caches.blocks.entry(warps)).or_insert_with(|| Pricer::new(warps)),
            cells: &mut caches.cells,
            saved: &mut caches.saved,
        }))
    })
}

fn geometry(threads: Threads, reads_y_or_z: bool) -> Geometry {
    let fits = |shape: [u32; 3]| {
        (1..=MAX_THREADS_PER_BLOCK).contains(&shape.into_iter().fold(1, u32::saturating_mul))
    };
    match threads {
        Threads::Shape(shape) if fits(shape) => Geometry::Known(shape),
        _ if reads_y_or_z => Geometry::Unknown,
        Threads::Count(count) if fits([count, 1, 1]) => Geometry::Known([count, 1, 1]),
        _ => Geometry::Row,
    }
}
