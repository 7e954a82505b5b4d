//! What running a kernel's launch shows: its counts, and its time on each GPU.

mod fixes;

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::cache::{CacheKey, Retention};
use super::{LaunchOptions, OpenFunction, OpenImage};
use crate::analysis::timing::MEASURED_SM;
use crate::arch::{Device, Dim3, Gpu, Limits, Occupancy, Target, blocks_per_wave, load};
use crate::container::ImageKind;
use crate::estimate::{self, Cause, Count, Estimate, Fix, Launch, Machine, Mend, Unknown};
use crate::sass::index_of;

impl OpenImage {
    pub fn runs_on(&self, device: Device) -> bool {
        self.entry
            .target
            .is_some_and(|target| runs_on(target, device))
    }

    /// Whether the device would load it from its fatbin, or else no machine code there is nearer.
    fn suits_best(&self, device: Device) -> bool {
        let rank = |it: Target| {
            (
                !runs_on(it, device),
                it.sm.abs_diff(device.limits.sm),
                Reverse(it.to_string()),
            )
        };
        let images = &self.reader.images;
        let beside = images[images.partition_point(|it| it.fatbin_id < self.fatbin_id)..].iter();
        let cubins = (beside.take_while(|it| it.fatbin_id == self.fatbin_id))
            .filter(|it| it.entry.kind == ImageKind::Cubin);
        let best = cubins.filter_map(|it| it.entry.target).map(rank).min();
        best.is_none() || best == self.entry.target.map(rank)
    }
}

fn runs_on(target: Target, device: Device) -> bool {
    matches!(
        load::rule(target, device.limits.sm),
        load::Rule::Native | load::Rule::NotGuaranteed
    )
}

/// An architecture stands for its product with the most bandwidth.
fn as_product(device: Device) -> Device {
    let products = Gpu::all()
        .iter()
        .filter(|it| it.sm == device.limits.sm && !device.is_product && Machine::of(it).is_ok());
    let largest = products
        .rev()
        .max_by_key(|it| it.bandwidth_gbs.map(|it| it as u32));
    Device {
        gpu: device.gpu.or(largest),
        ..device
    }
}

impl OpenFunction {
    /// Those for which this kernel gets an estimate. Without any in the launch, that of its own architecture.
    pub fn devices(&self, launch: &LaunchOptions) -> Vec<Device> {
        // Code for an architecture that is not known still gets a row, which says so.
        let own = self.image.entry.target.and_then(|it| Limits::of(it.sm));
        let own = own
            .or(Limits::of(MEASURED_SM))
            .filter(|_| launch.devices.is_empty());
        let given = launch
            .devices
            .iter()
            .copied()
            .filter(|&it| launch.for_every_image || self.image.suits_best(it));
        let mut devices = Vec::new();
        for device in given
            .chain(own.map(Device::of_architecture))
            .map(as_product)
        {
            devices.extend(Some(device).filter(|it| !devices.contains(it)));
        }
        devices
    }

    pub fn occupancy_on(&self, launch: &LaunchOptions, device: Device) -> Option<Occupancy> {
        self.occupancy(&on(launch, device))
    }

    pub fn estimate(&self, launch: &LaunchOptions, device: Device) -> Arc<Estimate> {
        self.estimate_after(&Fix::default(), launch, device)
    }

    pub fn estimate_after(
        &self,
        fix: &Fix,
        launch: &LaunchOptions,
        device: Device,
    ) -> Arc<Estimate> {
        let context = FixedState::default().hash_one((fix, launch, device, device.is_product));
        let key = CacheKey::Estimate(self.image.identity(self.id()), context);
        self.image
            .reader
            .cache
            .get_or_insert(key, Retention::Recent, || {
                let estimate = self
                    .run(fix, &on(launch, device), device)
                    .unwrap_or_else(Estimate::from);
                let bytes = estimate.counts.as_deref().map_or(0, size_of_val);
                (Arc::new(estimate), 2 * bytes)
            })
    }

