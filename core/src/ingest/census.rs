//! Counts of a function's instructions. Libraries repeat whole kernels, which are counted once.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::OpenFunction;
use super::cache::CacheKey;
use super::cache::Retention::Recent;
use crate::analysis::Obstacle;
use crate::analysis::census::{self, Count};
use crate::names::is_builtin;

impl OpenFunction {
    /// `runs` is empty, or says how often a warp ran each instruction.
    pub fn census(&self, runs: &[f32]) -> Option<Arc<[Count]>> {
        let analysis = self.analysis()?;
        let spills = Vec::from_iter(
            self.spills()
                .iter()
                .flat_map(|it| &it.sites)
                .map(|it| it.pc),
        );
        let is_own = |pc| (self.subroutine(pc)).is_some_and(|name| !is_builtin(&name));
        let count = || census::of_sass(&analysis, spills.iter().copied(), is_own, runs);
        let counts = match analysis.digest().filter(|_| runs.is_empty()) {
            Some(digest) => {
                let owners = Vec::from_iter(analysis.named_entries().iter().copied().map(is_own));
                let key =
                    CacheKey::Census(digest, FixedState::default().hash_one((&spills, owners)));
                self.known(self.image.reader.cache.items(key, Recent, || Ok(count())))?
            }
            None => count().into(),
        };
        if counts.first().is_none_or(|it| it.loop_depth.is_none()) {
            self.known(analysis.loops());
        }
        if let Some(unknown) = counts.iter().find(|count| count.is_unknown()) {
            self.known::<()>(Err(Obstacle::UnknownEncoding(unknown.first)));
        }
        Some(counts)
    }

    /// How many accesses choose their address space at run time.
    pub fn generic_accesses(&self) -> Option<u64> {
        let analysis = self.analysis()?;
        let key = CacheKey::GenericAccesses(self.or_own(analysis.digest()));
        let count = || (analysis.generic_accesses() as u64, 0);
        Some(self.image.reader.cache.get_or_insert(key, Recent, count))
    }
}
