//! The `accesses` table, and the columns of `kernels` that sum it up.

use super::source::{self, Located};
use super::{Cell, Of, Rows, Table};
use crate::analysis::access::{Access, Cost, Direction, Unknown};
use crate::ingest::OpenFunction;
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 256,
    rows: &Rows::<OpenFunction, Access> {
        rows: |f| f.accesses().unwrap_or_default().to_vec(),
        columns: &[
            ("pc", |_, access| access.pc().into()),
            ("opcode", |f, access| {
                f.analysis()
                    .and_then(|it| it.code.opcode(access.instruction))
                    .into()
            }),
            ("space", |_, access| {
                if access.is_shared() {
                    "shared"
                } else {
                    "global"
                }
                .into()
            }),
            ("direction", |_, access| match access.direction {
                Direction::Load => "load".into(),
                Direction::Store => "store".into(),
                Direction::Atomic => "atomic".into(),
            }),
            ("width", |_, access| access.width().into()),
            ("per_request", |_, access| {
                access.cost.ok().map(Cost::per_request).into()
            }),
            ("ideal", |_, access| {
                access.cost.ok().map(Cost::ideal_per_request).into()
            }),
            ("unknown_cause", |_, access| {
                access.cost.err().map(|it| it.names().0).into()
            }),
            ("unknown_pc", |_, access| {
                access
                    .cost
                    .err()
                    .and_then(Unknown::instruction)
                    .map(pc_of)
                    .into()
            }),
            ("unknown_reason", |f, access| {
                access
                    .cost
                    .err()
                    .and_then(|it| Some(it.explain(&f.analysis()?.code)))
                    .into()
            }),
            ("loop_id", |f, access| {
                let innermost = || {
                    let analysis = f.analysis()?;
                    let (cfg, loops) = f.known(analysis.loops())?;
                    loops.innermost(cfg.block_of(access.instruction)?)
                };
                innermost().map(super::cfg_loops::id).into()
            }),
            ("loop_depth", |f, access| source::loop_depth(f, access)),
            ("source_file", |f, access| source::source_file(f, access)),
            ("line", |f, access| source::line(f, access)),
            ("inner_file", |f, access| source::inner_file(f, access)),
            ("inner_line", |f, access| source::inner_line(f, access)),
            ("kernel_line", |f, access| source::kernel_line(f, access)),
        ],
    },
};

impl Located for Access {
    fn pc(&self) -> u32 {
        pc_of(self.instruction)
    }
}

pub(super) fn bank_ways(function: &OpenFunction) -> Cell<'static> {
    let ways = |accesses: &[Access]| {
        let shared = || accesses.iter().filter(|access| access.is_shared());
        let worst = shared()
            .filter_map(|access| access.cost.ok())
            .map(|cost| cost.actual.div_ceil(cost.ideal))
            .max();
        worst.or((!shared().any(is_unanalyzed)).then_some(1))
    };
    function.accesses().and_then(ways).into()
}

pub(super) fn uncoalesced(function: &OpenFunction) -> Cell<'static> {
    // One sector more is what a misaligned start costs.
    let wastes =
        |cost: Cost| cost.actual >= 2 * cost.ideal && cost.actual > cost.ideal + cost.requests;
    count(function, |access| {
        !access.is_shared() && access.cost.is_ok_and(wastes)
    })
}

pub(super) fn count(function: &OpenFunction, wanted: impl Fn(&Access) -> bool) -> Cell<'static> {
    function
        .accesses()
        .map(|accesses| accesses.iter().filter(|access| wanted(access)).count())
        .into()
}

pub(super) fn is_unanalyzed(access: &Access) -> bool {
    access.cost.is_err_and(|unknown| unknown != Unknown::Idle)
}
