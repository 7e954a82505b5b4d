//! The `instruction_counts` table.

use super::{Of, Rows, Table, cfg_loops};
use crate::analysis::Obstacle;
use crate::analysis::census::{self, Count};
use crate::cubin::{Location, is_system_header};
use crate::ingest::OpenFunction;
use crate::ptx;
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::SassOrPtx,
    bytes_per_row: 512,
    rows: &Rows::<OpenFunction, Row> {
        rows: |f| of_ptx(f).or_else(|| of_sass(f)).unwrap_or_default(),
        columns: &[
            ("loop_id", |_, row| {
                row.count.in_loop.map(cfg_loops::id).into()
            }),
            ("loop_depth", |_, row| row.count.loop_depth.into()),
            ("role", |_, row| row.count.operation.role.name().into()),
            ("category", |_, row| {
                row.count.operation.category.name().into()
            }),
            ("detail", |_, row| {
                row.count.operation.detail.map(|it| it.name()).into()
            }),
            ("idiom", |_, row| {
                row.count.operation.idiom.map(|it| it.name()).into()
            }),
            ("width", |_, row| {
                row.count.operation.width.map(u16::from).into()
            }),
            ("flops", |_, row| row.count.operation.flops.into()),
            ("instrs", |_, row| row.count.instrs.into()),
            ("pc", |f, row| {
                f.info().map(|_| pc_of(row.count.first)).into()
            }),
            ("source_file", |f, row| {
                location(f, row).map(|it| it.file).into()
            }),
            ("line", |f, row| location(f, row).map(|it| it.line).into()),
        ],
    },
};

struct Row {
    count: Count,
    /// SASS finds its line by its address.
    in_ptx: Option<ptx::Location>,
}

fn of_sass(function: &OpenFunction) -> Option<Vec<Row>> {
    let analysis = function.analysis()?;
    let spills = function.spills().into_iter().flat_map(|it| &it.sites);
    let is_own = |pc| {
        (function.subroutine(pc))
            .is_some_and(|name| !name.contains("$__internal_") && !name.contains("$__cuda_"))
    };
    let counts = census::of_sass(&analysis, spills.map(|site| site.pc), is_own);
    function.known(analysis.loops());
    if let Some(unknown) = counts.iter().find(|count| count.is_unknown()) {
        function.known::<()>(Err(Obstacle::UnknownEncoding(unknown.first)));
    }
    let in_ptx = None;
    Some(
        counts
            .into_iter()
            .map(|count| Row { count, in_ptx })
            .collect(),
    )
}

fn of_ptx(function: &OpenFunction) -> Option<Vec<Row>> {
    let (_, module) = function.image.ptx()?;
    let code = function.ptx_instructions()?;
    let is_own = |place: &ptx::Location| {
        place.line > 0 && (module.files.get(&place.file)).is_some_and(|it| !is_system_header(it))
    };
    // An instruction names only one of its callers, so deep in a header the last own line stands in.
    let mut last = None;
    let place = |it: &ptx::Instruction| {
        let own = |inner| [inner].into_iter().chain(it.inlined_at).find(is_own);
        last = it.location.and_then(|inner| own(inner).or(last));
        last
    };
    let places: Vec<_> = code.iter().map(place).collect();
    let row = |count: Count| Row {
        count,
        in_ptx: places[count.first],
    };
    Some(census::of_ptx(&code).into_iter().map(row).collect())
}

fn location<'a>(function: &'a OpenFunction, row: &Row) -> Option<Location<'a>> {
    let Some(ptx::Location { file, line }) = row.in_ptx else {
        return Some(function.lines().at(pc_of(row.count.first))?.own);
    };
    let file = function.image.ptx()?.1.files.get(&file)?;
    Some(Location { file, line })
}
