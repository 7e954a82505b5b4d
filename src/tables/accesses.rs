//! The `accesses` table, and the columns of `kernels` that sum it up.

use super::launched::Launched;
use super::{Cell, Of, Rows, Table};
use crate::analysis::access::{Access, Cost, Unknown};
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 256,
    rows: &Rows::<Launched, Access> {
        rows: |f| f.accesses(&f.launch).unwrap_or_default().to_vec(),
        columns: columns! { |f, access|
            pc: pc_of(access.instruction),
            opcode: f.analysis().and_then(|it| it.code.opcode(access.instruction)),
            space: if access.is_shared() { "shared" } else { "global" },
            direction: access.direction.name(),
            width: access.width(),
            per_request: access.cost.ok().map(Cost::per_request),
            ideal: access.cost.ok().map(Cost::ideal_per_request),
            lane_stride: access.lane_stride.map(i64::from),
            unknown_cause: access.cost.err().map(|it| it.names().0),
            unknown_pc: access.cost.err().and_then(Unknown::instruction).map(pc_of),
            unknown_reason: access.cost.err().and_then(|it| Some(it.explain(&f.analysis()?.code))),
            loop_id: f.analysis().and_then(|analysis| {
                let (cfg, loops) = f.known(analysis.loops())?;
                loops.innermost(cfg.block_of(access.instruction)?).map(super::cfg_loops::id)
            }),
            loop_depth: access.loop_depth,
            ..at(pc_of(access.instruction)): source_file, line, inner_file, inner_line, kernel_line, runs
        },
    },
};

pub(super) fn bank_ways(kernel: &Launched) -> Cell<'static> {
    let worst = |it: &Launched| it.access_summary(&it.launch)?.bank_ways;
    let has_none = || (kernel.with_callees(unanalyzed_shared)).all(|count| count == Some(0));
    let worst = kernel.with_callees(worst).max().flatten();
    worst.or_else(|| has_none().then_some(1)).into()
}

pub(super) fn uncoalesced(function: &Launched) -> Option<u64> {
    Some(function.access_summary(&function.launch)?.uncoalesced)
}

pub(super) fn unanalyzed(function: &Launched) -> Option<u64> {
    Some(function.access_summary(&function.launch)?.unanalyzed)
}

pub(super) fn unanalyzed_shared(function: &Launched) -> Option<u64> {
    Some(function.access_summary(&function.launch)?.unanalyzed_shared)
}
