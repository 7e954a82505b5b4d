//! What a function's accesses and loops are predicted to cost, for the block that it is assumed to run in.

use super::OpenFunction;
use crate::analysis::access::{self, Access, Layout, Threads};
use crate::analysis::timing::{self, Schedule};

impl OpenFunction {
    pub fn accesses(&self) -> Option<&[Access]> {
        let find = || self.known(access::accesses(&self.analysis()?, self.threads()));
        self.memo.get_or_compute(find).as_deref()
    }

    pub fn layouts(&self) -> Option<Vec<Layout>> {
        self.known(access::layouts(&self.analysis()?, self.threads()))
    }

    /// For each loop.
    pub fn schedules(&self) -> &[Option<Schedule>] {
        let find = || {
            let analysis = self.analysis()?;
            self.known(timing::schedules(&analysis, || {
                self.accesses().unwrap_or_default()
            }))
        };
        self.memo
            .get_or_compute(find)
            .as_deref()
            .unwrap_or_default()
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
