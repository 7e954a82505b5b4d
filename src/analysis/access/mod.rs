//! What each shared and global access costs, found by working out its address for every thread of a block.
//!
//! `lower` reduces instructions to `step`s, `walk` runs them over the control-flow graph, `value` says what can be
//! known of a register, and `cost` turns a warp's addresses into wavefronts or sectors.

mod arithmetic;
mod bitwise;
mod condition;
mod cost;
mod execute;
mod lanes;
mod layout;
mod lower;
mod program;
mod scalar;
mod state;
mod step;
#[cfg(test)]
mod tests;
mod value;
mod walk;

use std::cell::RefCell;

pub use cost::Cost;
pub use layout::{Change, Layout, layouts};
pub use step::Direction;

use super::{Analysis, Obstacle};
use crate::sass::{Code, pc_of};
use cost::{Request, SECTOR_BYTES};
use lanes::{FastMap, Lanes, Store, WARP, Warp};
use program::Steps;
use state::{Geometry, Machine};
use step::Site;
use value::{Algebra, Cause, Loss, Value};
use walk::{Observation, Walk};

const MOST_THREADS: u32 = 1024;
/// What a thread keeps of one block size's vectors between functions.
const KEPT_BYTES: usize = 8 << 20;

/// What is known of the block that runs a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// No thread of the block runs the instruction.
    Idle,
    Lost(Loss),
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

impl Unknown {
    /// The instruction at which knowledge was lost.
    pub fn instruction(self) -> Option<usize> {
        match self {
            Unknown::Lost(loss) if loss.cause != Cause::Intractable => Some(loss.at as usize),
            _ => None,
        }
    }

    /// A word for programs, and the start of a sentence for people.
    pub fn names(self) -> (&'static str, &'static str) {
        let Unknown::Lost(loss) = self else {
            return (
                "idle",
                "no thread runs it while warps stay converged in a block of this shape",
            );
        };
        match loss.cause {
            Cause::Data => ("data", "depends on data loaded"),
            Cause::Stride => ("stride", "has a run-time stride"),
            Cause::Arithmetic => ("arithmetic", "divides, masks or converts a run-time index"),
            Cause::Choice => ("choice", "depends on a run-time choice"),
            Cause::Induction => ("induction", "changes its pattern in the loop"),
            Cause::Shape => (
                "shape",
                "needs the block's shape (--threads X,Y) for the index read",
            ),
            Cause::Call => ("call", "depends on a function's argument or result"),
            Cause::Unmodelled => (
                "unmodelled",
                "depends on an instruction that is not modelled",
            ),
            Cause::Intractable => ("intractable", "the function is too intricate to follow"),
        }
    }

    pub fn explain(self, code: &Code) -> String {
        let (_, reason) = self.names();
        match self
            .instruction()
            .and_then(|at| Some((pc_of(at), code.instruction(at)?)))
        {
            Some((pc, instruction)) => format!("{reason} at {pc:#x}: {instruction}"),
            None => reason.to_owned(),
        }
    }
}

/// What a thread remembers from one function to the next. No result depends on it.
#[derive(Default)]
struct Caches {
    steps: Steps,
    /// By the number of warps.
    blocks: FastMap<usize, BlockCache>,
}

struct BlockCache {
    store: Store,
    costs: FastMap<(Request, Lanes, Lanes), Cost>,
}

thread_local! {
    static CACHES: RefCell<Caches> = RefCell::default();
}

/// Every reachable access, in address order.
pub fn accesses(analysis: &Analysis, threads: Threads) -> Result<Vec<Access>, Obstacle> {
    observe(analysis, threads, |_, found| {
        found.into_iter().map(|(access, _)| access).collect()
    })
}

