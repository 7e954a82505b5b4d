//! How a kernel is taken to be launched, which its binary does not record, and what follows from that.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::OpenFunction;
use super::cache::{CacheKey, Retention};
use crate::analysis::uses_dynamic_shared;
use crate::arch::{Declared, Device, Dim3, Launch, Limits, Occupancy, occupancy};
use crate::estimate::Argument;
use crate::toolkit::Configuration;

/// What the user says of every launch. It overrides what the inputs say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LaunchOptions {
    pub block: Option<Dim3>,
    pub grid: Option<Dim3>,
    pub smem_dynamic: Option<u32>,
    pub carveout_kb: Option<u32>,
    pub arguments: Arc<[Argument]>,
    pub devices: Arc<[Device]>,
    /// Whether `devices` get an estimate for every image, and not only for the one that suits each best.
    pub for_every_image: bool,
    /// The GPU's compute capability, where a profile gives it, or one device that runs the code.
    pub sm: Option<u32>,
    /// The launches of single images, which override all else.
    pub configurations: Arc<[Configuration]>,
}

impl OpenFunction {
    /// What the user says, and for the rest the recorded launch in which it spent most time.
    pub fn launch(&self, given: &LaunchOptions) -> LaunchOptions {
        let mut given = given.clone();
        let all = std::mem::take(&mut given.configurations);
        let own = (all.iter().find(|it| it.image_id == Some(self.image.id))).or(self
            .image
            .assembled
            .as_ref()
            .map(|it| &it.job.configuration));
        if let Some(own) = own {
            given.block = own.threads.map(Dim3).or(given.block);
            given.grid = own.grid.map(Dim3).or(given.grid);
            given.smem_dynamic = own.smem_dynamic.or(given.smem_dynamic);
        }
        if let [device] = given.devices[..] {
            given.sm = self.image.runs_on(device).then_some(device.limits.sm);
        }
        let Some(recorded) = self.image.reader.run().launch_of(self.id()) else {
            return given;
        };
        LaunchOptions {
            block: given.block.or(recorded.block),
            grid: given.grid.or(recorded.grid),
            smem_dynamic: given.smem_dynamic.or(recorded.smem_dynamic),
            carveout_kb: given.carveout_kb.or(recorded.carveout_kb),
            sm: given.sm.or(recorded.sm),
            devices: if given.devices.is_empty() {
                recorded.devices.clone()
            } else {
                given.devices
            },
            ..given
        }
    }

    /// What a profile measured at its instructions.
    pub fn counts(&self) -> Option<&super::run::Counts> {
        self.image.reader.run().counts_of(self.id())
    }

    pub fn declared(&self) -> Declared {
        let ptx = || {
            self.ptx().map(|ptx| Declared {
                max_threads: ptx.max_threads.map(|it| Dim3(it).count()),
                block: ptx.required_threads.map(Dim3),
                ..Declared::default()
            })
        };
        (self.info().map(|info| info.declared).or_else(ptx)).unwrap_or_default()
    }

    /// The block's shape, if the user, a sidecar or the kernel gives one.
    pub fn block(&self, launch: &LaunchOptions) -> Option<Dim3> {
        // Under `__block_size__`, a launch names no block, which reaches the driver as one thread.
        let is_given = |block: &Dim3| block.count() > 1 || !self.declared().grid_of_clusters;
        (launch.block.filter(is_given))
            .or_else(|| Some(self.image.file.sidecar?.block()))
            .or_else(|| self.declared().block)
    }

    /// In blocks, though under `__block_size__` a launch counts clusters.
    pub fn grid(&self, launch: &LaunchOptions) -> Option<Dim3> {
        let (grid, declared) = (launch.grid?, self.declared());
        let cluster = declared.cluster.filter(|_| declared.grid_of_clusters);
        Some(cluster.map_or(grid, |cluster| {
            Dim3([0, 1, 2].map(|axis| grid.0[axis].saturating_mul(cluster.0[axis])))
        }))
    }

    /// The block size to assume: that of its shape, else all that its launch bounds allow.
    pub fn threads(&self, launch: &LaunchOptions) -> Option<u32> {
        (self.block(launch).map(Dim3::count)).or_else(|| self.declared().max_threads)
    }

    pub fn smem_dynamic(&self, launch: &LaunchOptions) -> Option<u32> {
        (launch.smem_dynamic).or_else(|| Some(self.image.file.sidecar?.shared))
    }

    /// `None` if it may, in code that cannot be read.
    pub fn uses_smem_dynamic(&self) -> Option<bool> {
        let Some((cubin, info)) = self.sass() else {
            return (!self.whole_body()?.may_use_shared_memory()).then_some(false);
        };
        if !info.may_have_dynamic_shared {
            return Some(false);
        }
        // Which of a kernel's variables a callee addresses, only the linker knew.
        let (size, has_callees) = (info.smem? as i64, !self.callees().functions.is_empty());
        let end = (info.shared_section as i64).max(size);
        struct IsUnfolded(bool);
        let is_unfolded = self.image.memo.get_or_compute(|| {
            IsUnfolded(cubin.header.may_be_linked() || cubin.elf.find(".debug_info").is_some())
        });
        let (analysis, fixed) = (self.analysis()?, end - size..end);
        let context = FixedState::default().hash_one((&fixed, is_unfolded.0));
        let key = CacheKey::UsesDynamicShared(self.or_own(analysis.digest()), context);
        let find = || (uses_dynamic_shared(&analysis, fixed, is_unfolded.0), 0);
        let uses = (self.image.reader.cache).get_or_insert(key, Retention::Recent, find);
        (uses || !has_callees).then_some(uses)
    }

    /// On the launch's GPU, else its own architecture. Unknown dynamic shared memory counts as none.
    pub fn occupancy(&self, launch: &LaunchOptions) -> Option<Occupancy> {
        let fit = occupancy(self.limits(launch)?, self.least_launch(launch));
        let is_known = self
            .threads(launch)
            .and(self.regs())
            .and(self.smem())
            .and(self.barriers());
        (is_known.is_some() || fit.blocks == 0).then_some(fit)
    }

    pub fn launch_error(&self, launch: &LaunchOptions) -> Option<String> {
        self.least_launch(launch).error(self.limits(launch)?)
    }

    fn limits(&self, launch: &LaunchOptions) -> Option<&'static Limits> {
        Limits::of(launch.sm.or(Some(self.image.entry.target?.sm))?)
    }

    /// Each unknown figure is the least that it can be, so a failure of this launch is certain.
    pub(super) fn least_launch(&self, launch: &LaunchOptions) -> Launch {
        let smem_dynamic = self.smem_dynamic(launch).unwrap_or(0);
        let smem_total = self.smem().unwrap_or(0).saturating_add(smem_dynamic.into());
        Launch {
            regs: self.regs().unwrap_or(0),
            threads: self.threads(launch).unwrap_or(1),
            smem_total: smem_total.try_into().unwrap_or(u32::MAX),
            barriers: self.barriers().unwrap_or(0),
            carveout_kb: launch.carveout_kb,
            declared: self.declared(),
            block: self.block(launch),
            grid: launch.grid,
        }
    }
}
