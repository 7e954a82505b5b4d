//! The `stretches` table.

use super::source::{self, Located};
use super::{Of, Rows, Table};
use crate::analysis::Peak;
use crate::ingest::OpenFunction;
use crate::sass::{index_of, pc_of};

const STRETCHES: usize = 32;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 1 << 10,
    rows: &Rows::<OpenFunction, Row> {
        rows: |f| rows(f).unwrap_or_default(),
        columns: &[
            ("stretch", |_, row| row.stretch.into()),
            ("peak_regs", |_, row| row.peak_regs.into()),
            ("pc", |_, row| row.pc.into()),
            ("source_file", |f, row| source::source_file(f, row)),
            ("line", |f, row| source::line(f, row)),
            ("loop_depth", |_, row| row.loop_depth.into()),
            ("spill_instrs", |_, row| row.spill_instrs.into()),
        ],
    },
};

#[derive(Clone, Copy)]
struct Row {
    stretch: usize,
    peak_regs: u8,
    pc: u32,
    loop_depth: u32,
    spill_instrs: Option<u32>,
}

impl Located for Row {
    fn pc(&self) -> u32 {
        self.pc
    }
}

fn rows(function: &OpenFunction) -> Option<Vec<Row>> {
    let analysis = function.analysis()?;
    let live = function.known(analysis.live_registers())?;
    let (cfg, loops) = function.known(analysis.loops())?;
    let stretch_of = |index: usize| index * STRETCHES / live.len().max(1);
    let spills = function.spills();
    let mut rows = [None::<Row>; STRETCHES];
    for (number, block) in cfg.blocks().iter().enumerate() {
        let (mut start, end) = (block.instructions.start, block.instructions.end);
        while start < end {
            let stretch = stretch_of(start);
            let next = ((stretch + 1) * live.len()).div_ceil(STRETCHES).min(end);
            if let Some(peak) = Peak::of(&live[start..next]) {
                let (peak_regs, pc) = (peak.registers, pc_of(start + peak.instruction));
                let row = rows[stretch].get_or_insert(Row {
                    stretch,
                    peak_regs,
                    pc,
                    loop_depth: 0,
                    spill_instrs: spills.map(|_| 0),
                });
                row.loop_depth = row.loop_depth.max(loops.depth(number));
                if peak_regs > row.peak_regs {
                    (row.peak_regs, row.pc) = (peak_regs, pc);
                }
            }
            start = next;
        }
    }
    for site in spills.iter().flat_map(|spills| &spills.sites) {
        if let Some(Some(Row {
            spill_instrs: Some(count),
            ..
        })) = rows.get_mut(stretch_of(index_of(site.pc)))
        {
            *count += 1;
        }
    }
    Some(rows.into_iter().flatten().collect())
}
