//! From the addresses that a walk observed to the cost of each access.

use foldhash::HashMap;

use super::addresses::Observation;
use super::lanes::{Lanes, Store, WARP, Warp};
use super::loss::{Cause, Loss};
use super::state::Geometry;
use super::walk::Graph;
use super::{Access, Unknown};
use crate::analysis::ir::cost::{Cost, Request, SECTOR_BYTES};

/// For blocks with a given number of warps.
pub struct Pricer {
    pub store: Store,
    /// With whether it is the same for any number of warps.
    costs: HashMap<(Request, Lanes, u32, Lanes), (Cost, bool)>,
}

impl Pricer {
    pub fn new(warps: usize) -> Self {
        let (store, costs) = (Store::new(warps), HashMap::default());
        Self { store, costs }
    }

    /// `observations` is `None` if the walk gave up.
    pub fn accesses(
        &mut self,
        Graph {
            program,
            cfg,
            loops,
            ..
        }: Graph,
        observations: Option<&[Option<Observation>]>,
        geometry: Geometry,
    ) -> Vec<Access> {
        let mut accesses = Vec::with_capacity(program.sites.len());
        for sites in program.sites.chunk_by(|a, b| a == b) {
            let (at, first) = (sites[0], accesses.len());
            let seen = |number: usize| observations?[first + number];
            let lost = |cause| Err(Unknown::Lost(Loss::new(cause, at)));
            for (number, site) in program.steps.step(at as usize).sites().enumerate() {
                let cost = match seen(number) {
                    _ if site.bypasses && self.splits_sectors(seen(0), seen(1)) => {
                        lost(Cause::Unmodelled)
                    }
                    Some(observation) => self.cost(site.request, observation, geometry),
                    None if observations.is_some() => Err(Unknown::Idle),
                    None => lost(Cause::Intractable),
                };
                accesses.push(Access {
                    instruction: at as usize,
                    direction: site.direction,
                    request: site.request,
                    cost,
                    loop_depth: cfg.block_of(at as usize).map_or(0, |it| loops.depth(it)),
                    lane_stride: seen(number).and_then(|it| self.lane_stride(it)),
                });
            }
        }
        accesses
    }

    fn lane_stride(&self, seen: Observation) -> Option<i32> {
        let (lanes, _) = seen.address.unflipped()?;
        let [addresses, active] = [lanes, seen.active].map(|it| self.store.warp(it, 0));
        let mut strides = ((0..WARP).step_by(2))
            .filter(|&lane| active[lane] != 0 && active[lane + 1] != 0)
            .map(|lane| addresses[lane + 1].wrapping_sub(addresses[lane]));
        let first = strides.next()?;
        strides.all(|it| it == first).then_some(first.cast_signed())
    }

    /// Whether a copy sends the halves of a sector to different sectors. Past L1, that costs more in both spaces.
    fn splits_sectors(&mut self, to: Option<Observation>, from: Option<Observation>) -> bool {
        let (Some(to), Some(from)) = (to, from) else {
            return false;
        };
        let (Some(target), Some(origin)) = (to.address.lanes(), from.address.lanes()) else {
            return false;
        };
        let [target, origin] = [(target, to), (origin, from)].map(|(lanes, side)| {
            self.store
                .add(lanes, Lanes::All(side.offset % SECTOR_BYTES))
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
        let lanes = match address.loss() {
            _ if active == Lanes::ZERO => return Err(Unknown::Idle),
            None => address.lanes().expect("it was not lost"),
            Some(loss) => {
                // One lane costs the same wherever it points.
                let crowded = match active {
                    Lanes::ONE => active,
                    _ => self.store.map_warps([active], |[active]| {
                        [u32::from(active.iter().sum::<u32>() > 1); WARP]
                    }),
                };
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
