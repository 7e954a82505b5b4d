//! What a function's accesses and loops are predicted to cost under a launch.

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::cache::{CacheKey, Retention};
use super::{LaunchOptions, OpenFunction};
use crate::analysis::Analysis;
use crate::analysis::access::{
    self, Access, Barrier, Given, Layout, SharedMemory, Threads, TraceStep, Unknown,
};
use crate::analysis::ir::cost::is_uncoalesced;
use crate::analysis::timing::{self, Slot, Totals};
use crate::binary::{u16_at, u32_at};
use crate::cubin::{self, attributes::PARAM_CBANK};
use crate::estimate::Argument;

/// What the columns of `kernels` need of a function's accesses. It is small enough to keep for them all.
#[derive(Clone, Copy, Default)]
pub struct AccessSummary {
    /// Of the worst shared access whose cost is known.
    pub bank_ways: Option<u32>,
    pub uncoalesced: u64,
    pub unanalyzed: u64,
    pub unanalyzed_shared: u64,
}

impl AccessSummary {
    fn of(accesses: &[Access]) -> Self {
        let mut all = Self::default();
        for access in accesses {
            match (access.cost, access.is_shared()) {
                (Ok(cost), true) => {
                    all.bank_ways = all.bank_ways.max(Some(cost.actual.div_ceil(cost.ideal)));
                }
                (Ok(cost), false) => {
                    let wastes = is_uncoalesced(cost.per_request(), cost.ideal_per_request());
                    all.uncoalesced += u64::from(wastes);
                }
                (Err(Unknown::Idle), _) => {}
                (Err(_), is_shared) => {
                    all.unanalyzed += 1;
                    all.unanalyzed_shared += u64::from(is_shared);
                }
            }
        }
        all
    }
}

impl OpenFunction {
    pub fn access_summary(&self, launch: &LaunchOptions) -> Option<AccessSummary> {
        let key =
            CacheKey::AccessSummary(self.or_own(self.analysis()?.digest()), self.lanes(launch));
        let kept =
            (self.image.reader.cache.get(key)).filter(|_| self.exact_counts(launch).is_none());
        kept.or_else(|| Some(AccessSummary::of(&self.accesses(launch)?)))
    }

    /// Where the launch can be run, its true costs replace those that hold for any launch.
    pub fn accesses(&self, launch: &LaunchOptions) -> Option<Arc<[Access]>> {
        let accesses = self.general_accesses(launch)?;
        let Some(counts) = self.exact_counts(launch) else {
            return Some(accesses);
        };
        let with_true_cost = |access: &Access| {
            let count = counts.get(access.instruction).copied().unwrap_or_default();
            let mut access = *access;
            access.cost = if access.is_shared() {
                count.wavefronts
            } else {
                count.sectors
            }
            .mean()
            .ok_or(Unknown::Idle);
            access
        };
        Some(accesses.iter().map(with_true_cost).collect())
    }

    fn general_accesses(&self, launch: &LaunchOptions) -> Option<Arc<[Access]>> {
        let (analysis, threads, reader) =
            (self.analysis()?, self.lanes(launch), &self.image.reader);
        let (cache, retention) = (&reader.cache, reader.for_later_scans());
        let digest = self.or_own(analysis.digest());
        let find = || access::accesses(&analysis, threads);
        let key = CacheKey::Accesses(self.access_hash(&analysis), threads);
        // Those of a wheel would fill the cache, and later scans mostly want only their summary.
        let accesses = self.known(cache.items(key, Retention::Recent, find))?;
        let summary = || (AccessSummary::of(&accesses), 0);
        cache.get_or_insert(CacheKey::AccessSummary(digest, threads), retention, summary);
        Some(accesses)
    }

    fn access_hash(&self, analysis: &Analysis) -> u128 {
        let reader = &self.image.reader;
        let key = CacheKey::AccessHash(self.or_own(analysis.digest()));
        let hash = || (self.or_own(access::cache_key(analysis)), 0);
        (reader.cache).get_or_insert(key, reader.for_later_scans(), hash)
    }

    pub fn layouts(&self, launch: &LaunchOptions) -> Option<Vec<Layout>> {
        let (general, launched) = (self.general_accesses(launch)?, self.accesses(launch)?);
        // A fix that holds for any arguments is worth more.
        let mut given = Given::default();
        if general
            .iter()
            .any(|it| it.is_shared() && it.is_unanalyzed())
        {
            given.arguments = self.given(launch).arguments;
        }
        let mut all = general.iter().chain(launched.iter());
        if given.arguments.is_empty() && !all.any(Access::has_conflict) {
            return Some(Vec::new());
        }
        let memory = self.shared_memory().unwrap_or_default();
        self.known(access::layouts(
            &self.analysis()?,
            self.lanes(launch),
            &given,
            &memory,
            &launched,
        ))
    }