    /// Only under `--arg`, which says that the user means this kernel's launch and will wait for it.
    pub(super) fn exact_counts(&self, launch: &LaunchOptions) -> Option<Arc<[Count]>> {
        let is_meant = self.is_kernel() && !launch.arguments.is_empty() && launch.grid.is_some();
        let own = Limits::of(self.image.entry.target.filter(|_| is_meant)?.sm)?;
        let device = self
            .devices(launch)
            .first()
            .copied()
            .unwrap_or(as_product(Device::of_architecture(own)));
        let estimate = self.estimate(launch, device);
        estimate.counts.clone().filter(|_| estimate.range.is_none())
    }

    /// How often a warp runs an instruction, on average: as a profile measured, or else in this launch.
    pub fn runs(&self, launch: &LaunchOptions, pc: u32) -> Option<f64> {
        self.counts().and_then(|it| it.runs(pc)).or_else(|| {
            let counts = self.exact_counts(launch)?;
            Some(counts.get(index_of(pc)).map_or(0.0, |it| it.executed) / counts[0].executed)
        })
    }

    fn run(&self, fix: &Fix, options: &LaunchOptions, device: Device) -> Result<Estimate, Unknown> {
        let lacks = |why: &str| Cause::Launch.because(why);
        let grid = self
            .grid(options)
            .ok_or_else(|| lacks("its grid is not known; --grid gives it"))?;
        let block = self
            .block(options)
            .ok_or_else(|| lacks("its block is not known; --threads gives it"))?;
        if let Some(why) = self.launch_error(options) {
            return Err(lacks(&format!("it cannot launch: {why}")));
        }
        let undecoded = || {
            Cause::Unmodelled
                .because("it needs the cubin itself, with machine code for sm_70 or later")
        };
        let (sass, analysis) = self.sass().zip(self.analysis()).ok_or_else(undecoded)?;
        let unlinked =
            || Cause::Unmodelled.because("it is not linked yet; give the output of nvcc -dlink");
        self.occupancy(options).ok_or_else(unlinked)?;
        let fit = fixes::occupancy_after(fix, device.limits, self.least_launch(options))
            .ok_or_else(|| {
                lacks("fewer registers or less shared memory would fit no more blocks")
            })?;
        let smem_dynamic = (self
            .smem_dynamic(options)
            .or((self.uses_smem_dynamic() == Some(false)).then_some(0)))
        .ok_or_else(|| {
            lacks("its dynamic shared memory is not known; --smem-dynamic gives its size")
        })?;
        let cluster = self.declared().cluster.unwrap_or(Dim3([1; 3]));
        let launch = Launch {
            grid,
            block,
            cluster,
            smem_dynamic,
            stack: sass.1.stack.unwrap_or(0),
            has_carveout: options.carveout_kb.is_some(),
            arguments: &options.arguments,
            mends: &fix.mends,
        };
        let unlisted = || {
            Cause::Device
                .because("the figures of this GPU are not known; `gpus` lists those that are")
        };
        let machine = device
            .gpu
            .ok_or_else(unlisted)
            .and_then(Machine::of)
            .map(|machine| {
                // Clusters leave some SMs unused.
                let wave = blocks_per_wave(
                    machine.limits,
                    machine.sms as u32,
                    fit.blocks,
                    cluster.count(),
                );
                (
                    Machine {
                        sms: (wave / u64::from(fit.blocks)).max(1),
                        ..machine
                    },
                    fit,
                )
            });
        let estimate = estimate::estimate(sass, &analysis, &launch, machine)?;
        let is_scattered = |at: usize| {
            estimate
                .counts
                .as_ref()
                .is_some_and(|it| fixes::is_scattered(&it[at]))
        };
        match (fix.mends.iter())
            .find(|(at, it)| matches!(it, Mend::Transposed(_)) && is_scattered(**at))
        {
            Some((&at, _)) => {
                Err(Cause::Unmodelled.at(at, "no transposed layout coalesces the access at {pc}"))
            }
            None => Ok(estimate),
        }
    }
}

fn on(launch: &LaunchOptions, device: Device) -> LaunchOptions {
    LaunchOptions {
        sm: Some(device.limits.sm),
        ..launch.clone()
    }
}
