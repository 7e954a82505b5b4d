//! The `estimates` and `executions` tables.

use std::sync::Arc;

use super::launched::Launched;
use super::{Of, Rows, Table};
use crate::analysis::ir::step::Direction;
use crate::arch::{Device, blocks_per_wave};
use crate::estimate::{Count, Estimate, Machine, Resource, Time};
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Kernels,
    bytes_per_row: 1,
    rows: &Rows::<Launched, Device> {
        rows: |f| f.devices(&f.launch),
        columns: columns! { |f, &device|
            device: device.to_string(),
            is_native: f.image.runs_on(device),
            calibration: if device.gpu.is_some_and(Machine::is_measured) && f.image.runs_on(device) { "measured" } else { "extrapolated" },
            blocks_per_sm: f.occupancy_on(&f.launch, device).map(|it| it.blocks),
            waves: waves(f, device),
            instructions: total(f, device, |it| it.executed),
            load_sectors: sectors(f, device, Direction::Load),
            store_sectors: sectors(f, device, Direction::Store),
            atomic_sectors: sectors(f, device, Direction::Atomic),
            shared_wavefronts: total(f, device, |it| it.wavefronts.actual),
            l2_bytes: of_time(f, device, |it| whole(it.l2_bytes)),
            dram_bytes: of_time(f, device, |it| whole(it.dram_bytes)),
            time_us: of_time(f, device, |it| rounded(it.microseconds)),
            bound: of_time(f, device, |it| it.bound().name()),
            issue_us: alone(f, device, Resource::Issue),
            alu_us: alone(f, device, Resource::Alu),
            fma_us: alone(f, device, Resource::Fma),
            fp64_us: alone(f, device, Resource::Fp64),
            special_us: alone(f, device, Resource::Special),
            tensor_us: alone(f, device, Resource::Tensor),
            l1_us: alone(f, device, Resource::L1),
            constant_us: alone(f, device, Resource::Constant),
            l2_us: alone(f, device, Resource::L2),
            dram_us: alone(f, device, Resource::Dram),
            atomic_us: alone(f, device, Resource::Atomic),
            barrier_us: alone(f, device, Resource::Barrier),
            fetch_us: alone(f, device, Resource::Fetch),
            dispatch_us: alone(f, device, Resource::Dispatch),
            latency_us: alone(f, device, Resource::Latency),
            least_time_us: f.estimate(&f.launch, device).range.map(|it| rounded(it[0])),
            most_time_us: f.estimate(&f.launch, device).range.map(|it| rounded(it[1])),
            unknown_cause: f.estimate(&f.launch, device).unknown.as_ref().map(|it| it.cause.name()),
            unknown_pc: f.estimate(&f.launch, device).unknown.as_ref().and_then(|it| it.pc),
            unknown_reason: f.estimate(&f.launch, device).unknown.as_ref().map(|it| it.reason.clone()),
        },
    },
};

pub(super) static EXECUTIONS: Table = Table::Functions {
    of: Of::Kernels,
    bytes_per_row: 1,
    rows: &Rows::<Launched, Execution> {
        rows: executions,
        columns: columns! { |f, row|
            device: row.device.to_string(),
            pc: pc_of(row.index),
            opcode: f.analysis().and_then(|it| it.code.opcode(row.index)),
            text: f.analysis().and_then(|it| Some(it.code.instruction(row.index)?.to_string())),
            executed: row.count(|it| it.executed),
            sectors: row.count(|it| it.sectors.actual),
            ideal_sectors: row.count(|it| it.sectors.ideal),
            wavefronts: row.count(|it| it.wavefronts.actual),
            ideal_wavefronts: row.count(|it| it.wavefronts.ideal),
            share_pct: row.estimate.time.as_ref().map(|it| 100.0 * it.shares[row.index]),
            unknown_reason: row.estimate.unknown.as_ref().map(|it| it.reason.as_str()),
            ..at(pc_of(row.index)): loop_depth, source_file, line, inner_file, inner_line, kernel_line
        },
    },
};

struct Execution {
    device: Device,
    estimate: Arc<Estimate>,
    index: usize,
}

impl Execution {
    fn count(&self, of: fn(&Count) -> f64) -> Option<i64> {
        Some(whole(of(&self.estimate.counts.as_ref()?[self.index])))
    }
}

fn executions(kernel: &Launched) -> Vec<Execution> {
    let (Some(&device), Some(analysis)) =
        (kernel.devices(&kernel.launch).first(), kernel.analysis())
    else {
        return Vec::new();
    };
    let estimate = kernel.estimate(&kernel.launch, device);
    let row = |index| Execution {
        device,
        estimate: estimate.clone(),
        index,
    };
    (0..analysis.code.unpadded_len()).map(row).collect()
}

fn waves(kernel: &Launched, device: Device) -> Option<f64> {
    let fit = kernel.occupancy_on(&kernel.launch, device)?;
    let cluster = kernel.declared().cluster.map_or(1, |it| it.count());
    let blocks = kernel.grid(&kernel.launch)?.blocks() as f64;
    let wave = blocks_per_wave(device.limits, device.gpu?.sm_count?, fit.blocks, cluster);
    (wave > 0).then(|| rounded(blocks / wave as f64))
}

fn total(kernel: &Launched, device: Device, of: impl Fn(&Count) -> f64) -> Option<i64> {
    let counts = kernel.estimate(&kernel.launch, device).counts.clone()?;
    Some(whole(counts.iter().map(of).sum()))
}

fn sectors(kernel: &Launched, device: Device, direction: Direction) -> Option<i64> {
    total(kernel, device, |it| {
        if it.direction == Some(direction) {
            it.sectors.actual
        } else {
            0.0
        }
    })
}

fn of_time<T>(kernel: &Launched, device: Device, of: impl Fn(&Time) -> T) -> Option<T> {
    kernel
        .estimate(&kernel.launch, device)
        .time
        .as_ref()
        .map(of)
}

fn alone(kernel: &Launched, device: Device, resource: Resource) -> Option<f64> {
    of_time(kernel, device, |it| {
        rounded(it.resources[resource as usize])
    })
}

fn whole(count: f64) -> i64 {
    count.round() as i64
}

/// Further digits would only differ from one machine's mathematics library to the next.
pub(super) fn rounded(figure: f64) -> f64 {
    (figure * 100.0).round() / 100.0
}
