//! What a function's accesses and loops are predicted to cost, for the block that it is assumed to run in.

use super::OpenFunction;
use crate::analysis::access::{self, Access, Layout, Threads};
use crate::analysis::timing::{self, Slot, Totals};

impl OpenFunction {
    pub fn accesses(&self) -> Option<&[Access]> {
        let find = || {
            let (analysis, threads) = (self.analysis()?, self.threads());
            let (inputs, key) = (
                &self.image.inputs,
                analysis.digest().map(|it| (it, threads)),
            );
            let find = || {
                let key = access::likeness(&analysis).map(|it| (it, threads));
                let find = || access::accesses(&analysis, threads);
                inputs.kept.like_accesses.get_or_find(key, false, find)
            };
            self.known((inputs.kept.accesses).get_or_find(key, !inputs.is_last_scan(), find))
        };
        self.memo.get_or_compute(find).as_deref()
    }

    pub fn layouts(&self) -> Option<Vec<Layout>> {
        let conflicts = |access: &Access| {
            access.is_shared() && access.cost.is_ok_and(|cost| cost.actual > cost.ideal)
        };
        if !self.accesses()?.iter().any(conflicts) {
            return Some(Vec::new());
        }
        self.known(access::layouts(&self.analysis()?, self.threads()))
    }

    /// For each loop.
    pub fn schedules(&self) -> Vec<Option<Vec<Slot>>> {
        let accesses = || self.accesses().unwrap_or_default();
        let find = || self.known(timing::schedules(&self.analysis()?, accesses));
        find().unwrap_or_default()
    }

    /// Of the loop with this place in `Loops::all`.
    pub fn loop_totals(&self, index: usize) -> Option<Totals> {
        let accesses = || self.accesses().unwrap_or_default();
        let find = || {
            let (analysis, kept) = (self.analysis()?, &self.image.inputs.kept.loop_totals);
            let key = analysis.digest().map(|digest| (digest, self.threads()));
            self.known(kept.get_or_find(key, false, || timing::totals(&analysis, accesses)))
        };
        *self.memo.get_or_compute(find).as_ref()?.get(index)?
    }

    fn threads(&self) -> Threads {
        let is_shape = self.image.launch.block.is_some()
            || self.image.file.sidecar.is_some()
            || self
                .info()
                .is_some_and(|info| info.required_threads.is_some());
        match self.block() {
            Some(block) if is_shape => Threads::Shape(block.0),
            Some(block) => Threads::Count(block.threads()),
            None => Threads::Unknown,
        }
    }
}
