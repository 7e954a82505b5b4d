//! The `archs` table.

use super::{Rows, Table};
use crate::arch::limits::{MAX_REGS_PER_THREAD, MAX_THREADS_PER_BLOCK};
use crate::arch::{Limits, Target};

pub(super) static TABLE: Table = Table::Fixed(&Rows::<(), Limits> {
    rows: |()| Limits::all().to_vec(),
    columns: &[
        ("arch", |(), arch| Target::sass(arch.sm).to_string().into()),
        ("sm", |(), arch| arch.sm.into()),
        ("capability", |(), arch| {
            format!("{}.{}", arch.sm / 10, arch.sm % 10).into()
        }),
        ("generation", |(), arch| arch.generation.into()),
        ("tegra", |(), arch| arch.tegra.into()),
        ("max_threads_per_sm", |(), arch| arch.threads_per_sm.into()),
        ("max_warps_per_sm", |(), arch| arch.warps_per_sm().into()),
        ("max_blocks_per_sm", |(), arch| arch.blocks_per_sm.into()),
        ("max_threads_per_block", |(), _| {
            MAX_THREADS_PER_BLOCK.into()
        }),
        ("regs_per_sm", |(), arch| arch.regs_per_sm.into()),
        ("max_regs_per_block", |(), arch| arch.regs_per_block.into()),
        ("max_regs_per_thread", |(), _| MAX_REGS_PER_THREAD.into()),
        ("smem_per_sm", |(), arch| arch.smem_per_sm().into()),
        ("max_smem_per_block", |(), arch| {
            arch.smem_per_block().into()
        }),
        ("smem_reserved", |(), arch| arch.smem_reserved.into()),
        ("smem_unit", |(), arch| arch.smem_unit.into()),
        ("carveouts_kb", |(), arch| {
            Vec::from_iter(arch.carveouts_kb.iter().copied().map(i64::from)).into()
        }),
        ("barriers_per_sm", |(), arch| arch.barriers_per_sm.into()),
    ],
});
