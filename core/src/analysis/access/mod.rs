//! What each shared and global access costs, found by working out its address for every thread of a block.
//!
//! `walk` runs the lowered instructions over the control-flow graph, and `value` says what can be known of a register.

mod across;
mod arithmetic;
mod bitwise;
mod cache_key;
mod comparisons;
mod condition;
mod execute;
mod lanes;
mod layout;
mod pricer;
mod state;
mod sums;
#[cfg(test)]
mod tests;
mod unknown;
mod value;
mod walk;

use std::cell::RefCell;

use foldhash::HashMap;

pub use super::ir::cost::Cost;
pub use super::ir::step::Direction;
pub use cache_key::cache_key;
pub use layout::{Change, Layout, layouts};
pub use unknown::Unknown;

use super::{Analysis, Entry, Obstacle};
use crate::arch::limits::MAX_THREADS_PER_BLOCK;

use super::ir::cost::Request;
use super::ir::program::Program;
use lanes::{Store, WARP};
use pricer::Pricer;
use state::{Cell, Geometry, Machine};
use value::Algebra;
use walk::Observation;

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
}

impl Access {
    pub fn is_shared(&self) -> bool {
        self.request.is_shared()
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
    observe(analysis, threads, |_, accesses, _| accesses)
}

/// Hands `conclude` the accesses and beside them their addresses, which have a meaning only in the given store.
fn observe<T>(
    analysis: &Analysis,
    threads: Threads,
    conclude: impl FnOnce(&Store, Vec<Access>, &[Option<Observation>]) -> T,
) -> Result<T, Obstacle> {
    let ((cfg, loops), order) = (analysis.loops()?, analysis.order()?);
    CACHES.with_borrow_mut(|caches| {
        let program = Program::new(&mut caches.steps, analysis, cfg)?;
        let geometry = geometry(threads, program.reads_y_or_z);
        let warps = match geometry {
            Geometry::Known([x, y, z]) => ((x * y * z) as usize).div_ceil(WARP),
            Geometry::Row => MAX_THREADS_PER_BLOCK as usize / WARP,
            Geometry::Unknown => 1,
        };
        if caches
            .blocks
            .values()
            .map(|it| it.store.bytes())
            .sum::<usize>()
            > KEPT_BYTES
        {
            caches.blocks.clear();
        }
        let cache = (caches.blocks.entry(warps)).or_insert_with(|| Pricer::new(warps));
        let algebra = Algebra::new(&mut cache.store);
        let is_kernel = analysis.entry() == Entry::Kernel;
        let machine = Machine::new(
            algebra,
            &mut caches.cells,
            geometry,
            is_kernel,
            analysis.code.sm(),
        );
        let observations =
            walk::observations(machine, &program, &mut caches.saved, cfg, loops, order);
        let accesses = cache.accesses(&program, observations.as_deref(), geometry);
        Ok(conclude(
            &cache.store,
            accesses,
            &observations.unwrap_or_default(),
        ))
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
