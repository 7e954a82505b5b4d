//! What a JIT compiler records about the launch of a cubin, in a file beside it.

use std::collections::HashMap;
use std::sync::Arc;

use super::found::Found;
use super::jit;
use super::source::{Origin, Source, WorkingSet};
use crate::arch::Dim3;
use crate::arch::limits::WARP_SIZE;
use crate::container::{DiskFile, Held};
use crate::error::Problem;

#[derive(Clone, Copy, Debug)]
pub struct Sidecar {
    pub num_warps: u32,
    pub num_stages: Option<u32>,
    /// Dynamic shared memory.
    pub shared: u32,
}

impl Sidecar {
    pub fn block(self) -> Dim3 {
        Dim3([self.num_warps.saturating_mul(WARP_SIZE), 1, 1])
    }
}

/// The files that may be sidecars, by their path.
#[derive(Default)]
pub(super) struct Candidates(HashMap<String, Arc<Source>>);

impl Candidates {
    pub fn add(&mut self, found: &Found) {
        if jit::may_be_sidecar(&found.path) && found.source.can_be_read() {
            self.0.insert(found.path.clone(), found.source.clone());
        }
        found.members.iter().for_each(|member| self.add(member));
    }

    pub fn of(&self, cubin: &Found) -> Option<Result<Sidecar, Problem>> {
        let stem = (cubin.path.strip_suffix(".cubin")).filter(|_| cubin.hidden_by.is_none())?;
        let in_use = WorkingSet::default();
        jit::sidecars().find_map(|format| {
            let path = format!("{stem}.{}", format.extension);
            let source = self.0.get(&path).cloned().or_else(|| {
                let beside = cubin.disk_file()?.path.with_extension(format.extension);
                (beside.symlink_metadata().is_ok() || Held::at(&beside).is_some())
                    .then(|| Source::new(Origin::Disk(DiskFile::new(&beside))))
            })?;
            let parsed = source.read_once(&in_use).and_then(|it| (format.parse)(&it));
            let lacking = || (format.lacks)(&cubin.source.read_once(&in_use).ok()?).map(Err);
            Some(
                parsed
                    .transpose()
                    .or_else(lacking)?
                    .map_err(|fault| Problem {
                        path,
                        fault,
                        in_named_input: false,
                    }),
            )
        })
    }
}
