//! What each shared and global access costs, found by working out its address for every thread of a block.
//!
//! `lower` reduces instructions to `step`s, `walk` runs them over the control-flow graph, `value` says what can be
//! known of a register, and `cost` turns a warp's addresses into wavefronts or sectors.

mod across;
mod arithmetic;
mod bitwise;
mod comparisons;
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
mod steps;
mod sums;
#[cfg(test)]
mod tests;
mod unknown;
mod value;
mod walk;

use std::cell::RefCell;

use foldhash::HashMap;

pub use cost::Cost;
pub use layout::{Change, Layout, layouts};
pub use step::Direction;
pub use unknown::Unknown;

use super::{Analysis, Entry, Obstacle};
use crate::arch::limits::MAX_THREADS_PER_BLOCK;

use cost::{Request, SECTOR_BYTES};
use lanes::{Lanes, Store, WARP, Warp};
use program::Program;
use state::{Cell, Geometry, Machine};
use step::Site;
use value::{Algebra, Cause, Loss, Value};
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
    steps: steps::Known,
    cells: Vec<Cell>,
    saved: walk::Saved,
    /// By the number of warps.
    blocks: HashMap<usize, BlockCache>,
}

struct BlockCache {
    store: Store,
    /// With whether it is the same for any number of warps.
    costs: HashMap<(Request, Lanes, u32, Lanes), (Cost, bool)>,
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
        let mut program = Program::new(&mut caches.steps, analysis.code, cfg)?;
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
        let cache = (caches.blocks.entry(warps)).or_insert_with(|| BlockCache {
            store: Store::new(warps),
            costs: HashMap::default(),
        });
        let (algebra, is_kernel) = (
            Algebra::new(&mut cache.store),
            analysis.entry() == Entry::Kernel,
        );
        let machine = Machine::new(
            algebra,
            &mut caches.cells,
            geometry,
            is_kernel,
            analysis.code.sm(),
        );
        let observations = walk::observations(machine, &mut program, &mut caches.saved, cfg, loops);
        let mut found = Vec::with_capacity(program.sites);
        for instruction in std::mem::take(&mut program.accessing) {
            let first = found.len();
            let seen = |number: usize| observations.as_ref()?[first + number];
            for (
                number,
                &Site {
                    direction,
                    request,
                    bypasses,
                    ..
                },
            ) in program.step(instruction).sites().enumerate()
            {
                let lost = |cause| {
                    Err(Unknown::Lost(Loss {
                        cause,
                        at: instruction as u32,
                    }))
                };
                let cost = match seen(number) {
                    _ if bypasses && cache.splits_sectors(seen(0), seen(1)) => {
                        lost(Cause::Unmodelled)
                    }
                    Some(observation) => cache.cost(request, observation, geometry),
                    None if observations.is_some() => Err(Unknown::Idle),
                    None => lost(Cause::Intractable),
                };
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
        (1..=MAX_THREADS_PER_BLOCK).contains(&shape.into_iter().fold(1, u32::saturating_mul))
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
        let [target, origin] = [(target, to), (origin, from)].map(|(pattern, side)| {
            self.store
                .add(pattern.lanes, Lanes::All(side.offset % SECTOR_BYTES))
        });
        let splits = self
            .store
            .map_warps([target, origin, from.active], |[to, from, active]| {
                std::array::from_fn(|lane| {
                    let together = |addresses: &Warp| {
                        addresses[lane] / SECTOR_BYTES == addresses[lane ^ 1] / SECTOR_BYTES
                    };
                    active[lane] & active[lane ^ 1] & u32::from(together(from) && !together(to))
                })
            });
        splits != Lanes::ZERO
    }

    fn cost(
        &mut self,
        request: Request,
        Observation {
            address,
            offset,
            active,
        }: Observation,
        geometry: Geometry,
    ) -> Result<Cost, Unknown> {
        let lanes = match address {
            _ if active == Lanes::ZERO => return Err(Unknown::Idle),
            Value::Known(pattern) => pattern.lanes,
            Value::Lost(loss) => {
                // One lane costs the same wherever it points.
                let crowded = self.store.map_warps([active], |[active]| {
                    [u32::from(active.iter().sum::<u32>() > 1); WARP]
                });
                Some(crowded)
                    .filter(|&it| it == Lanes::ZERO)
                    .ok_or(Unknown::Lost(loss))?
            }
        };
        let (store, offset) = (&self.store, offset % SECTOR_BYTES);
        let (cost, is_steady) = *self
            .costs
            .entry((request, lanes, offset, active))
            .or_insert_with(|| {
                let addresses = |warp| {
                    request.addresses(&store.warp(lanes, warp), offset, &store.warp(active, warp))
                };
                let costs: Vec<_> = (0..store.warps())
                    .map(|warp| request.cost(&addresses(warp)))
                    .collect();
                // If the last warp makes no request, the kernel's own guard has set the number.
                let last = costs[costs.len() - 1];
                let is_steady = last.requests == 0
                    || costs.iter().all(|cost| cost.requests == 0 || *cost == last);
                (costs.into_iter().sum(), is_steady)
            });
        match cost.requests {
            0 => Err(Unknown::Idle),
            _ if geometry == Geometry::Row && !is_steady => Err(Unknown::Size),
            _ => Ok(cost),
        }
    }
}