/// Hands `conclude` each access with its addresses, which have a meaning only in the given store.
fn observe<T>(
    analysis: &Analysis,
    threads: Threads,
    conclude: impl FnOnce(&Store, Vec<(Access, Option<Observation>)>) -> T,
) -> Result<T, Obstacle> {
    let (cfg, loops) = analysis.loops()?;
    CACHES.with_borrow_mut(|caches| {
        let program = caches.steps.program(&analysis.code, cfg)?;
        let geometry = geometry(threads, program.reads_y_or_z);
        let warps = match geometry {
            Geometry::Known([x, y, z]) => ((x * y * z) as usize).div_ceil(WARP),
            _ => 1,
        };
        caches
            .blocks
            .retain(|_, cache| cache.store.bytes() < KEPT_BYTES);
        let cache = (caches.blocks.entry(warps)).or_insert_with(|| BlockCache {
            store: Store::new(warps),
            costs: FastMap::default(),
        });
        let machine = Machine::new(Algebra::new(&mut cache.store), geometry, analysis.code.sm());
        let observations = Walk::run(machine, &program, cfg, loops);
        let mut found = Vec::new();
        for instruction in 0..program.len() {
            let (step, at) = (program.step(instruction), instruction as u32);
            let seen = |number| observations.as_ref()?.get(&(at, number)).copied();
            for (number, site) in step.sites().enumerate() {
                let lost = |cause| Err(Unknown::Lost(Loss { cause, at }));
                let cost = match seen(number) {
                    _ if site.bypasses && cache.splits_sectors(seen(0), seen(1)) => {
                        lost(Cause::Unmodelled)
                    }
                    Some(observation) => cache.cost(site.request, observation),
                    None if observations.is_some() => Err(Unknown::Idle),
                    None => lost(Cause::Intractable),
                };
                let Site {
                    direction, request, ..
                } = *site;
                found.push((
                    Access {
                        instruction,
                        direction,
                        request,
                        cost,
                    },
                    seen(number),
                ));
            }
        }
        Ok(conclude(&cache.store, found))
    })
}

fn geometry(threads: Threads, reads_y_or_z: bool) -> Geometry {
    let fits = |shape: [u32; 3]| {
        (1..=MOST_THREADS).contains(&shape.into_iter().fold(1, u32::saturating_mul))
    };
    match threads {
        Threads::Shape(shape) if fits(shape) => Geometry::Known(shape),
        _ if reads_y_or_z => Geometry::Unknown,
        Threads::Count(count) if fits([count, 1, 1]) => Geometry::Known([count, 1, 1]),
        _ => Geometry::Row,
    }
}

impl BlockCache {
    /// Whether a copy sends the halves of a sector to different sectors. Past L1, that costs more in both spaces.
    fn splits_sectors(&mut self, to: Option<Observation>, from: Option<Observation>) -> bool {
        let (Some(to), Some(from)) = (to, from) else {
            return false;
        };
        let (Value::Known(target), Value::Known(origin)) = (to.address, from.address) else {
            return false;
        };
        let splits = self.store.map_warps(
            [target.lanes, origin.lanes, from.active],
            |[to, from, active]| {
                std::array::from_fn(|lane| {
                    let together = |addresses: &Warp| {
                        addresses[lane] / SECTOR_BYTES == addresses[lane ^ 1] / SECTOR_BYTES
                    };
                    active[lane] & active[lane ^ 1] & u32::from(together(from) && !together(to))
                })
            },
        );
        splits != Lanes::ZERO
    }

    fn cost(
        &mut self,
        request: Request,
        Observation { address, active }: Observation,
    ) -> Result<Cost, Unknown> {
        let store = &self.store;
        let warps = 0..store.warps();
        let lanes = match address {
            _ if active == Lanes::ZERO => return Err(Unknown::Idle),
            Value::Known(pattern) => pattern.lanes,
            // One lane costs the same wherever it points.
            Value::Lost(_)
                if warps
                    .clone()
                    .all(|warp| store.warp(active, warp).iter().sum::<u32>() <= 1) =>
            {
                Lanes::ZERO
            }
            Value::Lost(loss) => return Err(Unknown::Lost(loss)),
        };
        let cost = *self
            .costs
            .entry((request, lanes, active))
            .or_insert_with(|| {
                let addresses =
                    |warp| request.addresses(&store.warp(lanes, warp), &store.warp(active, warp));
                warps.map(|warp| request.cost(&addresses(warp))).sum()
            });
        if cost.requests == 0 {
            Err(Unknown::Idle)
        } else {
            Ok(cost)
        }
    }
}