    /// An argument that does not fit, or that fills only a part of a word, stays unknown.
    fn given(&self, launch: &LaunchOptions) -> Given {
        let mut given = Given::default();
        if !self.is_kernel() {
            return given;
        }
        given.grid = self.grid(launch);
        let words = |argument: &Argument| {
            let place = self
                .argument_offsets()?
                .get(usize::from(argument.ordinal))?
                .clone();
            let bytes = argument.bytes(place.end - place.start).ok()?;
            let offsets = (place.start + u32::from(argument.offset)..).step_by(4);
            let words = (0..bytes.len())
                .step_by(4)
                .map_while(|at| u32_at(&bytes, at));
            Some(Vec::from_iter(offsets.zip(words)))
        };
        given.arguments = launch
            .arguments
            .iter()
            .filter_map(words)
            .flatten()
            .collect();
        given
    }

    fn shared_memory(&self) -> Option<SharedMemory> {
        let (cubin, info) = self.sass()?;
        let size = u32::try_from(info.smem?).ok()?;
        let end = u32::try_from(info.shared_section).ok()?.max(size);
        let variables = cubin::shared_variables(cubin, info);
        Some(SharedMemory {
            fixed: end - size..end,
            variables,
        })
    }

    pub fn traces(&self, launch: &LaunchOptions) -> Option<Vec<TraceStep>> {
        let arguments = self.argument_offsets().unwrap_or_default();
        self.known(access::traces(
            &self.analysis()?,
            self.lanes(launch),
            &arguments,
        ))
    }

    /// Where constant bank 0 holds each argument.
    fn argument_offsets(&self) -> Option<Vec<Range<u32>>> {
        let (cubin, info) = self.sass()?;
        let bank = cubin.attributes(info).find(|it| it.id == PARAM_CBANK)?;
        let first = u32::from(u16_at(bank.payload, 4)?);
        let bytes = |param: cubin::Param| {
            let start = first + u32::from(param.byte_offset);
            start..start + param.size
        };
        Some(
            cubin::params(cubin.attributes(info))
                .into_iter()
                .map(bytes)
                .collect(),
        )
    }

    pub fn block_barriers(&self, launch: &LaunchOptions) -> Option<Arc<[Barrier]>> {
        let (analysis, threads, reader) =
            (self.analysis()?, self.lanes(launch), &self.image.reader);
        struct HasBarrier(bool);
        let find = || HasBarrier(access::has_barrier(&analysis.code));
        if !self.memo.get_or_compute(find).0 {
            return Some(Arc::default());
        }
        let given = self.given(launch);
        let context = FixedState::default().hash_one((threads, &given));
        let key = CacheKey::Barriers(self.access_hash(&analysis), context);
        let find = || access::barriers(&analysis, threads, &given);
        self.known(reader.cache.items(key, reader.for_later_scans(), find))
    }

    /// For each loop.
    pub fn schedules(&self, launch: &LaunchOptions) -> Vec<Option<Vec<Slot>>> {
        let found = OnceCell::new();
        let accesses =
            || &found.get_or_init(|| self.general_accesses(launch).unwrap_or_default())[..];
        let find = || self.known(timing::schedules(&self.analysis()?, accesses));
        find().unwrap_or_default()
    }

    /// Of the loop with this place in `Loops::all`.
    pub fn loop_totals(&self, index: usize, launch: &LaunchOptions) -> Option<Totals> {
        let (analysis, found) = (self.analysis()?, OnceCell::new());
        let accesses =
            || &found.get_or_init(|| self.general_accesses(launch).unwrap_or_default())[..];
        let key = CacheKey::LoopTotals(self.or_own(analysis.digest()), self.lanes(launch));
        let find = || timing::totals(&analysis, accesses);
        *(self.known(self.image.reader.cache.items(key, Retention::Recent, find))?).get(index)?
    }

    fn lanes(&self, launch: &LaunchOptions) -> Threads {
        match (self.block(launch), self.threads(launch)) {
            (Some(block), _) => Threads::Shape(block.0),
            (None, Some(count)) => Threads::Count(count),
            (None, None) => Threads::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arch::Dim3;
    use crate::ingest::{Cache, Inputs, OpenImage, Reader};

    /// `tile[threadIdx.x][threadIdx.y]` in rows of 32 floats: the lanes along x share a bank.
    #[test]
    fn one_kernel_is_costed_under_two_launches_in_one_scan() {
        let bytes = include_bytes!("../../../fixtures/advise/rules.fatbin")[..].into();
        let inputs = Inputs::of_bytes("rules.fatbin", bytes, Cache::new(None)).unwrap();
        let reader = Reader::new(inputs, Arc::default());
        let image = &OpenImage::all(&reader, Default::default())[0];
        let functions = image.functions();
        let kernel = (functions.iter().find(|it| it.mangled() == "bank_conflict")).unwrap();
        let ways = |block| {
            let launch = LaunchOptions {
                block: Some(Dim3(block)),
                ..LaunchOptions::default()
            };
            let accesses = kernel.accesses(&launch).unwrap();
            let costs = accesses.iter().filter(|it| it.is_shared());
            costs
                .map(|it| it.cost.unwrap().per_request())
                .fold(0.0, f64::max)
        };
        assert_eq!(
            [[32, 1, 1], [8, 1, 1], [32, 1, 1]].map(ways),
            [32.0, 8.0, 32.0]
        );
        let work = &reader.work;
        assert_eq!(
            [&work.images_read, &work.functions_analysed].map(|it| it.get()),
            [1, 1]
        );
    }
}
