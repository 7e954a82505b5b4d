//! The `cfg_loops` table.

use super::source::{self, Located};
use super::{Cell, Of, Rows, Table};
use crate::analysis::timing::MEASURED_SM;
use crate::analysis::{Cfg, Loop, Loops};
use crate::ingest::OpenFunction;
use crate::sass::{index_of, pc_of};

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 4 << 10,
    rows: &Rows::<OpenFunction, Row> {
        rows: |f| rows(f).unwrap_or_default(),
        columns: &[
            ("loop_id", |_, row| id(row.index).into()),
            ("parent_id", |_, row| row.shape.parent.map(id).into()),
            ("depth", |_, row| row.shape.depth.into()),
            ("is_innermost", |_, row| row.is_innermost.into()),
            ("is_irreducible", |_, row| row.shape.irreducible.into()),
            ("header_pc", |_, row| row.header_pc.into()),
            ("back_edge_pc", |_, row| row.back_edge_pc.into()),
            ("instrs", |_, row| row.instrs.into()),
            ("spill_instrs", |f, row| {
                spill_counts(f).map(|counts| counts[row.index]).into()
            }),
            ("cycles", |f, row| {
                f.loop_totals(row.index).map(|it| it.cycles).into()
            }),
            ("wait_cycles", |f, row| {
                f.loop_totals(row.index).map(|it| it.wait_cycles).into()
            }),
            ("latencies", |f, _| latencies(f)),
            ("source_file", |f, row| source::source_file(f, row)),
            ("line", |f, row| source::line(f, row)),
            ("inner_file", |f, row| source::inner_file(f, row)),
            ("inner_line", |f, row| source::inner_line(f, row)),
            ("kernel_line", |f, row| source::kernel_line(f, row)),
        ],
    },
};

struct Row {
    /// Its place in `Loops::all`.
    index: usize,
    shape: Loop,
    is_innermost: bool,
    header_pc: u32,
    back_edge_pc: u32,
    instrs: usize,
}

/// The header is often the start of the body, while the branch back bears the line of the `for`.
impl Located for Row {
    fn pc(&self) -> u32 {
        self.back_edge_pc
    }
}

/// The `loop_id` of the loop with this place in `Loops::all`.
pub(super) fn id(index: usize) -> usize {
    index + 1
}

fn rows(function: &OpenFunction) -> Option<Vec<Row>> {
    let analysis = function.analysis()?;
    let (cfg, loops) = function.known(analysis.loops())?;
    let sizes = loops.totals(|block| cfg.blocks()[block].instructions.len());
    let row = |(index, shape): (usize, &Loop)| Row {
        index,
        shape: shape.clone(),
        is_innermost: (loops.all().get(index + 1)).is_none_or(|next| next.parent != Some(index)),
        header_pc: pc_of(cfg.blocks()[shape.header].instructions.start),
        back_edge_pc: pc_of(last_back_edge(cfg, loops, index)),
        instrs: sizes[index],
    };
    Some(loops.all().iter().enumerate().map(row).collect())
}

fn last_back_edge(cfg: &Cfg, loops: &Loops, index: usize) -> usize {
    let header = loops.all()[index].header;
    let sources = cfg.predecessors(header).iter().copied();
    let last = sources.filter(|&block| loops.contains(index, block)).max();
    cfg.blocks()[last.unwrap_or(header)].instructions.end - 1
}

fn spill_counts(function: &OpenFunction) -> Option<&[usize]> {
    struct Counts(Option<Vec<usize>>);
    let count = || {
        let analysis = function.analysis()?;
        let (cfg, loops) = analysis.loops().ok()?;
        let mut by_block = vec![0; cfg.blocks().len()];
        for site in function.spills()?.sites.iter().filter(|it| !it.is_shared) {
            by_block[cfg.block_of(index_of(site.pc))?] += 1;
        }
        Some(loops.totals(|block| by_block[block]))
    };
    let Counts(counts) = function.memo.get_or_compute(|| Counts(count()));
    counts.as_deref()
}

fn latencies(function: &OpenFunction) -> Cell<'static> {
    let is_measured = function
        .analysis()
        .is_some_and(|it| it.code.sm() == MEASURED_SM);
    if is_measured {
        "measured"
    } else {
        "extrapolated"
    }
    .into()
}
