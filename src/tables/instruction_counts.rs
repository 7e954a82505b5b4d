//! The `instruction_counts` table.

use super::launched::Launched;
use super::{Of, Rows, Table, cfg_loops};
use crate::analysis::census::{self, Count};
use crate::cubin::{Location, is_system_header};
use crate::ptx;
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::SassOrPtx,
    bytes_per_row: 512,
    rows: &Rows::<Launched, Row> {
        rows: |f| of_ptx(f).or_else(|| of_sass(f)).unwrap_or_default(),
        columns: columns! { |f, row|
            loop_id: row.count.in_loop.map(cfg_loops::id),
            loop_depth: row.count.loop_depth,
            role: row.count.operation.role.name(),
            category: row.count.operation.category.name(),
            detail: row.count.operation.detail.map(|it| it.name()),
            idiom: row.count.operation.idiom.map(|it| it.name()),
            width: row.count.operation.width.map(u16::from),
            flops: row.count.operation.flops,
            is_fp8: row.count.operation.is_fp8,
            instrs: row.count.instrs,
            runs: row.has_runs.then(|| f64::from(row.count.runs) / f64::from(row.count.instrs)),
            pc: row.has_pc.then(|| pc_of(row.count.first)),
            source_file: location(f, row).map(|it| it.file),
            line: location(f, row).map(|it| it.line),
        },
    },
};

struct Row {
    count: Count,
    /// SASS finds its line by its address.
    in_ptx: Option<ptx::Location>,
    has_pc: bool,
    has_runs: bool,
}

fn of_sass(function: &Launched) -> Option<Vec<Row>> {
    let analysis = function.analysis()?;
    let runs = (0..analysis.code.len())
        .map_while(|at| Some(function.runs(&function.launch, pc_of(at))? as f32));
    let runs = Vec::from_iter(runs);
    let counts = function.census(&runs)?;
    let (has_pc, has_runs) = (function.info().is_some(), !runs.is_empty());
    let row = |&count| Row {
        count,
        in_ptx: None,
        has_pc,
        has_runs,
    };
    Some(counts.iter().map(row).collect())
}

fn of_ptx(function: &Launched) -> Option<Vec<Row>> {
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
        has_pc: false,
        has_runs: false,
    };
    Some(census::of_ptx(&code).into_iter().map(row).collect())
}

fn location<'a>(function: &'a Launched, row: &Row) -> Option<Location<'a>> {
    let Some(ptx::Location { file, line }) = row.in_ptx else {
        return Some(function.lines().at(pc_of(row.count.first))?.own);
    };
    let file = function.image.ptx()?.1.files.get(&file)?;
    Some(Location { file, line })
}
