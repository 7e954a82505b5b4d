//! The `barrier_sites` table.

use super::launched::Launched;
use super::{Of, Rows, Table, source};
use crate::analysis::access::Barrier;
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 8 << 10,
    rows: &Rows::<Launched, Barrier> {
        rows: |f| f.block_barriers(&f.launch).unwrap_or_default().to_vec(),
        columns: columns! { |f, barrier|
            pc: pc_of(barrier.instruction),
            barrier_id: barrier.number,
            has_count: barrier.has_count,
            is_fallback: barrier.is_fallback,
            unknown_cause: barrier.unknown_cause,
            branch_pc: barrier.skip.map(|it| pc_of(it.branch)),
            branch_line: barrier.skip.and_then(|it| source::line(f, pc_of(it.branch))),
            block_index: barrier.skip.and_then(|it| it.block),
            waiting_thread: barrier.skip.map(|it| it.waiting),
            skipping_thread: barrier.skip.map(|it| it.skipping),
            skipping_threads: barrier.skip.and_then(|it| f.threads(&f.launch).map(|_| it.skipping_count)),
            leaves_loop: barrier.skip.map(|it| it.leaves_loop),
            splits_warp: barrier.skip.map(|it| it.splits_warp),
            is_aligned: barrier.skip.map(|it| it.is_aligned),
            sequel: barrier.skip.map(|it| it.sequel.name()),
            sequel_pc: barrier.skip.and_then(|it| it.sequel_at).map(pc_of),
            ..at(pc_of(barrier.instruction)): loop_depth, source_file, line
        },
    },
};

pub(super) fn unanalyzed(function: &Launched) -> Option<u64> {
    let all = function.block_barriers(&function.launch)?;
    Some(all.iter().filter(|it| it.unknown_cause.is_some()).count() as u64)
}
